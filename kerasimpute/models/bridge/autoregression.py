"""Fit a `GaussianSmoother` to gappy data, by stochastic expectation-maximisation."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from kerasimpute.core.gaps import interpolate
from kerasimpute.layers.smoother.gaussian_smoother import FIRST_ROWS, GaussianSmoother
from kerasimpute.layers.time_ops import Tensor
from kerasimpute.statistics.regression import LagRegression
from kerasimpute.statistics.structure import (
    Structure,
    change_correlations,
    choose_groups,
    choose_lags,
)
from kerasimpute.training.compiled import compiled, in_pieces
from kerasimpute.training.training_set import TrainingSet

FOLDS = 4
FIRST_ROUNDS = 2  # before the lags are chosen
ROUNDS, MOST_ROUNDS = 3, 32  # after: the emptier the table, the less one round moves
MOST_CELLS = 600_000
SPARSE_WORTH, SPARSE_READINGS = 0.4, 2000


class Autoregression(NamedTuple):
    """A fitted smoother.

    Attributes:
        weights: For `GaussianSmoother.assign`.
        without_fold: The same, fitted without each fold in turn. A network that is to correct
            the smoother must see its errors on rows that it was not fitted to.
        series: The gappy data, interpolated, as `[tile, time, channel]`.
    """

    structure: Structure
    weights: list[np.ndarray]
    without_fold: list[list[np.ndarray]]
    series: np.ndarray


def fold_of(rows: np.ndarray, corpus: TrainingSet) -> np.ndarray:
    return rows * 2 * FOLDS // len(corpus.values) % FOLDS


def fit_autoregression(
    corpus: TrainingSet, rng: np.random.Generator, structure: Structure | None = None
) -> Autoregression:
    """Alternately draw the gaps from the model, and fit the model to the completed data."""
    starts, lengths = corpus.tiles(MOST_CELLS, rng)
    values, known, *_ = corpus.windows(starts, starts + lengths, int(lengths.max()), rng)
    line = np.nan_to_num(interpolate(np.where(known > 0, values, np.nan)))
    groups = np.array(structure.groups) if structure else choose_groups(change_correlations(line))
    rows = np.arange(line.shape[1])
    usable = (
        (rows >= FIRST_ROWS) & (rows < lengths[:, None]) & (known.sum(axis=(1, 2)) > 0)[:, None]
    )
    folds = np.where(usable, fold_of(starts[:, None] + rows, corpus), -1)
    readings = known.sum(axis=(0, 1))
    known_share = readings / lengths.sum()
    # A sparse channel's own readings are far apart, so each is worth more than its share.
    worth = np.maximum(known_share, np.minimum(SPARSE_WORTH, readings / SPARSE_READINGS))

    def improve(
        drawn: np.ndarray, lags: list[int], rounds: int
    ) -> tuple[np.ndarray, np.ndarray, list[LagRegression]]:
        regressions = [LagRegression(lags, worth[group]) for group in groups]
        smoother = GaussianSmoother(groups.tolist(), lags)

        @compiled
        def draw(line: Tensor, known: Tensor, noise: Tensor, start: Tensor) -> Tensor:
            return smoother(line, known, noise, start)[0]

        by_fold = _moments(drawn, folds, groups, lags)
        for turn in range(rounds):
            smoother.assign(*_fit_groups(regressions, by_fold.sum(axis=0), learn_prior=True))
            noise = rng.standard_normal(line.shape, "float32")
            # An unstable first guess must not run away in a long gap.
            drawn = in_pieces(draw, line, known, noise, drawn).clip(line.min() - 3, line.max() + 3)
            # Averaging the later rounds takes out the luck of any one draw.
            by_fold += (_moments(drawn, folds, groups, lags) - by_fold) / max(
                1, turn + 1 - rounds // 2
            )
        return drawn, by_fold, regressions

    drawn, *_ = improve(line, [1, 2], FIRST_ROUNDS)
    lags = list(structure.lags) if structure else choose_lags(drawn, lengths, groups.shape[1])
    rounds = min(
        ROUNDS / (known_share.mean() + 1e-3), MOST_ROUNDS, ROUNDS * MOST_CELLS / line.size + 1
    )
    _, by_fold, regressions = improve(drawn, lags, max(ROUNDS, int(rounds)))
    weights, *without_fold = (
        _fit_groups(regressions, by_fold.sum(axis=0) - left_out, learn_prior=False)
        for left_out in (0, *by_fold)
    )
    return Autoregression(Structure(groups.tolist(), lags), weights, without_fold, line)


def _moments(
    series: np.ndarray, folds: np.ndarray, groups: np.ndarray, lags: Sequence[int]
) -> np.ndarray:
    """`[fold, group, n, n]` sums of products of `[x_t, x_{t − lag} …, 1]`."""
    width = (len(lags) + 1) * groups.shape[1]
    moments = np.empty((FOLDS, len(groups), width + 1, width + 1))
    for at, group in enumerate(groups):
        channels = series[..., group]
        for fold in range(FOLDS):
            tile, row = np.nonzero(folds == fold)
            design = np.ones((len(row), width + 1))
            past = channels[tile[:, None], np.maximum(row[:, None] - [0, *lags], 0)]
            design[:, :-1] = past.reshape(len(row), width)
            moments[fold, at] = design.T @ design
    return moments


def _fit_groups(
    regressions: Sequence[LagRegression], moments: np.ndarray, *, learn_prior: bool
) -> list[np.ndarray]:
    fits = [
        regression.fit(sums, learn_prior=learn_prior)
        for regression, sums in zip(regressions, moments, strict=True)
    ]
    return [np.stack(weight).astype("float32") for weight in zip(*fits, strict=True)]
