"""One column's correction: a ridge regression of the model's residuals on the features."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from kerasimpute.core.metadata import COVERAGE

FOLDS = 4
PENALTIES = (3, 30, 100, 300, 1000, 3000)  # in hidden cells that speak for no correction
FEWEST_GAPS = 20  # fewer cannot tell a gain from luck
STANDARD_ERRORS = 1.0  # the gain must beat chance by this; more would miss gains in a few long gaps
LEAST_GAIN = 0.02  # of the squared error; less is not worth the stage's time
WILDEST = 0.99  # the quantile at which errors are capped, so that one storm does not set spreads
SPREAD_PENALTY = 30  # hidden cells that speak for one factor at all depths
LEAST_FACTOR = 0.3  # of the mean factor, as a linear fit could otherwise reach zero


class Sample(NamedTuple):
    """A column's hidden cells: their `Features`, and the model's residual and spread."""

    errors: np.ndarray
    basis: np.ndarray
    support: np.ndarray
    residual: np.ndarray
    spread: np.ndarray
    gap: np.ndarray
    fold: np.ndarray


@dataclass(frozen=True)
class Correction:
    """What is added to a column's fills, and what their spreads are multiplied by.

    Attributes:
        weights: `[basis function, estimate]`.
        spread_weights: Of the basis functions, and last of the correction's size in spreads.
        least_factor: The smallest that a spread's factor can be.
    """

    weights: np.ndarray
    spread_weights: np.ndarray
    least_factor: float

    def shift(self, errors: np.ndarray, basis: np.ndarray) -> np.ndarray:
        return np.sum(basis @ self.weights * errors, axis=1)

    def spread(
        self, spread: np.ndarray, shift: np.ndarray, basis: np.ndarray, support: np.ndarray
    ) -> np.ndarray:
        """The corrected fill's. It is the model's own where the driver gives no support."""
        factor = (_spread_design(basis, shift, spread) @ self.spread_weights).clip(
            self.least_factor
        )
        return spread * np.sqrt(support * factor**2 + 1 - support)


def fit_correction(sample: Sample) -> Correction | None:
    """None unless it clearly beats the model alone under cross-validation."""
    if len(np.unique(sample.gap)) < FEWEST_GAPS or not sample.residual.any():
        return None
    design = (sample.basis[:, :, None] * sample.errors[:, None]).reshape(len(sample.gap), -1)
    weights, shift = _cross_validated_ridge(design, sample.residual, sample.fold)
    if not _helps(sample.residual, sample.residual - shift, sample.gap):
        return None
    return Correction(weights.reshape(sample.basis.shape[1], -1), *_fit_spread(sample, shift))


def _cross_validated_ridge(
    design: np.ndarray, target: np.ndarray, fold: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The weights at the best penalty, and each cell's prediction from the other folds."""
    folds = [fold == at for at in range(FOLDS)]
    grams = np.array([design[cells].T @ design[cells] for cells in folds])
    moments = np.array([design[cells].T @ target[cells] for cells in folds])
    gram, moment = grams.sum(axis=0), moments.sum(axis=0)
    ridges = np.multiply.outer(PENALTIES, np.mean(target**2) * np.eye(len(gram)))
    predictions = np.zeros((len(target), len(PENALTIES)))
    for cells, own_gram, own_moment in zip(folds, grams, moments, strict=True):
        weights = np.linalg.solve(gram - own_gram + ridges, moment - own_moment)
        predictions[cells] = design[cells] @ weights.T
    best = np.sum((target[:, None] - predictions) ** 2, axis=0).argmin()
    return np.linalg.solve(gram + ridges[best], moment), predictions[:, best]


def _helps(before: np.ndarray, after: np.ndarray, gap: np.ndarray) -> bool:
    """A paired test, in which a gap is one observation and counts by its root error."""
    gap = np.unique(gap, return_inverse=True)[1]
    gains = np.sqrt(np.bincount(gap, before**2)) - np.sqrt(np.bincount(gap, after**2))
    significant = gains.mean() > STANDARD_ERRORS * gains.std() / np.sqrt(len(gains))
    return bool(significant and after @ after < (1 - LEAST_GAIN) * (before @ before))


def _spread_design(basis: np.ndarray, shift: np.ndarray, spread: np.ndarray) -> np.ndarray:
    """A large correction is itself a sign of a large error, though less than in proportion."""
    return np.column_stack([basis, np.sqrt(np.abs(shift) / spread.clip(1e-150))])


def _fit_spread(sample: Sample, shift: np.ndarray) -> tuple[np.ndarray, float]:
    """`Correction.spread_weights` and `least_factor`, from cross-validated shifts.

    The new intervals hold as many of the hidden readings as the model's own did. Aiming at their
    nominal share would make them too narrow, since the model may have learnt from those readings.
    """
    cells = (sample.spread > 0) & (sample.support > np.median(sample.support) / 2)
    design = _spread_design(sample.basis, shift, sample.spread)[cells]
    before, after = np.abs([sample.residual, sample.residual - shift])[:, cells]
    before, after = before / sample.spread[cells], after / sample.spread[cells]
    if not (cells.any() and after.any() and np.quantile(before, COVERAGE)):
        return np.zeros(design.shape[1]), 1.0
    capped = np.minimum(after, np.quantile(after, WILDEST))
    ridge = SPREAD_PENALTY * np.eye(design.shape[1])
    weights = np.linalg.solve(design.T @ design + ridge, design.T @ capped)
    least = LEAST_FACTOR * after.mean()
    scale = np.quantile(after / (design @ weights).clip(least), COVERAGE)
    scale /= np.quantile(before, COVERAGE)
    return weights * scale, float(least * scale)
