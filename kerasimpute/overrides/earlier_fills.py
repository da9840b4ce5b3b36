"""The fills of an earlier run, which stand for as long as their gap keeps its ends."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from kerasimpute.core.gaps import neighbours
from kerasimpute.core.outcomes import Outcome
from kerasimpute.core.panel import Fills, Panel
from kerasimpute.core.rows import put, slices, take
from kerasimpute.core.wording import series_name
from kerasimpute.errors import DataError, Setting
from kerasimpute.tables import Table
from kerasimpute.tables.inference.cells.numbers import parse_numbers
from kerasimpute.tables.layouts.flagged import FILLED
from kerasimpute.tables.patches import FLAG, LOWER, REASON, UPPER
from kerasimpute.tables.source import as_text


@dataclass(frozen=True)
class EarlierFills:
    """One column's, at the `rows` of today's panel.

    Attributes:
        arrays: Their `values`, and the `lower` and `upper` ends if those were written.
        reasons: The text of their `<column>_reason`, if that was written.
        stands: Whether each one's gap still lies between the same two readings.
    """

    column: int
    rows: np.ndarray
    arrays: dict[str, np.ndarray]
    reasons: pa.Array | None
    stands: np.ndarray


def flagged_rows(table: Table, reading: str) -> np.ndarray | None:
    """A mask of the panel's rows in which a run flagged this reading as a fill."""
    if (cells := _added_column(table, reading, FLAG)) is None:
        return None
    return pc.is_in(pc.utf8_lower(as_text(cells)), pa.array(FILLED)).to_numpy(False)


def earlier_fills(
    earlier: Table, table: Table, panel: Panel, clean: bool
) -> Iterator[EarlierFills]:
    """Those in the table `earlier`, for today's `table` and its judged `panel`."""
    places = _keys(earlier).get_indexer(_keys(table))
    rows, places = np.flatnonzero(places >= 0), places[places >= 0]
    if not len(rows):
        return
    for column, name in enumerate(panel.columns):
        if name in panel.context or name not in earlier.panel.columns:
            continue
        then = np.full(len(panel.values), np.nan)
        then[rows] = _column(earlier.panel, earlier.panel.columns.index(name))[places]
        if (flags := flagged_rows(earlier, name)) is None:
            if np.isnan(then).all():
                continue
            raise DataError(
                f"it does not flag the fills of {name}; write it with ", Setting("flags", True)
            )
        is_fill = flags[places] & ~np.isnan(then[rows])
        filled, sources = rows[is_fill], places[is_fill]
        arrays, then[filled] = {"values": then[filled]}, np.nan
        for end, suffix in (("lower", LOWER), ("upper", UPPER)):
            if (cells := _added_column(earlier, name, suffix)) is not None:
                decimal = earlier.grid.reader.source.decimal
                arrays[end] = _numbers(cells.take(sources), decimal)
        reasons = _added_column(earlier, name, REASON)
        now = _column(panel, column, valid=clean)
        ends_then, ends_now = (_ends(readings, filled, panel) for readings in (then, now))
        same_ends = np.isclose(ends_then, ends_now, rtol=1e-12, atol=0, equal_nan=True)
        yield EarlierFills(
            column,
            filled,
            arrays,
            None if reasons is None else as_text(reasons.take(sources)),
            same_ends.all(axis=0) & np.isnan(now[filled]),
        )


def add_earlier_fills(given: Fills, earlier: EarlierFills) -> None:
    """Write those that stand into `given`, except where the owner has chosen another fill."""
    assert given.outcomes is not None
    rows = earlier.rows[earlier.stands]
    is_free = take(given.outcomes, rows)[:, earlier.column] == Outcome.UNCHANGED
    found = {name: array[earlier.stands][is_free] for name, array in earlier.arrays.items()}
    for name, values in (found | {"outcomes": Outcome.EARLIER_FILL}).items():
        if name in given.arrays:
            part = take(given.arrays[name], rows[is_free])
            part[:, earlier.column] = values
            put(given.arrays[name], rows[is_free], part)


def _added_column(table: Table, reading: str, suffix: str) -> pa.Array | None:
    name = (table.description.value or reading) + suffix
    return table.carried(name, reading) if name in table.grid.reader.source.names else None


def _numbers(cells: pa.Array, decimal: str | None) -> np.ndarray:
    if pa.types.is_floating(cells.type):
        return cells.cast(pa.float64()).to_numpy(zero_copy_only=False)
    return parse_numbers(as_text(cells), decimal)[0]


def _keys(table: Table) -> pd.MultiIndex:
    """Each row's series and time, and a count that tells apart an hour that the clocks repeat."""
    panel = table.panel
    names = np.repeat([*map(series_name, panel.series)], np.diff(panel.edges))
    times = table.time_axis().at(np.arange(len(panel.values)), panel.edges)
    keys = pd.DataFrame({"series": names, "time": times})
    return pd.MultiIndex.from_frame(keys.assign(repeat=keys.groupby([*keys]).cumcount()))


def _column(panel: Panel, column: int, valid: bool = False) -> np.ndarray:
    read = panel.valid if valid else panel.values.__getitem__
    spans = slices(len(panel.values), len(panel.columns))
    return np.concatenate([read(rows)[:, column] for rows in spans])


def _ends(readings: np.ndarray, rows: np.ndarray, panel: Panel) -> np.ndarray:
    """`[4, cell]`: the row and value of the reading before each cell and after it, or NaN."""
    series = np.searchsorted(panel.edges, rows, "right")
    ends = []
    for nearest in neighbours(~np.isnan(readings)[:, None]):
        at = nearest[rows, 0]
        inside = (at >= panel.edges[series - 1]) & (at < panel.edges[series])
        ends += [np.where(inside, one, np.nan) for one in (at, readings.take(at, mode="clip"))]
    return np.array(ends)
