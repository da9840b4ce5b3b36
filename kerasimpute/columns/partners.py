"""How closely columns follow one another, at a cost that grows in step with their number."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from kerasimpute.columns.series import FEWEST_READINGS

GROUP_COLUMNS = 256  # in a wider table, a column is compared only with those near it


class Lines(NamedTuple):
    """`[column, partner]`: the least-squares line from a partner to a column, and its R².

    R² is 0 for a column and itself, and where too few rows have both.
    """

    r2: np.ndarray
    slope: np.ndarray
    intercept: np.ndarray


def fit_lines(table: np.ndarray) -> Lines:
    """For every pair of columns, on the rows in which both are read."""
    known = ~np.isnan(table)
    centre = np.where(known, table, 0).sum(axis=0) / known.sum(axis=0).clip(1)
    values, weights = np.where(known, table - centre, 0), known.astype(float)
    counts = (weights.T @ weights).clip(1)
    mean = values.T @ weights / counts
    square = (values**2).T @ weights / counts
    variance = square - mean**2
    covariance = values.T @ values / counts - mean * mean.T
    varies = variance > 1e-9 * square  # beyond rounding
    usable = varies & varies.T & (counts >= FEWEST_READINGS) & ~np.eye(len(counts), dtype=bool)
    covariance, variance = np.where(usable, covariance, 0), np.where(usable, variance, 1)
    slope, mean = covariance / variance.T, mean + centre[:, None]
    return Lines(slope * covariance / variance, slope, mean - slope * mean.T)


def groups(columns: np.ndarray) -> list[np.ndarray]:
    """These columns in groups of neighbours, each small enough to compare all its pairs."""
    return np.array_split(columns, -(-len(columns) // GROUP_COLUMNS)) if len(columns) else []
