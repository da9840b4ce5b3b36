"""A signal's value at other times than those of its readings."""

from __future__ import annotations

import math

import numpy as np

from kerasimpute.columns.held_means import held_means
from kerasimpute.core.limits import wrap
from kerasimpute.core.profile import Kind
from kerasimpute.tables.inference.time.keys import SERIES
from kerasimpute.tables.layouts.judged_signals import JudgedSignal


class Sampler:
    """A signal's value in spans of time, as its kind demands. `times` are those of its readings.

    It is the mean: also for an angle, and weighted by time for a log of changes. A state or a
    counter is `exact`, and takes its first reading; a counter that resets daily takes its last,
    or the end of each day would be lost.
    """

    def __init__(self, judged: JudgedSignal, times: np.ndarray) -> None:
        self._signal, self._times, self._turn = judged.signal, times, judged.profile.limits
        self._is_state = judged.profile.kind == Kind.STATE
        self._takes_last = judged.profile.daily_reset is not None
        self.exact = judged.profile.kind in (Kind.STATE, Kind.COUNTER)
        self.exact |= judged.signal.held and self._turn.circular

    def within(
        self,
        series: int,
        starts: np.ndarray,
        stops: np.ndarray,
        at: np.ndarray | None = None,
        end: float = np.inf,
    ) -> np.ndarray:
        """NaN for a span with no reading, unless the time `at` in it lies between two in a row.

        The last reading of a log of changes counts until `end`.
        """
        own = slice(*np.searchsorted(self._signal.keys[SERIES], [series, series + 1]))
        order = np.argsort(self._times[own], kind="stable")
        times, values = self._times[own][order], self._signal.values[own][order]
        if np.isnan(values).all():
            return np.full(len(starts), np.nan)
        latest = np.searchsorted(times, starts if at is None else at, "right") - 1
        if self._signal.held and at is None and not self.exact:
            return held_means(times, values, starts, np.minimum(stops, end))
        if self._signal.held:
            return np.where(stops > times[0], values[latest.clip(0)], np.nan)
        if self._turn.circular:
            values = np.exp(1j * math.tau * values / self._turn.turn)
        known = ~np.isnan(values)
        first, last = np.searchsorted(times[known], [starts, stops])
        sums = np.append(0, np.cumsum(values[known] * np.longdouble(1)))
        means = ((sums[last] - sums[first]) / np.maximum(last - first, 1)).astype(values.dtype)
        lone = self.exact | (last == first + 1)
        picked = last - 1 if self._takes_last else first
        if at is not None:
            picked = np.searchsorted(times[known], at).clip(first, last - 1)
        found = np.where(lone, values[known].take(picked, mode="clip"), means)
        found[last == first] = np.nan
        if at is not None and len(times) > 1:
            jumps, before = np.diff(times), latest.clip(0, len(times) - 2)
            near = (last == first) & (latest == before) & (jumps[before] < 1.5 * np.median(jumps))
            found[near] = (
                values[before[near]] if self._is_state else np.interp(at[near], times, values)
            )
        if turn := self._turn.turn:
            return wrap(np.angle(found) * turn / math.tau, self._turn.low, turn)
        return found
