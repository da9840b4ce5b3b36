"""Where the clocks go back, so that a chart can keep the rows of the repeated hour apart."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from kerasimpute.core.panel import Panel
from kerasimpute.core.rows import slices

LONGEST_REPEAT = 7200  # rows: two hours of seconds, the most by which any zone's clocks go back


class Repeat(NamedTuple):
    """An hour from `start` to `end`, in seconds, whose `rows` pass it again from row `turn`."""

    rows: range
    turn: int
    start: float
    end: float


def repeated_hours(panel: Panel, rows: range) -> list[Repeat]:
    """Those in these rows of one series."""
    assert panel.clock is not None
    found = []
    for chunk in slices(len(rows) - 1):
        start = rows.start + chunk.start
        steps = np.diff(panel.clock[start : rows.start + chunk.stop + 1])
        for turn in (start + 1 + np.flatnonzero(steps <= 0)).tolist():
            earlier = panel.clock[max(turn - LONGEST_REPEAT, rows.start) : turn]
            later = panel.clock[turn : min(turn + LONGEST_REPEAT, rows.stop)]
            first, stop = int(np.sum(earlier >= later[0])), int(np.sum(later <= earlier[-1]))
            # A record that ends within the hour has no later row to end the hour at.
            end = later[stop] if stop < len(later) else earlier[-1] + 1
            found.append(
                Repeat(range(turn - first, turn + stop), turn, float(later[0]), float(end))
            )
    return found


def squeezed(rows: np.ndarray, times: np.ndarray, repeats: Sequence[Repeat]) -> np.ndarray:
    """These rows' `times` in milliseconds, with each pass of an hour in its own half of it."""
    if not repeats:
        return times
    first, stop, turn, start, end = np.array(
        [(one.rows.start, one.rows.stop, one.turn, one.start, one.end) for one in repeats]
    ).T
    at = (np.searchsorted(first, rows, "right") - 1).clip(0)
    start, end = start[at] * 1000, end[at] * 1000
    moved = start + (times - start + (rows >= turn[at]) * (end - start)) / 2
    return np.where((rows >= first[at]) & (rows < stop[at]), moved, times)
