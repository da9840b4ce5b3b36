"""Tables from the trades that fill gaps, each given whole, with one of four kinds of gap hidden.

hours:     the scoreboard's `outages` pattern.
weeks:     a fifth of each column, in runs of 100 to 1,000 rows.
loggers:   the same, but up to four like columns fail together.
blackouts: a tenth of the rows in every column, in runs of 12 to 300.
"""

from __future__ import annotations

import zlib
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.scoreboard import cases

KINDS = ("hours", "weeks", "loggers", "blackouts")
SOURCES = pd.read_csv(Path(__file__).with_name("sources.csv"), index_col="table")
LARGEST_LOGGER = 4  # columns
LEAST_ERROR = 0.01  # standard deviations; a nearly exact column would otherwise decide the mean


def build(kind: str, name: str, folder: Path, salt: str = "") -> cases.Case:
    """A `salt` gives other hidden cells, on which to try out a design."""
    truth = pd.read_csv(folder / f"{name}.csv.gz")
    columns = [one for one in truth if one not in cases.KEYS]
    truth = truth.astype(dict.fromkeys(columns, float))
    rng = np.random.RandomState(zlib.crc32(f"{name}/{kind}{salt}".encode()))
    gappy = truth.copy()
    gappy[columns] = truth[columns].mask(hide(kind, truth[columns], rng))
    return cases.Case(None, gappy, truth, columns, truth[columns].std(ddof=0).to_numpy())


def hide(kind: str, readings: pd.DataFrame, rng: np.random.RandomState) -> np.ndarray:
    rows, width = readings.shape
    if kind == "hours":
        return cases.hide("outages", rows, width, rng)
    if kind == "blackouts":
        return np.column_stack([cases.runs(rng, rows, 0.1, 12, min(300, rows // 20))] * width)
    longest = min(1000, rows // 8)
    hidden = np.column_stack([cases.runs(rng, rows, 0.2, 100, longest) for _ in range(width)])
    return hidden[:, logger_leaders(readings)] if kind == "loggers" else hidden


def logger_leaders(readings: pd.DataFrame) -> np.ndarray:
    """For each column, the one whose gaps it shares. Columns whose changes are alike are joined."""
    width = readings.shape[1]
    likeness = readings.diff().corr().abs().fillna(0).to_numpy(copy=True)
    np.fill_diagonal(likeness, 0)
    leaders, free = np.zeros(width, int), list(range(width))
    while free:
        leader = max(free, key=lambda column: likeness[column, free].max())
        free.remove(leader)
        closest = sorted(free, key=lambda column: -likeness[leader, column])
        followers = closest[: min(LARGEST_LOGGER, (width + 1) // 2) - 1]
        leaders[[leader, *followers]] = leader
        free = [column for column in free if column not in followers]
    return leaders


def error(case: cases.Case, filled: np.ndarray) -> float:
    """The geometric mean of the columns' RMSEs, so that easy columns count as hard ones do."""
    errors = (filled - case.truth[case.columns].to_numpy()) / case.deviations
    by_column = np.ma.array(errors**2, mask=~case.hidden).mean(axis=0).compressed() ** 0.5
    return float(np.exp(np.log(by_column.clip(LEAST_ERROR)).mean()))
