"""Training examples for the pretrained network: hidden cells, with their features and targets."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

LARGEST = 6e4  # fits in half precision, which halves the memory that examples take
FULL_WEIGHT_CELLS = 200  # a table with fewer cells is weighted up, or it would hardly count
LARGEST_WEIGHT = 4  # so that a handful of cells cannot dominate a batch


class Examples(NamedTuple):
    """Each cell's features and candidate offsets (see `CellFeatures`), and `[cell, 3]` targets.

    The targets are the residual of the smoother's fill and the typical size of such a residual,
    both in the cell's `unit`s, and the cell's weight in the loss.
    """

    features: np.ndarray
    offsets: np.ndarray
    targets: np.ndarray


def weighted_examples(
    seen: Mapping[str, np.ndarray], truth: np.ndarray, channel: np.ndarray
) -> Examples:
    """Examples from the outputs of the features graph, and the true values of those cells."""
    residual, to_line = truth - seen["fill"], seen["offsets"][0] * seen["unit"]
    typical = _typical_error(residual, to_line, channel)
    weight = np.full(len(truth), min(max(FULL_WEIGHT_CELLS / len(truth), 1), LARGEST_WEIGHT))
    targets = np.column_stack([residual / seen["unit"], typical / seen["unit"], weight])
    features, offsets = (
        np.nan_to_num(part).clip(-LARGEST, LARGEST).astype("float16", order="C")
        for part in (seen["features"].T, seen["offsets"].T)
    )
    return Examples(features, offsets, np.nan_to_num(targets).astype("float32"))


def _typical_error(residual: np.ndarray, to_line: np.ndarray, channel: np.ndarray) -> np.ndarray:
    """The RMSE of the best of the smoother, the line and their mean, pooled over column and table.

    The loss is relative to this, so that easy tables and columns count as much as hard ones.
    """
    squares = np.square([residual, residual - to_line / 2, residual - to_line], dtype=float)
    cells = np.bincount(channel)
    by_column = np.min([np.bincount(channel, one) for one in squares], axis=0)
    by_table = by_column.sum() / len(residual) + 1e-6
    by_column = (by_column + by_table) / (cells + 1) + 0.02 * by_table
    return np.sqrt(1 / (0.65 / by_table + 0.35 / by_column[channel]))
