"""The means of a log of changes, in which each reading counts for as long as it stood."""

from __future__ import annotations

import numpy as np


def held_means(
    times: np.ndarray, values: np.ndarray, starts: np.ndarray, stops: np.ndarray
) -> np.ndarray:
    """The time-weighted mean in each span; NaN if no value was in force in it.

    Each of `values` stands from its time, in order, to the next. The last stands on.
    """
    known = ~np.isnan(values)

    def integral(heights: np.ndarray) -> np.ndarray:
        so_far = np.append(0, np.cumsum(heights[:-1] * np.diff(times).astype(np.longdouble)))
        ends = np.maximum([starts, stops], times[0])
        latest = np.searchsorted(times, ends, "right") - 1
        return np.diff(so_far[latest] + heights[latest] * (ends - times[latest]), axis=0)[0]

    area, duration = integral(np.where(known, values, 0)), integral(known * 1.0)
    means = (area / np.where(duration > 0, duration, np.nan)).astype(float)
    # A value that stood throughout is given as it was read, with no rounding error.
    first = np.searchsorted(times, starts, "right") - 1
    stood = (first >= 0) & (np.searchsorted(times, stops) <= first + 1)
    return np.where(stood, values[first], means)
