"""One window's valid readings and gaps, and the fills that are worked out for them."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from kerasimpute.columns.calendar import is_idle, is_unread
from kerasimpute.columns.faults import Fault
from kerasimpute.columns.series import TOLERANCE, Gaps, SeriesByColumn
from kerasimpute.core.outcomes import Outcome
from kerasimpute.core.profile import Profile
from kerasimpute.pipeline.model_columns import Columns, Rule
from kerasimpute.pipeline.windows import Window

# From deviations of a counter's increments, in spreads, to what `accumulate` makes of them.
Counting = Callable[[np.ndarray | None], tuple[np.ndarray, ...]]


@dataclass(frozen=True)
class Postprocessed:
    """Arrays with an entry for each cell of `WindowGaps.gaps`. The steps change them in place.

    Attributes:
        fills, spread: Each fill, and the scale of its error.
        shift: How far a fill was moved from the middle of its interval, to be a mean.
        least, most: What a counter's fill lies between; infinite for other columns.
        outcomes: Each cell's `Outcome`.
        estimates: The fills before any rule, and `by_model` whether they are a model's.
        model_spread: The model's own spread, before any widening.
        rule: The last `Rule` that had a say in the cell, and `proposed` the value that it wanted.
        overruled: Whether the model overruled that rule.
        certain: Whether a rule filled the cell, and has no exception that the gap could hide.
        countings: For each counter, its cells and the function that draws its totals.
    """

    fills: np.ndarray
    spread: np.ndarray
    shift: np.ndarray
    least: np.ndarray
    most: np.ndarray
    outcomes: np.ndarray
    estimates: np.ndarray
    by_model: np.ndarray
    model_spread: np.ndarray
    rule: np.ndarray
    proposed: np.ndarray
    overruled: np.ndarray
    certain: np.ndarray
    countings: list[tuple[np.ndarray, Counting]] = field(default_factory=list)

    @classmethod
    def unadjusted(
        cls, fills: np.ndarray, spread: np.ndarray, by_model: np.ndarray
    ) -> Postprocessed:
        return cls(
            fills,
            spread,
            shift=np.zeros(len(fills)),
            least=np.full_like(fills, -np.inf),
            most=np.full_like(fills, np.inf),
            outcomes=np.full(len(fills), Outcome.METHOD, np.int8),
            estimates=fills.copy(),
            by_model=by_model,
            model_spread=spread.copy(),
            rule=np.full(len(fills), Rule.NONE, np.int8),
            proposed=fills.copy(),
            overruled=np.zeros(len(fills), bool),
            certain=np.zeros(len(fills), bool),
        )


class WindowGaps:
    """One window of `readings[batch, time, column]`, as the rules for fills look at it.

    Attributes:
        readings: All readings, and `by_column` the valid ones.
        gaps: The core's cells that have no valid reading.
        stuck: Where stuck readings stay in the table, if anywhere.
        day: The rows in a day; 0 if there is no `clock`.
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
        self.columns, self.window = columns, replace(window, before=before, after=after)
        self.readings, self.clock = readings, clock
        self.day = 0 if clock is None else columns.day
        self.stuck: np.ndarray | None = None
        if faults is not None and faults.any():
            readings = np.where(faults, np.nan, readings)
            if not clean and (faults == Fault.STUCK).any():
                self.stuck = faults == Fault.STUCK
        self.by_column = SeriesByColumn(readings)
        self.gaps = self._find_gaps()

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

    def lengths(self) -> np.ndarray:
        """The rows of each cell's gap, which stops at the ends of its series."""
        first, stop = -self.window.seen.start, self.window.length - self.window.seen.start
        return self.gaps.after_row.clip(None, stop) - self.gaps.before_row.clip(first - 1) - 1

    def unread(self) -> np.ndarray:
        """Which of `gaps` are in hours that their column is never read in."""
        unread = np.zeros(len(self.gaps.row), bool)
        chosen = [
            bool(profile.calendar.unread_hours and self.day) for profile in self.columns.profiles
        ]
        for at, profile, cells, gaps in self.each(chosen):
            assert self.clock is not None
            unread[cells] = is_unread(
                profile.calendar, self.readings[..., at], gaps, self.clock, self.day
            )
        return unread

    def unanchored(self) -> np.ndarray:
        """Which of `gaps` are in a counter that has no reading to count from."""
        is_counter = self.columns.counters[self.gaps.column]
        return is_counter & np.isnan(self.gaps.before) & np.isnan(self.gaps.after)

    def extent(self) -> tuple[np.ndarray, np.ndarray]:
        """Each series' lowest and highest reading, here or in training."""
        low, high = np.tile(self.columns.extents, len(self.by_column.values))
        return np.fmin(low, self.by_column.extent[0]), np.fmax(high, self.by_column.extent[1])

    @cached_property
    def outages(self) -> np.ndarray:
        """`[batch, time]`: the rows with no valid reading in any column."""
        return np.isnan(self.by_column.values).all(axis=2)

    @cached_property
    def tolerance(self) -> np.ndarray:
        """For each series, how far from a rule a value must be to count as an exception."""
        deviations = [
            0 if profile.scaled or profile.differenced else profile.deviation
            for profile in self.columns.profiles
        ]
        learnt = np.tile(deviations, len(self.by_column.values))
        own = np.nan_to_num(self.by_column.deviation)
        return TOLERANCE * np.where(learnt > 0, learnt, own)

    def levels(self, column: int) -> np.ndarray:
        """A state's values, here or in training, in order."""
        levels = np.union1d(
            self.columns.profiles[column].levels, self.by_column.values[..., column]
        )
        return levels[levels == levels]

    def is_idle(
        self, column: int, values: np.ndarray, batch: np.ndarray, rows: np.ndarray
    ) -> np.ndarray:
        assert self.clock is not None
        return is_idle(
            self.columns.profiles[column].calendar, values, batch, rows, self.clock, self.day
        )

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
