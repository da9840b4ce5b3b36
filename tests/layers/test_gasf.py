import keras
import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given, settings
from hypothesis import strategies as st

from kerasimpute.layers import GASF

RANGES = [(0, 1), (-1, 1)]


def column(*values):
    return np.array(values, "float32")[None, :, None]


@pytest.mark.parametrize(
    ("value_range", "expected"),
    [
        # 10, 15 and 20 become angles of 90°, 60° and 0°, or of 180°, 90° and 0°.
        ((0, 1), [[-1, -0.866025, 0], [-0.866025, -0.5, 0.5], [0, 0.5, 1]]),
        ((-1, 1), [[1, 0, -1], [0, -1, 0], [-1, 0, 1]]),
    ],
)
def test_matches_the_cosines_worked_by_hand(value_range, expected):
    layer = GASF(value_range)
    layer.adapt([[10.0], [np.nan], [20.0]])
    np.testing.assert_allclose(layer(column(10, 15, 20))[0, :, :, 0], expected, atol=1e-6)


@settings(derandomize=True, deadline=None, max_examples=20)
@given(st.sampled_from(RANGES), st.integers(2, 9), st.integers(0, 99))
def test_the_inverse_restores_the_series_from_one_known_reading(value_range, steps, seed):
    series = np.random.default_rng(seed).uniform(-3, 5, size=(2, steps, 3))
    series[:, 0] = 4.0
    layer = GASF(value_range)
    layer.adapt([[-3] * 3, [5] * 3])
    reference = np.where(np.arange(steps)[:, None] == 0, series, np.nan)
    np.testing.assert_allclose(layer.inverse(layer(series), reference), series, atol=2e-3)


def test_the_signed_range_cannot_be_inverted_from_the_image_alone():
    layer = GASF((-1, 1))
    images = layer(column(0.6, -0.8))
    np.testing.assert_allclose(images, layer(column(-0.6, 0.8)))
    with pytest.raises(ValueError, match="reference"):
        layer.inverse(images)


@pytest.mark.parametrize("value_range", RANGES)
def test_constant_columns_and_values_out_of_range_stay_finite(value_range):
    layer = GASF(value_range)
    layer.adapt([[7.0, 0.0], [7.0, 2.0]])
    series = np.array([[[7.0, -50.0], [7.0, 50.0]]])
    restored = layer.inverse(layer(series), series)
    np.testing.assert_allclose(restored, [[[7, 0], [7, 2]]], atol=1e-3)


@pytest.mark.parametrize("value_range", RANGES)
def test_gradients_are_finite_at_the_ends_of_the_range(value_range):
    layer, series = GASF(value_range), tf.constant(column(-1, 0, 0.5, 1, 2))
    with tf.GradientTape() as tape:
        tape.watch(series)
        images = layer(series)
        total = tf.reduce_sum(images) + tf.reduce_sum(layer.inverse(images, series))
    gradient = tape.gradient(total, series).numpy()
    assert np.isfinite(gradient).all()
    assert gradient[0, 2, 0] != 0


def test_infers_shapes():
    layer = GASF()
    images = layer(keras.Input((9, 3)))
    assert images.shape == (None, 9, 9, 3)
    assert layer.inverse(images).shape == (None, 9, 3)


def test_refuses_bad_arguments():
    with pytest.raises(ValueError, match=r"\(0, 1\) or \(-1, 1\)"):
        GASF((0, 2))
    with pytest.raises(ValueError, match="batch, time, columns"):
        GASF()(np.zeros((9, 3)))
