"""Stretches of a panel's columns whose blanks are left for one reason."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from kerasimpute.core.outcomes import Outcome
from kerasimpute.core.panel import Panel, Rows
from kerasimpute.core.rows import slices


class Spans(NamedTuple):
    """Each span's column, its first row, and the row after its last."""

    outcome: Outcome
    columns: np.ndarray
    starts: np.ndarray
    stops: np.ndarray

    @classmethod
    def whole(cls, outcome: Outcome, columns: np.ndarray, length: int) -> Spans:
        return cls(outcome, columns, np.zeros_like(columns), np.full_like(columns, length))

    def write(self, blanks: Rows, panel: Panel) -> None:
        """Give the outcome to the spans' empty cells that have none yet."""
        first, width = int(self.starts.min()), len(panel.columns)
        for part in slices(int(self.stops.max()) - first, width):
            rows, length = slice(first + part.start, first + part.stop), part.stop - part.start
            own = (self.starts < rows.stop) & (self.stops > rows.start)
            if not own.any():
                continue
            depth = np.zeros((width, length + 1), np.int8)
            for ends, change in ((self.starts, 1), (self.stops, -1)):
                at = (ends[own] - rows.start).clip(0, length)
                np.add.at(depth, (self.columns[own], at), change)
            inside = depth.cumsum(axis=1, dtype=np.int8)[:, :-1].T > 0
            codes = blanks[rows]
            codes[inside & (codes == 0) & np.isnan(panel.values[rows])] = self.outcome
            blanks[rows] = codes
