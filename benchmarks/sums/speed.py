"""The seconds that totals with 100 draws take, beside one fill, from a DataFrame to a DataFrame.

    python -m benchmarks.sums.speed

A fifth of the cells are empty, in gaps of 1 to 500 rows. Times are summed over the cores.
"""

from __future__ import annotations

import time
from functools import partial

import numpy as np
import pandas as pd

import kerasimpute
from benchmarks.results import save
from kerasimpute.backtest.masks.runs import random_runs


def table(series: int, rows: int, width: int) -> pd.DataFrame:
    rng, shape = np.random.default_rng(0), (series, rows, width)
    steps = rng.normal(size=(rows, width)) + rng.normal(size=shape) / 2 + rng.normal(size=(rows, 1))
    values = pd.DataFrame(steps.reshape(-1, width)).ewm(alpha=0.05).mean().add_prefix("c")
    empty = random_runs(shape, 0.17, min(500, rows // 10), rng) | (rng.random(shape) < 0.05)
    times = np.tile(pd.date_range("2020-01-01", periods=rows, freq="10min"), series)
    ids = np.repeat([f"s{at}" for at in range(series)], rows)
    return values.mask(empty.reshape(-1, width)).assign(time=times, site=ids)


def seconds(job: partial) -> float:
    start = time.process_time()
    job(series="site")
    return time.process_time() - start


def main() -> None:
    kerasimpute.impute(table(1, 500, 2), series="site")  # the imports and the graphs
    rows = []
    for shape in [(1, 2_000, 5), (1, 200_000, 10), (100, 500, 2), (800, 500, 2)]:
        data = table(*shape)
        fill = seconds(partial(kerasimpute.impute, data))
        totals = seconds(partial(kerasimpute.totals, data, "day"))
        rows.append(
            {
                "Series × rows × columns": " × ".join(f"{size:,}" for size in shape),
                "`impute`": f"{fill:.1f}",
                "Daily `totals`, 100 draws": f"{totals:.1f}",
            }
        )
    save(__file__, rows)


if __name__ == "__main__":
    main()
