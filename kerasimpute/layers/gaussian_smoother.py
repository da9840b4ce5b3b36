"""The likeliest values of all gaps at once, under a vector autoregression."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import keras
import numpy as np
from keras import ops

from kerasimpute.layers.time_ops import GapEdges, Tensor, pick, window_sums

Operator = Callable[[Tensor], Tensor]

MOST_ITERATIONS = 40
TOLERANCE = 0.1  # on the largest squared error left in a cell, in units of its own variance
DRIFT_ROWS, DRIFT_SHARE = 32, 0.95
LONGEST_BRIDGE = 192
FIRST_ROWS = 2  # have no past of their own, so their equations count for less
FIRST_ROWS_WEIGHT = 0.3


class GaussianSmoother(keras.layers.Layer):
    """Chooses the missing cells that minimise the sum over `t` of

        | W_0 x_t + Σ_l W_l x_{t−l} − b |²

    The bias `b` may drift: most of the local mean of these errors is forgiven. A relation between
    columns so takes its level from the readings near a gap, and from training if there are none.

    That is a sparse linear system, solved by conjugate gradients from linear interpolation. The
    preconditioner treats each gap as a Brownian bridge, which lets a long gap in a smooth signal
    converge in tens of iterations and not thousands. `training.autoregression` fits the weights.

    Args:
        groups: The channels of each group, all of one size; a lone group is all, in order.
            Groups do not see one another, so
            the cost is linear in the number of channels. A channel may stand in two.
        lags: The lags `l`, ascending.
    """

    def __init__(self, groups: Sequence[Sequence[int]], lags: Sequence[int]) -> None:
        super().__init__(name="smoother")
        self.groups, self.lags = np.array(groups), [0, *lags]
        count, size = self.groups.shape
        self.kernel = self.add_weight(
            (count, len(self.lags) * size, size), "zeros", trainable=False
        )
        self.bias, self.point_variance, self.walk_variance = (
            self.add_weight((count, 1, 1, size), "zeros", trainable=False) for _ in range(3)
        )
        self.built = True

    def call(
        self,
        line: Tensor,
        known: Tensor,
        edges: GapEdges,
        noise: Tensor = None,
        start: Tensor = None,
    ) -> tuple[Tensor, Tensor]:
        """The filled series, and how far each reading lies from what the rest would predict.

        Args:
            line: `[batch, time, channel]` values with their gaps interpolated.
            known: Their 0/1 mask.
            edges: Their `gap_edges`.
            noise: Standard normal values. With them the fill is a random draw, not the likeliest.
            start: Where to begin in place of `line`.
        """
        line, missing = self._grouped(line), self._grouped(1 - known)
        x = line if start is None else self._grouped(start)
        count, size = self.groups.shape
        by_lag = ops.reshape(self.kernel, (count, len(self.lags), size, size))
        adjoint = ops.reshape(ops.transpose(by_lag, (0, 1, 3, 2)), self.kernel.shape)
        length = ops.shape(x)[2]
        rows = ops.arange(length, dtype="int32")[:, None]
        lags = np.array(self.lags, "int32")
        # Past either end of the series, these point at a row of zeros.
        earlier, later = ops.maximum(rows + (1 - lags), 0), ops.minimum(rows + lags, length)
        early = ops.cast(ops.tile(rows, (1, size)) < FIRST_ROWS, "float32")
        weight = 1 - early * (1 - FIRST_ROWS_WEIGHT)

        def innovations(x: Tensor) -> Tensor:
            return _filter(x, (1, 0), earlier, self.kernel)

        def pull(innovations: Tensor) -> Tensor:
            innovations = innovations * weight
            if noise is None:
                innovations = innovations - DRIFT_SHARE * _local_mean(innovations)
            return _filter(innovations * weight, (0, 1), later, adjoint)

        first = line[:, :, :1]  # stands in for the rows before the series
        offset = ops.matmul(first, ops.sum(by_lag, axis=1, keepdims=True)) - self.bias
        if noise is not None:
            offset = offset + self._grouped(noise) / weight
        slope = pull(innovations(x - first) + offset)
        change = _conjugate_gradients(
            lambda direction: pull(innovations(direction)) * missing,
            self._preconditioner(edges),
            -slope * missing,
        )
        stiffness = ops.sqrt(ops.sum(adjoint * adjoint, axis=1))[:, None, None]
        surprise = (slope + pull(innovations(change))) / stiffness
        return self._ungrouped(x + change), self._ungrouped(surprise)

    def _preconditioner(self, edges: GapEdges) -> Operator:
        """White noise plus a Brownian bridge over each gap, which takes two running sums."""
        since, until = self._grouped(edges.since), self._grouped(edges.until)
        count, batch, length, size = ops.shape(since)
        rows = ops.tile(ops.arange(length, dtype="float32")[:, None], (1, size))
        # A gap at either end is pinned one row outside the series.
        since = ops.minimum(since, rows + 1)
        until = ops.minimum(until, ops.cast(length, "float32") - rows)
        # One bridge over a very long gap would outweigh all else, so it is cut into spans.
        into = rows - ops.floor(rows / LONGEST_BRIDGE) * LONGEST_BRIDGE
        whole = ops.cast(since + until <= LONGEST_BRIDGE + 1, "float32") * LONGEST_BRIDGE
        since = ops.minimum(since, into + 1 + whole)
        until = ops.minimum(until, LONGEST_BRIDGE - into + whole)
        share = ops.cast(since, "float64") / ops.cast(ops.maximum(since + until, 1.0), "float64")
        cells = ops.arange(count * batch * (length + 2) * size, dtype="int32")
        cells = ops.reshape(cells, (count, batch, length + 2, size))[:, :, 1:-1]
        previous = cells - ops.cast(since, "int32") * size
        following = cells + ops.cast(until, "int32") * size
        # onnxruntime is slow to broadcast along a short last axis, so do it before the loop.
        point, walk = (
            ops.tile(variance, (1, 1, length, 1))
            for variance in (self.point_variance, self.walk_variance)
        )

        def apply(residual: Tensor) -> Tensor:
            sums = ops.cumsum(ops.cumsum(ops.cast(_pad(residual, (2, 0)), "float64"), 2), 2)
            first, last = pick(sums, previous), pick(sums, following)
            bridge = ops.cast(first - sums[:, :, 1:-1] + (last - first) * share, "float32")
            return residual * point + bridge * walk

        return apply

    def _grouped(self, x: Tensor) -> Tensor:
        """`[group, batch, time, member]` from `[batch, time, channel]`."""
        if len(self.groups) == 1:
            return x[None]
        return ops.transpose(ops.take(x, self.groups, axis=2), (2, 0, 1, 3))

    def _ungrouped(self, x: Tensor) -> Tensor:
        if len(self.groups) == 1:
            return x[0]
        members = ops.reshape(
            ops.transpose(x, (1, 2, 0, 3)), (*ops.shape(x)[1:3], self.groups.size)
        )
        return ops.take(members, np.unique(self.groups, return_index=True)[1], axis=2)


def _pad(x: Tensor, rows: tuple[int, int]) -> Tensor:
    return ops.pad(x, [(0, 0), (0, 0), rows, (0, 0)])


def _local_mean(x: Tensor) -> Tensor:
    flat = ops.reshape(x, (-1, *ops.shape(x)[2:]))
    sums = window_sums(flat, (DRIFT_ROWS, DRIFT_ROWS))[0]
    return ops.reshape(sums, ops.shape(x)) / (2 * DRIFT_ROWS + 1)


def _filter(x: Tensor, padding: tuple[int, int], taps: Tensor, kernel: Tensor) -> Tensor:
    windows = ops.take(_pad(x, padding), taps, axis=2)
    return ops.reshape(
        ops.reshape(windows, (kernel.shape[0], -1, kernel.shape[1])) @ kernel, ops.shape(x)
    )


def _conjugate_gradients(operator: Operator, precondition: Operator, target: Tensor) -> Tensor:
    """Solve `operator(x) = target`. Each series and group stops by itself, unmoved by the rest."""

    def measure(residual: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        guess = precondition(residual)
        errors = residual * guess
        unsolved = ops.cast(ops.max(errors, (2, 3), keepdims=True) > TOLERANCE, "float32")
        return guess, ops.sum(errors, (2, 3), keepdims=True), unsolved

    def iterate(
        count: Tensor,
        x: Tensor,
        residual: Tensor,
        direction: Tensor,
        size: Tensor,
        unsolved: Tensor,
    ) -> tuple[Tensor, ...]:
        response = operator(direction)
        step = unsolved * size / (ops.sum(direction * response, (2, 3), keepdims=True) + 1e-20)
        x, residual = x + step * direction, residual - step * response
        guess, new_size, unsolved = measure(residual)
        direction = guess + direction * (unsolved * new_size / (size + 1e-20))
        return count + 1, x, residual, direction, new_size, unsolved

    def goes_on(count: Tensor, *state: Tensor) -> Tensor:
        return ops.logical_and(count < MOST_ITERATIONS, ops.max(state[-1]) > 0)

    start = (ops.convert_to_tensor(0), ops.zeros_like(target), target, *measure(target))
    return ops.while_loop(goes_on, iterate, start)[1]
