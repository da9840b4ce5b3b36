"""Each inferred rule, on a table where it is wrong and on one where it is right."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from kerasimpute import Imputer, impute, run
from kerasimpute.backtest.rule_record import rule_record, under_record
from kerasimpute.columns.floors import has_soft_floor
from kerasimpute.columns.names import names_a_humidity
from kerasimpute.columns.states import is_state
from kerasimpute.core.limits import Limits, humidity_limits, infer_limits
from kerasimpute.core.panel import Panel
from kerasimpute.core.rules import Rules
from kerasimpute.methods.filling import FilledPanel
from kerasimpute.methods.fitting import learn
from kerasimpute.pipeline.model_columns import Rule

_ = np.nan
HOURS = np.arange(24 * 42)
DAYTIME = (HOURS % 24 >= 7) & (HOURS % 24 < 18)


@pytest.fixture
def machine(hourly, rng):
    def table(on):
        load = on * rng.normal(50, 3, len(on))
        return hourly(load=load, amps=1.7 * load + on * rng.normal(size=len(on)))

    return table


def during(*spans, hours=HOURS):
    return np.isin(hours, np.concatenate([np.arange(*span) for span in spans]))


def hiding(table, rows):
    table = table.copy()
    table.iloc[rows, 0] = _
    return table


def ends(filled):
    name = filled.columns[0]
    return filled[[f"{name}_lower", name, f"{name}_upper"]].to_numpy().T


@pytest.mark.parametrize("rows", [slice(505, 506), slice(500, 508)])
@pytest.mark.parametrize("method", ["linear", "last"])
def test_the_ends_of_a_gap_show_a_night_shift(machine, method, rows):
    gappy = hiding(machine(DAYTIME | during((498, 511))), rows)
    lower, fills, upper = ends(impute(gappy, method, interval=0.9)[rows])
    assert fills.min() > 40
    assert (upper > lower).all()


def test_another_column_shows_a_night_shift_and_the_next_night_is_still_zero(regression, machine):
    gappy = hiding(machine(DAYTIME | during((498, 511))), slice(490, 540))
    filled = impute(gappy, regression)["load"]
    np.testing.assert_allclose(filled[498:511], gappy["amps"][498:511] / 1.7, atol=1)
    assert not filled[522:535].any()


@pytest.mark.parametrize(("shifts", "is_sure"), [((0, 0), True), ((210, 223), False)])
def test_a_night_has_no_width_only_if_none_was_ever_worked(machine, shifts, is_sure):
    gappy = hiding(machine(DAYTIME | during(shifts)), slice(690, 703))
    lower, fills, upper = ends(impute(gappy, "linear", interval=0.9)[690:703])
    assert not fills[2:-2].any()
    assert ((upper == lower) == is_sure).all()


def test_a_summer_without_snow_is_no_weekly_schedule(rng):
    days = pd.date_range("2015-01-01", periods=1800)
    depth = (100 * np.cos(days.day_of_year * 2 * np.pi / 365) + rng.normal(size=1800)).to_numpy()
    gappy = hiding(pd.DataFrame({"depth": depth.clip(0)}, days), slice(620, 900))
    lower, _, upper = ends(impute(gappy, "linear", interval=0.9)[620:900])
    assert (upper > lower).all()


def test_a_pump_run_that_the_ammeter_shows_is_in_the_total_with_an_error_bar(machine):
    truth = machine(during((100, 112), (300, 330), (800, 810), (950, 970), (550, 560)))
    gappy = hiding(truth, slice(545, 565))
    panel = Panel(("load", "amps"), gappy.to_numpy(), np.array([0, len(gappy)]), (None,))
    filled = FilledPanel(panel, learn(panel, "pretrained", Rules()), Rules())
    draws = [draw.values[:][:, 0].sum() for draw in filled.draws(20, seed=0)]
    assert filled.fills.values[:][:, 0].sum() == pytest.approx(truth["load"].sum(), abs=30)
    assert np.std(draws) > 0.1


@pytest.mark.parametrize("rows", [30, 40, 50])
def test_every_pump_run_that_the_ammeter_shows_is_filled(machine, rows):
    starts = np.arange(60, 950, 110)
    truth = machine(during(*((start, start + 10) for start in starts)))
    lost = during(*((start - 10, start - 10 + rows) for start in starts[1::2]))
    filled = impute(hiding(truth, lost | (HOURS % 37 == 0)))
    np.testing.assert_allclose(filled["load"], truth["load"], atol=15)


@pytest.mark.parametrize(("rows", "upper"), [(3, 0), (30, 1)])
def test_a_state_is_sure_only_in_a_gap_too_short_for_its_events(hourly, rows, upper):
    gap = slice(500, 500 + rows)
    gappy = hiding(hourly(valve=during((100, 120), (800, 840))), gap)
    assert ends(impute(gappy, "linear", interval=0.9)[gap]).max(axis=1).tolist() == [0, 0, upper]


def valve_and_gaps(seed):
    """A valve's rare openings, and gaps around every other one and in some ordinary hours."""
    rng, hours = np.random.default_rng(seed), np.arange(24 * 140)
    starts = np.arange(200, 3200, 400)
    stops = starts + rng.integers(5, 60, len(starts))
    openings = list(zip(starts, stops, strict=True))
    lost = during(*((start - 40, stop + 40) for start, stop in openings[1::2]), hours=hours)
    return during(*openings, hours=hours), lost | (hours % 37 == 0), rng


@pytest.mark.parametrize("seed", range(8))
def test_every_opening_of_a_valve_that_its_flow_shows_is_filled(hourly, seed):
    is_open, lost, rng = valve_and_gaps(seed)
    truth = hourly(valve=is_open, flow=is_open * rng.normal(8, 1, len(lost)))
    truth["flow"] = truth["flow"].mask(~is_open & (rng.random(len(lost)) < 0.02))
    filled = impute(hiding(truth, lost))
    np.testing.assert_array_equal(filled["valve"][is_open], 1)
    assert filled["valve"][lost & ~is_open].mean() < 0.01


@pytest.mark.parametrize("seed", range(8))
def test_unrelated_columns_do_not_open_a_valve(hourly, seed):
    is_open, lost, rng = valve_and_gaps(seed)
    level, air = rng.normal(size=(2, len(lost))).cumsum(axis=1)
    filled = impute(hiding(hourly(valve=is_open, level=level, air=air), lost))
    assert filled["valve"][lost & ~is_open].mean() < 0.05


def two_speed_pump(hourly, speeds, rng):
    """A pump that runs at its two speeds by turns, with its flow and an unrelated level."""
    hours = np.arange(24 * 140)
    step = np.where(hours % 200 < 40, 1 + hours // 200 % 2, 0)
    return hourly(
        speed=np.take(speeds, step),
        flow=step * rng.normal(8, 1, len(hours)) + rng.normal(0, 0.3, len(hours)),
        level=rng.normal(size=len(hours)).cumsum(),
    )


@pytest.mark.parametrize("speeds", [(0, 1, 2), (0, 30, 50), (21, 18, 16)])
def test_a_pump_is_at_top_speed_when_its_flow_is_the_highest_yet(hourly, rng, speeds):
    pump = two_speed_pump(hourly, speeds, rng)
    pump.iloc[1400:1440, 1] *= 2
    filled = impute(hiding(pump, slice(1370, 1470)))["speed"]
    assert (filled[1400:1440] == speeds[2]).mean() > 0.9


@pytest.mark.parametrize("jump", [-30, 30])
def test_an_unrelated_column_far_out_of_its_range_starts_no_pump(hourly, rng, jump):
    pump = two_speed_pump(hourly, (0, 30, 50), rng)
    pump.iloc[1500:1530, 2] += jump * pump["level"].std()
    assert not impute(hiding(pump, slice(1470, 1560)))["speed"][1470:1560].any()


@pytest.fixture
def frost(hourly, wander, rng):
    air = np.where(during((900, 910)), -4, 11 + 2 * wander(len(HOURS)))
    return hourly(air=air, twin=air + rng.normal(0, 0.2, len(HOURS)))


def test_a_twin_shows_the_first_frost_even_to_a_model_of_the_summer(regression, frost):
    imputer = Imputer(regression, interval=0.9).fit(frost[:800])
    lower, fills, upper = ends(imputer.transform(hiding(frost, slice(895, 915)))[900:910])
    np.testing.assert_allclose(fills, -4, atol=0.8)
    assert (lower < fills).all()
    assert (upper < 0).all()


def test_a_stated_floor_holds_against_any_evidence(regression, frost):
    filled = impute(hiding(frost, slice(895, 915)), regression, bounds={"air": (0, None)})
    assert not filled["air"][900:910].any()


def test_a_guessed_floor_holds_where_the_model_barely_passes_it(regression, frost):
    frost.iloc[900:910, 1] = -0.3
    assert not impute(hiding(frost, slice(895, 915)), regression)["air"][900:910].any()


def test_a_model_is_given_the_floor_of_rain_but_not_that_of_a_summer(rng, frost):
    rain = rng.exponential(size=800) * (rng.random(800) < 0.2)
    values = np.column_stack([frost["air"][:800], rain, 6 * rng.weibull(2, 800)])
    panel = Panel(("air", "rain", "wind"), values, np.array([0, 800]), (None,))
    limits = learn(panel, "linear", Rules()).metadata.limits
    assert [limit.low for limit in limits] == [-np.inf, 0, 0]


@pytest.mark.parametrize(("twin_lowest", "is_soft"), [(-0.01, False), (-5, True)])
def test_a_twin_that_goes_well_below_softens_a_floor(rng, twin_lowest, is_soft):
    values = np.tile(6 * rng.weibull(2, (500, 1)), 2)
    values[0] = _, twin_lowest
    lowest = np.nanmin(values, axis=0)
    assert has_soft_floor(values, 0, infer_limits(values[:, 0]), lowest) == is_soft


@pytest.fixture
def record_of(residual_table):
    """The record of the idle rule on ten lone cells, with the errors of obeying it and of not."""

    def make(obeyed, estimated, overruled):
        ones = np.ones(10)
        table = residual_table(ones * (estimated if overruled else obeyed), gap=np.arange(10))
        table = replace(
            table,
            rule=np.full(10, Rule.IDLE),
            overruled=np.full(10, overruled),
            rule_residual=ones * obeyed,
            estimate_residual=ones * estimated,
            gain=ones,
            tolerance=ones,
        )
        record = rule_record(table, width=1)
        return [part[Rule.IDLE, 0].min() for part in record], under_record(table, record).residual[
            0
        ]

    return make


def test_the_backtest_keeps_whichever_of_the_rule_and_the_model_was_right(record_of):
    assert record_of(0, 5, overruled=False) == ([True, True, 0], 0)
    assert record_of(5, 2, overruled=False) == ([False, True, 5], 2)
    assert record_of(0, 5, overruled=True) == ([True, False, 0], 0)
    assert record_of(5, 2, overruled=True) == ([True, True, 0], 2)


def test_a_model_that_was_right_beside_a_real_event_raised_no_false_alarm(record_of):
    assert record_of(0, 0.3, overruled=True) == ([True, True, 0], 0.3)


@pytest.mark.parametrize("rare", [12, 18, 23, 25.5])
@pytest.mark.parametrize("usual", [np.where(DAYTIME, 21, 16.5), np.full(len(HOURS), 16.5)])
def test_a_setpoint_with_a_rare_level_gets_only_its_own_values(hourly, rng, usual, rare):
    setpoint = np.where(during((200, 203)), rare, np.where(during((600, 602)), 21, usual))
    gappy = hourly(setpoint=setpoint, room=setpoint + rng.normal(size=len(HOURS)))
    assert is_state(setpoint, 0 * HOURS)
    filled = impute(hiding(gappy, HOURS % 17 == 5), "linear")
    assert set(filled["setpoint"]) <= {16.5, 21, rare}


def test_a_few_showers_are_no_state():
    rain = np.zeros(500)
    rain[[20, 21, 90, 300, 301, 302]] = 0.2, 0.4, 0.2, 1.4, 0.2, 0.4
    assert not is_state(rain, np.zeros(500))


def test_the_default_follows_a_twin_into_a_frost_that_one_gap_hides_whole(rng):
    rows = np.arange(2400)
    air = (
        11 + 4 * np.sin(rows * np.pi / 12) + np.convolve(rng.normal(size=2447), [0.3] * 48, "valid")
    )
    air += (-5 - air[2220]) * np.exp(-(((rows - 2220) / 8) ** 2))
    twins = pd.DataFrame(air[:, None] + rng.normal(0, 0.2, (2400, 2)), columns=["air", "twin"])
    twins.loc[2202:2238, "air"] = np.nan
    assert twins["air"].min() > 0
    assert impute(twins)["air"][2220] == pytest.approx(-5, abs=1)


@pytest.fixture
def twins_in_fog(hourly, wander, rng):
    """Two sensors that are far from 100 but in one gap of the first, where they pass it."""

    def table(name):
        level = 60 + 9 * wander(1000)
        level[500:510] = 112
        twins = hourly(**{name: level + rng.normal(0, 0.3, 1000), "twin": level})
        twins.iloc[495:515, 0] = np.nan
        return twins

    return table


def test_a_humidity_stays_within_100(twins_in_fog):
    result = run(twins_in_fog("RH"), interval=0.9)
    assert result.to_frame()[["RH", "RH_upper"]].max().tolist() == [100, 100]
    assert max(draw["RH"].max() for draw in result.sample(5)) == 100


def test_a_right_hand_bearing_passes_100(twins_in_fog):
    assert impute(twins_in_fog("RH bearing"))["RH bearing"].max() == pytest.approx(112, abs=3)


def test_the_names_of_a_humidity():
    assert all(map(names_a_humidity, ["rh_avg", "RH2", "RelHum (%)", "outdoorHumidity", "humid"]))
    assert not any(map(names_a_humidity, ["temp_RH", "rhine", "humidifier", "abs humidity"]))


@pytest.mark.parametrize(("highest", "ceiling"), [(90, 100), (103, 103), (140, np.inf)])
def test_a_humidity_that_is_read_above_100_may_be_filled_there(rng, highest, ceiling):
    readings = np.append(rng.uniform(40, 85, 500), highest)
    assert humidity_limits(readings, Limits(0)).high == ceiling


def test_rain_that_is_called_rh_has_no_ceiling(rng):
    rain = rng.uniform(1, 90, 500) * (rng.random(500) < 0.2)
    assert humidity_limits(rain, Limits(0)).high == np.inf
