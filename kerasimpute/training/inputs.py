"""What `fit` accepts, turned into one list of series."""

from __future__ import annotations

from typing import Any

import numpy as np

from kerasimpute.core.limits import outliers
from kerasimpute.errors import DataError


def join_series(x: Any, clock: Any = None) -> tuple[np.ndarray, np.ndarray, list[int]]:
    """The `[row, column]` readings of all series end to end, their clock, and their lengths.

    Infinite readings and outliers become gaps. The clock is NaN if there is none.
    """
    is_list = isinstance(x, list | tuple) and len(x) > 0
    many = np.ndim(x[0]) == 2 if is_list else np.ndim(x) == 3
    series = [np.asarray(one, "float64") for one in (x if many else [x])]
    if not series or any(one.ndim != 2 or one.shape[1] != series[0].shape[1] for one in series):
        raise DataError(
            "fit needs readings shaped [time, column] or [batch, time, column], or a list of "
            f"[time, column] arrays with the same columns; got {[one.shape for one in series[:3]]}."
        )
    readings = np.concatenate(series)
    for column in readings.T:
        column[np.isinf(column) | outliers(column)] = np.nan
    if np.isnan(readings).all():
        raise DataError("There are no readings to learn from: every cell is NaN.")
    seconds = (
        np.full(len(readings), np.nan) if clock is None else np.hstack(clock if many else [clock])
    )
    if seconds.shape != (len(readings),):
        raise DataError(
            f"The clock has {seconds.size} times for {len(readings)} rows; give one a row."
        )
    return readings, seconds.astype("float64"), [len(one) for one in series if len(one)]
