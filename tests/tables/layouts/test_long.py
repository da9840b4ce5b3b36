import io

import numpy as np
import pandas as pd
import pytest

import kerasimpute
from kerasimpute.errors import DataError

pytestmark = pytest.mark.filterwarnings("ignore:only changes are logged")


def lines(*rows, header="time,tag,value"):
    """Rows that begin with a time of day, on one date."""
    return header + "\n" + "".join(f"2024-05-01 {row}\n" for row in rows)


def wide_frame(seed, rows=200):
    rng = np.random.default_rng(seed)
    walk = rng.normal(size=(rows, 2)).cumsum(0)
    frame = pd.DataFrame(
        {"flow": walk[:, 0], "level": 900 + walk.sum(1), "vane": (350 + 9 * walk[:, 1]) % 360},
        pd.date_range("2024-05-01", periods=rows, freq="10min", name="time"),
    )
    frame = frame.mask(rng.random(frame.shape) < 0.15)
    frame.iloc[[0, -1]] = [[np.nan, 900, 350], [1, np.nan, 10]]
    return frame


@pytest.mark.parametrize("order", [["time", "sensor"], ["sensor", "time"]])
@pytest.mark.parametrize("ascending", [True, False])
@pytest.mark.parametrize("seed", range(2))
def test_long_form_is_filled_as_the_wide_table_is_and_keeps_its_order(seed, order, ascending):
    wide = wide_frame(seed)
    long = wide.reset_index().melt("time", var_name="sensor").dropna()
    way = [ascending or name != "time" for name in order]
    filled = kerasimpute.impute(long.sort_values(order, ascending=way), "linear", circular="vane")
    expected = kerasimpute.impute(wide, "linear", circular="vane")
    pivot = filled.pivot(index="time", columns="sensor", values="value")
    np.testing.assert_allclose(pivot[list(wide)], expected)
    keys = filled[order[0]]
    assert (keys != keys.shift()).sum() == keys.nunique()
    assert all(
        (rows.time.diff()[1:].dt.days == ascending - 1).all()
        for _, rows in filled.groupby("sensor")
    )


def test_the_default_model_gives_both_forms_the_same_fills():
    wide = wide_frame(0).dropna(how="all")
    long = wide.reset_index().melt("time", var_name="variable").dropna()
    pivot = kerasimpute.impute(long).pivot(index="time", columns="variable", values="value")
    np.testing.assert_allclose(pivot[list(wide)], kerasimpute.impute(wide, add_rows=True))


def test_each_tag_has_its_own_decimals_words_and_codes(fill):
    rows = ["00:00,a,1.25", "00:00,b,10", "00:00,pump,on", "00:10,a,-9999", "00:10,pump,unknown"]
    rows += [
        "00:20,a,1.75",
        "00:20,b,30",
        "00:20,pump,on",
        "00:30,a,<2",
        "00:30,b,9",
        "00:30,pump,off",
    ]
    filled = fill(lines(*rows), missing=("pump=unknown",))
    assert filled == lines(*rows[:3], "00:10,a,1.50", "00:10,b,20", "00:10,pump,on", *rows[5:])


def test_a_row_may_be_added_before_the_first_with_its_flag_and_interval(fill):
    rows = ["00:10,a,2", "00:20,a,3", "00:30,a,4", *(f"00:{at}0,b,7.5" for at in range(4))]
    head = fill(lines(*rows), flags=True, spread=0.5).splitlines()[:3]
    assert head == [
        "time,tag,value,value_filled,value_lower,value_upper",
        "2024-05-01 00:00,a,2,1,1.5,2.5",
        "2024-05-01 00:10,a,2,0,2,2",
    ]


@pytest.mark.parametrize("slow", ["60min", "15min"])
def test_each_tag_keeps_its_own_step(slow):
    def rows(name, step, start):
        times = pd.date_range(start, "2024-05-02", freq=step)
        return pd.DataFrame({"time": times, "tag": name, "value": np.arange(len(times)) * 0.5})

    whole = pd.concat([rows("wind", "10min", "2024-05-01"), rows("temp", slow, "2024-05-01")])
    whole = whole.reset_index(drop=True)
    gappy = whole.drop([7, 150, 151])
    pd.testing.assert_frame_equal(kerasimpute.impute(gappy, "linear"), whole)
    assert kerasimpute.describe(gappy).gaps["missing"].tolist() == [1, 2]


def test_tags_polled_a_little_apart_share_their_rows(read):
    rng = np.random.default_rng(0)
    times = pd.date_range("2024-05-01", periods=300, freq="min").repeat(2)
    times += pd.to_timedelta(rng.integers(0, 900, 600), "ms")
    long = pd.DataFrame({"time": times, "tag": ["a", "b"] * 300, "value": rng.random(600)})
    table = read(long.drop(100).to_csv(index=False))
    assert (table.panel.values.shape, table.description.added_rows) == ((300, 2), 1)


def test_influxdb_tables_are_told_apart_and_a_quality_is_not_copied(fill, read):
    header = "#datatype,string,long,dateTime:RFC3339,double,string,string,string\n"
    header += ",result,table,_time,_value,_field,room,quality\n"
    rows = [
        f",,{table},2024-05-06T10:0{at}:00Z,{table}{at}.5,temp,{room},good\n"
        for table, room in ((1, "lab"), (2, "hall"))
        for at in range(5)
    ]
    content = header + "".join(rows[:7] + rows[8:])
    assert read(content).panel.columns == ("temp lab", "temp hall")
    assert fill(content) == header + "".join([*rows[:7], rows[7].replace("good", ""), *rows[8:]])


def test_home_assistant_states_are_held_and_only_the_unavailable_are_filled(fill):
    rng = np.random.default_rng(1)
    times = pd.Timestamp("2024-03-01") + pd.to_timedelta(rng.exponential(300, 40).cumsum(), "s")
    states = [*["21.5"] * 10, "unavailable", *["21.5"] * 19, *["on", "off"] * 5]
    rows = [
        f"{'sensor.temp' if at < 30 else 'switch.fan'},{state},{time:%Y-%m-%dT%H:%M:%S.%f}Z\n"
        for at, (state, time) in enumerate(zip(states, times, strict=True))
    ]
    content = "entity_id,state,last_changed\n" + "".join(rows)
    assert fill(content) == content.replace("unavailable", "21.5")


def test_series_of_tags(fill, read):
    rows = [
        f"00:{at}0,{site},{tag},{at + base}"
        for site, base in (("A", 0), ("B", 50))
        for tag in "xy"
        for at in range(4)
    ]
    header = "time,site,variable,value"
    content = lines(*rows[:9], *rows[10:], header=header)
    assert read(content, series="site").panel.columns == ("x", "y")
    assert read(content).panel.columns == ("x A", "y A", "x B", "y B")
    assert fill(content, series="site") == fill(content) == lines(*rows, header=header)


def test_what_is_not_long_stays_as_it_was(read):
    one = lines("00:00,flow,1.5", "00:10,flow,2.5")
    assert read(one).panel.columns == ("value",)
    assert read(one, ["flow", "level"]).panel.values[:, 0].tolist() == [1.5, 2.5]
    rows = [f"00:{at}0,{'estimate' if at == 2 else 'actual'},{at}.5" for at in range(6)]
    assert read(lines(*rows, header="time,type,value")).panel.columns == ("value",)
    rows = [f"00:{at}0,{id},{at}.5" for id in "AB" for at in range(4)]
    with pytest.raises(DataError, match="series"):
        read(lines(*rows, header="time,patient,value"))
    stated = read(lines(*rows, header="time,patient,dose"), tag=("patient",))
    assert stated.panel.columns == ("A", "B")


def test_mistakes_name_their_line_and_tag(refused):
    rows = [f"00:{at}0,{tag},{at}" for at in range(5) for tag in "ab"]
    odd = lines(*rows).replace("a,2", "a,Shutdown")
    refused(odd, "line 6: 'Shutdown' among the numbers of a", [lines(*rows), odd])
    refused(lines(*rows, "00:40,b,9"), "lines 11 and 12 have the same time.*remove one of them$")


@pytest.mark.parametrize("suffix", ["parquet", "xlsx"])
def test_other_formats(tmp_path, suffix):
    whole = pd.read_csv(
        io.StringIO(lines(*(f"00:{at}0,{tag},1.5" for tag in "ab" for at in range(5)))),
        parse_dates=["time"],
    )
    write, read = (
        ("to_excel", pd.read_excel) if suffix == "xlsx" else ("to_parquet", pd.read_parquet)
    )
    getattr(whole.drop([0, 7]), write)(tmp_path / f"in.{suffix}", index=False)
    kerasimpute.impute(tmp_path / f"in.{suffix}", "linear", output=tmp_path / f"out.{suffix}")
    pd.testing.assert_frame_equal(read(tmp_path / f"out.{suffix}"), whole)


def test_a_model_fills_either_form_and_leaves_other_tags_alone():
    wide = wide_frame(0)
    long = wide.assign(new=np.nan).reset_index().melt("time", var_name="tag")
    imputer = kerasimpute.Imputer("linear", max_gap=1).fit(wide)
    filled = imputer.transform(long).pivot(index="time", columns="tag", values="value")
    np.testing.assert_allclose(filled[list(wide)], imputer.transform(wide))
    assert filled["new"].isna().all()
    assert kerasimpute.evaluate(long, "linear").cells["column"].nunique() == 3


@pytest.mark.parametrize(
    ("header", "times", "tags"),
    [
        ("year,indicator,value", range(1990, 1996), "ab"),
        ("t_stamp,tagid,floatvalue", range(17 * 10**8, 17 * 10**8 + 6), (11, 12)),
    ],
)
def test_other_exports(fill, header, times, tags):
    rows = [f"{time},{tag},{at}.5\n" for at, time in enumerate(times) for tag in tags]
    gappy = "".join(rows[:5] + rows[6:]).replace("3.5", "I/O Timeout")
    assert fill(f"{header}\n{gappy}") == f"{header}\n" + "".join(rows)


def test_tags_that_are_said_to_be_series_are_not_pooled(read):
    rows = [f"00:{at}0,{id},{at}.5" for id in "AB" for at in range(4)]
    content = lines(*rows, header="time,sensor,value")
    table = read(content, series="sensor")
    assert table.panel.columns == ("A", "B")
    assert "add tag='none'" in str(table.description.notes[-1])
    assert read(content, ["A", "B"], series="sensor").panel.columns == ("A", "B")
    for more in ({"tag": ("none",)}, {"bounds": {"value": (0, 9)}}, {"model_columns": ["value"]}):
        assert read(content, series="sensor", **more).panel.series == ["A", "B"]


def test_series_that_follow_one_another_stay_series(read):
    rows = [f"0{hour}:{at}0,{id},{at}.5" for hour, id in enumerate("AB") for at in range(4)]
    assert read(lines(*rows, header="time,tag,value"), series="tag").panel.series == ["A", "B"]


def test_drivers_keep_the_series_of_their_table(read):
    rows = [f"00:{at}0,{id},{at + base}.5" for id, base in (("A", 0), ("B", 9)) for at in range(4)]
    other = io.BytesIO(lines(*rows, header="time,sensor,value").encode())
    panel = read(lines(*rows, header="time,sensor,a"), series="sensor", others=(other,)).panel
    assert panel.columns == ("a", "with.value")
    assert panel.values[:, 0].tolist() == panel.values[:, 1].tolist()


def test_tags_that_differ_only_in_case_are_two_if_they_share_their_times(read):
    rows = [f"00:{at}0,{tag},{at}.5" for at in range(4) for tag in ("Co", "CO")]
    assert read(lines(*rows)).panel.columns == ("Co", "CO")
