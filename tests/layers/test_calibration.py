import numpy as np
import pytest

from kerasimpute.layers.calibration import NORMAL_FACTOR, Fallback, Spread


def test_trust_goes_to_the_channel_whose_departures_were_right():
    rng = np.random.default_rng(0)
    channel, depth, departure = rng.integers(2, size=20_000), *rng.random((2, 20_000))
    needed = departure * channel + rng.normal(0, 0.1, 20_000)
    fallback = Fallback(2, doubted=0.3, trusted=0.7, name="fallback")
    fallback.adapt(channel, depth, np.ones(20_000), departure, needed)
    np.testing.assert_array_equal(fallback.trust, [[0, 1], [0, 1]])


def test_the_spread_covers_each_column_at_each_depth(monkeypatch):
    monkeypatch.setattr("kerasimpute.layers.calibration.DRIFT", 0)
    rng = np.random.default_rng(0)
    column, depth, emptiness = rng.integers(2, size=40_000), *rng.random((2, 40_000))
    misses = np.abs(rng.normal(size=40_000)) * np.exp(2 * depth + emptiness - 2 * column)
    spread = Spread(2)
    spread.adapt(column, depth, emptiness, misses)
    factors = np.asarray(spread.factor(np.float32(depth)[:, None], np.float32(emptiness)))
    covered = misses <= NORMAL_FACTOR * factors[np.arange(40_000), column]
    for part in (column == 0, column == 1, depth < 0.2, depth > 0.8, emptiness > 0.8):
        assert covered[part].mean() == pytest.approx(0.9, abs=0.015)
