"""Sums and means by period, with intervals from the draws."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from kerasimpute.columns.calendar import DAY
from kerasimpute.columns.counters import resets
from kerasimpute.core.metadata import COVERAGE
from kerasimpute.core.outcomes import Outcome, is_fill
from kerasimpute.core.panel import Fills, Panel
from kerasimpute.core.profile import Kind
from kerasimpute.core.rows import slices, take
from kerasimpute.draws.sampler import MOST_DRAWS, Drawn, check_draws
from kerasimpute.errors import DataError, Setting

PERIODS = {"day": "D", "week": "D", "month": "M", "year": "Y", "all": None}  # NumPy's units
SUFFIXES = ("", "_lower", "_upper", "_filled")
DEFAULT_DRAWS = 100  # five lie beyond each end of a 90% interval, which then moves little by seed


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
        names = [*self.sum, *self.mean] or summable(panel, modelled)
        if not names:
            raise DataError("no column is a quantity or a counter; name one with ", Setting("mean"))
        for name in names:
            if kinds[name] == Kind.ANGLE:
                raise DataError(
                    f"{name} is an angle, which has no sum or mean; leave it out, or give ",
                    Setting("kinds", {name: "quantity"}),
                )
        return names


def summable(panel: Panel, modelled: Collection[str]) -> list[str]:
    """The quantities and counters that are filled."""
    return [
        name
        for name, profile in zip(panel.columns, panel.profiles, strict=True)
        if profile.kind.is_quantity or profile.kind == Kind.COUNTER
        if name in modelled and name not in panel.context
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
    """

    names: Sequence[str]
    starts: np.ndarray
    days: np.ndarray | None
    sums: np.ndarray
    cells: np.ndarray
    filled_share: np.ndarray

    @property
    def means(self) -> np.ndarray:
        return self.sums / self.cells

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
        self._panel, self._names = panel, wanted.columns(panel, modelled)
        self._places = np.array([panel.columns.index(name) for name in self._names])
        # The sum of a counter is its rise; its mean is that of its readings.
        is_counter = np.array([panel.profiles[at].kind == Kind.COUNTER for at in self._places])
        self._counters = is_counter & [name not in wanted.mean for name in self._names]
        self._starts, self._days = _periods(panel, wanted.by)
        self._errors = _Errors(panel, self._starts, self._places, self._counters, wanted.interval)
        self.add = self._errors.add

    def finish(self, fills: Fills) -> PeriodTotals:
        sums, cells, filled = _sums(self._panel, fills, self._starts, self._places, self._counters)
        cells[cells == 0] = np.nan
        sums = np.where(np.isnan(cells), np.nan, sums + self._errors.offsets())
        return PeriodTotals(self._names, self._starts, self._days, sums, cells, filled / cells)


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


def _sums(
    panel: Panel, fills: Fills, starts: np.ndarray, places: np.ndarray, counters: np.ndarray
) -> np.ndarray:
    """`[sum, cells that were due or cells that were filled, period, column]`."""
    assert fills.outcomes is not None
    sums = np.zeros((3, len(starts), len(places)))
    for span in slices(len(fills.values), len(panel.columns)):
        rows, values = np.arange(span.start, span.stop), fills.values[span][:, places]
        outcomes = fills.outcomes[span][:, places]
        due = np.ones(values.shape, bool) if panel.due is None else panel.due[span][:, places]
        # Hours in which a column is never read are no gap in its total.
        due = due & ((outcomes != Outcome.UNREAD_HOUR) | counters) & (outcomes != Outcome.NOT_DUE)
        values = np.where(outcomes == Outcome.NO_EVENT, 0, values)
        if counters.any():
            earlier = take(fills.values, (rows - 1).clip(0))[:, places]
            earlier = np.where(np.isin(rows, panel.edges)[:, None], values, earlier)
            values = np.where(counters, values - earlier * ~resets(earlier, values), values)
        periods, firsts = np.unique(np.searchsorted(starts, rows, "right") - 1, return_index=True)
        parts = np.array([np.where(due | counters, values, 0), due, is_fill(outcomes) & due])
        sums[:, periods] += np.add.reduceat(parts, firsts, axis=1)
    return sums


class _Errors:
    """How far the expected sums and the draws' lie from the fills', by period and chosen column."""

    def __init__(
        self,
        panel: Panel,
        starts: np.ndarray,
        places: np.ndarray,
        counters: np.ndarray,
        interval: float,
    ) -> None:
        self._panel, self._starts, self._counters = panel, starts, counters
        self._shares = (1 - interval) / 2, (1 + interval) / 2
        self._chosen = np.full(len(panel.columns), -1)
        self._chosen[places] = np.arange(len(places))
        self._offsets = np.zeros((3, len(starts), len(places)))
        self._open: list[tuple[np.ndarray, np.ndarray]] = []

    def add(self, drawn: Drawn) -> None:
        cells = np.flatnonzero(self._chosen[drawn.columns] >= 0)
        rows, columns = drawn.rows[cells], self._chosen[drawn.columns[cells]]
        counted = self._counters[columns]
        # A counter's total is the sum of its rises. A draw that is higher in one row adds that
        # much to the rise into it, and takes as much from the rise into the next.
        passed = counted & ~np.isin(rows + 1, self._panel.edges)
        if counted.any():
            following = take(self._panel.values, np.minimum(rows + 1, len(self._panel.values) - 1))
            following = following[np.arange(len(rows)), drawn.columns[cells]]
            in_gap = np.append(np.diff(rows) == 1, False) & np.isnan(following)
            following[in_gap] = np.roll(drawn.fills[cells], -1)[in_gap]
            passed &= ~resets(drawn.fills[cells], following)
        due = self._panel.due
        own = counted | (True if due is None else due[rows, drawn.columns[cells]])
        cells, signs = (
            np.append(cells[own], cells[passed]),
            np.repeat([1, -1], [own.sum(), passed.sum()]),
        )
        if not len(cells):
            return
        periods = np.searchsorted(self._starts, np.append(rows[own], rows[passed] + 1), "right") - 1
        keys = periods * len(self._counters) + np.append(columns[own], columns[passed])
        fills = drawn.fills[cells, None]
        parts = [_by_key(keys, drawn.shortfalls[cells, None])]
        parts += [_by_key(keys, (part[cells] - fills) * signs[:, None]) for part in drawn.draws]
        keys, sums = parts[0][0], np.hstack([sums for _, sums in parts])
        # Only a window's first and last periods reach into others, so memory stays flat.
        outer = np.searchsorted(self._starts, [drawn.rows.min(), drawn.rows.max()], "right") - 1
        periods = keys // len(self._counters)
        shared = (periods <= outer[0]) | (periods >= outer[1])
        self._open.append((keys[shared], sums[shared]))
        self._close(keys[~shared], sums[~shared])

    def offsets(self) -> np.ndarray:
        """`[expected or lower or upper, period, column]`, once every window has been added."""
        if self._open:
            # In one order whatever the threads did, so that the last digits repeat too.
            parts = sorted(self._open, key=lambda part: part[1].tobytes())
            self._close(*_by_key(*map(np.concatenate, zip(*parts, strict=True))))
        return self._offsets

    def _close(self, keys: np.ndarray, sums: np.ndarray) -> None:
        if len(keys):
            # With Weibull's plotting position, a further draw falls inside as often as asked.
            low, high = np.quantile(sums[:, 1:], self._shares, axis=1, method="weibull")
            expected = sums[:, 0]
            self._offsets.reshape(3, -1)[:, keys] = expected, low.clip(max=0), high.clip(expected)


def _by_key(keys: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    for _ in range(2):  # runs of one key first, which leaves little to sort
        firsts = np.flatnonzero(np.diff(keys, prepend=-1))
        order = np.argsort(keys[firsts], kind="stable")
        keys, values = keys[firsts][order], np.add.reduceat(values, firsts)[order]
    return keys, values
