import numpy as np
import pandas as pd
import pytest

from kerasimpute import DataError, Imputer, impute, totals
from kerasimpute.pipeline import windows


def test_totals_match_numbers_worked_out_by_hand():
    days = pd.date_range("2024-01-28", periods=6)
    table = pd.DataFrame(
        {
            "time": [*days, *days],
            "site": ["a"] * 6 + ["b"] * 6,
            "flow": [1, 2, np.nan, 4, 5, 6, 10, 30, 20, 40, 50, 70],
            "level": np.arange(12.0) ** 2,
        }
    )
    found = totals(table, "month", sum="flow", mean="level", series="site", method="linear")
    assert found["site"].tolist() == ["a", "a", "b", "b"]
    assert found["period"].astype(str).tolist() == ["2024-01-01", "2024-02-01"] * 2
    assert found["rows"].tolist() == [4, 2, 4, 2]
    assert found["flow"].tolist() == [10, 11, 100, 120]
    assert found["level"].tolist() == [3.5, 20.5, 57.5, 110.5]
    assert found["flow_filled"].tolist() == [0.25, 0, 0, 0]
    assert (found["flow_upper"] > found["flow_lower"]).tolist() == [True, False, False, False]
    weeks = totals(table, "week", series="site", method="linear")
    assert weeks["period"].astype(str).tolist()[:2] == ["2024-01-22", "2024-01-29"]


@pytest.mark.parametrize("by", ["day", "week"])
def test_intervals_cover_nine_in_ten_sums_when_errors_last(hourly, rng, by):
    slow = pd.DataFrame(rng.normal(size=(6720, 5))).ewm(alpha=0.02).mean() * 10
    truth = hourly(**(slow + rng.normal(size=slow.shape) / 2).add_prefix("c"))
    hidden = np.repeat(rng.random((112, 5)) < 0.2, 60, axis=0)
    found, true = totals(truth.mask(hidden), by), totals(truth, by)
    inside = [
        true[name].between(found[f"{name}_lower"], found[f"{name}_upper"])[
            found[f"{name}_filled"] > 0
        ]
        for name in truth
    ]
    assert 0.84 <= pd.concat(inside).mean() <= 0.97


def test_intervals_are_those_of_the_draws_across_windows(hourly, wander, rng, monkeypatch):
    monkeypatch.setattr(windows, "WINDOW_CELLS", 600)
    table = hourly(a=wander(1000), meter=rng.gamma(2, size=1000).cumsum())
    table.iloc[[*range(280, 330), *range(400, 460), 700]] = np.nan
    imputer = Imputer("linear").fit(table)
    found = totals(table, "day", model=imputer, draws=39)
    draws = imputer.sample(table, 39)
    sums = np.sort([one.assign(meter=one["meter"].diff()).resample("D").sum() for one in draws], 0)
    for at, name in enumerate(table):
        lower, upper = np.fmin(sums[1, :, at], found[name]), np.fmax(sums[-2, :, at], found[name])
        np.testing.assert_allclose(found[f"{name}_lower"], lower, atol=1e-9)
        np.testing.assert_allclose(found[f"{name}_upper"], upper, atol=1e-9)


def test_a_counters_sum_is_its_rise_through_resets(hourly, rng):
    steps = rng.gamma(2, size=(20, 24))
    table = hourly(today=steps.cumsum(axis=1).ravel(), meter=steps.cumsum())
    table.iloc[100:110] = np.nan
    found = totals(table, "day", method="linear")[1:]
    for name in table:
        for end in ("", "_lower", "_upper"):  # the readings around the gap settle its rise
            np.testing.assert_allclose(found[name + end], steps.sum(axis=1)[1:])


def test_a_period_with_a_gap_left_empty_has_no_total(hourly, wander):
    table = hourly(a=wander(96))
    table.iloc[[3, *range(30, 40)]] = np.nan
    found = totals(table, "day", max_gap=2, method="linear")
    assert found["a"].isna().tolist() == found["a_upper"].isna().tolist() == [0, 1, 0, 0]


def test_faulty_readings_in_a_total_are_told_of(hourly, wander):
    table = hourly(a=wander(500))
    table.iloc[100] = 1e6
    with pytest.warns(UserWarning, match="clean=True"):
        assert totals(table, method="linear")["a"].item() > 9e5
    assert totals(table, method="linear", clean=True)["a"].item() < 1e3


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"by": "fortnight"}, "is no period"),
        ({"sum": "aa"}, "no column 'aa'"),
        ({"sum": "a", "mean": "a"}, "both a sum and a mean"),
        ({"mean": "b", "circular": "b"}, "is an angle"),
        ({"sum": "b", "columns": "a"}, "not among the columns to fill"),
        ({"draws": 5}, "from 19 to"),
    ],
)
def test_what_has_no_total_is_refused(hourly, wander, settings, message):
    with pytest.raises(DataError, match=message):
        totals(hourly(a=wander(50), b=wander(50) + 9), method="linear", **settings)


def test_periods_need_dates():
    with pytest.raises(DataError, match="no dates"):
        totals(np.arange(9.0), "day")


def test_hours_that_are_never_read_are_left_out_of_a_sum_and_leave_no_mean(hourly, wander):
    table = hourly(power=wander(720) + 9, air=wander(720))
    table.loc[table.index.hour < 6, "power"] = np.nan
    with pytest.warns(UserWarning, match="power: a mean is left empty"):
        found = totals(table, mean=["power", "air"], method="linear")
    assert found[["power", "air"]].isna().iloc[0].tolist() == [True, False]
    found = totals(table, sum="power", method="linear")
    assert found["power"].item() == pytest.approx(table["power"].sum())


@pytest.mark.parametrize("method", ["linear", "pretrained"])
def test_a_gap_between_dry_spells_may_have_had_rain(hourly, wander, rng, method):
    truth = hourly(rain=(wander(9600) > 1.5) * rng.exponential(size=9600))
    gappy = truth.mask(np.repeat(np.arange(400) // 4 % 4 == 1, 24)[:, None])
    found, true = totals(gappy, "week", method=method), totals(truth, "week", method="linear")
    missed = (true["rain"] > found["rain_upper"])[found["rain_filled"] > 0]
    assert missed.mean() < 0.12
    assert (true["rain"] < found["rain_lower"] - 1e-9)[found["rain_filled"] > 0].mean() < 0.12


@pytest.mark.parametrize("days", [1, 7])
def test_a_total_counts_the_rain_that_long_gaps_usually_hold(hourly, wander, rng, days):
    gappy = hourly(rain=(wander(9600) > 1) * rng.exponential(size=9600))
    hidden = np.arange(9600) // (24 * days) % 4 == 1
    gappy[hidden] = np.nan
    low, total, high = totals(gappy)[["rain_lower", "rain", "rain_upper"]].iloc[0]
    in_gaps = total - gappy["rain"].sum()
    assert in_gaps == pytest.approx(gappy["rain"].mean() * hidden.sum(), rel=0.2)
    assert low < total < high


def test_a_dry_station_does_not_get_a_wet_ones_rain(hourly, wander, rng):
    sites = {
        site: hourly(rain=(wander(4800) > 1) * rng.exponential(size, 4800))
        for site, size in {"dry": 1, "wet": 8}.items()
    }
    for table in sites.values():
        table[np.arange(4800) // 96 % 4 == 1] = np.nan
    found = totals(pd.concat(table.assign(site=at) for at, table in sites.items()), series="site")
    dry, wet = found["rain"] - [table["rain"].sum() for table in sites.values()]
    assert wet > 4 * dry


def test_a_total_of_sunshine_is_the_sum_of_its_fills(hourly, wander):
    daylight = np.sin(np.arange(2400) * np.pi / 12) - 0.2
    gappy = hourly(sun=daylight.clip(0) * (600 + 80 * wander(2400)))
    gappy[np.arange(2400) // 48 % 5 == 1] = np.nan
    assert totals(gappy)["sun"].item() == pytest.approx(impute(gappy)["sun"].sum())


def test_each_column_that_names_the_series_is_kept():
    table = pd.DataFrame({"river": [*"aaaaaa"], "gauge": [*"xxxyyy"], "flow": [1, 3, 2, 5, 4, 7]})
    found = totals(table, series=["river", "gauge"], method="linear")
    assert found[["river", "gauge", "flow"]].to_numpy().tolist() == [["a", "x", 6], ["a", "y", 16]]


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_a_column_read_once_in_each_series_has_no_bursts(rng):
    table = pd.DataFrame({"stay": np.repeat(np.arange(200), 24), "pulse": rng.normal(80, 9, 4800)})
    table["weight"] = np.where(
        np.arange(4800) % 24 == rng.integers(24, size=200).repeat(24),
        rng.normal(70, 12, 4800),
        np.nan,
    )
    found = totals(table, mean="weight", series="stay")
    fills = impute(table, series="stay").groupby("stay")["weight"].mean()
    np.testing.assert_allclose(found["weight"], fills)
    assert np.isfinite(found[["weight_lower", "weight_upper"]]).all(axis=None)
