"""The relations that are found in real tables, and what keeping them does to fills and draws.

    python -m benchmarks.relations.real TABLE.csv... [--amounts TABLE.csv]

Each table loses a tenth of the cells of its related columns, in gaps of 1 to 48 rows, before the
search. One model then fills it with the relations and without. A row is broken if a filled cell in
it misses a relation by more than the readings do. The error is a column's RMSE with the
relations over that without: the geometric mean of the related columns, and the worst.
"""

from __future__ import annotations

import argparse
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.results import geometric_mean, save
from kerasimpute.columns.judging import judged
from kerasimpute.columns.relations.measuring import RunningTotals, spans
from kerasimpute.core.panel import Panel
from kerasimpute.core.relations import Order, Relation, Sum
from kerasimpute.core.rules import Rules
from kerasimpute.methods.filling import FilledPanel
from kerasimpute.methods.fitting import learn
from kerasimpute.tables import ReadOptions, read_table

HIDDEN_SHARE = 0.1
GAP_LENGTHS = (1, 1, 2, 3, 6, 12, 48)
DRAWS = 5
RULES = Rules(interval=0.9)


def hide(shape: tuple[int, ...], columns: Sequence[int]) -> np.ndarray:
    rng, hidden = np.random.default_rng(0), np.zeros(shape, bool)
    count = int(HIDDEN_SHARE * shape[0] / np.mean(GAP_LENGTHS))
    for column in columns:
        for start in rng.integers(shape[0], size=count):
            hidden[start : start + rng.choice(GAP_LENGTHS), column] = True
    return hidden


def broken(relation: Relation, values: np.ndarray, panel: Panel) -> int:
    """The rows, or a register's spans, that miss the relation."""
    if panel.faults is not None:
        values = np.where(panel.faults[:], np.nan, values)
    own = values[:, [panel.columns.index(name) for name in relation.columns]]
    if isinstance(relation, Order):
        misses = own[:, 0] - own[:, 1]
    elif isinstance(relation, Sum):
        misses = np.abs(own @ relation.signs)
    else:
        first, last, rises = spans(own[:, 0], panel.edges)
        sums, missing = RunningTotals(own[:, 1]).between(first, last, relation.leads)
        misses = np.abs(sums * relation.factor - rises)[missing == 0]
    return int(np.sum(misses > relation.tolerance + 1e-8))


def with_daily_registers(table: pd.DataFrame) -> pd.DataFrame:
    """Beside each column of amounts, their running total at each day's last row."""
    days = pd.to_datetime(table["time"]).dt.date
    totals = table.drop(columns="time").cumsum().round(6)[days != days.shift(-1)]
    return table.join(totals.add_suffix("_register"))


def compare(table: pd.DataFrame) -> dict[str, object] | None:
    whole = read_table(table, ReadOptions(series="series" if "series" in table else None)).panel
    related = {name for one in judged(whole, RULES).relations for name in one.columns}
    if not related:
        return None
    truth = judged(whole, RULES).valid()
    hidden = hide(truth.shape, sorted(map(whole.columns.index, related))) & ~np.isnan(truth)
    panel = judged(replace(whole, values=np.where(hidden, np.nan, whole.values[:])), RULES)
    model, errors = learn(panel, "pretrained", RULES), []
    row: dict[str, object] = {"Found": "; ".join(map(str, panel.relations))}
    for name, relations in (("without", ()), ("with", panel.relations)):
        filled = FilledPanel(replace(panel, relations=relations), model, RULES)
        draws = [draw.values[:].copy() for draw in filled.draws(DRAWS, 0)]
        fills, lower, upper = (
            filled.fills.arrays[part][:] for part in ("values", "lower", "upper")
        )
        for kind, arrays in (("fills", [fills]), ("draws", draws)):
            counts = [broken(one, values, panel) for one in panel.relations for values in arrays]
            row[f"Broken {kind} {name}"] = sum(counts)
        scored = hidden & ~np.isnan(fills)
        covered = (lower - 1e-9 <= truth) & (truth <= upper + 1e-9)
        row[f"Coverage {name}"] = f"{covered[scored].mean():.0%}"
        errors.append(pd.DataFrame((fills - truth) ** 2).where(scored).mean().dropna() ** 0.5)
    ratios = (errors[1] / errors[0]).clip(1e-3)
    return row | {"Error": f"{geometric_mean(ratios):.3f}", "Worst error": f"{ratios.max():.3f}"}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", type=Path, nargs="+")
    parser.add_argument("--amounts", type=Path, help="a table to add daily registers to")
    options, rows = parser.parse_args(), []
    for path in filter(None, [*options.tables, options.amounts]):
        table = pd.read_csv(path)
        if row := compare(with_daily_registers(table) if path is options.amounts else table):
            rows.append({"Table": path.name.split(".")[0], **row})
            print(*rows[-1].values(), flush=True)
    save(__file__, rows)


if __name__ == "__main__":
    main()
