"""The readings that a report marks: the suspect, and those that the owner rejected."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from kerasimpute.columns.faults import Fault
from kerasimpute.core.panel import Panel, Rows
from kerasimpute.core.rows import slices
from kerasimpute.evaluation.reasons import GAP
from kerasimpute.overrides.rejection import Rejected

FAULTS = {fault: fault.name.lower().replace("_", " ") for fault in Fault if fault}
LAST_FAULT = int(max(Fault))
MOST_LISTED = 2000  # runs; a browser lays out a table of more slowly, and nobody reads it
RUN_FIELDS = ("column", "code", "first", "last", "readings", "low", "high")


@dataclass(frozen=True)
class Marks:
    """A mark's code is its `Fault`, or `LAST_FAULT` plus its code among the `rejected`.

    Attributes:
        panel: The judged panel, in which rejected readings are gaps.
        readings: The table's own values, which still have them.
    """

    panel: Panel
    readings: Rows
    rejected: Rejected | None = None

    @property
    def labels(self) -> dict[int, str]:
        faults = {int(fault): f"suspect ({name})" for fault, name in FAULTS.items()}
        owners = enumerate(self.rejected.reasons if self.rejected else (), LAST_FAULT + 1)
        return faults | dict(owners)

    def codes(self, rows: slice) -> np.ndarray:
        """`[row, column]`, and 0 where there is no mark."""
        panel = self.panel
        codes = np.zeros((rows.stop - rows.start, len(panel.columns)), int)
        if panel.faults is not None:
            codes += panel.faults[rows] * ~np.isin(panel.columns, panel.context)
        if self.rejected:
            # An earlier run's fills are taken for gaps too, but they were never readings.
            is_mark = np.array([False, *(reason != GAP for reason in self.rejected.reasons)])
            own = self.rejected.codes[rows]
            codes = np.where(is_mark[own], LAST_FAULT + own, codes)
        return codes

    @cached_property
    def runs(self) -> pd.DataFrame:
        """Readings in a row with one code, by series, column and time. A gap ends no run.

        Each has its `series`, `column`, `code`, `first` and `last` row, number of `readings`, and
        `low` and `high` value.
        """
        panel, parts = self.panel, [np.empty((0, len(RUN_FIELDS) + 2))]
        is_marked = panel.faults is not None or self.rejected
        read = np.zeros(len(panel.columns), int)
        for rows in slices(len(panel.values) if is_marked else 0, len(read)):
            codes, values = self.codes(rows), self.readings[rows]
            places = read + (~np.isnan(values)).cumsum(axis=0)  # among the column's readings
            read = places[-1]
            columns, at = np.nonzero(codes.T)
            row, value, place = at + rows.start, values[at, columns], places[at, columns]
            cells = [columns, codes[at, columns], row, row, np.ones(len(at)), value, value]
            parts.append(self._joined(np.column_stack([*cells, place, place])))
        runs = np.vstack(parts)
        runs = self._joined(runs[np.argsort(runs[:, 0], kind="stable")])
        table = pd.DataFrame(runs[:, : len(RUN_FIELDS)], columns=RUN_FIELDS)
        table = table.astype(dict.fromkeys(RUN_FIELDS[:-2], int))
        table["series"] = np.searchsorted(panel.edges, table["first"], "right") - 1
        return table.sort_values(["series", "column", "first"], ignore_index=True)

    @property
    def listed(self) -> pd.DataFrame:
        """At most `MOST_LISTED` runs. A common fault in one column does not crowd out the rest."""
        turns = self.runs.groupby(["column", "code"]).cumcount().to_numpy()
        return self.runs.iloc[np.sort(np.argsort(turns, kind="stable")[:MOST_LISTED])]

    def rejections(self) -> dict[str, Counter[str]]:
        """The rejected readings, by column and then by reason."""
        counts, labels = {name: Counter[str]() for name in self.panel.columns}, self.labels
        runs = self.runs[self.runs["code"] > LAST_FAULT]
        for column, code, readings in runs[["column", "code", "readings"]].to_numpy().tolist():
            counts[self.panel.columns[column]][labels[code]] += readings
        return counts

    def _joined(self, runs: np.ndarray) -> np.ndarray:
        """Rows of `RUN_FIELDS` and the places of the first and last reading, with runs joined."""
        if not len(runs):
            return runs
        column, code, first, last, readings, low, high, first_place, last_place = runs.T
        series = np.searchsorted(self.panel.edges, first, "right")
        goes_on = ~np.diff([column, code, series]).any(axis=0)
        goes_on &= first_place[1:] == last_place[:-1] + 1
        starts = np.flatnonzero(np.append(True, ~goes_on))
        ends = np.append(starts[1:], len(runs)) - 1
        return np.column_stack(
            [
                column[starts],
                code[starts],
                first[starts],
                last[ends],
                np.add.reduceat(readings, starts),
                np.minimum.reduceat(low, starts),
                np.maximum.reduceat(high, starts),
                first_place[starts],
                last_place[ends],
            ]
        )
