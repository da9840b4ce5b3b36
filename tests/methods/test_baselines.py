import numpy as np
import pytest

from kerasimpute.core.limits import Limits
from kerasimpute.core.panel import Panel
from kerasimpute.core.training_options import TrainingOptions
from kerasimpute.methods.baselines import fit_baseline

_ = np.nan


def fitted(method, readings):
    panel = Panel(("a",), np.array(readings, float)[:, None], np.array([0, len(readings)]), [None])
    return fit_baseline(panel, TrainingOptions((Limits(),)), method)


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
    covered = np.abs(fills - walk) <= baseline.metadata.interval_factor(0.9) * spread
    assert covered[hidden].mean() == pytest.approx(0.9, abs=0.02)
