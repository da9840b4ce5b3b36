"""Sums and means by period, with intervals from the draws."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from kerasimpute.columns.calendar import DAY
from kerasimpute.columns.counters import resets
from kerasimpute.core.panel import Panel, Rows
from kerasimpute.core.predictor import Predictor, Progress
from kerasimpute.core.profile import Kind
from kerasimpute.core.rows import slices, take
from kerasimpute.core.rules import Rules
from kerasimpute.draws.sampler import MOST_DRAWS, Drawn, check_draws, draw_panel
from kerasimpute.errors import DataError, Setting
from kerasimpute.pipeline.counts import FillCounts
from kerasimpute.pipeline.model_columns import Columns

PERIODS = {"day": "D", "week": "D", "month": "M", "year": "Y", "all": None}  # NumPy's units
DEFAULT_INTERVAL, DEFAULT_DRAWS = 0.9, 100


@dataclass(frozen=True)
class Totals:
    """What to total: `by` which period, the columns to `sum` and to `mean`, from how many `draws`.

    With no column named, all are summed but angles and states.
    """

    by: str = "all"
    sum: Sequence[str] = ()
    mean: Sequence[str] = ()
    draws: int | None = None

    def check(self, panel: Panel, rules: Rules) -> None:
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
            check_draws(self.draws, fewest=_draws_for(rules, 1) - 1)
        for name in set(self.sum) & set(self.mean):
            raise DataError(f"{name} cannot have both a sum and a mean in one table; choose one")
        for name in {*self.sum, *self.mean} & {*panel.context, *panel.labels}:
            why = "holds words" if name in panel.labels else "is not among the columns to fill"
            raise DataError(f"{name} {why}, so it has no total; leave it out")

    def of(
        self,
        panel: Panel,
        predictor: Predictor,
        rules: Rules,
        series: str | None,
        seed: int = 0,
        progress: Progress | None = None,
        just_fitted: bool = False,
    ) -> tuple[pd.DataFrame, FillCounts]:
        """A row for each series and period. `series` names the column of ids, if there is one."""
        self.check(panel, rules)
        names, counters = self._columns(panel, predictor, rules)
        places = np.array([panel.columns.index(name) for name in names])
        starts, days = _periods(panel, self.by)
        errors = _Errors(panel, starts, places, counters, rules.interval or DEFAULT_INTERVAL)
        draws = self.draws or max(DEFAULT_DRAWS, _draws_for(rules, 2))
        rules = replace(rules, interval=None, gap_lengths=False)
        fills, counts = draw_panel(
            panel, predictor, rules, draws, seed, errors.add, progress, just_fitted=just_fitted
        )
        # Hours in which a column is never read are no gap in its total.
        optional = np.array([0 < counts.unread[at] == counts.empty[at] for at in names])
        sums, due, filled = _sums(
            panel, fills.values, starts, places, counters, optional & ~counters
        )
        due[due == 0] = np.nan
        results = (sums + errors.offsets()) / np.where(np.isin(names, self.mean), due, due / due)

        keys: list[tuple[str, Any]] = []
        if series:
            owners = np.searchsorted(panel.edges, starts, "right") - 1
            ids: list[Any] = [panel.series[at] for at in owners]
            if isinstance(ids[0], tuple):  # several columns name the series
                keys += zip(series.split(",", len(ids[0]) - 1), zip(*ids, strict=True), strict=True)
            else:
                keys.append((series, ids))
        if days is not None:
            keys.append(("period", days.astype("datetime64[s]")))
        keys.append(("rows", np.diff(starts, append=len(panel.values))))
        parts = dict(
            zip(("", "_lower", "_upper", "_filled"), [*results, filled / due], strict=True)
        )
        keys += [(name + end, parts[end][:, at]) for at, name in enumerate(names) for end in parts]
        labels = pd.Index([name for name, _ in keys])
        for name in labels[labels.duplicated()]:
            raise DataError(f"the totals would have two columns named {name}; rename the table's")
        return pd.DataFrame(dict(keys)), counts

    def _columns(
        self, panel: Panel, predictor: Predictor, rules: Rules
    ) -> tuple[list[str], np.ndarray]:
        """The columns to total, and which of them are counters to take the rise of."""
        profiles = Columns.of(predictor, rules, panel.step).profiles
        kinds = dict(zip(predictor.metadata.columns, (its.kind for its in profiles), strict=True))
        names = [*self.sum, *self.mean] or [
            name
            for name in panel.columns
            if kinds.get(name) in (Kind.QUANTITY, Kind.COUNTER) and name not in panel.context
        ]
        if not names:
            raise DataError("no column is a quantity or a counter; name one with ", Setting("mean"))
        for name in names:
            if kinds.get(name) == Kind.ANGLE:
                raise DataError(
                    f"{name} is an angle, which has no sum or mean; leave it out, or give ",
                    Setting("kinds", {name: "quantity"}),
                )
        return names, np.array(
            [kinds.get(at) == Kind.COUNTER and at not in self.mean for at in names]
        )


def _draws_for(rules: Rules, beyond: int) -> int:
    """How many draws leave so many `beyond` each end of the interval."""
    return min(round(2 * beyond / (1 - (rules.interval or DEFAULT_INTERVAL))), MOST_DRAWS)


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
    panel: Panel,
    fills: Rows,
    starts: np.ndarray,
    places: np.ndarray,
    counters: np.ndarray,
    optional: np.ndarray,
) -> np.ndarray:
    """`[sum, cells that were due or cells that were filled, period, column]`."""
    sums = np.zeros((3, len(starts), len(places)))
    for span in slices(len(fills), len(panel.columns)):
        rows, values = np.arange(span.start, span.stop), fills[span][:, places]
        filled = (values != panel.values[span][:, places]) & ~np.isnan(values)
        due = np.ones(values.shape, bool) if panel.due is None else panel.due[span][:, places]
        due = due & ~(optional & np.isnan(values))
        if counters.any():
            earlier = take(fills, (rows - 1).clip(0))[:, places]
            earlier = np.where(np.isin(rows, panel.edges)[:, None], values, earlier)
            values = np.where(counters, values - earlier * ~resets(earlier, values), values)
        periods, firsts = np.unique(np.searchsorted(starts, rows, "right") - 1, return_index=True)
        parts = np.array([np.where(due | counters, values, 0), due, filled & due])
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
        # What a counter's draw has gained by one row, it lacks in its rise to the next.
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
        if len(keys):  # by this method, one more draw would fall inside as often as asked
            low, high = np.quantile(sums[:, 1:], self._shares, axis=1, method="weibull")
            expected = sums[:, 0]
            self._offsets.reshape(3, -1)[:, keys] = expected, low.clip(max=0), high.clip(expected)


def _by_key(keys: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    for _ in range(2):  # runs of one key first, which leaves little to sort
        firsts = np.flatnonzero(np.diff(keys, prepend=-1))
        order = np.argsort(keys[firsts], kind="stable")
        keys, values = keys[firsts][order], np.add.reduceat(values, firsts)[order]
    return keys, values
