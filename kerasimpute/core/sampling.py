"""A sample of a long panel that is small enough to hold in memory and learn from."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from kerasimpute.core.panel import Panel

SAMPLE_CELLS = 3_000_000
SAMPLE_BLOCKS = 48
MIN_BLOCK_ROWS = 512


def sample_panel(panel: Panel, cells: int = SAMPLE_CELLS) -> Panel:
    """The panel in memory: whole if it has about `cells` or fewer, else evenly spaced blocks.

    Each block is a series of its own. A column with any reading has some in the sample.
    """
    length, width = len(panel.values), len(panel.columns)
    if length * width <= cells:
        clock = None if panel.clock is None else panel.clock[:length]
        return replace(panel, values=panel.values[:length], clock=clock)
    size = max(cells // width // SAMPLE_BLOCKS, MIN_BLOCK_ROWS)
    starts = _choose_blocks(panel, size, count=max(cells // width // size, 1))
    parts = [part for start in starts for part in _split(panel, start, min(start + size, length))]
    times = panel.clock
    return replace(
        panel,
        values=np.concatenate([panel.values[rows] for _, rows in parts]),
        due=None if panel.due is None else np.concatenate([panel.due[rows] for _, rows in parts]),
        edges=np.cumsum([0] + [rows.stop - rows.start for _, rows in parts]),
        series=[panel.series[series] for series, _ in parts],
        clock=None if times is None else np.concatenate([times[rows] for _, rows in parts]),
    )


def _choose_blocks(panel: Panel, size: int, count: int) -> list[int]:
    starts = np.arange(0, len(panel.values), size)
    readings = np.array([np.sum(~np.isnan(panel.values[at : at + size]), 0) for at in starts])
    usable = np.flatnonzero(readings.any(axis=1))
    if not len(usable):
        return [0]
    chosen = set(usable[np.linspace(0, len(usable) - 1, count).round().astype(int)].tolist())
    for column in readings.T:
        if column.any() and not column[list(chosen)].any():
            chosen.add(int(column.argmax()))
    return starts[sorted(chosen)].tolist()


def _split(panel: Panel, start: int, stop: int) -> Iterator[tuple[int, slice]]:
    """The series that these rows belong to, with the rows of each."""
    first = int(np.searchsorted(panel.edges, start, side="right")) - 1
    for series in range(first, int(np.searchsorted(panel.edges, stop))):
        yield series, slice(max(panel.edges[series], start), min(panel.edges[series + 1], stop))
