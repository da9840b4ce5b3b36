"""Where a panel's suspect readings are."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd

from kerasimpute.columns.faults import Fault
from kerasimpute.core.panel import Panel
from kerasimpute.core.places import place
from kerasimpute.core.rows import slices

LISTED_RUNS = 3  # of each column: enough to go and look. A result's `cells` has them all.


@dataclass
class _Run:
    """Readings in a row with one fault. A gap does not break it."""

    fault: Fault
    series: int
    first_row: int
    last_row: int
    readings: int


def suspect_runs(panel: Panel) -> pd.DataFrame:
    """Each column's first runs of suspect readings."""
    rows = [
        (
            name,
            run.fault.name.lower().replace("_", " "),
            place(panel, range(run.first_row, run.last_row + 1)),
            run.readings,
        )
        for name, runs in zip(panel.columns, _first_runs(panel), strict=True)
        for run in runs[:LISTED_RUNS]
    ]
    return pd.DataFrame(rows, columns=["column", "fault", "where", "readings"])


def _first_runs(panel: Panel) -> list[list[_Run]]:
    width = len(panel.columns)
    found: list[list[_Run]] = [[] for _ in range(width)]
    if panel.faults is None:
        return found
    is_open = np.zeros(width, bool)  # whether the latest reading so far is suspect
    for chunk in slices(len(panel.values), width):
        faults, values = panel.faults[chunk], panel.values[chunk]
        for column in np.flatnonzero(faults.any(axis=0) | is_open):
            runs, rows = found[column], np.flatnonzero(~np.isnan(values[:, column]))
            if len(runs) > LISTED_RUNS or not len(rows):
                continue
            codes, rows = faults[rows, column], rows + chunk.start
            series = np.searchsorted(panel.edges, rows, "right")
            changes = (np.diff(codes) != 0) | (np.diff(series) != 0)
            edges = np.flatnonzero(np.concatenate([[True], changes, [True]]))
            for at in np.flatnonzero(codes[edges[:-1]])[: LISTED_RUNS + 1]:
                start, stop = edges[at : at + 2].tolist()
                run = _Run(
                    Fault(codes[start]), series[start], rows[start], rows[stop - 1], stop - start
                )
                goes_on = start == 0 and is_open[column]
                if goes_on and (runs[-1].fault, runs[-1].series) == (run.fault, run.series):
                    earlier = runs.pop()
                    run.first_row, run.readings = earlier.first_row, earlier.readings + run.readings
                runs.append(run)
            is_open[column] = codes[-1] != Fault.NONE
    return found
