"""Which columns hold the time, and in what form."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kerasimpute.core.steps import DAY, SECOND
from kerasimpute.errors import DataError, Message, Setting
from kerasimpute.tables.inference.cells.numbers import decimals_of
from kerasimpute.tables.inference.cells.roles import words_of
from kerasimpute.tables.inference.time.columns import JoinedColumns, TimeColumns
from kerasimpute.tables.inference.time.dates import (
    AmbiguousDates,
    check_format,
    date_part,
    looks_like_date,
    read_alone,
)
from kerasimpute.tables.inference.time.frequency import months_in
from kerasimpute.tables.inference.time.keys import series_columns
from kerasimpute.tables.inference.time.parts import (
    CLOCK,
    LONGEST_TIME,
    Count,
    Date,
    Field,
    Nanoseconds,
    Part,
    TimeOfDay,
    Typed,
    Zone,
    numbers_in,
)
from kerasimpute.tables.inference.time.zones import offset_of
from kerasimpute.tables.options import ReadOptions, find_columns
from kerasimpute.tables.source import Chunk, Source, as_text

_DATED_NAME = r"(.* )?(date|time|datetime|timestamp|epoch|datum|zeit|fecha|yyyymmdd\w*)( .*)?|ts"
_COUNT_NAME = (
    r"(elapsed |unix )?(date|time|datetime|timestamp|timestep|epoch|step|ts|t|seconds)"
    r"( (step|stamp|s|sec|seconds|ms|us|ns|min|h|utc|unix))?"
)
_DATE_LIKE = r"\d:\d\d|(?<!\d)(19|20)\d\d(?!\d)|\d[-/.]\d\d?[-/.]\d"
_NANOS = r"1\d{18}|\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d\.\d{7,9}Z?"
_SPREADSHEET_EPOCH = -25_569 * DAY  # 30 December 1899
_FIELD_NAMES = {
    "year": r"year|yr|yy|yyyy|jahr",
    "month": r"month|mon|mo|mm|monat",
    "day": r"day|dd|dy|da|tag",
    "doy": r"doy|jday|yday|day of year|julian day",
    "hour": r"hour|hr|hh|stunde|hhmm|hour minute|time",
    "minute": r"minute|min|mi|mn|mm",
    "second": r"second|sec|ss",
}


def is_time_name(name: str) -> bool:
    return name != "T" and bool(re.fullmatch(f"{_DATED_NAME}|{_COUNT_NAME}", words_of(name[:200])))


def find_times(
    source: Source, sample: Chunk, options: ReadOptions, readings: Sequence[str]
) -> list[TimeColumns]:
    """The table's time, if it has one, and then any other columns that tell the time as well."""
    if tuple(options.time) == ("none",) and "none" not in source.names:
        return []
    finder = _Finder(source, sample, options)
    named = find_columns(options.time, source.names, "time")
    taken = named + series_columns(source, options)
    if options.time_format:
        check_format(options.time_format)
    wanted = set(readings)
    free = [at for at, name in enumerate(source.names) if at not in taken and name not in wanted]
    if named:
        times = [finder.named(named, free), *finder.dated(free, strict=False)]
    else:
        times = sorted(finder.dated(free, strict=True), key=finder.distinct, reverse=True)
        if not times or finder.distinct(times[0]) == 1:
            times = sorted([*times, *finder.undated(free)], key=finder.distinct, reverse=True)
    if options.time_format and not times:
        raise DataError(f"no column has times of the format {options.time_format!r}")
    return [finder.refined(time) for time in times[:1]] + times[1:]


def unread_times(source: Source, sample: Chunk, columns: Iterable[int]) -> Iterator[Message]:
    """A remark on each of these carried columns that seems to hold times."""
    finder = _Finder(source, sample, ReadOptions())
    for column in columns:
        name, example = source.names[column], finder.example(column)
        if example and (is_time_name(name) or re.search(_DATE_LIKE, example)):
            yield Message(
                f"{name} ({example!r}) is not read as the time, so absent rows go unnoticed; give ",
                Setting("time", name),
                " and its format with ",
                Setting("time_format"),
            )


class _Finder:
    def __init__(self, source: Source, sample: Chunk, options: ReadOptions) -> None:
        self.source, self.sample, self.options = source, sample, options

    def distinct(self, time: TimeColumns) -> int:
        times = time.read(self.sample)
        return len(np.unique(times.micros[times.valid]))

    def refined(self, time: TimeColumns) -> TimeColumns:
        """Allow for parts of a second, and for midnights with the date of the day that they end."""
        column, *others = time.parts
        after = max(time.parts) + 1
        is_ms = re.fullmatch(
            "ms|msec|milliseconds?", "".join(self.source.names[after:][:1]).lower()
        )
        if (
            is_ms
            and not (time.per_unit or self.options.series)
            and self.distinct(time) < len(self.sample.places)
            and (field := self._field("ms", after))
        ):
            return replace(time, parts=time.parts | {after: field})
        kind, example = self.source.types.get(column, pa.string()), self.example(column)
        if not others and (getattr(kind, "unit", "") == "ns" or re.fullmatch(_NANOS, example)):
            part, cells = Nanoseconds(kind, example), self.sample.column(column)
            times = read_alone(part, cells)
            counts = np.unique(times.micros[times.valid])
            jumps = np.diff(counts)
            if (jumps % 1000).any() and np.median(jumps) < 1e6:
                return TimeColumns({column: replace(part, origin=int(counts[0]))}, 1e9)
            if isinstance(time.parts[column], Typed) and len(counts) and not (jumps % 1000).any():
                time = replace(time, parts={column: Typed(kind, int(counts[0] % 1000))})
        if time.per_unit or time.is_dateless or isinstance(time, JoinedColumns):
            return time
        times = time.read(self.sample)
        walls = times.micros[times.valid]
        falls = np.flatnonzero(np.diff(walls) < 0)
        midnights = np.flatnonzero(walls[1:] % DAY == 0)
        wraps = len(falls) and np.array_equal(falls, midnights)
        if wraps and (np.diff(walls + DAY * (walls % DAY == 0)) >= 0).all():
            notes = (*time.notes, "00:00 is read as the end of the day whose date it has")
            return replace(time, ends_day=True, wraps=True, notes=notes)
        return time

    def named(self, columns: list[int], free: list[int]) -> TimeColumns:
        """The time in the columns that the `time` setting names."""
        found = [*self._joined(columns)] or [*self.dated(columns, strict=True, named=True)]
        if len(columns) > 1:
            in_order = [name for name in _FIELD_NAMES if name != "doy"]
            found += self._from_fields(dict(zip(in_order, columns, strict=False)), columns, True)
        else:
            found += self.undated(columns, named=True)
        for time in found:
            if set(time.parts) == set(columns):
                return self._with_zone(time, free)
        format = self.options.time_format
        raise DataError(
            f"{' '.join(map(self.example, columns))!r} in "
            f"{', '.join(self.source.names[column] for column in columns)} ",
            f"does not have the format {format!r}"
            if format
            else Message("is no date or number; give its format with ", Setting("time_format")),
        )

    def _joined(self, columns: list[int]) -> Iterator[TimeColumns]:
        """Several columns, if the stated format has a piece for each and reads them."""
        pieces = (self.options.time_format or "").split()
        sizes = [len(self.example(column).split()) for column in columns]
        if len(columns) < 2 or len(pieces) != sum(sizes):
            return
        ends = np.cumsum(sizes)
        formats = {
            at: " ".join(pieces[end - size : end])
            for at, size, end in zip(columns, sizes, ends, strict=True)
        }
        bare = [
            at
            for at, format in formats.items()
            if re.fullmatch("(%[mdjHMS])+", format) and not self._has(at, r"^0\d")
        ]
        hour = next((at for at, format in formats.items() if format.startswith("%H")), None)
        ends_day = (
            hour is not None and self._has(hour, r"^24(:?00)*$") and not self._has(hour, "^0[0:]*$")
        )
        parts: dict[int, Part] = {at: Date(format) for at, format in formats.items()}
        time = JoinedColumns(parts, ends_day=ends_day, bare=tuple(bare))
        if time.read(self.sample).valid.mean() > 0.5:
            yield time

    def dated(self, columns: list[int], strict: bool, named: bool = False) -> Iterator[TimeColumns]:
        """Each way in which these columns give dates. `strict` stops if the first is ambiguous."""
        fields = self._fields(columns)
        for column in columns:
            try:
                found = self._date_in(column, named)
            except AmbiguousDates:
                if strict:
                    raise
                continue
            if found:
                strict = False
                yield self._with_zone(self._with_clock(found, columns, fields, named), columns)
        for time in self._from_fields(fields, columns, named):
            alone = len(time.parts) == 1 and not (named or self.options.series)
            # A year that stands for many rows on end is no time, but one that starts again is.
            moves = np.diff(time.read(self.sample).micros) != 0
            if not alone or not len(moves) or moves.mean() > 0.5:
                yield self._with_zone(time, columns)

    def undated(self, columns: list[int], named: bool = False) -> Iterator[TimeColumns]:
        """Each of these columns that gives the time as one number, or as a time of day."""
        for column in columns:
            name = self.source.names[column]
            format = self.options.time_format or ""
            stated = format.startswith(("%H", "%I")) and (named or is_time_name(name))
            stated |= column in self.source.labels and ":" in self.example(column)
            if not (
                named
                or stated
                or (is_time_name(name) and re.fullmatch(_COUNT_NAME, words_of(name)))
            ):
                continue
            clock = self._clock(
                column, len(format) if stated and format[::2].strip("%") == "" else 0
            )
            if clock and (stated or clock.digits or ":" in clock.example):
                yield TimeColumns({column: clock})
                continue
            if format:
                continue
            values = self._numbers(column)
            known = values[np.isfinite(values)]
            rises = np.diff(known)
            ordered = max(np.sum(rises >= 0), np.sum(rises <= 0)) >= 0.7 * len(rises)
            # A temperature may be called `t` too, but has gaps or goes up and down.
            sure = len(name) > 2 or (len(known) == len(values) and _evenly_spaced(rises))
            if len(known) > len(values) / 2 and (named or (ordered and sure)):
                yield self._count(column, known)

    def _count(self, column: int, values: np.ndarray) -> TimeColumns:
        least, most = self._decimals(column)
        for micros in (SECOND, 1e3, 1, 1e-3):
            if 3e8 < values.min() * micros / SECOND <= values.max() * micros / SECOND < 4.2e9:
                return TimeColumns({column: Count(micros, self.source.decimal, least)})
        name = words_of(self.source.names[column])
        days = np.unique(values)
        if 25_000 < days[0] <= days[-1] < 60_000 and (
            "date" in name or ("time" in name and most > 4) or _follows_calendar(days)
        ):
            count = Count(DAY, self.source.decimal, least, max(most, 6), _SPREADSHEET_EPOCH)
            return TimeColumns({column: count})
        room = 14 - len(str(int(np.abs(values).max())))
        per_unit = 10.0 ** max(0, min(max(most + 3, 6), room))
        return TimeColumns(
            {column: Count(per_unit, self.source.decimal, least, round(np.log10(per_unit)))},
            per_unit,
        )

    def _date_in(self, column: int, named: bool) -> TimeColumns | None:
        kind = self.source.types.get(column, pa.string())
        if pa.types.is_timestamp(kind) or pa.types.is_date(kind):
            return TimeColumns({column: Typed(kind)})
        if pa.types.is_duration(kind):
            called_so = (
                named or column in self.source.labels or is_time_name(self.source.names[column])
            )
            return TimeColumns({column: Typed(kind)}) if called_so else None
        example = self.example(column)
        called = named or re.fullmatch(_DATED_NAME, words_of(self.source.names[column]))
        called = called or re.fullmatch(r"(19|20)\d\d[01]\d[0-3]\d([0-2]\d)(\d\d){0,2}", example)
        compact = re.fullmatch(r"\d{6}|\d{8}([ T_:-]?(\d\d){1,3}Z?)?", example)
        format = self.options.time_format or ""
        if (
            looks_like_date(example)
            or (compact and (called or (column == 0 and len(example) >= 8)))
            or (
                re.search("%[dmyYbBj]", format)
                and (called or column == 0 or not _is_number(example))
            )
        ):
            part, notes = date_part(self.source, self.sample, column, self.options.time_format)
            if part:
                ends_day = self._has(column, r"[ T]24:00|^\d{8}[ T_:-]?24(00)*$")
                return TimeColumns({column: part}, ends_day=ends_day, notes=notes)
        return None

    def _with_clock(
        self, time: TimeColumns, columns: list[int], fields: dict[str, int], named: bool
    ) -> TimeColumns:
        """Join the time of day, from another column or several, to dates that have none."""
        days = time.read(self.sample)
        if ((days.micros[days.valid] % DAY) != 0).any():
            return time
        repeats = named or self.distinct(time) < max(days.valid.sum(), 2)
        parts: dict[int, Part] = {}
        for column in sorted(
            set(columns) - set(time.parts), key=lambda at: (at < max(time.parts), at)
        ):
            name = self.source.names[column]
            called = (
                is_time_name(name) or column == fields.get("hour") or not np.isnan(offset_of(name))
            )
            beside = repeats and column == max(time.parts) + 1
            digits = self._digits(column) if repeats and (called or named) else 0
            clock = self._clock(column, digits) if called or beside or named else None
            if clock and (re.search(r":|\..*\.", clock.example) or (clock.digits and repeats)):
                parts = {column: clock}
                break
        if not parts and (repeats or len(time.parts) > 1):
            for name in ("hour", "minute", "second"):
                if name not in fields or not (field := self._field(name, fields[name])):
                    break
                parts[fields[name]] = field
        ends_day = any(
            (read_alone(part, self.sample.column(at)).micros == DAY).any()
            for at, part in parts.items()
        )
        return replace(
            time, parts=_finest_last(time.parts | parts), ends_day=ends_day or time.ends_day
        )

    def _clock(self, column: int, digits: int = 0) -> TimeOfDay | None:
        """A column of times of day. Bare numbers need their `digits`, or must step like a clock."""
        texts = [text for text in self._text(column)[:2000].to_pylist() if 0 < len(text) < 30]
        example = min(
            texts, key=lambda text: (not re.fullmatch(rf"{CLOCK}|\d+", text), len(text)), default=""
        )
        if example.isdigit():
            clock = TimeOfDay(example, digits=digits or self._digits(column))
        elif re.fullmatch(CLOCK, example):
            clock = TimeOfDay(example)
        else:
            return None
        times = read_alone(clock, self.sample.column(column))
        if not example.isdigit():
            return clock if times.valid.mean() > 0.7 else None
        values = self._numbers(column)
        if not clock.digits or (times.valid != np.isfinite(values)).any():
            return None
        # 0850 and 0900 are as near as 0840 and 0850, though the numbers are not.
        as_clock = _commonest(np.diff(times.micros[times.valid]) % DAY)
        evener = as_clock > _commonest(np.diff(values[times.valid]))
        return clock if digits or evener or self._has(column, r"^0[1-9]\d\d$") else None

    def _digits(self, column: int) -> int:
        """4 if a column's numbers could be HHMM, 6 if HHMMSS, and 0 if they are hours at most."""
        largest = np.nanmax(self._numbers(column), initial=0)
        if largest > 2400 or self._has(column, r"^\d{6}$"):
            return 6
        return 4 if largest > 24 or self._has(column, r"^\d{4}$") else 0

    def _with_zone(self, time: TimeColumns, columns: list[int]) -> TimeColumns:
        if time.per_unit or time.read(self.sample).offset is not None:
            return time
        for column in columns:
            label = self.example(column)
            called = re.search(
                r"\b(tz|zone|timezone|offset)\b", words_of(self.source.names[column])
            )
            is_zone = re.fullmatch(r"[A-Z]{3}.*|.*:.*", label) and not np.isnan(offset_of(label))
            if is_zone and (called or column == max(time.parts) + 1):
                return replace(time, parts=time.parts | {column: Zone({})})
        return time

    def _fields(self, columns: list[int]) -> dict[str, int]:
        """The columns whose names are fields of the calendar. A second `mm` is the minute."""
        fields: dict[str, int] = {}
        for column in columns:
            spelt = self.source.names[column].lower()
            for name, pattern in _FIELD_NAMES.items():
                if name not in fields and re.fullmatch(pattern, words_of(spelt)):
                    fields[name] = column
                    break
        return fields

    def _from_fields(
        self, fields: dict[str, int], columns: list[int], named: bool
    ) -> Iterator[TimeColumns]:
        if "day" in fields and "month" not in fields:
            fields = {"doy": fields["day"], **fields}
        by_month = "month" in fields and ("day" in fields or "doy" not in fields)
        parts: dict[int, Part] = {}
        for name in ("year", "month", "day") if by_month else ("year", "doy"):
            if name not in fields or not (field := self._field(name, fields[name])):
                break
            parts[fields[name]] = field
        if len(parts) == (3 if by_month else 2):
            yield self._with_clock(
                TimeColumns(parts), columns, fields, named and len(columns) > len(parts)
            )
        elif parts:
            yield TimeColumns(parts)

    def _field(self, name: str, column: int) -> Field | None:
        values = self._numbers(column)
        lengths = pc.binary_length(self._text(column)).to_numpy()[~np.isnan(values)]
        if not len(lengths):
            return None
        padded = self._has(column, r"^0\d")
        digits = int(lengths.min()) if padded or name in ("year", "minute", "second") else 1
        field = Field(name, self.source.decimal, digits, self._decimals(column)[0])
        return field if read_alone(field, self.sample.column(column)).valid.mean() > 0.6 else None

    def _decimals(self, column: int) -> tuple[int, int]:
        known = np.isfinite(self._numbers(column))
        places = decimals_of(self._text(column), self.source.decimal)[known]
        return int(places.min()), min(int(places.max()), 9)

    def _numbers(self, column: int) -> np.ndarray:
        return numbers_in(self._text(column), self.source.decimal)

    def _text(self, column: int) -> pa.Array:
        cells = self.sample.column(column)
        readable = not (pa.types.is_nested(cells.type) or pa.types.is_binary(cells.type))
        return as_text(cells if readable else pa.nulls(len(cells)))

    def example(self, column: int) -> str:
        if self.source.holds_numbers(column):
            return as_text(self.sample.column(column)[:1])[0].as_py()
        return next(filter(None, self._text(column)[:50].to_pylist()), "")[:LONGEST_TIME]

    def _has(self, column: int, pattern: str) -> bool:
        return bool(pc.any(pc.match_substring_regex(self._text(column), pattern)).as_py())


def _finest_last(parts: dict[int, Part]) -> dict[int, Part]:
    column, last = list(parts.items())[-1]
    return parts | {column: replace(last, finest=True)} if isinstance(last, Field) else parts


def _is_number(text: str) -> bool:
    return bool(re.fullmatch(r"[-+]?\d*([.,]\d*)?", text))


def _commonest(jumps: np.ndarray) -> int:
    return int(np.unique(jumps[jumps != 0], return_counts=True)[1].max(initial=0))


def _follows_calendar(days: np.ndarray) -> bool:
    """Whether a spreadsheet's day numbers would be months, or weekdays."""
    weekdays = len(days) > 7 and (days // 1 % 7 > 1).all() and np.median(np.diff(days)) <= 1
    return len(days) > 3 and bool(months_in(np.diff(days) * DAY) or (weekdays and np.ptp(days) > 7))


def _evenly_spaced(rises: Sequence[float] | np.ndarray) -> bool:
    moves = np.asarray(rises)[np.asarray(rises) != 0]
    return bool(len(moves)) and np.mean(np.isclose(moves, np.median(moves), rtol=0.1)) > 0.6
