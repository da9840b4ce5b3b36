"""Finds the suspect readings. Each series is judged whole, and read a chunk at a time."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from enum import IntEnum
from functools import cached_property, partial

import numpy as np

from kerasimpute.columns.digest import Digest, chunk_rows
from kerasimpute.columns.rises import is_glitch
from kerasimpute.columns.runs import RunSummary
from kerasimpute.columns.series import FEWEST_READINGS, SeriesByColumn
from kerasimpute.columns.spikes import SpikeSearch, least_leaps
from kerasimpute.columns.stuck import may_be_stuck, stuck_runs
from kerasimpute.core.limits import ABSURD, valid_range
from kerasimpute.core.panel import Panel, Rows
from kerasimpute.core.parallel import in_parallel, mapper_for
from kerasimpute.core.profile import Kind, Profile
from kerasimpute.core.rows import new_rows, put, slices, take

MARGIN_ROWS = 256  # read on each side of a chunk, so that a spike at its edge has neighbours
OWN_SCALE = 10  # a short series whose readings are within this factor is just a large one


class Fault(IntEnum):
    """Why a reading is suspect."""

    NONE = 0
    OUT_OF_BOUNDS = 1
    OUTLIER = 2
    STUCK = 3
    CATCH_UP = 4  # an amount that also holds what the gap before it missed
    PARTED = 5  # from a twin sensor


def find_faults(panel: Panel, profiles: Sequence[Profile]) -> Rows | None:
    """`Panel.faults`, for columns of these profiles."""
    judge, size = _Judge(panel, profiles), chunk_rows(len(profiles))
    starts, lengths = panel.edges[:-1], np.diff(panel.edges)
    for length in np.unique(lengths[lengths > 0]).tolist():
        alike, together = starts[lengths == length], max(size // length, 1)
        for at in range(0, len(alike), together):
            if length > size:
                judge.long_series(range(alike[at], alike[at] + length))
            else:
                judge.short_series(alike[at : at + together], length)
    return judge.faults


def same_faults(profiles: Sequence[Profile], others: Sequence[Profile]) -> bool:
    """Whether two sets of profiles agree in all that `find_faults` takes from them."""
    return all(
        (one.kind, _stated_bounds(one), one.daily_reset)
        == (other.kind, _stated_bounds(other), other.daily_reset)
        for one, other in zip(profiles, others, strict=True)
    )


class _Judge:
    """Writes `faults`. A reading keeps the first fault that is found in it."""

    def __init__(self, panel: Panel, profiles: Sequence[Profile]) -> None:
        self.faults: Rows | None = None
        self._panel, self._width = panel, len(profiles)
        kinds = [profile.kind for profile in profiles]
        self._counters = np.array([kind == Kind.COUNTER for kind in kinds])
        self._may_spike = np.array([kind.is_quantity for kind in kinds])
        self._may_stick = np.array([kind.is_quantity or kind == Kind.ANGLE for kind in kinds])
        # A daily reset is a drop too, and an empty day after it looks like a glitch.
        self._may_glitch = self._counters & [profile.daily_reset is None for profile in profiles]
        self._bounds = np.array([_stated_bounds(profile) for profile in profiles]).T

    def short_series(self, starts: np.ndarray, length: int) -> None:
        """Series of one length, which fit in memory together.

        Array operations screen them all, and only the few columns that may hold a fault are
        looked at one by one.
        """
        rows = (starts[:, None] + np.arange(length)).ravel()
        values = take(self._panel.values, rows).reshape(len(starts), length, self._width)
        by_column = SeriesByColumn(values)
        if not len(by_column.readings):
            return
        faults = self._out_of_range(values, *self._valid_ranges(by_column))
        if faults.any():
            self._mark(rows, faults.reshape(-1, self._width))
            by_column = SeriesByColumn(np.where(faults, np.nan, values))
        if by_column.counts.max() < FEWEST_READINGS:
            return

        shape, least = (len(starts), self._width), least_leaps(by_column)
        leaps = (by_column.reduce(np.fmax, by_column.jumps) > least).reshape(shape)
        spiky = leaps & self._may_spike
        with_runs = may_be_stuck(by_column).reshape(shape) & self._may_stick
        with_runs |= leaps & self._may_glitch
        for at, own in by_column.each(spiky.ravel()):
            batch, column = divmod(at, self._width)
            series = range(starts[batch], starts[batch] + length)
            search = SpikeSearch(series, stride=1)
            search.add(
                by_column.rows(own) + series.start, by_column.readings[own], least[at], series
            )
            self._mark_spikes(column, search)
        for start, columns in zip(starts, with_runs, strict=True):
            if columns.any():
                series = range(start, start + length)
                self._judge_runs(Digest(self._valid, series, self._width), columns)

    def long_series(self, rows: range) -> None:
        series = Digest(self._panel.values.__getitem__, rows, self._width)
        low, high = np.full(self._width, -np.inf), np.full(self._width, np.inf)
        wide = np.flatnonzero(series.extent[1] - series.extent[0] > ABSURD)
        for column, readings in zip(wide.tolist(), series.representatives(wide), strict=True):
            low[column], high[column] = valid_range(readings, lone=False)
        if len(wide) or np.isfinite(self._bounds).any():
            for chunk, table in zip(series.chunks, series.tables(), strict=True):
                self._mark(np.arange(chunk.start, chunk.stop), self._out_of_range(table, low, high))

        columns = np.flatnonzero(self._may_spike).tolist()
        searches = {column: SpikeSearch(rows, len(series.chunks)) for column in columns}

        def read(chunk: range) -> tuple[range, int, SeriesByColumn, np.ndarray]:
            start = max(chunk.start - MARGIN_ROWS, rows.start)
            stop = min(chunk.stop + MARGIN_ROWS, rows.stop)
            by_column = SeriesByColumn(self._valid(slice(start, stop))[None])
            return chunk, start, by_column, least_leaps(by_column)

        for chunk, start, by_column, least in in_parallel(
            read, series.chunks if searches else (), 2
        ):
            for column, own in by_column.each(self._may_spike):
                own_rows = by_column.rows(own) + start
                searches[column].add(own_rows, by_column.readings[own], least[column], chunk)
        for column, search in searches.items():
            self._mark_spikes(column, search)
        self._judge_runs(Digest(self._valid, rows, self._width), self._may_stick | self._may_glitch)

    def _out_of_range(self, values: np.ndarray, low: np.ndarray, high: np.ndarray) -> np.ndarray:
        """The faults of the readings outside the user's bounds, or outside this valid range."""
        faults = np.zeros(values.shape, np.int8)
        faults[(values < self._bounds[0]) | (values > self._bounds[1])] = Fault.OUT_OF_BOUNDS
        faults[(values < low) | (values > high)] = Fault.OUTLIER
        return faults

    def _valid_ranges(self, by_column: SeriesByColumn) -> np.ndarray:
        """`[low or high, batch, 1, column]`, by each series' own readings, or by its column's."""
        (low, high), count = by_column.extent, len(by_column.counts)
        ranges = np.array([[-np.inf], [np.inf]]).repeat(count, axis=1)
        for at, own in by_column.each(high - low > ABSURD):
            ranges[:, at] = valid_range(by_column.readings[own], lone=False)

        is_short = (by_column.counts > 0) & (by_column.counts < FEWEST_READINGS)
        is_short &= ~self._counters[np.arange(count) % self._width]
        if is_short.any() and len(self._panel.series) > 1:
            least, most = np.tile(self._column_ranges, len(by_column.values))
            for at, own in by_column.each(is_short & ((low < least) | (high > most))):
                centre = (least[at] + most[at]) / 2
                distances = np.abs(by_column.readings[own] - centre)
                reach = OWN_SCALE * distances.min() if len(distances) > 1 else 0
                ranges[0, at] = max(ranges[0, at], min(least[at], centre - reach))
                ranges[1, at] = min(ranges[1, at], max(most[at], centre + reach))
        return ranges.reshape(2, -1, 1, self._width)

    @cached_property
    def _column_ranges(self) -> np.ndarray:
        """`[low or high, column]`: the valid range of all series together."""
        whole = Digest(self._panel.values.__getitem__, range(len(self._panel.values)), self._width)
        ranges = [
            valid_range(readings) if len(readings) >= FEWEST_READINGS else (-np.inf, np.inf)
            for readings in whole.representatives(np.arange(self._width))
        ]
        return np.array(ranges).T

    def _judge_runs(self, series: Digest, columns: np.ndarray) -> None:
        """Mark stuck runs, and counters' glitches, in the chosen columns."""
        summaries = {
            column: RunSummary(keep_falls=self._counters[column])
            for column in np.flatnonzero(columns).tolist()
        }

        def add(table: np.ndarray, start: int, column: int) -> None:
            readings = np.ascontiguousarray(table[:, column])
            rows = np.flatnonzero(~np.isnan(readings))
            summaries[column].add(rows + start, readings[rows])

        mapper = mapper_for(len(series.rows) * len(summaries))
        for chunk in series.chunks if summaries else ():
            table = self._valid(slice(chunk.start, chunk.stop))
            list(mapper(partial(add, table, chunk.start), summaries))
        found = []  # marked at the end, so that no column's verdict depends on their order
        for column, summary in summaries.items():
            if self._counters[column]:
                found += [(run, column, Fault.OUTLIER) for run in _glitches(summary)]
            else:
                found += [(run, column, Fault.STUCK) for run in stuck_runs(series, column, summary)]
        for run, column, fault in found:
            for part in slices(len(run), self._width):
                self._mark_column(np.array(run[part]), column, fault)

    def _valid(self, rows: slice) -> np.ndarray:
        values = self._panel.values[rows]
        return values if self.faults is None else np.where(self.faults[rows], np.nan, values)

    def _mark_spikes(self, column: int, search: SpikeSearch) -> None:
        if len(rows := search.finish()):
            self._mark_column(np.unique(rows), column, Fault.OUTLIER)

    def _mark_column(self, rows: np.ndarray, column: int, fault: Fault) -> None:
        faults = np.zeros((len(rows), self._width), np.int8)
        faults[~np.isnan(take(self._panel.values, rows)[:, column]), column] = fault
        self._mark(rows, faults)

    def _mark(self, rows: np.ndarray, faults: np.ndarray) -> None:
        if self._panel.kept is not None:  # these are never refilled, so are never suspect
            faults = faults * ~take(self._panel.kept, rows)
        if not faults.any():
            return
        if self.faults is None:
            self.faults = new_rows(len(self._panel.values), self._width, np.int8)
        earlier = take(self.faults, rows)
        put(self.faults, rows, np.where(earlier, earlier, faults))


def _stated_bounds(profile: Profile) -> tuple[float, float]:
    limits = profile.limits
    return (limits.low, limits.high) if limits.stated and not limits.circular else (-np.inf, np.inf)


def _glitches(summary: RunSummary) -> Iterator[range]:
    if (runs := summary.finish()) is not None:
        runs = runs.take(is_glitch(runs.before, runs.level, runs.after, summary.usual_step))
        yield from map(range, runs.first_row, runs.last_row + 1)
