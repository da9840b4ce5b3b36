"""What a fill did, for the summary."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field


@dataclass
class FillCounts:
    """`filled` and `empty` count cells by column.

    Of the cells left `empty`, `long_cells` are in `long_gaps` gaps beyond the max gap, and
    `edge_cells` are before a first reading or after a last. `unmodelled` columns are left alone.
    """

    filled: Counter[str] = field(default_factory=Counter)
    empty: Counter[str] = field(default_factory=Counter)
    long_gaps: int = 0
    long_cells: int = 0
    edge_cells: int = 0
    unmodelled: tuple[str, ...] = ()

    def add(self, other: FillCounts) -> None:
        self.filled.update(other.filled)
        self.empty.update(other.empty)
        self.long_gaps += other.long_gaps
        self.long_cells += other.long_cells
        self.edge_cells += other.edge_cells
