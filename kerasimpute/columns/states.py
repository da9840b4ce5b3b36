"""Values that are held: codes, setpoints, and quantities that stand still."""

from __future__ import annotations

import numpy as np

from kerasimpute.columns.series import HELD_ROWS, Gaps, SeriesByColumn

MOST_LEVELS = 16  # of a code, as four bits give; a column with more can only be a setpoint
MOST_KEPT_LEVELS = 256  # in a profile, which is saved with the model
SETPOINT_HOLDS = 0.9  # the share of readings that repeat the last, in a value that is set by hand
SCHEDULE_LEVELS = 5  # such as night, day and comfort; a coarse sensor passes through more
LONG_RUN_GAPS = 16  # times the gap's length: no night is that much longer than its day
LONG_RUN_ROWS = 96  # and at least a day of quarter-hours
RARE_SHARE = 0.02  # of the readings; a level with fewer may be a stray value


def is_state(readings: np.ndarray, series: np.ndarray) -> bool:
    """Whether one column's readings switch among a few values, and are not merely coarse."""
    same = series[1:] == series[:-1]
    before, after = readings[:-1][same], readings[1:][same]
    if len(np.unique(readings[:256])) > 4 * MOST_LEVELS:  # spares most columns a full sort
        return False
    levels, counts = np.unique(readings, return_counts=True)
    if len(levels) <= 2:
        return len(levels) == 2 and counts.min() >= 2 and bool((before == after).any())
    # Rain holds its commonest value too, but no other.
    away = before != levels[counts.argmax()]
    holds = np.mean(after[away] == before[away]) if away.any() else 0.0
    changes = np.abs(after - before)[after != before]
    spaces = np.diff(levels)
    if not len(changes):
        return False
    if len(levels) > MOST_LEVELS:  # a setpoint, which jumps past several of its other values
        return holds > SETPOINT_HOLDS and np.median(changes) > 4.5 * np.median(spaces)
    # Rounding spaces values evenly, and codes such as 0, 2, 4, 8 are not. Each must be in real use.
    uneven = spaces.max() > 1.6 * spaces.min()
    if uneven and counts.min() >= max(5, RARE_SHARE * counts.sum()):
        return True
    # A few values that mostly repeat, of which only one or two are common, are a setpoint with
    # its exceptions. Showers on a dry record look the same, but start from 0 and do not last.
    in_use = np.count_nonzero(counts >= RARE_SHARE * counts.sum())
    if len(levels) <= SCHEDULE_LEVELS and (uneven or in_use <= 2):
        is_dry = levels[counts.argmax()] == 0
        has_blips = (uneven or in_use == 1) and not is_dry and np.mean(before == after) > 0.75
        if holds > 0.75 or has_blips:
            return True
    # A coarse reading of a quantity passes through each value on its way.
    ranks = np.abs(np.searchsorted(levels, after) - np.searchsorted(levels, before))
    skips = np.count_nonzero(ranks > 1) >= 0.25 * len(changes)
    is_schedule = holds > SETPOINT_HOLDS and (uneven or len(levels) <= SCHEDULE_LEVELS)
    return bool(is_schedule or (holds > 0.75 and skips))


def choose_states(
    levels: np.ndarray, gaps: Gaps, estimates: np.ndarray, spread: np.ndarray, dwell: np.ndarray
) -> np.ndarray:
    """The last reading, unless the estimate is surely another of the sorted `levels`.

    The next reading takes over where it is the nearer, and well within the rows that a state
    usually lasts, its `dwell`. An estimate whose `spread` is infinite has no say.
    """
    until = gaps.after_row - gaps.row
    later = (until < np.minimum(gaps.row - gaps.before_row, 1 + dwell / 2)) | np.isnan(gaps.before)
    plain = np.where(later, gaps.after, gaps.before)
    level = nearest_level(levels, estimates)
    if len(levels) == 2:  # the nearer of two is the likelier, however wide the spread
        spread = np.where(np.isfinite(spread), 0, spread)
    # Only an error towards the plain fill casts doubt: an estimate may well overshoot the level.
    sure = np.sign(level - plain) * (estimates - (level + plain) / 2) > spread
    # An estimate between two different ends is their average, even if it meets a third level.
    is_average = (level - gaps.before) * (level - gaps.after) < 0
    return np.where((sure & ~is_average) | np.isnan(plain), level, plain)


def nearest_level(levels: np.ndarray, values: np.ndarray) -> np.ndarray:
    return levels[np.searchsorted((levels[1:] + levels[:-1]) / 2, values)]


def is_held(by_column: SeriesByColumn, gaps: Gaps) -> np.ndarray:
    """Whether the reading before each cell stands for long around its gap.

    The run must outlast the gap on both sides, or be far longer than it in all.
    """
    level, open_ended = gaps.before, np.isnan(gaps.after)
    alike = (level == gaps.after) | (open_ended & (level == level))
    if not alike.any():
        return alike
    changes = by_column.changes
    run = np.searchsorted(changes, gaps.following).clip(1, len(changes) - 1)
    back, ahead = gaps.following - changes[run - 1], changes[run] - gaps.following
    length = np.where(open_ended, gaps.row - gaps.before_row, gaps.length)
    is_long = back + ahead >= np.maximum(LONG_RUN_GAPS * length, LONG_RUN_ROWS)
    is_constant = (back + ahead == by_column.counts[gaps.series]) & (back + ahead >= HELD_ROWS)
    outlasts_gap = (np.minimum(back, ahead) >= np.maximum(length, HELD_ROWS)) & ~open_ended
    return alike & (is_long | is_constant | outlasts_gap)


def could_hide_event(by_column: SeriesByColumn, gaps: Gaps) -> np.ndarray:
    """Whether a value could leave and come back within each cell's gap.

    The next event may be briefer than any so far, so half as long a gap counts too.
    """
    moves = by_column.extent[1] > by_column.extent[0]
    # A series with no whole event on record may have one of any length.
    briefest = np.where(moves & np.isinf(by_column.briefest_event), 0, by_column.briefest_event)
    return 2 * gaps.length > briefest[gaps.series]
