"""Why each cell was no reading, and what was done about it, in words."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from kerasimpute.columns.faults import Fault
from kerasimpute.core.outcomes import Outcome
from kerasimpute.core.panel import Fills
from kerasimpute.core.rows import new_rows, put, slices, take
from kerasimpute.methods.filling import FilledPanel
from kerasimpute.overrides.earlier_fills import EarlierFills
from kerasimpute.overrides.rejection import Rejected
from kerasimpute.tables import Table
from kerasimpute.tables.inference.time.grid import POSITION

GAP = "gap"
ABSENT_ROW = "absent row"
_OUTCOMES = 256  # the values of an int8


class Reasons:
    """The reason for each cell that a run counts: each gap, and each suspect or rejected reading.

    Attributes:
        labels: The reasons in words. A code is a place among them.
    """

    def __init__(self, table: Table, filled: FilledPanel, rejected: Rejected | None) -> None:
        self.table, self.filled, self._rejected = table, filled, rejected
        self._absent = np.sort(table.added[POSITION])
        faults = [fault.name.lower().replace("_", " ") for fault in Fault if fault]
        owners = rejected.reasons if rejected else ()
        self.labels = list(dict.fromkeys([GAP, *faults, ABSENT_ROW, *owners]))
        self._of_rejection = np.array([0, *map(self.labels.index, owners)])

    def of_rows(self, rows: slice) -> tuple[tuple[np.ndarray, ...], np.ndarray, np.ndarray]:
        """The index of the counted cells among these rows, their reasons' codes, and outcomes."""
        panel, outcomes = self.filled.counted, self.filled.fills.arrays["outcomes"][rows]
        outcomes = outcomes if panel.due is None else outcomes * panel.due[rows]
        faults = np.zeros_like(outcomes) if panel.faults is None else panel.faults[rows]
        faults = faults * ~np.isin(panel.columns, panel.context)
        cells = np.nonzero(faults | outcomes)
        codes = faults[cells].astype(int)  # `Fault.NONE` is a gap, and the faults follow in order
        is_absent = np.isin(cells[0] + rows.start, self._absent) & (codes == Fault.NONE)
        codes[is_absent] = self.labels.index(ABSENT_ROW)
        if self._rejected:
            rejections = self._rejected.codes[rows][cells]
            codes = np.where(rejections, self._of_rejection[rejections], codes)
        return cells, codes, outcomes[cells]

    def counts(self) -> Counter[tuple[str, str, Outcome]]:
        """By column, reason and outcome."""
        counts, names = Counter[tuple[str, str, Outcome]](), self.filled.panel.columns
        for rows in self.spans():
            (_, columns), codes, outcomes = self.of_rows(rows)
            found, sizes = np.unique([columns, codes, outcomes], axis=1, return_counts=True)
            for (column, code, outcome), size in zip(found.T.tolist(), sizes.tolist(), strict=True):
                counts[names[column], self.labels[code], Outcome(outcome)] += size
        return counts

    def added_to(self, fills: Fills, earlier: Sequence[EarlierFills]) -> Fills:
        """The fills with their `reasons`, such as `stuck; filled by pretrained`."""
        panel, texts = self.filled.panel, dict[str, int]()
        reasons = new_rows(len(panel.values), len(panel.columns), np.int32)

        def numbered(accounts: Sequence[str]) -> np.ndarray:
            return np.array([texts.setdefault(text, len(texts) + 1) for text in accounts], int)

        for rows in self.spans():
            cells, codes, outcomes = self.of_rows(rows)
            pairs, which = np.unique(
                codes * _OUTCOMES + outcomes + _OUTCOMES // 2, return_inverse=True
            )
            part = reasons[rows]
            part[cells] = numbered([*map(self._account, pairs.tolist())])[which]
            reasons[rows] = part
        # A fill that stands keeps the account that it was first given.
        for column in (column for column in earlier if column.reasons is not None):
            accounts, part = np.array(column.reasons), take(reasons, column.rows)
            outcomes = take(fills.arrays["outcomes"], column.rows)[:, column.column]
            kept = (outcomes == Outcome.EARLIER_FILL) & (accounts != "")
            part[kept, column.column] = numbered(accounts[kept])
            put(reasons, column.rows, part)
        return replace(fills, reasons=reasons, reason_texts=list(texts))

    def spans(self) -> list[slice]:
        return list(slices(len(self.filled.panel.values), len(self.filled.panel.columns)))

    def _account(self, pair: int) -> str:
        reason, outcome = self.labels[pair // _OUTCOMES], Outcome(pair % _OUTCOMES - _OUTCOMES // 2)
        if outcome == Outcome.UNCHANGED:
            return f"{reason}; kept"
        means = (
            self.filled.predictor.metadata.method if outcome == Outcome.METHOD else outcome.label
        )
        return f"{reason}; {'filled by' if outcome > 0 else 'left:'} {means}"
