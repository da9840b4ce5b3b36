"""Narrows the search for relations to the columns that move together."""

from __future__ import annotations

import numpy as np

SCREENED_ROWS = 400  # rank a column's neighbours to within a correlation of about 0.05
MOST_PAIRS = 40_000  # every pair of 200 columns, or 8 neighbours for each of 5,000
FEWEST_NEIGHBOURS = 8
COLUMNS_AT_ONCE = 500  # so that no matrix of every pair is held


def screened_rows(values: np.ndarray, count: int = SCREENED_ROWS) -> np.ndarray:
    """Some rows that hold two readings or more. They are random, to miss no time of day."""
    rows = np.flatnonzero(np.count_nonzero(~np.isnan(values), axis=1) > 1)
    return np.sort(np.random.default_rng(0).permutation(rows)[:count])


def most_correlated(values: np.ndarray) -> np.ndarray:
    """`[column, rank]`: the other columns whose levels and changes are most like each column's."""
    rows, width = screened_rows(values), values.shape[1]
    changes = values[rows] - values[rows - 1]
    features = np.vstack([_unit_length(values[rows]), _unit_length(changes)]).astype(np.float32)
    count = min(max(MOST_PAIRS // width, FEWEST_NEIGHBOURS), width - 1)
    neighbours = []
    for start in range(0, width, COLUMNS_AT_ONCE):
        distance = -np.abs(features[:, start : start + COLUMNS_AT_ONCE].T @ features)
        np.fill_diagonal(distance[:, start:], np.inf)
        nearest = np.argpartition(distance, count - 1)[:, :count]
        order = np.argsort(np.take_along_axis(distance, nearest, 1), kind="stable")
        neighbours.append(np.take_along_axis(nearest, order, 1))
    return np.vstack(neighbours)


def _unit_length(values: np.ndarray) -> np.ndarray:
    """Each column centred and scaled, with 0 in its gaps."""
    known = ~np.isnan(values)
    centred = np.where(known, values - np.nansum(values, 0) / known.sum(0).clip(1), 0)
    centred /= np.abs(centred).max(axis=0, initial=1e-300)  # or the squares could overflow
    return centred / np.linalg.norm(centred, axis=0).clip(1e-300)
