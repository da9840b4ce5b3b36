"""Which columns hold the time, and in what form."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kerasimpute.core.steps import DAY, SECOND
from kerasimpute.errors import DataError
from kerasimpute.tables.inference.cells.numbers import decimals_of
from kerasimpute.tables.inference.cells.roles import words_of
from kerasimpute.tables.inference.time.columns import TimeColumns
from kerasimpute.tables.inference.time.dates import (
    AmbiguousDates,
    date_part,
    looks_like_date,
    read_alone,
)
from kerasimpute.tables.inference.time.parts import (
    CLOCK,
    Count,
    Field,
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
    return name != "T" and bool(re.fullmatch(f"{_DATED_NAME}|{_COUNT_NAME}", words_of(name)))


def find_times(
    source: Source, sample: Chunk, options: ReadOptions, readings: Sequence[str]
) -> list[TimeColumns]:
    """The table's time, if it has one, and then any other columns that tell the time as well."""
    if tuple(options.time) == ("none",) and "none" not in source.names:
        return []
    finder = _Finder(source, sample, options)
    named = find_columns(options.time, source.names, "time")
    taken = named + find_columns([options.series] if options.series else [], source.names, "series")
    wanted = set(readings)
    free = [at for at, name in enumerate(source.names) if at not in taken and name not in wanted]
    if named:
        times = [finder.named(named, free), *finder.dated(free, strict=False)]
    else:
        times = sorted(finder.dated(free, strict=True), key=finder.distinct, reverse=True)
        if not times or finder.distinct(times[0]) == 1:
            times = sorted([*times, *finder.undated(free)], key=finder.distinct, reverse=True)
    if options.time_format and not times:
        raise DataError(f"--time-format: no column has dates like {options.time_format!r}")
    return times


class _Finder:
    def __init__(self, source: Source, sample: Chunk, options: ReadOptions) -> None:
        self.source, self.sample, self.options = source, sample, options

    def distinct(self, time: TimeColumns) -> int:
        times = time.read(self.sample)
        return len(np.unique(times.micros[times.valid]))

    def named(self, columns: list[int], free: list[int]) -> TimeColumns:
        """The time in the columns that `--time` names."""
        found = [*self.dated(columns, strict=True, named=True)]
        if len(columns) > 1:
            in_order = [name for name in _FIELD_NAMES if name != "doy"]
            found += self._from_fields(dict(zip(in_order, columns, strict=False)), [])
        else:
            found += self.undated(columns, named=True)
        for time in found:
            if set(time.parts) == set(columns):
                return self._with_zone(time, free)
        raise DataError(
            f"--time: {' '.join(map(self._example, columns))!r} in "
            f"{', '.join(self.source.names[column] for column in columns)} is no date or number; "
            "give its form with --time-format, such as '%d.%m.%Y %H:%M'"
        )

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
        for time in self._from_fields(fields, columns):
            alone = len(time.parts) == 1 and not (named or self.options.series)
            if not alone or self.distinct(time) > len(self.sample.places) / 2:
                yield self._with_zone(time, columns)

    def undated(self, columns: list[int], named: bool = False) -> Iterator[TimeColumns]:
        """Each of these columns that gives the time as one number, or as a time of day."""
        for column in columns:
            name = self.source.names[column]
            if not (named or (is_time_name(name) and re.fullmatch(_COUNT_NAME, words_of(name)))):
                continue
            if self._looks_like(column, CLOCK) and ":" in self._example(column):
                clock = TimeOfDay(self._example(column))
                if read_alone(clock, self.sample.column(column)).valid.mean() > 0.7:
                    yield TimeColumns({column: clock})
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
        days = "date" in name or ("time" in name and most > 4)
        if days and 25_000 < values.min() <= values.max() < 60_000:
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
        example = self._example(column)
        called = named or re.fullmatch(_DATED_NAME, words_of(self.source.names[column]))
        compact = re.fullmatch(r"\d{6}|\d{8}([ T_-]?(\d\d){1,3}Z?)?", example)
        if (
            looks_like_date(example)
            or (compact and (called or (column == 0 and len(example) >= 8)))
            or (called and self.options.time_format and not self._looks_like(column, CLOCK))
        ):
            part, notes = date_part(self.source, self.sample, column, self.options.time_format)
            if part:
                ends_day = pc.any(pc.match_substring(self._text(column), " 24:00")).as_py()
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
        for column in columns:
            called = is_time_name(self.source.names[column]) or column == fields.get("hour")
            beside = repeats and column == max(time.parts) + 1
            if (called or beside or named) and self._looks_like(column, CLOCK):
                example = min(self._text(column)[:500].to_pylist(), key=_clock_example)
                if re.search(r":|\..*\.", example):
                    parts = {column: TimeOfDay(example)}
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

    def _with_zone(self, time: TimeColumns, columns: list[int]) -> TimeColumns:
        if time.per_unit or time.read(self.sample).offset is not None:
            return time
        for column in columns:
            label = self._example(column)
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

    def _from_fields(self, fields: dict[str, int], columns: list[int]) -> Iterator[TimeColumns]:
        if "day" in fields and "month" not in fields:
            fields = {"doy": fields["day"], **fields}
        by_month = "month" in fields and ("day" in fields or "doy" not in fields)
        parts: dict[int, Part] = {}
        for name in ("year", "month", "day") if by_month else ("year", "doy"):
            if name not in fields or not (field := self._field(name, fields[name])):
                break
            parts[fields[name]] = field
        if len(parts) == (3 if by_month else 2):
            yield self._with_clock(TimeColumns(parts), columns, fields, named=False)
        elif parts:
            yield TimeColumns(parts)

    def _field(self, name: str, column: int) -> Field | None:
        values = self._numbers(column)
        if name == "hour" and np.nanmax(values, initial=0) > 24:
            name = "hhmm"
        lengths = pc.binary_length(self._text(column)).to_numpy()[~np.isnan(values)]
        if not len(lengths):
            return None
        padded = pc.any(pc.match_substring_regex(self._text(column), r"^0\d")).as_py()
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

    def _example(self, column: int) -> str:
        if self.source.holds_numbers(column):
            return as_text(self.sample.column(column)[:1])[0].as_py()
        return next(filter(None, self._text(column)[:5].to_pylist()), "")

    def _looks_like(self, column: int, pattern: str) -> bool:
        return bool(re.fullmatch(pattern, self._example(column)))


def _finest_last(parts: dict[int, Part]) -> dict[int, Part]:
    column, last = list(parts.items())[-1]
    return parts | {column: replace(last, finest=True)} if isinstance(last, Field) else parts


def _clock_example(text: str) -> tuple[bool, int]:
    return not re.fullmatch(CLOCK, text), len(text)


def _evenly_spaced(rises: Sequence[float] | np.ndarray) -> bool:
    moves = np.asarray(rises)[np.asarray(rises) != 0]
    return bool(len(moves)) and np.mean(np.isclose(moves, np.median(moves), rtol=0.1)) > 0.6
