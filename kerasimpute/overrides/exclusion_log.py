"""Reads the owner's log of periods whose readings are not to be used."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from kerasimpute.core.wording import listed, series_name
from kerasimpute.errors import DataError, Setting
from kerasimpute.overrides.rejection import Cells
from kerasimpute.tables import ReadOptions, Table
from kerasimpute.tables.files import File
from kerasimpute.tables.formats.frames import FrameSource
from kerasimpute.tables.inference.header import NoData
from kerasimpute.tables.inference.time.keys import INSTANT, OFFSET
from kerasimpute.tables.inference.time.moments import Moment, parse_moment
from kerasimpute.tables.layouts.several import blaming
from kerasimpute.tables.source import Source, as_text

FIELDS = ("column", "start", "end", "reason", "series")  # all but the last are required


@dataclass(frozen=True)
class Period:
    """One line of a log, as text, and its `place` there. An empty field sets no limit."""

    place: str
    column: str
    start: str
    end: str
    reason: str
    series: str = ""


def read_log(log: Any) -> list[Period]:
    """From the path of any table's file, or from a DataFrame."""
    is_frame = isinstance(log, pd.DataFrame)
    name = "the exclusion log" if is_frame else str(log)
    try:
        with blaming(name):
            options = ReadOptions(header_row=None if is_frame else 1)
            source = FrameSource(log, options) if is_frame else File(log).read(options)
            return [] if is_frame and log.empty else list(_periods(source, name))
    except DataError as error:
        if isinstance(error.__context__, NoData):  # a log that has only its names so far
            return []
        raise


def _periods(source: Source, name: str) -> Iterator[Period]:
    places = {field.strip().lower(): at for at, field in enumerate(source.names)}
    if absent := [field for field in FIELDS[:-1] if field not in places]:
        raise DataError(
            f"its first line lacks {listed(absent)}; its columns are column, start, end and "
            "reason, and optionally series"
        )
    fields = [places[field] for field in FIELDS if field in places]
    for chunk in source.chunks():
        columns = (as_text(chunk.column(at)).to_pylist() for at in fields)
        for place, *cells in zip(chunk.places.tolist(), *columns, strict=True):
            if any(cells := [cell.strip() for cell in cells]):
                yield Period(f"{name}, {source.where(place)}", *cells)


def excluded_by(periods: list[Period], table: Table) -> Iterator[Cells]:
    """The cells of each period, both its ends included."""
    if not periods:
        return
    panel, times = table.panel, _Times(table)
    series = {series_name(one): at for at, one in enumerate(panel.series) if one is not None}
    columns = {name: at for at, name in enumerate(panel.columns)}
    for period in periods:
        with blaming(period.place):
            if period.column and period.column not in columns:
                raise DataError(f"{period.column!r} is none of the readings: {listed([*columns])}")
            if period.series and period.series not in series:
                known = (f"the series are {listed([*series])}",)
                cure = known if series else ("name the column of ids with ", Setting("series"))
                raise DataError(f"there is no series {period.series!r}; ", *cure)
            chosen = [series[period.series]] if period.series else range(len(panel.series))
            rows = times.rows_in(period, [range(*panel.edges[at : at + 2]) for at in chosen])
        # Another file's readings are not this table's logger's.
        own = [at for name, at in columns.items() if name in table.description.readings]
        reason = f"excluded: {period.reason}" if period.reason else "excluded"
        yield Cells(rows, [columns[period.column]] if period.column else own, reason)


class _Times:
    """The time of each of a panel's rows, on the wall clock and in UTC."""

    def __init__(self, table: Table) -> None:
        self._reader, rows = table.grid.reader, np.arange(len(table.panel.values))
        if self._reader.time:
            keys = table.grid.panel_keys()
            self._utc, self._wall = keys[INSTANT], keys[INSTANT] + keys[OFFSET]
        else:
            self._utc = self._wall = table.time_axis().at(rows, table.panel.edges)

    def rows_in(self, period: Period, series: list[range]) -> np.ndarray:
        if not (period.start or period.end):
            raise DataError("it has neither a start nor an end; give at least one")
        start, end = (
            text and parse_moment(text, self._reader) for text in (period.start, period.end)
        )
        if start and end and start.is_utc == end.is_utc and start.first > end.last:
            raise DataError(f"it ends ({period.end}) before it starts ({period.start}); swap them")
        found = []
        for rows in series:
            inside = np.ones(len(rows), bool)
            if start:
                inside &= self._axis(start)[rows.start : rows.stop] >= start.first
            if end:
                inside &= self._axis(end)[rows.start : rows.stop] <= end.last
            found.append(rows.start + np.flatnonzero(inside))
        return np.concatenate(found)

    def _axis(self, moment: Moment) -> np.ndarray:
        return self._utc if moment.is_utc else self._wall
