"""What is found in real tables as they were published.

Nobody has labelled their faults, so every finding counts as a false alarm, though some are true.
"""

from __future__ import annotations

from collections import Counter

import numpy as np

from benchmarks import results
from benchmarks.faults.tables import PARTING_NOTE, STEP_NOTE, notes, panels
from kerasimpute.columns.faults import Fault
from kerasimpute.columns.judging import judged
from kerasimpute.core.rules import Rules

FAULTS = {"outlier": Fault.OUTLIER, "stuck": Fault.STUCK, "parted": Fault.PARTED}
NOTES = {"parted, with no blame (a note)": PARTING_NOTE, "step (a note)": STEP_NOTE}


def main() -> None:
    tables, columns, cells = Counter[str](), Counter[str](), Counter[str]()
    for name, given in panels(__doc__):
        panel = judged(given, Rules())
        faults = np.zeros(panel.values[:].shape) if panel.faults is None else panel.faults[:]
        found = {label: (faults == fault).sum(axis=0) for label, fault in FAULTS.items()}
        for label, counts in (found | {"all": (~np.isnan(panel.values[:])).sum(axis=0)}).items():
            tables[label] += int(counts.any())
            columns[label] += np.count_nonzero(counts)
            cells[label] += int(counts.sum())
        tables.update(label for label, opening in NOTES.items() if notes(panel, opening))
        print(name, {label: int(counts.sum()) for label, counts in found.items()}, *panel.notes)
    rows: list[dict[str, object]] = [
        {
            "Finding": label,
            f"Tables, of {tables['all']}": tables[label],
            f"Columns, of {columns['all']}": columns[label] if label in FAULTS else "",
            "Readings in a million": round(1e6 * cells[label] / cells["all"]),
        }
        for label in (*FAULTS, *NOTES)
    ]
    results.save(__file__, rows)


if __name__ == "__main__":
    main()
