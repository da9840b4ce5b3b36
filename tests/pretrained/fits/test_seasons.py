import numpy as np
import pytest

from kerasimpute.pretrained.fits.blocks import cut_into_blocks
from kerasimpute.pretrained.fits.seasons import DAY, fit_seasons, seasonal_waves


def seasons_of(values, clock):
    blocks = cut_into_blocks(values[:, None].astype("float32"), clock, np.array([0, len(values)]))
    return blocks, fit_seasons(blocks, np.nan_to_num(blocks.values), span=0)


@pytest.mark.parametrize(("step", "period"), [(DAY / 24, 24), (DAY, 7), (DAY * 365.2425 / 12, 12)])
def test_a_calendar_cycle_is_found_under_noise(step, period):
    rows = np.arange(40 * period)
    cycle = np.sin(2 * np.pi * rows / period)
    blocks, seasons = seasons_of(
        cycle + np.random.default_rng(0).normal(0, 0.3, len(rows)), rows * step
    )
    assert seasons.period == period
    profile = seasonal_waves(blocks, seasons) @ seasons.coefficients[0]
    assert np.std(profile - cycle) < 0.12


def test_with_no_clock_the_period_comes_from_the_readings():
    _, seasons = seasons_of(np.sin(2 * np.pi * np.arange(2000) / 37), None)
    assert seasons.period % 37 == 0
    assert np.abs(seasons.coefficients).max() < 1e-6


def test_tiles_hold_every_row_once_and_never_two_series():
    edges = np.array([0, 3, 3, 104, 106, 109])
    blocks = cut_into_blocks(np.arange(109.0)[:, None], None, edges)
    assert blocks.values[blocks.inside].ravel().tolist() == list(range(109))
    assert set(edges) <= {0, *np.cumsum(blocks.lengths)}
    assert np.isnan(blocks.values[~blocks.inside]).all()


def test_one_year_shows_a_daily_cycle_that_changes_with_the_season():
    hours = np.arange(366 * 24)
    cycle = np.sin(2 * np.pi * hours / 24) * (1 + 0.5 * np.sin(2 * np.pi * hours / 8766))
    weather = np.random.default_rng(0).normal(0, 0.1, len(hours)).cumsum()
    blocks, seasons = seasons_of(cycle + weather, hours * 3600.0)
    assert np.std(seasonal_waves(blocks, seasons) @ seasons.coefficients[0] - cycle) < 0.05


@pytest.mark.parametrize(("tide", "found"), [(1, True), (0, False)])
def test_the_tides_frequencies_are_used_only_where_it_shows(tide, found):
    hours = np.arange(60 * 24)
    noise = np.random.default_rng(0).normal(0, 0.1, len(hours)).cumsum()
    _, seasons = seasons_of(tide * np.sin(2 * np.pi * hours / 12.4206) + noise, hours * 3600.0)
    assert np.isclose(1 / seasons.frequencies / 3600, 12.4206, atol=1e-3).any() == found
