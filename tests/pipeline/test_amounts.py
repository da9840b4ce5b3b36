import numpy as np
import pandas as pd
import pytest

from kerasimpute import DataError, Imputer, describe, impute, run, totals
from kerasimpute.pipeline import windows

ROWS = np.arange(480)
USE = (0.7 + 0.3 * np.sin(ROWS * np.pi / 12) + np.random.default_rng(0).random(480) / 5).round(2)
AMOUNT = {"kinds": {"use": "amount"}}


def catching_up(gaps=((100, 3), (200, 6), (300, 12), (400, 1))):
    use = USE.copy()
    for start, length in gaps:
        use[start + length] = USE[start : start + length + 1].sum().round(2)
        use[start : start + length] = np.nan
    return use


def test_an_amount_is_inferred_only_from_a_plain_name(hourly):
    amounts = ["kwh", "Rain (mm)", "import_kWh"]
    others = ["use", "rain_rate", "precip mm/h", "rain_24h", "battery_kwh", "price_per_kwh"]
    table = hourly(**dict.fromkeys(amounts + others, USE), net_kwh=USE - 0.7, mwh=USE.cumsum())
    kinds = describe(table).columns["kind"].tolist()
    assert kinds == ["amount"] * 3 + ["quantity"] * 7 + ["counter"]


def test_a_catch_up_is_not_counted_twice(hourly):
    table = hourly(use=catching_up())
    with pytest.warns(UserWarning, match="4 catch-up readings.*clean=True"):
        result = run(table, "linear", **AMOUNT)
    pd.testing.assert_frame_equal(result.to_frame(), table)
    assert result.totals()["use"].item() == pytest.approx(USE.sum())
    assert result.cells["reason"].eq("catch up").sum() == 4


@pytest.mark.parametrize("window_cells", [1, windows.WINDOW_CELLS])
def test_cleaning_spreads_a_catch_up_in_fills_and_draws(hourly, monkeypatch, window_cells):
    monkeypatch.setattr(windows, "WINDOW_CELLS", window_cells)
    result = run(hourly(use=catching_up()), "linear", clean=True, interval=0.9, **AMOUNT)
    filled = result.to_frame()
    assert filled["use"].max() < 1.5
    assert filled["use"].between(filled["use_lower"], filled["use_upper"]).all()
    assert filled["use"].round(2).sum() == pytest.approx(USE.sum())
    for draw in result.sample(2):
        assert draw["use"].sum() == pytest.approx(USE.sum())
    total = result.totals(draws=19)[["use", "use_lower", "use_upper"]]
    np.testing.assert_allclose(total, USE.sum())


def test_catching_up_is_named_until_the_column_is_known_for_an_amount(hourly):
    with pytest.warns(UserWarning, match=r"meter that catches up.*'use': 'amount'"):
        assert impute(hourly(use=catching_up()), "linear")["use"].notna().all()


@pytest.mark.parametrize("seed", range(5))
def test_plain_gaps_and_showers_are_no_catch_ups(hourly, seed):
    rng = np.random.default_rng(seed)
    rain = rng.exponential(size=3000) * (rng.random(1000) < 0.1).repeat(3)
    table = hourly(kwh=rng.lognormal(0, 0.6, 3000), rain=rain)
    hidden = (rng.random((3000, 2)) < 0.05) | (rng.random((250, 2)) < 0.1).repeat(12, axis=0)
    assert describe(table.mask(hidden)).columns["catch_up"].sum() == 0


def test_rain_that_gathers_over_weekends_is_not_counted_twice(rng):
    truth = (rng.exponential(5, 1400) * (rng.random(1400) < 0.3)).round(1).reshape(-1, 7)
    rain = truth.copy()
    rain[:, 4], rain[:, 2:4] = truth[:, 2:5].sum(axis=1), np.nan
    table = pd.DataFrame({"rain": rain.ravel()}, pd.date_range("2024-01-04", periods=1400))
    assert totals(table, method="linear")["rain"].item() == pytest.approx(truth.sum(), rel=0.01)


def test_a_saved_model_keeps_an_amount(hourly):
    imputer = Imputer("linear", **AMOUNT).fit(hourly(use=USE)).set_params(kinds=None)
    found = totals(hourly(use=catching_up()), model=imputer.fitted())
    assert found["use"].item() == pytest.approx(USE.sum())


@pytest.mark.parametrize("minute", [0, 53])
@pytest.mark.parametrize("step", ["1h", "6h", "1d"])
def test_resampling_sums_an_amount(hourly, step, minute):
    table = hourly(kwh=USE).shift(minute, "min")
    with pytest.warns(UserWarning, match="kwh is summed"):
        found = impute(table, "linear", resample=step, flags=True)
    np.testing.assert_allclose(found["kwh"], table["kwh"].resample(step.replace("d", "D")).sum())
    assert not found["kwh_filled"].any()


@pytest.mark.parametrize("absent", [False, True])
def test_a_step_that_was_read_in_part_is_a_fill_that_keeps_what_was_read(hourly, absent):
    table = hourly(use=USE)
    table.iloc[[*range(4), 100, 101]] = np.nan
    table.iloc[96:100] *= 2
    read = table["use"].resample("D").sum().to_numpy()
    result = run(table.dropna() if absent else table, "linear", resample="1d", flags=True, **AMOUNT)
    found = result.to_frame()
    assert np.flatnonzero(found["use_filled"]).tolist() == [0, 4]
    np.testing.assert_allclose((found["use"] - read)[[0, 4]], [4 * 0.8, 2 * 0.8], rtol=0.1)
    assert all((draw["use"] >= read - 1e-9).all() for draw in result.sample(3))
    assert result.totals(draws=19)["use"].item() == pytest.approx(found["use"].sum())


def test_resampling_stops_where_no_sum_is_whole(hourly):
    with pytest.raises(DataError, match="no step has all of its readings"):
        impute(hourly(use=USE), "linear", resample="1mo", **AMOUNT)


def test_resampling_spreads_a_catch_up_after_absent_rows(hourly):
    found = impute(hourly(use=catching_up()).dropna(), "linear", resample="4h", **AMOUNT)
    assert found["use"].sum() == pytest.approx(USE.sum())
    assert found["use"].max() < 5


@pytest.mark.parametrize("step", ["1d", "1h"])
def test_a_finer_step_keeps_each_sum_in_a_file(tmp_path, step):
    months = pd.date_range("2023-11-01", periods=4, freq="MS", name="date")
    bills = pd.Series([537.0, 887, 713, 567], months, name="use")
    bills.to_csv(tmp_path / "in.csv")
    impute(tmp_path / "in.csv", "linear", resample=step, output=tmp_path / "out.csv", **AMOUNT)
    found = pd.read_csv(tmp_path / "out.csv", index_col=0, parse_dates=True)["use"]
    np.testing.assert_allclose(found.resample("MS").sum(), bills)
    assert found.index[-1].day == 29


@pytest.mark.parametrize("sleeps", [False, True])
def test_a_daily_total_is_resampled_to_what_it_counted(hourly, sleeps):
    sun = (USE * np.isin(ROWS % 24, range(6, 19))).reshape(-1, 24)
    table = hourly(today=sun.cumsum(axis=1).ravel())
    table.iloc[108:120] = np.nan
    table = table.between_time("05:00", "20:00") if sleeps else table
    found = impute(table, "linear", resample="1d", flags=True)
    assert np.flatnonzero(found["today_filled"]).tolist() == [4]
    np.testing.assert_allclose(found["today"].drop(4), np.delete(sun.sum(axis=1), 4))


def test_a_daily_total_loses_no_evening_at_a_shorter_step(hourly):
    table = hourly(today=USE.reshape(-1, 24).cumsum(axis=1).ravel())
    found = totals(table, "day", method="linear", resample="2h")
    np.testing.assert_allclose(found["today"][1:], USE.reshape(-1, 24).sum(axis=1)[1:])


def test_small_counts_are_averaged_though_they_look_like_a_state(hourly):
    table = hourly(cars=np.random.default_rng(0).choice([0, 1, 2, 5], 480))
    with pytest.warns(UserWarning, match="changes too often for a state"):
        found = impute(table, "linear", resample="1d")
    np.testing.assert_allclose(found["cars"], table["cars"].resample("D").mean())


def test_resampling_refuses_a_stray_date(hourly):
    table = hourly(use=USE).rename({pd.Timestamp("2024-01-01"): pd.Timestamp("1970-01-01")})
    with pytest.raises(DataError, match=r"1970-01-01.* steps of 1 day from the nearest time"):
        impute(table, "linear", resample="1d")


def test_a_stated_daily_counter_is_resampled_to_an_amount_for_a_saved_model_too(hourly):
    table = hourly(today=USE.reshape(-1, 24).cumsum(axis=1).ravel())
    imputer = Imputer("linear", resample="1d", kinds={"today": "counter"}).fit(table)
    assert totals(table, model=imputer)["today"].item() == pytest.approx(USE.sum())


@pytest.mark.parametrize(("name", "kind"), [("kwh", "quantity"), ("use", "amount")])
def test_a_saved_model_resamples_as_in_training(hourly, name, kind):
    table = hourly(**{name: USE})
    imputer = Imputer("linear", resample="6h", kinds={name: kind}).fit(table)
    trained = imputer.transform(table)
    pd.testing.assert_frame_equal(imputer.set_params(kinds=None).transform(table), trained)


@pytest.mark.parametrize("start", ["2024-03-29", "2024-10-25"])
def test_a_day_on_which_the_clocks_change_is_a_whole_sum(start):
    stop = pd.Timestamp(start) + pd.Timedelta(days=5)
    times = pd.date_range(start, stop, freq="h", tz="Europe/Berlin", inclusive="left")
    table = pd.DataFrame({"use": USE[: len(times)]}, times)
    found = impute(table, "linear", resample="1d", flags=True, **AMOUNT)
    np.testing.assert_allclose(found["use"], table["use"].resample("D").sum())
    assert not found["use_filled"].any()
