"""Tests whether one column could be a date, a time of day, a calendar field or a count."""

from __future__ import annotations

import re
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kerasimpute.core.steps import DAY, SECOND
from kerasimpute.tables.inference.cells.numbers import decimals_of
from kerasimpute.tables.inference.cells.roles import SAMPLE_ROWS, words_of
from kerasimpute.tables.inference.time import parts
from kerasimpute.tables.inference.time.columns import TimeColumns
from kerasimpute.tables.inference.time.dates import date_part, looks_like_date, read_alone
from kerasimpute.tables.inference.time.frequency import months_in
from kerasimpute.tables.source import Chunk, Source, as_text

_DATED_NAME = r"(.* )?(date|time|datetime|timestamp|epoch|datum|zeit|fecha|yyyymmdd\w*)( .*)?|ts"
_COUNT_NAME = (
    r"(elapsed |unix )?(date|time|datetime|timestamp|timestep|epoch|step|ts|t|seconds)"
    r"( (step|stamp|s|sec|seconds|ms|us|ns|min|h|utc|unix))?"
)
_COMPACT = r"\d{6}|\d{8}([ T_:-]?(\d\d){1,3}Z?)?"
_PLAINLY_COMPACT = r"(19|20)\d\d[01]\d[0-3]\d[0-2]\d(\d\d){0,2}"
_SPREADSHEET_EPOCH = -25_569 * DAY  # 30 December 1899
_SPREADSHEET_DAYS = 25_000, 60_000  # 1968 to 2064: plausible dates, and unlikely counts
_UNIX_SECONDS = 3e8, 4.2e9  # 1979 to 2103: narrow enough to tell s, ms, µs and ns apart
LONGEST_NAME = 200  # characters of a name that are matched, to keep the patterns fast
_LONGEST_CLOCK = 30  # characters, with a fraction of a second and AM or PM
_EXAMPLE_ROWS = 50  # searched for a cell that is not empty
# Shares of the sample that must fit. They are below 1 to allow for footers, gaps and restarts.
_CLOCK_SHARE = 0.7
_FIELD_SHARE = 0.6
_ORDERED_SHARE = 0.7
_EVEN_SHARE = 0.6
_EVEN_TOLERANCE = 0.1  # of a step, for jitter and rounding
_TICK_DIGITS = 14  # a plain number is scaled to integer ticks that a float64 holds exactly


def is_time_name(name: str) -> bool:
    """Whether a column's name suggests a time. A capital `T` is a temperature."""
    return name != "T" and bool(
        re.fullmatch(f"{_DATED_NAME}|{_COUNT_NAME}", words_of(name[:LONGEST_NAME]))
    )


class Candidate:
    """Column `at` of a sample. It is `named` if the user said that it holds the time."""

    def __init__(self, source: Source, sample: Chunk, at: int, named: bool = False) -> None:
        self.source, self.sample, self.at, self.named = source, sample, at, named
        self.name, self.words = source.names[at], words_of(source.names[at][:LONGEST_NAME])
        self.type = source.types.get(at, pa.string())
        self.has_time_name = named or is_time_name(self.name)
        first = self._as_text(sample.column(at)[:_EXAMPLE_ROWS]).to_pylist()
        self.example: str = next(filter(None, first), "")[: parts.LONGEST_TIME]

    @cached_property
    def cells(self) -> pa.Array:
        return self.sample.column(self.at)

    @cached_property
    def text(self) -> pa.Array:
        return self._as_text(self.cells)

    @cached_property
    def numbers(self) -> np.ndarray:
        return parts.numbers_in(self.text, self.source.decimal)

    def has(self, pattern: str) -> bool:
        return bool(pc.any(pc.match_substring_regex(self.text, pattern)).as_py())

    def as_date(self, format: str | None) -> TimeColumns | None:
        """The column as dates or timestamps, if it holds them."""
        is_span = pa.types.is_duration(self.type)
        if is_span or pa.types.is_timestamp(self.type) or pa.types.is_date(self.type):
            is_time = not is_span or self.has_time_name or self.at in self.source.labels
            return TimeColumns({self.at: parts.Typed(self.type)}) if is_time else None
        example, called = self.example, self.named or re.fullmatch(_DATED_NAME, self.words)
        if re.search("%[dmyYbBj]", format or ""):
            likely = called or self.at == 0 or not re.fullmatch(r"[-+]?\d*([.,]\d*)?", example)
        else:
            compact = re.fullmatch(_COMPACT, example)
            likely = bool(compact and (called or (self.at == 0 and len(example) >= 8)))
        if likely or looks_like_date(example) or re.fullmatch(_PLAINLY_COMPACT, example):
            part, notes = date_part(self.source, self.sample, self.at, format)
            if part:
                ends_day = self.has(r"[ T]24:00|^\d{8}[ T_:-]?24(00)*$")
                return TimeColumns({self.at: part}, ends_day=ends_day, notes=notes)
        return None

    def as_clock(self, surely: bool, digits: int = 0) -> parts.TimeOfDay | None:
        """The column as times of day, if it holds them.

        Bare HHMM or HHMMSS numbers count only if the caller is sure (`surely`), or if they look
        like a clock's. `digits` is their length with leading zeros, where that is known.
        """
        texts = [text for text in self.text[:SAMPLE_ROWS].to_pylist() if len(text) < _LONGEST_CLOCK]
        example = min(
            filter(re.compile(rf"{parts.CLOCK}|\d+").fullmatch, texts), key=len, default=""
        )
        if not example.isdigit():
            clock = parts.TimeOfDay(example)
            marked = re.search(r":|\..*\.", example) or (example and digits)
            return (
                clock
                if marked and read_alone(clock, self.cells).valid.mean() > _CLOCK_SHARE
                else None
            )
        digits = digits or self._clock_digits()
        clock = parts.TimeOfDay(example, digits=digits)
        times = read_alone(clock, self.cells)
        if not digits or (times.valid != np.isfinite(self.numbers)).any():
            return None
        # 0840, 0850, 0900 are evenly spaced as times of day, but not as numbers.
        as_clock, as_numbers = (
            np.diff(times.micros[times.valid]),
            np.diff(self.numbers[times.valid]),
        )
        evener = _mode_count(as_clock % DAY) > _mode_count(as_numbers)
        return clock if surely or evener or self.has(r"^0[1-9]\d\d$") else None

    def as_field(self, name: str) -> parts.Field | None:
        """The column as the calendar field `name`, such as `month`, if its numbers fit."""
        lengths = pc.binary_length(self.text).to_numpy()[np.isfinite(self.numbers)]
        if not len(lengths):
            return None
        padded = self.has(r"^0\d") or name in ("year", "minute", "second")
        digits = int(lengths.min()) if padded else 1
        field = parts.Field(name, self.source.decimal, digits, self._decimals()[0])
        return field if read_alone(field, self.cells).valid.mean() > _FIELD_SHARE else None

    def as_undated(self, format: str | None) -> TimeColumns | None:
        """The whole time as one number, or as a time of day."""
        stated = bool(format and format.startswith(("%H", "%I")) and self.has_time_name)
        counts = self.named or (self.has_time_name and re.fullmatch(_COUNT_NAME, self.words))
        likely = stated or counts or (self.at in self.source.labels and ":" in self.example)
        if likely and (clock := self.as_clock(stated, 2 * (format or "").count("%") * stated)):
            return TimeColumns({self.at: clock})
        if format or not counts:
            return None
        known = self.numbers[np.isfinite(self.numbers)]
        rises = np.diff(known)
        ordered = max(np.sum(rises >= 0), np.sum(rises <= 0)) >= _ORDERED_SHARE * len(rises)
        # A temperature may be called `t` too, but has gaps or goes up and down.
        sure = len(self.name) > 2 or (len(known) == len(self.cells) and _evenly_spaced(rises))
        if len(known) > len(self.cells) / 2 and (self.named or (ordered and sure)):
            return self._count(np.unique(known))
        return None

    def _clock_digits(self) -> int:
        """6 if bare numbers could be HHMMSS, 4 if HHMM, and 0 if they are too small to tell."""
        largest = np.nanmax(self.numbers, initial=0)
        if largest > 2400 or self.has(r"^\d{6}$"):
            return 6
        return 4 if largest >= 100 or self.has(r"^\d{4}$") else 0

    def _count(self, values: np.ndarray) -> TimeColumns:
        """Read sorted numbers as Unix times, as a spreadsheet's dates, or else as they are."""
        (least, most), decimal = self._decimals(), self.source.decimal
        for micros in (SECOND, 1e3, 1, 1e-3):
            first, last = values[[0, -1]] * micros / SECOND
            if _UNIX_SECONDS[0] < first <= last < _UNIX_SECONDS[1]:
                return TimeColumns({self.at: parts.Count(micros, decimal, least)})
        days = "date" in self.words or ("time" in self.words and most > 4)
        in_range = _SPREADSHEET_DAYS[0] < values[0] <= values[-1] < _SPREADSHEET_DAYS[1]
        if in_range and (days or _follows_calendar(values)):
            count = parts.Count(DAY, decimal, least, max(most, 6), _SPREADSHEET_EPOCH)
            return TimeColumns({self.at: count})
        room = _TICK_DIGITS - len(str(int(np.abs(values).max())))
        places = max(0, min(max(most + 3, 6), room))
        return TimeColumns(
            {self.at: parts.Count(10.0**places, decimal, least, places)}, 10.0**places
        )

    def _decimals(self) -> tuple[int, int]:
        places = decimals_of(self.text, self.source.decimal)[np.isfinite(self.numbers)]
        return int(places.min()), min(int(places.max()), 9)

    @staticmethod
    def _as_text(cells: pa.Array) -> pa.Array:
        readable = not (pa.types.is_nested(cells.type) or pa.types.is_binary(cells.type))
        return as_text(cells if readable else pa.nulls(len(cells)))


def _mode_count(jumps: np.ndarray) -> int:
    return int(np.unique(jumps[jumps != 0], return_counts=True)[1].max(initial=0))


def _follows_calendar(days: np.ndarray) -> bool:
    """Whether, as a spreadsheet's dates, these numbers are monthly or skip every weekend."""
    weekdays = len(days) > 7 and (days // 1 % 7 > 1).all() and np.median(np.diff(days)) <= 1
    return len(days) > 3 and bool(months_in(np.diff(days) * DAY) or (weekdays and np.ptp(days) > 7))


def _evenly_spaced(rises: np.ndarray) -> bool:
    moves = rises[rises != 0]
    return (
        bool(len(moves))
        and np.mean(np.isclose(moves, np.median(moves), rtol=_EVEN_TOLERANCE)) > _EVEN_SHARE
    )
