"""What became of a cell: what filled it, or why it was left."""

from __future__ import annotations

from enum import IntEnum

import numpy as np


class Outcome(IntEnum):
    """A code for each cell. Fills are positive, and gaps that were left are negative."""

    UNCHANGED = 0  # a reading, or any cell of a column that only informs the others
    METHOD = 1  # the estimate of the chosen model or simple fill
    FALLBACK = 2  # linear interpolation, which beat the model in the backtest
    HELD_VALUE = 3  # the value that the column keeps on both sides of the gap
    IDLE_VALUE = 4  # the value that the column keeps at that time of the day or week
    USER_VALUE = 5  # the value that the user gave for the column's gaps
    EARLIER_FILL = 6  # the fill of an earlier run, which was kept
    RELATION = 7  # an estimate that was moved to keep a relation with other columns
    LAST_READING = 8  # the simple fill that the user chose for the column
    STRAIGHT_LINE = 9  # likewise
    LONG_GAP = -1  # the gap is longer than the user's maximum
    EDGE = -2  # before the first reading or after the last, which the user asked to leave
    UNREAD_HOUR = -3  # the column is never read at that time of the day
    NO_ANCHOR = -4  # a counter with no reading in this series to count from
    NO_READINGS = -5  # the model had no reading of the column to learn from
    USER_CHOICE = -6  # the user asked to leave this column's gaps
    NO_EVENT = -7  # the column only marks events, so a blank means that there was none
    NOT_DUE = -8  # the column is read only every few rows, and this is not one of them
    OFF_SEASON = -9  # the column is never read at that time of the year
    BEYOND_RECORD = -10  # in a gap at an edge that is longer than the column's record
    IN_NEXT_READING = -11  # the reading after the gap holds its amount

    @property
    def label(self) -> str:
        return self.name.lower().replace("_", " ")


def is_fill(outcomes: np.ndarray) -> np.ndarray:
    return outcomes > Outcome.UNCHANGED
