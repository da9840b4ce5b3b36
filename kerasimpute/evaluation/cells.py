"""A run's cells and columns as DataFrames."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from kerasimpute.core.outcomes import Outcome
from kerasimpute.core.panel import Panel
from kerasimpute.core.rows import take
from kerasimpute.core.wording import series_name
from kerasimpute.evaluation.reasons import Reasons
from kerasimpute.methods.filling import FilledPanel
from kerasimpute.overrides.earlier_fills import EarlierFills
from kerasimpute.pipeline.counts import FillCounts
from kerasimpute.tables import Table

CAUSES = ("a reading arrived", "its gap has other ends", "the settings changed")


def column_table(panel: Panel, counts: FillCounts) -> pd.DataFrame:
    index = pd.Index(panel.columns, name="column")
    tallies = {"filled": counts.filled, "empty": counts.empty, "suspect": counts.suspect}
    tallies["refilled"] = counts.refilled
    return pd.DataFrame(
        {"kind": [str(profile.kind) for profile in panel.profiles]}
        | {name: [tally[column] for column in index] for name, tally in tallies.items()},
        index,
    )


def cell_table(reasons: Reasons) -> pd.DataFrame:
    """The cells that a run counts, by series, then time, then column."""
    found = [_cells_in(reasons, rows) for rows in reasons.spans()]
    cells = {name: np.concatenate([part[name] for part in found]) for name in found[0]}
    cells["reason"] = _labelled(cells["reason"], dict(enumerate(reasons.labels)))
    cells["outcome"] = _labelled(cells["outcome"], {int(one): one.label for one in Outcome})
    return pd.DataFrame(places(reasons.table, cells.pop("row"), cells.pop("column")) | cells)


def changed_fills(
    table: Table, filled: FilledPanel, earlier: Sequence[EarlierFills]
) -> pd.DataFrame:
    """The earlier fills that do not stand: what each `was`, what it is `now`, and the `cause`."""
    parts = [(np.empty(0, int),) * 2 + (np.empty(0),) * 2 + (np.empty(0, int),)]
    for own in earlier:
        now, outcomes = (
            take(filled.fills.arrays[name], own.rows)[:, own.column]
            for name in ("values", "outcomes")
        )
        was, is_reading = own.arrays["values"], outcomes == Outcome.UNCHANGED
        changed = is_reading | ~np.isclose(now, was, rtol=1e-12, atol=0)
        causes = np.select([is_reading, own.stands], [0, 2], 1)
        columns = np.full(len(was), own.column)
        parts.append(tuple(part[changed] for part in (own.rows, columns, was, now, causes)))
    rows, columns, was, now, causes = map(np.concatenate, zip(*parts, strict=True))
    found = {"was": was, "now": now, "cause": _labelled(causes, dict(enumerate(CAUSES)))}
    return pd.DataFrame(places(table, rows, columns) | found)


def places(table: Table, rows: np.ndarray, columns: np.ndarray) -> dict[str, Any]:
    """The `series`, if there are several, the `time` and the `column` of some cells."""
    panel, found = table.panel, dict[str, Any]()
    if table.description.series:
        series = np.searchsorted(panel.edges, rows, "right") - 1
        found["series"] = _labelled(series, dict(enumerate(map(series_name, panel.series))))
    found["time"] = table.time_axis().at(rows, panel.edges)
    return found | {"column": _labelled(columns, dict(enumerate(panel.columns)))}


def _cells_in(reasons: Reasons, rows: slice) -> dict[str, Any]:
    cells, codes, outcomes = reasons.of_rows(rows)
    arrays = reasons.filled.fills.arrays
    numbers = {"reading": reasons.table.panel.values, "value": arrays["values"]}
    numbers |= {end: arrays[end] for end in ("lower", "upper") if end in arrays}
    return (
        {"row": cells[0] + rows.start, "column": cells[1]}
        | {name: array[rows][cells] for name, array in numbers.items()}
        | {"reason": codes, "outcome": outcomes}
    )


def _labelled(codes: np.ndarray, labels: dict[int, str]) -> pd.Categorical:
    return pd.Categorical(codes, list(labels)).rename_categories(list(labels.values()))
