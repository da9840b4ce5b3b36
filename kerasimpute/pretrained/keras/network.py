"""The pretrained network, and its loss."""

from __future__ import annotations

from typing import Any

import keras
import numpy as np
from keras import layers, ops

from kerasimpute.core.metadata import COVERAGE
from kerasimpute.layers.time_ops import Tensor, take
from kerasimpute.pretrained.keras.features import FEATURE_NAMES, OFFSET_NAMES

# The fills that the network mixes, beside the smoother's own.
CANDIDATES = np.array(
    [
        at
        for at, name in enumerate(OFFSET_NAMES)
        if name.startswith(("to_line", "to_end", "to_value", "to_bridged", "to_near", "to_wide"))
        and "cycle" not in name
    ]
)
# All of a table's cells share its summaries. Without noise, the network could memorise tables.
SUMMARY_NOISE = 0.3
RELATIVE_WEIGHT = 0.7  # of the loss's relative error, without which short gaps would hardly count
OUTLIER = 6.0  # errors beyond this many times the usual count linearly


@keras.saving.register_keras_serializable(package="kerasimpute")
class FillMixer(layers.Layer):
    """Weighs a missing cell's candidate fills. No weight depends on the table or its width.

    With `o` the offsets, `s` the likely error, and `a`, `w` and `b` outputs of a residual network:

        offset = softmax(a) · o_candidates + s (w · tanh(o / s) + b)

    The mixture can follow one candidate exactly. The second term scales with the likely error,
    so that it adds no noise where a candidate is nearly exact.

    Args:
        units: The width of the hidden layers.
        blocks: How many residual blocks there are.

    Call arguments:
        features, offsets: A `CellFeatures`' own. Cells come last, as suits onnxruntime.

    Returns:
        `[2, cell]`: the offset to the fill, and the logarithm of the error that 90% stay within.
    """

    def __init__(self, units: int = 80, blocks: int = 2, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.units, self.blocks, policy = units, blocks, self.dtype_policy
        self.embedding = layers.Dense(units, dtype=policy, name="embedding")
        self.hidden = [layers.Dense(units, dtype=policy) for _ in range(blocks)]
        self.projections = [
            layers.Dense(units, kernel_initializer="zeros", dtype=policy) for _ in range(blocks)
        ]
        outputs = 2 + len(CANDIDATES) + len(OFFSET_NAMES)
        self.head = layers.Dense(outputs, kernel_initializer="zeros", dtype=policy, name="head")

    def build(self, features_shape: tuple = (len(FEATURE_NAMES), None)) -> None:
        self.embedding.build((None, features_shape[0]))
        for layer in (*self.hidden, self.head):
            layer.build((None, self.units))
        for layer in self.projections:
            layer.build((None, self.units // 2))

    def call(self, features: Tensor, offsets: Tensor) -> Tensor:
        state = _dense(self.embedding, features)
        for hidden, projection in zip(self.hidden, self.projections, strict=True):
            gate, value = ops.split(_dense(hidden, state), 2)
            state = state + _dense(projection, ops.tanh(gate) * value)
        outputs = _dense(self.head, ops.relu(state))
        log_size, bias, logits, weights = ops.split(outputs, [1, 2, 2 + len(CANDIDATES)])
        log_size = ops.clip(log_size, -9.0, 7.0)
        shares = ops.exp(ops.clip(logits - 3, -30.0, 30.0))
        mixed = _total(shares * take(offsets, CANDIDATES, axis=0)) / (1 + _total(shares))
        reach = 3 * ops.stop_gradient(ops.exp(log_size))
        shift = _total(weights * ops.tanh(offsets * (1 / reach))) * 0.2 + bias * 0.1
        return ops.concatenate([mixed + reach * shift, log_size])

    def compute_output_shape(self, features_shape: tuple) -> tuple:
        return (2, features_shape[1])

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"units": self.units, "blocks": self.blocks}


def trainable(mixer: FillMixer, seed: int | None = None) -> keras.Model:
    """A model that can be fitted to `Examples`, with `mixer_loss`."""
    inputs = [
        keras.Input((len(names),), dtype="float16") for names in (FEATURE_NAMES, OFFSET_NAMES)
    ]
    noise = SUMMARY_NOISE * np.char.startswith(FEATURE_NAMES, "summary").astype("float32")
    features = ops.cast(inputs[0], "float32")
    normal = layers.GaussianNoise(1.0, seed=seed, dtype="float32")
    features += normal(ops.zeros_like(features)) * noise
    mixed = mixer(ops.transpose(features), ops.transpose(inputs[1]))
    return keras.Model(inputs, ops.transpose(mixed), dtype="float32")


def mixer_loss(targets: Tensor, outputs: Tensor) -> Tensor:
    """Squared error, plus error relative to its predicted size, plus that size's pinball loss."""
    usual, weight = targets[:, 1], targets[:, 2]
    miss, log_size = ops.abs(outputs[:, 0] - targets[:, 0]), outputs[:, 1]
    relative = miss / (ops.stop_gradient(ops.exp(log_size)) + 0.1 * usual)
    over = ops.log(ops.stop_gradient(miss) + 0.002 * usual) - log_size
    quantile = ops.maximum(COVERAGE * over, (COVERAGE - 1) * over)
    return squared_error(targets, outputs) + weight * (RELATIVE_WEIGHT * relative + quantile)


def squared_error(targets: Tensor, outputs: Tensor) -> Tensor:
    """The pseudo-Huber loss, in units of the closed-form fills' typical error."""
    errors = (outputs[:, 0] - targets[:, 0]) / (targets[:, 1] * OUTLIER)
    return 2 * OUTLIER**2 * (ops.sqrt(1 + errors * errors) - 1) * targets[:, 2]


def _dense(layer: layers.Dense, x: Tensor) -> Tensor:
    """The layer, on `[feature, cell]`."""
    return ops.matmul(ops.transpose(layer.kernel), x) + ops.expand_dims(layer.bias, 1)


def _total(x: Tensor) -> Tensor:
    return ops.sum(x, axis=0, keepdims=True)
