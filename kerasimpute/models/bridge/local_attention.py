"""Attention over time: what a column read in the nearby rows that are most like this one."""

from __future__ import annotations

from typing import Any

import keras
import numpy as np
from keras import ops

from kerasimpute.layers.time_ops import Tensor, off_the_line, pick, take

RADIUS = 64  # rows each way; the cost grows in proportion
DECAY = 0.3  # a row's weight starts as its distance to this power, inversely
LEAST_WEIGHT = 0.015  # the fill's own weight, which decides where no row is alike
OFFSETS = 3  # to the attended value, to the same bridged between the gap's ends, and the residual
FEATURES = 4  # one for each offset, and the total weight of the attended rows


@keras.saving.register_keras_serializable(package="kerasimpute")
class LocalAttention(keras.layers.Layer):
    """Gives each missing cell three more candidate offsets, and features to weigh them by.

    Rows are compared by a learnt projection of their states. The answer comes from the readings
    at hand and not from training, so it holds when a relation has drifted.

    Args:
        cell_width: The width of the network that reads the features and weighs the offsets.
        key_width: The width of the projection.
    """

    def __init__(self, cell_width: int, key_width: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.cell_width, self.key_width = cell_width, key_width

    def build(self, states_shape: tuple) -> None:
        start = keras.initializers.RandomNormal(stddev=states_shape[-1] ** -0.5)
        self.key_kernel = self.add_weight((states_shape[-1], self.key_width), start)
        self.decay = self.add_weight((), "zeros")
        self.feature_kernel = self.add_weight((FEATURES, self.cell_width), "zeros")
        self.offset_kernel = self.add_weight((self.cell_width, OFFSETS), "zeros")

    def call(self, states: Tensor, inputs: dict[str, Tensor]) -> tuple[Tensor, Tensor]:
        """Each cell's offsets and its projected features, from `[batch, time, width]` states."""
        channels = inputs["readings"].shape[2] // 3
        sums = self._attend(ops.matmul(states, self.key_kernel * 0.5), inputs["readings"])
        # For the cell's own row and the two that edge its gap.
        places = ops.transpose(inputs["at"]) * (3 * channels) + inputs["channel"]
        weight = pick(sums, places)
        total = weight + LEAST_WEIGHT
        own = pick(inputs["readings"], places[1:] + channels)
        own = ops.concatenate([inputs["fill"][None], own])
        differences = (pick(sums, places + channels) - own * weight) / total
        here, bridged = differences[0], off_the_line(differences, inputs["share"])
        residual = pick(sums, places[0] + 2 * channels) / total[0]
        features = [2 * ops.tanh(offset / (2 * inputs["reach"])) for offset in (here, bridged)]
        features = ops.stack([*features, residual, ops.log(2 * total[0]) / 2])
        offsets = ops.stack([here, bridged, residual * inputs["reach"]])
        return offsets, ops.matmul(ops.transpose(features), self.feature_kernel)

    def weigh(self, offsets: Tensor, hidden: Tensor) -> Tensor:
        """The sum of the `offsets`, as each cell's `hidden` state weighs them."""
        return ops.sum(ops.transpose(ops.matmul(hidden, self.offset_kernel)) * offsets, axis=0)

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"cell_width": self.cell_width, "key_width": self.key_width}

    def _attend(self, keys: Tensor, values: Tensor) -> Tensor:
        """For each row, the sum of the values within `RADIUS` rows, weighted by similarity."""
        length, width = ops.shape(values)[1:]
        # Each block of rows meets itself and its two neighbours, so the cost is linear in rows.
        block = min(length, RADIUS) if isinstance(length, int) else ops.minimum(length, RADIUS)
        blocks = (length + block - 1) // block
        around = ops.arange(blocks, dtype="int32")[:, None] + np.arange(3, dtype="int32")

        def in_blocks(x: Tensor, margin: Tensor) -> Tensor:
            x = ops.pad(x, [(0, 0), (margin, margin + blocks * block - length), (0, 0)])
            return ops.reshape(x, (ops.shape(x)[0], -1, block * x.shape[2]))

        def neighbourhoods(x: Tensor) -> Tensor:
            return ops.reshape(
                take(in_blocks(x, block), around, axis=1), (-1, 3 * block, x.shape[2])
            )

        # One product gives minus the squared distance between two keys.
        square = -ops.matmul(keys * keys, ops.ones((keys.shape[2], 1)))
        one = ops.ones_like(square)
        queries = in_blocks(ops.concatenate([2 * keys, square, one], axis=2), 0)
        others = neighbourhoods(ops.concatenate([keys, one, square], axis=2))
        scores = ops.matmul(
            ops.reshape(queries, (-1, block, keys.shape[2] + 2)), ops.transpose(others, (0, 2, 1))
        )
        rows = ops.arange(3 * block, dtype="int32")
        apart = ops.cast(ops.abs(rows[block : 2 * block, None] - rows), "float32")
        nearness = ops.log(1 + apart) * -(DECAY + self.decay) - 1e3 * ops.relu(apart - RADIUS)
        sums = ops.matmul(ops.sigmoid(scores + nearness), neighbourhoods(values))
        return ops.reshape(sums, (-1, blocks * block, width))[:, :length]
