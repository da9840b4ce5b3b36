"""A table's frequency: its step, where its grid lies, and the hours or days when it is closed."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from kerasimpute.core.steps import DAY, HOUR, MEAN_MONTH, MINUTE, SECOND, WEEK, Step
from kerasimpute.errors import DataError, Setting
from kerasimpute.tables.inference.time.columns import TimeColumns

WEEK_MINUTES = WEEK // MINUTE
_ROUND_STEPS = (DAY, HOUR, 5 * MINUTE, MINUTE, 5 * SECOND, SECOND, 100_000, 10_000, 1000)
_ROUND_HALF_DOWN = 0.49  # so that a jump of one step and a half adds no row

_HINT_SHARE = 0.25  # of the jumps; a model's step still fits a table with most rows absent
_HINT_TOLERANCE = 0.02  # for clock drift
_MONTH_TOLERANCE = 0.1  # February is 8% shorter than the mean month
_MODE_SHARE = 0.15  # if no jump is this common, the times are jittered and the mode is chance
_JITTERED_QUANTILE = 0.4  # below the median, as absent rows only lengthen jumps
_FEWEST_FINER = 10  # jumps, before a divisor of the commonest jump is taken as the step
_JITTER = 0.35  # of a step; under a half, so that a jump of two steps is never included
_EXACT_SHARE = 0.7  # if fewer of the one-step jumps are equal, the step is their rounded mean
# The times are regular if any one of these shares of the jumps is reached:
_WHOLE_SHARE = 0.8  # near a whole number of steps, as when rows are absent
_WHOLE_TOLERANCE = 0.1  # of a step
_NEAR_SHARE = 0.5  # near one step, as with jitter
_NEAR_TOLERANCE = 0.25  # of a step
_EQUAL_SHARE = 0.3  # exactly one step, as with events logged between the regular rows

_PHASE_SHARE = 0.3  # of the rows; with no phase this common, the grid lies on round times
_ON_GRID_SHARE = 0.5  # with most rows on the grid to the tick, those off it stand out
_MONTH_SLACK = 4 * DAY  # a month is up to 2.5 days from the mean, and a date may move
_MOST_DAYS_A_MONTH = 6  # pentads are the finest schedule that follows the month
# If only most rows keep to fixed days of the month, it takes more months to rule out chance.
_FIXED_DAY_SHARE = 0.55
_FIXED_DAY_MONTHS = 6
_EVEN_SHARE = 0.9  # with this many jumps of whole steps, the rows are evenly spaced instead


@dataclass(frozen=True)
class Frequency:
    """Rows are due every `length` ticks, or every `months`, at `phase` past a multiple of it.

    Attributes:
        exact: Whether most rows lie on the grid to the tick.
        closed: For each minute of the week, whether no row is ever due in it.
        pause: The shortest jump in which no row is due, as between bursts.
        days: The days of each month that rows are due on, if several, with 31 for its last.
    """

    step: Step
    length: float
    months: int = 0
    phase: float = 0
    exact: bool = False
    closed: np.ndarray | None = None
    pause: float = np.inf
    days: tuple[int, ...] = ()

    @property
    def follows_wall(self) -> bool:
        """Whether rows keep their time of day through a clock change."""
        return self.step.unit != "number" and self.length >= DAY

    def absent(self, earlier: np.ndarray | int, later: np.ndarray) -> np.ndarray:
        """How many rows were due between each pair of times."""
        jumps = later - earlier
        counts = np.floor(jumps / self.length + _ROUND_HALF_DOWN).astype(np.int64) - 1
        return counts.clip(0) * (jumps < self.pause)

    def due(self, earlier: np.ndarray, later: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The times that were due between each pair of times, and the pair that each lies in."""
        counts = self.absent(earlier, later)
        pair = np.repeat(np.arange(len(counts)), counts)
        nth = np.arange(len(pair)) - (np.cumsum(counts) - counts)[pair] + 1
        if self.months:
            return _add_months(earlier[pair], later[pair], nth * self.months), pair
        if self.days:
            return _add_days(earlier[pair], nth, self.days), pair
        # Count from the earlier row if the jump is whole steps. Otherwise snap to the grid, from
        # whichever of the two rows is near it.
        slips = self.slip(earlier), self.slip(later)
        near = [np.abs(slip) <= self.length / 4 for slip in slips]
        back = later - earlier - slips[1] - (counts + 1) * self.length
        in_step = (later - earlier) % self.length == 0
        shift = np.select([in_step, near[0], near[1]], [0, -slips[0], back], 0)
        return earlier[pair] + np.rint(shift[pair] + nth * self.length).astype(np.int64), pair

    def slip(self, times: np.ndarray) -> np.ndarray:
        """How far each time lies after the nearest point of the grid."""
        return (times - self.phase + self.length / 2) % self.length - self.length / 2

    def is_open(self, wall: np.ndarray) -> np.ndarray:
        if self.closed is None:
            return np.ones(len(wall), bool)
        return ~self.closed[wall % WEEK // MINUTE]


def infer_step(jumps: np.ndarray, time: TimeColumns, hint: Step | None) -> Step | None:
    """The usual time between rows, or None if there is none. A `hint` wins if many rows fit it."""
    if not len(jumps):
        return None
    if hint and (hint.unit == "number") == time.is_number:
        tolerance = _MONTH_TOLERANCE if hint.unit == "months" else _HINT_TOLERANCE
        if np.mean(np.abs(jumps / ticks_in(hint, time) - 1) <= tolerance) >= _HINT_SHARE:
            return hint
    if not time.per_unit and (months := months_in(jumps)):
        return Step(months, "months")
    usual = _usual_jump(jumps)
    if not _is_regular(jumps / usual):
        return None
    return Step(usual / (time.per_unit or SECOND), "number" if time.is_number else "seconds")


def _usual_jump(jumps: np.ndarray) -> float:
    """The commonest jump, allowing for jitter and for absent rows."""
    lengths, counts = np.unique(jumps, return_counts=True)
    usual, most = lengths[counts.argmax()], counts.max()
    if most < _MODE_SHARE * len(jumps) or (most == 1 and len(jumps) > 2):
        usual = np.quantile(jumps, _JITTERED_QUANTILE, method="lower")
    elif len(finer := lengths[(counts >= max(_FEWEST_FINER, most / 2)) & (usual % lengths == 0)]):
        usual = finer[0]  # with most rows absent, two steps may be commoner than one
    near = jumps[np.abs(jumps / usual - 1) <= _JITTER]
    return _rounded(near) if np.mean(near == usual) < _EXACT_SHARE else usual


def _is_regular(steps: np.ndarray) -> bool:
    """Whether jumps, measured in steps, follow a grid."""
    whole = (np.abs(steps - np.rint(steps)) <= _WHOLE_TOLERANCE) & (steps > 0.5)
    return bool(
        whole.mean() >= _WHOLE_SHARE
        or np.mean(np.abs(steps - 1) <= _NEAR_TOLERANCE) >= _NEAR_SHARE
        or np.mean(steps == 1) >= _EQUAL_SHARE
    )


def check_step(step: Step | None, learnt: Step | None) -> None:
    if step and learnt and not step.matches(learnt):
        raise DataError(
            f"the rows' step is {step}, but the model learnt a step of {learnt}; train a model at "
            "this step, or, if rows are only absent, give ",
            Setting("step", learnt.typed()),
        )


def ticks_in(step: Step, time: TimeColumns) -> float:
    if (step.unit == "number") != time.is_number:
        cure = "a plain number" if time.is_number else "a time such as 15min"
        raise DataError(f"a step of {step} does not fit this table's time; it must be {cure}")
    ticks = step.seconds * (time.per_unit or SECOND)
    return max(round(ticks, 3), 1)


def frequency_of(step: Step, time: TimeColumns, keys: np.ndarray) -> Frequency:
    """The grid of this step that these instants and offsets lie on, or scatter around."""
    length = ticks_in(step, time)
    if step.unit == "months":
        return Frequency(step, length, months=round(step.size))
    times = keys.sum(axis=0) if Frequency(step, length).follows_wall else keys[0]
    if not time.per_unit and (days := _fixed_days(times, length)):
        return Frequency(step, MEAN_MONTH / len(days), days=days)
    phases, counts = np.unique(times % length, return_counts=True)
    share = counts.max() / len(times)
    return Frequency(
        step,
        length,
        0,
        phases[counts.argmax()] if share > _PHASE_SHARE else 0,
        share >= _ON_GRID_SHARE,
    )


def _fixed_days(times: np.ndarray, length: float) -> tuple[int, ...]:
    """The days of the month that the rows fall on, such as the 1st and 15th, or ().

    Some rows may be moved from them, for example off a weekend.
    """
    if not 2 <= (parts := round(MEAN_MONTH / length)) <= _MOST_DAYS_A_MONTH:
        return ()
    dates = np.unique(times // DAY * DAY)
    counts = np.bincount(_day_of_month(dates), minlength=32)
    days, months = np.sort(counts.argsort()[-parts:]), len(dates) / parts
    share = counts[days].sum() / len(dates)
    often = share > _FIXED_DAY_SHARE and months >= _FIXED_DAY_MONTHS
    mostly = often and np.mean(np.diff(dates) % length == 0) < _EVEN_SHARE
    always = share == 1 and months >= 2
    return tuple(days.tolist()) if counts[days].all() and (always or mostly) else ()


def _rounded(jumps: np.ndarray) -> float:
    """The round step that these jittered jumps scatter around."""
    mean = jumps.mean()
    # Two standard errors of the mean; at least float noise, and at most 8% of the step.
    slack = max(1e-5 * mean, min(2 * jumps.std() / np.sqrt(len(jumps)), 0.08 * mean))
    for unit in _ROUND_STEPS:
        if abs((step := round(mean / unit) * unit) - mean) <= slack:
            return step
    return max(round(mean), 1)


def months_in(jumps: np.ndarray) -> int:
    """The step in months, if the jumps vary as months do."""
    months = np.rint(jumps / MEAN_MONTH).astype(int)
    whole = (months > 0) & (np.abs(jumps - months * MEAN_MONTH) <= _MONTH_SLACK)
    four_weekly = len(jumps) > 1 and np.mean(jumps % (28 * DAY) == 0) > _WHOLE_SHARE
    if whole.mean() < _WHOLE_SHARE or four_weekly or (len(jumps) > 1 and np.all(jumps == 30 * DAY)):
        return 0
    return int(np.bincount(months[whole]).argmax())


def _month_start(times: np.ndarray, shift: np.ndarray | int = 0) -> np.ndarray:
    return (times.view("M8[us]").astype("M8[M]") + shift).astype("M8[us]").view(np.int64)


def _day_of_month(times: np.ndarray) -> np.ndarray:
    """Each time's day of the month, with 31 for the last day of any month."""
    is_last = _month_start(times, 1) - times <= DAY
    return np.where(is_last, 31, (times - _month_start(times)) // DAY + 1)


def _on_day(times: np.ndarray, months: np.ndarray, day: np.ndarray) -> np.ndarray:
    """So many months later, on this day or else the month's last, at the same time of day."""
    date = _month_start(times, months) + (day - 1) * DAY
    return np.minimum(date, _month_start(times, months + 1) - DAY) + times % DAY


def _add_months(earlier: np.ndarray, later: np.ndarray, months: np.ndarray) -> np.ndarray:
    at_end = (_day_of_month(earlier) == 31) & (_day_of_month(later) == 31)
    day = (earlier - _month_start(earlier)) // DAY + 1
    return _on_day(earlier, months, np.where(at_end, 31, day))


def _add_days(earlier: np.ndarray, nth: np.ndarray, days: tuple[int, ...]) -> np.ndarray:
    """The `nth` of the fixed `days` of the month after each time."""
    around = [days[-1] - 31, *days, days[0] + 31]
    nearest = np.abs(_day_of_month(earlier)[:, None] - around).argmin(axis=1) - 1
    months, at = np.divmod(nearest + nth, len(days))
    return _on_day(earlier, months, np.take(days, at))
