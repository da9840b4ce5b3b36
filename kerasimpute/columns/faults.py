"""Finds the readings that cannot be believed. Each series is judged by its own readings."""

from __future__ import annotations

from collections.abc import Sequence
from enum import IntEnum

import numpy as np

from kerasimpute.columns.series import FEWEST_READINGS, SeriesByColumn, quantile, runs_of
from kerasimpute.columns.stuck import stuck_runs
from kerasimpute.core.profile import Kind, Profile

ABSURD = 1e5
SPIKE_ROWS = 3


class Fault(IntEnum):
    NONE = 0
    OUT_OF_BOUNDS = 1
    OUTLIER = 2
    STUCK = 3


def find_faults(by_column: SeriesByColumn, profiles: Sequence[Profile]) -> np.ndarray:
    """The `Fault` of each of `by_column.readings`."""
    faults, readings = np.zeros(len(by_column.readings), np.int8), by_column.readings
    if not len(readings):
        return faults
    low, high = by_column.extent
    quantity, counter, angle, stated = np.tile(
        [
            *(
                [profile.kind == kind for profile in profiles]
                for kind in (Kind.QUANTITY, Kind.COUNTER, Kind.ANGLE)
            ),
            [profile.limits.stated and not profile.limits.circular for profile in profiles],
        ],
        len(by_column.values),
    )

    for series, own in by_column.each(stated):
        limits = profiles[series % by_column.width].limits
        outside = (readings[own] < limits.low) | (readings[own] > limits.high)
        faults[own][outside] = Fault.OUT_OF_BOUNDS
    for _, own in by_column.each(high - low > ABSURD):
        faults[own][_absurd(readings[own])] = Fault.OUTLIER

    judged = by_column.counts >= FEWEST_READINGS
    if not judged.any():
        return faults
    small = _small_jumps(by_column, judged)
    jumpy = by_column.reduce(np.fmax, by_column.jumps) > 25 * small
    for series, own in by_column.each(jumpy & (quantity | counter)):
        sound = own.start + np.flatnonzero(faults[own] == 0)
        if len(sound) < FEWEST_READINGS:
            continue
        if quantity[series]:
            faults[
                sound[
                    _spikes(
                        readings[sound], by_column.rows(sound), by_column.length, 25 * small[series]
                    )
                ]
            ] = Fault.OUTLIER
        elif profiles[series % by_column.width].daily_reset is None:
            faults[sound[counter_glitches(readings[sound])]] = Fault.OUTLIER
    judged &= quantity | angle
    for run in stuck_runs(by_column, judged):
        faults[run] = np.where(faults[run], faults[run], Fault.STUCK)
    return faults


def counter_glitches(readings: np.ndarray) -> np.ndarray:
    """Where a total leaps or drops, and then carries on from where it was."""
    starts, lengths = runs_of(readings)
    levels, glitch = readings[starts], np.zeros(len(starts), bool)
    if len(levels) > 3:
        before, level, after = levels[:-2], levels[1:-1], levels[2:]
        height = np.maximum(before - level, level - after)
        usual = np.median(np.abs(np.diff(levels)))
        glitch[1:-1] = (after >= before) & (height > np.maximum(10 * usual, after - before))
    return glitch.repeat(lengths)


def _absurd(readings: np.ndarray) -> np.ndarray:
    """Readings that are orders of magnitude beyond the rest, however many they are."""
    sizes = np.unique(np.abs(readings))
    # One or two values do not show what a usual change is.
    span = np.maximum(sizes[:-1] - sizes[0], 1) * np.where(np.arange(len(sizes) - 1) < 2, 1e3, 1)
    for last in np.flatnonzero((sizes[1:] > 1e3 * sizes[:-1]) & (sizes[1:] > ABSURD * span)):
        beyond = np.abs(readings) > sizes[last]
        # Large values that are both the more varied and the more common are the real ones.
        varied = last + 1 >= FEWEST_READINGS
        if 2 * (last + 1) >= len(sizes) or (varied and beyond.mean() < 0.5):
            return beyond
    return np.zeros(len(readings), bool)


def _small_jumps(by_column: SeriesByColumn, judged: np.ndarray, count: int = 48) -> np.ndarray:
    """The lower quartile of a few of each series' moves, which no share of spikes can lift."""
    # The golden ratio keeps the picks out of step with any cycle.
    shares = np.arange(count) * 0.618034 % 1
    picks = by_column.edges[:-1][judged, None] + 1 + shares * (by_column.counts[judged, None] - 1)
    jumps = by_column.jumps[picks.astype(int)]
    jumps = np.sort(np.where(jumps > 0, jumps, np.inf), axis=1)
    small = np.full(len(judged), np.inf)
    small[judged] = jumps[np.arange(len(jumps)), np.isfinite(jumps).sum(axis=1) // 4]
    return small


def _spikes(readings: np.ndarray, rows: np.ndarray, length: int, least: float) -> np.ndarray:
    """The places of a few readings at a time that leap away and back, as nothing else here does.

    A sensor may die on a glitch, so where a long series ends in a gap, no way back is needed.
    """
    first, last = (sorted(part)[4] for part in (readings[:9].tolist(), readings[-9:].tolist()))
    ends = (rows[[0, -1]] != [0, length - 1]) & (len(rows) >= 5 * FEWEST_READINGS)
    first, last = np.where(ends, [first, last], readings[[0, -1]])
    readings = np.concatenate([[first], readings, [last]])
    moves = readings[1:] - readings[:-1]
    sizes = np.abs(moves)
    leaps = np.flatnonzero(sizes > least)
    away = leaps.repeat(SPIKE_ROWS)
    back = np.minimum(leaps[:, None] + np.arange(1, SPIKE_ROWS + 1), len(sizes) - 1).ravel()
    height = np.minimum(sizes[away], sizes[back])
    returns = (height > least) & (np.abs(readings[back + 1] - readings[away]) < height / 2)
    # Anything may happen between two long gaps.
    places = np.concatenate([[-np.inf], rows, [np.inf]])
    returns &= (
        np.minimum(places[away + 1] - places[away], places[back + 1] - places[back]) <= SPIKE_ROWS
    )
    away, back, height = away[returns], back[returns], height[returns]
    inside = np.minimum(away[:, None] + np.arange(1, SPIKE_ROWS + 1), back[:, None])
    sizes[away] = sizes[inside] = 0
    # A storm builds up and dies down.
    beside = sizes.take(away[:, None] + np.arange(-3, 4 + SPIKE_ROWS), mode="clip").max(axis=1)
    if not (spike := height > 4 * beside).any():
        return away[spike]
    spike &= height > np.where(back - away > 1, 10, 5) * quantile(sizes, 0.995)
    level = np.sort(readings.take(away[:, None] + np.arange(-10, 13), mode="clip"))[:, 11]
    # A shower is a leap from the value at which its column rests.
    for base in np.unique(level[spike]) if (moves == 0).mean() > 0.4 else ():
        spike &= (level != base) | ((readings == base).mean() < 0.4)
    # A sound reading between two spikes leaps away and back too.
    offsets = np.abs(readings[inside] - level[:, None])
    spike &= height > 0.4 * offsets.max(axis=1)
    return inside[spike[:, None] & (offsets > height[:, None] / 2)] - 1
