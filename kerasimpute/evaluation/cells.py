"""A run's cells and columns as DataFrames."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from kerasimpute.columns.faults import Fault
from kerasimpute.core.outcomes import Outcome
from kerasimpute.core.panel import Panel
from kerasimpute.core.rows import slices
from kerasimpute.evaluation.series import series_name
from kerasimpute.methods.filling import FilledPanel
from kerasimpute.pipeline.counts import FillCounts
from kerasimpute.tables import Table
from kerasimpute.tables.inference.time.grid import POSITION

GAP, ABSENT_ROW = "gap", "absent row"


def column_table(panel: Panel, counts: FillCounts) -> pd.DataFrame:
    index = pd.Index(panel.columns, name="column")
    tallies = {"filled": counts.filled, "empty": counts.empty, "suspect": counts.suspect}
    tallies["refilled"] = counts.refilled
    return pd.DataFrame(
        {"kind": [str(profile.kind) for profile in panel.profiles]}
        | {name: [tally[column] for column in index] for name, tally in tallies.items()},
        index,
    )


def cell_table(table: Table, filled: FilledPanel) -> pd.DataFrame:
    """The cells that `filled.counts` counts, by series, then time, then column."""
    panel = filled.counted
    found = [_cells_in(filled, rows) for rows in slices(len(panel.values), len(panel.columns))]
    cells = {name: np.concatenate([part[name] for part in found]) for name in found[0]}
    rows, faults, outcomes = cells.pop("row"), cells.pop("fault"), cells.pop("outcome")
    series = np.searchsorted(panel.edges, rows, "right") - 1
    places: dict[str, Any] = {}
    if table.description.series:
        places["series"] = _labelled(series, dict(enumerate(map(series_name, panel.series))))
    places["time"] = table.time_axis().at(rows, panel.edges)
    places["column"] = _labelled(cells.pop("column"), dict(enumerate(panel.columns)))
    reasons = {int(fault): fault.name.lower().replace("_", " ") for fault in Fault}
    reasons |= {Fault.NONE: GAP, -1: ABSENT_ROW}
    is_absent = np.isin(rows, table.added[POSITION]) & (faults == Fault.NONE)
    return pd.DataFrame(places | cells).assign(
        reason=_labelled(np.where(is_absent, -1, faults), reasons),
        outcome=_labelled(outcomes, {int(outcome): outcome.label for outcome in Outcome}),
    )


def _cells_in(filled: FilledPanel, rows: slice) -> dict[str, np.ndarray]:
    panel, arrays = filled.counted, filled.fills.arrays
    outcomes = arrays["outcomes"][rows] * (True if panel.due is None else panel.due[rows])
    faults = np.zeros_like(outcomes) if panel.faults is None else panel.faults[rows]
    faults = faults * ~np.isin(panel.columns, panel.context)
    row, column = cells = np.nonzero(faults | outcomes)
    numbers = {"reading": panel.values, "value": arrays["values"]}
    numbers |= {end: arrays[end] for end in ("lower", "upper") if end in arrays}
    codes = {"row": row + rows.start, "column": column}
    codes |= {"fault": faults[cells], "outcome": outcomes[cells]}
    return codes | {name: array[rows][cells] for name, array in numbers.items()}


def _labelled(codes: np.ndarray, labels: dict[int, str]) -> pd.Categorical:
    return pd.Categorical(codes, list(labels)).rename_categories(list(labels.values()))
