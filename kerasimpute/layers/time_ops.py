"""Operations along the time axis of `[batch, time, channel]` tensors that export to ONNX."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import keras
from keras import ops

from kerasimpute.layers.loops import while_loop

Tensor = Any
NO_READING = 1e9  # the distance to a reading that does not exist
FAR = 256.0  # beyond this distance, one gap is much like another
BLIND_ROWS = 24, 96  # training seldom hides all channels further than this from a reading


def take(x: Tensor, positions: Tensor, axis: int) -> Tensor:
    """`ops.take` without its handling of negative positions, which adds five operations."""
    if keras.backend.backend() != "tensorflow":
        return ops.take(x, positions, axis=axis)
    import tensorflow as tf

    return tf.gather(ops.convert_to_tensor(x), positions, axis=axis)


def pick(x: Tensor, positions: Tensor) -> Tensor:
    """The cells of `x` at flat `positions`."""
    return take(ops.reshape(x, [-1]), positions, axis=0)


def off_the_line(here_and_edges: Tensor, share: Tensor) -> Tensor:
    """Each cell's value, less the line between its gap's edges, from `[3, cell]` values."""
    here, first, last = ops.unstack(here_and_edges, 3)
    return here - first - (last - first) * share


def running_totals(x: Tensor, before: int, after: int) -> Tensor:
    """Along time, with so many rows of zeros put `before` and `after`."""
    padded = ops.pad(x, [[0, 0], [before, after], [0, 0]])
    # A float32 running total would round small terms away, and the solver magnifies that error.
    return ops.cumsum(ops.cast(padded, "float64"), axis=1)


def window_sums(x: Tensor, *windows: tuple[int, int]) -> list[Tensor]:
    """For each `(before, after)`, the sum of rows `t - before` to `t + after`."""
    head, tail = (max(sides) for sides in zip(*windows, strict=True))
    totals = running_totals(x, head + 1, tail)

    def up_to(offset: int) -> Tensor:
        return totals[:, head + 1 + offset : offset - tail or None]

    return [ops.cast(up_to(after) - up_to(-before - 1), "float32") for before, after in windows]


class GapEdges(NamedTuple):
    """The distances from each cell to the readings at or on either side of it."""

    since: Tensor
    until: Tensor

    def interpolate(self, x: Tensor) -> Tensor:
        """`x` carried across each gap in a straight line, and held flat at the ends."""
        batch, length, channels = shape = ops.shape(x)
        cells = ops.reshape(ops.arange(batch * length * channels, dtype="int32"), shape)
        first = pick(x, cells - rows_to(self.since) * channels)
        last = pick(x, cells + rows_to(self.until) * channels)
        span = ops.maximum(self.since + self.until, 1.0)
        return first * (1 - self.since / span) + last * (self.since / span)

    def variance(self) -> Tensor:
        """The variance of a Brownian bridge between the gap's edges, capped at `FAR`."""
        return ops.minimum(self.since * self.until / ops.maximum(self.since + self.until, 1.0), FAR)

    def depth(self) -> Tensor:
        """How deep in its gap each cell lies, from 0 at a reading to 1 far from any."""
        return ops.log(1 + self.variance()) * (1 / math.log(1 + FAR))

    def blindness(self) -> Tensor:
        """For each row, from 0 near a reading of any channel to 1 far from all of them."""
        near, far = BLIND_ROWS
        distance = ops.min(ops.minimum(self.since, self.until), axis=2)
        return ops.clip((distance - near) * (1 / (far - near)), 0.0, 1.0)

    def stranded(self) -> Tensor:
        """1 where the whole column has no reading."""
        return ops.cast(ops.minimum(self.since, self.until) > NO_READING / 2, "float32")


def gap_edges(known: Tensor, *, look_ahead: bool = True) -> GapEdges:
    """Find each cell's nearest readings from the 0/1 mask `known`."""
    unseen = (1 - known) * NO_READING
    if look_ahead:
        return GapEdges(*_distances(unseen, (-1, 1)))
    return GapEdges(_distances(unseen, (-1,))[0], unseen)


def rows_to(distance: Tensor) -> Tensor:
    """A distance to a reading as whole rows; 0 where there is no such reading."""
    return ops.cast(distance * ops.cast(distance < NO_READING / 2, "float32"), "int32")


def _distances(unseen: Tensor, directions: Sequence[int]) -> Sequence[Tensor]:
    """Running minima by doubling strides, since ONNX has no cumulative minimum."""
    length = ops.shape(unseen)[1]
    rows = ops.arange(length, dtype="int32")

    def double(stride: Tensor, _: Tensor, *distances: Tensor) -> tuple[Tensor, ...]:
        gain, nearer = 0.0, []
        for direction, distance in zip(directions, distances, strict=True):
            others = ops.minimum(ops.maximum(rows + direction * stride, 0), length - 1)
            reached = take(distance, others, axis=1) + ops.cast(stride, "float32")
            nearer.append(ops.minimum(distance, reached))
            gain = gain + ops.max(distance - nearer[-1])
        return stride * 2, gain, *nearer

    start = (*map(ops.convert_to_tensor, (1, NO_READING)), *[unseen] * len(directions))
    return while_loop(lambda _, gain, *__: gain > NO_READING / 2, double, start)[2:]
