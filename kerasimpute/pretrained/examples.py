"""Hidden cells of one table as the pretrained network learns from them."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

LARGEST = 6e4  # in half precision, which halves the memory that examples take
FULL_WEIGHT_CELLS = 200


class Examples(NamedTuple):
    """`CellFeatures`'s features and offsets, and the `[cell, 3]` targets.

    A target is the offset to the truth and the size of error that is usual for such a cell, both
    in the cell's `unit`s, and the cell's weight.
    """

    features: np.ndarray
    offsets: np.ndarray
    targets: np.ndarray


def weighted_examples(
    seen: Mapping[str, np.ndarray], truth: np.ndarray, channel: np.ndarray
) -> Examples:
    """Errors count beside the table's and the column's own, so that easy ones matter as much."""
    needed, to_line = truth - seen["fill"], seen["offsets"][0] * seen["unit"]
    squares = np.square([needed, needed - to_line / 2, needed - to_line], dtype=float)
    cells = np.bincount(channel)
    by_column = np.min([np.bincount(channel, one) for one in squares], axis=0)
    by_table = by_column.sum() / len(truth) + 1e-6
    by_column = (by_column + by_table) / (cells + 1) + 0.02 * by_table
    usual = np.sqrt(1 / (0.65 / by_table + 0.35 / by_column[channel]))
    # A short table has few cells, and would otherwise hardly count.
    weight = np.full(len(truth), min(max(FULL_WEIGHT_CELLS / len(truth), 1), 4))
    targets = np.column_stack([needed / seen["unit"], usual / seen["unit"], weight])
    features, offsets = (
        np.nan_to_num(part).clip(-LARGEST, LARGEST).astype("float16", order="C")
        for part in (seen["features"], seen["offsets"].T)
    )
    return Examples(features, offsets, np.nan_to_num(targets).astype("float32"))
