import keras
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kerasimpute.layers import TemporalAttention


def test_matches_the_equations_worked_by_hand():
    layer = TemporalAttention(1, return_weights=True)
    layer.build((None, 1), (None, 2, 2))
    layer.query_kernel.assign([[0.5]])
    layer.key_kernel.assign([[-1.0], [0.25]])
    layer.score_kernel.assign([[2.0]])
    # e = (2 tanh(1 − 1), 2 tanh(1 + 0.5)) = (0, 1.810297), and 1 / (1 + exp(1.810297)) = 0.140602.
    context, weights = layer(np.array([[2.0]]), np.array([[[1.0, 0.0], [0.0, 2.0]]]))
    np.testing.assert_allclose(weights, [[0.140602, 0.859398]], atol=1e-6)
    np.testing.assert_allclose(context, [[0.140602, 1.718795]], atol=1e-6)


@settings(derandomize=True, deadline=None, max_examples=15)
@given(steps=st.integers(2, 6), queries=st.integers(1, 3), seed=st.integers(0, 99))
def test_weights_sum_to_one_however_the_queries_are_asked(steps, queries, seed):
    rng = np.random.default_rng(seed)
    query = rng.normal(size=(2, queries, 4))
    values = rng.normal(size=(2, steps, 3)).astype("float32")
    layer = TemporalAttention(5, return_weights=True)
    context, weights = layer(query, values)
    np.testing.assert_allclose(np.sum(weights, axis=-1), 1, atol=1e-6)
    alone = layer(query[:, -1], values, keys=layer.keys(values))
    np.testing.assert_allclose(alone[0], context[:, -1], atol=1e-5)
    np.testing.assert_allclose(alone[1], weights[:, -1], atol=1e-5)


@pytest.mark.parametrize("query_shape", [(1, 4), (1, 2, 4)])
def test_masked_steps_get_no_weight(query_shape):
    query, values = np.ones(query_shape), np.array([[[1.0], [2.0], [-1.0]]])
    layer = TemporalAttention(3, return_weights=True)
    context, weights = layer(query, keras.layers.Masking(-1.0)(values))
    assert not np.any(weights[..., 2])
    np.testing.assert_allclose(context, layer(query, values[:, :2])[0], atol=1e-6)


def test_infers_shapes():
    values = keras.Input((None, 3))
    assert TemporalAttention(4)(keras.Input((5,)), values).shape == (None, 3)
    outputs = TemporalAttention(4, return_weights=True)(keras.Input((6, 5)), values)
    assert [one.shape for one in outputs] == [(None, 6, 3), (None, 6, None)]


def test_refuses_bad_arguments():
    with pytest.raises(ValueError, match="units=0"):
        TemporalAttention(0)
    with pytest.raises(ValueError, match="batch, time, channels"):
        TemporalAttention(4)(keras.Input((5,)), keras.Input((3,)))
