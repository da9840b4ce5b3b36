"""Totals that never fall, except at a reset."""

from __future__ import annotations

from dataclasses import astuple, dataclass
from typing import NamedTuple

import numpy as np

from kerasimpute.columns.calendar import DAY
from kerasimpute.columns.series import Gaps, runs_of
from kerasimpute.core.profile import Profile

FEWEST_READINGS = 24  # any quantity rises for a while
FEWEST_RISES = 8  # fewer are a state's steps
RISES_A_RESET = 2.5  # a total that resets more often is a signal that switches on and off
GLITCH_STEPS = 10  # usual increments; a smaller dip may be the meter's rounding
DAILY_SHARE = 0.8  # of days and of resets, which leaves room for dry days and gaps


class Increments(NamedTuple):
    """An estimate and its spread, `[0]` into each cell of a gap and `[1]` into the next row, and
    the mean and deviation of the increments that were read.
    """

    size: np.ndarray
    spread: np.ndarray
    mean: np.ndarray
    deviation: np.ndarray


@dataclass(frozen=True)
class Moves:
    """Counts of a column's moves from one reading to the next, which add up over chunks.

    Attributes:
        slips: The falls that are too small to be a reset.
        repeated_changes: The changes that come straight after another.
    """

    rises: int = 0
    falls: int = 0
    slips: int = 0
    repeated_changes: int = 0

    @classmethod
    def of(cls, readings: np.ndarray, series: np.ndarray) -> Moves:
        same = series[1:] == series[:-1]
        before, after = readings[:-1][same], readings[1:][same]
        falls, changes = after < before, after != before
        masks = after > before, falls, falls & ~resets(before, after), changes[1:] & changes[:-1]
        return cls(*(int(np.count_nonzero(mask)) for mask in masks))

    def __add__(self, other: Moves) -> Moves:
        return Moves(*map(sum, zip(astuple(self), astuple(other), strict=True)))

    def are_a_counters(self) -> bool:
        # A reset inside a gap can look like a small fall, so a few slips are allowed.
        few_slips = self.slips <= 0.1 * self.falls + 0.002 * self.rises
        return few_slips and self.rises >= max(FEWEST_RISES, RISES_A_RESET * self.falls)


def is_counter(readings: np.ndarray, series: np.ndarray) -> bool:
    """Whether one column's readings only rise, but for resets and a rare glitch."""
    if len(readings) < FEWEST_READINGS or np.mean(readings[1:] < readings[:-1]) > 0.25:
        return False
    starts, lengths = runs_of(readings)
    levels, valid = readings[starts], np.ones(len(starts), bool)
    if len(levels) > 3:
        usual_step = float(np.median(np.abs(np.diff(levels))))
        valid[1:-1] = ~is_glitch(levels[:-2], levels[1:-1], levels[2:], usual_step)
    valid = valid.repeat(lengths)
    return bool(readings[valid].min() >= 0) and (
        Moves.of(readings[valid], series[valid]).are_a_counters()
    )


def is_glitch(
    before: np.ndarray, level: np.ndarray, after: np.ndarray, usual_step: float
) -> np.ndarray:
    """Whether a total leaps or drops to each `level`, and then carries on from where it was."""
    height = np.maximum(before - level, level - after)
    return (after >= before) & (height > np.maximum(GLITCH_STEPS * usual_step, after - before))


def daily_reset(column: np.ndarray, clock: np.ndarray) -> float | None:
    """The second of the day at which a counter with NaN in its gaps always starts again."""
    seconds, before, after = clock[1:] % DAY, column[:-1], column[1:]
    times, counts = np.unique(seconds[after < before], return_counts=True)
    if counts.max(initial=0) < 2:
        return None
    time = times[counts.argmax()]
    chances = np.count_nonzero((seconds == time) & (before > 0) & (after == after))
    return float(time) if counts.max() >= DAILY_SHARE * max(chances, counts.sum()) else None


def differences(column: np.ndarray) -> np.ndarray:
    """The increment into each row of `column[..., time]`; NaN at a gap or a fall."""
    increments = np.diff(column, prepend=np.nan)
    return np.where(increments >= 0, increments, np.nan)


def accumulate(
    profile: Profile,
    gaps: Gaps,
    increments: Increments,
    whole: np.ndarray,
    clock: np.ndarray | None,
    day: int,
) -> tuple[np.ndarray, ...]:
    """Totals that meet both ends of their gap, their spread, and the least and most they can be.

    Only a gap that is `whole` among these cells follows the `increments`. Any other rises evenly,
    so that its parts agree wherever they are filled.
    """
    start, first, end, last = gaps.before, gaps.before_row, gaps.after, gaps.after_row
    if profile.daily_reset is not None and clock is not None and day:
        reset = gaps.row - (clock[gaps.batch, gaps.row] - profile.daily_reset) % DAY * day // DAY
        start, first = np.where(reset > first, 0, start), np.maximum(first, reset - 1)
        end = np.where(reset + day > last, end, np.nan)
    opens = (np.diff(gaps.number, prepend=-1) > 0) | (np.diff(first.clip(-1e18), prepend=0) != 0)
    closes, piece = np.roll(opens, -1), np.cumsum(opens) - 1
    since, until = np.nan_to_num([gaps.row - first, last - gaps.row], posinf=1.0)

    def summed(parts: np.ndarray, even: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The sum up to each cell, and from there to the reading that ends its piece."""
        total = np.cumsum(parts[0])
        so_far = total - (total - parts[0])[opens][piece]
        to_come = (so_far + parts[1])[closes][piece] - so_far
        return np.where(whole, so_far, even * since), np.where(whole, to_come, even * until)

    risen, to_rise = summed(increments.size, increments.mean)
    past, future = summed(increments.spread, increments.deviation)
    # What the estimates fall short by goes where they are least sure.
    rise = end - start
    unexplained = np.maximum(rise - risen - to_rise, 0)
    lacking = unexplained * _share(past, future, since, until)
    scale = np.maximum(risen + to_rise, rise)
    share = np.divide(risen + lacking, scale, out=since / (since + until), where=scale > 0)
    least, most = np.minimum(start, end), np.maximum(start, end)
    between = (start + rise * share).clip(least, most)

    # With an end missing, a total moves only by a model's increments. A guess at their mean
    # could overshoot the reading that comes later.
    moves = whole & profile.differenced
    onward, backward = start + risen * moves, np.maximum(end - to_rise * moves, np.minimum(end, 0))
    top = np.maximum(start, max(profile.extent, default=np.inf))
    reset = np.where(end >= to_rise, end - to_rise, np.minimum(start + risen, top))
    cases = [np.isnan(end), np.isnan(start), resets(start, end)]
    # Errors in neighbouring increments are partly alike, so they add up faster than in a walk.
    spread = np.select(
        cases,
        [past / since**0.25, future / until**0.25, past + future + start / 2],
        future * _share(past, future, since, until) * 2 / (since + until) ** 0.25,
    )
    # A rise that nothing explains, such as a shower, may have come at any row.
    spread = np.hypot(spread, np.nan_to_num(unexplained * np.sqrt((share * (1 - share)).clip(0))))
    return (
        np.select(cases, [onward, backward, reset], between),
        spread,
        np.select(cases, [start, np.minimum(end, 0), 0], least),
        np.select(cases, [np.inf, end, top], most),
    )


def _share(
    past: np.ndarray, future: np.ndarray, since: np.ndarray, until: np.ndarray
) -> np.ndarray:
    return np.divide(past, past + future, out=since / (since + until), where=past + future > 0)


def resets(before: np.ndarray, after: np.ndarray) -> np.ndarray:
    """Whether each fall is a new start: to less than half, which no rounding explains."""
    return (after >= 0) & (after < before / 2)
