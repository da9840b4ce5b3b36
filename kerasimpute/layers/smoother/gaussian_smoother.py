"""The likeliest values of all gaps at once, under a vector autoregression."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import keras
import numpy as np
from keras import ops

from kerasimpute.layers.smoother.conjugate_gradients import conjugate_gradients
from kerasimpute.layers.smoother.lag_filter import LagFilter, block_rows
from kerasimpute.layers.smoother.preconditioner import preconditioner
from kerasimpute.layers.time_ops import Tensor, take, window_sums
from kerasimpute.statistics.modes import GAP_LENGTHS, PARTS, fit_modes, mode_count, wave_costs

DRIFT_ROWS, DRIFT_SHARE = 32, 0.95
FIRST_ROWS = 2  # have no past of their own, so their equations count for less
FIRST_ROWS_WEIGHT = 0.3
LONG_GAP = 128  # in a longer one, a large error is spread too thinly for the solver to see


class GaussianSmoother(keras.layers.Layer):
    """Chooses the missing cells that minimise the sum over `t` of

        | W_0 x_t + Σ_l W_l x_{t−l} − b |²

    The bias `b` may drift: most of the local mean of these errors is forgiven. A relation between
    columns so takes its level from the readings near a gap, and from training if there are none.

    That is a sparse linear system, solved by preconditioned conjugate gradients from linear
    interpolation. `training.autoregression` fits the weights.

    Args:
        groups: The channels of each group, all of one size; a lone group is all, in order.
            Groups do not see one another, so the cost is linear in the number of channels.
            A channel may stand in two.
        lags: The lags `l`, ascending.
    """

    def __init__(self, groups: Sequence[Sequence[int]], lags: Sequence[int]) -> None:
        super().__init__(name="smoother")
        self.groups, self.lags = np.array(groups), [0, *lags]
        count, size = self.groups.shape
        self.kernel, self.bias, self.modes, self.mode_variances = (
            self.add_weight((count, *shape), "zeros", trainable=False)
            for shape in (
                (len(self.lags) * size, size),
                (1, 1, size),
                (size, mode_count(size)),
                (PARTS, len(GAP_LENGTHS), mode_count(size)),
            )
        )
        self.built = True

    def assign(self, kernel: np.ndarray, bias: np.ndarray) -> None:
        """Take these weights, and fit the preconditioner to them."""
        count, size = self.groups.shape
        fits = [
            fit_modes(wave_costs(taps, self.lags, DRIFT_ROWS, DRIFT_SHARE))
            for taps in kernel.reshape(count, -1, size, size)
        ]
        self.set_weights([kernel, bias, *map(np.stack, zip(*fits, strict=True))])

    def load_own_variables(self, store: Mapping[str, np.ndarray]) -> None:
        # The preconditioner that a file holds after these two may be an earlier release's.
        self.assign(store["0"][...], store["1"][...])

    def call(
        self, line: Tensor, known: Tensor, noise: Tensor = None, start: Tensor = None
    ) -> tuple[Tensor, Tensor]:
        """The filled series, and how far each reading lies from what the rest would predict.

        Args:
            line: `[batch, time, channel]` values with their gaps interpolated.
            known: Their 0/1 mask.
            noise: Standard normal values. With them the fill is a random draw, not the likeliest.
            start: Where to begin in place of `line`.
        """
        count, size = self.groups.shape
        length = ops.shape(line)[1]
        # Rows that count for nothing complete the last block. There is always at least one.
        spare = block_rows(size) - length % block_rows(size)

        def laid_out(x: Tensor) -> Tensor:
            return self._grouped(ops.pad(x, [(0, 0), (0, spare), (0, 0)]))

        by_lag = ops.reshape(self.kernel, (count, len(self.lags), size, size))
        innovations = LagFilter(by_lag, self.lags, length + spare)
        rows = ops.arange(length + spare, dtype="int32")
        weight = ops.cast(rows < length, "float32") * (
            1 - ops.cast(rows < FIRST_ROWS, "float32") * (1 - FIRST_ROWS_WEIGHT)
        )
        # onnxruntime is slow to broadcast along a short last axis, so do it before the loop.
        weight = ops.matmul(weight[:, None], ops.ones((1, size)))

        def pull(weighted: Tensor) -> Tensor:
            if noise is None:
                weighted = weighted - _forgiven(weighted)
            return innovations.transposed(weighted * weight)

        x = laid_out(line if start is None else start)
        first = self._grouped(line[:, :1])  # stands in for the rows before the series
        offset = self.bias[:, 0] - ops.reshape(first, (count, -1, size)) @ ops.sum(by_lag, axis=1)
        offset = ops.reshape(offset, (-1, 1, size))
        errors = (offset - innovations(x - first)) * weight
        precondition, longest_gap = preconditioner(self.modes, self.mode_variances, laid_out(known))
        change, residual = conjugate_gradients(
            lambda direction: pull(innovations(direction) * weight),
            precondition,
            pull(errors if noise is None else errors - laid_out(noise)),
            care=ops.maximum(longest_gap / LONG_GAP, 1.0),
        )
        stiffness = self._ungrouped(ops.sqrt(ops.sum(by_lag * by_lag, axis=(1, 3)))[:, None])
        smooth, residual = (self._ungrouped(part)[:, :length] for part in (x + change, residual))
        return smooth, residual / -stiffness

    def _grouped(self, x: Tensor) -> Tensor:
        """`[series, time, member]` from `[batch, time, channel]`, one group after another."""
        if len(self.groups) == 1:
            return x
        members = ops.transpose(take(x, self.groups, axis=2), (2, 0, 1, 3))
        return ops.reshape(members, (-1, ops.shape(x)[1], self.groups.shape[1]))

    def _ungrouped(self, x: Tensor) -> Tensor:
        if len(self.groups) == 1:
            return x
        (count, size), length = self.groups.shape, ops.shape(x)[1]
        members = ops.transpose(ops.reshape(x, (count, -1, size)), (1, 0, 2))
        members = ops.reshape(members, (-1, length, count * size))
        return take(members, np.unique(self.groups, return_index=True)[1], axis=2)


def _forgiven(errors: Tensor) -> Tensor:
    sums = window_sums(errors, (DRIFT_ROWS, DRIFT_ROWS))[0]
    return sums * (DRIFT_SHARE / (2 * DRIFT_ROWS + 1))
