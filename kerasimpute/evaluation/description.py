"""How a table was read and where its gaps are, with no model involved."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import asdict, dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from kerasimpute.columns.blanks import DELIBERATE
from kerasimpute.columns.faults import Fault
from kerasimpute.core.panel import Panel, Rows
from kerasimpute.core.rows import slices
from kerasimpute.errors import Message
from kerasimpute.evaluation import wording
from kerasimpute.evaluation.gap_statistics import count_gaps
from kerasimpute.evaluation.scores import records
from kerasimpute.evaluation.suspect_runs import suspect_runs
from kerasimpute.tables.description import Description


@dataclass(frozen=True, repr=False)
class Overview:
    """What `describe` finds. It prints as the command does.

    Attributes:
        table: How the table was read: time, step, series, readings and ignored columns.
        gaps: By column: `readings`, `missing`, `missing_share`, `gaps` and the `longest`, in rows.
        gap_lengths: By column, the number of gaps in each class of length.
        columns: By column: its `kind`, and a count of each fault, such as `outlier` or `stuck`.
        relations: What the columns always keep among each other.
        suspect: The first runs of suspect readings: `column`, `fault`, `where` and `readings`.
        blanks: The `cells` that will be left empty, by `column` and `outcome`.
    """

    table: Description
    gaps: pd.DataFrame
    gap_lengths: pd.DataFrame
    columns: pd.DataFrame
    relations: tuple[str, ...] = ()
    suspect: pd.DataFrame = field(default_factory=pd.DataFrame)
    blanks: pd.DataFrame = field(default_factory=pd.DataFrame)

    @classmethod
    def of(cls, table: Description, panel: Panel) -> Overview:
        """For a judged panel."""
        gaps, lengths = count_gaps(panel)
        counts = _count_codes(panel.faults, Fault, len(panel.columns))
        faults = {fault.name.lower(): counts[fault] for fault in Fault if fault}
        kinds = {"kind": [str(profile.kind) for profile in panel.profiles]}
        table = replace(table, notes=(*table.notes, *panel.notes))
        columns = pd.DataFrame(kinds | faults, gaps.index)
        relations = tuple(map(str, panel.relations))
        return cls(table, gaps, lengths, columns, relations, suspect_runs(panel), _blanks(panel))

    def to_dict(self, spell: Callable[[Message], str] = str) -> dict[str, Any]:
        """The facts as strict JSON values, as the command line prints them for scripts."""
        by_length = self.gap_lengths.to_dict("records")
        columns = zip(records(self.gaps), by_length, strict=True)
        return asdict(self.table) | {
            "gaps": [row | {"by_length": lengths} for row, lengths in columns],
            "notes": list(map(spell, self.table.notes)),
            "columns": records(self.columns),
            "relations": list(self.relations),
            "suspect": self.suspect.to_dict("records"),
            "blanks": self.blanks.to_dict("records"),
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
        sections = {
            "Kinds, and suspect readings": kinds,
            "The first suspect readings of each column": _listing(self.suspect),
            "Blanks that look deliberate, and are left": _listing(self.blanks),
            "Gaps, and how many there are of each length": gaps,
        }
        return facts + "".join(f"\n\n{title}:\n{text}" for title, text in sections.items() if text)


def _listing(table: pd.DataFrame) -> str:
    """A table of words, and a count in its last column."""
    rows = [[*words, wording.count(count)] for *words, count in table.itertuples(index=False)]
    return wording.aligned([list(table), *rows], text_columns=table.shape[1] - 1) if rows else ""


def _blanks(panel: Panel) -> pd.DataFrame:
    counts = _count_codes(panel.blanks, DELIBERATE, len(panel.columns))
    rows = [
        (panel.columns[at], outcome.label, counts[outcome][at])
        for outcome in DELIBERATE
        for at in np.flatnonzero(counts[outcome])
    ]
    return pd.DataFrame(rows, columns=["column", "outcome", "cells"])


def _count_codes(codes: Rows | None, wanted: Iterable[int], width: int) -> dict[int, np.ndarray]:
    """For each wanted code but 0, the cells of each column that have it."""
    counts = {code: np.zeros(width, int) for code in wanted if code}
    if codes is not None:
        for rows in slices(len(codes), width):
            part = codes[rows]
            for code, count in counts.items():
                count += np.bincount(np.flatnonzero(part == code) % width, minlength=width)
    return counts
