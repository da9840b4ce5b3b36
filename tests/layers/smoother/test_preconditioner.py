import numpy as np
import pytest
from keras import ops

from kerasimpute.layers.smoother.preconditioner import preconditioner
from kerasimpute.statistics.modes import FREQUENCIES, GAP_LENGTHS, fit_modes, wave_costs


def as_matrix(modes, variances, known):
    """The operator on one series, from its answer to a push on each cell."""
    pushes = np.eye(known.size, dtype="float32").reshape(-1, *known.shape)
    weights = (ops.convert_to_tensor([weight], "float32") for weight in (modes, variances))
    apply, _ = preconditioner(*weights, ops.convert_to_tensor(known + 0 * pushes, "float32"))
    return np.reshape(apply(pushes), (known.size, -1))


def test_a_bridge_over_three_rows():
    # With unit steps, rows i <= j of a gap of n rows have the covariance i (n + 1 - j) / (n + 1).
    bridge = np.array([[3, 2, 1], [2, 4, 2], [1, 2, 3]]) / 4
    variances = np.outer([2.0, 1.0, 3.0], np.where(GAP_LENGTHS == 4, 1, 99))[..., None]
    matrix = as_matrix([[1.0]], variances, np.array([[1, 0, 0, 0, 1, 0]]).T)
    np.testing.assert_allclose(matrix[1:4, 1:4], 2 * np.eye(3) + bridge + 3 * bridge @ bridge)


@pytest.mark.parametrize("seed", range(4))
def test_it_is_a_covariance_of_the_missing_cells_alone(seed):
    rng = np.random.default_rng(seed)
    size = seed + 1
    root = rng.normal(size=(size, size)) + 3
    precision = (2.1 - 2 * np.cos(FREQUENCIES))[..., None, None] * (root @ root.T)
    known = rng.random((40, size)) < 0.4
    known[-1] = False
    matrix, gaps = as_matrix(*fit_modes(precision), known), ~known.ravel()
    assert not matrix[:, ~gaps].any()
    np.testing.assert_allclose(matrix, matrix.T, atol=1e-5 * matrix.max())
    assert np.linalg.eigvalsh(matrix[gaps][:, gaps]).min() > 0


def test_unrelated_channels_need_no_shared_modes():
    _, variances = fit_modes(np.tile(np.diag([1.0, 2, 3, 4]), (*FREQUENCIES.shape, 1, 1)))
    assert (variances[0, 0] > 0).tolist() == [True] * 4 + [False] * 7


def test_four_like_sensors_get_a_mode_that_leaves_the_other_channels_alone():
    covariance = np.full((6, 6), 0.5) + 0.5 * np.eye(6)
    covariance[:4, :4] = 0.999 + 0.001 * np.eye(4)
    modes, variances = fit_modes(np.tile(np.linalg.inv(covariance), (*FREQUENCIES.shape, 1, 1)))
    assert [True] * 4 + [False] * 2 in (modes[:, variances[0, 0] > 0].T != 0).tolist()


def test_a_random_walk_is_all_brownian_bridge():
    costs = wave_costs(np.array([[[2.0]], [[-2.0]]]), [0, 1], drift_rows=0, drift_share=0)
    np.testing.assert_allclose(costs[..., 0, 0], 4 * (2 - 2 * np.cos(FREQUENCIES)), rtol=1e-3)
    modes, variances = fit_modes(costs)
    np.testing.assert_allclose(variances[1, 5:] * modes**2, 1 / 4, rtol=0.2)
