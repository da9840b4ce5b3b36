"""A table that has been read, and what to change in it so that it comes back filled."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from kerasimpute.core.panel import Fills
from kerasimpute.core.rows import slices, take
from kerasimpute.errors import DataError
from kerasimpute.tables.axis import TimeAxis
from kerasimpute.tables.inference.cells.roles import Role
from kerasimpute.tables.inference.time.grid import POSITION
from kerasimpute.tables.inference.time.keys import INSTANT, OFFSET, ROW, SERIES
from kerasimpute.tables.options import ReadOptions
from kerasimpute.tables.parser import TableParser
from kerasimpute.tables.patches import Patch, Patcher
from kerasimpute.tables.source import Source


class Table:
    """Readings on their time grid (`panel`), and how they were read (`description`)."""

    def __init__(
        self,
        source: Source,
        options: ReadOptions,
        model_columns: Sequence[str] = (),
        model_step: str | None = None,
    ) -> None:
        self._parser = TableParser(source, options, model_columns, model_step)
        self.panel = self._parser.panel
        self.description = self._parser.description

    def positions(self, rows: slice) -> np.ndarray:
        """Where these rows of the table lie in the panel; -1 for those that are left out."""
        return self._parser.grid.positions(rows)

    def time_axis(self) -> TimeAxis:
        return TimeAxis.of(self._parser)

    def decimals(self) -> list[int]:
        """How many decimals each reading's fills are written with; -1 if they are not rounded."""
        return self._parser.patcher(flags=False, interval=False).most.tolist()

    def _edits(self, fills: Fills, flags: bool, added_rows: bool = True) -> Edits:
        parser = self._parser
        patcher = parser.patcher(flags, fills.lower is not None)
        added = parser.grid.added if added_rows else parser.grid.added[:, :0]
        constants = _constants(parser) if added.size else {}
        return Edits(parser, fills, patcher, added, constants)


@dataclass
class Edits:
    """Hands out the patches for a table's rows, from the first to the last."""

    parser: TableParser
    fills: Fills
    patcher: Patcher
    added: np.ndarray
    constants: dict[int, pa.Array]
    start: int = 0

    def next(self, length: int) -> Patch:
        """The patch for the next `length` rows."""
        rows = slice(self.start, self.start + length)
        self.start += length
        if self.start > len(self.parser.grid.keys):
            self.finish()
        added = self.added[:, slice(*np.searchsorted(self.added[ROW], [rows.start, rows.stop]))]
        positions = np.concatenate([self.parser.grid.positions(rows), added[POSITION]])
        patch = Patch(np.full((len(positions), len(self.patcher.columns)), np.nan))
        arrays = self.parser.panel.values, self.fills.values, self.fills.lower, self.fills.upper
        for span in slices(len(positions), len(self.parser.columns)):
            used = positions[span] >= 0 if positions[span].min() < 0 else slice(None)
            parts = [None if at is None else take(at, positions[span][used]) for at in arrays]
            if self.fills.replaces:
                parts[0] = np.where(parts[0] == parts[1], parts[0], np.nan)  # type: ignore[arg-type]
            patch.values[span][used] = self.patcher.patch(*parts, limits=self.fills.limits).values
        for kept, column in self.parser.kept(rows):
            self.patcher.withdraw(patch, kept, self.parser.source.names[column])
        if added.size:
            patch.after = added[ROW] - rows.start
            patch.keys = {at: cells.take(added[SERIES]) for at, cells in self.constants.items()}
            for time, shift in _clocks(self.parser):
                patch.keys |= time.write(added[INSTANT] + added[OFFSET] + shift, added[OFFSET])
        return patch

    def finish(self) -> None:
        if self.start != len(self.parser.grid.keys):
            raise DataError("the file changed while it was being filled; fill a copy of it")


def _clocks(parser: TableParser) -> Iterator[tuple]:
    """The time, and each other time that keeps a fixed distance from it, with that distance."""
    main, *others = parser.times
    times = main.read(parser.sample)
    for other in others:
        theirs = other.read(parser.sample)
        shifts = np.unique((theirs.micros - times.micros)[times.valid])
        if len(shifts) == 1 and theirs.valid[times.valid].all():
            yield other, shifts[0]
    yield main, 0


def _constants(parser: TableParser) -> dict[int, pa.Array]:
    """The carried columns that never change within a series, with each series' cell. No flags."""
    carried = [column for column, role in parser.ignored.items() if role is not Role.FLAG]
    carried += parser.reader.series_columns
    types = parser.source.types
    firsts: dict[int, pa.Array | None] = dict.fromkeys(
        column for column in carried if column not in types or not pa.types.is_nested(types[column])
    )
    start = known = 0
    for chunk in parser.source.chunks() if firsts else ():
        series = parser.grid.keys[start : start + len(chunk.places)][:, SERIES]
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
