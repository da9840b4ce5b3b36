"""What a counter counted between two readings, through slips, resets, rollovers and new meters."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from kerasimpute.columns.calendar import DAY

PLAUSIBLE_RISES = 10  # large rises: the most that a row counts, or that a meter slips back by
LEAP_RISES = 100  # large rises; a total that leaps further at once is another meter's
LARGE_SHARE = 0.9  # the quantile of the rises that is called large
BINARY_REGISTERS = (2.0**16, 2.0**32)  # where counters in a device's memory roll over


class Pace(NamedTuple):
    """A counter's `mean` rise in a row, and a `large` one. They are NaN if it never rises."""

    mean: np.ndarray
    large: np.ndarray

    @classmethod
    def of(cls, increments: np.ndarray, series: np.ndarray, count: int) -> Pace:
        """For each of `count` series, from the increments per row and the series of each."""
        rising = increments > 0
        sizes = np.bincount(series[rising], minlength=count)
        ranked = increments[rising][np.lexsort((increments[rising], series[rising]))]
        ranked, firsts = np.append(ranked, np.nan), np.cumsum(sizes) - sizes
        quantile = ranked[firsts + (LARGE_SHARE * (sizes - 1)).astype(int)]
        # A burst that came three times, such as a tank being filled, is plausible however large.
        burst = ranked[firsts + (sizes - 3).clip(0)] / PLAUSIBLE_RISES
        large = np.where(sizes > 0, np.maximum(quantile, burst), np.nan)
        usual = (increments >= 0) & (increments <= LEAP_RISES * large[series])
        rows = np.bincount(series[usual], minlength=count)
        total = np.bincount(series[usual], increments[usual], minlength=count)
        return cls(np.where(sizes > 0, total / rows.clip(1), np.nan), large)

    @classmethod
    def along(cls, increments: np.ndarray) -> Pace:
        """For each series of `increments[batch, time]`."""
        batch, time = increments.shape
        return cls.of(increments.ravel(), np.arange(batch).repeat(time), batch)

    def take(self, places: np.ndarray | tuple[np.ndarray, ...]) -> Pace:
        return Pace(self.mean[places], self.large[places])


def differences(column: np.ndarray) -> np.ndarray:
    """The increment into each row of `column[..., time]`; NaN at a gap, a fall or a leap."""
    increments = np.diff(np.atleast_2d(column), prepend=np.nan)
    leaps = increments > LEAP_RISES * Pace.along(increments).large[:, None]
    return np.where((increments >= 0) & ~leaps, increments, np.nan).reshape(column.shape)


def resets(before: np.ndarray, after: np.ndarray) -> np.ndarray:
    """Whether each fall is a new start: to less than half, which no rounding explains."""
    return (after >= 0) & (after < before / 2)


def restarts(
    before: np.ndarray, after: np.ndarray, pace: Pace, rows: np.ndarray | float
) -> np.ndarray:
    """Whether a total `resets`, or falls less far in so many `rows` that it has counted back up."""
    has_fallen = (after >= 0) & (after < before - PLAUSIBLE_RISES * pace.large)
    return resets(before, after) | (has_fallen & (after <= pace.large * rows))


def is_new_meter(
    before: np.ndarray, after: np.ndarray, pace: Pace, rows: np.ndarray | float
) -> np.ndarray:
    """Whether a total moves, in so many `rows`, to a level that it cannot have counted to."""
    reach = PLAUSIBLE_RISES * pace.large
    falls = (after < before - reach) & ~(
        restarts(before, after, pace, rows) & (after <= reach * rows)
    )
    return falls | (after > before + LEAP_RISES * pace.large + reach * rows)


def rollover(before: np.ndarray, pace: Pace, rows: np.ndarray | float) -> np.ndarray:
    """The round number that a register which next reads low has passed, or NaN for a reset."""
    top = 10 ** np.ceil(np.log10(np.maximum(before, 1)))
    for size in BINARY_REGISTERS:
        top = np.where(before <= size, np.minimum(top, size), top)
    near = top - before <= (PLAUSIBLE_RISES + rows) * pace.large
    # A small total is near a round number by chance.
    return np.where(near & (top > LEAP_RISES * pace.large), top, np.nan)


def rises(
    before: np.ndarray,
    after: np.ndarray,
    pace: Pace,
    rows: np.ndarray | float = 1,
    new_day: np.ndarray | bool = False,
) -> np.ndarray:
    """What was counted between totals so many `rows` apart.

    A slip is negative, since the way back up is counted. What a new meter's first step counted is
    unknown, and is taken to be the mean. `new_day` marks the steps that pass a daily reset.
    """
    change, reach = after - before, PLAUSIBLE_RISES * pace.large * rows
    # After a reset a storm may pass yesterday's total. But a logger can also reset a row late.
    carries_on = (change == 0) | ((change > 0) & (change <= reach) & (after > reach))
    return np.select(
        [
            new_day & ~carries_on,
            is_new_meter(before, after, pace, rows),
            restarts(before, after, pace, rows),
        ],
        [after, pace.mean * rows, after + np.nan_to_num(rollover(before, pace, rows) - before)],
        change,
    )


def is_glitch(
    before: np.ndarray, level: np.ndarray, after: np.ndarray, usual_step: float
) -> np.ndarray:
    """Whether a total leaps or drops to each `level`, and then carries on from where it was."""
    height = np.maximum(before - level, level - after)
    return (after >= before) & (height > np.maximum(PLAUSIBLE_RISES * usual_step, after - before))


def daily_glitches(readings: np.ndarray, days: np.ndarray) -> np.ndarray:
    """Which readings of a daily total drop away, before it carries on in the same day."""
    opens = (np.diff(readings, prepend=np.nan) != 0) | (np.diff(days, prepend=np.nan) != 0)
    levels, days, glitches = readings[opens], days[opens], np.zeros(opens.sum(), bool)
    before, level, after = levels[:-2], levels[1:-1], levels[2:]
    # Even a small drop is a glitch here, as the time of the real resets is known.
    glitches[1:-1] = (days[:-2] == days[2:]) & resets(before, level) & (after >= before)
    return glitches[np.cumsum(opens) - 1]


def day_numbers(clock: np.ndarray, daily_reset: float) -> np.ndarray:
    """The day that a daily total is counting at each time, in days since 1970."""
    return (clock - daily_reset) // DAY + (daily_reset > DAY / 2)
