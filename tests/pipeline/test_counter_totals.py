import numpy as np
import pandas as pd
import pytest

from kerasimpute import DataError, Imputer, describe, impute, totals
from kerasimpute.core import rows as rows_module

ROWS = np.arange(240)
USE = np.random.default_rng(0).uniform(0.5, 1.5, 240).round(1)
METER = 50_000 + USE.cumsum()
BY_DAY = np.append(0, USE[1:]).reshape(-1, 24).sum(axis=1)
MISHAPS = {
    "slip": np.where(ROWS == 110, METER[109] - 0.1, METER),
    "glitch": np.where(ROWS == 110, 0, METER),
    "long glitch": np.where((ROWS >= 108) & (ROWS < 113), 0, METER),
    "first reading of 0": np.where(ROWS == 0, 0, METER),
    "rollover": (METER + 49_890) % 100_000,
    "16 bits": (METER + 15_426) % 65_536,
    "reset": np.where(ROWS >= 110, METER - METER[109], METER),
    "lower meter": METER - 20_000 * (ROWS >= 110),
    "far lower meter": METER - 45_000 * (ROWS >= 110),
    "higher meter": METER + 20_000 * (ROWS >= 110),
}


def kind_of(table):
    return describe(table).columns["kind"].iloc[0]


@pytest.mark.parametrize("mishap", MISHAPS)
def test_a_counter_survives_a_mishap(hourly, mishap):
    found = totals(hourly(kwh=MISHAPS[mishap]), "day", method="linear")
    is_guessed = "meter" in mishap or "first" in mishap
    np.testing.assert_allclose(found["kwh"], BY_DAY, atol=0.6 if is_guessed else 1e-6)


@pytest.mark.parametrize("mishap", ["rollover", "reset", "lower meter", "higher meter"])
def test_a_mishap_inside_a_gap_spoils_no_fill_draw_or_total(hourly, regression, mishap):
    table = hourly(kwh=MISHAPS[mishap])
    table.iloc[105:116] = np.nan
    imputer = Imputer(regression).fit(table)
    for filled in (imputer.transform(table), *imputer.sample(table, 3)):
        steps = filled["kwh"].diff()[1:]
        assert np.count_nonzero(~steps.between(0, 5)) == 1
    day = totals(table, "day", model=imputer, draws=19).iloc[4]
    assert BY_DAY[4] - 5 < day["kwh_lower"] <= day["kwh"] <= day["kwh_upper"] < BY_DAY[4] + 5


def test_a_new_meter_is_told_of_and_the_chunks_do_not_matter(hourly, monkeypatch):
    monkeypatch.setattr(rows_module, "CHUNK_CELLS", 55)
    with pytest.warns(UserWarning, match="jumps to another level at 2024-01-05 14:00"):
        found = totals(hourly(kwh=MISHAPS["lower meter"]), "day", method="linear")
    np.testing.assert_allclose(found["kwh"], BY_DAY, atol=0.6)


def test_a_large_rise_is_no_new_meter_after_a_standstill_or_when_it_recurs(hourly):
    stalled = np.where((ROWS > 30) & (ROWS < 200), METER[30], METER)
    bursts = METER + 500 * (ROWS // 50)
    found = totals(hourly(stalled=stalled, bursts=bursts), method="linear")
    assert found["stalled"].item() == pytest.approx(np.ptp(stalled))
    assert found["bursts"].item() == pytest.approx(np.ptp(bursts))


def test_a_daily_total_keeps_storms_through_midnight_and_survives_a_glitch(hourly):
    rain = np.zeros((30, 24))
    rain[::3, 10:14] = [0.5, 1, 2, 1]
    rain[4, 23], rain[5, :2], rain[10, 23], rain[11, 0] = 4, [12, 6], 5, 4
    today = rain.cumsum(axis=1)
    today[18, 20] = 0
    found = totals(hourly(today=today.ravel()), "day", method="linear")
    np.testing.assert_allclose(found["today"], rain.sum(axis=1))


def test_a_reset_that_comes_a_row_late_counts_no_day_twice(hourly):
    today = USE.reshape(-1, 24).cumsum(axis=1).ravel()
    today[96] += today[95]
    assert totals(hourly(today=today), method="linear")["today"].item() == pytest.approx(
        USE[1:].sum(), abs=1.5
    )


def test_a_tank_that_is_drawn_from_is_no_counter(hourly):
    assert kind_of(hourly(level=500 + ROWS % 40 * 3 + USE)) == "quantity"


def daily(**columns):
    return pd.DataFrame(columns, pd.date_range("2024-01-01", periods=90))


@pytest.mark.parametrize(
    "users",
    [
        1000 * 1.02 ** ROWS[:90],
        1000 + 15 * USE[:90].cumsum(),
        1000 + 20 * ROWS[:90] + 45 * USE[:90],
    ],
)
def test_a_sum_stops_where_a_counter_may_be_growth(users):
    table = daily(users=users)
    with pytest.raises(DataError, match=r"'users': 'counter'.*'users': 'amount'"):
        totals(table, method="linear")
    assert totals(table, mean="users", method="linear")["users"][0] == pytest.approx(users.mean())
    for kind, right in (("amount", users.sum()), ("counter", users[-1] - users[0])):
        found = totals(table, kinds={"users": kind}, method="linear")
        assert found["users"].item() == pytest.approx(right)


def test_filling_growth_as_a_counter_is_a_doubt():
    with pytest.warns(UserWarning, match="users only grows"):
        impute(daily(users=1000 * 1.02 ** ROWS[:90]), "linear")


def test_plain_counters_are_not_asked_about():
    use = USE[:90].cumsum()
    table = daily(old=50_000 + 24 * use, new=24 * use, gas_meter=1000 + 24 * use)
    found = totals(table, method="linear")
    np.testing.assert_allclose(found[list(table)].iloc[0], 24 * np.ptp(use))


def kettle():
    boils = pd.Timestamp("2024-01-01") + pd.to_timedelta([7, 19.5, 23.95, 31, 47], "h")
    times = boils.append(boils + pd.Timedelta("6min")).sort_values()
    power = [2000.0, 0, 2010, 0, 2020, 0, 2030, 0, 2040, 0]
    return pd.DataFrame({"entity_id": "kettle", "state": power, "last_changed": times})


@pytest.mark.parametrize("form", ["long", "wide", "resampled"])
def test_a_log_of_changes_is_weighted_by_time(form):
    log, settings = kettle(), {"resample": "1d"} if form == "resampled" else {}
    if form == "wide":
        log = log.drop(columns="entity_id").set_axis(["kettle", "time"], axis=1)
        settings = {"hold": "all", "step": "none"}
    found = totals(log, "day", mean="kettle", method="linear", **settings)
    right = [(2000 + 2010 + 1010) / 10 / 17, (1010 + 2030 + 2040) / 10 / 23.1]
    np.testing.assert_allclose(found["kettle"][:2], right)


def test_a_mean_of_uneven_rows_is_a_doubt():
    log = kettle().drop(columns="entity_id").set_axis(["power", "time"], axis=1)
    with pytest.warns(UserWarning, match="each row counts alike"):
        totals(log, mean="power", method="linear", step="none")


def test_values_that_are_not_due_and_event_marks_do_not_empty_a_total(hourly, wander):
    table = hourly(
        air=wander(240),
        rain_6h=np.where(ROWS % 6 == 5, USE, np.nan),
        alarm=np.where(USE > 1.4, 1, np.nan),
    )
    found = totals(table, sum=["rain_6h", "alarm"], method="linear")
    np.testing.assert_allclose(found[["rain_6h", "alarm"]].iloc[0], table.sum()[1:])


def test_a_reset_in_a_long_gap_is_no_new_meter_though_the_total_has_counted_back_up(hourly):
    truth = hourly(tank=np.arange(1200) * 3.0 % 360)
    gappy = truth.copy()
    gappy.iloc[235:310] = np.nan  # from 342 to 210
    assert (impute(gappy)["tank"] - truth["tank"]).abs().nlargest(2).iloc[1] < 4
    assert totals(gappy)["tank"].item() == pytest.approx(totals(truth)["tank"].item(), abs=6)
