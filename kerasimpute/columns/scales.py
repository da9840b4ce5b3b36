"""Series of very different sizes, each brought to one scale for the model."""

from __future__ import annotations

import numpy as np

from kerasimpute.core.profile import Profile

UNLIKE = 8.0  # the ratio beyond which two sizes are different scales: about an order of magnitude
FEWEST_READINGS = 12  # to measure a series' deviation
SETTLED_READINGS = 100  # to trust its mean as a level of its own
MAD_TO_DEVIATION = 1.4826  # for a normal distribution


def infer_scale(
    readings: np.ndarray, series: np.ndarray, cells: np.ndarray
) -> tuple[bool, float, float]:
    """Whether one column's series differ in scale, and the mean and deviation to model it at.

    Those are of the series with the most `cells` read, so that all columns take the same one.
    """
    pooled = False, float(readings.mean()), float(readings.std() if np.ptp(readings) else 0)
    counts = np.bincount(series)
    means = np.bincount(series, readings) / np.maximum(counts, 1)
    deviations = np.sqrt(np.bincount(series, (readings - means[series]) ** 2) / counts.clip(1))
    sizes = np.hypot(means, deviations)
    usable = (counts >= FEWEST_READINGS) & (deviations > 1e-9 * sizes)
    if usable.sum() < max(2, np.count_nonzero(counts) / 2):
        return pooled
    means, deviations, sizes = means[usable], deviations[usable], sizes[usable]
    (small, large), (calm, lively), (low, high) = (
        np.quantile(measure, [0.1, 0.9], method="nearest") for measure in (sizes, deviations, means)
    )
    # The means of short series differ just because they are short.
    apart = np.median(counts[usable]) >= SETTLED_READINGS and high - low > UNLIKE**2 * calm
    if not (apart or (large > UNLIKE * small and lively > UNLIKE * calm)):
        return pooled
    typical = cells[: len(usable)][usable].argmax()
    return True, float(means[typical]), float(deviations[typical])


def in_another_scale(learnt: Profile, seen: Profile) -> bool:
    """Whether a column is far larger or smaller than in training, and not just in a quiet spell."""
    if (
        not (learnt.deviation and seen.deviation)
        or learnt.extent[0] <= seen.mean <= learnt.extent[1]
    ):
        return False
    sizes = (np.hypot(profile.mean, profile.deviation) for profile in (learnt, seen))
    ratios = np.log([np.divide(*sizes), learnt.deviation / seen.deviation])
    return learnt.kind.is_quantity and bool(abs(ratios).min() > np.log(UNLIKE))


def moments(column: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The count, mean and deviation of the readings in each series of `column[batch, time]`."""
    known = ~np.isnan(column)
    counts = known.sum(axis=1)
    mean = np.sum(column, axis=1, where=known) / counts.clip(1)
    squares = np.sum((column - mean[:, None]) ** 2, axis=1, where=known)
    return counts, mean, np.sqrt(squares / counts.clip(1))


def rescaling(column: np.ndarray, profile: Profile) -> tuple[np.ndarray, np.ndarray]:
    """The gain and offset that take each series of `column[batch, time]` to the model's scale.

    The gain is NaN for a series with no reading.
    """
    counts, mean, deviation = moments(column)
    # Too few readings show their size better than how much they vary.
    by_size = np.abs(mean) * profile.deviation / np.hypot(profile.mean, profile.deviation)
    deviation = np.where((counts >= 4) & (deviation > 1e-9 * np.abs(mean)), deviation, by_size)
    gain = np.divide(profile.deviation, deviation, out=np.ones(len(mean)), where=deviation > 0)
    return np.where(counts > 0, gain, np.nan), np.where(counts > 0, profile.mean - mean * gain, 0)
