"""Finds a panel's gaps, a chunk at a time."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from kerasimpute.core.panel import Panel
from kerasimpute.core.rows import slices


def find_gaps(
    panel: Panel, with_suspect: bool = False
) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """The column, first row and length of the gaps that end in each chunk, series kept apart."""
    open_since, due = np.zeros(len(panel.columns), int), due_before(panel)
    for chunk in slices(len(panel.values), len(panel.columns)):
        rows = np.arange(chunk.start, chunk.stop)
        series = np.searchsorted(panel.edges, rows, side="right") - 1
        and_next = slice(chunk.start, chunk.stop + 1)
        missing = np.isnan(panel.valid(and_next) if with_suspect else panel.values[and_next])
        goes_on = np.zeros((len(rows), len(panel.columns)), bool)
        goes_on[: len(missing) - 1] = missing[1:]
        goes_on[rows + 1 == panel.edges[series + 1]] = False
        missing = missing[: len(rows)]

        since = np.where(missing, panel.edges[series, None], rows[:, None] + 1)
        since[0] = np.maximum(since[0], open_since)
        since = np.maximum.accumulate(since, axis=0)
        open_since = since[-1]
        last, columns = np.nonzero(missing & ~goes_on)
        starts, stops = since[last, columns], rows[last] + 1
        real = slice(None) if due is None else due[stops, columns] > due[starts, columns]
        yield columns[real], starts[real], (stops - starts)[real]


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
