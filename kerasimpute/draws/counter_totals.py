"""What a counter rose by in each row, in its fills and in their draws."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from kerasimpute.columns.rises import Pace, daily_glitches, day_numbers, is_new_meter, rises
from kerasimpute.core.panel import Panel
from kerasimpute.core.rows import slices, take


class CounterRises:
    """The counters at these `places` of a judged panel.

    Attributes:
        new_meters: By place, the rows in which `in_rows` found a new meter.
    """

    def __init__(self, panel: Panel, places: list[int]) -> None:
        self._panel, self.places = panel, places
        self.new_meters: dict[int, list[int]] = {at: [] for at in places}
        self._paces = {at: Pace(*np.full((2, len(panel.series)), np.nan)) for at in places}
        self._latest = {at: (np.empty(0, int), np.empty(0)) for at in places}
        for span in slices(len(panel.values), len(panel.columns)) if places else ():
            valid = panel.valid(span)
            for at in places:
                self._measure(valid[:, at], span.start, self._paces[at])

    def in_rows(self, place: int, start: int, totals: np.ndarray) -> np.ndarray:
        """The rise into each row from `start`, for one chunk after another.

        `totals` is NaN where there is none to rely on. The rise over such rows goes to the next.
        """
        known = np.flatnonzero(~np.isnan(totals))
        rows = np.append(self._latest[place][0], start + known)
        levels = np.append(self._latest[place][1], totals[known])
        found = np.zeros(len(totals))
        if not len(rows):
            return found
        days = self._days(place, rows)
        if days.any():
            sound = ~daily_glitches(levels, days)
            rows, levels, days = rows[sound], levels[sound], days[sound]
        # A total that stood still, as when its link was down, may then rise by all that it missed.
        series = self._series(rows)
        moves = np.append(True, (np.diff(levels) != 0) | (np.diff(series) != 0))
        since = np.maximum.accumulate(np.where(moves, rows, 0))
        kept = [np.searchsorted(rows, since[-1]), -1]
        self._latest[place] = rows[kept], levels[kept]

        steps = np.flatnonzero((np.diff(series) == 0) & (rows[1:] >= start))
        before, after, into = levels[steps], levels[steps + 1], rows[steps + 1]
        apart = into - np.where(after > before, since[steps], rows[steps])
        pace, new_day = self._paces[place].take(series[steps]), np.diff(days)[steps] > 0
        changed = is_new_meter(before, after, pace, apart) & ~new_day
        apart = np.where(changed | new_day, into - rows[steps], apart)
        found[into - start] = rises(before, after, pace, apart, new_day)
        self.new_meters[place] += into[changed].tolist()
        return found

    def in_draws(
        self, place: int, rows: np.ndarray
    ) -> tuple[np.ndarray, Callable[[np.ndarray], np.ndarray]]:
        """For one window's filled `rows`, the rows whose rise they decide, and a function from
        their totals, `[row, draw]`, to those rises.
        """
        panel, beside = self._panel, np.setdiff1d([rows - 1, rows + 1], rows)
        beside = beside[(beside >= 0) & (beside < len(panel.values))]
        readings = take(panel.values, beside)[:, place]
        if panel.faults is not None:
            readings[take(panel.faults, beside)[:, place] > 0] = np.nan
        beside, readings = beside[~np.isnan(readings)], readings[~np.isnan(readings)]
        order = np.argsort(np.append(rows, beside))
        ordered = np.append(rows, beside)[order]
        series = self._series(ordered)
        steps = np.flatnonzero((np.diff(ordered) == 1) & (np.diff(series) == 0))
        pace = self._paces[place].take(series[steps, None])
        new_day = np.diff(self._days(place, ordered))[steps, None] > 0

        def risen(totals: np.ndarray) -> np.ndarray:
            levels = np.vstack([totals, readings[:, None].repeat(totals.shape[1], axis=1)])[order]
            return rises(levels[steps], levels[steps + 1], pace, new_day=new_day)

        return ordered[steps + 1], risen

    def _measure(self, column: np.ndarray, start: int, pace: Pace) -> None:
        """A series that spans several chunks gets the pace of its busiest."""
        rows = np.flatnonzero(~np.isnan(column))
        series = self._series(start + rows)
        same = np.diff(series) == 0
        increments = (np.diff(column[rows]) / np.diff(rows))[same]
        here = Pace.of(increments, series[1:][same], len(self._panel.series))
        np.fmax(pace.mean, here.mean, out=pace.mean)
        np.fmax(pace.large, here.large, out=pace.large)

    def _series(self, rows: np.ndarray) -> np.ndarray:
        return np.searchsorted(self._panel.edges, rows, "right") - 1

    def _days(self, place: int, rows: np.ndarray) -> np.ndarray:
        """The day that each row counts for; 0 throughout without a daily reset."""
        reset, clock = self._panel.profiles[place].daily_reset, self._panel.clock
        if reset is None or clock is None:
            return np.zeros(len(rows))
        return day_numbers(take(clock, rows), reset)
