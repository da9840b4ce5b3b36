"""Cuts series of any lengths into blocks, padded to one length so that they form a batch."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from kerasimpute.core.parallel import in_parallel, split

LENGTH_STEP = 32  # rows; blocks this close in length are run together, with a little padding
# A long or wide series is cut, so that several cores can work on it.
LONGEST_BLOCK = 4608  # rows
BLOCK_CELLS = 250_000
WIDE_BLOCK_ROWS = 1200  # however wide, so that a block holds a few of the longest periods


class Blocks(NamedTuple):
    """`[block, time, …]` values with NaN in gaps and padding, their clock, and their lengths."""

    values: np.ndarray
    clock: np.ndarray
    lengths: np.ndarray

    @property
    def inside(self) -> np.ndarray:
        """Which `[block, time]` rows are real, and not padding."""
        return np.arange(self.values.shape[1]) < self.lengths[:, None]

    def unpadded(self, function: Callable[..., np.ndarray], *arrays: np.ndarray) -> np.ndarray:
        """`function` of `[block, time, …]` arrays, a few blocks at a time on several cores.

        Most padding is cut off first, as the smoother would take it for a long gap and labour
        over it. The result is padded again with its last row.
        """
        longest = self.values.shape[1]
        lengths = longest - (longest - self.lengths) // LENGTH_STEP * LENGTH_STEP
        pieces: list[tuple[np.ndarray, ...]] = []
        for length in np.unique(lengths)[::-1].tolist():
            alike = np.flatnonzero(lengths == length)
            pieces += split(*(array[alike, :length] for array in arrays))
        results = [
            np.take(part, np.arange(longest), axis=1, mode="clip")
            for part in in_parallel(lambda piece: function(*piece), pieces)
        ]
        return np.concatenate(results)[np.argsort(np.argsort(-lengths, kind="stable"))]


def cut_into_blocks(values: np.ndarray, clock: np.ndarray | None, edges: np.ndarray) -> Blocks:
    """Cut series that lie end to end, starting at `edges`. With no clock, the blocks' is NaN."""
    sizes = np.diff(edges)
    # One long series among many short ones must not make every block long.
    most = min(2 * sizes[sizes > 0].mean(), LONGEST_BLOCK)
    most = int(min(most, max(BLOCK_CELLS // values.shape[1], WIDE_BLOCK_ROWS)))
    counts = -(-sizes // most)
    series = np.repeat(np.arange(len(sizes)), counts)
    part = np.arange(len(series)) - np.repeat(np.cumsum(counts) - counts, counts)
    starts, stops = (
        edges[series] + (part + end) * sizes[series] // counts[series] for end in (0, 1)
    )
    rows = starts[:, None] + np.arange((stops - starts).max())
    inside, rows = rows < stops[:, None], np.minimum(rows, stops[:, None] - 1)
    times = np.full(rows.shape, np.nan) if clock is None else clock[rows]
    return Blocks(np.where(inside[..., None], values[rows], np.nan), times, stops - starts)
