"""Finds a panel's gaps, a chunk at a time."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from kerasimpute.core.panel import Panel
from kerasimpute.core.rows import slices


def find_gaps(
    panel: Panel, with_suspect: bool = False, shortest: float = 1
) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """The column, first row and length of the gaps that end in each chunk, series kept apart."""
    length, width, due = len(panel.values), len(panel.columns), due_before(panel)
    open_since = np.full(width, -1)  # the first row of each gap that goes on into the next chunk
    for chunk in slices(length, width):
        size, and_next = chunk.stop - chunk.start, slice(chunk.start, chunk.stop + 1)
        values = panel.valid(and_next) if with_suspect else panel.values[and_next]
        missing = np.zeros((width, size + 2), bool)  # with the rows before and after the chunk
        missing[:, 0], missing[:, 1 : len(values) + 1] = open_since >= 0, np.isnan(values).T
        joined = missing[:, :-1] & missing[:, 1:]
        first, last = np.searchsorted(panel.edges, [chunk.start, chunk.stop + 1])
        joined[:, panel.edges[first:last] - chunk.start] = False

        opens, closes = missing[:, 1:-1] & ~joined[:, :-1], missing[:, 1:-1] & ~joined[:, 1:]
        opens[:, 0] |= joined[:, 0]
        closes[:, -1] |= joined[:, -1]
        columns, starts = np.divmod(np.flatnonzero(opens), size)
        stops = np.flatnonzero(closes) - columns * size + chunk.start + 1
        starts = np.where(
            (starts == 0) & joined[columns, 0], open_since[columns], starts + chunk.start
        )
        goes_on = (stops == chunk.stop) & joined[columns, -1]
        open_since = np.full(width, -1)
        open_since[columns[goes_on]] = starts[goes_on]
        real = ~goes_on & (stops - starts >= shortest)
        if due is not None:
            real &= due[stops, columns] > due[starts, columns]
        ended = np.flatnonzero(real)[np.argsort(stops[real], kind="stable")]
        yield columns[ended], starts[ended], (stops - starts)[ended]


def due_before(panel: Panel) -> np.ndarray | None:
    """How many of each column's readings were due before each row."""
    return None if panel.due is None else np.pad(panel.due.cumsum(0, np.int32), [(1, 0), (0, 0)])


def length_at_each_cell(panel: Panel) -> np.ndarray:
    """The length of the gap that each cell lies in; 0 at a reading."""
    changes = np.zeros((len(panel.values) + 1, len(panel.columns)), np.int32)
    for columns, starts, lengths in find_gaps(panel):
        changes[starts, columns] += lengths
        changes[starts + lengths, columns] -= lengths
    return changes[:-1].cumsum(axis=0, dtype=np.int32)
