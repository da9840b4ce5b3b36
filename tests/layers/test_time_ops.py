import numpy as np
import pytest

from kerasimpute.core.gaps import interpolate
from kerasimpute.layers.time_ops import gap_edges, window_sums

SERIES = np.arange(1, 6, dtype="float32")[None, :, None]


def flat(x):
    return np.ravel(x).tolist()


def test_window_sums():
    past, around = window_sums(SERIES, (1, 0), (1, 2))
    assert flat(past) == [1, 3, 5, 7, 9]
    assert flat(around) == [6, 10, 14, 12, 9]


@pytest.mark.parametrize("seed", range(8))
def test_edges_interpolate_as_numpy_does(seed):
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(2, rng.integers(1, 200), 3)).astype("float32")
    known = rng.random(values.shape) < rng.choice([0.01, 0.1, 0.7])
    line = gap_edges(known.astype("float32")).interpolate(values * known)
    expected = np.nan_to_num(interpolate(np.where(known, values, np.nan)))
    np.testing.assert_allclose(line, expected, atol=1e-5)


def test_without_looking_ahead_the_last_reading_is_held():
    known = np.float32([0, 1, 0, 0, 1])[None, :, None]
    assert flat(gap_edges(known, look_ahead=False).interpolate(SERIES * known)) == [0, 2, 2, 2, 5]
