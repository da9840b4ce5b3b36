"""Prediction intervals whose ends are values that their column can take."""

from __future__ import annotations

import numpy as np

from kerasimpute.columns.states import nearest_level
from kerasimpute.core.limits import wrap
from kerasimpute.pipeline.window_gaps import Postprocessed, WindowGaps


def interval(
    window: WindowGaps, output: Postprocessed, factor: float
) -> tuple[np.ndarray, np.ndarray]:
    """The ends of `typical fill ± factor · spread`, within each column's limits and kind."""
    fills, half = output.fills, output.spread * factor
    low, high = open_limits(window, fills)
    lower = np.maximum(fills - output.shift - half, low).clip(output.least, fills)
    upper = np.minimum(fills - output.shift + half, high).clip(fills, output.most)

    for at, _, cells, gaps in window.each(window.columns.states):
        if len(levels := window.levels(at)):
            # The switch between two different ends may have come at any row, so both are possible.
            ends = np.where(half[cells] > 0, [gaps.before, window.known_ends(gaps).after], np.nan)
            possible = [fills[cells], *ends]
            lower[cells] = np.fmin.reduce([nearest_level(levels, lower[cells]), *possible])
            upper[cells] = np.fmax.reduce([nearest_level(levels, upper[cells]), *possible])
            # A state that is not certain may be at a neighbouring level.
            unsure = cells[(lower[cells] == upper[cells]) & ~output.certain[cells]]
            place = np.searchsorted(levels, fills[unsure])
            lower[unsure] = levels.take(place - 1, mode="clip").clip(low[unsure], fills[unsure])
            upper[unsure] = levels.take(place + 1, mode="clip").clip(fills[unsure], high[unsure])

    angles = window.columns.circular[window.gaps.column]
    turns = window.columns.turns[window.gaps.column[angles]]
    lower[angles], upper[angles] = _arc(fills[angles], half[angles], low[angles], turns)
    return lower, upper


def open_limits(window: WindowGaps, fills: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each cell's limits, less any that a fill in its gap passes: evidence has overruled those."""
    low, high = window.columns.limits[:, window.gaps.column]
    under, over = fills < low, fills > high
    if not (under.any() or over.any()):
        return low, high
    number = window.gaps.number
    under, over = (np.bincount(number, passes)[number] > 0 for passes in (under, over))
    return np.where(under, -np.inf, low), np.where(over, np.inf, high)


def _arc(
    angle: np.ndarray, half: np.ndarray, start: np.ndarray, turn: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Clockwise from the first to the second, in the turn that begins at `start`."""
    is_full = half >= turn / 2
    return (
        np.where(is_full, start, wrap(angle - half, start, turn)),
        np.where(is_full, start + turn, wrap(angle + half, start, turn)),
    )
