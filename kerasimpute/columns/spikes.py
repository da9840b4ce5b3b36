"""Finds spikes: a few readings that leap away and back, as nothing else in their series does."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from kerasimpute.columns.series import FEWEST_READINGS, SeriesByColumn, quantile

SPIKE_ROWS = 3  # anything longer may be an event
LEAP = 25  # small moves; about 8 standard deviations of normal moves, so noise never leaps
SHARPNESS = 4  # times the moves just beside it: a storm builds up and dies down, a spike does not
LARGE_MOVE = 0.995  # the quantile that stands for the largest moves that a series usually makes
LONE_HEIGHT = 5  # large moves, for a spike of one reading
WIDE_HEIGHT = 10  # for one of several readings, which is more often real
RESTING_SHARE = 0.4  # of readings at one value: the column rests there, as rain does at 0
_PICKS = np.arange(48) * 0.618034 % 1  # the golden ratio keeps them out of step with any cycle


def least_leaps(by_column: SeriesByColumn) -> np.ndarray:
    """For each series, the smallest move that counts as a leap; infinite if it is too short.

    It is a multiple of the lower quartile of a few moves, which no share of spikes can lift.
    """
    judged = by_column.counts >= FEWEST_READINGS
    picks = by_column.edges[:-1][judged, None] + 1 + _PICKS * (by_column.counts[judged, None] - 1)
    moves = by_column.jumps[picks.astype(int)]
    moves = np.sort(np.where(moves > 0, moves, np.inf), axis=1)
    small = np.full(len(judged), np.inf)
    small[judged] = moves[np.arange(len(moves)), np.isfinite(moves).sum(axis=1) // 4]
    return LEAP * small


class _Candidates(NamedTuple):
    """For each reading that may be a spike: its row, its height, and the level around it."""

    rows: np.ndarray
    height: np.ndarray
    is_wide: np.ndarray
    level: np.ndarray


class SpikeSearch:
    """Collects candidates a chunk at a time, then measures them against the whole series.

    Args:
        series: The series' rows.
        stride: Every so many moves are kept, to know the series' usual ones by.
    """

    def __init__(self, series: range, stride: int) -> None:
        self._series, self._stride = series, stride
        self._candidates: list[_Candidates] = []
        self._moves: list[np.ndarray] = []
        self._readings: list[np.ndarray] = []
        self._repeats = self._count = 0

    def add(self, rows: np.ndarray, readings: np.ndarray, least: float, core: range) -> None:
        """Take a chunk's readings. Those outside its `core` are a margin, for context."""
        if len(readings) < FEWEST_READINGS:
            return
        readings = self._padded(rows, readings)
        moves = np.abs(np.diff(readings))
        self._repeats += int(np.count_nonzero(moves == 0))
        self._count += len(moves)

        away, back, height = _excursions(rows, readings, moves, least)
        inside = np.minimum(away[:, None] + np.arange(1, SPIKE_ROWS + 1), back[:, None])
        moves[away] = moves[inside] = 0  # spikes must not hide one another
        self._moves.append(moves[:: self._stride].copy())
        self._readings.append(readings[:: self._stride].copy())
        beside = moves.take(away[:, None] + np.arange(-3, 4 + SPIKE_ROWS), mode="clip")
        is_sharp = height > SHARPNESS * beside.max(axis=1)
        if not is_sharp.any():
            return

        level = np.sort(readings.take(away[:, None] + np.arange(-10, 13), mode="clip"))[:, 11]
        # A valid reading between two spikes leaps away and back too, but lies at the local median.
        offsets = np.abs(readings[inside] - level[:, None])
        is_sharp &= height > 0.4 * offsets.max(axis=1)
        spike, place = np.nonzero(is_sharp[:, None] & (offsets > height[:, None] / 2))
        found = rows[inside[spike, place] - 1]
        own = (found >= core.start) & (found < core.stop)
        spike = spike[own]
        self._candidates.append(
            _Candidates(found[own], height[spike], (back - away > 1)[spike], level[spike])
        )

    def finish(self) -> np.ndarray:
        """The rows of the spikes."""
        if not self._candidates:
            return np.empty(0, int)
        found = _Candidates(*map(np.concatenate, zip(*self._candidates, strict=True)))
        large = quantile(np.concatenate(self._moves), LARGE_MOVE)
        is_spike = found.height > np.where(found.is_wide, WIDE_HEIGHT, LONE_HEIGHT) * large
        if self._repeats > RESTING_SHARE * self._count:  # a leap from rest is a shower
            readings = np.concatenate(self._readings)
            for level in np.unique(found.level[is_spike]):
                if np.mean(readings == level) >= RESTING_SHARE:
                    is_spike &= found.level != level
        return found.rows[is_spike]

    def _padded(self, rows: np.ndarray, readings: np.ndarray) -> np.ndarray:
        """With one more value at each end.

        A sensor may die on a glitch. So where a long series ends in a gap, the median of its last
        readings stands in for the way back; likewise at its start.
        """
        first, last = readings[0], readings[-1]
        if len(rows) >= 5 * FEWEST_READINGS:
            if rows[0] != self._series[0]:
                first = sorted(readings[:9].tolist())[4]
            if rows[-1] != self._series[-1]:
                last = sorted(readings[-9:].tolist())[4]
        return np.concatenate([[first], readings, [last]])


def _excursions(
    rows: np.ndarray, readings: np.ndarray, moves: np.ndarray, least: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The move away, the move back and the height of each leap that soon returns."""
    leaps = np.flatnonzero(moves > least)
    away = leaps.repeat(SPIKE_ROWS)
    back = np.minimum(leaps[:, None] + np.arange(1, SPIKE_ROWS + 1), len(moves) - 1).ravel()
    height = np.minimum(moves[away], moves[back])
    returns = (height > least) & (np.abs(readings[back + 1] - readings[away]) < height / 2)
    # Anything may happen between two long gaps, so one of the two moves must be quick.
    durations = np.diff(np.concatenate([[-np.inf], rows, [np.inf]]))
    returns &= np.minimum(durations[away], durations[back]) <= SPIKE_ROWS
    return away[returns], back[returns], height[returns]
