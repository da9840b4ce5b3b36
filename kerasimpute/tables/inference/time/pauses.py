"""Long jumps in time in which no row is due, by the table's own pattern."""

from __future__ import annotations

import numpy as np

from kerasimpute.core.steps import DAY, HOUR, MINUTE, WEEK
from kerasimpute.tables.inference.time.frequency import WEEK_MINUTES, Frequency

_CHANCE = 0.001


def find_closures(
    frequency: Frequency, seen: np.ndarray, span: int, total: float
) -> np.ndarray | None:
    """The minutes of the week that have no rows too regularly for chance, such as weekends.

    Args:
        seen: How many rows lie in each minute of the week.
        span: The time from the table's first row to its last.
        total: The sum of all its series' spans.
    """
    length = frequency.length
    if DAY % length:
        return None
    width = DAY if length == DAY else int(np.clip(length, MINUTE, HOUR))
    lead = 0 if width == DAY or length < MINUTE else width // 2 - frequency.phase % width
    closed = np.zeros(WEEK_MINUTES, bool)
    for period in (DAY, WEEK):
        slot = ((np.arange(WEEK_MINUTES) * MINUTE + lead) % period // width).astype(int)
        rows = np.bincount(slot, seen) / max(width / length, 1)
        passes = total / period
        presence = min(rows[rows > 0].mean() / max(passes, 1), 1.0)
        if span > 2.2 * period and (1 - presence) ** passes * len(rows) < 0.05:
            closed |= rows[slot] == 0
    return closed if closed.any() else None


def shortest_pause(frequency: Frequency, jumps: np.ndarray) -> float:
    """From what length a jump is the pause between two bursts of rows; infinite with no bursts."""
    holes = np.sort(jumps[jumps > 2.5 * frequency.length])
    if len(holes) < 3:
        return np.inf
    time = np.cumsum(holes, dtype=float)
    pause = holes[np.searchsorted(time, time[-1] / 2)]
    periods = np.diff(np.cumsum(jumps, dtype=float)[np.abs(jumps / pause - 1) < 0.35])
    if len(periods) < 2:
        return np.inf
    period = np.quantile(periods, 0.5, method="lower")
    idle = (pause - frequency.length) / period
    closed = 0 if frequency.closed is None else frequency.closed.mean()
    recurs = np.mean(np.abs(periods / period - 1) < 0.05) > 0.6
    bursts = recurs and idle > 0.25 and closed < 0.95 * idle and period > pause * 1.001
    return max(pause / 2, 2.5 * frequency.length) if bursts else np.inf


def local_steps(jumps: np.ndarray, usual: float) -> np.ndarray:
    """The step in force at each jump: the longer of the last steady one and the next.

    A step is steady if it is the `usual` one, or recurs more often in a row than rows lost at
    random would make it. A series' first row has a jump of -1.
    """
    starts = np.flatnonzero(np.append(True, np.abs(np.diff(jumps)) > 0.1 * np.abs(jumps[1:])))
    sizes = np.diff(starts, append=len(jumps))
    steps = np.add.reduceat(jumps, starts) / sizes
    ratios = np.abs(steps) / usual + 1e-9
    odds = (0.5 / np.maximum(ratios, 1 / ratios)).clip(0.03, 0.25)
    is_usual = np.abs(ratios - 1) <= 0.25
    steady = is_usual | (steps < 0) | (len(jumps) * odds ** (sizes - 1) < _CHANCE) & (steps > 0)
    known = np.concatenate([[-1], np.where(is_usual & (steps > 0), usual, steps)[steady], [-1]])
    before = np.cumsum(steady)
    local = np.maximum(known[before], known[before + ~steady])
    return np.repeat(np.where(local > 0, np.rint(local), np.rint(usual)), sizes)
