import numpy as np
import pytest

from kerasimpute.backtest.calibration import (
    LARGEST_POWER,
    inflation_powers,
    interval_factors,
    quantile_regression,
)


@pytest.mark.parametrize("seed", range(5))
def test_nine_in_ten_lie_below_the_fit(seed):
    rng = np.random.default_rng(seed)
    features = np.vstack([np.ones(5000), rng.random((2, 5000))])
    ratios = np.abs(rng.standard_t(2 + seed, 5000)) * np.exp(rng.uniform(-1, 1, 3) @ features)
    shared, _ = quantile_regression(ratios, features, np.ones(5000), np.zeros(3), 1)
    covered = ratios <= np.exp(shared @ features)
    for part in (features[1] < 0.3, features[1] > 0.7, features[2] > 0.7):
        assert covered[part].mean() == pytest.approx(0.9, abs=0.02)


def test_the_powers_are_those_with_which_nine_in_ten_are_covered(residual_table):
    rng, powers = np.random.default_rng(0), np.array([0.1, 0.9, 0.4, 0])
    terms = np.eye(4)[:, rng.integers(4, size=40_000)] * rng.uniform(1, 2, 40_000)
    table = residual_table(rng.normal(size=40_000) / 1.645 * np.exp(powers @ terms))
    np.testing.assert_allclose(inflation_powers(table, terms), powers, atol=0.04)


def test_the_powers_stay_within_their_bounds(residual_table):
    term = np.arange(4000) % 4
    powers = inflation_powers(residual_table(np.where(term, 0, 1e6)), np.eye(4)[:, term])
    assert powers.tolist() == [LARGEST_POWER, 0, 0, 0]


@pytest.mark.parametrize("cells", [0, 5, 50_000])
def test_interval_factors_rise_through_the_normal_one_at_ninety(cells):
    factors = interval_factors(np.abs(np.random.default_rng(0).normal(size=cells)))
    assert np.all(np.diff(factors) >= 0)
    assert factors[8] == pytest.approx(1.645, abs=1e-3)
