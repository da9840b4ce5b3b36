import numpy as np
import pytest

from kerasimpute.layers.smoother import conjugate_gradients, gaussian_smoother
from kerasimpute.layers.smoother.gaussian_smoother import GaussianSmoother
from kerasimpute.layers.time_ops import gap_edges
from kerasimpute.statistics.weights import SmootherSettings


@pytest.fixture
def no_drift(monkeypatch):
    monkeypatch.setattr(gaussian_smoother, "DEFAULTS", SmootherSettings(drift_share=0.0))


def smooth(values, kernels, lags, groups=((0,),)):
    layer = GaussianSmoother(groups, lags)
    layer.assign(np.reshape(kernels, layer.kernel.shape), np.zeros(layer.bias.shape))
    known = np.isfinite(values).astype("float32")[None]
    line = gap_edges(known).interpolate(np.nan_to_num(values).astype("float32")[None])
    return np.asarray(layer(line, known)[0])[0]


def test_one_gap_in_a_first_order_process(no_drift):
    # With x_t = a x_{t-1} + noise, the gap's mean is a (before + after) / (1 + a²) = 0.4 · 6.
    values = np.array([[0, 0, 0, 2, np.nan, 4, 0]]).T
    assert smooth(values, [10, -5], [1])[4, 0] == pytest.approx(2.4, abs=1e-5)


@pytest.mark.parametrize("seed", range(3))
def test_it_solves_the_least_squares_problem_of_each_group(seed, monkeypatch, no_drift):
    monkeypatch.setattr(conjugate_gradients, "TOLERANCE", 1e-9)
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


def test_a_long_gap_in_two_close_columns_takes_few_iterations(monkeypatch):
    # A random walk, and a copy of it that errs by a hundredth of a step.
    values = np.sin(np.arange(300.0) / 15)[:, None] * [30, 30]
    values[100:160] = np.nan
    kernels = [[1, -100], [0, 100], [-0.95, 0], [0, 0]]
    monkeypatch.setattr(conjugate_gradients, "TOLERANCE", 1e-9)
    monkeypatch.setattr(conjugate_gradients, "MOST_ITERATIONS", 200)
    solved = smooth(values, kernels, [1], [[0, 1]])
    monkeypatch.setattr(conjugate_gradients, "MOST_ITERATIONS", 12)
    np.testing.assert_allclose(smooth(values, kernels, [1], [[0, 1]]), solved, atol=0.2)
    assert abs(solved[130, 0] - (values[99, 0] + values[160, 0]) / 2) > 1


@pytest.mark.parametrize("rows", [300, 1200, 6000])
def test_a_long_gap_is_solved_throughout(rows, monkeypatch):
    # The second column is a random walk that takes nine tenths of each step of the first.
    values = np.random.default_rng(rows).normal(size=(rows + 200, 1)).cumsum(axis=0) * [0.2, 0]
    values[100:-100, 1] = np.nan
    kernels = [[5, -4.5], [0, 5], [-5, 4.5], [0, -5]]
    filled = smooth(values, kernels, [1], [[0, 1]])
    monkeypatch.setattr(conjugate_gradients, "TOLERANCE", 1e-9)
    monkeypatch.setattr(conjugate_gradients, "MOST_ITERATIONS", 400)
    solved = smooth(values, kernels, [1], [[0, 1]])
    assert np.abs(filled - solved).max() < 0.15 * np.ptp(solved[:, 1])
