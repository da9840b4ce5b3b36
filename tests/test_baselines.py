import numpy as np
import pytest

from kerasimpute.baselines import fit_baseline
from kerasimpute.limits import Limits

_ = np.nan


def fitted(method, readings):
    return fit_baseline(method, [np.array(readings, float)[:, None]], ("a",), [Limits()], None)


@pytest.mark.parametrize(
    ("method", "expected"),
    [("linear", [2, 2, 4, 6, 8, 8]), ("last", [5, 2, 2, 2, 8, 8]), ("mean", [5, 2, 5, 5, 8, 5])],
)
def test_fills(method, expected):
    readings = np.array([_, 2, _, _, 8, _])
    fills, spread = fitted(method, readings).fill(readings[None, :, None])
    np.testing.assert_allclose(fills.ravel(), expected)
    np.testing.assert_array_equal(spread.ravel() > 0, np.isnan(readings))


@pytest.mark.parametrize("method", ["linear", "last"])
def test_intervals_cover_a_random_walk(method):
    walk = np.random.default_rng(0).normal(size=20_000).cumsum()
    hidden = np.arange(len(walk)) % 20 >= 8
    readings = np.where(hidden, _, walk)
    baseline = fitted(method, readings)
    fills, spread = (part.ravel() for part in baseline.fill(readings[None, :, None]))
    covered = np.abs(fills - walk) <= baseline.card.interval_factor(0.9) * spread
    assert covered[hidden].mean() == pytest.approx(0.9, abs=0.02)
