import keras
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kerasimpute.layers import ImputationCell, ImputationUnit

STATE = np.array([[2.0]])


@pytest.fixture
def unit():
    layer = ImputationUnit(return_estimates=True)
    layer.build((None, 2), (None, 1))
    layer.past_kernel.assign([[0.5, -0.25]])
    layer.past_bias.assign([0.1, 0.2])
    layer.cross_kernel.assign([[0.0, 0.5], [1.0, 0.0]])
    layer.state_kernel.assign([[0.1, 0.3]])
    layer.state_bias.assign([-0.1, 0.05])
    return layer


def test_matches_the_equations_worked_by_hand(unit):
    # z = (1.1, −0.3), so x' = (1, −0.3) and z' = (tanh(−0.3) + 0.1, tanh(0.5) + 0.65).
    filled, from_past, estimate = unit(np.array([[1.0, np.nan]]), STATE)
    np.testing.assert_allclose(from_past, [[1.1, -0.3]], atol=1e-6)
    np.testing.assert_allclose(estimate, [[-0.191313, 1.112117]], atol=1e-6)
    np.testing.assert_allclose(filled, [[1.0, 1.112117]], atol=1e-6)


def test_a_mask_marks_gaps_as_nan_does(unit):
    masked = unit(np.array([[1.0, 99.0]]), STATE, known=np.array([[True, False]]))
    np.testing.assert_allclose(masked, unit(np.array([[1.0, np.nan]]), STATE))


@settings(derandomize=True, deadline=None, max_examples=20)
@given(columns=st.integers(1, 5), seed=st.integers(0, 99))
def test_readings_pass_unchanged_and_no_estimate_sees_its_own_cell(columns, seed):
    rng = np.random.default_rng(seed)
    layer = ImputationUnit(return_estimates=True)
    rows, state = rng.normal(size=(2, 3, columns)).astype("float32"), rng.normal(size=(2, 3, 4))
    rows[rng.random(rows.shape) < 0.3] = np.nan
    layer(rows, state)
    layer.cross_kernel.assign(rng.normal(size=(columns, columns)))  # even with a diagonal
    filled, _, estimate = map(np.array, layer(rows, state))
    np.testing.assert_array_equal(filled[~np.isnan(rows)], rows[~np.isnan(rows)])
    assert np.isfinite(filled).all()
    rows[..., 0] = 7.0
    np.testing.assert_allclose(layer(rows, state)[2][..., 0], estimate[..., 0], atol=1e-6)


def test_the_diagonal_is_still_zero_after_training():
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(256, 3))
    values, state = keras.Input((3,)), keras.Input((2,))
    layer = ImputationUnit(return_estimates=True)
    model = keras.Model([values, state], layer(values, state)[2])
    before = layer.cross_kernel.numpy()
    model.compile(keras.optimizers.AdamW(0.05), "mse")
    model.fit([rows, np.zeros((256, 2))], rows, verbose=0)  # copying would be the best answer
    after = layer.cross_kernel.numpy()
    assert not np.diagonal(after).any()
    assert (after != before).sum() == 6


@pytest.mark.parametrize("inner", [keras.layers.LSTMCell, keras.layers.GRUCell])
def test_the_cell_feeds_each_filled_row_to_the_cell_it_wraps(inner):
    series = np.array([[[1.0, np.nan], [np.nan, 2.0]]], "float32")
    cell = ImputationCell(inner(3))
    output = keras.layers.RNN(cell)(series)
    states = cell.cell.get_initial_state(1)
    for row in series.swapaxes(0, 1):
        expected, states = cell.cell(cell.unit(row, states[0]), states)
    np.testing.assert_allclose(output, expected, atol=1e-6)


def test_infers_shapes():
    values, state = keras.Input((None, 3)), keras.Input((None, 8))
    assert ImputationUnit()(values, state).shape == (None, None, 3)
    outputs = ImputationUnit(return_estimates=True)(values, state)
    assert [one.shape for one in outputs] == [(None, None, 3)] * 3
    with pytest.raises(ValueError, match="last axis"):
        ImputationUnit()(keras.Input((None,)), keras.Input((8,)))
