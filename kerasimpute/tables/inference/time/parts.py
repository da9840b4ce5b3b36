"""Readers and writers for each way in which a column can hold a time, or a part of one."""

from __future__ import annotations

import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta
from functools import lru_cache
from itertools import pairwise
from typing import Protocol

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from kerasimpute.core.steps import DAY, HOUR, MINUTE, SECOND
from kerasimpute.errors import DataError
from kerasimpute.tables.inference.cells.numbers import format_numbers, parse_numbers
from kerasimpute.tables.inference.time.zones import OFFSET, offset_of, spell_offset, to_wall
from kerasimpute.tables.source import as_text, by_distinct

LONGEST_TIME = 100  # characters; longer cells are cut, to keep the patterns fast
CLOCK = r"\d{1,2}[:.]\d\d(?:[:.]\d\d(?:[.,]\d+)?)?(?: ?[AaPp][Mm])?"
_DIGITS = r"\d\d(?::?\d\d){0,2}"
STAMP = rf"^(?P<date>.*?)(?:(?P<gap>[ T_,:]+)(?P<clock>{CLOCK})(?P<zone> ?(?:{OFFSET}))?)?$"
INTERVAL = r"^(?P<start>.*?\d:\d\d[^/]*?|\d{4}-\d\d-\d\d)(?P<mark>/| - )(?P<end>\d.{7,})$"
COMPACT_STAMP = rf"^(?P<date>\d{{8}})(?P<gap>[ T_:-]?)(?P<clock>{_DIGITS})(?P<zone>{OFFSET})?$"
_CLOCK_FIELDS = (
    r"^(?P<h>\d{1,2})(?:(?P<mark>[:.]?)(?P<m>[0-5]\d)(?:[:.]?(?P<s>[0-5]\d(?:[.,]\d+)?))?)?"
    r"(?P<half> ?[AaPp][Mm])?$"
)
_FIELD_LENGTHS = {
    "day": DAY,
    "doy": DAY,
    "hour": HOUR,
    "minute": MINUTE,
    "second": SECOND,
    "ms": 1000,
}


@dataclass
class Times:
    """Wall-clock times summed from parts: months since 1970, plus microseconds."""

    months: np.ndarray
    micros: np.ndarray
    valid: np.ndarray
    offset: np.ndarray | None = None

    @classmethod
    def zeros(cls, rows: int) -> Times:
        return cls(np.zeros(rows, np.int64), np.zeros(rows, np.int64), np.ones(rows, bool))

    def add(self, micros: np.ndarray) -> None:
        """Add floats; NaN makes a row's time invalid."""
        self.valid &= np.abs(micros) < 2.0**62  # leaves room to add within an int64
        self.micros += np.rint(np.where(self.valid, micros, 0)).astype(np.int64)

    def add_stamps(self, stamps: np.ndarray) -> None:
        self.valid &= ~np.isnat(stamps)
        self.micros += np.where(self.valid, stamps.astype("M8[us]").view(np.int64), 0)


class Part(Protocol):
    """One column's contribution to the time. `read` adds it to `times`, in place."""

    def read(self, cells: pa.Array, times: Times) -> None: ...

    def write(self, day: np.ndarray, since: np.ndarray, offset: np.ndarray) -> pa.Array:
        """The cells for the times `since` after the midnights `day`, all in microseconds."""
        ...


@dataclass(frozen=True)
class Typed:
    """Timestamps, dates or durations in a typed column of a DataFrame or a Parquet file.

    `nanos` is the part below a microsecond, which is the same in every row.
    """

    type: pa.DataType
    nanos: int = 0

    @property
    def _numpy_type(self) -> str:
        return "m8[us]" if pa.types.is_duration(self.type) else "M8[us]"

    def read(self, cells: pa.Array, times: Times) -> None:
        stamps = cells.to_numpy(zero_copy_only=False).astype(self._numpy_type).view("M8[us]")
        times.add_stamps(stamps)
        if zone := getattr(self.type, "tz", None):
            instants = np.where(times.valid, stamps.view(np.int64), 0)
            times.offset = to_wall(instants, zone) - instants
            times.micros += times.offset

    def write(self, day: np.ndarray, since: np.ndarray, offset: np.ndarray) -> pa.Array:
        stamps = day + since - (offset if getattr(self.type, "tz", None) else 0)
        if self.nanos:
            return pa.array(stamps * 1000 + self.nanos).cast(self.type)
        return pa.array(stamps.view(self._numpy_type)).cast(self.type, safe=False)


@dataclass(frozen=True)
class Nanoseconds:
    """Typed times, ISO 8601 text or Unix times that microseconds are too coarse for.

    They are counted from `origin`. Text is written like the `example`.
    """

    type: pa.DataType
    example: str
    origin: int = 0

    def count(self, cells: pa.Array) -> pa.Array:
        if not pa.types.is_temporal(cells.type):
            cells = pc.if_else(pc.match_substring_regex(as_text(cells), r"^\d"), cells, None)
        if ":" in self.example and not pa.types.is_temporal(cells.type):
            cells = pc.utf8_rtrim(cells, "Z").cast(pa.timestamp("ns"))
        return cells.cast(pa.int64())

    def read(self, cells: pa.Array, times: Times) -> None:
        try:
            counts = self.count(cells)
        except pa.ArrowInvalid as error:
            raise DataError(f"a time is not like the others ({error}); correct it") from None
        times.valid &= counts.is_valid().to_numpy(False)
        times.micros += counts.fill_null(self.origin).to_numpy() - self.origin

    def write(self, day: np.ndarray, since: np.ndarray, offset: np.ndarray) -> pa.Array:
        counts = pa.array(day + since + self.origin)
        if ":" not in self.example or pa.types.is_temporal(self.type):
            return counts.cast(self.type)
        stamp = self.example.rstrip("Z")
        text = pc.utf8_slice_codeunits(as_text(counts.cast(pa.timestamp("ns"))), 0, len(stamp))
        text = pc.replace_substring(text, " ", stamp[10])
        return pc.binary_join_element_wise(text, self.example[len(stamp) :], "")


@dataclass(frozen=True)
class Date:
    """Text that a `strptime` format reads. `bare` names the fields that have no leading zero."""

    format: str
    bare: str = ""

    def read(self, cells: pa.Array, times: Times) -> None:
        distinct, which = by_distinct(as_text(cells))
        texts = [text[:LONGEST_TIME] for text in distinct.to_pylist()]
        stamps = _parse(texts, self.format)
        if "%H" in self.format and np.isnat(stamps).any():
            ends = _parse(texts, self.format.replace("%H", "24")) + np.timedelta64(1, "D")
            stamps = np.where(np.isnat(stamps), ends, stamps)
        times.add_stamps(stamps[which])

    def write(self, day: np.ndarray, since: np.ndarray, offset: np.ndarray) -> pa.Array:
        timed = re.search("%[HI]", self.format)
        distinct, firsts, which = np.unique(day + since if timed else day, True, True)
        texts = []
        for stamp, at in zip(distinct.view("M8[us]").tolist(), since[firsts], strict=True):
            format = self.format.replace("%z", "+0000")
            if timed and at == DAY:
                stamp, format = stamp - timedelta(days=1), format.replace("%H", "24")
            for field in self.bare:
                format = format.replace(f"%{field}", str(int(stamp.strftime(f"%{field}"))))
            texts.append(stamp.strftime(format))
        return pa.array(texts, pa.string()).take(which)


@dataclass(frozen=True)
class TimeOfDay:
    """`18:30`, `18.30.00`, `183000` or `6:30 PM`, written back like the example.

    A bare number such as `5` for 00:05 has the `digits` that it would have with leading zeros.
    """

    example: str
    optional: bool = False
    digits: int = 0

    def read(self, cells: pa.Array, times: Times) -> None:
        if re.fullmatch(r"\d\d:[\d:.]{,15}", self.example):
            with suppress(pa.ArrowInvalid):  # as in ISO 8601, and far faster
                stamps = pc.binary_join_element_wise("1970-01-01", as_text(cells), " ")
                times.add_stamps(stamps.cast(pa.timestamp("us")).to_numpy())
                return
        distinct, which = by_distinct(as_text(cells))
        if self.digits:
            distinct = pc.if_else(
                pc.equal(distinct, ""), "", pc.utf8_lpad(distinct, self.digits, "0")
            )
        fields = pc.extract_regex(distinct, _CLOCK_FIELDS).flatten()
        hour, minute, second = (
            parse_numbers(pc.replace_substring(as_text(fields[at]), ",", "."), ".")[0]
            for at in (0, 2, 3)
        )
        half = pc.utf8_lower(pc.utf8_trim_whitespace(as_text(fields[4]))).to_numpy(False)
        hour = np.where(half == "", hour, hour % 12 + 12 * (half == "pm"))
        micros = hour * HOUR + np.nan_to_num(minute) * MINUTE + np.nan_to_num(second) * SECOND
        if self.optional:
            micros[pc.equal(distinct, "").to_numpy(False)] = 0
        times.add(np.where(micros <= DAY, micros, np.nan)[which])

    def write(self, day: np.ndarray, since: np.ndarray, offset: np.ndarray) -> pa.Array:
        distinct, which = np.unique(since, return_inverse=True)
        return pa.array([self._spell(at) for at in distinct.tolist()], pa.string()).take(which)

    @lru_cache(maxsize=1 << 14)  # noqa: B019
    def _spell(self, since: int) -> str:
        like = re.match(_CLOCK_FIELDS, self.example.zfill(self.digits))
        like = like or re.match(_CLOCK_FIELDS, "00:00")
        assert like
        hour, half, mark = since // HOUR, like["half"] or "", like["mark"] or ""
        if half:
            letter = "AP"[hour % 24 >= 12]
            half = half[:-2] + (letter if half.isupper() else letter.lower()) + half[-1]
            hour = (hour - 1) % 12 + 1
        text = f"{hour:0{len(like['h'])}}"
        if like["m"] or since % HOUR:
            text += f"{mark}{since % HOUR // MINUTE:02}"
        if like["s"] or since % MINUTE:
            text += f"{mark}{since % MINUTE // SECOND:02}"
        shown = (like["s"] or "")[2:]
        fraction = f"{since % SECOND:06}".rstrip("0").ljust(len(shown) - 1, "0")
        if len(self.example) < self.digits:
            text = text.lstrip("0").zfill(len(self.example) * self.example.startswith("0") or 1)
        return text + ((shown[:1] or ".") + fraction if fraction else "") + half


@dataclass(frozen=True)
class Zone:
    """An offset from UTC such as `+02:00`, or a zone's abbreviation; `labels` are those seen."""

    labels: dict[int, str]

    def read(self, cells: pa.Array, times: Times) -> None:
        distinct, which = by_distinct(as_text(cells))
        offsets = np.array([offset_of(label) for label in distinct.to_pylist()], float)
        for label, offset in zip(distinct.to_pylist(), offsets, strict=True):
            if not np.isnan(offset):
                self.labels.setdefault(int(offset), label)
        times.valid &= ~np.isnan(offsets)[which]
        times.offset = np.nan_to_num(offsets).astype(np.int64)[which]

    def write(self, day: np.ndarray, since: np.ndarray, offset: np.ndarray) -> pa.Array:
        distinct, which = np.unique(offset, return_inverse=True)
        labels = [self.labels.get(at) or spell_offset(at) for at in distinct.tolist()]
        return pa.array(labels, pa.string()).take(which)


@dataclass(frozen=True)
class Stamp:
    """A date, a time of day and perhaps an offset, all in one cell."""

    pattern: str
    date: Date
    gap: str
    clock: TimeOfDay
    zone: Zone | None

    def read(self, cells: pa.Array, times: Times) -> None:
        cells = as_text(cells)
        if self.date.format == "%Y-%m-%d" and not self.zone:
            with suppress(pa.ArrowInvalid):  # plain ISO 8601, ten times faster
                return times.add_stamps(cells.cast(pa.timestamp("us")).to_numpy())
        date, _, clock, zone = self._split(cells)
        self.date.read(date, times)
        self.clock.read(clock, times)
        if self.zone:
            self.zone.read(zone, times)
        else:
            times.valid &= pc.equal(as_text(zone), "").to_numpy(False)
        return None

    def _split(self, cells: pa.Array) -> list[pa.Array]:
        """The pattern's groups. Cells of one shape are cut by position, which is far faster."""
        first, lengths = cells[0].as_py(), pc.binary_length(cells).to_numpy()
        shape = re.match(self.pattern, first[:LONGEST_TIME])
        if shape and shape["clock"] and first.isascii() and (lengths == len(first)).all():
            cuts = [0, shape.start("gap"), *shape.span("clock"), len(first)]
            groups = [pc.utf8_slice_codeunits(cells, *span) for span in pairwise(cuts)]
            if pc.all(pc.equal(groups[1], shape["gap"])).as_py():
                return groups
        return pc.extract_regex(cells, self.pattern).flatten()

    def write(self, day: np.ndarray, since: np.ndarray, offset: np.ndarray) -> pa.Array:
        date, clock = (part.write(day, since, offset) for part in (self.date, self.clock))
        zone = self.zone.write(day, since, offset) if self.zone else ""
        return pc.binary_join_element_wise(date, self.gap, clock, zone, "")


@dataclass(frozen=True)
class Interval:
    """Two times in one cell, with a `mark` between them. The first is the row's time."""

    part: Part
    mark: str
    length: int

    def read(self, cells: pa.Array, times: Times) -> None:
        self.part.read(interval_ends(cells)[0], times)

    def write(self, day: np.ndarray, since: np.ndarray, offset: np.ndarray) -> pa.Array:
        days, rest = np.divmod(since + self.length, DAY)
        end = self.part.write(day + days * DAY, rest, offset)
        return pc.binary_join_element_wise(self.part.write(day, since, offset), end, self.mark)


def interval_ends(cells: pa.Array) -> tuple[pa.Array, pa.Array]:
    start, _, end = pc.extract_regex(as_text(cells), INTERVAL).flatten()
    return as_text(start), as_text(end)


@dataclass(frozen=True)
class Count:
    """A time given as one number: a step number, or units of `micros` since `origin`."""

    micros: float
    decimal: str | None
    least: int = 0
    most: int = 6
    origin: int = 0

    def read(self, cells: pa.Array, times: Times) -> None:
        micros = numbers_in(cells, self.decimal) * self.micros + self.origin
        times.add(np.round(micros, -6) if self.micros == DAY else micros)

    def write(self, day: np.ndarray, since: np.ndarray, offset: np.ndarray) -> pa.Array:
        if self.micros < 1:
            return as_text(pa.array((day + since) * round(1 / self.micros)))
        return format_numbers(
            (day + since - self.origin) / self.micros, self.most, self.least, self.decimal
        )


@dataclass(frozen=True)
class Field:
    """A number that is one field of the calendar. The `finest` one may have a fraction."""

    name: str
    decimal: str | None
    digits: int
    least: int = 0
    finest: bool = False

    def read(self, cells: pa.Array, times: Times) -> None:
        values = numbers_in(cells, self.decimal)
        first = int(self.name in ("month", "day", "doy"))
        last = {"year": 9999, "month": 12, "day": 31.999, "doy": 367, "hour": 24, "ms": 999}
        times.valid &= (values >= first) & (values <= last.get(self.name, 60))
        values = np.where(times.valid, values - first, 0)
        if self.name == "year":
            # Two-digit years run from 1969 to 2068, as in `strptime`.
            year = np.where(values < 100, (values + 31) % 100 + 1969, values)
            times.months += np.rint((year - 1970) * 12).astype(np.int64)
        elif self.name == "month":
            times.months += values.astype(np.int64)
        else:
            micros = values * _FIELD_LENGTHS[self.name]
            # Round to the second, so that hour 0.1667 is 00:10:00 and not 00:10:00.12.
            times.add(micros if self.name in ("second", "ms") else np.round(micros, -6))

    def write(self, day: np.ndarray, since: np.ndarray, offset: np.ndarray) -> pa.Array:
        date = pd.DatetimeIndex(day.view("M8[us]"))
        values = {
            "year": date.year % (100 if self.digits <= 2 else 10_000),
            "month": date.month,
            "day": date.day + since % DAY / DAY,
            "doy": date.day_of_year + since % DAY / DAY,
            "hour": since / HOUR,
            "minute": since % HOUR / MINUTE,
            "second": since % MINUTE / SECOND,
            "ms": since % SECOND / 1000,
        }[self.name]
        values = np.asarray(values if self.finest else np.floor(values), float)
        text = format_numbers(values, 6, self.least, self.decimal)
        return pc.utf8_lpad(text, self.digits, "0")


def _parse(texts: list[str], format: str) -> np.ndarray:
    stamps = pd.to_datetime(texts, format=format, errors="coerce", utc=True)
    return stamps.tz_localize(None).to_numpy().astype("M8[us]")


def numbers_in(cells: pa.Array, decimal: str | None) -> np.ndarray:
    if pa.types.is_integer(cells.type) or pa.types.is_floating(cells.type):
        return cells.to_numpy(zero_copy_only=False).astype(float)
    return parse_numbers(as_text(cells), decimal)[0]
