"""The error of fills as a curve that rises with the gap's length, and how uncertain it is."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd

from kerasimpute.evaluation.gap_statistics import length_class

SIMULATIONS = 2000  # of the curve; a share of them is then known to within a point
BAND = 0.9  # the share of the simulated curves that the band holds


@dataclass(frozen=True)
class ErrorCurve:
    """An RMSE for each class of gap length that was tested, from short to long.

    The cells of a gap err together, so the gap is the unit of evidence. A longer gap is no easier
    to fill, so classes that say otherwise are pooled (isotonic regression, weighted by gaps).

    Attributes:
        classes: Their places in `LENGTH_CLASSES`.
        cells, gaps, longest: The hidden cells and gaps in each class, and its longest gap in rows.
        errors: The RMSE.
        simulated: `[simulation, class]`: curves that could as well be the true one.
    """

    classes: np.ndarray
    cells: np.ndarray
    gaps: np.ndarray
    longest: np.ndarray
    errors: np.ndarray
    simulated: np.ndarray

    @classmethod
    def of(cls, gaps: pd.DataFrame) -> ErrorCurve:
        """From a row for each hidden gap: its `rows`, its scored `cells` and their `squares`."""
        rows, sizes, squares = (gaps[name].to_numpy() for name in ("rows", "cells", "squares"))
        classes, group = np.unique(length_class(rows), return_inverse=True)
        counts, cells = np.bincount(group), np.bincount(group, sizes)
        longest = np.zeros(len(classes), int)
        np.maximum.at(longest, group, rows)
        totals = np.bincount(group, squares).clip(1e-100)
        means = totals / cells
        # The relative variance of each mean. A few gaps may agree by chance, so it is at least
        # that of gaps whose errors vary as much as their mean.
        variances = np.bincount(group, ((squares - means[group] * sizes) / totals[group]) ** 2)
        shape = 1 / np.maximum(variances, 1 / counts)
        # The inverse gamma is the posterior of a variance: it leaves room for errors not yet seen.
        factors = shape / np.random.default_rng(0).gamma(shape, size=(SIMULATIONS, len(classes)))
        curves = np.sqrt(_rising(np.vstack([means, means * factors]), counts))
        return cls(classes, cells.astype(int), counts, longest, curves[0], curves[1:])

    @property
    def band(self) -> np.ndarray:
        """`[lower or upper, class]`."""
        return np.quantile(self.simulated, [(1 - BAND) / 2, (1 + BAND) / 2], axis=0)


def _rising(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The isotonic regression of each row, by the min-max formula."""
    fitted = np.full(values.shape, -np.inf)
    for first in range(len(weights)):
        means = (values[:, first:] * weights[first:]).cumsum(axis=1) / weights[first:].cumsum()
        least = np.minimum.accumulate(means[:, ::-1], axis=1)[:, ::-1]
        fitted[:, first:] = np.maximum(fitted[:, first:], least)
    return fitted
