"""The network that corrects the smoother's fills."""

from __future__ import annotations

from typing import Any

import keras
from keras import layers, ops

from kerasimpute.layers.surroundings import CLOCK_FEATURES, CLUES, MOVES
from kerasimpute.layers.time_ops import Tensor, shift

ROW_WIDTH, CELL_WIDTH = 48, 64
DILATIONS = (1, 3, 9, 24)
DROPOUT = 0.2
LARGEST_MOVE = 4.0  # in likely errors


class Refiner(keras.layers.Layer):
    """From `Surroundings` to a correction for each missing cell, and the size of its error.

    A stack of dilated residual blocks reads whole rows, and learns what is not linear between
    the columns. A small network, shared by all columns and run on missing cells only, then
    weighs the cell's moves and the rows' advice. Untrained, it corrects nothing.
    """

    def __init__(self, channels: int) -> None:
        super().__init__(name="refiner")
        self.read_rows = _dense(3 * channels + CLOCK_FEATURES, ROW_WIDTH)
        self.blocks = [
            [
                _dense(3 * ROW_WIDTH, ROW_WIDTH, activation="silu"),
                _dense(ROW_WIDTH, ROW_WIDTH, gain=0.5),
            ]
            for _ in DILATIONS
        ]
        self.dropout = layers.SpatialDropout1D(DROPOUT)
        self.columns = self.add_weight((channels, 2 * (ROW_WIDTH + CELL_WIDTH)), "zeros")
        # Each column brings its own bias.
        self.read_clues = _dense(CLUES, CELL_WIDTH, gain=1.3, use_bias=False)
        self.read_state = _dense(ROW_WIDTH + CLOCK_FEATURES, CELL_WIDTH, gain=0.3)
        self.think = _dense(CELL_WIDTH, CELL_WIDTH, activation="silu")
        self.decide = _dense(CELL_WIDTH, MOVES + 4, gain=0.0)
        self.built = True

    def call(self, seen: dict[str, Tensor], clock: Tensor) -> tuple[Tensor, Tensor]:
        """The corrected fills of the cells in `seen`, and the logarithm of their likely errors."""
        states = self.read_rows(ops.concatenate([seen["rows"], clock], axis=2))
        for dilation, (mix, project) in zip(DILATIONS, self.blocks, strict=True):
            around = [states, shift(states, dilation), shift(states, -dilation)]
            states = states + project(mix(ops.concatenate(around, axis=2)))
        states = ops.reshape(self.dropout(states), (-1, ROW_WIDTH))
        here, first, last = (ops.take(states, seen["at"][:, end], axis=0) for end in range(3))
        # What the rows say here, less what they say at the gap's edges: fills meet the readings.
        bridged = here - first - (last - first) * seen["share"][:, None]
        time = ops.take(ops.reshape(clock, (-1, CLOCK_FEATURES)), seen["at"][:, 0], axis=0)

        cuts = [CELL_WIDTH, 2 * CELL_WIDTH, 2 * CELL_WIDTH + ROW_WIDTH]
        bias, gain, here_head, bridged_head = (
            ops.take(table, seen["channel"], axis=0) for table in ops.split(self.columns, cuts, 1)
        )
        gain = 1 + gain
        context = self.read_state(ops.concatenate([here, time], axis=1))
        hidden = ops.silu(self.read_clues(seen["clues"]) + bias + context * gain)
        choice = self.decide(hidden + self.think(hidden) * gain)

        advice = (
            ops.sum(here * here_head, axis=1) * (1 + choice[:, 1])
            + ops.sum(bridged * bridged_head, axis=1) * (1 + choice[:, 2])
            + 0.6 * choice[:, 3]
        )
        move = 0.2 * ops.sum(choice[:, 4:] * seen["moves"], axis=1) + 0.7 * seen["reach"] * advice
        log_size = ops.clip(2 * choice[:, 0], -9.0, 9.0) + ops.log(seen["reach"] / 2)
        # In scale with the error, or it would be noise where the smoother is all but exact.
        size = ops.stop_gradient(ops.exp(log_size))
        move = LARGEST_MOVE * size * ops.tanh(move / (LARGEST_MOVE * (size + 0.2 * seen["reach"])))
        return seen["fill"] + move, log_size


def _dense(inputs: int, units: int, gain: float = 1.0, **options: Any) -> layers.Dense:
    start = keras.initializers.RandomNormal(stddev=gain / inputs**0.5)
    layer = layers.Dense(units, kernel_initializer=start, **options)
    layer.build((None, inputs))
    return layer
