"""Runs of equal readings, gathered a chunk at a time, so that a run of any length is seen whole."""

from __future__ import annotations

from collections import Counter
from typing import NamedTuple

import numpy as np

from kerasimpute.columns.series import quantile

SHORTEST_KEPT = 3  # readings; shorter runs are most of any series, and are only counted


class Runs(NamedTuple):
    """Each run's value, its readings, its first and last row, and the values on either side.

    `before` and `after` are NaN at the ends of the series. Gaps do not break a run.
    """

    level: np.ndarray
    length: np.ndarray
    first_row: np.ndarray
    last_row: np.ndarray
    before: np.ndarray
    after: np.ndarray

    def take(self, chosen: np.ndarray | slice) -> Runs:
        return Runs(*(field[chosen] for field in self))


class RunSummary:
    """The runs of one column of one series: statistics of all, and the notable ones in full.

    Args:
        keep_falls: Whether runs beside a fall are notable, as in a counter, and not long ones.

    Attributes:
        lengths: How many runs there are of each length.
        extremes: The two lowest and the two highest values, in order.
        turns: How many runs are a peak or a trough.
    """

    def __init__(self, keep_falls: bool = False) -> None:
        self.lengths: Counter[int] = Counter()
        self.extremes = np.empty(0)
        self.turns = 0
        self._keep_falls = keep_falls
        self._kept: list[Runs] = []
        self._steps: list[float] = []
        self._open: Runs | None = None  # the latest run, which the next chunk may continue

    def add(self, rows: np.ndarray, readings: np.ndarray) -> None:
        """Take the next readings, which have no NaN, and their rows."""
        if not len(readings):
            return
        if self._open is not None:
            readings = np.concatenate([self._open.level, readings])
            rows = np.concatenate([self._open.last_row, rows])
        edges = np.flatnonzero(np.concatenate([[True], readings[1:] != readings[:-1], [True]]))
        levels = np.concatenate([[np.nan], readings[edges[:-1]], [np.nan]])
        lengths, firsts, lasts = np.diff(edges), rows[edges[:-1]], rows[edges[1:] - 1]
        if self._open is not None:
            lengths[0] += self._open.length[0] - 1
            firsts[0], levels[0] = self._open.first_row[0], self._open.before[0]
        runs = Runs(levels[1:-1], lengths, firsts, lasts, levels[:-2], levels[2:])
        self._open = runs.take(np.array([-1]))
        self._record(runs.take(slice(-1)))

    def finish(self) -> Runs | None:
        """The notable runs, or None if there was no reading."""
        if self._open is None:
            return None
        self._record(self._open)
        return Runs(*map(np.concatenate, zip(*self._kept, strict=True)))

    @property
    def usual_step(self) -> float:
        """The median change from one run to the next."""
        return quantile(np.array(self._steps), 0.5) if self._steps else np.nan

    def length_quantile(self, share: float) -> int:
        lengths, counts = np.array(sorted(self.lengths.items())).T
        return int(lengths[np.searchsorted(counts.cumsum(), share * (counts.sum() - 1), "right")])

    def _record(self, runs: Runs) -> None:
        if not len(runs.level):
            return
        is_long = runs.length >= SHORTEST_KEPT
        self.lengths.update(dict(enumerate(np.bincount(runs.length[~is_long]).tolist())))
        long_lengths, counts = np.unique(runs.length[is_long], return_counts=True)
        self.lengths.update(dict(zip(long_lengths.tolist(), counts.tolist(), strict=True)))

        level = runs.level
        self.turns += int(np.count_nonzero((level - runs.before) * (level - runs.after) > 0))
        low, high = level.min(), level.max()
        second_low = level.min(where=level > low, initial=high)
        second_high = level.max(where=level < high, initial=low)
        extremes = np.union1d(self.extremes, [low, second_low, second_high, high])
        self.extremes = np.union1d(extremes[:2], extremes[-2:])
        if not np.isnan(runs.after[0]):
            self._steps.append(quantile(np.abs(runs.after - level), 0.5))

        if self._keep_falls:
            notable = (level < runs.before) | (runs.after < level)
        else:  # a run of the usual length can neither be stuck nor excuse one that is
            notable = is_long & (runs.length > self.length_quantile(0.5))
        self._kept.append(runs.take(notable))
