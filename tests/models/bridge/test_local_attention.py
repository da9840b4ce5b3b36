import numpy as np
import pytest

from kerasimpute.models.bridge.local_attention import DECAY, LEAST_WEIGHT, RADIUS, LocalAttention


@pytest.mark.parametrize("length", [1, 5, RADIUS, RADIUS + 1, 3 * RADIUS + 7])
def test_the_first_offset_goes_to_the_mean_of_like_readings_within_reach(length):
    rng = np.random.default_rng(length)
    states, values = rng.normal(size=(2, 2, length, 3)).astype("float32")
    known = (rng.random(values.shape) < 0.6).astype("float32")
    row, channel = np.divmod(np.arange(values.size, dtype="int32"), 3)
    ones = np.ones(values.size, "float32")
    inputs = {
        "readings": np.concatenate([known, known * values, known], axis=2),
        "at": np.tile(row[:, None], 3),
        "channel": channel,
    } | dict.fromkeys(("fill", "share", "reach"), ones)
    layer = LocalAttention(4, 8)
    layer.build(states.shape)

    keys = states @ np.asarray(layer.key_kernel) / 2
    apart = np.abs(np.arange(length) - np.arange(length)[:, None])
    odds = np.exp(-np.square(keys[:, None] - keys[:, :, None]).sum(3)) / (1 + apart) ** DECAY
    weights = odds / (1 + odds) * (apart <= RADIUS)
    expected = weights @ (known * (values - 1)) / (weights @ known + LEAST_WEIGHT)
    offsets, features = layer(states, inputs)
    np.testing.assert_allclose(offsets[0], expected.ravel(), atol=1e-4)
    assert not np.any(features)
    assert not np.any(layer.weigh(offsets, np.ones((values.size, 4), "float32")))
