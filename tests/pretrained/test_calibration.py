import numpy as np
import pytest

from kerasimpute.pretrained.calibration import (
    LEAST_LOG_FACTOR,
    PRIOR_SHARES,
    HiddenCells,
    fit_log_factors,
    fit_shares,
)

CELLS = 20_000


def test_each_channel_gets_the_width_that_holds_nine_in_ten_at_each_depth(residual_table):
    rng = np.random.default_rng(0)
    channel, deep = rng.integers(2, size=(2, CELLS))
    noise = rng.normal(size=CELLS) / 1.645 * (1 + channel) * (1 + deep / 2)
    table = residual_table(noise, column=channel, depth=np.where(deep, 100.0, 1.0))
    log_factors = fit_log_factors(table, 2)
    np.testing.assert_allclose(np.exp(log_factors[:, [0, -1]]), [[1, 1.5], [2, 3]], rtol=0.1)
    by_cell = log_factors[channel, -deep]
    assert np.mean(np.abs(noise) <= np.exp(by_cell)) == pytest.approx(0.9, abs=0.01)


def test_a_few_cells_hardly_move_the_networks_own_scale(residual_table):
    assert 0 < fit_log_factors(residual_table(np.full(3, 50.0)), 1).max() < 0.3


def test_a_column_that_never_misses_keeps_an_interval(residual_table):
    log_factors = fit_log_factors(residual_table(np.zeros(CELLS)), 1)
    assert log_factors[0, 0] == pytest.approx(LEAST_LOG_FACTOR)


def test_each_channel_is_moved_towards_the_fill_that_is_right_in_it(residual_table):
    rng = np.random.default_rng(0)
    channel, offsets = rng.integers(2, size=CELLS), rng.normal(size=(2, CELLS))
    residual = np.where(channel, 0.8 * offsets[1], 0.6 * offsets[0]) + rng.normal(0, 0.1, CELLS)
    table = residual_table(residual, column=channel, depth=np.full(CELLS, 100.0))
    shares = fit_shares(HiddenCells(table, np.ones(CELLS), offsets, np.zeros((4, CELLS))), 2)
    np.testing.assert_allclose(shares[..., -1], [[0.6, 0], [0, 0.8]], atol=0.05)
    np.testing.assert_allclose(shares[:, 0, :-1], PRIOR_SHARES[:, :-1])  # no cell was shallow
