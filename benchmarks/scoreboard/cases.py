"""The scoreboard's cases: a public table, and a seeded pattern of hidden cells.

A method learns from the first 70% of the table, and fills the rest:
    points:  30% of the cells, at random.
    outages: 5% at random, 15% in one-column runs of 4-96 rows, 3% in all-column runs of 2-24 rows.
Or it is given one gappy file, as users bring them:
    weeks:   a fifth of each column is out, in runs of 150 to 1,500 rows.
    short:   200 rows, cut from three places in a table; the three errors are pooled.
    single:  one column alone, with the `outages` pattern.
"""

from __future__ import annotations

import zlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

KEYS = ("series", "step", "time")
TRAINING_SHARE = 0.7
SHORT_ROWS = 200

_SPLIT = ["etth1", "gas_turbine", "energy", "mpi_roof", "ptb", "italy_air", "beijing", "articulary"]
_SPLIT += ["handwriting", "uwave", "beijing_network", "eeg", "standwalkjump", "traffic", "icu"]
_WHOLE = ["etth1", "beijing", "italy_air", "mpi_roof", "energy", "gas_turbine", "flux"]
_COLUMNS = ["etth1:HUFL", "etth1:OT", "beijing:TEMP", "beijing:PM2.5", "italy_air:CO(GT)"]
_COLUMNS += ["mpi_roof:SWDR", "energy:Appliances", "flux:NEE"]
SPLIT_CASES = [(kind, name) for name in _SPLIT for kind in ("points", "outages")]
WHOLE_CASES = [
    (kind, name)
    for kind, names in {"weeks": _WHOLE, "short": [*_WHOLE, "ptb"], "single": _COLUMNS}.items()
    for name in names
]


@dataclass(frozen=True)
class Case:
    """`test` is `truth` with cells hidden. A method learns from `train`, or else from `test`."""

    train: pd.DataFrame | None
    test: pd.DataFrame
    truth: pd.DataFrame
    columns: list[str]
    deviations: np.ndarray

    @property
    def hidden(self) -> np.ndarray:
        return (self.test[self.columns].isna() & self.truth[self.columns].notna()).to_numpy()

    def errors(self, filled: np.ndarray) -> tuple[float, float]:
        """RMSE and MAE over the hidden cells, in units of each column's standard deviation."""
        units = np.where(self.deviations > 0, self.deviations, 1.0)
        errors = ((filled - self.truth[self.columns].to_numpy()) / units)[self.hidden]
        return float(np.sqrt(np.mean(errors**2))), float(np.mean(np.abs(errors)))

    def covered(self, lower: np.ndarray, upper: np.ndarray) -> np.ndarray:
        """Whether each hidden cell is in its interval. An angle's may pass through north."""
        truth = self.truth[self.columns].to_numpy()
        above, below = truth >= lower, truth <= upper
        return np.where(lower > upper, above | below, above & below)[self.hidden]


def build(kind: str, name: str, folder: Path) -> list[Case]:
    """The files of one case. `name` is a table, or `table:column`."""
    table_name, _, column = name.partition(":")
    table = pd.read_csv(folder / f"{table_name}.csv.gz")
    columns = [column] if column else [one for one in table if one not in KEYS]
    table = table[[one for one in table if one in KEYS or one in columns]]
    table = table.astype(dict.fromkeys(columns, float))
    # The legacy generator's stream is frozen across NumPy's releases.
    rng = np.random.RandomState(zlib.crc32(f"{name}/{kind}".encode()))

    def with_gaps(truth: pd.DataFrame) -> pd.DataFrame:
        gappy = truth.copy()
        gappy[columns] = truth[columns].mask(hide(kind, len(truth), len(columns), rng))
        return gappy

    if kind in ("points", "outages"):
        gappy = with_gaps(table)
        order = pd.factorize(table["series"])[0] if "series" in table else np.arange(len(table))
        trains = order < int(TRAINING_SHARE * (order.max() + 1))
        deviations = gappy[columns].std().to_numpy()
        return [Case(gappy[trains], gappy[~trains], table[~trains], columns, deviations)]

    starts = [len(table) * place // 4 for place in (1, 2, 3)]
    files = []
    for truth in [table[at : at + SHORT_ROWS] for at in starts] if kind == "short" else [table]:
        kept = [one for one in columns if truth[one].count() > len(truth) // 2]
        gappy = with_gaps(truth).drop(columns=set(columns) - set(kept))
        deviations = pd.concat([table, gappy])[kept].std().to_numpy()
        files.append(Case(None, gappy, truth, kept, deviations))
    return files


def hide(kind: str, rows: int, columns: int, rng: np.random.RandomState) -> np.ndarray:
    """Which cells to hide. The order of the draws is a part of each case."""

    def gone(share: float, shortest: int, longest: int) -> np.ndarray:
        return runs(rng, rows, share, shortest, longest, start_first=kind in ("weeks", "short"))

    def sensors(share: float, shortest: int, longest: int) -> np.ndarray:
        return np.column_stack([gone(share, shortest, longest) for _ in range(columns)])

    def points(share: float) -> np.ndarray:
        return rng.random_sample((rows, columns)) < share

    if kind == "points":
        return points(0.3)
    if kind == "weeks":
        return sensors(0.2, 150, min(1500, rows // 8)) | points(0.02)
    if kind == "short":
        return sensors(0.1, 3, 24) | points(0.1)
    return sensors(0.15, 4, 96) | gone(0.03, 2, 24)[:, None] | points(0.05)


def runs(
    rng: np.random.RandomState,
    rows: int,
    share: float,
    shortest: int,
    longest: int,
    start_first: bool = True,
) -> np.ndarray:
    """A mask of at least `share` of the rows, in runs of log-uniform lengths."""

    def length() -> int:
        return int(np.exp(rng.uniform(np.log(shortest), np.log(longest + 1))))

    gone = np.zeros(rows, bool)
    while gone.mean() < share:
        if start_first:
            start, count = rng.randint(rows), length()
        else:
            count, start = length(), rng.randint(rows)
        gone[start : start + count] = True
    return gone
