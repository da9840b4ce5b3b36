"""How a table was read and where its gaps are, with no model involved."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from kerasimpute.columns.faults import Fault
from kerasimpute.core.panel import Panel
from kerasimpute.core.rows import slices
from kerasimpute.errors import Message
from kerasimpute.evaluation import wording
from kerasimpute.evaluation.gap_statistics import count_gaps
from kerasimpute.evaluation.scores import records
from kerasimpute.tables.description import Description


@dataclass(frozen=True, repr=False)
class Overview:
    """What `describe` finds. It prints as the command does.

    Attributes:
        table: How the table was read: time, step, series, readings and ignored columns.
        gaps: By column: `readings`, `missing`, `missing_share`, `gaps` and the `longest`, in rows.
        gap_lengths: By column, the number of gaps in each class of length.
        columns: By column: its `kind`, and its faults: `out_of_bounds`, `outlier`, `stuck`.
        relations: What the columns always keep among each other.
    """

    table: Description
    gaps: pd.DataFrame
    gap_lengths: pd.DataFrame
    columns: pd.DataFrame
    relations: tuple[str, ...] = ()

    @classmethod
    def of(cls, table: Description, panel: Panel) -> Overview:
        """For a judged panel."""
        gaps, lengths = count_gaps(panel)
        counts = _count_faults(panel)
        faults = {fault.name.lower(): counts[fault] for fault in Fault if fault}
        kinds = {"kind": [str(profile.kind) for profile in panel.profiles]}
        table = replace(table, notes=(*table.notes, *panel.notes))
        columns = pd.DataFrame(kinds | faults, gaps.index)
        return cls(table, gaps, lengths, columns, tuple(map(str, panel.relations)))

    def to_dict(self, spell: Callable[[Message], str] = str) -> dict[str, Any]:
        """The facts as strict JSON values, as the command line prints them for scripts."""
        by_length = self.gap_lengths.to_dict("records")
        columns = zip(records(self.gaps), by_length, strict=True)
        return asdict(self.table) | {
            "gaps": [row | {"by_length": lengths} for row, lengths in columns],
            "notes": list(map(spell, self.table.notes)),
            "columns": records(self.columns),
            "relations": list(self.relations),
        }

    def __repr__(self) -> str:
        return self.text()

    def text(self, spell: Callable[[Message], str] = str) -> str:
        """The facts and tables for a terminal. `spell` words the notes."""
        lengths = self.gap_lengths.loc[:, self.gap_lengths.any()]
        rows = [
            [name, *map(wording.count, (readings, missing)), wording.percent(share)]
            + [wording.count(number) for number in numbers]
            for name, readings, missing, share, *numbers in self.gaps.join(lengths).itertuples()
        ]
        headings = ["column", "readings", "missing", "share", "gaps", "longest"]
        headings += [f"{name} row{'s' * (name != '1')}" for name in lengths]
        facts = wording.aligned(
            [*self.table.facts(spell), *(("relation", one) for one in self.relations)],
            text_columns=2,
        )
        gaps = wording.aligned([headings, *rows], text_columns=1)
        kinds = wording.aligned(
            [
                ["column", *(name.replace("_", " ") for name in self.columns)],
                *(
                    [name, kind, *map(wording.count, numbers)]
                    for name, kind, *numbers in self.columns.itertuples()
                ),
            ],
            text_columns=2,
        )
        return (
            f"{facts}\n\nKinds, and suspect readings:\n{kinds}\n\n"
            f"Gaps, and how many there are of each length:\n{gaps}"
        )


def _count_faults(panel: Panel) -> np.ndarray:
    """`[fault, column]`."""
    counts = np.zeros((len(Fault), len(panel.columns)), int)
    if panel.faults is not None:
        for rows in slices(len(panel.values), len(panel.columns)):
            faults = panel.faults[rows]
            np.add.at(counts, (faults[faults > 0], np.nonzero(faults)[1]), 1)
    return counts
