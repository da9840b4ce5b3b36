"""Cuts series into windows that fit the processor's cache.

Windows stand at fixed places from a series' start, so a fill never depends on how the rows were
stored, chunked or spread over workers.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate

import numpy as np

from kerasimpute.core.gaps import straight_line
from kerasimpute.core.metadata import Metadata
from kerasimpute.core.panel import Panel, Rows

WINDOW_CELLS = 50_000  # few enough that a table of usual size is shared among the cores
# Past so many windows the cores are busy anyway, and ones so much larger are a tenth faster.
MANY_WINDOWS = 32
LARGER = 2
WIDE_WINDOW_CELLS = 500_000  # what a wide table may take, to keep its margins a small part
WINDOW_MARGINS = 4  # a core is this many times its margins, which are computed twice
FEWEST_BLOCK_ROWS = 2_000  # enough to measure a series' scale by


@dataclass(frozen=True)
class Nearest:
    """Each column's nearest reading on one side: its row (infinite if none) and its value.

    A suspect reading has its row, as it still ends a gap, but its value is NaN.
    """

    rows: np.ndarray
    values: np.ndarray

    @classmethod
    def none(cls, width: int, row: float) -> Nearest:
        return cls(np.full(width, row), np.full(width, np.nan))

    def if_valid(self, never: float) -> Nearest:
        """Without the suspect readings, whose rows become `never`."""
        return Nearest(np.where(np.isnan(self.values), never, self.rows), self.values)

    def replaced_by(self, nearer: Nearest) -> Nearest:
        found = np.isfinite(nearer.rows)
        return Nearest(
            np.where(found, nearer.rows, self.rows), np.where(found, nearer.values, self.values)
        )


@dataclass(frozen=True)
class Stretch:
    """Consecutive rows of one series, reduced to each column's first and last reading."""

    rows: range
    first: Nearest
    last: Nearest

    @classmethod
    def of(cls, values: np.ndarray, start: int, faults: np.ndarray | None = None) -> Stretch:
        known, columns = ~np.isnan(values), np.arange(values.shape[1])
        first, last = known.argmax(axis=0), len(values) - 1 - known[::-1].argmax(axis=0)
        found = known[first, columns]
        if faults is not None:
            values = np.where(faults, np.nan, values)
        return cls(
            range(start, start + len(values)),
            Nearest(np.where(found, start + first, np.inf), values[first, columns]),
            Nearest(np.where(found, start + last, -np.inf), values[last, columns]),
        )


@dataclass(frozen=True)
class Window:
    """The model sees the rows `seen`, and its fills are kept for `core`.

    Rows count from the start of the series, which has `length` of them. `before` and `after` are
    the readings nearest to the core. If it is `live`, more rows may follow.
    """

    seen: range
    core: range
    length: int
    before: Nearest
    after: Nearest
    live: bool = False

    @classmethod
    def whole(cls, length: int, width: int) -> Window:
        before, after = Nearest.none(width, -np.inf), Nearest.none(width, np.inf)
        return cls(range(length), range(length), length, before, after)

    @property
    def kept(self) -> slice:
        """Where the core is among the rows seen."""
        return slice(self.core.start - self.seen.start, self.core.stop - self.seen.start)

    def seeded(self, values: np.ndarray, turns: np.ndarray, looks_ahead: bool) -> np.ndarray:
        """`values[time, column]`, with the outer rows standing in for readings beyond them.

        Each stand-in lies on the line between the two readings that the gap really has.
        """
        hidden_before = np.isfinite(self.before.rows) & (self.before.rows < self.seen.start)
        hidden_after = np.isfinite(self.after.rows) & (self.after.rows >= self.seen.stop)
        hidden_after &= looks_ahead
        if not (hidden_before.any() or hidden_after.any()):
            return values
        inside = Stretch.of(values, self.seen.start)
        first, last = self.after.replaced_by(inside.first), self.before.replaced_by(inside.last)
        if not looks_ahead:
            first = Nearest.none(len(turns), np.inf)
        values = values.copy()
        for at, hidden, far, near in (
            (0, hidden_before, self.before, first),
            (-1, hidden_after, self.after, last),
        ):
            since, until = abs(self.seen[at] - far.rows), abs(near.rows - self.seen[at])
            line = straight_line(far.values, near.values, since, until, turns)
            values[at, hidden] = line[hidden]
        return values


# One window of some series of equal length, with the panel row at which each series starts.
Batch = tuple[Window, list[int]]


def gather(rows: Rows, batch: Batch) -> np.ndarray:
    window, starts = batch
    return np.stack([rows[at + window.seen.start : at + window.seen.stop] for at in starts])


def scatter(rows: Rows, batch: Batch, cores: np.ndarray) -> None:
    window, starts = batch
    for start, core in zip(starts, cores, strict=True):
        rows[start + window.core.start : start + window.core.stop] = core


def short_series(starts: list[int], length: int, size: int, width: int) -> Iterator[Batch]:
    """Whole series of one `length`, about `size` rows at a time, and never padded."""
    window, together = Window.whole(length, width), max(size // length, 1)
    return ((window, starts[at : at + together]) for at in range(0, len(starts), together))


def by_length(edges: np.ndarray) -> Iterator[tuple[list[int], int]]:
    """The first rows of the series of each length."""
    lengths = np.diff(edges)
    for length in np.unique(lengths[lengths > 0]).tolist():
        yield edges[:-1][lengths == length].tolist(), length


def blocks(panel: Panel) -> Iterator[Batch]:
    """The panel in pieces of about a window's size, without margins, for work with no model."""
    width = len(panel.columns)
    size = max(WINDOW_CELLS // width, FEWEST_BLOCK_ROWS)
    long = np.flatnonzero(np.diff(panel.edges) > size)
    cuts = (
        np.linspace(start, stop, -(-(stop - start) // size) + 1).astype(int)
        for start, stop in zip(panel.edges[long], panel.edges[long + 1], strict=True)
    )
    for starts, length in by_length(np.unique(np.concatenate([panel.edges, *cuts]))):
        yield from short_series(starts, length, size, width)


def window_rows(metadata: Metadata, length: int = 0) -> int:
    """How many rows a window's core has, where `length` rows are to be filled."""
    margins = metadata.rows_before + metadata.rows_after + 1
    # A very wide table redoes more of its margins, to keep its windows in memory.
    fewest = min(WINDOW_MARGINS * margins, max(margins, WIDE_WINDOW_CELLS // len(metadata.columns)))
    rows = max(WINDOW_CELLS // len(metadata.columns), 1)
    if length > MANY_WINDOWS * rows:
        rows *= LARGER
    elif length > rows:  # an even number of equal windows, so that no core waits for the last
        rows = math.ceil(length / (2 * round(length / (2 * rows))))
    return max(rows, fewest)


def stretches(
    panel: Panel, series: range, size: int, columns: slice | list[int], clean: bool
) -> Iterator[Stretch]:
    """One for each window's core in a series. With `clean`, suspect readings are gaps."""
    for at in range(0, len(series), size):
        core = series[at : at + size]
        rows = slice(core.start, core.stop)
        values = panel.valid(rows) if clean else panel.values[rows]
        faults = None if panel.faults is None else panel.faults[rows][:, columns]
        yield Stretch.of(values[:, columns], at, faults)


def plan_windows(series: Sequence[Stretch], metadata: Metadata) -> Iterator[Window]:
    """The windows of one series, from all its stretches in order."""
    length, width = series[-1].rows.stop, len(metadata.columns)
    size = window_rows(metadata, length)
    befores = _running((part.last for part in series[:-1]), Nearest.none(width, -np.inf))
    afters = _running((part.first for part in series[:0:-1]), Nearest.none(width, np.inf))
    for part, before, after in zip(series, befores, reversed(list(afters)), strict=True):
        start, stop = part.rows.start, part.rows.stop
        back = _margin(start - before.rows, metadata.rows_before, size)
        ahead = (
            _margin(after.rows - stop + 1, metadata.rows_after, size) if metadata.rows_after else 0
        )
        seen = range(max(start - back, 0), min(stop + ahead, length))
        yield Window(seen, part.rows, length, before, after)


def _running(readings: Iterable[Nearest], none: Nearest) -> Iterator[Nearest]:
    return accumulate(readings, Nearest.replaced_by, initial=none)


def _margin(distances: np.ndarray, context: int, size: int) -> int:
    """Enough rows to see the far end of each gap that crosses the core's edge, up to a point."""
    return context + int(min(distances.max(initial=1, where=np.isfinite(distances)), size // 2))
