"""Figures as people read them, the same on the terminal and in the report."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

UNKNOWN = "n/a"


def count(number: int) -> str:
    return f"{number:,}"


def figure(number: float) -> str:
    """Three significant digits, or the whole number."""
    if math.isnan(number):
        return UNKNOWN
    return f"{number:,.0f}" if 99.95 <= abs(number) < 1e9 else f"{number:#.3g}" if number else "0"


def ratio(number: float) -> str:
    return UNKNOWN if math.isnan(number) else f"{number:.2f}"


def percent(share: float) -> str:
    """Never 0.0% or 100.0% unless it is exactly so."""
    return f"{np.clip(share, 0.001, 0.999) if 0 < share < 1 else share:.1%}"


def score_headings(table: pd.DataFrame) -> list[str]:
    """The headings for `score_rows`."""
    unit = " (sd)" if "rmse_sd" in table else ""
    keys = [str(name).replace("_", " ") for name in table.index.names]
    errors = [f"RMSE{unit}", f"MAE{unit}", "vs linear", "coverage"]
    return [*keys, "cells", *errors, f"bias{unit}", f"sum RMSE{unit}"]


def score_rows(table: pd.DataFrame) -> Iterator[list[str]]:
    """One of `Evaluation`'s tables as text. A group's name stands on its first row only."""
    previous = None
    for row in table.reset_index().to_numpy():
        *group, method, cells, rmse, mae, vs_linear, coverage, bias, sums = row
        names = [""] * len(group) if group == previous else group
        scores = [count(cells), figure(rmse), figure(mae), ratio(vs_linear), percent(coverage)]
        yield [*names, method, *scores, figure(bias), figure(sums)]
        previous = group


def score_table(table: pd.DataFrame) -> str:
    return aligned([score_headings(table), *score_rows(table)], table.index.nlevels)


def distribution_rows(table: pd.DataFrame) -> Iterator[list[str]]:
    """`Evaluation.distribution` as text, its headings first."""
    yield ["column", "source", "cells", "variance ratio", "90th percentile", "99th", "max"]
    previous = None
    for name, source, cells, variance, *peaks in table.reset_index().to_numpy():
        scores = [count(cells), ratio(variance), *map(figure, peaks)]
        yield ["" if name == previous else name, source, *scores]
        previous = name


def distribution_table(table: pd.DataFrame) -> str:
    return aligned([*distribution_rows(table)], table.index.nlevels)


def aligned(rows: Sequence[Sequence[str]], text_columns: int) -> str:
    """A table for a terminal: text to the left, then numbers to the right."""
    # A line break or an escape code in a column's name must not act on the terminal.
    rows = [[cell if cell.isprintable() else repr(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    pads = [str.ljust] * text_columns + [str.rjust] * (len(widths) - text_columns)
    lines = (
        "  ".join(pad(cell, width) for pad, cell, width in zip(pads, row, widths, strict=True))
        for row in rows
    )
    return "\n".join(map(str.rstrip, lines))
