import numpy as np
import pytest

from kerasimpute.statistics.seasons import DAY, fit_seasons, seasonal_waves
from kerasimpute.statistics.tiles import cut_into_tiles


def seasons_of(values, clock):
    tiles = cut_into_tiles(values[:, None].astype("float32"), clock, np.array([0, len(values)]))
    return tiles, fit_seasons(tiles, np.nan_to_num(tiles.values), span=0)


@pytest.mark.parametrize(("step", "period"), [(DAY / 24, 24), (DAY, 7), (DAY * 365.2425 / 12, 12)])
def test_a_calendar_cycle_is_found_under_noise(step, period):
    rows = np.arange(40 * period)
    cycle = np.sin(2 * np.pi * rows / period)
    tiles, seasons = seasons_of(
        cycle + np.random.default_rng(0).normal(0, 0.3, len(rows)), rows * step
    )
    assert seasons.period == period
    profile = seasonal_waves(tiles, seasons) @ seasons.coefficients[0]
    assert np.std(profile - cycle) < 0.12


def test_with_no_clock_the_period_comes_from_the_readings():
    _, seasons = seasons_of(np.sin(2 * np.pi * np.arange(2000) / 37), None)
    assert seasons.period % 37 == 0
    assert np.abs(seasons.coefficients).max() < 1e-6


def test_tiles_hold_every_row_once_and_never_two_series():
    edges = np.array([0, 3, 3, 104, 106, 109])
    tiles = cut_into_tiles(np.arange(109.0)[:, None], None, edges)
    assert tiles.values[tiles.inside].ravel().tolist() == list(range(109))
    assert set(edges) <= {0, *np.cumsum(tiles.lengths)}
    assert np.isnan(tiles.values[~tiles.inside]).all()
