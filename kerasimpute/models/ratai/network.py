"""RATAI's encoder and decoder, on one window."""

from __future__ import annotations

from typing import Any

import keras
from keras import ops

from kerasimpute.layers import ImputationUnit, TemporalAttention
from kerasimpute.layers.time_ops import Tensor

# The unit's tanh reaches ±1. Standardised values must shrink to fit, or it saturates on any spike.
INPUT_SCALE = 0.2


@keras.saving.register_keras_serializable(package="kerasimpute")
class RataiNetwork(keras.layers.Layer):
    """Rebuilds `[batch, window, channel]` values. A window is short, so its steps are unrolled.

    Returns a dict: the decoder's `outputs`, the imputation unit's two `estimates` and the
    `attention` weights, each as a list of tensors, which is empty if that part is switched off.
    """

    def __init__(
        self, units: int, *, imputation_unit: bool = True, attention: bool = True, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.units, self.has_unit, self.has_attention = units, imputation_unit, attention

    def build(self, values_shape: tuple) -> None:
        _, self.window, channels = values_shape
        units, dtype = self.units, self.dtype_policy
        row, state = (None, channels), (None, units)
        self.unit = self.attention = None
        if self.has_unit:
            self.unit = ImputationUnit(return_estimates=True, dtype=dtype)
            self.unit.build(row, state)
        if self.has_attention:
            self.attention = TemporalAttention(max(1, units // 2), return_weights=True, dtype=dtype)
            self.attention.build(state, (None, self.window, units))
        else:
            self.summary = keras.layers.Dense(units, use_bias=False, dtype=dtype)
            self.summary.build((None, self.window * units))
        self.encoder, self.decoder = (keras.layers.LSTMCell(units, dtype=dtype) for _ in range(2))
        self.encoder.build(row)
        self.decoder.build((None, channels + units))
        self.readout = keras.layers.Dense(channels, dtype=dtype)
        self.readout.build(state)

    def call(self, values: Tensor, known: Tensor) -> dict[str, list[Tensor]]:
        encoded, states, estimates = self._encode(values * INPUT_SCALE, known)
        outputs, weights = self._decode(encoded, states, ops.zeros_like(values[:, 0]))
        outputs, estimates = ([one / INPUT_SCALE for one in part] for part in (outputs, estimates))
        return {"outputs": outputs, "estimates": estimates, "attention": weights}

    def get_config(self) -> dict[str, Any]:
        parts = {"imputation_unit": self.has_unit, "attention": self.has_attention}
        return super().get_config() | {"units": self.units} | parts

    def _encode(self, values: Tensor, known: Tensor) -> tuple[list[Tensor], Any, list[Tensor]]:
        states = self.encoder.get_initial_state(ops.shape(values)[0])
        encoded, estimates = [], []
        for step in range(self.window):
            row = values[:, step]  # its gaps hold 0, the column's mean
            if self.unit:
                row, *both = self.unit(row, states[0], known[:, step])
                estimates.append(both)
            hidden, states = self.encoder(row, states)
            encoded.append(hidden)
        return encoded, states, [ops.stack(one, axis=1) for one in zip(*estimates, strict=True)]

    def _decode(
        self, encoded: list[Tensor], states: Any, output: Tensor
    ) -> tuple[list[Tensor], list[Tensor]]:
        if self.attention:
            memory = ops.stack(encoded, axis=1)
            keys = self.attention.keys(memory)
        else:
            context = self.summary(ops.concatenate(encoded, axis=1))
        outputs, weights = [], []
        for _ in range(self.window):
            if self.attention:
                context, weight = self.attention(states[0], memory, keys)
                weights.append(weight)
            hidden, states = self.decoder(ops.concatenate([output, context], axis=1), states)
            output = self.readout(hidden)
            outputs.append(output)
        return outputs, weights
