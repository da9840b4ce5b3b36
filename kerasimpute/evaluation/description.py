"""How a table was read and where its gaps are, with no model involved."""

from __future__ import annotations

from dataclasses import asdict, dataclass
from typing import Any

import pandas as pd

from kerasimpute.evaluation import wording
from kerasimpute.evaluation.gap_statistics import count_gaps
from kerasimpute.evaluation.scores import records
from kerasimpute.tables import Table
from kerasimpute.tables.description import Description


@dataclass(frozen=True, repr=False)
class Overview:
    """What `describe` finds. It prints as the command does.

    Attributes:
        table: How the table was read: time, step, series, readings and ignored columns.
        gaps: By column: `readings`, `missing`, `missing_share`, `gaps` and the `longest`, in rows.
        gap_lengths: By column, the number of gaps in each class of length.
    """

    table: Description
    gaps: pd.DataFrame
    gap_lengths: pd.DataFrame

    @classmethod
    def of(cls, table: Table) -> Overview:
        return cls(table.description, *count_gaps(table.panel))

    def to_dict(self) -> dict[str, Any]:
        """The facts as strict JSON values, as the command line prints them for scripts."""
        by_length = self.gap_lengths.to_dict("records")
        columns = zip(records(self.gaps), by_length, strict=True)
        return asdict(self.table) | {"gaps": [row | {"by_length": its} for row, its in columns]}

    def __repr__(self) -> str:
        lengths = self.gap_lengths.loc[:, self.gap_lengths.any()]
        rows = [
            [name, *map(wording.count, (readings, missing)), wording.percent(share)]
            + [wording.count(number) for number in numbers]
            for name, readings, missing, share, *numbers in self.gaps.join(lengths).itertuples()
        ]
        headings = ["column", "readings", "missing", "share", "gaps", "longest"]
        headings += [f"{name} row{'s' * (name != '1')}" for name in lengths]
        facts = wording.aligned(self.table.facts(), text_columns=2)
        gaps = wording.aligned([headings, *rows], text_columns=1)
        return f"{facts}\n\nGaps, and how many there are of each length:\n{gaps}"
