import numpy as np
import pandas as pd
import pytest

import kerasimpute
from kerasimpute.errors import DataError
from kerasimpute.tables import ReadOptions, read_table


def test_irregular_readings_become_a_regular_table_in_the_same_dialect(fill):
    rows = ["10:01;1,0;350;on", "10:13;2,0;20;off", "10:52;6,0;10;off", "11:07;7,5;40;on"]
    content = "time;a;vane;pump\n" + "".join(f"13.05.2024 {row}\n" for row in rows)
    filled = fill(content, resample="20min", circular=("vane",), flags=True).splitlines()
    assert [row.split(";")[:2] + row.split(";")[4:5] for row in filled] == [
        ["time", "a", "a_filled"],
        ["2024-05-13 10:00:00", "1,5", "0"],
        ["2024-05-13 10:20:00", "3,75", "1"],
        ["2024-05-13 10:40:00", "6", "0"],
        ["2024-05-13 11:00:00", "7,5", "0"],
    ]
    assert filled[1].split(";")[2:4] == ["5", "on"]


@pytest.mark.parametrize(
    ("step", "rule"), [("1h", "h"), ("1d", "D"), ("1w", "W-MON"), ("1mo", "MS")]
)
@pytest.mark.parametrize("zone", [None, "Europe/Berlin"])
def test_means_are_those_of_pandas(step, rule, zone):
    rng = np.random.default_rng(0)
    times = pd.Timestamp("2024-03-20", tz=zone) + pd.to_timedelta(
        rng.integers(60, 1500, 3000).cumsum(), "s"
    )
    frame = pd.DataFrame({"time": times, "a": rng.random(3000)})
    two = pd.concat([frame.assign(site="A"), frame[50:].assign(site="B")])
    got = kerasimpute.impute(two, "linear", resample=step, series="site").set_index(
        ["site", "time"]
    )
    means = two.set_index("time").groupby("site").resample(rule, closed="left", label="left").mean()
    np.testing.assert_allclose(got["a"], means["a"])
    assert got.index.tolist() == means.index.tolist()


@pytest.mark.parametrize("name", ["out.parquet", "out.xlsx", "out.csv.gz"])
def test_it_is_written_as_its_name_asks(tmp_path, name):
    (tmp_path / "in.csv").write_text(
        "time,tag,value\n2024-05-01 10:01Z,=a,1\n2024-05-01 12:30Z,=a,3\n"
    )
    kerasimpute.impute(
        tmp_path / "in.csv", "linear", tag="tag", resample="1h", output=tmp_path / name
    )
    read = {"t": pd.read_parquet, "x": pd.read_excel, "z": pd.read_csv}[name[-1]]
    assert read(tmp_path / name)["=a"].tolist() == [1, 2, 3]


def ramp(step, zone=None, name="a"):
    times = pd.date_range("2024-05-01", "2024-05-03", freq=step, tz=zone and "UTC", name="time")
    frame = pd.DataFrame({name: (times - times[0]).total_seconds() / 60 % 1440 + 0.5}, times)
    return frame.tz_convert(zone) if zone else frame


@pytest.mark.parametrize("step", ["4min", "20min", "2h"])
def test_another_table_is_joined_at_any_step_and_in_any_zone(step):
    other = ramp(step, "Asia/Tokyo")
    panel = read_table(ramp("20min", "UTC"), ReadOptions(others=(other,))).panel
    assert (panel.columns, panel.context) == (("a", "with.a"), ("with.a",))
    np.testing.assert_allclose(panel.values[1:66, 1], panel.values[1:66, 0])


def test_an_outage_of_the_other_table_stays_a_gap_and_no_overlap_is_refused():
    other = ramp("2h")
    panel = read_table(ramp("1h"), ReadOptions(others=(other.drop(other.index[3]),))).panel
    assert np.flatnonzero(np.isnan(panel.values[:, 1])).tolist() == [5, 6, 7]
    with pytest.raises(DataError, match="meet none"):
        read_table(ramp("1h"), ReadOptions(others=(other.shift(freq="9D"),)))


def test_series_are_joined_by_id_or_all_to_one():
    sites = pd.concat([ramp("1h").assign(site=id) for id in "AB"])
    for other, last in ((sites[::-1].assign(a=[7.5] * 49 + [2.5] * 49), 7.5), (ramp("1h"), 0.5)):
        assert (
            read_table(sites, ReadOptions(series="site", others=(other,))).panel.values[-1, 1]
            == last
        )


def test_drivers_inform_the_fills_and_are_not_written():
    rng = np.random.default_rng(0)
    times = pd.date_range("2024-05-01", periods=1500, freq="h", name="time")
    near = pd.DataFrame({"flow": rng.normal(size=1500).cumsum()}, times)
    truth = 2 * near + rng.normal(0, 0.05, (1500, 1))
    gappy = truth.copy()
    gappy.iloc[700:760] = np.nan
    imputer = kerasimpute.Imputer(others=near).fit(gappy)
    filled = imputer.transform(gappy)
    assert list(filled) == ["flow"]
    assert (filled - truth).abs().max().item() < 0.2 * (
        kerasimpute.impute(gappy) - truth
    ).abs().max().item()
    assert list(imputer.set_params(others=None).transform(gappy)) == ["flow"]


def test_a_fault_in_the_drivers_is_given_no_cure_that_cannot_reach_them(tmp_path):
    other = tmp_path / "other.csv"
    other.write_text("time,b\n01/02/2024,1.5\n02/02/2024,2.5\n03/02/2024,3.5\n")
    with pytest.raises(DataError, match=r"other\.csv: .*ISO 8601") as error:
        read_table(ramp("1h"), ReadOptions(others=(other,)))
    assert not error.value.message.settings
