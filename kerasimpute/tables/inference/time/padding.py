"""The made-up rows just beyond a stated start and end, between which every row is due."""

from __future__ import annotations

import numpy as np
import pandas as pd

from kerasimpute.errors import DataError, Setting, UsageError
from kerasimpute.tables.inference.time.frequency import Frequency
from kerasimpute.tables.inference.time.keys import INSTANT, OFFSET, KeyReader
from kerasimpute.tables.inference.time.moments import Moment, parse_moment
from kerasimpute.tables.inference.time.zones import to_wall
from kerasimpute.tables.options import ReadOptions


def stated_span(options: ReadOptions, reader: KeyReader) -> tuple[Moment | None, Moment | None]:
    moments = []
    for name, text in (("start", options.start), ("end", options.end)):
        try:
            moments.append(None if text is None else parse_moment(text, reader))
        except DataError as error:
            raise UsageError(Setting(name), ": ", error.message) from None
    start, end = moments
    if start and end and start.first > end.last:
        later = Setting("start", options.start)
        raise UsageError(later, " is after ", Setting("end", options.end), "; swap them")
    return start, end


def times_of(rows: np.ndarray, moment: Moment) -> np.ndarray:
    """The times of `[key, row]` rows, on the clock that the moment was given on."""
    return rows[INSTANT] + rows[OFFSET] * (not moment.is_utc)


def moved(
    rows: np.ndarray, steps: np.ndarray, frequency: Frequency, zone: str | None
) -> np.ndarray:
    """The rows, so many whole steps later."""
    rows, wall = rows.copy(), rows[INSTANT] + rows[OFFSET]
    if frequency.months:
        shifted = map(_months_later, wall.view("M8[us]"), (steps * frequency.months).tolist())
        rows[INSTANT] += np.array([*shifted], "M8[us]").view(np.int64) - wall
    else:
        rows[INSTANT] += np.rint(steps * frequency.length).astype(np.int64)
    if zone:
        offsets = to_wall(rows[INSTANT], zone) - rows[INSTANT]
        rows[INSTANT] += (rows[OFFSET] - offsets) * frequency.follows_wall
        rows[OFFSET] = offsets
    return rows


def _months_later(time: np.datetime64, months: int) -> pd.Timestamp:
    stamp = pd.Timestamp(time)
    return stamp + (
        pd.offsets.MonthEnd(months) if stamp.is_month_end else pd.DateOffset(months=months)
    )
