"""A tally of what became of the cells, which every summary of a run is worded from."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np

from kerasimpute.columns.faults import Fault
from kerasimpute.core.outcomes import Outcome

_CODES = 256  # the values of an int8


@dataclass
class FillCounts:
    """Gaps and suspect readings, counted. Each property counts cells by column.

    Attributes:
        cells: By column, `Fault` (`NONE` for a gap) and `Outcome`.
        long_gaps: The gaps that were left for being longer than the maximum.
    """

    cells: Counter[tuple[str, Fault, Outcome]] = field(default_factory=Counter)
    long_gaps: int = 0

    @classmethod
    def of_cells(
        cls, names: Sequence[str], faults: np.ndarray, outcomes: np.ndarray, long_gaps: int
    ) -> FillCounts:
        """From `[..., column]` codes. A cell with neither a fault nor an outcome is left out."""
        cells = np.flatnonzero(faults | outcomes)
        pairs = faults.ravel()[cells].astype(int) * _CODES + outcomes.ravel()[cells] + _CODES // 2
        counts = cls(long_gaps=long_gaps)
        for pair in np.flatnonzero(np.bincount(pairs)).tolist():
            fault, outcome = Fault(pair // _CODES), Outcome(pair % _CODES - _CODES // 2)
            by_column = np.bincount(cells[pairs == pair] % len(names))
            for column in np.flatnonzero(by_column).tolist():
                counts.cells[names[column], fault, outcome] = int(by_column[column])
        return counts

    def add(self, other: FillCounts) -> None:
        self.cells.update(other.cells)
        self.long_gaps += other.long_gaps

    @property
    def filled(self) -> Counter[str]:
        """All fills, those that replace a suspect reading included."""
        return self._by_column(lambda _, outcome: outcome > 0)

    @property
    def empty(self) -> Counter[str]:
        return self._by_column(lambda fault, outcome: outcome < 0 and not fault)

    @property
    def suspect(self) -> Counter[str]:
        return self._by_column(lambda fault, _: bool(fault))

    @property
    def refilled(self) -> Counter[str]:
        """The suspect readings that a fill replaced."""
        return self._by_column(lambda fault, outcome: bool(fault) and outcome > 0)

    def with_outcome(self, wanted: Outcome) -> Counter[str]:
        """The fills by this means, or the gaps that were left for this reason."""
        return self._by_column(
            lambda fault, outcome: outcome == wanted and (outcome > 0 or not fault)
        )

    def with_fault(self, wanted: Fault) -> Counter[str]:
        return self._by_column(lambda fault, _: fault == wanted)

    def _by_column(self, chosen: Callable[[Fault, Outcome], bool]) -> Counter[str]:
        counts = Counter[str]()
        for (column, fault, outcome), count in self.cells.items():
            if chosen(fault, outcome):
                counts[column] += count
        return counts
