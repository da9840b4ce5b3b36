"""The time grid: where each of a table's rows lies in the panel, and which rows are absent."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from kerasimpute.core.rows import SpooledRows, put, slices
from kerasimpute.core.steps import HOUR, Step
from kerasimpute.errors import DataError, Message, Setting
from kerasimpute.tables.inference.time.frequency import (
    Frequency,
    check_step,
    frequency_of,
    infer_step,
)
from kerasimpute.tables.inference.time.interleaving import (
    alternating_column,
    refuse_alternating_column,
    refuse_interleaved_files,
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
from kerasimpute.tables.inference.time.moments import Moment
from kerasimpute.tables.inference.time.padding import moved, stated_span, times_of
from kerasimpute.tables.inference.time.pauses import find_closures, local_steps, shortest_pause
from kerasimpute.tables.inference.time.series import refuse_unnamed_series
from kerasimpute.tables.inference.time.survey import LEAP, Readings, Survey
from kerasimpute.tables.inference.time.zones import to_wall, zone_changing_at
from kerasimpute.tables.options import ReadOptions, split_names

MAX_ADDED_ROWS = 5_000_000  # their keys are all held in memory
MAX_HOLE_ROWS = 100_000  # in one place, unless the series itself has a tenth as many
_STRAY_HOLE_ROWS = 500  # a first or last row farther than this from the rest has a wrong date
_FEW_ROWS = 20  # so many may be added to any table without asking
_HOLE_STEPS = 1.5  # a longer jump is nearer two steps than one
# With under this share of short jumps, and no hole, a chunk has no finer step to look for.
_SHORT_JUMP_SHARE = 0.01
_SHORT_JUMP_STEPS = 0.75
ADD_NO_ROWS = Message("to add no rows, give ", Setting("step", "none"))
POSITION = PLACE  # an added row has no place in the file, and keeps its position there instead


def stated_step(step: str | None) -> Step | None:
    return None if step in (None, "none") else Step.parse(str(step))


def is_too_long(hole: float, rows: int, may_be_stray: bool) -> bool:
    """Whether a `hole` of so many absent rows is too long for a series of so many `rows`."""
    is_stray = may_be_stray and hole > max(_STRAY_HOLE_ROWS, rows)
    return bool(is_stray or hole > max(MAX_HOLE_ROWS, 10 * rows))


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
    if reader.is_naive and frequency.length <= HOUR:  # the hour skipped for summer time is not due
        skips = np.flatnonzero(
            np.abs(later - earlier - HOUR - frequency.length) < frequency.length / 2
        )
        for hole in skips:
            own = slice(*np.searchsorted(pair, [hole, hole + 1]))
            is_open[own] &= not all(zone_changing_at(at, skips=True) for at in due[own].tolist())
    return added[:, is_open], pair[is_open]


def _axis(frequency: Frequency, rows: np.ndarray) -> np.ndarray:
    """The times that the grid is regular in: wall-clock for steps of a day or more, else UTC."""
    return rows[INSTANT] + rows[OFFSET] if frequency.follows_wall else rows[INSTANT]


class Grid:
    """Lays a table's rows out in time.

    Attributes:
        edges: As in `Panel`.
        added: The absent rows, `[key, row]`, in the order of the file. Each has its `POSITION`
            in the panel, and the `ROW` of the table that it follows, or else `precedes`.
    """

    def __init__(
        self,
        keys: SpooledRows,
        reader: KeyReader,
        options: ReadOptions,
        learnt: str | None,
        readings: Readings,
    ) -> None:
        self.keys, self.reader, self._readings = keys, reader, readings
        self.notes: list[Message | str] = []
        self.survey = Survey(keys, reader, readings)
        if options.series != "none":
            self._refuse_mixed_series(options)
        self._is_stated = options.step is not None
        self.frequency = self._find_frequency(options.step, stated_step(learnt))
        self._ranks = SpooledRows(None, length=len(keys))
        self._lengths = np.zeros(len(reader.ids), np.int64)
        self._added_count = self._not_due_count = self._event_count = 0
        walked = walk(keys, len(reader.ids), self.survey.direction)
        self.added = np.concatenate([self._rank(*pair) for pair in walked], axis=1)
        self.precedes = np.zeros(self.added.shape[1], bool)
        self._leading = np.zeros_like(self._lengths)
        if options.start or options.end:
            self._pad(*stated_span(options, reader))
        self.edges = np.concatenate([[0], np.cumsum(self._lengths)])
        self.added[POSITION] += self.edges[self.added[SERIES]]
        self._order_added()
        self._add_notes()

    def positions(self, rows: slice) -> np.ndarray:
        """Where these rows of the table lie in the panel; -1 for those that are left out."""
        firsts = self.edges[:-1] + self._leading
        starts = firsts[self.keys[rows][:, SERIES]] if len(firsts) > 1 else firsts[0]
        return np.nan_to_num(self._ranks[rows] + starts, nan=-1).astype(np.int64)

    def panel_keys(self) -> np.ndarray:
        """`[key, row]` for the panel's rows."""
        keys, positions = np.empty((ROW, self.edges[-1]), np.int64), self.positions(slice(None))
        keys[:, positions[positions >= 0]] = self.keys[:][positions >= 0].T
        keys[:, self.added[POSITION]] = self.added[:ROW]
        return keys

    def _refuse_mixed_series(self, options: ReadOptions) -> None:
        """Raise if rows that are taken for one series seem to be of several."""
        reader, keys, is_sorted = self.reader, self.keys, bool(self.survey.direction)
        stated = [*options.columns, *options.ignore, *options.kinds]
        exempt = split_names(stated, reader.source.names)
        if not options.series:
            refuse_unnamed_series(reader, keys, exempt)
        if not is_sorted:
            refuse_interleaved_files(reader, keys)
        if found := alternating_column(reader, keys, self._readings, exempt, is_sorted):
            refuse_alternating_column(reader, keys, *found)

    def _find_frequency(self, stated: str | None, learnt: Step | None) -> Frequency | None:
        time, survey = self.reader.time, self.survey
        if not time or stated == "none":
            return None
        step = stated_step(stated) or infer_step(survey.jumps, time, learnt)
        check_step(step, learnt)
        if not step:
            if len(survey.jumps):
                self.notes.append("the times have no regular step, so no rows are added")
            return None
        frequency = frequency_of(step, time, survey.times)
        if not time.per_unit:
            span = survey.last - survey.first
            closed = find_closures(frequency, survey.minutes, span, survey.total)
            frequency = replace(frequency, closed=None if survey.typical_year else closed)
        if survey.typical_year:
            self.notes.append("the months are of different years, and are taken as one year")
            return replace(frequency, pause=LEAP)
        return replace(
            frequency, pause=np.inf if stated else shortest_pause(frequency, survey.jumps)
        )

    def _rank(self, rows: np.ndarray, before: np.ndarray) -> np.ndarray:
        """Record these rows' positions in their series, and return the absent rows among them."""
        taken = np.ones(rows.shape[1], np.int64)
        added, precedes = np.empty((ROW + 1, 0), np.int64), np.empty(0, np.int64)
        if self.frequency:
            added, precedes = self._absent(self.frequency, rows, before)
            taken[self._events(self.frequency, rows, before)] = 0
        placed = taken > 0
        if self.survey.repeats:  # a duplicate row shares the position of the original
            twins = (rows[INSTANT] == before[INSTANT]) & (before[ROW] >= 0)
            taken[twins & ~np.isin(rows[ROW], self.survey.unlike)] = 0
        absent = np.bincount(precedes, minlength=len(taken))
        # A row's rank is the running count of rows, absent ones included, continued from where its
        # series stood after the last chunk.
        firsts = np.flatnonzero(np.diff(rows[SERIES], prepend=-1))
        sizes = np.add.reduceat(taken + absent, firsts)
        series = rows[SERIES, firsts]
        starts = self._lengths[series] - (np.cumsum(sizes) - sizes)
        ranks = np.cumsum(taken + absent) - 1
        ranks += np.repeat(starts, np.diff(firsts, append=len(taken)))
        self._lengths[series] += sizes
        put(self._ranks, rows[ROW], np.where(placed, ranks, np.nan))
        added[POSITION] = ranks[precedes] - np.cumsum(absent)[precedes] + np.arange(len(precedes))
        if self.survey.direction < 0:
            added[ROW] = rows[ROW, precedes]
        return added

    def _absent(
        self, frequency: Frequency, rows: np.ndarray, before: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The keys of the absent rows, and which of `rows` each one precedes."""
        jumps = np.where(before[ROW] < 0, -1, _axis(frequency, rows) - _axis(frequency, before))
        parts = [(rows[:, :0], np.empty(0, np.int64))]
        counts = replace(frequency, pause=np.inf).absent(0, jumps)
        if (
            not counts.any()
            and np.mean(jumps < _SHORT_JUMP_STEPS * frequency.length) < _SHORT_JUMP_SHARE
        ):
            return parts[0]
        usual = np.rint(frequency.length)
        steps = (
            np.full(len(jumps), usual) if self._is_stated else local_steps(jumps, frequency.length)
        )
        for step in np.unique(steps[jumps > _HOLE_STEPS * steps]):
            local, holes = frequency, np.flatnonzero((steps == step) & (jumps > _HOLE_STEPS * step))
            if step != usual:  # where the step has changed, only whole steps count
                months = frequency.months and round(frequency.months * step / usual)
                local = replace(frequency, length=step, months=months)
                holes = holes[jumps[holes] % step == 0]
            open_share = 1 if local.closed is None else 1 - local.closed.mean()
            if len(holes):
                sizes = local.absent(0, jumps[holes]) * open_share
                self._check_size(sizes, rows[:, holes], before[:, holes])
            added, pair = absent_rows(local, rows[:, holes], before[:, holes], self.reader)
            parts.append((added, holes[pair]))
            self._added_count += len(pair)
        added, precedes = (np.concatenate(side, axis=-1) for side in zip(*parts, strict=True))
        self._not_due_count += max(counts.sum() - len(precedes), 0)
        order = np.argsort(precedes, kind="stable")
        return added[:, order], precedes[order]

    def _pad(self, start: Moment | None, end: Moment | None) -> None:
        """Add the rows that are due before each series' first and after its last."""
        if not self.frequency:
            raise DataError(
                Setting("start" if start else "end"), " needs a time step; give ", Setting("step")
            )
        firsts, lasts = self._outer_rows()
        for moment, own, side in ((end, lasts, 1), (start, firsts, -1)):
            if moment is None:
                continue
            added = self._beyond(replace(self.frequency, pause=np.inf), own, moment, side)
            counts = np.bincount(added[SERIES], minlength=len(self._lengths))
            added[POSITION] = (
                np.arange(added.shape[1]) - (np.cumsum(counts) - counts)[added[SERIES]]
            )
            if side > 0:
                added[POSITION] += self._lengths[added[SERIES]]
            else:
                self._leading = counts
                self.added[POSITION] += counts[self.added[SERIES]]
            self._lengths += counts
            self.added = np.hstack([self.added, added])
            precedes = side * (self.survey.direction or 1) < 0
            self.precedes = np.append(self.precedes, np.full(added.shape[1], precedes))

    def _beyond(
        self, frequency: Frequency, own: np.ndarray, moment: Moment, side: int
    ) -> np.ndarray:
        """The rows that are due from each of `own` up to the moment, by series and time."""
        limit = moment.last if side > 0 else moment.first
        steps = (side * (limit - times_of(own, moment)) // frequency.length).clip(0).astype(int)
        if self._added_count + steps.sum() > MAX_ADDED_ROWS:
            raise DataError(
                Setting("end" if side > 0 else "start"),
                f" would add {steps.sum():,} rows, and the limit is {MAX_ADDED_ROWS:,}; correct it",
            )
        # Two steps further, since months differ in length and the far row itself is not due.
        far = moved(own, side * (steps + 2), frequency, self.reader.zone)
        later, earlier = (far, own) if side > 0 else (own, far)
        added, _ = absent_rows(frequency, later, earlier, self.reader)
        return added[:, side * (limit - times_of(added, moment)) >= 0]

    def _outer_rows(self) -> np.ndarray:
        """`[first or last, key, series]`."""
        outer = np.zeros((2, ROW + 1, len(self._lengths)), np.int64)
        for span in slices(len(self.keys), 4):
            rows = np.vstack([self.keys[span].T, np.arange(span.start, span.stop)])
            for found, rank in zip(outer, (0, self._lengths[rows[SERIES]] - 1), strict=True):
                chosen = rows[:, self._ranks[span] == rank]
                found[:, chosen[SERIES]] = chosen
        return outer

    def check_share(self) -> None:
        """Stop if more rows are absent than present, unless the step was stated."""
        if not self.reader.source.adds_rows:
            return
        own = self.survey.counts.sum()
        if self.frequency and not self._is_stated and self._added_count > max(own, _FEW_ROWS):
            step = self.frequency.step
            raise DataError(
                f"a step of {step} would add {self._added_count:,} rows to the table's {own:,}. "
                "If they are all due, give ",
                Setting("step", step.typed()),
                "; if only changes are logged, give ",
                Setting("hold", "all"),
                "; ",
                ADD_NO_ROWS,
            )

    def _check_size(self, counts: np.ndarray, rows: np.ndarray, before: np.ndarray) -> None:
        """Raise if the holes between `before` and `rows`, of `counts` rows, are too long."""
        assert self.frequency
        assert self.reader.time
        worst = counts.argmax()
        earlier, later, size = before[:, worst], rows[:, worst], counts[worst]
        own = self.survey.counts[later[SERIES]]
        # A long hole next to the table's first or last row most likely comes from a wrong date.
        length = self.frequency.length
        lone_first = earlier[INSTANT] + earlier[OFFSET] - self.survey.first <= length
        lone_last = self.survey.last - later[INSTANT] - later[OFFSET] <= length
        where = self.reader.source.where
        if is_too_long(size, own, (lone_first or lone_last) and not self._is_stated):
            odd, usual = (earlier, later) if lone_first else (later, earlier)
            spelt = [self.reader.time.spell(at[INSTANT] + at[OFFSET]) for at in (odd, usual)]
            raise DataError(
                f"{where(odd[PLACE])}: {spelt[0]} lies {size:,.0f} steps of {self.frequency.step} "
                f"from the nearest time ({spelt[1]}, {where(usual[PLACE])}); correct it, split "
                "the table there, or, ",
                ADD_NO_ROWS,
            )
        if self._added_count + counts.sum() > MAX_ADDED_ROWS:
            raise DataError(
                f"a step of {self.frequency.step} would add more than {MAX_ADDED_ROWS:,} rows, the "
                "limit; state a longer step, or, ",
                ADD_NO_ROWS,
            )

    def _events(self, frequency: Frequency, rows: np.ndarray, before: np.ndarray) -> np.ndarray:
        """The rows that are off the grid and have no reading: a logger's event records."""
        if not frequency.exact:
            return np.empty(0, int)
        times = _axis(frequency, rows)
        off = np.flatnonzero((times - int(frequency.phase)) % max(int(frequency.length), 1))
        jump = times[off] - _axis(frequency, before[:, off])
        far = (np.abs(frequency.slip(times[off])) > frequency.length / 4) | (
            jump < frequency.length / 2
        )
        off = off[far & (jump % frequency.length != 0) & (before[ROW, off] >= 0)]
        events = off[np.isnan(self._readings(rows[ROW, off])).all(axis=1)]
        self._event_count += len(events)
        return events

    def _order_added(self) -> None:
        """Sort the added rows into file order. A table sorted by time across series stays so."""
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
                self.added[ROW], self.precedes = (earlier_rows - 1).clip(0), earlier_rows == 0
        order = np.lexsort(
            (self.added[SERIES], sign * self.added[INSTANT], ~self.precedes, self.added[ROW])
        )
        self.added, self.precedes = self.added[:, order], self.precedes[order]

    def _add_notes(self) -> None:
        if self.reader.skipped:
            where = self.reader.source.where(self.reader.skipped[0])
            self.notes.append(f"the hour that spring skips is left empty, from {where}")
        if not self.survey.direction:
            self.notes.append("the rows are not in time order; they keep the order that they have")
        if self.survey.repeats:
            self.notes.append(
                f"rows that stand twice are kept, and filled alike: {self.survey.repeats:,}"
            )
        if self._not_due_count and not self.survey.typical_year:
            self.notes.append(
                "no rows are added where the table's pattern has none: between bursts, at hours or "
                "weekdays that never have any, at another step, or in the hour that spring skips"
            )
        if self._event_count:
            count = self._event_count
            self.notes.append(f"rows off the grid with no readings are left as they are: {count:,}")
