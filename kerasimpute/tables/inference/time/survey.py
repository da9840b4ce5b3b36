"""A first walk over the rows' times: their order and spacing, and any that come twice."""

from __future__ import annotations

import numpy as np

from kerasimpute.core.rows import SpooledRows
from kerasimpute.core.steps import DAY, HOUR, MINUTE
from kerasimpute.errors import DataError
from kerasimpute.tables.inference.time.frequency import WEEK_MINUTES
from kerasimpute.tables.inference.time.keys import (
    INSTANT,
    OFFSET,
    PLACE,
    ROW,
    SERIES,
    KeyReader,
    walk,
)
from kerasimpute.tables.source import as_text

_SAMPLE = 20_000
_SMALL_HOURS = 4 * HOUR


class Survey:
    """The rows' `direction` (see `walk`), their span, and a sample of `times` and `jumps`."""

    def __init__(self, keys: SpooledRows, reader: KeyReader) -> None:
        self._keys, self._reader = keys, reader
        rises, falls = self._measure(1)
        self.direction = 0 if rises and falls else -1 if falls else 1
        if not self.direction:
            self._refuse_clock_change(1 if rises >= falls else -1)
            self._measure(0)

    def _measure(self, direction: int) -> tuple[int, int]:
        series = len(self._reader.ids)
        self.counts = np.zeros(series, np.int64)
        self.minutes = np.zeros(WEEK_MINUTES, np.int64)
        self.first, self.last, self.total = np.iinfo(np.int64).max, np.iinfo(np.int64).min, 0.0
        rises = falls = 0
        jumps: list[np.ndarray] = []
        times = []
        for rows, before in walk(self._keys, series, direction):
            paired = before[ROW] >= 0
            jump = (rows[INSTANT] - before[INSTANT])[paired]
            if not jump.all():
                at = np.flatnonzero(paired)[jump == 0]
                at = at[rows[ROW, at].argmin()]
                raise self._repeat(before[:, at], rows[:, at])
            rises, falls = rises + np.sum(jump > 0), falls + np.sum(jump < 0)
            wall = rows[INSTANT] + rows[OFFSET]
            self.counts += np.bincount(rows[SERIES], minlength=series)
            self.minutes += np.bincount(wall // MINUTE % WEEK_MINUTES, minlength=WEEK_MINUTES)
            self.first, self.last = min(self.first, wall.min()), max(self.last, wall.max())
            self.total += np.abs(jump).sum(dtype=float)
            size = _SAMPLE // 20 if jumps else None
            jumps.append(np.abs(jump[:size]))
            times.append(rows[[INSTANT, OFFSET], :size])
        self.jumps, self.times = np.concatenate(jumps), np.concatenate(times, axis=1)
        return rises, falls

    def _refuse_clock_change(self, direction: int) -> None:
        turns = []
        for rows, before in walk(self._keys, len(self._reader.ids), direction):
            back = (before[ROW] >= 0) & (rows[INSTANT] < before[INSTANT])
            if not self._may_be_clock_change(before[:, back], rows[:, back]).all():
                return  # the rows are simply not in order
            turns += rows[:, back].T[:1].tolist()
        raise DataError(
            f"{self._reader.source.place} {turns[0][PLACE]}: the time goes back to "
            f"{self._spell(turns[0])}, as at a clock change; name the zone, like --timezone "
            "Europe/Berlin, or say --timezone UTC if the rows are only out of order"
        )

    def _may_be_clock_change(self, before: np.ndarray, after: np.ndarray) -> np.ndarray:
        reader = self._reader
        naive = reader.time and not (reader.time.per_unit or reader.zone or reader.has_offsets)
        at_night = (after[INSTANT] + HOUR) % DAY <= _SMALL_HOURS + HOUR
        return at_night & (before[INSTANT] - after[INSTANT] < HOUR) & bool(naive)

    def _repeat(self, one: np.ndarray, other: np.ndarray) -> DataError:
        source = self._reader.source
        first, second = sorted((one[PLACE], other[PLACE]))
        cure = "remove one of them"
        if column := self._telling_column(one[ROW], other[ROW]):
            cure = f"{column} tells them apart, so if it names the series say --series {column!r}"
        elif self._may_be_clock_change(one, other) and other[INSTANT] % DAY:
            cure += ", or name the zone if the clocks changed, like --timezone Europe/Berlin"
        else:
            cure += ", or name the right columns with --series and --time (`none` for no time)"
        return DataError(
            f"{source.place}s {first} and {second} have the same time, {self._spell(one)}; {cure}"
        )

    def _telling_column(self, *rows: int) -> str | None:
        """The column with the fewest values among those that leave no time repeated."""
        source, time = self._reader.source, self._reader.time
        assert time
        columns = [
            column
            for column in range(min(len(source.names), 200))
            if column not in time.parts
            and (column not in source.types or source.holds_numbers(column))
        ]
        cells: dict[int, list[str]] = {column: [] for column in columns}
        instants, start = [], 0
        for chunk in source.chunks():
            own = np.arange(start, start + len(chunk.places))
            near = np.flatnonzero(np.abs(own[:, None] - rows).min(axis=1) < 1000)
            near = near[self._keys[own[near]][:, SERIES] >= 0]
            instants += self._keys[own[near]][:, INSTANT].tolist()
            for column in columns:
                cells[column] += as_text(chunk.column(column).take(near)).to_pylist()
            start += len(own)
            if start > max(rows):
                break
        repeats = len(instants) - len(set(instants))
        telling = [
            (len(set(texts)), any("." in text for text in texts), column)
            for column, texts in cells.items()
            if len(set(zip(texts, instants, strict=True))) >= len(texts) - repeats // 20
            and len(set(texts)) <= repeats + 1
            and "" not in texts
        ]
        return source.names[min(telling)[2]] if telling else None

    def _spell(self, keys: np.ndarray | list[int]) -> str:
        assert self._reader.time
        return self._reader.time.spell(keys[INSTANT] + keys[OFFSET])
