"""Sums and means by period, with intervals from the draws."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd

from kerasimpute.columns.calendar import DAY
from kerasimpute.columns.held_means import held_means
from kerasimpute.columns.kind_doubts import which_kind
from kerasimpute.core.metadata import COVERAGE
from kerasimpute.core.outcomes import Outcome, is_fill
from kerasimpute.core.panel import Fills, Panel
from kerasimpute.core.profile import Kind
from kerasimpute.core.rows import slices, take
from kerasimpute.core.wording import listed
from kerasimpute.draws.counter_totals import CounterRises
from kerasimpute.draws.sampler import MOST_DRAWS, Drawn, check_draws
from kerasimpute.errors import DataError, Message, Setting
from kerasimpute.pipeline.rounding import MOST_DECIMALS

PERIODS = {"day": "D", "week": "D", "month": "M", "year": "Y", "all": None}  # NumPy's units
SUFFIXES = ("", "_lower", "_upper", "_filled")
DEFAULT_DRAWS = 100  # five lie beyond each end of a 90% interval, which then moves little by seed
# Blanks that are no gap in a sum. A mean would miss that part of the day or year, so has none.
NEVER_READ = (Outcome.UNREAD_HOUR, Outcome.OFF_SEASON)
ADD_NOTHING = (Outcome.NO_EVENT, Outcome.IN_NEXT_READING)  # blanks that count as 0


@dataclass(frozen=True)
class Totals:
    """What to total: `by` which period, the columns to `sum` and to `mean`, from how many `draws`.

    With no column named, all are summed but angles and states. The intervals should cover the
    share `interval` of true totals.
    """

    by: str = "all"
    sum: Sequence[str] = ()
    mean: Sequence[str] = ()
    draws: int | None = None
    interval: float = COVERAGE

    @property
    def draw_count(self) -> int:
        return self.draws or max(DEFAULT_DRAWS, self._draws_for(beyond=2))

    def _draws_for(self, beyond: int) -> int:
        """How many draws leave so many `beyond` each end of the interval."""
        return min(round(2 * beyond / (1 - self.interval)), MOST_DRAWS)

    def check(self, panel: Panel) -> None:
        """Refuse what does not fit the table. This is quick, so do it before learning."""
        if self.by not in PERIODS:
            raise DataError(Setting("by", self.by), f" is no period; choose {', '.join(PERIODS)}")
        if self.by != "all" and panel.clock is None:
            raise DataError(
                f"the table has no dates to tell each {self.by} by; name them with ",
                Setting("time"),
                ", or give ",
                Setting("by", "all"),
            )
        # With fewer, the interval's ends would lie beyond the outermost draws.
        if self.draws is not None:
            check_draws(self.draws, fewest=self._draws_for(beyond=1) - 1)
        for name in set(self.sum) & set(self.mean):
            raise DataError(f"{name} cannot have both a sum and a mean in one table; choose one")
        for name in {*self.sum, *self.mean} & {*panel.context, *panel.labels}:
            why = "holds words" if name in panel.labels else "is not among the columns to fill"
            raise DataError(f"{name} {why}, so it has no total; leave it out")

    def columns(self, panel: Panel, modelled: Collection[str]) -> list[str]:
        """The columns of a judged panel to total."""
        kinds = dict(zip(panel.columns, (profile.kind for profile in panel.profiles), strict=True))
        names = [*self.sum, *self.mean] or summable(panel, modelled, unsure=True)
        for name, profile in zip(panel.columns, panel.profiles, strict=True):
            if name in names and name not in self.mean and profile.unsure and not profile.stated:
                raise DataError(
                    f"{name} keeps growing, so its sum may be its rise or the sum of its rows; ",
                    which_kind(name),
                )
        if not names:
            raise DataError("no column is a quantity or a counter; name one with ", Setting("mean"))
        for name in names:
            if kinds[name] == Kind.ANGLE:
                raise DataError(
                    f"{name} is an angle, which has no sum or mean; leave it out, or give ",
                    Setting("kinds", {name: "quantity"}),
                )
        return names


def summable(panel: Panel, modelled: Collection[str], unsure: bool = False) -> list[str]:
    """The quantities, amounts and counters that are filled; with those of `unsure` kind or not."""
    return [
        name
        for name, profile in zip(panel.columns, panel.profiles, strict=True)
        if profile.kind.is_quantity or profile.kind == Kind.COUNTER
        if name in modelled and name not in panel.context
        if unsure or profile.stated or not profile.unsure
    ]


@dataclass(frozen=True)
class PeriodTotals:
    """The totals of some columns, for each period of each series.

    Attributes:
        names: The columns.
        starts: Each period's first row in the panel, and `days` its first day, if it has one.
        sums: `[estimate or lower or upper, period, column]`.
        cells: `[period, column]`: how many cells each sum is over; NaN for none.
        filled_share: Shaped likewise: the share of those cells that were filled.
        partial: Shaped likewise: whether the column is never read in part of the period.
        tainted: The columns whose totals count any suspect readings that are kept.
        doubts: What was guessed in working out the totals, or kept one from being worked out.
    """

    names: Sequence[str]
    starts: np.ndarray
    days: np.ndarray | None
    sums: np.ndarray
    cells: np.ndarray
    filled_share: np.ndarray
    partial: np.ndarray
    tainted: Sequence[str]
    doubts: tuple[Message, ...]

    @property
    def means(self) -> np.ndarray:
        return np.where(self.partial, np.nan, self.sums / self.cells)

    def to_frame(self, panel: Panel, series: str | None, means: Collection[str]) -> pd.DataFrame:
        """A row for each series and period. `series` names the column of ids, if there is one."""
        columns: list[tuple[str, Any]] = []
        if series:
            owners = np.searchsorted(panel.edges, self.starts, "right") - 1
            ids: list[Any] = [panel.series[at] for at in owners]
            if isinstance(ids[0], tuple):  # several columns name the series
                keys = series.split(",", len(ids[0]) - 1)
                columns += zip(keys, zip(*ids, strict=True), strict=True)
            else:
                columns.append((series, ids))
        if self.days is not None:
            columns.append(("period", self.days.astype("datetime64[s]")))
        columns.append(("rows", np.diff(self.starts, append=len(panel.values))))
        totals = np.where([name in means for name in self.names], self.means, self.sums)
        parts = dict(zip(SUFFIXES, [*totals, self.filled_share], strict=True))
        for at, name in enumerate(self.names):
            columns += [(name + suffix, part[:, at]) for suffix, part in parts.items()]
        labels = pd.Index([name for name, _ in columns])
        for name in labels[labels.duplicated()]:
            raise DataError(f"the totals would have two columns named {name}; rename the table's")
        return pd.DataFrame(dict(columns))


class TotalsBuilder:
    """Gathers the draws of a judged panel as they are made, and then sums its fills."""

    def __init__(self, panel: Panel, wanted: Totals, modelled: Collection[str]) -> None:
        wanted.check(panel)
        self._panel, self._wanted, self._names = panel, wanted, wanted.columns(panel, modelled)
        self._places = np.array([panel.columns.index(name) for name in self._names])
        # The sum of a counter is its rise; its mean is that of its readings.
        is_counter = np.array([panel.profiles[at].kind == Kind.COUNTER for at in self._places])
        self._counters = is_counter & [name not in wanted.mean for name in self._names]
        self._rises = CounterRises(panel, self._places[self._counters].tolist())
        self._starts, self._days = _periods(panel, wanted.by)
        self._errors = _Errors(panel, self._starts, self._places, self._rises, wanted.interval)
        self.add = self._errors.add
        self._unrounded = np.empty(0)

    def add_unrounded(self, fills: Fills) -> None:
        """Take the fills that the draws were made around."""
        self._unrounded = self._sums(fills, {}, counters=[])[0]

    def finish(self, fills: Fills, decimals: Mapping[str, int]) -> PeriodTotals:
        """The fills count as they are written: with their column's `decimals`, if not negative."""
        counters = np.flatnonzero(self._counters).tolist()
        sums, cells, filled, in_fills, never_read = self._sums(fills, decimals, counters)
        cells[cells == 0] = np.nan
        # Rounding moves a total, but not its interval, which only widens to hold it.
        low, high = self._errors.offsets() + np.where(self._counters, 0, self._unrounded - sums)
        offsets = np.array([np.zeros_like(low), low.clip(max=0), high.clip(0)])
        for at, (name, place) in enumerate(zip(self._names, self._places, strict=True)):
            adds_up = self._counters[at] or self._panel.profiles[place].kind == Kind.AMOUNT
            if name in self._panel.logs and not adds_up:
                weighted = self._held_means(name, fills) * (cells - filled)[:, at] + in_fills[:, at]
                sums[:, at] = np.where(np.isnan(weighted + sums[:, at]), sums[:, at], weighted)
        sums = np.where(np.isnan(cells), np.nan, sums + np.nan_to_num(offsets))
        partial, names = never_read > 0, self._names
        tainted = [*compress(names, ~self._counters)]
        doubts = tuple(self._doubts(partial.any(axis=0)))
        return PeriodTotals(
            names, self._starts, self._days, sums, cells, filled / cells, partial, tainted, doubts
        )

    def _sums(
        self, fills: Fills, decimals: Mapping[str, int], counters: Sequence[int]
    ) -> np.ndarray:
        """`[sum, cells due, cells filled, sum of fills or cells never read, period, column]`.

        The `counters` are summed by their rises, which can be gone through only once.
        """
        panel, places = self._panel, self._places
        assert fills.outcomes is not None
        sums = np.zeros((5, len(self._starts), len(places)))
        for span in slices(len(fills.values), len(panel.columns)):
            values, outcomes = fills.values[span][:, places], fills.outcomes[span][:, places]
            due = np.ones(values.shape, bool) if panel.due is None else panel.due[span][:, places]
            never_read = np.isin(outcomes, NEVER_READ) & due
            due = due & ~never_read & (outcomes != Outcome.NOT_DUE)
            filled = is_fill(outcomes) & due
            for at, name in enumerate(self._names):
                if 0 <= (digits := decimals.get(name, -1)) <= MOST_DECIMALS:
                    values[filled[:, at], at] = values[filled[:, at], at].round(digits)
            added = np.where(due & ~np.isin(outcomes, ADD_NOTHING), values, 0)
            for at in counters:
                totals = values[:, at]
                if panel.faults is not None:  # a glitch says nothing of what was counted
                    suspect = (panel.faults[span][:, places[at]] > 0) & ~is_fill(outcomes[:, at])
                    totals = np.where(suspect, np.nan, totals)
                rises = self._rises.in_rows(places[at], span.start, totals)
                added[:, at] = np.where(np.isnan(added[:, at]), np.nan, rises)
            periods = np.searchsorted(self._starts, np.arange(span.start, span.stop), "right") - 1
            periods, firsts = np.unique(periods, return_index=True)
            parts = np.array([added, due, filled, np.where(filled, added, 0), never_read])
            sums[:, periods] += np.add.reduceat(parts, firsts, axis=1)
        return sums

    def _held_means(self, name: str, fills: Fills) -> np.ndarray:
        """The time-weighted mean of a log of changes in each period."""
        panel, (series, times, values) = self._panel, self._panel.logs[name]
        if panel.faults is not None and fills.outcomes is not None:
            place = panel.columns.index(name)
            refilled = panel.values[:][is_fill(fills.outcomes[:][:, place]), place]
            values = np.where(np.isin(values, refilled), np.nan, values)
        owners = np.searchsorted(panel.edges, self._starts, "right") - 1
        ends = np.full(len(panel.series), -np.inf)  # the export stops at any column's last change
        for log in panel.logs.values():
            np.maximum.at(ends, log[0].astype(int), log[1])
        assert panel.clock is not None
        if len(panel.logs) < len(panel.columns):
            ends = np.maximum(ends, take(panel.clock, panel.edges[1:] - 1))
        starts, stops = np.full(len(owners), -np.inf), ends[owners]
        if self._days is not None:
            following = self._days + (7 if self._wanted.by == "week" else 1)
            starts, stops = _seconds(self._days), np.minimum(stops, _seconds(following))
        means = np.full(len(owners), np.nan)
        for one in np.unique(series):
            own, periods = series == one, owners == one
            means[periods] = held_means(times[own], values[own], starts[periods], stops[periods])
        return means

    def _doubts(self, partial: np.ndarray) -> Iterator[Message]:
        panel, means = self._panel, self._wanted.mean
        if names := [name for name in compress(self._names, partial) if name in means]:
            yield Message(
                f"{listed(names)}: a mean is left empty where part of the day or year is never "
                "read, since it would not be that of the whole period. A sum leaves that part "
                "out."
            )
        unweighted = [name for name in means if name not in panel.logs]
        if unweighted and panel.clock is not None and panel.step is None:
            yield Message(
                "The times are uneven, and each row counts alike in the mean of "
                f"{listed(unweighted)}; if only changes are logged, weight them by time with ",
                Setting("hold", "all"),
            )
        for place, rows in self._rises.new_meters.items():
            if rows:
                where = f"row {rows[0] + 1:,}"
                if panel.clock is not None:
                    where = str(pd.Timestamp(take(panel.clock, np.array(rows[:1]))[0], unit="s"))
                more = f" and {len(rows) - 1:,} more times" if len(rows) > 1 else ""
                yield Message(
                    f"{panel.columns[place]} jumps to another level at {where}{more}. That is "
                    "taken for a new meter, and counts as a usual rise."
                )


def _seconds(days: np.ndarray) -> np.ndarray:
    return days.astype("datetime64[s]").astype(float)


def _periods(panel: Panel, by: str) -> tuple[np.ndarray, np.ndarray | None]:
    """The first row of each period of each series, and its first day."""
    starts, clock = [panel.edges[:-1][np.diff(panel.edges) > 0]], panel.clock
    if by == "all" or clock is None:
        return starts[0], None

    def first_days(seconds: np.ndarray) -> np.ndarray:
        days = (seconds // DAY).astype(int)
        days -= (days + 3) % 7 * (by == "week")  # back to Monday, as 1970 began on a Thursday
        return days.astype("datetime64[D]").astype(f"datetime64[{PERIODS[by]}]")

    for span in slices(len(clock)):
        days = first_days(clock[span.start : span.stop + 1])
        starts.append(span.start + 1 + np.flatnonzero(days[1:] != days[:-1]))
    rows = np.unique(np.concatenate(starts))
    return rows, first_days(take(clock, rows))


class _Errors:
    """How far the draws' sums lie from the fills', by period and chosen column."""

    def __init__(
        self,
        panel: Panel,
        starts: np.ndarray,
        places: np.ndarray,
        rises: CounterRises,
        interval: float,
    ) -> None:
        self._panel, self._starts, self._rises = panel, starts, rises
        self._width = len(places)
        self._shares = (1 - interval) / 2, (1 + interval) / 2
        self._chosen = np.full(len(panel.columns), -1)
        self._chosen[places] = np.arange(len(places))
        self._offsets = np.zeros((2, len(starts), len(places)))
        self._open: list[tuple[np.ndarray, np.ndarray]] = []

    def add(self, drawn: Drawn) -> None:
        chosen, counted = self._chosen[drawn.columns], np.isin(drawn.columns, self._rises.places)
        plain = (chosen >= 0) & ~counted
        if self._panel.due is not None:
            plain[plain] = self._panel.due[drawn.rows[plain], drawn.columns[plain]]
        rows, columns, counters = [drawn.rows[plain]], [chosen[plain]], []
        # A counter's total is the sum of its rises, up to the reading that ends its gap.
        for place in np.unique(drawn.columns[counted]).tolist():
            own = drawn.columns == place
            into, risen = self._rises.in_draws(place, drawn.rows[own])
            counters.append((own, risen, risen(drawn.fills[own, None])))
            rows.append(into)
            columns.append(np.full(len(into), self._chosen[place]))
        periods = np.searchsorted(self._starts, np.concatenate(rows), "right") - 1
        keys = periods * self._width + np.concatenate(columns)
        if not len(keys):
            return
        parts = []
        for draws in drawn.draws:
            errors = [risen(draws[own]) - expected for own, risen, expected in counters]
            parts.append(
                _by_key(keys, np.vstack([draws[plain] - drawn.fills[plain, None], *errors]))
            )
        keys, sums = parts[0][0], np.hstack([sums for _, sums in parts])
        # Only a window's first and last periods reach into others, so memory stays flat.
        outer = np.searchsorted(self._starts, [drawn.rows.min(), drawn.rows.max()], "right") - 1
        periods = keys // self._width
        shared = (periods <= outer[0]) | (periods >= outer[1])
        self._open.append((keys[shared], sums[shared]))
        self._close(keys[~shared], sums[~shared])

    def offsets(self) -> np.ndarray:
        """`[lower or upper, period, column]`, once every window has been added."""
        if self._open:
            # In one order whatever the threads did, so that the last digits repeat too.
            parts = sorted(self._open, key=lambda part: part[1].tobytes())
            self._close(*_by_key(*map(np.concatenate, zip(*parts, strict=True))))
        return self._offsets

    def _close(self, keys: np.ndarray, sums: np.ndarray) -> None:
        if len(keys):
            # With Weibull's plotting position, a further draw falls inside as often as asked.
            low, high = np.quantile(sums, self._shares, axis=1, method="weibull")
            self._offsets.reshape(2, -1)[:, keys] = low.clip(max=0), high.clip(0)


def _by_key(keys: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    for _ in range(2):  # runs of one key first, which leaves little to sort
        firsts = np.flatnonzero(np.diff(keys, prepend=-1))
        order = np.argsort(keys[firsts], kind="stable")
        keys, values = keys[firsts][order], np.add.reduceat(values, firsts)[order]
    return keys, values
