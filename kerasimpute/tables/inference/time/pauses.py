"""Finds the long jumps in time that are part of a table's schedule, where no row is missing."""

from __future__ import annotations

import numpy as np

from kerasimpute.core.steps import DAY, HOUR, MINUTE, WEEK
from kerasimpute.tables.inference.time.frequency import WEEK_MINUTES, Frequency

_CHANCE = 0.001  # a run of equal jumps that is less likely than this shows a change of step
_CLOSURE_CHANCE = 0.05  # the significance level for a time slot that never has a row
_FEWEST_PERIODS = 2.2  # days or weeks; a closure must have had the chance to recur
_HOLE_STEPS = 2.5  # a longer jump lacks two rows or more, and so may be a pause
_FEWEST_PAUSES = 3  # they give two periods, the fewest that can agree
_PAUSE_TOLERANCE = 0.35  # pauses vary as the bursts between them do
_PERIOD_TOLERANCE = 0.05  # but a timer starts the bursts, so their period varies little
_RECURRING_SHARE = 0.6  # of the periods; the rest may span lost bursts
_IDLE_SHARE = 0.25  # of the period; shorter pauses are dropouts, and are filled
_EXPLAINED_SHARE = 0.95  # of the idle time; if closures cover that much, there are no bursts
_JITTER = 0.1  # successive jumps that differ by less are one step
_USUAL_TOLERANCE = 0.25  # a step this near the table's usual one is that step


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
    # Divide the day, and then the week, into slots of one step, from a minute to an hour wide;
    # daily rows have a slot a day. `lead` centres the slots on the rows' times.
    width = DAY if length == DAY else int(np.clip(length, MINUTE, HOUR))
    lead = 0 if width == DAY or length < MINUTE else width // 2 - frequency.phase % width
    closed = np.zeros(WEEK_MINUTES, bool)
    for period in (DAY, WEEK):
        slot = ((np.arange(WEEK_MINUTES) * MINUTE + lead) % period // width).astype(int)
        rows = np.bincount(slot, seen) / max(width / length, 1)
        passes = total / period
        presence = min(rows[rows > 0].mean() / max(passes, 1), 1.0)
        # The chance that random losses leave some slot empty every time (a Bonferroni bound).
        chance = (1 - presence) ** passes * len(rows)
        if span > _FEWEST_PERIODS * period and chance < _CLOSURE_CHANCE:
            closed |= rows[slot] == 0
    return closed if closed.any() else None


def shortest_pause(frequency: Frequency, jumps: np.ndarray) -> float:
    """For a logger that records in bursts, the shortest jump that is a pause; else infinity."""
    holes = np.sort(jumps[jumps > _HOLE_STEPS * frequency.length])
    if len(holes) < _FEWEST_PAUSES:
        return np.inf
    time = np.cumsum(holes, dtype=float)
    pause = holes[np.searchsorted(time, time[-1] / 2)]  # the median, weighted by length
    periods = np.diff(np.cumsum(jumps, dtype=float)[np.abs(jumps / pause - 1) < _PAUSE_TOLERANCE])
    if len(periods) < 2:
        return np.inf
    period = np.quantile(periods, 0.5, method="lower")
    idle = (pause - frequency.length) / period
    closed = 0 if frequency.closed is None else frequency.closed.mean()
    recurs = np.mean(np.abs(periods / period - 1) < _PERIOD_TOLERANCE) > _RECURRING_SHARE
    has_rows_between = period > pause * 1.001  # else the pause is only a longer step
    bursts = recurs and idle > _IDLE_SHARE and closed < _EXPLAINED_SHARE * idle and has_rows_between
    return max(pause / 2, _HOLE_STEPS * frequency.length) if bursts else np.inf


def local_steps(jumps: np.ndarray, usual: float) -> np.ndarray:
    """The step in force at each jump: the longer of the last steady one and the next.

    A step is steady if it is the `usual` one, or recurs more often in a row than rows lost at
    random would make it. A series' first row has a jump of -1.
    """
    # Group the jumps into runs of about equal length, each with its mean step.
    starts = np.flatnonzero(np.append(True, np.abs(np.diff(jumps)) > _JITTER * np.abs(jumps[1:])))
    sizes = np.diff(starts, append=len(jumps))
    steps = np.add.reduceat(jumps, starts) / sizes
    ratios = np.abs(steps) / usual + 1e-9
    # A rough chance that random losses give one such jump: less, the farther from usual.
    odds = (0.5 / np.maximum(ratios, 1 / ratios)).clip(0.03, 0.25)
    is_usual = np.abs(ratios - 1) <= _USUAL_TOLERANCE
    steady = is_usual | (steps < 0) | (len(jumps) * odds ** (sizes - 1) < _CHANCE) & (steps > 0)
    # Each run takes the longer of the steady steps on either side, or its own if steady.
    known = np.concatenate([[-1], np.where(is_usual & (steps > 0), usual, steps)[steady], [-1]])
    before = np.cumsum(steady)
    local = np.maximum(known[before], known[before + ~steady])
    return np.repeat(np.where(local > 0, np.rint(local), np.rint(usual)), sizes)
