"""Gaps of days and weeks: like sensors that fail together, drivers, and tides."""

import numpy as np
import pytest

from kerasimpute.core.limits import Limits
from kerasimpute.core.panel import Panel
from kerasimpute.core.training_options import TrainingOptions
from kerasimpute.pretrained.fitting import fit_pretrained


def fill(readings, step=None, context=()):
    columns = tuple(map(str, range(readings.shape[1])))
    clock = None if step is None else 1.7e9 + step * np.arange(len(readings))
    panel = Panel(columns, readings, np.array([0, len(readings)]), range(1), clock, context=context)
    model = fit_pretrained(panel, TrainingOptions((Limits(),) * len(columns), 0))
    filled, spread = model.fill(readings[None], None if clock is None else clock[None])
    return filled[0], spread[0] * model.metadata.interval_factor(0.9), model.metadata.held_out


def red_noise(rng, rows, length):
    noise = np.convolve(rng.normal(size=rows + 6 * length), np.exp(-np.arange(6 * length) / length))
    return noise[6 * length : 6 * length + rows] * np.sqrt(2 / length)


def rmse(errors):
    return np.sqrt(np.mean(errors**2))


@pytest.fixture(scope="module")
def mast():
    """Four cups that are out together for 1,500 rows, and a smooth driver that is not."""
    rng, rows = np.random.default_rng(0), np.arange(10_000)
    weather = red_noise(rng, len(rows), 100)
    wind = weather + 0.3 * red_noise(rng, len(rows), 4)
    driver = np.interp(rows, rows[::6], (weather + 0.3 * red_noise(rng, len(rows), 30))[::6])
    truth = np.column_stack([wind[:, None] + rng.normal(0, 0.02, (len(rows), 4)), driver])
    gappy, gap = truth.copy(), slice(6000, 7500)
    gappy[gap, :4] = np.nan
    filled, half_width, held_out = fill(gappy, context=("4",))
    line = np.polyfit(np.delete(driver, gap), np.delete(wind, gap), 1)
    best = rmse((np.polyval(line, driver) - wind)[gap])
    return (filled - truth)[gap, :4], half_width[gap, :4], held_out, best, wind.std()


def test_like_sensors_that_fail_together_follow_the_driver(mast):
    errors, _, _, regression, _ = mast
    assert rmse(errors) < 1.15 * regression


def test_their_intervals_hold_and_are_narrower_than_the_columns_own_range(mast):
    errors, half_width, _, _, deviation = mast
    assert np.mean(np.abs(errors) <= half_width) > 0.85
    assert half_width.mean() < 1.645 * deviation


def test_the_reported_error_is_that_of_such_an_outage(mast):
    errors, _, held_out, _, deviation = mast
    assert held_out.model == pytest.approx(rmse(errors) / deviation, rel=0.25)


def test_a_tide_is_followed_for_three_days():
    rng, hours = np.random.default_rng(0), np.arange(0, 24 * 50, 0.25)
    periods, sizes = np.array([12.4206, 12, 12.6583, 23.9345, 25.8193]), [1, 0.35, 0.2, 0.15, 0.1]
    surge = 0.06 * red_noise(rng, len(hours), 60)
    truth = (np.cos(2 * np.pi * hours[:, None] / periods + np.arange(5)) @ sizes + surge)[:, None]
    gappy = truth.copy()
    gappy[3000:3288] = np.nan
    filled, _, _ = fill(gappy, step=900)
    assert rmse((filled - truth)[3000:3288]) < 1.5 * surge.std()


def test_a_sensor_beside_its_twin_keeps_its_mean_through_a_calm_month():
    rng = np.random.default_rng(0)
    wind = red_noise(rng, 6000, 50)
    wind[3000:4500] -= 1
    truth = wind[:, None] + rng.normal(0, 0.03, (6000, 2))
    gappy = truth.copy()
    gappy[3000:4500, 0] = np.nan
    assert abs(np.mean((fill(gappy)[0] - truth)[3000:4500, 0])) < 0.03  # one reading's noise
