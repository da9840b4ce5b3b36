"""Operations along the time axis of `[batch, time, channel]` tensors that export to ONNX."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

from keras import ops

Tensor = Any
NO_READING = 1e9  # the distance to a reading that does not exist
FAR = 256.0  # beyond this distance, one gap is much like another


def pick(x: Tensor, positions: Tensor) -> Tensor:
    """The cells of `x` at flat `positions`."""
    return ops.take(ops.reshape(x, [-1]), positions, axis=0)


def off_the_line(here_and_edges: Tensor, share: Tensor) -> Tensor:
    """Each cell's value, less the line between its gap's edges, from `[3, cell]` values."""
    here, first, last = ops.unstack(here_and_edges, 3)
    return here - first - (last - first) * share


def window_sums(x: Tensor, *windows: tuple[int, int]) -> list[Tensor]:
    """For each `(before, after)`, the sum of rows `t - before` to `t + after`."""
    head, tail = (max(sides) for sides in zip(*windows, strict=True))
    padded = ops.pad(x, [[0, 0], [head + 1, tail], [0, 0]])
    # In float32, a long series' running total would swallow the terms.
    totals = ops.cumsum(ops.cast(padded, "float64"), axis=1)

    def up_to(offset: int) -> Tensor:
        return totals[:, head + 1 + offset : offset - tail or None]

    return [ops.cast(up_to(after) - up_to(-before - 1), "float32") for before, after in windows]


class GapEdges(NamedTuple):
    """The readings at or on either side of each cell: their distances and flat positions."""

    since: Tensor
    until: Tensor
    previous: Tensor
    following: Tensor

    def interpolate(self, x: Tensor) -> Tensor:
        """`x` carried across each gap in a straight line, and held flat at the ends."""
        first, last = pick(x, self.previous), pick(x, self.following)
        span = ops.maximum(self.since + self.until, 1.0)
        return first * (1 - self.since / span) + last * (self.since / span)

    def depth(self) -> Tensor:
        """How deep in its gap each cell lies, from 0 at a reading to 1 far from any."""
        variance = self.since * self.until / ops.maximum(self.since + self.until, 1.0)
        return ops.log(1 + ops.minimum(variance, FAR)) * (1 / math.log(1 + FAR))

    def stranded(self) -> Tensor:
        """1 where the whole column has no reading."""
        return ops.cast(ops.minimum(self.since, self.until) > NO_READING / 2, "float32")


def gap_edges(known: Tensor, *, look_ahead: bool = True) -> GapEdges:
    """Find each cell's nearest readings from the 0/1 mask `known`."""
    batch, length, channels = ops.shape(known)
    rows = ops.arange(length, dtype="int32")
    unseen = (1 - known) * NO_READING
    since = _distance(unseen, rows, -1)
    until = _distance(unseen, rows, 1) if look_ahead else unseen
    cells = ops.reshape(ops.arange(batch * length * channels, dtype="int32"), ops.shape(known))
    previous, following = cells - rows_to(since) * channels, cells + rows_to(until) * channels
    return GapEdges(since, until, previous, following)


def rows_to(distance: Tensor) -> Tensor:
    """A distance to a reading as whole rows; 0 where there is no such reading."""
    return ops.cast(distance * ops.cast(distance < NO_READING / 2, "float32"), "int32")


def _distance(unseen: Tensor, rows: Tensor, direction: int) -> Tensor:
    """A running minimum by doubling strides, since ONNX has no cumulative minimum."""
    last = ops.max(rows)

    def double(stride: Tensor, distance: Tensor, _: Tensor) -> tuple[Tensor, ...]:
        others = ops.minimum(ops.maximum(rows + direction * stride, 0), last)
        reached = ops.take(distance, others, axis=1) + ops.cast(stride, "float32")
        nearer = ops.minimum(distance, reached)
        return stride * 2, nearer, ops.max(distance - nearer)

    start = (ops.convert_to_tensor(1), unseen, ops.convert_to_tensor(NO_READING))
    return ops.while_loop(lambda _, __, gain: gain > NO_READING / 2, double, start)[1]
