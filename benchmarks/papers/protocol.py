"""What both papers' protocols share: cells removed at random, a split in time, and RMSE.

No method has limits on its fills, and none is shielded from outliers.
"""

from __future__ import annotations

import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from benchmarks.scoreboard.cases import KEYS, TRAINING_SHARE, hide

# RATAI and its rivals all get this window, batch and number of steps, and about 40,000 weights.
WINDOW, BATCH, STEPS = 7, 64, 1000


@dataclass(frozen=True)
class Case:
    """Standardised `[series, time, column]` arrays. `truth` is `test` before cells were removed."""

    train: np.ndarray
    test: np.ndarray
    truth: np.ndarray

    def rmse(self, filled: np.ndarray) -> float:
        removed = np.isnan(self.test) & ~np.isnan(self.truth)
        return float(np.sqrt(np.mean((filled - self.truth)[removed] ** 2)))


class Outcome(NamedTuple):
    """A method's filled test part, and its fills from earlier rows alone if it has those too."""

    filled: np.ndarray
    weights: int = 0
    one_way: np.ndarray | None = None


def load(folder: Path, table: str, missing: str) -> Case:
    """`missing` percent of the cells removed, or the scoreboard's `outages`.

    A table of many series is split between series.
    """
    frame = pd.read_csv(folder / f"{table}.csv.gz")
    truth = frame.drop(columns=list(KEYS), errors="ignore").to_numpy(float)
    seed = zlib.crc32(f"{table}/{missing}".encode())
    if missing == "outages":
        removed = hide(missing, *truth.shape, np.random.RandomState(seed))
    else:
        removed = np.random.default_rng(seed).random(truth.shape) < int(missing) / 100
    gappy = np.where(removed, np.nan, truth)
    mean, deviation = np.nanmean(gappy, axis=0), np.nanstd(gappy, axis=0)
    count = frame["series"].nunique() if "series" in frame else 1

    def split(rows: np.ndarray) -> list[np.ndarray]:
        series = ((rows - mean) / np.where(deviation > 0, deviation, 1)).reshape(
            count, -1, rows.shape[1]
        )
        axis = 0 if count > 1 else 1
        return np.split(series, [int(TRAINING_SHARE * series.shape[axis])], axis)

    return Case(*split(gappy), split(truth)[1])
