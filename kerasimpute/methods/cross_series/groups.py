"""Lines up series that are read at the same times."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from kerasimpute.core.panel import Panel

GROUP_SERIES = 256  # are compared pair by pair; the cap keeps the cost linear in the series
FEWEST_ROWS = 48  # a shorter series cannot show which others it is like
MOST_DISTINCT_TIMES = 0.9  # of the rows; with more, hardly any two series share a time
MOST_CLOCK_LENGTHS = 10  # of a mean series; on a longer clock the aligned table is nearly empty


@dataclass(frozen=True)
class Group:
    """Series on one clock: each one's first row in the panel, and its rows' places on the clock."""

    starts: np.ndarray
    slots: list[np.ndarray]

    @property
    def length(self) -> int:
        return max(int(slots[-1]) for slots in self.slots) + 1

    def pieces(self, span: slice) -> Iterator[tuple[slice, np.ndarray]]:
        """Each series' rows of the panel within this span of the clock, and their places in it."""
        for start, slots in zip(self.starts, self.slots, strict=True):
            first, stop = np.searchsorted(slots, [span.start, span.stop])
            yield slice(start + first, start + stop), slots[first:stop] - span.start

    def aligned(self, panel: Panel, span: slice, columns: Sequence[int]) -> np.ndarray:
        """The valid readings in this span of the clock, as `[column, time, series]`."""
        table = np.full((len(columns), span.stop - span.start, len(self.starts)), np.nan)
        for at, (rows, slots) in enumerate(self.pieces(span)):
            table[:, slots, at] = panel.valid(rows)[:, columns].T
        return table


def find_groups(panel: Panel) -> list[Group]:
    """The panel's series in order, in groups, less those that are seldom read at the same times."""
    long = np.flatnonzero(np.diff(panel.edges) >= FEWEST_ROWS)
    if len(long) < 2 or panel.clock is None:
        return []
    groups = []
    for series in np.array_split(long, -(-len(long) // GROUP_SERIES)):
        starts, stops = panel.edges[series], panel.edges[series + 1]
        # The hour that is repeated when clocks go back stays where it began.
        clocks = [
            np.maximum.accumulate(panel.clock[start:stop])
            for start, stop in zip(starts, stops, strict=True)
        ]
        times, rows = np.unique(np.concatenate(clocks)), stops - starts
        if len(times) <= min(MOST_DISTINCT_TIMES * rows.sum(), MOST_CLOCK_LENGTHS * rows.mean()):
            slots = [np.searchsorted(times, clock).astype("int32") for clock in clocks]
            groups.append(Group(starts, slots))
    return groups
