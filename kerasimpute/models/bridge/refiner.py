"""The network that corrects the smoother's fills."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import keras
import numpy as np
from keras import layers, ops

from kerasimpute.layers.time_ops import Tensor, off_the_line, pick, take
from kerasimpute.models.bridge.features import CLOCK_FEATURES, FEATURE_COUNT, OFFSET_COUNT
from kerasimpute.models.bridge.local_attention import LocalAttention

DROPOUT = 0.2  # of the rows' states, which could otherwise memorise a small table
LARGEST_OFFSET = 4.0  # in predicted error scales: a larger correction would contradict them


class RefinerSize(NamedTuple):
    row_width: int = 32
    cell_width: int = 48
    dilations: Sequence[int] = (1, 6)
    key_width: int = 8  # of the `LocalAttention`; 0 for none


@keras.saving.register_keras_serializable(package="kerasimpute")
class ResidualBlock(keras.layers.Layer):
    """Adds to each row's state a function of it and of the states `dilation` rows either side.

    It takes `[batch · time, width]` states, for which runtimes fuse each product and its bias.
    """

    def __init__(self, dilation: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.dilation = dilation

    def build(self, states_shape: tuple) -> None:
        width = states_shape[-1]
        self.mix = _dense(self, 3 * width, width, activation="silu")
        self.project = _dense(self, width, width, gain=0.5)

    def call(self, states: Tensor, *, length: Tensor) -> Tensor:
        row = ops.arange(ops.shape(states)[0], dtype="int32")
        steps = np.array([[0], [-self.dilation], [self.dilation]], "int32")
        time = row % length + steps
        inside = ops.logical_and(time >= 0, time < length)
        taps = ops.transpose((row + (steps + 1)) * ops.cast(inside, "int32"))
        around = take(ops.pad(states, [(1, 0), (0, 0)]), taps, axis=0)
        return states + self.project(self.mix(ops.reshape(around, (-1, 3 * states.shape[1]))))

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"dilation": self.dilation}


@keras.saving.register_keras_serializable(package="kerasimpute")
class Refiner(keras.layers.Layer):
    """From `BridgeFeatures` to a correction for each missing cell, and the scale of its error.

    A stack of dilated residual blocks reads whole rows, and learns what is not linear between
    the columns. A small network, shared by all columns and run on missing cells only, then
    weighs the cell's candidate offsets, its `LocalAttention` and the rows' readouts. Untrained,
    it corrects nothing.
    """

    def __init__(self, channels: int, size: Sequence[Any] = RefinerSize(), **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.channels, self.size = channels, tuple(size)
        self.row_width, self.cell_width = self.size[:2]

    def build(self, input_shape: Any = None) -> None:
        row_width, cell_width, dilations, key_width = self.size
        dtype = self.dtype_policy
        self.read_rows = _dense(self, 3 * self.channels + CLOCK_FEATURES, row_width)
        self.blocks = [ResidualBlock(dilation, dtype=dtype) for dilation in dilations]
        for block in self.blocks:
            block.build((None, row_width))
        self.dropout = layers.SpatialDropout1D(DROPOUT, dtype=dtype)
        self.columns = self.add_weight((self.channels, 2 * (row_width + cell_width)), "zeros")
        # Each column brings its own bias.
        self.read_features = _dense(self, FEATURE_COUNT, cell_width, gain=1.3, use_bias=False)
        self.read_state = _dense(self, row_width + CLOCK_FEATURES, cell_width, gain=0.3)
        self.hidden_layer = _dense(self, cell_width, cell_width, activation="silu")
        self.head = _dense(self, cell_width, OFFSET_COUNT + 4, gain=0.0)
        self.attention = None
        if key_width:
            self.attention = LocalAttention(cell_width, key_width, dtype=dtype)
            self.attention.build((None, None, row_width))

    def call(
        self, inputs: dict[str, Tensor], clock: Tensor, training: bool = False
    ) -> tuple[Tensor, Tensor]:
        """The corrected fills of the cells in `inputs`, and the log scale of their errors."""
        states = self._row_states(ops.concatenate([inputs["rows"], clock], axis=2))
        features = self.read_features(inputs["features"])
        if self.attention:
            attended_offsets, attended_features = self.attention(states, inputs)
            features = features + attended_features
        states = _flat(self.dropout(states, training=training))
        bias, gain, heads = ops.split(self.columns, [self.cell_width, 2 * self.cell_width], 1)
        bias, gain = (take(table, inputs["channel"], axis=0) for table in (bias, 1 + gain))
        context = self.read_state(ops.concatenate([states, _flat(clock)], axis=1))
        context = take(context, ops.transpose(inputs["at"])[0], axis=0)
        hidden = ops.silu(features + bias + context * gain)
        hidden = hidden + self.hidden_layer(hidden) * gain
        own, weights = ops.split(ops.transpose(self.head(hidden)), [4])
        log_scale, of_level, of_bridged, free = ops.unstack(own, 4)

        level, bridged = self._readouts(states, heads, inputs)
        readout = level * (1 + of_level) + bridged * (1 + of_bridged) + 0.6 * free
        offset = 0.2 * ops.sum(weights * ops.transpose(inputs["offsets"]), axis=0)
        if self.attention:
            offset = offset + 0.3 * self.attention.weigh(attended_offsets, hidden)
        offset = offset + 0.7 * inputs["reach"] * readout
        log_scale = ops.clip(2 * log_scale, -9.0, 9.0) + ops.log(inputs["reach"] / 2)
        return inputs["fill"] + _bounded(offset, log_scale, inputs["reach"]), log_scale

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"channels": self.channels, "size": self.size}

    def _row_states(self, rows: Tensor) -> Tensor:
        states, length = self.read_rows(_flat(rows)), ops.shape(rows)[1]
        for block in self.blocks:
            states = block(states, length=length)
        return ops.reshape(states, (-1, length, self.row_width))

    def _readouts(
        self, states: Tensor, heads: Tensor, inputs: dict[str, Tensor]
    ) -> tuple[Tensor, Tensor]:
        """Each cell's readout from its row; and that less the readouts at its gap's edges."""
        readouts = ops.matmul(states, ops.transpose(ops.reshape(heads, (-1, self.row_width))))
        places = ops.transpose(inputs["at"]) * readouts.shape[1] + 2 * inputs["channel"]
        return pick(readouts, places[0]), off_the_line(pick(readouts, places + 1), inputs["share"])


def _bounded(offset: Tensor, log_scale: Tensor, reach: Tensor) -> Tensor:
    """Squash the offset to a few error scales, so that it adds no noise to a near-exact fill."""
    scale = ops.stop_gradient(ops.exp(log_scale))
    return LARGEST_OFFSET * scale * ops.tanh(offset / (LARGEST_OFFSET * (scale + 0.2 * reach)))


def _flat(x: Tensor) -> Tensor:
    return ops.reshape(x, (-1, x.shape[2]))


def _dense(
    owner: keras.Layer, inputs: int, units: int, gain: float = 1.0, **options: Any
) -> layers.Dense:
    start = keras.initializers.RandomNormal(stddev=gain / inputs**0.5)
    layer = layers.Dense(units, kernel_initializer=start, dtype=owner.dtype_policy, **options)
    layer.build((None, inputs))
    return layer
