"""Amounts at another step: summed into longer steps, and shared out evenly among shorter ones."""

from __future__ import annotations

import numpy as np
import pandas as pd

from kerasimpute.columns.catch_ups import cells_of, find_catch_ups
from kerasimpute.columns.rises import Pace, daily_glitches, day_numbers, rises
from kerasimpute.core.steps import DAY, MEAN_MONTH, SECOND, WEEK

HOLE_STEPS = 1.5  # a longer wait is nearer two steps than one
REGULAR_SHARE = 0.6  # of the waits, which are a whole step give or take `JITTER`
JITTER = 0.15  # of a step, as February is a tenth shorter than January
SHORTEST_MONTH = 28 * DAY
EVENING_DAYS = 15  # over which a logger's last reading of the day comes at about one time
EVENING_SLACK = 0.05  # of a day, by which an inverter may fall asleep earlier than usual


class Amounts:
    """One series' amounts. Each is that of the time from its stamp to the next that is due.

    Args:
        times: In order, on the clock of the new steps, which is `offsets` ahead of UTC.
        valid: `readings`, with NaN in place of the suspect ones.
        step: The time between rows, if it is known.

    Attributes:
        caught_up: How many readings also held the gap before them, and were spread over it.
    """

    def __init__(
        self,
        times: np.ndarray,
        offsets: np.ndarray,
        readings: np.ndarray,
        valid: np.ndarray,
        step: int | None = None,
    ) -> None:
        # Rows within a day are due by elapsed time, so the hour that spring skips is no gap.
        is_daily = len(times) < 2 or np.median(np.diff(times)) >= DAY
        self._stamps, self._offsets = np.maximum.accumulate(times), offsets * (not is_daily)
        times = times - self._offsets
        waits = np.diff(np.unique(times))
        self._step = step or (int(np.quantile(waits, 0.5, method="lower")) if len(waits) else 1)
        on_time = np.abs(waits / self._step - 1) < JITTER
        self._is_regular = bool(step or (len(waits) and on_time.mean() >= REGULAR_SHARE))
        self.caught_up = 0
        if self._is_regular:
            times, valid = self._spread_catch_ups(times, readings, valid)
        # At uneven times no row is due, so only a blank cell is a gap.
        stops = np.append(times[1:], self._next_due(times[-1:]))
        is_hole = (stops - times > HOLE_STEPS * self._step) & self._is_regular
        self._times, self._values = times, valid
        self._stops = np.where(is_hole, self._next_due(times), stops)

    def last_time(self, length: float) -> int:
        """The last moment that steps of this `length` must take in."""
        last = self._times[-1] if self._fits(length) else self._stops[-1] - 1
        return int(last + self._offsets[-1])

    def within(self, edges: np.ndarray, length: float, decimals: int) -> np.ndarray:
        """`[sum that was read or share that was not, step]`, for steps of about this `length`.

        Shares of a reading are rounded to `decimals`, if those are not negative, so as to add up.
        """
        edges = edges - self._offsets.take(np.searchsorted(self._stamps, edges), mode="clip")
        times, stops, known = self._times, self._stops, ~np.isnan(self._values)
        values = np.where(known, self._values, 0)
        if self._fits(length):  # each reading belongs whole to the step of its stamp
            steps = (np.searchsorted(edges, times, "right") - 1).clip(0)
            sums, read, rows = (
                np.bincount(steps, part, len(edges) - 1) for part in (values, known, None)
            )
            due = np.maximum(rows, self._rows_due(edges)) if self._is_regular else rows
            return np.array([sums, 1 - read / due.clip(1)])
        corners = np.column_stack([times, stops]).ravel() - edges[0]

        def so_far(parts: np.ndarray) -> np.ndarray:
            return np.interp(edges - edges[0], corners, np.append(0, parts.cumsum().repeat(2)[:-1]))

        totals, share = so_far(values), np.diff(so_far((stops - times) * known)) / np.diff(edges)
        totals = totals.round(decimals) if decimals >= 0 else totals
        return np.array([np.diff(totals), (1 - share).round(9)])

    def _fits(self, length: float) -> bool:
        """Whether steps of this `length` hold whole rows, or too many for a split one to matter."""
        rows = length / self._step
        is_multiple = round(rows) >= 1 and abs(rows - round(rows)) < JITTER
        return bool(is_multiple or rows > (2 / JITTER if self._is_regular else 1))

    def _rows_due(self, edges: np.ndarray) -> np.ndarray:
        """How many rows each step has, with those that are absent, before and after the record."""
        times, step = self._times, self._step
        absent = np.rint(np.diff(times) / step).clip(1)
        ahead, behind = (times[0] - edges[0]) // step + 1, (edges[-1] - times[-1]) // step + 1
        corners = np.concatenate([[times[0] - ahead * step], times, [times[-1] + behind * step]])
        numbers = np.concatenate([[-ahead, 0], absent.cumsum(), [absent.sum() + behind]])
        counts = np.interp(edges - edges[0], corners - edges[0], numbers)
        # Months differ in length, so those beyond the record are counted to the nearest.
        beyond = (edges < times[0]) | (edges > times[-1])
        counts = np.where(beyond & (step >= SHORTEST_MONTH), counts.round(), counts)
        return np.diff(np.ceil(counts.round(9)))

    def _next_due(self, times: np.ndarray) -> np.ndarray:
        months = round(self._step / MEAN_MONTH)
        by_months = self._step >= SHORTEST_MONTH and self._step % WEEK > 0
        if not (self._is_regular and by_months):
            return times + self._step
        later = pd.DatetimeIndex(times.astype(np.int64).view("M8[us]")) + pd.DateOffset(
            months=months
        )
        return later.to_numpy("M8[us]").view(np.int64)

    def _spread_catch_ups(
        self, times: np.ndarray, readings: np.ndarray, valid: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        known = np.flatnonzero(~np.isnan(readings))
        rows = np.append(0, np.rint(np.diff(times) / self._step).clip(1).cumsum()).astype(int)
        found, _ = find_catch_ups(rows[known], readings[known], np.zeros(len(known), int))
        self.caught_up = len(found)
        first, last = known[found - 1], known[found]
        _, new, gap = cells_of(np.column_stack([found, rows[first] + 1, rows[last]]))
        kept, shares = ~np.isin(rows, new), (readings[last] / (rows[last] - rows[first]))[gap]
        stamps = times[last][gap] - (rows[last][gap] - new) * self._step
        times, valid = np.append(times[kept], stamps), np.append(valid[kept], shares)
        order = np.argsort(times, kind="stable")
        return times[order], valid[order]


def daily_amounts(times: np.ndarray, totals: np.ndarray, daily_reset: float, held: bool) -> Amounts:
    """What a total that resets daily counted each day.

    A day whose readings stop early is a gap, unless each reading is `held` until the next.
    """
    order = np.argsort(times, kind="stable")
    times, totals = times[order], totals[order]
    days, known = day_numbers(times / SECOND, daily_reset), ~np.isnan(totals)
    known[known] = ~daily_glitches(totals[known], days[known])
    every_day = np.arange(days[0], days[-1] + 1)
    times, totals, days = times[known], totals[known], days[known]
    counts = np.full(len(every_day), np.nan)
    if len(totals):
        before, new_day = np.append(0, totals[:-1]), np.diff(days, prepend=-np.inf) > 0
        pace = Pace.along((totals - before)[None])
        wait = np.median(np.diff(times)) if len(times) > 1 else DAY
        rows = np.maximum(np.diff(times, prepend=times[0] - DAY) / max(wait, 1), 1)
        left = DAY - (times - daily_reset * SECOND) % DAY
        by_day = pd.DataFrame({"rise": rises(before, totals, pace, rows, new_day), "left": left})
        ends = by_day.groupby(days).agg({"rise": "sum", "left": "last"})
        usual = ends["left"].rolling(EVENING_DAYS, 1, center=True).median()
        slack = np.where(usual > HOLE_STEPS * wait, EVENING_SLACK * DAY, wait / 2)
        whole = ends["rise"].where(held | (ends["left"] <= usual + slack))
        counts = whole.reindex(every_day, fill_value=0 if held else np.nan).to_numpy()
    starts = every_day.astype(np.int64) * DAY
    return Amounts(starts, np.zeros_like(starts), counts, counts, DAY)
