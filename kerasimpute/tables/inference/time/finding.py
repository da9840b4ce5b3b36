"""Which columns hold the time, and how they are put together."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice

import numpy as np

from kerasimpute.core.steps import DAY
from kerasimpute.errors import DataError, Message, Setting
from kerasimpute.tables.inference.time.candidate import LONGEST_NAME, Candidate
from kerasimpute.tables.inference.time.columns import JoinedColumns, TimeColumns
from kerasimpute.tables.inference.time.dates import AmbiguousDates, check_format, read_alone
from kerasimpute.tables.inference.time.keys import series_columns
from kerasimpute.tables.inference.time.parts import Date, Field, Nanoseconds, Part, Typed, Zone
from kerasimpute.tables.inference.time.zones import offset_of
from kerasimpute.tables.options import ReadOptions, find_columns
from kerasimpute.tables.source import Chunk, Source

_DATE_LIKE = r"\d:\d\d|(?<!\d)(19|20)\d\d(?!\d)|\d[-/.]\d\d?[-/.]\d"
_NANOS = r"1\d{18}|\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d\.\d{7,9}Z?"
FIELD_NAMES = {
    "year": r"year|yr|yy|yyyy|jahr",
    "month": r"month|mon|mo|mm|monat",
    "day": r"day|dd|dy|da|tag",
    "doy": r"doy|jday|yday|day of year|julian day",
    "hour": r"hour|hr|hh|stunde|hhmm|hour minute|time",
    "minute": r"minute|min|mi|mn|mm",
    "second": r"second|sec|ss",
    "ms": r"ms|msec|milliseconds?",
}
Columns = Sequence[Candidate]
Fields = dict[str, Candidate]


def find_times(
    source: Source, sample: Chunk, options: ReadOptions, readings: Sequence[str]
) -> list[TimeColumns]:
    """The table's time, if it has one, and then any other columns that tell the time as well."""
    if tuple(options.time) == ("none",) and "none" not in source.names:
        return []
    if format := options.time_format:
        check_format(format)
    finder, named = _Finder(sample, options), find_columns(options.time, source.names, "time")
    taken = {*readings, *(source.names[at] for at in named + series_columns(source, options))}
    free = [
        Candidate(source, sample, at) for at, name in enumerate(source.names) if name not in taken
    ]
    columns = [Candidate(source, sample, at, named=True) for at in named]
    if named:
        times = [finder.with_zone(finder.named(columns), free), *finder.dated(free, strict=False)]
    else:
        times = sorted(finder.dated(free, strict=True), key=finder.distinct, reverse=True)
        if not times or finder.distinct(times[0]) == 1:
            times += filter(None, (column.as_undated(format) for column in free))
            times.sort(key=finder.distinct, reverse=True)
    if format and not times:
        raise DataError(f"no column has times of the format {format!r}")
    return [finder.refined(time, columns + free) for time in times[:1]] + times[1:]


def unread_times(source: Source, sample: Chunk, carried: Iterable[int]) -> Iterator[Message]:
    """A note on each of these unused columns that looks like a time."""
    for column in (Candidate(source, sample, at) for at in carried):
        if column.example and (column.has_time_name or re.search(_DATE_LIKE, column.example)):
            yield Message(
                f"{column.name} ({column.example!r}) is not read as the time; to read it, give ",
                *(Setting("time", column.name), " and its format with ", Setting("time_format")),
            )


class _Finder:
    """Combines candidate columns into times, judging by a sample of the rows."""

    def __init__(self, sample: Chunk, options: ReadOptions) -> None:
        self.sample, self.format, self.has_series = sample, options.time_format, options.series

    def wall_times(self, time: TimeColumns) -> np.ndarray:
        times = time.read(self.sample)
        return times.micros[times.valid]

    def distinct(self, time: TimeColumns) -> int:
        return len(np.unique(self.wall_times(time)))

    def named(self, columns: Columns) -> TimeColumns:
        """The time in the columns that the `time` setting names."""
        found = [*self._joined(columns)] or [*self.dated(columns, strict=True)]
        if len(columns) > 1:
            in_order = [name for name in FIELD_NAMES if name != "doy"]
            found += self._from_fields(dict(zip(in_order, columns, strict=False)), columns)
        for time in [*found, columns[0].as_undated(self.format)]:
            if time and len(time.parts) == len(columns):
                return time
        cells, names = " ".join(one.example for one in columns), [one.name for one in columns]
        cure = Message("is no date or number; give its format with ", Setting("time_format"))
        reason = f"does not have the format {self.format!r}" if self.format else cure
        raise DataError(f"{cells!r} in {', '.join(names)} ", reason)

    def dated(self, columns: Columns, strict: bool) -> Iterator[TimeColumns]:
        """Each way in which these columns give dates.

        With `strict`, an ambiguous order of day and month raises, unless dates were found before.
        """
        fields, undated = _fields(columns), list(columns)
        for column in columns:
            try:
                if found := column.as_date(self.format):
                    strict = False
                    undated.remove(column)  # or a timestamp named `time` is taken for the hour
                    yield self.with_zone(self._with_clock(found, columns, fields), columns)
            except AmbiguousDates:
                if strict:
                    raise
        for time in self._from_fields(_fields(undated), undated):
            alone = len(time.parts) == 1 and not (columns[0].named or self.has_series)
            # A year column alone is the time only if it changes on most rows.
            moves = np.diff(self.wall_times(time)) != 0
            if not alone or not len(moves) or moves.mean() > 0.5:
                yield self.with_zone(time, columns)

    def with_zone(self, time: TimeColumns, columns: Columns) -> TimeColumns:
        """Add a column of UTC offsets or zone abbreviations to a time that has no zone."""
        for column in columns:
            label, called = (
                column.example,
                re.search(r"\b(tz|zone|timezone|offset)\b", column.words),
            )
            is_zone = re.fullmatch(r"[A-Z]{3}.*|.*:.*", label) and not np.isnan(offset_of(label))
            if is_zone and (called or column.at == max(time.parts) + 1):
                zoneless = not time.per_unit and time.read(self.sample).offset is None
                return replace(time, parts=time.parts | {column.at: Zone({})}) if zoneless else time
        return time

    def refined(self, time: TimeColumns, columns: Columns) -> TimeColumns:
        """Allow for nanoseconds, a column of milliseconds, and 00:00 written for 24:00."""
        one, *others = [column for column in columns if column.at in time.parts]
        has_nanos = getattr(one.type, "unit", "") == "ns" or re.fullmatch(_NANOS, one.example)
        if has_nanos and not others:
            time = self._with_nanoseconds(time, one)
        if time.per_unit or time.is_dateless or isinstance(time, JoinedColumns):
            return time
        wall, ms = self.wall_times(time), _fields(columns).get("ms")
        beside = ms and ms.at == max(time.parts) + 1 and not self.has_series
        if ms and beside and not np.diff(wall).all() and (field := ms.as_field("ms")):
            return replace(time, parts=time.parts | {ms.at: field})
        # If time runs backwards at every midnight and nowhere else, 00:00 means 24:00.
        falls, midnights = np.diff(wall) < 0, wall % DAY == 0
        in_order = (np.diff(wall + DAY * midnights) >= 0).all()
        if falls.any() and in_order and np.array_equal(falls, midnights[1:]):
            notes = (*time.notes, "00:00 is read as the end of the day whose date it has")
            return replace(time, ends_day=True, wraps=True, notes=notes)
        return time

    def _with_nanoseconds(self, time: TimeColumns, column: Candidate) -> TimeColumns:
        """Count in nanoseconds if the step is under a millisecond, and not whole microseconds."""
        part = Nanoseconds(column.type, column.example)
        nanos = np.unique(self.wall_times(TimeColumns({column.at: part})))
        finer = (np.diff(nanos) % 1000).any()
        if finer and np.median(np.diff(nanos)) < 1e6:
            return TimeColumns({column.at: replace(part, origin=int(nanos[0]))}, 1e9)
        if isinstance(time.parts[column.at], Typed) and len(nanos) and not finer:
            return replace(time, parts={column.at: Typed(column.type, int(nanos[0] % 1000))})
        return time

    def _joined(self, columns: Columns) -> Iterator[TimeColumns]:
        """Several columns, if the stated format has a piece for each and reads them."""
        pieces, sizes = (self.format or "").split(), [len(one.example.split()) for one in columns]
        if len(columns) < 2 or not all(sizes) or len(pieces) != sum(sizes):
            return
        rest, parts, bare, ends_day = iter(pieces), dict[int, Part](), [], False
        for column, size in zip(columns, sizes, strict=True):
            parts[column.at] = Date(format := " ".join(islice(rest, size)))
            bare += [column.at] * bool(
                re.fullmatch("(%[mdjHMS])+", format) and not column.has(r"^0\d")
            )
            ends_day |= (
                format[:2] == "%H" and column.has("^24(:?00)*$") and not column.has("^[0:]+$")
            )
        time = JoinedColumns(parts, ends_day=ends_day, bare=tuple(bare))
        if len(self.wall_times(time)) > len(self.sample.places) / 2:
            yield time

    def _from_fields(self, fields: Fields, columns: Columns) -> Iterator[TimeColumns]:
        """A time from columns for the year, month and day, or the year and day of the year."""
        if "day" in fields and "month" not in fields:
            fields = {"doy": fields["day"], **fields}
        by_month = "month" in fields and ("day" in fields or "doy" not in fields)
        names = ("year", "month", "day") if by_month else ("year", "doy")
        if parts := _leading(fields, names):
            time = TimeColumns(parts)
            yield self._with_clock(time, columns, fields) if len(parts) == len(names) else time

    def _with_clock(self, time: TimeColumns, columns: Columns, fields: Fields) -> TimeColumns:
        """Join the time of day, from another column or several, to dates that have none."""
        days, last = self.wall_times(time), max(time.parts)
        if (days % DAY).any():
            return time
        repeats = columns[0].named or len(np.unique(days)) < max(len(days), 2)
        parts: dict[int, Part] = {}
        for column in sorted(columns, key=lambda one: one.at < last):
            beside = repeats and column.at == last + 1
            is_hour = column.named or column is fields.get("hour")
            called = is_hour or column.has_time_name or not np.isnan(offset_of(column.name))
            if column.at not in time.parts and (called or beside):
                clock = column.as_clock(surely=is_hour or (called and beside))
                if clock and (repeats or not clock.digits):
                    parts = {column.at: clock}
                    break
        if not parts and (repeats or len(time.parts) > 1):
            parts = _leading(fields, ("hour", "minute", "second"))
        hours = (read_alone(part, self.sample.column(at)).micros for at, part in parts.items())
        ends_day = time.ends_day or any(DAY in micros for micros in hours)
        parts = time.parts | parts
        at, finest = list(parts.items())[-1]
        if isinstance(finest, Field):
            parts[at] = replace(finest, finest=True)
        return replace(time, parts=parts, ends_day=ends_day)


def _fields(columns: Columns) -> Fields:
    """The columns whose names are fields of the calendar. A second `mm` is the minute."""
    fields: Fields = {}
    for column in columns:
        spelt = " ".join(re.findall(r"[^\W_]+", column.name[:LONGEST_NAME].lower()))
        for name, pattern in FIELD_NAMES.items():
            if name not in fields and re.fullmatch(pattern, spelt):
                fields[name] = column
                break
    return fields


def _leading(fields: Fields, names: Sequence[str]) -> dict[int, Part]:
    """Parts for these fields, from the coarsest, stopping at the first that no column holds."""
    parts: dict[int, Part] = {}
    for name in names:
        if name not in fields or not (field := fields[name].as_field(name)):
            break
        parts[fields[name].at] = field
    return parts
