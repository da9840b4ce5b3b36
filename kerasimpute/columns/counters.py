"""Running totals: how one is recognised, and how its gaps are filled."""

from __future__ import annotations

from dataclasses import astuple, dataclass
from typing import NamedTuple

import numpy as np

from kerasimpute.columns.calendar import DAY
from kerasimpute.columns.rises import Pace, is_glitch, is_new_meter, resets, restarts, rollover
from kerasimpute.columns.series import Gaps, runs_of
from kerasimpute.core.profile import Profile

FEWEST_READINGS = 24  # any quantity rises for a while
FEWEST_RISES = 8  # fewer are a state's steps
RISES_A_RESET = 2.5  # a total that resets more often is a signal that switches on and off
SLIPS_A_RISE = 0.03  # a column that steps back more often is a noisy quantity with a trend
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
        slips: The falls that are no larger than a usual rise or two.
        drops: The larger ones that stop short of a reset, as when the meter is replaced.
        repeated_changes: The changes that come straight after another.
    """

    rises: int = 0
    falls: int = 0
    slips: int = 0
    drops: int = 0
    repeated_changes: int = 0

    @classmethod
    def of(cls, readings: np.ndarray, series: np.ndarray) -> Moves:
        same = series[1:] == series[:-1]
        before, after = readings[:-1][same], readings[1:][same]
        falls, changes = after < before, after != before
        rises, partial = after > before, falls & ~resets(before, after)
        usual = np.median((after - before)[rises]) if rises.any() else 0
        slips = partial & (before - after <= 2 * usual)
        masks = rises, falls, slips, partial & ~slips, changes[1:] & changes[:-1]
        return cls(*(int(np.count_nonzero(mask)) for mask in masks))

    def __add__(self, other: Moves) -> Moves:
        return Moves(*map(sum, zip(astuple(self), astuple(other), strict=True)))

    def are_a_counters(self) -> bool:
        # A reset inside a gap can look like a small fall, so a few more are allowed among resets.
        hidden_resets = 0.1 * self.falls
        few_slips = self.slips <= hidden_resets + SLIPS_A_RISE * self.rises
        # Any record may see one new meter. A tank that is drawn from drops again and again.
        few_drops = self.drops <= hidden_resets + 0.002 * self.rises + (
            self.rises >= FEWEST_READINGS
        )
        return (
            few_slips and few_drops and self.rises >= max(FEWEST_RISES, RISES_A_RESET * self.falls)
        )


def is_counter(readings: np.ndarray, series: np.ndarray) -> bool:
    """Whether one column's readings only rise, but for resets and rare mishaps."""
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


def daily_reset(column: np.ndarray, clock: np.ndarray) -> float | None:
    """The second of the day at which a counter with NaN in its gaps always starts again."""
    seconds, before, after = clock[1:] % DAY, column[:-1], column[1:]
    times, counts = np.unique(seconds[resets(before, after)], return_counts=True)
    if counts.max(initial=0) >= 2:
        time = times[counts.argmax()]
        # A storm through the reset can pass yesterday's total, so only standing still denies it.
        denials = np.count_nonzero((seconds == time) & (before > 0) & (after == before))
        passes = np.count_nonzero((seconds == time) & (before > 0) & (after > before))
        falls = np.count_nonzero((seconds == time) & (after < before))
        others = counts.sum() - counts.max()
        if falls > passes and falls >= DAILY_SHARE * (falls + denials + others):
            return float(time)
    # An inverter sleeps at night, and a logger's times may wander, so try any time over midnight.
    known = ~np.isnan(column)
    readings, overnight = column[known], np.diff(clock[known] // DAY) > 0
    fell = resets(readings[:-1], readings[1:])
    chances = max(np.count_nonzero(overnight & (readings[:-1] > 0)), np.count_nonzero(fell))
    return 0.0 if np.count_nonzero(fell & overnight) >= max(2, DAILY_SHARE * chances) else None


def accumulate(
    profile: Profile,
    gaps: Gaps,
    increments: Increments,
    pace: Pace,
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
    # Before a reset it stays below its highest reading, unless this gap begins with that one.
    highest, rows = max(profile.extent, default=np.inf), since + until
    top = rollover(start, pace, rows)
    top = np.where(np.isnan(top), np.where(start < highest, highest, np.inf), top)
    reset = np.where(end >= to_rise, end - to_rise, np.minimum(start + risen, top))
    # When a meter was replaced is unknown, so the old one runs on to the end of the gap.
    replaced = is_new_meter(start, end, pace, rows)
    cases = [np.isnan(end), np.isnan(start), replaced, restarts(start, end, pace, rows)]
    # Errors in neighbouring increments are partly alike, so they add up faster than in a walk.
    spread = np.select(
        cases,
        [
            past / since**0.25,
            future / until**0.25,
            past + np.abs(rise) / 2,
            past + future + start / 2,
        ],
        future * _share(past, future, since, until) * 2 / (since + until) ** 0.25,
    )
    # A rise that nothing explains, such as a shower, may have come at any row.
    unexplained = np.where(replaced, 0, unexplained)
    spread = np.hypot(spread, np.nan_to_num(unexplained * np.sqrt((share * (1 - share)).clip(0))))
    return (
        np.select(cases, [onward, backward, start + risen, reset], between),
        spread,
        np.select(cases, [start, np.minimum(end, 0), 0, 0], least),
        np.select(cases, [np.inf, end, np.maximum(start + risen + 2 * past, end), top], most),
    )


def _share(
    past: np.ndarray, future: np.ndarray, since: np.ndarray, until: np.ndarray
) -> np.ndarray:
    return np.divide(past, past + future, out=since / (since + until), where=past + future > 0)
