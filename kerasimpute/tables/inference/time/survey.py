"""A first pass over the rows' times: their order and spacing, and any duplicates."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from kerasimpute.core.rows import slices
from kerasimpute.core.steps import DAY, HOUR, MEAN_MONTH, MINUTE
from kerasimpute.errors import DataError, Message, Setting
from kerasimpute.tables.inference.time.frequency import WEEK_MINUTES
from kerasimpute.tables.inference.time.keys import (
    INSTANT,
    OFFSET,
    PLACE,
    ROW,
    SERIES,
    KeyReader,
    Keys,
    walk,
)
from kerasimpute.tables.inference.time.series import PLACES_PER_FILE, file_cure, telling_columns
from kerasimpute.tables.inference.time.zones import zone_changing_at

_ROWS_PER_CHUNK = 1000  # sampled from each chunk after the first, which is kept whole
_MOST_TURNS = 100  # backward jumps in a chunk that are checked against clock changes
_YEAR = 12 * MEAN_MONTH
LEAP = 300 * DAY  # a longer jump may be a change of year between a typical year's months
_LEAP_SLACK = 4 * DAY  # from a whole number of years, for leap days and the rows' own step
Readings = Callable[[np.ndarray], np.ndarray]  # of these rows, `[row, reading]`


class Survey:
    """Statistics of the rows' times. It raises at duplicate times with conflicting readings.

    Attributes:
        direction: 1 if the rows are in time order, -1 if in reverse, and 0 if in neither.
        first, last: The earliest and latest wall-clock times.
        total: The sum of all series' spans.
        counts: The rows in each series, and `minutes` those in each minute of the week.
        times, jumps: Samples of the `[instant, offset]` keys, and of the time between rows.
        repeats: How many rows are exact duplicates.
        unlike: The rows that share a time with the row before, but fill other columns.
        typical_year: Whether this is a typical meteorological year: months of different years.
    """

    def __init__(self, keys: Keys, reader: KeyReader, readings: Readings) -> None:
        self._keys, self._reader, self._readings = keys, reader, readings
        rises, falls = self._measure(1)
        self.typical_year = self._is_typical_year(falls)
        self.direction = 1 if self.typical_year or not falls else 0 if rises else -1
        if not self.direction:
            self._refuse_clock_change(1 if rises >= falls else -1)
            self._measure(0)

    def _measure(self, direction: int) -> tuple[int, int]:
        """Gather the statistics, and return how often the time rises and falls."""
        series = len(self._reader.ids)
        self.counts = np.zeros(series, np.int64)
        self.minutes = np.zeros(WEEK_MINUTES, np.int64)
        self.first, self.last, self.total = np.iinfo(np.int64).max, np.iinfo(np.int64).min, 0.0
        rises = falls = self.repeats = 0
        self.unlike: list[int] = []
        self._leaps: list[list[int]] = []
        jumps: list[np.ndarray] = []
        times = []
        for rows, before in walk(self._keys, series, direction):
            paired = before[ROW] >= 0
            jump = (rows[INSTANT] - before[INSTANT])[paired]
            if not jump.all():
                at = np.flatnonzero(paired)[jump == 0]
                self._check_repeats(before[:, at], rows[:, at])
                jump = jump[jump != 0]
            if (np.abs(jump) > LEAP).any():
                ends = np.stack([before[INSTANT], rows[INSTANT]], 1)[paired]
                self._leaps += ends[np.abs(ends[:, 1] - ends[:, 0]) > LEAP][: 12 * series].tolist()
            rises, falls = rises + np.sum(jump > 0), falls + np.sum(jump < 0)
            wall = rows[INSTANT] + rows[OFFSET]
            self.counts += np.bincount(rows[SERIES], minlength=series)
            self.minutes += np.bincount(wall // MINUTE % WEEK_MINUTES, minlength=WEEK_MINUTES)
            self.first, self.last = min(self.first, wall.min()), max(self.last, wall.max())
            self.total += np.abs(jump).sum(dtype=float)
            size = _ROWS_PER_CHUNK if jumps else None
            jumps.append(np.abs(jump[:size]))
            times.append(rows[[INSTANT, OFFSET], :size])
        self.jumps, self.times = np.concatenate(jumps), np.concatenate(times, axis=1)
        return rises, falls

    def _is_typical_year(self, falls: int) -> bool:
        """Whether the time runs through at most a year, and leaps years between some months."""
        time, ends, series = self._reader.time, np.array(self._leaps), len(self.counts)
        if not time or time.per_unit or not 0 < len(ends) <= self.counts.sum() / 3:
            return False
        leaps = ends[:, 1] - ends[:, 0]
        months = (ends - [1, 0]).view("M8[us]").astype("M8[M]").astype(int) % 12
        whole = np.abs((leaps + _YEAR // 2) % _YEAR - _YEAR // 2) < _LEAP_SLACK
        seams = whole & (months[:, 1] - months[:, 0] == 1)
        one_year = self.total - np.abs(leaps).sum() < series * (_YEAR + DAY)
        return seams.all() and one_year and falls == np.sum(leaps < 0)

    def _refuse_clock_change(self, direction: int) -> None:
        """Raise if the time only ever goes back at the end of summer time, in an unknown zone."""
        turns = []
        for rows, before in walk(self._keys, len(self._reader.ids), direction):
            back = (before[ROW] >= 0) & (rows[INSTANT] < before[INSTANT])
            if (before[INSTANT] - rows[INSTANT] >= HOUR)[back].any():
                return  # the rows are simply not in order
            turns += rows[:, back].T[:_MOST_TURNS].tolist()
        if turns and all(map(self._changing_zone, turns)):
            raise DataError(
                f"{self._reader.source.where(turns[0][PLACE])}: the time goes back to "
                f"{self._spell(turns[0])}, as at a clock change; name the zone, such as ",
                Setting("timezone", self._changing_zone(turns[0])),
                ", or, if the rows are only out of order, give ",
                Setting("timezone", "UTC"),
            )

    def _changing_zone(self, keys: np.ndarray | list[int]) -> str | None:
        return zone_changing_at(keys[INSTANT]) if self._reader.is_naive else None

    def _check_repeats(self, before: np.ndarray, rows: np.ndarray) -> None:
        """Raise if two rows of one time conflict.

        They may be equal, as where two exports overlap, or fill different columns, as where a
        device logs several kinds of record.
        """
        order = np.argsort(rows[ROW])
        for span in slices(len(order), len(self._reader.source.names)):
            ours, theirs = (self._readings(side[ROW, order[span]]) for side in (before, rows))
            same = ((ours == theirs) | (np.isnan(ours) & np.isnan(theirs))).all(axis=1)
            apart = (np.isnan(ours) | np.isnan(theirs)).all(axis=1)
            for at in order[span][~same & ~apart][:1]:
                raise self._duplicate_error(before[:, at], rows[:, at])
            self.repeats += same.sum()
            self.unlike += rows[ROW, order[span][~same]].tolist()

    def _duplicate_error(self, one: np.ndarray, other: np.ndarray) -> DataError:
        first, second = sorted((one[PLACE], other[PLACE]))
        cure = Message(
            "remove one of them, or, if the rows are one series at even steps, give ",
            Setting("time", "none"),
        )
        if self._reader.series_columns != self._reader.stated_series:
            cure = Message("remove one of them")  # without its times, long form would mix the tags
        zone = self._changing_zone(one)
        column, counts = telling_columns(self._reader, self._keys, (one[ROW], other[ROW]))
        if column:
            cure = Message(
                f"{column} tells them apart, so if it names the series, give ",
                Setting("series", column),
                Message("; if it counts parts of that time, give ", Setting("time", "none"))
                if counts
                else "",
            )
        elif zone:
            cure = Message(
                "if the clocks changed, name the zone, such as ", Setting("timezone", zone)
            )
        elif first // PLACES_PER_FILE != second // PLACES_PER_FILE:
            cure = Message("remove one of them, or, ", file_cure(self._reader))
        return DataError(
            f"{self._reader.source.where(first, second)} have the same time, {self._spell(one)}; ",
            cure,
        )

    def _spell(self, keys: np.ndarray | list[int]) -> str:
        assert self._reader.time
        return self._reader.time.spell(keys[INSTANT] + keys[OFFSET])
