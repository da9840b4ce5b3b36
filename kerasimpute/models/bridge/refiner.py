"""The network that corrects the smoother's fills."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import keras
import numpy as np
from keras import layers, ops

from kerasimpute.layers.gap_features import CLOCK_FEATURES, CLUES, MOVES
from kerasimpute.layers.time_ops import Tensor, off_the_line, pick, take
from kerasimpute.models.bridge.local_attention import LocalAttention

DROPOUT = 0.2
LARGEST_MOVE = 4.0  # in likely errors


class RefinerSize(NamedTuple):
    row_width: int = 32
    cell_width: int = 48
    dilations: Sequence[int] = (1, 6)
    key_width: int = 8  # of the `LocalAttention`; 0 for none


class Refiner(keras.layers.Layer):
    """From `GapFeatures` to a correction for each missing cell, and the size of its error.

    A stack of dilated residual blocks reads whole rows, and learns what is not linear between
    the columns. A small network, shared by all columns and run on missing cells only, then
    weighs the cell's moves, its `LocalAttention` and the rows' advice. Untrained, it corrects
    nothing.
    """

    def __init__(self, channels: int, size: RefinerSize) -> None:
        super().__init__(name="refiner")
        row_width, cell_width, dilations, key_width = size
        self.row_width, self.cell_width, self.dilations = row_width, cell_width, list(dilations)
        self.read_rows = _dense(3 * channels + CLOCK_FEATURES, row_width)
        self.blocks = [
            [
                _dense(3 * row_width, row_width, activation="silu"),
                _dense(row_width, row_width, gain=0.5),
            ]
            for _ in dilations
        ]
        self.dropout = layers.SpatialDropout1D(DROPOUT)
        self.columns = self.add_weight((channels, 2 * (row_width + cell_width)), "zeros")
        # Each column brings its own bias.
        self.read_clues = _dense(CLUES, cell_width, gain=1.3, use_bias=False)
        self.read_state = _dense(row_width + CLOCK_FEATURES, cell_width, gain=0.3)
        self.think = _dense(cell_width, cell_width, activation="silu")
        self.decide = _dense(cell_width, MOVES + 4, gain=0.0)
        self.analogues = LocalAttention(row_width, cell_width, key_width) if key_width else None
        self.built = True

    def call(self, seen: dict[str, Tensor], clock: Tensor) -> tuple[Tensor, Tensor]:
        """The corrected fills of the cells in `seen`, and the logarithm of their likely errors."""
        states = self._row_states(ops.concatenate([seen["rows"], clock], axis=2))
        clues = self.read_clues(seen["clues"])
        if self.analogues:
            analogue_moves, analogue_clues = self.analogues(states, seen)
            clues = clues + analogue_clues
        states = _flat(self.dropout(states))
        bias, gain, heads = ops.split(self.columns, [self.cell_width, 2 * self.cell_width], 1)
        bias, gain = (take(table, seen["channel"], axis=0) for table in (bias, 1 + gain))
        context = self.read_state(ops.concatenate([states, _flat(clock)], axis=1))
        context = take(context, ops.transpose(seen["at"])[0], axis=0)
        hidden = ops.silu(clues + bias + context * gain)
        thoughts = hidden + self.think(hidden) * gain
        doubts, weights = ops.split(ops.transpose(self.decide(thoughts)), [4])
        doubt, of_level, of_bridged, shove = ops.unstack(doubts, 4)

        level, bridged = self._advice(states, heads, seen)
        advice = level * (1 + of_level) + bridged * (1 + of_bridged) + 0.6 * shove
        move = 0.2 * ops.sum(weights * ops.transpose(seen["moves"]), axis=0)
        if self.analogues:
            move = move + 0.3 * self.analogues.weigh(analogue_moves, thoughts)
        move = move + 0.7 * seen["reach"] * advice
        log_size = ops.clip(2 * doubt, -9.0, 9.0) + ops.log(seen["reach"] / 2)
        # In scale with the error, or it would be noise where the smoother is all but exact.
        size = ops.stop_gradient(ops.exp(log_size))
        move = LARGEST_MOVE * size * ops.tanh(move / (LARGEST_MOVE * (size + 0.2 * seen["reach"])))
        return seen["fill"] + move, log_size

    def _row_states(self, rows: Tensor) -> Tensor:
        # The layers are given matrices, for which runtimes fuse the product and the bias.
        states = self.read_rows(_flat(rows))
        length = ops.shape(rows)[1]
        row = ops.arange(ops.shape(states)[0], dtype="int32")
        time = row % length
        for dilation, (mix, project) in zip(self.dilations, self.blocks, strict=True):
            steps = np.array([[0], [-dilation], [dilation]], "int32")
            inside = ops.logical_and(time + steps >= 0, time + steps < length)
            taps = ops.transpose((row + (steps + 1)) * ops.cast(inside, "int32"))
            around = take(ops.pad(states, [(1, 0), (0, 0)]), taps, axis=0)
            states = states + project(mix(ops.reshape(around, (-1, 3 * self.row_width))))
        return ops.reshape(states, (-1, length, self.row_width))

    def _advice(
        self, states: Tensor, heads: Tensor, seen: dict[str, Tensor]
    ) -> tuple[Tensor, Tensor]:
        """What the rows say of each cell; and that less what they say at its gap's edges."""
        said = ops.matmul(states, ops.transpose(ops.reshape(heads, (-1, self.row_width))))
        places = ops.transpose(seen["at"]) * said.shape[1] + 2 * seen["channel"]
        return pick(said, places[0]), off_the_line(pick(said, places + 1), seen["share"])


def _flat(x: Tensor) -> Tensor:
    return ops.reshape(x, (-1, x.shape[2]))


def _dense(inputs: int, units: int, gain: float = 1.0, **options: Any) -> layers.Dense:
    start = keras.initializers.RandomNormal(stddev=gain / inputs**0.5)
    layer = layers.Dense(units, kernel_initializer=start, **options)
    layer.build((None, inputs))
    return layer
