"""Missing cells as a flat list, so that work on them scales with the gaps and not the table."""

from __future__ import annotations

import numpy as np
from keras import ops

from kerasimpute.layers.time_ops import GapEdges, Tensor, pick, rows_to


class MissingCells:
    """Flat positions in `[batch, time, channel]` tensors, with where each lies in its gap.

    Attributes:
        row, channel, time: The cell's place. Rows count on through the batch.
        since, until: The distances to the readings on either side, as in `GapEdges`.
        to_ends: `[2, cell]` rows from the cell to those readings; 0 where there is none.
        ends: Their `[2, cell]` positions.
        share: How far the cell is from the first to the second.
    """

    def __init__(self, positions: Tensor, edges: GapEdges) -> None:
        self.positions = positions
        _, self.length, self.channels = ops.shape(edges.since)
        self.row = positions // self.channels
        self.channel, self.time = positions - self.row * self.channels, self.row % self.length
        self.since, self.until = self.at(edges.since), self.at(edges.until)
        self.to_ends = ops.stack([-rows_to(self.since), rows_to(self.until)])
        self.ends = self.later(self.to_ends)
        self.share = self.since / ops.maximum(self.since + self.until, 1.0)

    def at(self, grid: Tensor) -> Tensor:
        return pick(grid, self.positions)

    def later(self, rows: Tensor) -> Tensor:
        """The positions so many rows later in the same channel, held at the series' ends."""
        return self.positions + self.within(rows) * self.channels

    def within(self, rows: Tensor) -> Tensor:
        return ops.minimum(ops.maximum(rows, -self.time), self.length - 1 - self.time)

    def line(self, before: Tensor, after: Tensor) -> Tensor:
        return before + (after - before) * self.share


def missing_positions(known: Tensor) -> Tensor:
    """The flat positions of the missing cells.

    The first cell is always included, because runtimes disagree on empty tensors.
    """
    missing = ops.reshape(1 - known, [-1])
    return ops.nonzero(ops.concatenate([ops.ones(1, "float32"), missing[1:]]))[0]


def scattered(values: Tensor, positions: Tensor, like: Tensor) -> Tensor:
    """A tensor shaped as `like`, with `values` at the flat `positions` and 0 elsewhere."""
    size = ops.shape(ops.reshape(like, [-1]))
    return ops.reshape(ops.scatter(positions[:, None], values, size), ops.shape(like))


def shifts(*rows: int) -> np.ndarray:
    """For `later`: one list of positions for each of these numbers of rows."""
    return np.array(rows, "int32")[:, None]
