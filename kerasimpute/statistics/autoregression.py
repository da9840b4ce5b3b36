"""Fits a vector autoregression to gappy data, by stochastic expectation-maximisation."""

from __future__ import annotations

from collections.abc import Callable
from functools import reduce

import numpy as np

from kerasimpute.core.parallel import in_parallel, mapper_for
from kerasimpute.statistics.modes import fit_modes, wave_costs
from kerasimpute.statistics.regression import LagRegression
from kerasimpute.statistics.structure import Structure, layout
from kerasimpute.statistics.weights import SmootherWeights

# Relations between sensors drift, so most of the innovations' moving average is not penalised.
DRIFT_ROWS = 32  # the half-width of that average
FIRST_ROWS = 2  # have no past of their own, so their equations count for less
# A sparse channel's readings are far apart and nearly independent, so its effective share of
# the rows is more than its share of readings.
SPARSE_READINGS = 2000  # each reading adds one part in this many to that share
SPARSE_SHARE = 0.4  # up to this much
ROWS_A_REGRESSOR = 10  # the usual least for a regression that is to be believed
DESIGN_CELLS = 200_000  # of a regression's rows at a time, which then stay in the cache
DRAW_MARGIN = 3  # standard deviations beyond the readings: an unstable early fit would run away

# From a kernel, a bias and the last draw, to a new draw of the gaps.
Draw = Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]


class Autoregression:
    """Alternately draws the gaps from the model, and fits the model to the completed data.

    Args:
        known: The 0/1 `[block, time, channel]` mask of the readings.
        lengths: Each block's rows, less its padding.
        folds: `[block, time]`, from 0 to `fold_count`, for fits that leave some rows out.
    """

    def __init__(
        self,
        structure: Structure,
        known: np.ndarray,
        lengths: np.ndarray,
        folds: np.ndarray | int = 0,
        fold_count: int = 1,
    ) -> None:
        self.structure, rows = structure, np.arange(known.shape[1])
        usable = (
            (rows >= FIRST_ROWS) & (rows < lengths[:, None]) & (known.sum(axis=(1, 2)) > 0)[:, None]
        )
        self._rows = [np.nonzero(usable & (folds == fold)) for fold in range(fold_count)]
        readings = known.sum(axis=(0, 1))
        sparse_share = np.minimum(SPARSE_SHARE, readings / SPARSE_READINGS)
        effective_share = np.maximum(readings / lengths.sum(), sparse_share)
        self._regressions = [
            LagRegression(structure.lags, effective_share[list(group)])
            for group in structure.groups
        ]

    def improve(
        self,
        drawn: np.ndarray,
        rounds: int,
        draw: Draw,
        line: np.ndarray,
        doubtful: np.ndarray | None = None,
    ) -> np.ndarray:
        """Run `rounds` of drawing and fitting from the values `drawn`, and return the last draw.

        The first fit leaves out rows with `doubtful` values, if enough remain. A line through a
        long gap would teach it that twins part, and later rounds unlearn that only slowly.
        """
        self._by_fold = self._moments(drawn, doubtful)
        for turn in range(rounds):
            drawn = draw(*self._fit(self._by_fold.sum(axis=0), learn_prior=True), drawn)
            drawn = drawn.clip(line.min() - DRAW_MARGIN, line.max() + DRAW_MARGIN)
            # Averaging the later rounds reduces the Monte Carlo noise of a single draw.
            self._by_fold += (self._moments(drawn) - self._by_fold) / max(1, turn + 1 - rounds // 2)
        return drawn

    def weights(self, without_fold: int | None = None) -> list[np.ndarray]:
        """The kernel and the bias, fitted to all rows or to all but one fold."""
        left_out = 0 if without_fold is None else self._by_fold[without_fold]
        return list(self._fit(self._by_fold.sum(axis=0) - left_out, learn_prior=False))

    def _fit(self, moments: np.ndarray, *, learn_prior: bool) -> tuple[np.ndarray, np.ndarray]:
        fits = in_parallel(
            lambda at: self._regressions[at].fit(moments[at], learn_prior=learn_prior),
            range(len(moments)),
        )
        kernel, bias = (np.stack(weight).astype("float32") for weight in zip(*fits, strict=True))
        return kernel, bias

    def _moments(self, series: np.ndarray, doubtful: np.ndarray | None = None) -> np.ndarray:
        """`[fold, group, n, n]` sums of products of `[x_t, x_{t − lag} …, 1]`."""
        groups, lags = self.structure
        width = (len(lags) + 1) * len(groups[0])
        moments = np.empty((len(self._rows), len(groups), width + 1, width + 1))
        for fold, (block, row) in enumerate(self._rows):
            past = block[:, None] * series.shape[1] + np.maximum(row[:, None] - [0, *lags], 0)
            for at, group in enumerate(groups):
                channels, used = series[..., list(group)].reshape(-1, len(group)), past
                if doubtful is not None:
                    is_sound = ~doubtful[..., list(group)].any(axis=2).take(past).any(axis=1)
                    if is_sound.sum() >= ROWS_A_REGRESSOR * width:
                        used = past[is_sound]
                moments[fold, at] = _products(channels, used) * (len(past) / max(len(used), 1))
        return moments


def _products(channels: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Sums of products of `[x_t, lags, 1]`, where `rows[t, lag]` are rows of the `channels`."""
    width = rows.shape[1] * channels.shape[1]

    def of(some: np.ndarray) -> np.ndarray:
        design = np.ones((len(some), width + 1))
        design[:, :-1] = channels.take(some, axis=0).reshape(len(some), width)
        return design.T @ design

    parts = np.array_split(rows, len(rows) * width // DESIGN_CELLS + 1)
    return reduce(np.add, mapper_for(len(rows) * channels.shape[1])(of, parts))


def kernel_costs(structure: Structure, kernel: np.ndarray, drift_share: float) -> list[np.ndarray]:
    """Each group's `wave_costs`."""
    count, size = np.shape(structure.groups)
    by_lag = kernel.reshape(count, -1, size, size)
    return [wave_costs(taps, [0, *structure.lags], DRIFT_ROWS, drift_share) for taps in by_lag]


def smoother_weights(
    structure: Structure, kernel: np.ndarray, bias: np.ndarray, drift_share: float
) -> SmootherWeights:
    """All that the solver takes, with its preconditioner fitted to this kernel."""
    fits = zip(*map(fit_modes, kernel_costs(structure, kernel, drift_share)), strict=True)
    modes, variances = (np.stack(part).astype("float32") for part in fits)
    return SmootherWeights(*layout(structure), kernel, bias, modes, variances)
