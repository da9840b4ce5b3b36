"""Cut etth1 into TSI-Bench's windows and hide cells with PyGrinder.

PyGrinder needs PyTorch, so run this in the environment of ../peers/requirements.txt.
"""

from __future__ import annotations

import argparse
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pygrinder

WINDOW, SEEDS = 48, 5
PARTS = {
    "train": ("2016-07", "2017-08"),
    "valid": ("2017-09", "2018-01"),
    "test": ("2018-02", None),
}
PATTERNS = {
    "points10": partial(pygrinder.mcar, p=0.1),
    "points50": partial(pygrinder.mcar, p=0.5),
    "points90": partial(pygrinder.mcar, p=0.9),
    "runs": partial(pygrinder.seq_missing, p=0.5, seq_len=36),
    "blocks": partial(pygrinder.block_missing, factor=0.36, block_len=6, block_width=6),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("etth1", type=Path, help="a CSV file with the time in its first column")
    parser.add_argument("output", type=Path, help="the .npz file to write")
    options = parser.parse_args()
    table = pd.read_csv(options.etth1, index_col=0, parse_dates=True)
    parts = {name: table.loc[first:last].to_numpy() for name, (first, last) in PARTS.items()}
    centre, scale = parts["train"].mean(axis=0), parts["train"].std(axis=0)
    arrays = {}
    for name, rows in parts.items():
        whole = (rows[: len(rows) // WINDOW * WINDOW] - centre) / scale
        windows = arrays[name] = whole.reshape(-1, WINDOW, rows.shape[1])
        for pattern, hide in PATTERNS.items():
            for seed in range(SEEDS):
                np.random.seed([seed, len(windows)])  # noqa: NPY002 (the generator PyGrinder uses)
                arrays[f"{name}/{pattern}/{seed}"] = hide(windows.copy())
    np.savez_compressed(options.output, **arrays)


if __name__ == "__main__":
    main()
