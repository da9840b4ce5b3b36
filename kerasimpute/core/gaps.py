"""Where the gaps are. Every function takes arrays shaped `[..., time, column]`."""

from __future__ import annotations

import numpy as np

from kerasimpute.core.limits import shortest_way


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


def straight_line(
    before: np.ndarray,
    after: np.ndarray,
    since: np.ndarray,
    until: np.ndarray,
    turns: np.ndarray | float = 0,
) -> np.ndarray:
    """The value `since` rows past the reading `before`, and `until` rows short of the one `after`.

    Where one reading is NaN, the other is held. Angles go the short way round, and may leave
    their turn.
    """
    rise = shortest_way(after - before, turns)
    with np.errstate(invalid="ignore"):  # a missing reading may be infinitely far
        share = (since / np.maximum(since + until, 1)).astype(rise.dtype)
    return np.where(np.isnan(rise), np.fmax(before, after), before + rise * share)


def walk_length(since: np.ndarray, until: np.ndarray) -> np.ndarray:
    """The rows of a free random walk that is as uncertain as one tied to both ends of a gap."""
    with np.errstate(divide="ignore"):
        return 1 / np.maximum(1 / since + 1 / until, 1e-12)


def gap_ends(values: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """The readings before and after each cell, and the rows since and until them.

    Where there is none, the reading is NaN and infinitely far.
    """
    length = values.shape[-2]
    before, after = neighbours(~np.isnan(values))
    first, last = (np.take_along_axis(values, at.clip(0, length - 1), -2) for at in (before, after))
    rows = np.arange(length)[:, None]
    since = np.where(before < 0, np.inf, rows - before)
    until = np.where(after == length, np.inf, after - rows)
    return first, last, since, until


def interpolate(values: np.ndarray) -> np.ndarray:
    """Linear interpolation with the ends held flat. A column with no reading stays NaN."""
    by_column = np.array(values.swapaxes(-1, -2), order="C")
    flat, length = by_column.reshape(-1), by_column.shape[-1]
    is_missing = np.isnan(flat)
    missing, known = np.flatnonzero(is_missing), np.flatnonzero(~is_missing)
    if len(known):
        following, start = missing - np.arange(len(missing)), missing - missing % length
        before, after = known.take(following - 1, mode="clip"), known.take(following, mode="clip")
        first = np.where((start <= before) & (before < missing), flat[before], np.nan)
        last = np.where((missing < after) & (after < start + length), flat[after], np.nan)
        flat[missing] = straight_line(first, last, missing - before, after - missing)
    return np.ascontiguousarray(by_column.swapaxes(-1, -2))
