"""The time grid: where each of a table's rows lies in the panel, and which rows are absent."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from kerasimpute.core.rows import SpooledRows, put, slices
from kerasimpute.core.steps import Step
from kerasimpute.errors import DataError
from kerasimpute.tables.inference.time.frequency import (
    Frequency,
    check_step,
    find_closures,
    frequency_of,
    infer_step,
)
from kerasimpute.tables.inference.time.keys import (
    INSTANT,
    OFFSET,
    PLACE,
    ROW,
    SERIES,
    KeyReader,
    walk,
)
from kerasimpute.tables.inference.time.survey import Survey
from kerasimpute.tables.inference.time.zones import to_wall

MAX_ADDED_ROWS = 5_000_000
MAX_HOLE_ROWS = 100_000  # in one place, unless the table itself has a tenth as many
_STRAY_HOLE_ROWS = 500
POSITION = PLACE  # an added row has no place in the file, and keeps its position there instead


def stated_step(step: str | None) -> Step | None:
    return None if step in (None, "none") else Step.parse(str(step))


def absent_rows(
    frequency: Frequency, rows: np.ndarray, before: np.ndarray, reader: KeyReader
) -> tuple[np.ndarray, np.ndarray]:
    """The keys of the rows due between `before` and `rows`, and which of `rows` each precedes."""
    earlier, later = _axis(frequency, before), _axis(frequency, rows)
    due, pair = frequency.due(earlier, later)
    added = before[:, pair]
    added[INSTANT] = due - added[OFFSET] if frequency.follows_wall else due
    if reader.zone:
        changes = (before[OFFSET] != rows[OFFSET])[pair]
        offsets = to_wall(added[INSTANT], reader.zone) - added[INSTANT]
        added[OFFSET] = np.where(changes, offsets, added[OFFSET])
        added[INSTANT] = due - added[OFFSET] if frequency.follows_wall else due
    is_open = frequency.is_open(added[INSTANT] + added[OFFSET])
    return added[:, is_open], pair[is_open]


def _axis(frequency: Frequency, rows: np.ndarray) -> np.ndarray:
    return rows[INSTANT] + rows[OFFSET] if frequency.follows_wall else rows[INSTANT]


class Grid:
    """Lays a table's rows out in time.

    Attributes:
        edges: As in `Panel`.
        added: The absent rows, `[key, row]`, in the order of the file. Each has its `POSITION`
            in the panel, and the `ROW` of the table that it follows.
    """

    def __init__(
        self,
        keys: SpooledRows,
        reader: KeyReader,
        step: str | None,
        learnt: str | None,
        is_blank: Callable[[np.ndarray], np.ndarray],
    ) -> None:
        self.keys, self.reader, self._is_blank = keys, reader, is_blank
        self.notes: list[str] = []
        self.survey = Survey(keys, reader)
        self.frequency = self._find_frequency(step, stated_step(learnt))
        self._ranks = SpooledRows(None, length=len(keys))
        self._lengths = np.zeros(len(reader.ids), np.int64)
        self._added_count = self._closed_count = self._event_count = 0
        walked = walk(keys, len(reader.ids), self.survey.direction)
        self.added = np.concatenate([self._rank(*pair) for pair in walked], axis=1)
        self.edges = np.concatenate([[0], np.cumsum(self._lengths)])
        self.added[POSITION] += self.edges[self.added[SERIES]]
        self._order_added()
        self._remark()

    def positions(self, rows: slice) -> np.ndarray:
        """Where these rows of the table lie in the panel; -1 for those that are left out."""
        starts = self.edges[self.keys[rows][:, SERIES]] if len(self.edges) > 2 else 0
        return np.nan_to_num(self._ranks[rows] + starts, nan=-1).astype(np.int64)

    def _find_frequency(self, stated: str | None, learnt: Step | None) -> Frequency | None:
        time, survey = self.reader.time, self.survey
        if not time or stated == "none":
            return None
        step = stated_step(stated) or infer_step(survey.jumps, time.per_unit, learnt)
        check_step(step, learnt)
        if not step:
            if len(survey.jumps):
                self.notes.append("the times have no regular step, so no rows are added")
            return None
        frequency = frequency_of(step, time.per_unit, survey.times)
        closed = find_closures(frequency, survey.minutes, survey.last - survey.first, survey.total)
        return replace(frequency, closed=closed)

    def _rank(self, rows: np.ndarray, before: np.ndarray) -> np.ndarray:
        """Number these rows within their series, and give the rows that are absent among them."""
        taken = np.ones(rows.shape[1], np.int64)
        added, precedes = np.empty((ROW + 1, 0), np.int64), np.empty(0, np.int64)
        if self.frequency:
            added, precedes = self._absent(self.frequency, rows, before)
            taken[self._events(self.frequency, rows, before)] = 0
        absent = np.bincount(precedes, minlength=len(taken))
        firsts = np.flatnonzero(np.diff(rows[SERIES], prepend=-1))
        sizes = np.add.reduceat(taken + absent, firsts)
        series = rows[SERIES, firsts]
        starts = self._lengths[series] - (np.cumsum(sizes) - sizes)
        ranks = np.cumsum(taken + absent) - taken
        ranks += np.repeat(starts, np.diff(firsts, append=len(taken)))
        self._lengths[series] += sizes
        put(self._ranks, rows[ROW], np.where(taken, ranks, np.nan))
        added[POSITION] = ranks[precedes] - np.cumsum(absent)[precedes] + np.arange(len(precedes))
        if self.survey.direction < 0:
            added[ROW] = rows[ROW, precedes]
        return added

    def _absent(
        self, frequency: Frequency, rows: np.ndarray, before: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        counts = frequency.absent(_axis(frequency, before), _axis(frequency, rows)) * (
            before[ROW] >= 0
        )
        holes = np.flatnonzero(counts)
        open_share = 1 if frequency.closed is None else 1 - frequency.closed.mean()
        if len(holes):
            self._check_size(counts[holes] * open_share, rows[:, holes], before[:, holes])
        added, pair = absent_rows(frequency, rows[:, holes], before[:, holes], self.reader)
        self._added_count += len(pair)
        self._closed_count += counts.sum() - len(pair)
        return added, holes[pair]

    def _check_size(self, counts: np.ndarray, rows: np.ndarray, before: np.ndarray) -> None:
        assert self.frequency
        assert self.reader.time
        worst = counts.argmax()
        earlier, later, size = before[:, worst], rows[:, worst], counts[worst]
        own = self.survey.counts[later[SERIES]]
        # A hole that leaves next to nothing of the table's span on one side is a wrong date.
        length = self.frequency.length
        lone_first = earlier[INSTANT] + earlier[OFFSET] - self.survey.first <= length
        lone_last = self.survey.last - later[INSTANT] - later[OFFSET] <= length
        stray = (lone_first or lone_last) and size > max(_STRAY_HOLE_ROWS, own)
        place = self.reader.source.place
        if stray or size > max(MAX_HOLE_ROWS, 10 * own):
            odd, usual = (earlier, later) if lone_first else (later, earlier)
            spelt = [self.reader.time.spell(at[INSTANT] + at[OFFSET]) for at in (odd, usual)]
            raise DataError(
                f"{place} {odd[PLACE]}: {spelt[0]} lies {size:,.0f} steps of {self.frequency.step} "
                f"from the nearest time ({spelt[1]}, {place} {usual[PLACE]}); correct it, split "
                "the table there, or say --step none to add no rows"
            )
        if self._added_count + counts.sum() > MAX_ADDED_ROWS:
            raise DataError(
                f"a step of {self.frequency.step} would add more than {MAX_ADDED_ROWS:,} rows, the "
                "limit; give a longer --step, or say --step none to add no rows"
            )

    def _events(self, frequency: Frequency, rows: np.ndarray, before: np.ndarray) -> np.ndarray:
        """Rows off the grid with no reading at all: a logger's remarks, with nothing to fill."""
        if not frequency.exact:
            return np.empty(0, int)
        times = _axis(frequency, rows)
        off = np.flatnonzero((times - int(frequency.phase)) % max(int(frequency.length), 1))
        jump = times[off] - _axis(frequency, before[:, off])
        far = (np.abs(frequency.slip(times[off])) > frequency.length / 4) | (
            jump < frequency.length / 2
        )
        off = off[far & (jump % frequency.length != 0) & (before[ROW, off] >= 0)]
        events = off[self._is_blank(rows[ROW, off])]
        self._event_count += len(events)
        return events

    def _order_added(self) -> None:
        """Keep a table whose series are interleaved by time in time order."""
        sign = self.survey.direction or 1
        if self.added.size and len(self.edges) > 2:
            earlier_rows, last = np.zeros(self.added.shape[1], np.int64), np.iinfo(np.int64).min
            for span in slices(len(self.keys), 4):
                keys = self.keys[span]
                times = np.where(keys[:, SERIES] < 0, last, sign * keys[:, INSTANT])
                latest = np.maximum.accumulate(np.maximum(times, last))
                if (latest != times)[keys[:, SERIES] >= 0].any():
                    break
                earlier_rows += np.searchsorted(latest, sign * self.added[INSTANT], "right")
                last = latest[-1]
            else:
                self.added[ROW] = earlier_rows - 1
        order = np.lexsort((self.added[SERIES], sign * self.added[INSTANT], self.added[ROW]))
        self.added = self.added[:, order]

    def _remark(self) -> None:
        if not self.survey.direction:
            self.notes.append("the rows are not in time order; they keep the order that they have")
        if self._closed_count:
            self.notes.append("no rows are added at the hours or weekdays that never have any")
        if self._event_count:
            count = self._event_count
            self.notes.append(f"rows off the grid with no readings are left as they are: {count:,}")
