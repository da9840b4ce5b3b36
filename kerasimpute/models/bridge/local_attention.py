"""Attention over time: what a column read in the nearby rows that are most like this one."""

from __future__ import annotations

import keras
import numpy as np
from keras import ops

from kerasimpute.layers.time_ops import Tensor, off_the_line, pick, take

RADIUS = 64
DECAY = 0.3  # a row's weight starts as its distance to this power, inversely
LEAST_WEIGHT = 0.015  # the fill's own say, which decides where no row is alike
ANALOGUE_MOVES, ANALOGUE_CLUES = 3, 4


class LocalAttention(keras.layers.Layer):
    """Gives each missing cell three more moves, and clues to weigh them by.

    Rows are compared by a learnt projection of their states. The answer comes from the readings
    at hand and not from training, so it holds when a relation has drifted.

    Args:
        row_width: The width of the rows' states.
        cell_width: The width of the network that reads the clues and weighs the moves.
        key_width: The width of the projection.
    """

    def __init__(self, row_width: int, cell_width: int, key_width: int) -> None:
        super().__init__(name="analogues")
        start = keras.initializers.RandomNormal(stddev=row_width**-0.5)
        self.key_kernel = self.add_weight((row_width, key_width), start)
        self.decay = self.add_weight((), "zeros")
        self.clue_kernel = self.add_weight((ANALOGUE_CLUES, cell_width), "zeros")
        self.move_kernel = self.add_weight((cell_width, ANALOGUE_MOVES), "zeros")
        self.built = True

    def call(self, states: Tensor, seen: dict[str, Tensor]) -> tuple[Tensor, Tensor]:
        """Each cell's moves and its read clues, from `[batch, time, width]` states."""
        channels = seen["readings"].shape[2] // 3
        sums = self._attend(ops.matmul(states, self.key_kernel * 0.5), seen["readings"])
        # For the cell's own row and the two that edge its gap.
        places = ops.transpose(seen["at"]) * (3 * channels) + seen["channel"]
        weight = pick(sums, places)
        total = weight + LEAST_WEIGHT
        own = pick(seen["readings"], places[1:] + channels)
        own = ops.concatenate([seen["fill"][None], own])
        ways = (pick(sums, places + channels) - own * weight) / total
        here, bridged = ways[0], off_the_line(ways, seen["share"])
        surprise = pick(sums, places[0] + 2 * channels) / total[0]
        clues = [2 * ops.tanh(move / (2 * seen["reach"])) for move in (here, bridged)]
        clues = ops.stack([*clues, surprise, ops.log(2 * total[0]) / 2])
        moves = ops.stack([here, bridged, surprise * seen["reach"]])
        return moves, ops.matmul(ops.transpose(clues), self.clue_kernel)

    def weigh(self, moves: Tensor, thoughts: Tensor) -> Tensor:
        """The sum of the `moves`, as each cell's `thoughts` weigh them."""
        return ops.sum(ops.transpose(ops.matmul(thoughts, self.move_kernel)) * moves, axis=0)

    def _attend(self, keys: Tensor, values: Tensor) -> Tensor:
        """For each row, the sum of the values within `RADIUS` rows, weighted by likeness."""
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
        asked = in_blocks(ops.concatenate([2 * keys, square, one], axis=2), 0)
        offered = neighbourhoods(ops.concatenate([keys, one, square], axis=2))
        scores = ops.matmul(
            ops.reshape(asked, (-1, block, keys.shape[2] + 2)), ops.transpose(offered, (0, 2, 1))
        )
        rows = ops.arange(3 * block, dtype="int32")
        apart = ops.cast(ops.abs(rows[block : 2 * block, None] - rows), "float32")
        nearness = ops.log(1 + apart) * -(DECAY + self.decay) - 1e3 * ops.relu(apart - RADIUS)
        sums = ops.matmul(ops.sigmoid(scores + nearness), neighbourhoods(values))
        return ops.reshape(sums, (-1, blocks * block, width))[:, :length]
