"""How well each closed-form prediction has been doing on the readings around a gap."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from keras import ops

from kerasimpute.layers.gap_features import ONE, RANKS, Names, squash, stacked
from kerasimpute.layers.missing_cells import MissingCells
from kerasimpute.layers.time_ops import Tensor, take, window_sums
from kerasimpute.pretrained.keras.predictions import PREDICTIONS

BLOCK = 8  # sums are over whole blocks of rows, which makes them cheap
# The windows' half-widths, which the shipped network was trained with.
NEAR_BLOCKS = 2  # follows the present level
WIDE_BLOCKS = 24  # holds enough readings for variances and regressions
ERRORS = ("zero", *PREDICTIONS)  # the error of predicting zero is the value itself
# Regressors for a local fit near each gap, whose target is the change regression's error.
DRIVERS = (*PREDICTIONS[1:3], *(f"relative_{rank}" for rank in RANKS))
LOCAL: Names = {
    "share_known": ONE,
    "share_held": ONE,
    "residual": ONE,
    "error_variance": ERRORS,
    "error_step": ERRORS,
    "error_covariance": PREDICTIONS,
}


class Sums(NamedTuple):
    """`[term, cell]` sums over the readings in a window."""

    count: Tensor
    held: Tensor
    residual: Tensor
    error: Tensor
    square: Tensor
    step: Tensor
    error_by_value: Tensor
    change_square: Tensor
    change_by_driver: Tensor
    driver_square: Tensor

    @property
    def mean_error(self) -> Tensor:
        return self.error / (self.count + 1e-3)

    def features(self, step: Tensor, log_unit: Tensor) -> Tensor:
        """The `LOCAL` features: each prediction's errors, relative to the value's variation."""
        share = 1 / (self.count + 0.01)
        mean = self.error * share
        variance = ops.relu(self.square * share - mean * mean) + (1e-6 + 0.01 * step * step)
        spread, steps = ops.log(variance) / 2, ops.log(self.step * (share / step) + 0.02)
        covariance = self.error_by_value * share - mean[1:] * mean[:1]
        local = {
            "share_known": ops.log(self.count + 1) / 2 - 2,
            "share_held": 3 * self.held * share,
            "residual": ops.log(self.residual * share + 0.05),
            "error_variance": ops.concatenate(
                [(spread[:1] - log_unit) / 2, spread[1:] - spread[:1]]
            ),
            "error_step": ops.concatenate([steps[:1], steps[1:] - steps[:1]]),
            "error_covariance": squash(2 * covariance / variance[:1] - 1),
        }
        return stacked(LOCAL, local)


# The rows of each field of `Sums`.
_SIZES = (1, 1, 1, *[len(ERRORS)] * 3, len(PREDICTIONS), 1, len(DRIVERS), len(DRIVERS))


class LocalErrors:
    """Sums in a near and a wide window around every block of rows.

    Args:
        errors, drivers: `[name, channel, row]`.
        known, residual: `[channel, row]`.
        length: The rows of one series.
    """

    def __init__(
        self, errors: Tensor, drivers: Tensor, known: Tensor, residual: Tensor, length: Tensor
    ) -> None:
        terms = _terms(errors, drivers, known, residual, length)
        self._blocks = blocks = (length + BLOCK - 1) // BLOCK
        self._batch = ops.shape(known)[1] // length

        def in_blocks(term: Tensor) -> Tensor:
            series = ops.pad(
                ops.reshape(term, (-1, length)), [(0, 0), (0, blocks * BLOCK - length)]
            )
            return ops.matmul(ops.reshape(series, (-1, BLOCK)), ops.ones((BLOCK, 1), "float32"))

        count = sum(_SIZES)
        sums = ops.transpose(ops.reshape(ops.concatenate(list(map(in_blocks, terms))), (count, -1)))
        windows = window_sums(
            ops.reshape(sums, (-1, blocks, count)), (NEAR_BLOCKS,) * 2, (WIDE_BLOCKS,) * 2
        )
        self._near, self._wide = (ops.reshape(window, (-1, count)) for window in windows)

    def around(self, cells: MissingCells, to_ends: Tensor) -> tuple[Sums, Sums, Sums, Sums]:
        """The near window's sums at the gap's start, at its end and at both; the wide at both."""
        series = cells.channel * self._batch + cells.row // cells.length
        block = series * self._blocks + (cells.time + to_ends) // BLOCK
        before, after = (ops.transpose(take(self._near, block[end], axis=0)) for end in (0, 1))
        wide = ops.transpose(
            take(self._wide, block[0], axis=0) + take(self._wide, block[1], axis=0)
        )
        return _named(before), _named(after), _named(before + after), _named(wide)


def _terms(
    errors: Tensor, drivers: Tensor, known: Tensor, residual: Tensor, length: Tensor
) -> Sums:
    """What each cell adds to the `Sums`: 0 unless it is a reading."""
    # 0 at a series' first row, where the row before belongs to another series.
    follows = ops.cast(ops.arange(ops.shape(known)[1], dtype="int32") % length > 0, "float32")
    change, driver_change = (
        x - ops.concatenate([x[:, :, :1], x[:, :, :-1]], axis=2) for x in (errors, drivers)
    )
    steps, masked = ops.abs(change) * follows, errors * known
    pairs = known * ops.pad(known[:, :-1], [(0, 0), (1, 0)]) * follows
    own = change[ERRORS.index("change_regression")] * pairs
    driver_change = driver_change * pairs
    return Sums(
        count=known,
        held=ops.cast(steps[0] < 1e-6, "float32") * known,
        residual=ops.abs(residual) * known,
        error=masked,
        square=masked * errors,
        step=steps * known,
        error_by_value=masked[1:] * errors[0],
        change_square=own * own,
        change_by_driver=driver_change * own,
        driver_square=driver_change * driver_change,
    )


def _named(sums: Tensor) -> Sums:
    stops = np.cumsum(_SIZES).tolist()
    return Sums(*(sums[stop - size : stop] for stop, size in zip(stops, _SIZES, strict=True)))
