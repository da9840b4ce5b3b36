"""How much draws vary, beside the readings that they stand in for.

    python -m benchmarks.sums.draws FOLDER

Each figure of a case is a ratio of the draws' to the truth's in the hidden cells, as the geometric
mean over its columns. The truth of a few gaps is itself calm or stormy by luck, so the same ratio
is given for the readings that were not hidden.
"""

from __future__ import annotations

import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

import kerasimpute
from benchmarks.results import geometric_mean, save
from kerasimpute.backtest.masks.runs import random_runs

TABLES = (
    *("chamau_flux", "dutch_tides", "flat_meters", "fremont_bikes", "french_rivers"),
    *("hourly_station", "london_air", "ndbc_buoy", "odet_catchment", "office_climate"),
    *("pv_plant", "tetouan_load", "wildfire_pm25", "wind_mast"),
)
ROWS, COLUMNS, DRAWS = 6000, 6, 20
LONGEST_GAPS = (48, 600)  # rows
HIDDEN_SHARE = 0.2
FEWEST_CELLS = 100  # hidden in a column, for it to have a 99th percentile


def figures(values: np.ndarray, cells: np.ndarray) -> np.ndarray:
    """Of these cells of `values[…, row]`: the deviation, that of the changes, and the peaks."""
    changes, own = np.diff(values)[..., cells[1:] & cells[:-1]], values[..., cells]
    return np.array([own.std(), changes.std(), np.quantile(own, 0.99) - own.mean()])


def ratios(truth: pd.DataFrame, longest: int) -> Iterator[np.ndarray]:
    """`[draws or other readings, figure]` for each quantity."""
    hidden = random_runs((1, *truth.shape), HIDDEN_SHARE, longest, np.random.default_rng(1))[0]
    result = kerasimpute.run(truth.mask(hidden))
    draws = np.array([draw.loc[truth.index] for draw in result.sample(DRAWS)], float)
    for at, name in enumerate(truth):
        true = truth[name].to_numpy()
        known = ~np.isnan(true) & ~np.isnan(draws[0, :, at])
        is_scored = np.count_nonzero(known & hidden[:, at]) >= FEWEST_CELLS
        if is_scored and result.columns["kind"][name] in ("quantity", "amount"):
            expected = figures(true, known & hidden[:, at])
            found = figures(draws[..., at], known & hidden[:, at])
            if expected.min() > 0:
                yield np.array([found, figures(true, known & ~hidden[:, at])]) / expected


def main() -> None:
    cases = []
    for name in TABLES:
        path = Path(sys.argv[1], f"trades/{name}.csv.gz")
        truth = pd.read_csv(path, index_col=0, parse_dates=True).iloc[:ROWS, :COLUMNS]
        for longest in LONGEST_GAPS:
            by_column = np.array([*ratios(truth.astype(float), longest)])
            cases.append(np.exp(np.log(by_column).mean(axis=0)))
            print(name, longest, cases[-1].round(2).tolist(), flush=True)
    names = ("Standard deviation", "That of the changes", "99th percentile, above the mean")
    rows: list[dict[str, object]] = []
    for name, (drawn, others) in zip(names, np.transpose(cases, (2, 1, 0)), strict=True):
        rows.append(
            {
                "Draws over truth": name,
                "Mean": f"{geometric_mean(pd.Series(drawn)):.2f}",
                "Lowest and highest": f"{drawn.min():.2f} to {drawn.max():.2f}",
                "Cases within 15%": f"{np.sum(abs(drawn - 1) <= 0.15)} of {len(drawn)}",
                "The same for the other readings": f"{np.sum(abs(others - 1) <= 0.15)}",
            }
        )
    save(__file__, rows)


if __name__ == "__main__":
    main()
