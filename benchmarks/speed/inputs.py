"""The benchmark's tables, with cells hidden at random, and the score of a filled one."""

from __future__ import annotations

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv
from tasks import dispatch, read

HIDDEN = 0.3
HIDDEN_IN = {"long": 0.01, "long_gappy": 0.2, "fifth": 0.01, "fifth_gappy": 0.2, "sparse": 0.01}
# The public table, and how many of its rows.
REAL = {
    "tiny": ("etth1", 200),
    "small": ("etth1", 17_420),
    "short": ("etth1", 1_000),
    "wide": ("traffic", 2_016),
}
# Series, rows in each, and columns.
MADE_UP = {
    "long": (1, 5_000_000, 10),
    "long_gappy": (1, 5_000_000, 10),
    "fifth": (1, 1_000_000, 10),
    "fifth_gappy": (1, 1_000_000, 10),
    "sparse": (1, 20_000, 10),
    "tenth": (1, 500_000, 10),
    "hundredth": (1, 50_000, 10),
    "few_series": (500, 100, 10),
    "many_series": (5_000, 100, 10),
    "few_columns": (1, 20_000, 20),
    "many_columns": (1, 20_000, 200),
}
FEWEST_ROWS = 200


def make(path: str, data: str, share: str) -> None:
    """Write the table that `path` is named after, with this share of its rows."""
    out, rng = Path(path), np.random.default_rng(0)
    if out.stem in REAL:
        name, rows = REAL[out.stem]
        table = pd.read_csv(Path(data, f"{name}.csv.gz"), nrows=_rows(rows, share))
        table.to_csv(out.with_suffix(".truth"), index=False)
    else:
        series, rows, columns = MADE_UP[out.stem]
        table = _sensors(series, _rows(rows, share), columns, rng)
    readings = table.columns.difference(["time", "series"])
    hidden = HIDDEN_IN.get(out.stem, HIDDEN)
    for column in readings:
        table[column] = table[column].mask(rng.random(len(table)) < hidden)
    with out.open("wb") as file:
        file.write(f"{','.join(table.columns)}\n".encode())
        options = csv.WriteOptions(include_header=False, quoting_style="none")
        csv.write_csv(pa.Table.from_pandas(table), file, options)
    out.with_suffix(".json").write_text(json.dumps({"cells": len(table) * len(readings)}))


def score(gappy: str, filled: str) -> dict[str, float]:
    """RMSE on the hidden cells, in units of each column's standard deviation."""
    truth = read(str(Path(gappy).with_suffix(".truth")))
    errors = (read(filled).loc[truth.index] - truth) / truth.std()
    hidden = (read(gappy).isna() & truth.notna()).to_numpy()
    return {"rmse": float(np.sqrt(np.mean(errors.to_numpy()[hidden] ** 2)))}


def _rows(rows: int, share: str) -> int:
    return min(rows, max(FEWEST_ROWS, int(rows * float(share))))


def _sensors(series: int, rows: int, columns: int, rng: np.random.Generator) -> pd.DataFrame:
    """A reading a minute: mixtures of a daily cycle and of quicker waves, with noise."""
    minutes = np.arange(series * rows)
    waves = np.sin(2 * np.pi * minutes[:, None] / np.array([1440, 611, 97, 23]))
    values = 50 + waves @ rng.normal(0, 5, (4, columns))
    values += rng.normal(0, 0.5, values.shape)
    table = pd.DataFrame(values.round(2)).add_prefix("sensor_")
    table.insert(0, "time", np.datetime64("2015-01-01", "s") + 60 * (minutes % rows))
    if series > 1:
        table.insert(0, "series", minutes // rows)
    return table


if __name__ == "__main__":
    dispatch(make, score)
