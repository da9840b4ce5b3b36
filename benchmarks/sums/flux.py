"""Long gaps in the Tharandt fluxes: our default method beside marginal distribution sampling.

    python -m benchmarks.sums.flux FOLDER [--tables 32] [--seed 1]

FOLDER holds flux.csv.gz. Each table loses three gaps of two to four weeks. In every other one, all
that the eddy covariance system measures fails together; in the rest, NEE fails alone.
"""

from __future__ import annotations

import argparse
from pathlib import Path

import numpy as np
import pandas as pd

import kerasimpute
from benchmarks.results import save
from benchmarks.sums import mds

GAPS, GRAMS = 3, 1800 * 12.011e-6  # of carbon a square metre, in half an hour at 1 µmol/m²/s
FAILURES = {"NEE alone": ["NEE"], "NEE, LE, H and u*": ["NEE", "LE", "H", "Ustar"]}


def placed(rng: np.random.Generator, length: int) -> list[np.ndarray]:
    """The rows of each gap; one lies in each third of the record."""
    part, sizes = length // GAPS, rng.integers(14 * mds.DAY, 28 * mds.DAY + 1, GAPS)
    return [
        at * part + rng.integers(part - size) + np.arange(size) for at, size in enumerate(sizes)
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--tables", type=int, default=32)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    table = pd.read_csv(options.folder / "flux.csv.gz", parse_dates=["time"])
    truth, rng, results = table["NEE"].to_numpy(), np.random.default_rng(options.seed), []
    for number in range(options.tables):
        failure, columns = list(FAILURES.items())[number % 2]
        gaps, gappy = placed(rng, len(table)), table.copy()
        gappy.loc[np.concatenate(gaps), columns] = np.nan
        ours = kerasimpute.impute(gappy)["NEE"].to_numpy()
        for gap in gaps:
            if not len(rows := gap[~np.isnan(truth[gap])]):
                continue
            for method, fills in (
                ("kerasimpute", ours[rows]),
                ("MDS", mds.fill(gappy, "NEE", rows)),
            ):
                errors = fills - truth[rows]
                results.append(
                    (failure, method, len(rows), np.sum(errors**2), errors.sum() * GRAMS)
                )
    results = pd.DataFrame(results, columns=["failure", "method", "cells", "squares", "sum"])
    both = results.assign(failure="Both")
    scores = [
        {
            "What failed": failure,
            "Method": method,
            "Gaps": len(own),
            "RMSE of cells": f"{np.sqrt(own['squares'].sum() / own['cells'].sum()):.2f}",
            "RMSE of gap sums": f"{np.sqrt(np.mean(own['sum'] ** 2)):.1f}",
            "Bias of gap sums": f"{own['sum'].mean():+.1f} ± {own['sum'].sem():.1f}",
        }
        for (failure, method), own in pd.concat([results, both]).groupby(
            ["failure", "method"], sort=False
        )
    ]
    save(__file__, scores)


if __name__ == "__main__":
    main()
