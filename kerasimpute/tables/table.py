"""A table that has been read, and what to change in it so that it comes back filled."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pyarrow as pa

from kerasimpute.core.panel import Fills, Panel, Rows
from kerasimpute.core.rows import new_rows, put, slices, take
from kerasimpute.errors import DataError
from kerasimpute.tables.axis import TimeAxis
from kerasimpute.tables.description import Description
from kerasimpute.tables.inference.cells.numbers import UNROUNDED, Style
from kerasimpute.tables.inference.cells.roles import Role
from kerasimpute.tables.inference.time.columns import TimeColumns
from kerasimpute.tables.inference.time.grid import POSITION, Grid
from kerasimpute.tables.inference.time.keys import INSTANT, OFFSET, ROW, SERIES
from kerasimpute.tables.options import ReadOptions
from kerasimpute.tables.parser import TableParser
from kerasimpute.tables.patches import Patch, Patcher
from kerasimpute.tables.source import Chunk, Source


@dataclass
class Signal:
    """One column's readings as they were logged, and their `[key, row]` by series and time.

    If it is `held`, each reading stands until the next. Those that are `kept`, such as `<0.05`,
    are never overwritten.
    """

    name: str
    keys: np.ndarray
    values: np.ndarray
    style: Style
    labels: tuple[str, ...] = ()
    held: bool = False
    kept: np.ndarray | None = None

    def jumps(self) -> np.ndarray:
        """The time from each reading to the next, or -1 where that is of another series."""
        return np.where(np.diff(self.keys[SERIES]), -1, np.diff(self.keys[INSTANT]))


class Table:
    """Readings on their time `grid` as a `panel`, and how they were read (`description`).

    A table that `wraps` another leaves to it whatever it does not do itself.

    Attributes:
        added: The absent rows, `[key, row]`, in the order of the file; `ROW` is the one beside it.
    """

    panel: Panel
    description: Description
    grid: Grid
    added: np.ndarray

    def wraps(self, inner: Table) -> None:
        self.inner, self.panel, self.description = inner, inner.panel, inner.description
        self.grid, self.added = inner.grid, inner.added

    def edits(self, fills: Fills, flags: bool, added_rows: bool = True) -> Edits:
        return self.inner.edits(fills, flags, added_rows)

    def written(self) -> Panel:
        """The panel, in which only the cells that will be written are due."""
        adds_rows = self.grid.reader.source.adds_rows
        return self.panel if adds_rows else self.panel.without_due(self.added[POSITION])

    def signals(self) -> Iterator[Signal]:
        return self.inner.signals()

    def positions(self, reading: str) -> np.ndarray:
        """For each of the source's rows, the panel's row that has its `reading`, or -1."""
        return self.inner.positions(reading)

    def carried(self, name: str, reading: str) -> pa.Array:
        """For each of the panel's rows, the cell of the source's column `name` beside `reading`."""
        source, positions = self.grid.reader.source, self.positions(reading)
        cells = pa.concat_arrays(
            [chunk.column(source.names.index(name)) for chunk in source.chunks()]
        )
        rows = np.full(len(self.panel.values), -1)
        rows[positions[positions >= 0]] = np.flatnonzero(positions >= 0)
        return cells.take(pa.array(rows, mask=rows < 0))

    def decimals(self) -> list[int]:
        """How many decimals each reading's fills are written with; -1 if they are not rounded."""
        return [*self.inner.decimals(), *[UNROUNDED] * len(self.panel.columns)][
            : len(self.panel.columns)
        ]

    def time_axis(self) -> TimeAxis:
        return TimeAxis.of(self.grid, self.panel, self.description)


class WideTable(Table):
    """A row for each time, and a column for each reading."""

    def __init__(
        self, source: Source, options: ReadOptions, model_columns: Sequence[str], step: str | None
    ) -> None:
        self._parser = parser = TableParser(source, options, model_columns, step)
        self.panel, self.description = parser.panel, parser.description
        self.grid, self.added = parser.grid, parser.grid.added
        if parser.decoder.kept:
            self.panel = replace(self.panel, kept=self._kept_cells())
        self.panel = source.amended(self.panel)

    def _kept_cells(self) -> Rows:
        parser, columns = self._parser, self.panel.columns
        kept = new_rows(len(self.panel.values), len(columns), bool)
        for rows in slices(len(self.grid.keys), len(columns)):
            positions = self.grid.positions(rows)
            cells = np.zeros((len(positions), len(columns)), bool)
            for own, column in parser.kept(rows):
                if (name := parser.source.names[column]) in columns:
                    cells[own, columns.index(name)] = True
            used = (positions >= 0) & cells.any(axis=1)
            put(kept, positions[used], cells[used])
        return kept

    def positions(self, reading: str) -> np.ndarray:
        return self.grid.positions(slice(None))

    def decimals(self) -> list[int]:
        return self._parser.patcher(flags=False, interval=False).most.tolist()

    def signals(self, rows: int | None = None) -> Iterator[Signal]:
        """The signals in so many of the first rows, or in all."""
        positions, own = np.unique(self.grid.positions(slice(rows)), return_index=True)
        keys = self.grid.keys[:rows][own[positions >= 0]].T
        values = take(self.panel.values, positions[positions >= 0])
        panel = self.panel
        kept = None if panel.kept is None else take(panel.kept, positions[positions >= 0])
        for at, (name, style) in enumerate(zip(panel.columns, self._parser.styles(), strict=True)):
            labels, own_kept = panel.labels.get(name, ()), None if kept is None else kept[:, at]
            yield Signal(name, keys, values[:, at], style, labels, kept=own_kept)

    def edits(self, fills: Fills, flags: bool, added_rows: bool = True) -> Edits:
        parser, grid = self._parser, self.grid
        patcher = parser.patcher(
            flags, fills.lower is not None, fills.gap_lengths is not None, fills.reason_texts
        )
        added = grid.added if added_rows else grid.added[:, :0]

        def patched(positions: np.ndarray) -> np.ndarray:
            own = fills.map(lambda rows: take(rows, positions))
            return patcher.patch(take(self.panel.values, positions), own).values

        def cells(rows: slice, new: slice) -> np.ndarray:
            positions = np.concatenate([grid.positions(rows), added[POSITION, new]])
            patch = Patch(np.full((len(positions), len(patcher.columns)), np.nan))
            for span in slices(len(positions), len(parser.columns)):
                used = positions[span] >= 0 if positions[span].min() < 0 else slice(None)
                patch.values[span][used] = patched(positions[span][used])
            for kept, column in parser.kept(rows):
                patcher.withdraw(patch, kept, parser.source.names[column])
            return patch.values

        edits = Edits(parser.source, patcher, cells, len(grid.keys), added)
        edits.precedes = grid.precedes[: added.shape[1]].copy()
        edits.marks, edits.codes = parser.gap_marks(), parser.number_codes()
        if added.size:
            carried = [column for column, role in parser.ignored.items() if role is not Role.FLAG]
            edits.clocks = [*clocks(parser.times, parser.sample)]
            timed = {column for time, _ in edits.clocks for column in time.parts}
            copied = [at for at in carried + parser.reader.series_columns if at not in timed]
            edits.constants = constants(parser.source, copied, grid.keys)
        return edits


@dataclass
class Edits:
    """Hands out the patches for a source's `length` rows, from the first to the last.

    Attributes:
        cells: Gives `Patch.values` for a slice of the source's rows and a slice of the `added`.
        precedes: Whether each added row stands before its `ROW`, and not after it.
        clocks, constants: What added rows have in the other columns.
        marks, codes: By column, the usual way to mark a gap, and the numbers that are gaps.
    """

    source: Source
    patcher: Patcher
    cells: Callable[[slice, slice], np.ndarray]
    length: int
    added: np.ndarray
    precedes: np.ndarray | None = None
    clocks: list[tuple[TimeColumns, int]] = field(default_factory=list)
    constants: dict[int, pa.Array] = field(default_factory=dict)
    marks: dict[int, str] = field(default_factory=dict)
    codes: dict[int, list[float]] = field(default_factory=dict)
    start: int = 0

    def next(self, length: int) -> Patch:
        """The patch for the next `length` rows."""
        rows = slice(self.start, self.start + length)
        self.start += length
        if self.start > self.length:
            self.finish()
        new = slice(*np.searchsorted(self.added[ROW], [rows.start, rows.stop]))
        patch, added = Patch(self.cells(rows, new)), self.added[:, new]
        if added.size:
            patch.after = added[ROW] - rows.start
            patch.after -= 0 if self.precedes is None else self.precedes[new]
            patch.keys = {at: cells.take(added[SERIES]) for at, cells in self.constants.items()}
            for time, shift in self.clocks:
                patch.keys |= time.write(added[INSTANT] + added[OFFSET] + shift, added[OFFSET])
        return patch

    def finish(self) -> None:
        if self.start != self.length:
            raise DataError("the file changed while it was being filled; fill a copy of it")


def clocks(times: Sequence[TimeColumns], sample: Chunk) -> Iterator[tuple[TimeColumns, int]]:
    """The time, and each other time that keeps a fixed distance from it, with that distance."""
    main, *others = times
    ours = main.read(sample)
    for other in others:
        theirs = other.read(sample)
        shifts = np.unique((theirs.micros - ours.micros)[ours.valid])
        if len(shifts) == 1 and theirs.valid[ours.valid].all():
            yield other, shifts[0]
    yield main, 0


def constants(source: Source, columns: Iterable[int], keys: Rows) -> dict[int, pa.Array]:
    """Those of these columns that never change within a series, with each series' cell."""
    types = source.types
    firsts: dict[int, pa.Array | None] = dict.fromkeys(
        column for column in columns if column not in types or not pa.types.is_nested(types[column])
    )
    start = known = 0
    for chunk in source.chunks() if firsts else ():
        series = keys[start : start + len(chunk.places)][:, SERIES]
        start += len(series)
        rows = np.flatnonzero(series >= 0)
        numbers, leads = np.unique(series[rows], return_index=True)
        new = rows[leads[numbers >= known]]
        known += len(new)
        for column, cells in list(firsts.items()):
            here = chunk.column(column)
            cells = here.take(new) if cells is None else pa.concat_arrays([cells, here.take(new)])
            firsts[column] = cells
            if not here.take(rows).equals(cells.take(series[rows])):
                del firsts[column]
    return firsts
