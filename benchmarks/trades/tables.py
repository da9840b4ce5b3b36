"""The trades' tables in docs/accuracy.md, which ../docs.py writes into it."""

from __future__ import annotations

from pathlib import Path

import pandas as pd

from benchmarks.results import geometric_mean
from benchmarks.trades.cases import KINDS, SOURCES

FORMER = "release_0.5"
BEHIND = 1.1  # times the best peer's error
LOW_COVERAGE = 0.83


def board() -> pd.DataFrame:
    ours, others = (
        pd.read_csv(Path(__file__).with_name(f"{name}.csv"), index_col=["kind", "table"])
        for name in ("results", "independent")
    )
    return ours.assign(
        to_line=ours["error"] / others["linear"],
        to_best=ours["error"] / others.drop(columns=FORMER).min(axis=1),
        to_former=ours["error"] / others[FORMER],
    )


def summary() -> pd.DataFrame:
    def row(name: str, cases: pd.DataFrame) -> dict[str, object]:
        return {
            "Gaps": name,
            "Error over a line's": f"{geometric_mean(cases['to_line']):.2f}",
            "Over the best peer's": f"{geometric_mean(cases['to_best']):.2f}",
            "Over release 0.5's": f"{geometric_mean(cases['to_former']):.2f}",
            f"Cases over {BEHIND} times the best peer's": (cases["to_best"] > BEHIND).sum(),
            "Mean coverage": f"{cases['coverage'].mean():.0%}",
            f"Cases under {LOW_COVERAGE:.0%}": (cases["coverage"] < LOW_COVERAGE).sum(),
            "Lowest": f"{cases['coverage'].min():.0%}",
        }

    cases = board()
    return pd.DataFrame([row(f"`{kind}`", cases.loc[kind]) for kind in KINDS] + [row("All", cases)])


def by_table() -> pd.DataFrame:
    cases = board()
    text = cases["to_best"].map("{:.2f}".format) + cases["coverage"].map(" ({:.0%})".format)
    table = text.unstack("kind").reindex(SOURCES.index)[list(KINDS)]
    table.insert(0, "What it is", SOURCES["what"])
    return table.rename(index="`{}`".format).reset_index(names="Table")


TABLES = {"trades": summary, "trades_by_table": by_table}
