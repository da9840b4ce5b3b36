"""A sample of a long panel that is small enough to hold in memory and learn from."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from kerasimpute.core.panel import Panel, Rows

SAMPLE_CELLS = 3_000_000  # 24 MB, of which a fit makes a few copies
SAMPLE_BLOCKS = 48  # about one a week in a year's record, so that every season is seen
MOST_EVEN_BLOCKS = 16  # spread over the table, so that no one season decides
MIN_BLOCK_ROWS = 512  # room for a model's longest lags and for long gaps


def sample_panel(panel: Panel, cells: int = SAMPLE_CELLS) -> Panel:
    """The panel in memory: whole if it has about `cells` or fewer, else evenly spaced blocks.

    Each block is a series of its own. A column with any reading has some in the sample.
    """
    length, width = len(panel.values), len(panel.columns)
    if length * width <= cells:
        return _copied(panel, lambda rows: rows[:length])
    size = max(cells // width // SAMPLE_BLOCKS, MIN_BLOCK_ROWS)
    starts = _choose_blocks(panel, size, count=max(cells // width // size, 1))
    blocks = [range(start, min(start + size, length)) for start in starts]
    return take_blocks(panel, blocks)


def even_blocks(length: int, rows: int, shortest: int) -> list[range]:
    """About `rows` of `length` rows, in evenly spaced blocks of at least `shortest` rows."""
    count = 1 if length <= rows else min(rows // shortest, MOST_EVEN_BLOCKS)
    size = min(rows // count, length)
    starts = ((np.arange(count) + 0.5) * length / count - size / 2).astype(int).tolist()
    return [range(start, start + size) for start in starts]


def take_blocks(panel: Panel, blocks: Iterable[range]) -> Panel:
    """These rows in memory. Each block, or its part in one series, is a series of its own."""
    parts = [part for block in blocks for part in _split(panel, block.start, block.stop)]
    return replace(
        _copied(panel, lambda rows: np.concatenate([rows[part] for _, part in parts])),
        edges=np.cumsum([0] + [rows.stop - rows.start for _, rows in parts]),
        series=[panel.series[series] for series, _ in parts],
        catch_ups=None,  # these go by the rows of the whole panel
        part_sums={},
    )


def _copied(panel: Panel, take: Callable[[Rows], np.ndarray]) -> Panel:
    names = ("values", "clock", "due", "faults", "kept", "blanks")
    arrays = {name: getattr(panel, name) for name in names}
    taken: dict[str, Any] = {name: take(rows) for name, rows in arrays.items() if rows is not None}
    return replace(panel, **taken)


def _choose_blocks(panel: Panel, size: int, count: int) -> list[int]:
    starts = np.arange(0, len(panel.values), size)

    def spaced(blocks: np.ndarray) -> np.ndarray:
        return np.unique(blocks[np.linspace(0, len(blocks) - 1, count).round().astype(int)])

    def counted(starts: np.ndarray) -> np.ndarray:
        # NumPy sums a narrow table's rows slowly, and multiplies quickly.
        known = (~np.isnan(panel.values[at : at + size]) for at in starts)
        return np.array([np.ones(len(one), "f") @ one.astype("f") for one in known])

    readings = counted(spaced(starts))
    if readings.any(axis=0).all() and readings.any(axis=1).all():  # spares a pass over the table
        return spaced(starts).tolist()
    readings = counted(starts)
    usable = np.flatnonzero(readings.any(axis=1))
    if not len(usable):
        return [0]
    chosen = set(spaced(usable).tolist())
    for column in readings.T:
        if column.any() and not column[list(chosen)].any():
            chosen.add(int(column.argmax()))
    return starts[sorted(chosen)].tolist()


def _split(panel: Panel, start: int, stop: int) -> Iterator[tuple[int, slice]]:
    """The series that these rows belong to, with the rows of each."""
    first = int(np.searchsorted(panel.edges, start, side="right")) - 1
    for series in range(first, int(np.searchsorted(panel.edges, stop))):
        yield series, slice(max(panel.edges[series], start), min(panel.edges[series + 1], stop))
