"""How often the 90% intervals of sums hold the truth, on the scoreboard's cases with long gaps.

    python -m benchmarks.sums.coverage FOLDER

Only sums that have a hidden cell count, and only their hidden cells, whose truth is known. In a
table without dates, a day is 24 rows. Whole gaps are those of 4 rows or more.
"""

from __future__ import annotations

import argparse
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.results import save
from benchmarks.scoreboard import cases
from kerasimpute.core.rules import Rules
from kerasimpute.draws.sampler import Drawn
from kerasimpute.methods.filling import FilledPanel
from kerasimpute.methods.fitting import learn
from kerasimpute.tables import ReadOptions, read_table


def coverage(case: cases.Case) -> dict[str, float]:
    options = ReadOptions(series="series" if "series" in case.test else None)
    panel, truth = (read_table(table, options).panel for table in (case.test, case.truth))
    training = panel if case.train is None else read_table(case.train, options).panel
    model, parts = learn(training, "pretrained", Rules()), []

    def keep(drawn: Drawn) -> None:
        errors = np.hstack([*drawn.draws]) - truth.values[:][drawn.rows, drawn.columns, None]
        parts.append(pd.DataFrame(errors, [drawn.columns, drawn.rows]))

    FilledPanel(panel, model, Rules()).draw(100, 0, keep)
    errors = pd.concat(parts).sort_index()
    column, row = (errors.index.get_level_values(at).to_numpy() for at in (0, 1))
    track = column * len(panel.edges) + np.searchsorted(panel.edges, row, "right")
    day = row // 24 if panel.clock is None else panel.clock[:][row] // 86400
    gap = np.cumsum((np.diff(row, prepend=-2) != 1) | (np.diff(track, prepend=-1) != 0))
    quantities = [*model.metadata.columns_of("quantity"), *model.metadata.columns_of("amount")]
    quantity = np.isin(panel.columns, quantities)[column]
    scored, found = quantity & errors[0].notna().to_numpy(), {}
    for name, key, cells in (
        ("Daily sums", day, scored),
        ("Weekly sums", (day + 3) // 7, scored),
        ("Sums of whole gaps", gap, scored & (np.bincount(gap)[gap] >= 4)),
    ):
        sums = errors[cells].groupby([track[cells], key[cells]]).sum()
        low, high = np.quantile(sums, [0.05, 0.95], axis=1, method="weibull")
        found[name] = np.mean((low <= 0) & (high >= 0))
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder, rows = parser.parse_args().folder, []
    for kind in ("weeks", "outages"):
        names = [name for its, name in cases.SPLIT_CASES + cases.WHOLE_CASES if its == kind]
        table = 100 * pd.DataFrame(
            [coverage(*cases.build(kind, at, folder)) for at in names], names
        )
        print(table.round(), flush=True)
        ranges = table.apply(lambda one: f"{one.mean():.0f}% ({one.min():.0f} to {one.max():.0f})")
        rows.append({"Cases": f"`{kind}`, {len(names)} tables", **ranges})
    save(__file__, rows)


if __name__ == "__main__":
    main()
