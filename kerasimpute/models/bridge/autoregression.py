"""Fit a `GaussianSmoother` to a training set, whole and without each fold."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from kerasimpute.core.gaps import interpolate
from kerasimpute.core.parallel import in_pieces
from kerasimpute.layers.smoother.gaussian_smoother import GaussianSmoother
from kerasimpute.layers.time_ops import Tensor
from kerasimpute.statistics.autoregression import Autoregression
from kerasimpute.statistics.relatives import change_correlations
from kerasimpute.statistics.structure import Structure, choose_groups, choose_lags
from kerasimpute.training.compiled import compiled
from kerasimpute.training.training_set import TrainingSet

FOLDS = (
    4  # each out-of-fold smoother sees three quarters of the rows, so is much like the final one
)
# Rounds of expectation-maximisation. Each moves the fit less, the emptier the table is.
FIRST_ROUNDS = 2  # before the lags are chosen
ROUNDS = 3  # afterwards, divided by the share of the cells that are known
MOST_ROUNDS = 32
MOST_CELLS = 600_000  # a larger table is sampled, which bounds the time


class FittedSmoother(NamedTuple):
    """A fitted smoother.

    Attributes:
        weights: For `GaussianSmoother.assign`.
        without_fold: The same, fitted without each fold in turn. A network that is to correct
            the smoother must see its errors on rows that it was not fitted to.
        series: The gappy data, interpolated, as `[block, time, channel]`.
    """

    structure: Structure
    weights: list[np.ndarray]
    without_fold: list[list[np.ndarray]]
    series: np.ndarray


def fold_of(rows: np.ndarray, data: TrainingSet) -> np.ndarray:
    """Each row's fold. A fold is two contiguous stretches, one in each half of the data."""
    return rows * 2 * FOLDS // len(data.values) % FOLDS


def fit_autoregression(
    data: TrainingSet, rng: np.random.Generator, structure: Structure | None = None
) -> FittedSmoother:
    starts, lengths = data.tiles(MOST_CELLS, rng)
    values, known, *_ = data.windows(starts, starts + lengths, int(lengths.max()), rng)
    line = np.nan_to_num(interpolate(np.where(known > 0, values, np.nan)))
    groups = np.array(structure.groups) if structure else choose_groups(change_correlations(line))
    folds = fold_of(starts[:, None] + np.arange(line.shape[1]), data)

    def improve(
        drawn: np.ndarray, lags: list[int], rounds: int
    ) -> tuple[np.ndarray, Autoregression]:
        smoother = GaussianSmoother(groups.tolist(), lags)

        @compiled
        def solve(line: Tensor, known: Tensor, noise: Tensor, start: Tensor) -> Tensor:
            return smoother(line, known, noise, start)[0]

        def draw(kernel: np.ndarray, bias: np.ndarray, start: np.ndarray) -> np.ndarray:
            smoother.assign(kernel, bias)
            return in_pieces(solve, line, known, rng.standard_normal(line.shape, "float32"), start)

        model = Autoregression(smoother.structure, known, lengths, folds, FOLDS)
        return model.improve(drawn, rounds, draw, line), model

    drawn, _ = improve(line, [1, 2], FIRST_ROUNDS)
    lags = list(structure.lags) if structure else choose_lags(drawn, lengths, groups.shape[1])
    known_share = (known.sum(axis=(0, 1)) / lengths.sum()).mean()
    rounds = min(ROUNDS / (known_share + 1e-3), MOST_ROUNDS, ROUNDS * MOST_CELLS / line.size + 1)
    _, model = improve(drawn, lags, max(ROUNDS, int(rounds)))
    return FittedSmoother(
        model.structure, model.weights(), list(map(model.weights, range(FOLDS))), line
    )
