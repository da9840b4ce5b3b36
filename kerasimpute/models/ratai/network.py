"""RATAI's encoder and decoder, on one window."""

from __future__ import annotations

from typing import Any

import keras
from keras import ops

from kerasimpute.layers import ImputationUnit, TemporalAttention
from kerasimpute.layers.time_ops import Tensor

# The unit's tanh reaches ±1. Standardised values must shrink to fit, or it saturates on any spike.
SHRINK = 0.2


class RataiNetwork(keras.layers.Layer):
    """Rebuilds `[batch, window, channel]` values. A window is short, so its steps are unrolled.

    Returns a dict: the decoder's `outputs`, the imputation unit's two `estimates` and the
    `attention` weights, each as a list of tensors, which is empty if that part is switched off.
    """

    def __init__(
        self, channels: int, window: int, units: int, *, imputation_unit: bool, attention: bool
    ) -> None:
        super().__init__()
        self.window, self.units = window, units
        row, state = (None, channels), (None, units)
        self.unit = self.attention = None
        if imputation_unit:
            self.unit = ImputationUnit(return_estimates=True)
            self.unit.build(row, state)
        if attention:
            self.attention = TemporalAttention(max(1, units // 2), return_weights=True)
            self.attention.build(state, (None, window, units))
        else:
            self.summary = keras.layers.Dense(units, use_bias=False)
            self.summary.build((None, window * units))
        self.encoder, self.decoder = keras.layers.LSTMCell(units), keras.layers.LSTMCell(units)
        self.encoder.build(row)
        self.decoder.build((None, channels + units))
        self.readout = keras.layers.Dense(channels)
        self.readout.build(state)
        self.built = True

    def call(self, values: Tensor, known: Tensor) -> dict[str, list[Tensor]]:
        encoded, states, estimates = self._encode(values * SHRINK, known)
        outputs, weights = self._decode(encoded, states, ops.zeros_like(values[:, 0]))
        outputs, estimates = ([one / SHRINK for one in part] for part in (outputs, estimates))
        return {"outputs": outputs, "estimates": estimates, "attention": weights}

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
