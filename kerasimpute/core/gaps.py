"""Where the gaps are. Every function takes arrays shaped `[..., time, column]`."""

from __future__ import annotations

import numpy as np


def neighbours(known: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The row of the reading at or before each cell (-1 if none), and at or after it (`time`)."""
    length = known.shape[-2]
    rows = np.arange(length, dtype=np.int32)[:, None]
    before = np.maximum.accumulate(np.where(known, rows, -1), axis=-2)
    after = np.minimum.accumulate(np.where(known, rows, length)[..., ::-1, :], axis=-2)
    return before, after[..., ::-1, :]


def gap_lengths(known: np.ndarray) -> np.ndarray:
    """The length of the gap that each cell lies in; 0 at a reading."""
    before, after = neighbours(known)
    return np.maximum(after - before - 1, 0)


def runs(missing: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The column, first row and length of each gap in a `[time, column]` mask."""
    edges = np.diff(missing.T.astype(np.int8), axis=1, prepend=0, append=0)
    columns, starts = np.nonzero(edges == 1)
    return columns, starts, np.nonzero(edges == -1)[1] - starts


def interpolate(values: np.ndarray) -> np.ndarray:
    """Linear interpolation with the ends held flat. A column with no reading stays NaN."""
    length = values.shape[-2]
    before, after = neighbours(~np.isnan(values))
    before, after = np.where(before < 0, after, before), np.where(after == length, before, after)
    first, last = (np.take_along_axis(values, at.clip(0, length - 1), -2) for at in (before, after))
    share = (np.arange(length)[:, None] - before) / np.maximum(after - before, 1)
    return first + (last - first) * share.astype(values.dtype)
