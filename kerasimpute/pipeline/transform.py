"""From readings to what a model is given, and from any estimate back to a valid fill."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from kerasimpute.columns.bounded import beside_limit
from kerasimpute.columns.calendar import is_idle, is_unread, twilight_ceiling
from kerasimpute.columns.counters import Increments, accumulate, differences
from kerasimpute.columns.faults import Fault
from kerasimpute.columns.scales import moments, rescaling
from kerasimpute.columns.series import Gaps, SeriesByColumn
from kerasimpute.columns.states import choose_states, is_held, keep_quiet, nearest_level
from kerasimpute.core.limits import wrap
from kerasimpute.core.outcomes import Outcome
from kerasimpute.core.profile import Profile
from kerasimpute.pipeline.model_columns import SHORT_GAP, Columns
from kerasimpute.pipeline.windows import Window

OUTAGE_MARGIN = 0.05  # of the range that was read
# From deviations of a counter's increments, in spreads, to what `accumulate` makes of them.
Counting = Callable[[np.ndarray | None], tuple[np.ndarray, ...]]


@dataclass(frozen=True)
class Postprocessed:
    """For each cell of `Transform.gaps`: its fill, its spread, the least and most that it can be,
    and its `Outcome`. Each counter's `countings` has its cells too.
    """

    fills: np.ndarray
    spread: np.ndarray
    least: np.ndarray
    most: np.ndarray
    outcomes: np.ndarray
    countings: list[tuple[np.ndarray, Counting]] = field(default_factory=list)


def encode(values: np.ndarray, profiles: Sequence[Profile]) -> tuple[np.ndarray, ...]:
    """`values[batch, time, column]` as a model takes them, and each series' gain and offset."""
    gain, offset = np.ones(values.shape[::2]), np.zeros(values.shape[::2])
    changed = [at for at, profile in enumerate(profiles) if profile.differenced or profile.scaled]
    values = values.copy() if changed else values
    for at in changed:
        if profiles[at].differenced:
            values[..., at] = differences(values[..., at])
        if profiles[at].scaled:
            gain[:, at], offset[:, at] = rescaling(values[..., at], profiles[at])
            values[..., at] = values[..., at] * gain[:, at, None] + offset[:, at, None]
    if (unknown := np.isnan(gain)).any():  # a column that a series lacks is in scale with the rest
        known = ~unknown & [profile.scaled for profile in profiles]
        usual = np.exp(np.log(gain).sum(axis=1, where=known) / known.sum(axis=1).clip(1))
        gain = np.where(unknown, usual[:, None], gain)
    return values, gain.ravel(), offset.ravel()


class Transform:
    """One window of `readings[batch, time, column]`, on its way through a model.

    Attributes:
        by_column: The readings that are believed.
        gaps: The core's cells that have no believed reading.
        inputs: What the model is given, and `gain` how much each series was enlarged for it.
    """

    def __init__(
        self,
        columns: Columns,
        window: Window,
        readings: np.ndarray,
        clock: np.ndarray | None,
        faults: np.ndarray | None = None,
        clean: bool = False,
    ) -> None:
        before, after = window.before.if_valid(-np.inf), window.after.if_valid(np.inf)
        window = replace(window, before=before, after=after)
        self.columns, self.window, self._clock = columns, window, clock
        self._day = 0 if clock is None else columns.day
        self._read = self.by_column = SeriesByColumn(readings)
        self._stuck = None
        if faults is not None and faults.any():
            self.by_column = SeriesByColumn(np.where(faults, np.nan, readings))
            if not clean and (faults == Fault.STUCK).any():
                self._stuck = faults == Fault.STUCK
        self.gaps = self._find_gaps()

        values = self.by_column.values
        if len(values) == 1:
            values = window.seeded(values[0], columns.circular, columns.looks_ahead)[None]
        self.inputs, self.gain, self._offset = encode(values, columns.profiles)
        if not np.isnan(columns.constants).all():  # a model cannot know what their moves mean
            constant = ~np.isnan(columns.constants)
            self.inputs = np.where(constant, columns.constants + 0 * self.inputs, self.inputs)

    def lengths(self) -> np.ndarray:
        """The rows of each cell's gap, which stops at the ends of its series."""
        first, stop = -self.window.seen.start, self.window.length - self.window.seen.start
        return self.gaps.after_row.clip(None, stop) - self.gaps.before_row.clip(first - 1) - 1

    def unread(self) -> np.ndarray:
        """Which of `gaps` are in hours that their column is never read in."""
        unread = np.zeros(len(self.gaps.row), bool)
        chosen = [
            bool(profile.calendar.unread_hours and self._day) for profile in self.columns.profiles
        ]
        for at, profile, cells, gaps in self.each(chosen):
            assert self._clock is not None
            unread[cells] = is_unread(
                profile.calendar, self._read.values[..., at], gaps, self._clock, self._day
            )
        return unread

    def unanchored(self) -> np.ndarray:
        """Which of `gaps` are in a counter that has no reading to count from."""
        is_counter = self.columns.counters[self.gaps.column]
        return is_counter & np.isnan(self.gaps.before) & np.isnan(self.gaps.after)

    def postprocess(self, estimates: np.ndarray, spreads: np.ndarray) -> Postprocessed:
        """Valid fills for `gaps`, from any estimates of `inputs` and their spreads."""
        columns, gaps = self.columns, self.gaps
        fills, spread = self._decode(estimates, spreads, gaps.row, gaps)
        size = (gaps.length > SHORT_GAP).astype(int)
        fallback = columns.fallback[size, gaps.column]
        if fallback.any():
            self._fall_back(fallback, fills, spread)
        spread *= columns.widening[size, gaps.column]
        outcomes = np.full(len(fills), Outcome.METHOD, np.int8)
        output = Postprocessed(
            fills, spread, np.full_like(fills, -np.inf), np.full_like(fills, np.inf), outcomes
        )
        self._keep_near(fills)
        outcomes[self._hold(fills, spread)] = Outcome.HELD_VALUE
        for at, _, cells, own in self.each(columns.states):
            levels = self.levels(at)
            if len(levels):
                trusted = np.where(fallback[cells] | (not columns.learnt), np.inf, spread[cells])
                fills[cells] = choose_states(
                    levels,
                    self.known_ends(own),
                    fills[cells],
                    trusted,
                    self.by_column.dwell[own.series],
                )
        for at, _, cells, own in self.each(columns.counters):
            counting = self._count(at, own, estimates, spreads, fallback[cells])
            output.countings.append((cells, counting))
            parts = counting(None)
            fills[cells], spread[cells], output.least[cells], output.most[cells] = parts
            spread[cells] *= columns.widening[size[cells], at]
        for at, profile, cells, own in self.each(
            columns.idles & ~columns.counters & (self._day > 0)
        ):
            if 1 in profile.calendar.idle_periods and profile.extent[0] == profile.calendar.idle:
                ceiling = twilight_ceiling(profile, self.by_column.values[..., at], own, self._day)
                fills[cells] = np.minimum(fills[cells], ceiling)
            idle = cells[self._is_idle(at, self.by_column.values[..., at], own.batch, own.row)]
            fills[idle], spread[idle] = profile.calendar.idle, 0
            outcomes[idle] = Outcome.IDLE_VALUE
        self._bind(fills)
        # Do not report a fallback for states, counters or constants: the simple fill is their
        # normal method.
        fallback &= ~(columns.states | columns.counters)[gaps.column]
        fallback &= fills != columns.constants[gaps.column]
        outcomes[fallback & (outcomes == Outcome.METHOD)] = Outcome.FALLBACK
        return output

    def interval(self, output: Postprocessed, factor: float) -> tuple[np.ndarray, np.ndarray]:
        """The ends of `fill ± factor · spread`, as values that the column can take."""
        fills, half, columns = output.fills, output.spread * factor, self.columns
        low, high = columns.limits[:, self.gaps.column]
        # A fill beyond a limit shows that the limit gave way to the readings around it.
        lower = np.maximum(fills - half, np.where(fills < low, -np.inf, low)).clip(
            output.least, fills
        )
        upper = np.minimum(fills + half, np.where(fills > high, np.inf, high)).clip(
            fills, output.most
        )
        for at, _, cells, gaps in self.each(columns.states):
            if len(levels := self.levels(at)):
                # The switch between two different ends may have come at any row.
                unsure = np.where(
                    half[cells] > 0, [gaps.before, self.known_ends(gaps).after], np.nan
                )
                lower[cells] = np.fmin.reduce(
                    [nearest_level(levels, lower[cells]), fills[cells], *unsure]
                )
                upper[cells] = np.fmax.reduce(
                    [nearest_level(levels, upper[cells]), fills[cells], *unsure]
                )
        angles = columns.circular[self.gaps.column]
        start, angle, arc = low[angles], fills[angles], half[angles]
        lower[angles] = np.where(arc >= 180, start, wrap(angle - arc, start))
        upper[angles] = np.where(arc >= 180, start + 360, wrap(angle + arc, start))
        return lower, upper

    def extent(self) -> tuple[np.ndarray, np.ndarray]:
        """Each series' lowest and highest reading, here or in training."""
        low, high = np.tile(self.columns.extents, len(self.by_column.values))
        return np.fmin(low, self.by_column.extent[0]), np.fmax(high, self.by_column.extent[1])

    def _find_gaps(self) -> Gaps:
        window, by_column = self.window, self.by_column
        empty = np.isnan(by_column.values[:, window.kept]).swapaxes(1, 2)
        series, row = np.divmod(np.flatnonzero(empty), len(window.core))
        gaps = by_column.around(series, row + window.kept.start)
        for far, values, rows in (
            (window.before, gaps.before, gaps.before_row),
            (window.after, gaps.after, gaps.after_row),
        ):
            beyond = (far.rows < window.seen.start) | (far.rows >= window.seen.stop)
            cells = np.isnan(values) & beyond[gaps.column]
            values[cells] = far.values[gaps.column[cells]]
            rows[cells] = far.rows[gaps.column[cells]] - window.seen.start
        return gaps

    def each(
        self, chosen: Sequence[bool] | np.ndarray
    ) -> Iterator[tuple[int, Profile, np.ndarray, Gaps]]:
        """Each chosen column that has gaps: its place, its profile, and its part of `gaps`."""
        cells = np.flatnonzero(np.asarray(chosen)[self.gaps.column])
        if not len(cells):
            return
        cells = cells[np.argsort(self.gaps.column[cells], kind="stable")]
        places, starts = np.unique(self.gaps.column[cells], return_index=True)
        for at, own in zip(places.tolist(), np.split(cells, starts[1:]), strict=False):
            yield at, self.columns.profiles[at], own, self.gaps[own]

    def known_ends(self, gaps: Gaps) -> Gaps:
        """The gaps as the method sees them: with no end, if it never looks ahead."""
        if self.columns.looks_ahead:
            return gaps
        return replace(gaps, after=gaps.after * np.nan, after_row=gaps.after_row + np.inf)

    def _decode(
        self, estimates: np.ndarray, spreads: np.ndarray, rows: np.ndarray, gaps: Gaps
    ) -> tuple[np.ndarray, np.ndarray]:
        cells, gain = (gaps.batch, rows, gaps.column), self.gain[gaps.series]
        return (estimates[cells] - self._offset[gaps.series]) / gain, spreads[cells] / gain

    def _fall_back(self, fallback: np.ndarray, fills: np.ndarray, spread: np.ndarray) -> None:
        circular = self.columns.circular
        line, walk = self.known_ends(self.gaps).line(circular)
        angles = circular[self.gaps.column]
        line[angles] = wrap(line[angles], self.columns.limits[0, self.gaps.column[angles]])
        drift = self.by_column.drift(circular)[self.gaps.series]
        np.copyto(fills, line, where=fallback & (line == line))
        np.copyto(spread, drift * np.sqrt(walk), where=fallback & (line == line) & (drift == drift))

    def _keep_near(self, fills: np.ndarray) -> None:
        """With no column to go by, nothing speaks for a value far from all that were ever read."""
        columns, gaps = self.columns, self.gaps
        low, high = self.extent()
        cells = np.flatnonzero((fills < low[gaps.series]) | (fills > high[gaps.series]))
        cells = cells[~(columns.circular | columns.counters)[gaps.column[cells]]]
        if not len(cells):
            return
        gaps = gaps[cells]
        low = np.fmin.reduce([low[gaps.series], gaps.before, gaps.after])
        high = np.fmax.reduce([high[gaps.series], gaps.before, gaps.after])
        outage = np.isnan(self.by_column.values[gaps.batch, gaps.row]).all(axis=1)
        margin = np.where(outage, OUTAGE_MARGIN * (high - low), np.inf)
        # A model keeps to a column's limits, unless it was given the column in another scale.
        least, most = np.where(
            self.gain[gaps.series] != 1, columns.limits[:, gaps.column], [[-np.inf], [np.inf]]
        )
        fills[cells] = fills[cells].clip(
            np.maximum(low - margin, np.minimum(least, low)),
            np.minimum(high + margin, np.maximum(most, high)),
        )

    def _hold(self, fills: np.ndarray, spread: np.ndarray) -> np.ndarray:
        gaps, held = self.known_ends(self.gaps), np.zeros(len(fills), bool)
        if self.columns.learnt:
            linear = ~(self.columns.counters | self.columns.circular)[gaps.column]
            keep_quiet(self.by_column, gaps, linear, fills, spread)
            held = is_held(self.by_column, gaps, fills, spread)
            held &= ~self.columns.counters[gaps.column]
            np.copyto(fills, gaps.before, where=held)
        if self._stuck is not None:  # a gap inside a stuck run is filled as its sensor would read
            stuck = SeriesByColumn(np.where(self._stuck, self._read.values, self.by_column.values))
            ends = stuck.around(gaps.series, gaps.row)
            rows = ends.before_row.clip(0).astype(int)
            inside = self._stuck[gaps.batch, rows, gaps.column] & ~(
                np.abs(ends.after - ends.before) > 0
            )
            inside &= ends.before == ends.before
            np.copyto(fills, ends.before, where=inside)
            held |= inside
        return held

    def _bind(self, fills: np.ndarray) -> None:
        """A model keeps to the limits that it was trained with; these are the user's."""
        for _, profile, cells, _ in self.each(
            [profile.limits.stated for profile in self.columns.profiles]
        ):
            low, high = profile.limits.low, profile.limits.high
            fills[cells] = (
                wrap(fills[cells], low) if profile.limits.circular else fills[cells].clip(low, high)
            )

    def levels(self, column: int) -> np.ndarray:
        levels = np.union1d(
            self.columns.profiles[column].levels, self.by_column.values[..., column]
        )
        return levels[levels == levels]

    def _is_idle(
        self, column: int, values: np.ndarray, batch: np.ndarray, rows: np.ndarray
    ) -> np.ndarray:
        assert self._clock is not None
        return is_idle(
            self.columns.profiles[column].calendar, values, batch, rows, self._clock, self._day
        )

    def _count(
        self,
        column: int,
        gaps: Gaps,
        estimates: np.ndarray,
        spreads: np.ndarray,
        fallback: np.ndarray,
    ) -> Counting:
        profile, window = self.columns.profiles[column], self.window
        if not self.columns.learnt:  # a simple fill that never looks ahead holds the last total
            ends = np.where(np.isnan(gaps.before), gaps.after, self.known_ends(gaps).after)
            gaps = replace(gaps, after=ends)
        rows = np.minimum([gaps.row, gaps.row + 1], self.by_column.length - 1)
        steps = differences(self.by_column.values[..., column])
        _, mean, deviation = (part[gaps.batch] for part in moments(steps))
        size, spread = self._decode(estimates, spreads, rows, gaps)
        modelled = profile.differenced & ~fallback
        size, spread = np.where(modelled, size.clip(0), mean), np.where(modelled, spread, deviation)
        if self.columns.idles[column] and self._day:
            idle = self._is_idle(column, steps, np.tile(gaps.batch, 2), rows.ravel()).reshape(2, -1)
            size[idle], spread[idle] = profile.calendar.idle, 1e-6 * spread[idle]
        first = np.where(np.isinf(gaps.before_row), -window.seen.start, gaps.before_row + 1)
        stop = np.where(
            np.isinf(gaps.after_row),
            np.inf if window.live else window.length - window.seen.start,
            gaps.after_row,
        )
        whole = (first >= window.kept.start) & (stop <= window.kept.stop)
        centre, width = beside_limit(size, spread)

        def counting(noise: np.ndarray | None) -> tuple[np.ndarray, ...]:
            sizes = size if noise is None else np.maximum(centre + width * noise, 0)
            increments = Increments(sizes, spread, mean, deviation)
            return accumulate(profile, gaps, increments, whole, self._clock, self._day)

        return counting
