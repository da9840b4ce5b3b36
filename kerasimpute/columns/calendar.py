"""Values that the clock makes exact, such as 0 at night, and hours that are never read."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from kerasimpute.columns.series import TOLERANCE, Gaps
from kerasimpute.core.profile import Calendar, Profile
from kerasimpute.core.steps import Step

HOUR = 3600
DAY = 86400
REACH = 21  # days or weeks to look across for readings at the same time; nights change beyond it
ASKED = 6  # the nearest of those readings that decide: three on each side
WITNESSES = 4  # the fewest of them that can show a habit
FAINT = 0.1  # of a column's range: twilight, and no longer a cloudy day
UNREAD_SHARE = 1 / 8  # of the day; a shorter block without readings is just a gap that recurs
RARE_MISSES = 0.02  # of the foretold cells: a schedule with so few exceptions is one
MISSES_TO_CHANCE = 0.1  # so is one that misses a tenth as often as a blind guess would
STANDSTILL_SHARE = 0.9  # of foretold cells; if so many are idle out of phase too, it is no schedule
CHECKED_CELLS = 3000  # enough to measure a share of 2%
_SPREAD_OUT = np.sort(np.arange(CHECKED_CELLS) * 0.618034 % 1)  # and in step with no cycle


def rows_a_day(step: str | None) -> int:
    """0 unless a day is a whole number of steps."""
    length = Step.parse(step) if step else None
    rows = DAY / length.size if length and length.unit == "seconds" else 0
    return round(rows) if abs(rows - round(rows)) < 1e-6 else 0


def infer_calendar(column: np.ndarray, unread: np.ndarray, clock: np.ndarray, day: int) -> Calendar:
    """The habits of a column with NaN in its gaps. `unread` marks the cells that were empty."""
    rows = np.flatnonzero(~np.isnan(column))
    if not day or len(rows) < 3 * WITNESSES:
        return Calendar()
    unread_hours = _unread_hours(unread, clock)
    picks = _some(rows)
    levels, counts = np.unique(column[picks], return_counts=True)
    idle, share = float(levels[counts.argmax()]), counts.max() / len(picks)
    # Below 8%, it is idle for under two hours a day. Above 90%, as with rain, the clock adds
    # nothing.
    if not 0.08 < share < 0.9:
        return Calendar(unread_hours=unread_hours)
    periods = []
    for days in (1, 7) if day > 1 else (7,):
        agree, differ, _ = _witnesses(column[None], 0 * picks, picks, days * day, idle)
        foretold = picks[(agree >= WITNESSES) & (differ == 0)]
        most_misses = max(RARE_MISSES, MISSES_TO_CHANCE * (1 - share)) * len(foretold)
        misses = np.count_nonzero(column[foretold] != idle)
        is_reliable = len(foretold) >= 2 * WITNESSES and misses <= most_misses
        if is_reliable and not _is_standstill(column, foretold, days * day, idle):
            periods.append(days)
    idle_hours = _idle_hours(column[rows] == idle, (clock[rows] // HOUR).astype(int), share)
    calendar = Calendar(idle, tuple(periods), idle_hours, unread_hours)
    return replace(calendar, error=_error(calendar, column, clock, day))


def _always_idle(calendar: Calendar, clock: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Whether each time is in an hour of the day, and of the week, that is idle in all seasons."""
    always = np.isin(np.arange(7 * 24), calendar.idle_hours)
    hour = (clock // HOUR).astype(int)
    daily = always.reshape(7, 24).sum(axis=0) == 7
    return daily[hour % 24], always[hour % (7 * 24)]


def is_surely_idle(
    calendar: Calendar, column: np.ndarray, gaps: Gaps, clock: np.ndarray, day: int
) -> np.ndarray:
    """Whether the schedule cannot have changed unseen in the gaps of these idle cells.

    Either the hour is idle in all seasons, or it is idle on both sides of a gap that is not long.
    """
    confirmed = np.zeros(len(gaps.row), bool)
    for days in calendar.idle_periods:
        asked = column, gaps.batch, gaps.row, days * day, calendar.idle
        earlier, later = (_witnesses(*asked, enough=1, sides=(side,))[0] for side in (-1, 1))
        confirmed |= (earlier > 0) & (later > 0)
    _, in_all_seasons = _always_idle(calendar, clock[gaps.batch, gaps.row])
    return in_all_seasons | (confirmed & (gaps.length <= REACH * day))


def is_usually_idle(
    calendar: Calendar, column: np.ndarray, batch: np.ndarray, row: np.ndarray, day: int
) -> np.ndarray:
    """Whether most nearby weeks are idle at these cells' times, or in a tie, most nearby days."""
    weekly, daily = (
        np.subtract(*_witnesses(column, batch, row, days * day, calendar.idle)[:2])
        for days in (7, 1)
    )
    return np.where(weekly == 0, daily, weekly) > 0


def is_idle(
    calendar: Calendar,
    column: np.ndarray,
    batch: np.ndarray,
    row: np.ndarray,
    clock: np.ndarray,
    day: int,
) -> np.ndarray:
    """Whether these cells of `column[batch, time]` are idle.

    The same time on nearby days overrules the calendar, since nights change with the season and
    shops differ in their hours.
    """
    daily, weekly = _always_idle(calendar, clock[batch, row])
    idle = np.zeros(len(row), bool)
    for days, expected in ((1, daily), (7, weekly & ~daily)):
        if days in calendar.idle_periods or expected.any():
            agree, differ, _ = _witnesses(column, batch, row, days * day, calendar.idle)
            idle |= expected & (agree >= differ)
            if days in calendar.idle_periods:
                idle |= (agree >= WITNESSES) & (differ == 0)
                # Near one end of a long gap, all the nearest readings are on that side.
                cells = np.flatnonzero(~idle & (agree > 0))
                for side in (-1, 1):
                    asked = column, batch[cells], row[cells], days * day, calendar.idle
                    agree, _, _ = _witnesses(*asked, enough=ASKED // 2, sides=(side,))
                    cells = cells[agree == ASKED // 2]
                idle[cells] = True
    return idle


def twilight_ceiling(profile: Profile, column: np.ndarray, gaps: Gaps, day: int) -> np.ndarray:
    """The most that these cells can be, at a time that is idle on some days and else faint."""
    idle = profile.calendar.idle
    agree, differ, highest = _witnesses(column, gaps.batch, gaps.row, day, idle)
    faint = highest <= idle + FAINT * (profile.extent[1] - idle)
    faint &= agree + differ >= WITNESSES
    faint[faint] = (
        _witnesses(column, gaps.batch[faint], gaps.row[faint], day, idle, enough=2 * REACH)[0] > 0
    )
    return np.where(faint, highest, np.inf)


def is_unread(
    calendar: Calendar, column: np.ndarray, gaps: Gaps, clock: np.ndarray, day: int
) -> np.ndarray:
    """Whether these cells of `column[batch, time]` are at a time that it is not read at."""
    never = np.isin(clock[gaps.batch, gaps.row] // HOUR % 24, calendar.unread_hours)
    # A winter's night reaches into hours that are read in summer.
    nightly = (np.bincount(gaps.number, never) > 0)[gaps.number] & (gaps.length < day)
    _, read, _ = _witnesses(column, gaps.batch, gaps.row, day, np.nan, reach=3)
    return never | (nightly & (read == 0) & (column.shape[1] > 3 * day))


def _witnesses(
    column: np.ndarray,
    batch: np.ndarray,
    row: np.ndarray,
    period: int,
    value: float,
    reach: int = REACH,
    enough: int = ASKED,
    sides: tuple[int, ...] = (-1, 1),
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Of the nearest readings whole periods from each cell, how many are `value`, how many are not,
    and the highest.
    """
    highest = np.full(len(row), -np.inf)
    agree, asked = np.zeros((2, len(row)), int)
    cells, length = np.arange(len(row)), column.shape[1]
    for distance in range(period, min(period * reach + 1, length), period):
        at = row[cells] + np.array(sides)[:, None] * distance
        found = np.where((at >= 0) & (at < length), column[batch[cells], at % length], np.nan)
        asked[cells] += (found == found).sum(axis=0)
        agree[cells] += (found == value).sum(axis=0)
        highest[cells] = np.fmax(highest[cells], np.fmax.reduce(found))
        if not len(cells := cells[asked[cells] < enough]):
            break
    return agree, asked - agree, highest


def _some(rows: np.ndarray) -> np.ndarray:
    return rows if len(rows) <= CHECKED_CELLS else rows[(_SPREAD_OUT * len(rows)).astype(int)]


def _is_standstill(column: np.ndarray, foretold: np.ndarray, period: int, idle: float) -> bool:
    """Whether the column is idle for whole periods on end, as snow depth is in summer.

    Last week then foretells this one, but says nothing of when the standstill will end.
    """
    active = np.cumsum(~np.isnan(column) & (column != idle))
    first, last = (foretold - period).clip(0), (foretold + period).clip(None, len(column) - 1)
    return bool(np.mean(active[first] == active[last]) > STANDSTILL_SHARE)


def _error(calendar: Calendar, column: np.ndarray, clock: np.ndarray, day: int) -> float:
    """The calendar's error on the readings, each of which is foretold by the others.

    Exceptions are rare, so every reading that could be one is looked at. One in the midst of hours
    that are usually idle counts even if it was not foretold, as it spoils their record.
    """
    if not (calendar.idle_periods or calendar.idle_hours):
        return 0.0
    excess = np.abs(column - calendar.idle)
    rows = np.flatnonzero(excess > TOLERANCE * np.nanstd(column))
    missed = rows[is_idle(calendar, column[None], 0 * rows, rows, clock[None], day)]
    for shift in (0, -(day // 24), day // 24):
        rows = rows[is_usually_idle(calendar, column[None], 0 * rows, rows + shift, day)]
    missed = np.union1d(missed, rows)
    return float(np.sqrt(np.sum(excess[missed] ** 2) / (np.sum(excess == 0) + len(missed))))


def _idle_hours(idle: np.ndarray, hours: np.ndarray, share: float) -> tuple[int, ...]:
    always, distinct = np.zeros(7 * 24, bool), np.unique(hours)
    for cycle in (24, 7 * 24):
        readings, idles = (np.bincount(hours % cycle, weights, cycle) for weights in (None, idle))
        days = np.bincount(distinct % cycle, minlength=cycle)
        no_chance = (days >= WITNESSES) & (share**days < 0.01)
        always |= np.resize(no_chance & (idles >= 0.99 * readings), 7 * 24)
    return tuple(np.flatnonzero(always).tolist())


def _unread_hours(unread: np.ndarray, clock: np.ndarray) -> tuple[int, ...]:
    """One block of the day, in a column that is well read in the rest: not a daily sample."""
    if unread.mean() < UNREAD_SHARE:
        return ()
    hours = (clock // HOUR).astype(int)
    rows, read = (np.bincount(hours % 24, weights, 24) for weights in (None, ~unread))
    present = np.flatnonzero(rows)
    never = read[present] == 0
    one_block = np.count_nonzero(never != np.roll(never, 1)) == 2
    sizeable = min(never.sum(), (~never).sum()) >= max(2, UNREAD_SHARE * len(present))
    if not (one_block and sizeable and read.sum() >= 0.4 * rows[read > 0].sum()):
        return ()
    # Count days and not cells, or one outage that many series share would look like a habit.
    for cells, block in ((unread, never), (~unread, ~never)):
        days = np.bincount(np.unique(hours[cells]) % 24, minlength=24)
        if days[present[block]].mean() < 2.5:
            return ()
    return tuple(present[never].tolist())
