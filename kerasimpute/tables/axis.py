"""The time axis of a table's charts."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

import numpy as np

from kerasimpute.core.panel import Panel, Rows
from kerasimpute.core.rows import new_rows, put, slices, take
from kerasimpute.core.steps import MINUTE, SECOND
from kerasimpute.tables.description import Description
from kerasimpute.tables.inference.time.grid import POSITION, Grid
from kerasimpute.tables.inference.time.keys import INSTANT, NO_SERIES, OFFSET, SERIES


@dataclass(frozen=True)
class TimeAxis:
    """Where each row of a panel lies along a chart.

    Attributes:
        kind: Dates, times of day alone, plain numbers, or rows counted from 1 in each series.
        values: For dates and times of day, `Panel.clock`. For numbers, the table's own.
        label: The zone of dates, or what the numbers are.
    """

    kind: Literal["date", "clock", "number", "row"] = "row"
    values: Rows | None = None
    label: str = "row"

    @classmethod
    def of(cls, grid: Grid, panel: Panel, description: Description) -> TimeAxis:
        time = grid.reader.time
        # A typical meteorological year joins months of different years, so its rows are counted.
        if not time or grid.survey.typical_year:
            return cls()
        if not time.per_unit:
            return cls("clock" if time.is_dateless else "date", panel.clock, _zone(grid))
        numbers = new_rows(len(panel.values), None)
        for rows in slices(len(grid.keys), 4):
            at = grid.positions(rows)
            put(numbers, at[at >= 0], grid.keys[rows][at >= 0, INSTANT] / time.per_unit)
        put(numbers, grid.added[POSITION], grid.added[INSTANT] / time.per_unit)
        name = " + ".join(description.time)
        return cls("number", numbers, name if time.is_number else f"seconds from {time.spell(0)}")

    def at(self, rows: np.ndarray, edges: np.ndarray) -> np.ndarray:
        """Where these rows of a panel with these `edges` lie: as datetime64, or as numbers."""
        if self.values is None:
            return rows - edges[np.searchsorted(edges, rows, side="right") - 1] + 1
        times = take(self.values, rows)
        return times if self.kind == "number" else np.rint(times * SECOND).astype("datetime64[us]")


def _zone(grid: Grid) -> str:
    """The axis label for dates: the stated zone, or the UTC offsets that the rows have."""
    reader, keys = grid.reader, grid.keys
    if reader.is_naive:
        return "no zone given"
    if reader.zone and not reader.has_offsets and reader.time and not reader.time.is_epoch:
        return reader.zone
    chunks = (keys[rows] for rows in slices(len(keys), 4))
    found = [np.unique(chunk[chunk[:, SERIES] != NO_SERIES, OFFSET]) for chunk in chunks]
    return " or ".join(
        f"UTC{'-' if at < 0 else '+'}{abs(at) // 60:02}:{abs(at) % 60:02}" if at else "UTC"
        for at in np.unique(np.concatenate(found)) // MINUTE
    )
