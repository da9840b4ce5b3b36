"""A table's frequency: its step, where its grid lies, and the hours or days when it is closed."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from kerasimpute.core.steps import DAY, HOUR, MEAN_MONTH, MINUTE, SECOND, WEEK, Step
from kerasimpute.errors import DataError, Setting
from kerasimpute.tables.inference.time.columns import TimeColumns

WEEK_MINUTES = WEEK // MINUTE
_ROUND_STEPS = (DAY, HOUR, 5 * MINUTE, MINUTE, 5 * SECOND, SECOND, 100_000, 10_000, 1000)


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
        counts = np.floor(jumps / self.length + 0.49).astype(np.int64) - 1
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
    """The usual time between rows, if there is one. A `hint` wins if many rows follow it."""
    if not len(jumps):
        return None
    if hint and (hint.unit == "number") == time.is_number:
        slack = 0.1 if hint.unit == "months" else 0.02
        if np.mean(np.abs(jumps / ticks_in(hint, time) - 1) <= slack) >= 0.25:
            return hint
    if not time.per_unit and (months := months_in(jumps)):
        return Step(months, "months")
    lengths, counts = np.unique(jumps, return_counts=True)
    usual = lengths[counts.argmax()]
    if counts.max() < 0.15 * len(jumps) or (counts.max() == 1 and len(jumps) > 2):
        usual = np.quantile(jumps, 0.4, method="lower")
    elif len(finer := lengths[(counts >= max(10, counts.max() / 2)) & (usual % lengths == 0)]):
        usual = finer[0]  # with most rows absent, two steps may be commoner than one
    near = jumps[np.abs(jumps / usual - 1) <= 0.35]
    if np.mean(near == usual) < 0.7:
        usual = _rounded(near)
    steps = jumps / usual
    whole = (np.abs(steps - np.rint(steps)) <= 0.1) & (steps > 0.5)
    if (
        whole.mean() < 0.8
        and np.mean(np.abs(steps - 1) <= 0.25) < 0.5
        and np.mean(steps == 1) < 0.3
    ):
        return None
    return Step(usual / (time.per_unit or SECOND), "number" if time.is_number else "seconds")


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
    if not time.per_unit and (days := _set_days(times, length)):
        return Frequency(step, MEAN_MONTH / len(days), days=days)
    phases, counts = np.unique(times % length, return_counts=True)
    share = counts.max() / len(times)
    return Frequency(step, length, 0, phases[counts.argmax()] if share > 0.3 else 0, share >= 0.5)


def _set_days(times: np.ndarray, length: float) -> tuple[int, ...]:
    """The few days of the month that rows keep to, but for some that are moved, as off weekends."""
    if not 2 <= (parts := round(MEAN_MONTH / length)) <= 6:
        return ()
    dates = np.unique(times // DAY * DAY)
    counts = np.bincount(_day_of_month(dates), minlength=32)
    days, months = np.sort(counts.argsort()[-parts:]), len(dates) / parts
    share = counts[days].sum() / len(dates)
    mostly = share > 0.55 and months >= 6 and np.mean(np.diff(dates) % length == 0) < 0.9
    always = share == 1 and months >= 2
    return tuple(days.tolist()) if counts[days].all() and (always or mostly) else ()


def _rounded(jumps: np.ndarray) -> float:
    """The round step that these jittered jumps scatter around."""
    mean = jumps.mean()
    slack = max(1e-5 * mean, min(2 * jumps.std() / np.sqrt(len(jumps)), 0.08 * mean))
    for unit in _ROUND_STEPS:
        if abs((step := round(mean / unit) * unit) - mean) <= slack:
            return step
    return max(round(mean), 1)


def months_in(jumps: np.ndarray) -> int:
    """The step in months, if the jumps vary as months do."""
    months = np.rint(jumps / MEAN_MONTH).astype(int)
    whole = (months > 0) & (np.abs(jumps - months * MEAN_MONTH) <= 4 * DAY)
    four_weekly = len(jumps) > 1 and np.mean(jumps % (28 * DAY) == 0) > 0.8
    if whole.mean() < 0.8 or four_weekly or (len(jumps) > 1 and np.all(jumps == 30 * DAY)):
        return 0
    return int(np.bincount(months[whole]).argmax())


def _month_start(times: np.ndarray, shift: np.ndarray | int = 0) -> np.ndarray:
    return (times.view("M8[us]").astype("M8[M]") + shift).astype("M8[us]").view(np.int64)


def _day_of_month(times: np.ndarray) -> np.ndarray:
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
    around = [days[-1] - 31, *days, days[0] + 31]
    nearest = np.abs(_day_of_month(earlier)[:, None] - around).argmin(axis=1) - 1
    months, at = np.divmod(nearest + nth, len(days))
    return _on_day(earlier, months, np.take(days, at))
