import numpy as np
import pytest

from kerasimpute.layers import gaussian_smoother
from kerasimpute.layers.gaussian_smoother import GaussianSmoother
from kerasimpute.layers.time_ops import gap_edges


@pytest.fixture
def no_drift(monkeypatch):
    monkeypatch.setattr(gaussian_smoother, "DRIFT_SHARE", 0.0)


def smooth(values, kernels, lags, groups=((0,),)):
    layer = GaussianSmoother(groups, lags)
    ones = np.ones(layer.bias.shape)
    layer.set_weights([np.reshape(kernels, layer.kernel.shape), 0 * ones, ones, ones])
    known = np.isfinite(values).astype("float32")[None]
    edges = gap_edges(known)
    line = edges.interpolate(np.nan_to_num(values).astype("float32")[None])
    return np.asarray(layer(line, known, edges)[0])[0]


def test_one_gap_in_a_first_order_process(no_drift):
    # With x_t = a x_{t-1} + noise, the gap's mean is a (before + after) / (1 + a²) = 0.4 · 6.
    values = np.array([[0, 0, 0, 2, np.nan, 4, 0]]).T
    assert smooth(values, [10, -5], [1])[4, 0] == pytest.approx(2.4, abs=1e-5)


@pytest.mark.parametrize("seed", range(3))
def test_it_solves_the_least_squares_problem_of_each_group(seed, monkeypatch, no_drift):
    monkeypatch.setattr(gaussian_smoother, "TOLERANCE", 1e-9)
    rng, lags, groups, rows = np.random.default_rng(seed), [1, 3], [[2, 0], [1, 3]], 24
    values = rng.normal(size=(rows, 4))
    values[5:][rng.random((rows - 5, 4)) < 0.3] = np.nan
    kernels = rng.normal(0, 0.3, (2, 3, 2, 2))
    kernels[:, 0] += np.eye(2)
    filled = smooth(values, kernels, lags, groups)
    for group, kernel in zip(groups, kernels, strict=True):
        system = sum(
            np.kron(np.eye(rows, k=-lag), taps.T)
            for lag, taps in zip([0, *lags], kernel, strict=True)
        )
        cells = values[:, group].ravel()
        gaps = np.isnan(cells)
        expected = np.linalg.lstsq(system[:, gaps], -system[:, ~gaps] @ cells[~gaps], rcond=None)[0]
        np.testing.assert_allclose(filled[:, group].ravel()[gaps], expected, atol=2e-3)


def test_a_relation_takes_its_level_from_the_readings_nearby():
    # The kernel says that two columns are equal. Here the second runs 5 above the first.
    values = np.sin(np.arange(200.0))[:, None] + [0, 5]
    gappy = values.copy()
    gappy[100:104, 1] = np.nan
    kernels = [[10, 0], [-10, 0], [0, 0], [0, 0]]
    np.testing.assert_allclose(smooth(gappy, kernels, [1], [[0, 1]]), values, atol=0.4)
