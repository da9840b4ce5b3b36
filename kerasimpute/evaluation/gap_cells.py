"""Counts some of the cells of each gap, such as those that were filled, a chunk at a time."""

from __future__ import annotations

from collections.abc import Callable, Iterator

import numpy as np

from kerasimpute.core.panel import Panel
from kerasimpute.core.panel_gaps import find_gaps
from kerasimpute.core.rows import slices


def gaps_holding(
    panel: Panel, chosen: Callable[[slice], np.ndarray], with_suspect: bool = False
) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]]:
    """The column, first row and length of each gap that has `chosen` cells, and their number.

    `chosen(rows)` is a mask that holds only cells of gaps. Those that are not due do not count.
    """
    width = len(panel.columns)
    carried = np.zeros(width, int)  # the chosen cells of gaps that have not ended yet
    chunks = zip(slices(len(panel.values), width), find_gaps(panel, with_suspect), strict=True)
    for rows, (columns, starts, lengths) in chunks:
        mask = chosen(rows) if panel.due is None else chosen(rows) & panel.due[rows]
        before = np.pad(mask.cumsum(axis=0, dtype=np.int32), [(1, 0), (0, 0)])
        first = starts - rows.start
        counts = before[first + lengths, columns] - before[first.clip(0), columns]
        counts = counts + (first < 0) * carried[columns]
        carried += before[-1] - np.bincount(columns, counts, width).astype(int)
        some = counts > 0
        yield columns[some], starts[some], lengths[some], counts[some]
