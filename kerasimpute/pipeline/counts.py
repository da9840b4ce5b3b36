"""What a fill did, for the summary."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field


@dataclass
class FillCounts:
    """What became of the gaps. Each `Counter` counts cells by column.

    Attributes:
        filled: The fills, with any faulty readings that were refilled.
        empty: The cells left empty. Of them, `long_cells` are in `long_gaps` gaps beyond the max
            gap, `edge_cells` are before a first reading or after a last, `unread` are in hours
            that their column is never read in, and `unanchored` in a counter with no reading.
        faulty: The readings that were not believed. Drivers and live rows are not counted.
        lost: The fills that are a straight line, because the model did worse.
        unmodelled: The columns that were left alone.
    """

    filled: Counter[str] = field(default_factory=Counter)
    empty: Counter[str] = field(default_factory=Counter)
    unread: Counter[str] = field(default_factory=Counter)
    unanchored: Counter[str] = field(default_factory=Counter)
    faulty: Counter[str] = field(default_factory=Counter)
    fallback: Counter[str] = field(default_factory=Counter)
    long_gaps: int = 0
    long_cells: int = 0
    edge_cells: int = 0
    unmodelled: tuple[str, ...] = ()

    def add(self, other: FillCounts) -> None:
        for name, count in vars(other).items():
            if name != "unmodelled":
                setattr(self, name, getattr(self, name) + count)
