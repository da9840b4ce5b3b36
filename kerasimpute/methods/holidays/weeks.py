"""Measures how a table's day off differs from each other day of the week."""

from __future__ import annotations

import warnings
from dataclasses import dataclass

import numpy as np

from kerasimpute.columns.calendar import rows_a_day
from kerasimpute.core.metadata import Metadata
from kerasimpute.core.panel import Panel
from kerasimpute.core.profile import Kind
from kerasimpute.pipeline.transform import encode
from kerasimpute.pipeline.windows import blocks, gather, scatter

DAY = 86400
HOURS = 24  # a finer step is pooled into hours, whose means are far less noisy
FEWEST_WEEKS = 3  # the standard error of fewer means nothing
# The squared difference must be this many times its variance, or it is left out. Weather lasts
# for days, so a weekday's mean is less sure than its standard error says.
SIGNIFICANCE = 6.0
_DAYS_A_SERIES = 1 << 32  # more than any series has, so that one number sorts by series and day


@dataclass(frozen=True)
class Weeks:
    """A table's days, as means by hour in the model's units.

    Attributes:
        days: Each day's number since 1970. Several series may have the same day.
        effect: `[day % 7, hour, column]`: the day off minus that weekday; 0 in a column that has
            no weekly pattern.
        anomalies: `[day, hour, column]`: each day minus the same weekday of the weeks around it.
        deviation: Each column's, so that columns can be pooled.
    """

    days: np.ndarray
    effect: np.ndarray
    anomalies: np.ndarray
    deviation: np.ndarray

    @classmethod
    def of(cls, sample: Panel, metadata: Metadata) -> Weeks | None:
        """None if no column has a weekly pattern."""
        keys, means = _daily_means(sample, metadata)
        days = (keys + _DAYS_A_SERIES // 2) % _DAYS_A_SERIES - _DAYS_A_SERIES // 2

        def shifted(offsets: list[int]) -> np.ndarray:
            wanted = keys + np.array(offsets)[:, None]
            places = np.searchsorted(keys, wanted).clip(max=len(keys) - 1)
            return np.where((keys[places] == wanted)[..., None, None], means[places], np.nan)

        with warnings.catch_warnings():
            warnings.simplefilter("ignore", RuntimeWarning)  # the mean of no readings is NaN
            deviation = np.nan_to_num(np.nanstd(means, axis=(0, 1))).clip(1e-12)
            departures = means - shifted([*range(-3, 4)]).mean(axis=0)
            effect = _effect(departures, days, deviation) * _can_shift(metadata)
            if not effect.any():
                return None
            return cls(days, effect, means - _usual(shifted([-14, -7, 7, 14])), deviation)

    def strengths(self, by_column: bool) -> tuple[np.ndarray, np.ndarray]:
        """How much of a day off each day was, where 0 is an ordinary day and 1 a whole day off.

        The second array is the weight of that evidence: 1 for a working day that was read whole.
        """
        axes = (1,) if by_column else (1, 2)
        effect = self.effect / self.deviation
        whole = np.sum(effect**2, axis=axes).max(axis=0).clip(1e-12)
        effect = effect[self.days % 7] * ~np.isnan(self.anomalies)
        squares = np.sum(effect**2, axis=axes)
        products = np.sum(effect * np.nan_to_num(self.anomalies) / self.deviation, axis=axes)
        return products / squares.clip(1e-12), squares / whole


def _usual(weeks: np.ndarray) -> np.ndarray:
    """The median, as one of the weeks may hold a holiday too. NumPy's own is slow with NaN."""
    ranked, counts = np.sort(weeks, axis=0), np.sum(~np.isnan(weeks), axis=0)
    return np.take_along_axis(ranked, np.array([(counts - 1) // 2, counts // 2]), 0).mean(axis=0)


def _daily_means(sample: Panel, metadata: Metadata) -> tuple[np.ndarray, np.ndarray]:
    """A sorted key for each day of each series, and its `[day, hour, column]` means."""
    assert sample.clock is not None
    values = sample.valid()[:, [sample.columns.index(name) for name in metadata.columns]]
    for batch in blocks(sample):
        scatter(values, batch, encode(gather(values, batch), metadata.known_profiles)[0])
    hours, clock = min(rows_a_day(sample.step), HOURS), sample.clock[:]
    series = np.arange(len(sample.series)).repeat(np.diff(sample.edges))
    keys, day = np.unique(series * _DAYS_A_SERIES + (clock // DAY).astype(int), return_inverse=True)
    cell, size = day * hours + (clock % DAY * hours // DAY).astype(int), len(keys) * hours
    sums, counts = (
        np.column_stack([np.bincount(cell, column, size) for column in part.T])
        for part in (np.nan_to_num(values), ~np.isnan(values))
    )
    return keys, (sums / np.where(counts, counts, np.nan)).reshape(len(keys), hours, -1)


def _effect(departures: np.ndarray, days: np.ndarray, deviation: np.ndarray) -> np.ndarray:
    """From each day's departure from the mean of the week around it."""
    by_weekday = [departures[days % 7 == weekday] for weekday in range(7)]
    weeks = np.array([np.sum(~np.isnan(one), axis=0) for one in by_weekday])
    profiles = np.nan_to_num([np.nanmean(one, axis=0) for one in by_weekday])
    noise = np.nan_to_num([np.nanvar(one, axis=0) for one in by_weekday]) / weeks.clip(1)
    profiles *= weeks >= FEWEST_WEEKS
    # The day off is the weekday that is least like the others, wherever the table comes from.
    day_off = np.sum((profiles / deviation) ** 2, axis=(1, 2)).argmax()
    effect = (profiles[day_off] - profiles) * (np.minimum(weeks, weeks[day_off]) >= FEWEST_WEEKS)
    is_weekly = np.mean(profiles[day_off] ** 2, axis=0) > SIGNIFICANCE * noise[day_off].mean(axis=0)
    return effect * is_weekly


def _can_shift(metadata: Metadata) -> list[bool]:
    """A state or an angle cannot be moved by a mean difference."""
    return [
        profile.differenced or profile.kind not in (Kind.STATE, Kind.ANGLE, Kind.COUNTER)
        for profile in metadata.known_profiles
    ]
