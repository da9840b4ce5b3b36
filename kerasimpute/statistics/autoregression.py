"""Fits a vector autoregression to gappy data, by stochastic expectation-maximisation."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from kerasimpute.statistics.modes import fit_modes, wave_costs
from kerasimpute.statistics.regression import LagRegression
from kerasimpute.statistics.structure import Structure, layout
from kerasimpute.statistics.weights import SmootherWeights

DRIFT_ROWS, DRIFT_SHARE = 32, 0.95
FIRST_ROWS = 2  # have no past of their own, so their equations count for less
SPARSE_WORTH, SPARSE_READINGS = 0.4, 2000

# From a kernel, a bias and the last draw, to a new draw of the gaps.
Draw = Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]


class Autoregression:
    """Alternately draws the gaps from the model, and fits the model to the completed data.

    Args:
        known: The 0/1 `[tile, time, channel]` mask of the readings.
        lengths: Each tile's rows, less its padding.
        folds: `[tile, time]`, from 0 to `fold_count`, for fits that leave some rows out.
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
        # A sparse channel's own readings are far apart, so each is worth more than its share.
        sparse_worth = np.minimum(SPARSE_WORTH, readings / SPARSE_READINGS)
        worth = np.maximum(readings / lengths.sum(), sparse_worth)
        self._regressions = [
            LagRegression(structure.lags, worth[list(group)]) for group in structure.groups
        ]

    def improve(self, drawn: np.ndarray, rounds: int, draw: Draw, line: np.ndarray) -> np.ndarray:
        """Go on from these completed values, and return the last that were drawn."""
        self._by_fold = self._moments(drawn)
        for turn in range(rounds):
            drawn = draw(*self._fit(self._by_fold.sum(axis=0), learn_prior=True), drawn)
            # An unstable first guess must not run away in a long gap.
            drawn = drawn.clip(line.min() - 3, line.max() + 3)
            # Averaging the later rounds takes out the luck of any one draw.
            self._by_fold += (self._moments(drawn) - self._by_fold) / max(1, turn + 1 - rounds // 2)
        return drawn

    def weights(self, without_fold: int | None = None) -> list[np.ndarray]:
        """The kernel and the bias."""
        left_out = 0 if without_fold is None else self._by_fold[without_fold]
        return list(self._fit(self._by_fold.sum(axis=0) - left_out, learn_prior=False))

    def _fit(self, moments: np.ndarray, *, learn_prior: bool) -> tuple[np.ndarray, np.ndarray]:
        fits = [
            regression.fit(sums, learn_prior=learn_prior)
            for regression, sums in zip(self._regressions, moments, strict=True)
        ]
        kernel, bias = (np.stack(weight).astype("float32") for weight in zip(*fits, strict=True))
        return kernel, bias

    def _moments(self, series: np.ndarray) -> np.ndarray:
        """`[fold, group, n, n]` sums of products of `[x_t, x_{t − lag} …, 1]`."""
        groups, lags = self.structure
        width = (len(lags) + 1) * len(groups[0])
        moments = np.empty((len(self._rows), len(groups), width + 1, width + 1))
        for fold, (tile, row) in enumerate(self._rows):
            past = tile[:, None] * series.shape[1] + np.maximum(row[:, None] - [0, *lags], 0)
            design = np.ones((len(row), width + 1))
            for at, group in enumerate(groups):
                channels = series[..., list(group)].reshape(-1, len(group))
                design[:, :-1] = channels.take(past, axis=0).reshape(len(row), width)
                moments[fold, at] = design.T @ design
        return moments


def kernel_costs(structure: Structure, kernel: np.ndarray) -> list[np.ndarray]:
    """Each group's `wave_costs`."""
    count, size = np.shape(structure.groups)
    by_lag = kernel.reshape(count, -1, size, size)
    return [wave_costs(taps, [0, *structure.lags], DRIFT_ROWS, DRIFT_SHARE) for taps in by_lag]


def smoother_weights(structure: Structure, kernel: np.ndarray, bias: np.ndarray) -> SmootherWeights:
    """All that the solver takes, with its preconditioner fitted to this kernel."""
    fits = zip(*map(fit_modes, kernel_costs(structure, kernel)), strict=True)
    modes, variances = (np.stack(part).astype("float32") for part in fits)
    return SmootherWeights(*layout(structure), kernel, bias, modes, variances)
