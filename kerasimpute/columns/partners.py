"""How closely columns follow one another, at a cost that grows in step with their number."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from kerasimpute.columns.series import FEWEST_READINGS

GROUP_COLUMNS = 256  # in a wider table, a column is compared only with those near it


class Lines(NamedTuple):
    """`[column, partner]`: the least-squares slope from a partner to a column, and its R².

    R² is 0 for a column and itself, and where too few rows have both.
    """

    r2: np.ndarray
    slope: np.ndarray


def fit_lines(table: np.ndarray) -> Lines:
    """For every pair of columns of `[..., row, column]`, on the rows in which both are read."""
    known = ~np.isnan(table)
    centre = np.where(known, table, 0).sum(axis=-2) / known.sum(axis=-2).clip(1)
    values, weights = np.where(known, table - centre[..., None, :], 0), known.astype(float)
    counts = (_flip(weights) @ weights).clip(1)
    mean = _flip(values) @ weights / counts
    square = _flip(values**2) @ weights / counts
    variance = square - mean**2
    covariance = _flip(values) @ values / counts - mean * _flip(mean)
    usable = (variance > 1e-9 * square) & (counts >= FEWEST_READINGS)  # it varies beyond rounding
    usable &= _flip(usable) & ~np.eye(table.shape[-1], dtype=bool)
    covariance, variance = np.where(usable, covariance, 0), np.where(usable, variance, 1)
    slope = covariance / _flip(variance)
    return Lines(slope * covariance / variance, slope)


def _flip(matrices: np.ndarray) -> np.ndarray:
    return matrices.swapaxes(-1, -2)


def groups(columns: np.ndarray) -> list[np.ndarray]:
    """These columns in groups of neighbours, each small enough to compare all its pairs."""
    return np.array_split(columns, -(-len(columns) // GROUP_COLUMNS)) if len(columns) else []
