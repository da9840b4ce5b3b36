"""Write the tables of measurements in docs/ from the saved results.

Each goes between the lines `<!-- results: NAME -->` and `<!-- end -->`.
"""

from __future__ import annotations

import re
from functools import partial
from pathlib import Path

import pandas as pd

from benchmarks.papers import tables as papers
from benchmarks.scoreboard import tables as scoreboard
from benchmarks.speed import tables as speed
from benchmarks.trades import tables as trades

HERE = Path(__file__).parent
DOCS = HERE.parent / "docs"
MARKED = re.compile(r"(<!-- results: (\S+) -->\n).*?(<!-- end -->)", re.DOTALL)


def as_saved(*scripts: str) -> dict[str, partial[pd.DataFrame]]:
    """The tables that these scripts finished themselves, with `results.save`."""
    return {name: partial(pd.read_csv, HERE / f"{name}.csv", dtype=str) for name in scripts}


PAGES = {
    DOCS / "accuracy.md": scoreboard.TABLES
    | trades.TABLES
    | as_saved("faults/alarms", "faults/planted", "relations/real", "relations/wide"),
    DOCS / "papers.md": papers.TABLES,
    DOCS / "speed.md": speed.TABLES,
    DOCS / "totals.md": as_saved(
        "sums/coverage",
        "sums/amounts",
        "sums/twin",
        "sums/draws",
        "sums/flux",
        "sums/network",
        "sums/speed",
    ),
    DOCS / "layouts.md": as_saved("speed/long_form"),
    DOCS / "formats.md": as_saved("database/speed"),
    DOCS / "scale.md": as_saved("windows"),
}


def markdown(table: pd.DataFrame) -> str:
    def text(cell: object) -> str:
        return "" if pd.isna(cell) else f"{cell:.3f}" if isinstance(cell, float) else str(cell)

    rows = [table.columns, ["---"] * table.shape[1], *table.itertuples(index=False)]
    return "".join(f"| {' | '.join(map(text, row))} |\n" for row in rows)


def updated(page: Path) -> str:
    def block(match: re.Match[str]) -> str:
        return f"{match[1]}{markdown(PAGES[page][match[2]]())}\n{match[3]}"

    return MARKED.sub(block, page.read_text("utf-8"))


if __name__ == "__main__":
    for page in PAGES:
        page.write_text(updated(page), "utf-8", newline="\n")
