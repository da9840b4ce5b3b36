"""The likeliest values of all gaps at once, under a vector autoregression."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import keras
import numpy as np
from keras import ops

from kerasimpute.layers.fitted import FittedLayer
from kerasimpute.layers.smoother.conjugate_gradients import conjugate_gradients
from kerasimpute.layers.smoother.lag_filter import LagFilter
from kerasimpute.layers.smoother.preconditioner import preconditioner
from kerasimpute.layers.time_ops import Tensor, take, window_sums
from kerasimpute.statistics.autoregression import (
    DRIFT_ROWS,
    FIRST_ROWS,
    smoother_weights,
)
from kerasimpute.statistics.modes import GAP_LENGTHS, PARTS, mode_count
from kerasimpute.statistics.structure import Structure, layout
from kerasimpute.statistics.weights import SmootherSettings, SmootherWeights

FIRST_ROWS_WEIGHT = 0.3  # a series' first rows have no past, so their equations count for less
LONG_GAP = 128  # rows; a longer gap spreads its error over many cells, so needs a finer tolerance
# Rows. The usual iterations solve a gap of this length. In a longer one the slow directions, such
# as like sensors moving together, converge last and would be left on the starting line.
SOLVED_GAP = 64
DEFAULTS = SmootherSettings()


@keras.saving.register_keras_serializable(package="kerasimpute")
class GaussianSmoother(FittedLayer):
    """Holds the weights of `smooth`, and calls it.

    Args:
        groups: The channels of each group, all of one size; a lone group is all, in order.
            Groups do not see one another, so the cost is linear in the number of channels.
            A channel may stand in two.
        lags: The lags, ascending.
    """

    def __init__(self, groups: Sequence[Sequence[int]], lags: Sequence[int], **kwargs: Any) -> None:
        super().__init__(**{"name": "smoother"} | kwargs)
        self.groups, self.lags = np.array(groups), np.array(lags)
        self.build()

    def build(self, line_shape: tuple | None = None) -> None:
        if not self.weights:
            count, size = self.groups.shape
            self.kernel = self.add_fitted("kernel", (count, (len(self.lags) + 1) * size, size))
            self.bias = self.add_fitted("bias", (count, 1, 1, size))
            self.modes = self.add_fitted("modes", (count, size, mode_count(size)))
            shape = (count, PARTS, len(GAP_LENGTHS), mode_count(size))
            self.mode_variances = self.add_fitted("mode_variances", shape)

    @property
    def structure(self) -> Structure:
        return Structure(self.groups.tolist(), self.lags.tolist())

    def assign(self, kernel: np.ndarray, bias: np.ndarray) -> None:
        """Take these weights, and fit the preconditioner to them."""
        weights = smoother_weights(self.structure, kernel, bias, DEFAULTS.drift_share)
        self.set_weights(weights[-len(self.weights) :])

    def load_own_variables(self, store: Mapping[str, np.ndarray]) -> None:
        # The preconditioner follows from these two, so any that a file holds is passed over.
        self.assign(store["0"][...], store["1"][...])

    def call(
        self, line: Tensor, known: Tensor, noise: Tensor = None, start: Tensor = None
    ) -> tuple[Tensor, Tensor]:
        weights = SmootherWeights(*layout(self.structure), *self.weights)
        return smooth(weights, line, known, noise, start, DEFAULTS)

    def compute_output_shape(self, line_shape: tuple) -> tuple:
        return line_shape, line_shape

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | self.structure._asdict()


def smooth(
    weights: SmootherWeights,
    line: Tensor,
    known: Tensor,
    noise: Tensor = None,
    start: Tensor = None,
    settings: SmootherSettings = DEFAULTS,
) -> tuple[Tensor, Tensor]:
    """Chooses the missing cells that minimise the sum over `t` of

        | W_0 x_t + Σ_l W_l x_{t−l} − b |²

    The bias `b` may drift: most of the local mean of these errors is subtracted. A relation between
    columns thus takes its level from the readings near a gap, and from training if there are none.

    That is a sparse linear system, solved by preconditioned conjugate gradients from linear
    interpolation. `statistics.autoregression` fits the weights.

    Args:
        line: `[batch, time, channel]` values with their gaps interpolated.
        known: Their 0/1 mask.
        noise: Standard normal values. With them the fill is a random draw, not the likeliest.
        start: Where to begin in place of `line`.

    Returns:
        The filled series, and the residuals: how far each reading lies from what the rest would
        predict, in standard deviations of that prediction.
    """
    weights = SmootherWeights(*map(ops.convert_to_tensor, weights))
    count, size = ops.shape(weights.groups)
    length, block = ops.shape(line)[1], ops.shape(weights.taps)[1]
    # Pad to whole blocks with rows of weight 0. The preconditioner needs at least one such row.
    spare = block - length % block

    def laid_out(x: Tensor) -> Tensor:
        return _grouped(ops.pad(x, [(0, 0), (0, spare), (0, 0)]), weights)

    by_lag = ops.reshape(weights.kernel, (count, -1, size, size))
    innovations = LagFilter(by_lag, weights.block_lags, weights.taps, length + spare)
    weight = _row_weights(length, spare, size)

    def gradient(weighted: Tensor) -> Tensor:
        if noise is None:
            weighted = weighted - _drift(weighted, settings.drift_share)
        return innovations.transposed(weighted * weight)

    x = laid_out(line if start is None else start)
    first = _grouped(line[:, :1], weights)  # stands in for the rows before the series
    offset = weights.bias[:, 0] - ops.reshape(first, (count, -1, size)) @ ops.sum(by_lag, axis=1)
    errors = (ops.reshape(offset, (-1, 1, size)) - innovations(x - first)) * weight
    precondition, longest_gap = preconditioner(
        weights.modes, weights.mode_variances, laid_out(known)
    )
    patience = ops.minimum(ops.maximum(longest_gap / SOLVED_GAP, 1.0), settings.patience)
    change, residual = conjugate_gradients(
        lambda direction: gradient(innovations(direction) * weight),
        precondition,
        gradient(errors if noise is None else errors - laid_out(noise)),
        strictness=ops.maximum(longest_gap / LONG_GAP, 1.0) * patience * patience,
        patience=patience,
    )
    stiffness = _ungrouped(ops.sqrt(ops.sum(by_lag * by_lag, axis=(1, 3)))[:, None], weights)
    filled, residual = (_ungrouped(part, weights)[:, :length] for part in (x + change, residual))
    return filled, residual / -stiffness


def _row_weights(length: Tensor, spare: Tensor, members: Tensor) -> Tensor:
    """`[time, member]` weights of each row's equation: less in the first rows, 0 in the padding."""
    rows = ops.arange(length + spare, dtype="int32")
    weight = ops.cast(rows < length, "float32") * (
        1 - ops.cast(rows < FIRST_ROWS, "float32") * (1 - FIRST_ROWS_WEIGHT)
    )
    # onnxruntime is slow to broadcast along a short last axis, so do it before the loop.
    return ops.matmul(weight[:, None], ops.ones((1, members), "float32"))


def _grouped(x: Tensor, weights: SmootherWeights) -> Tensor:
    """`[series, time, member]` from `[batch, time, channel]`, one group after another."""
    if weights.groups.shape[0] == 1:
        return x
    (count, size), length = ops.shape(weights.groups), ops.shape(x)[1]
    members = take(x, ops.reshape(weights.groups, [-1]), axis=2)
    members = ops.transpose(ops.reshape(members, (-1, count, size)), (1, 0, 2))
    return ops.reshape(members, (-1, length, size))


def _ungrouped(x: Tensor, weights: SmootherWeights) -> Tensor:
    if weights.groups.shape[0] == 1:
        return x
    (count, size), length = ops.shape(weights.groups), ops.shape(x)[1]
    members = ops.transpose(ops.reshape(x, (count, -1, size)), (1, 0, 2))
    return take(ops.reshape(members, (-1, length, count * size)), weights.places, axis=2)


def _drift(errors: Tensor, share: Tensor) -> Tensor:
    """The part of the errors' moving average that is put down to a drifting bias."""
    sums = window_sums(errors, (DRIFT_ROWS, DRIFT_ROWS))[0]
    return sums * (share / (2 * DRIFT_ROWS + 1))
