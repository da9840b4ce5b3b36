"""A method's MAE on the windows from prepare.py. Each window is a series, and has no clock.

Results are appended as they come, and those that are already in the file are skipped.
"""

from __future__ import annotations

import argparse
from itertools import product
from pathlib import Path

import numpy as np

from benchmarks.results import append, finished
from kerasimpute import Imputer
from kerasimpute.methods.registry import DEFAULT_METHOD

RESULTS = Path(__file__).with_name("results.csv")
KEYS = ["method", "seed", "pattern"]
PATTERNS = ["points10", "points50", "points90", "runs", "blocks"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("windows", type=Path, help="the file that prepare.py wrote")
    parser.add_argument("--methods", nargs="+", default=[DEFAULT_METHOD, "linear"])
    parser.add_argument("--seeds", nargs="+", type=int, default=range(5))
    parser.add_argument("--part", choices=["valid", "test"], default="test")
    parser.add_argument("--output", type=Path, default=RESULTS)
    options = parser.parse_args()
    windows, done = np.load(options.windows), finished(options.output, KEYS)
    for method, seed, pattern in product(options.methods, options.seeds, PATTERNS):
        if (key := (method, seed, pattern)) in done:
            continue
        train, gappy = (windows[f"{part}/{pattern}/{seed}"] for part in ("train", options.part))
        filled = Imputer(method=method, seed=seed).fit(train).transform(gappy)
        mae = np.abs(filled - windows[options.part])[np.isnan(gappy)].mean()
        append(options.output, dict(zip(KEYS, key, strict=True)) | {"mae": mae})


if __name__ == "__main__":
    main()
