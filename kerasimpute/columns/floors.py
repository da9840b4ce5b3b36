"""Tells a floor that the readings press against from one that they merely have not passed."""

from __future__ import annotations

import numpy as np

from kerasimpute.columns.series import TOLERANCE
from kerasimpute.core.limits import SKEWED, Limits, skewness

FEWEST_AT_FLOOR = 5  # readings; fewer can be there by chance
SHARE_AT_FLOOR = 0.005  # and so can a smaller share, where a rounded value passes by
NEAR_DEVIATIONS = 2.5  # from the mean: a normal column would pass a nearer floor once in 160
TWIN_CORRELATION = 0.9  # another sensor of the same thing, or one close by
FEWEST_PAIRS = 20  # to measure that correlation
MOST_TWINS = 32  # are tried, so that a wide table stays cheap
TWIN_DISTANCE = 1.0  # deviations between the means; further apart, the two are not on one scale


def has_soft_floor(values: np.ndarray, at: int, limits: Limits, lowest: np.ndarray) -> bool:
    """Whether a column's floor of 0 rests only on its not having been negative yet.

    Rain piles up at 0, and wind speed is squeezed against it. A temperature before the first
    frost does neither, or has a twin that goes below.

    Args:
        values: `[row, column]` valid readings, with NaN in the gaps.
        at: The column to judge, and `limits` its limits.
        lowest: Each column's lowest reading.
    """
    if limits.low != 0 or limits.high == 0 or limits.stated or limits.circular or limits.binary:
        return False
    readings = values[:, at][~np.isnan(values[:, at])]
    if np.count_nonzero(readings == 0) >= max(FEWEST_AT_FLOOR, SHARE_AT_FLOOR * len(readings)):
        return False
    mean, deviation = readings.mean(), readings.std()
    if mean > NEAR_DEVIATIONS * deviation or skewness(readings) < SKEWED:
        return True
    # A twin that dips just under 0 has an offset, and shows no frost.
    below = np.flatnonzero(lowest < -TOLERANCE * deviation)
    return any(_are_twins(values[:, at], values[:, other]) for other in below[:MOST_TWINS])


def _are_twins(first: np.ndarray, second: np.ndarray) -> bool:
    both = ~np.isnan(first + second)
    first, second = first[both], second[both]
    if len(first) < FEWEST_PAIRS or not first.std() * second.std():
        return False
    is_close = abs(first.mean() - second.mean()) < TWIN_DISTANCE * first.std()
    return bool(is_close and np.corrcoef(first, second)[0, 1] > TWIN_CORRELATION)
