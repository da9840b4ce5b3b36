"""What the other series are worth: networks filled together, and each series alone.

    python benchmarks/sums/network.py FOLDER

Each series loses cells in the scoreboard's `outages` pattern. The error is the RMSE in units of
each column's standard deviation.
"""

from __future__ import annotations

import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

import kerasimpute

sys.path.append(str(Path(__file__).parents[1] / "scoreboard"))
import cases

ROWS = 2000


def networks(folder: Path) -> Iterator[tuple[str, pd.DataFrame]]:
    """Tables with an index of site and time."""
    air, roads = (
        pd.read_csv(folder / f"{name}.csv.gz", index_col="time", parse_dates=True)[-ROWS:]
        for name in ("beijing_network", "traffic")
    )
    air.columns = air.columns.str.split("_", expand=True)
    yield "beijing_network", air.stack(0).swaplevel()
    yield "traffic", roads.stack().swaplevel().to_frame("speed")
    weather = kerasimpute.datasets.weather().set_index(["origin", "time_hour"])
    yield "weather", weather[["temp", "dewp", "humid", "wind_speed", "pressure"]]


def main() -> None:
    for name, truth in networks(Path(sys.argv[1])):
        truth = truth.rename_axis(["site", "time"]).sort_index()
        gappy = truth.mask(cases.hide("outages", *truth.shape, np.random.RandomState(1)))
        alone = kerasimpute.Imputer(series="site").fit_transform(gappy)
        together = kerasimpute.impute(gappy, series="site")
        errors = (((one - truth) / truth.std())[gappy.isna()] for one in (alone, together))
        print(name, *(f"{np.sqrt(np.nanmean(error**2)):.3f}" for error in errors))


if __name__ == "__main__":
    main()
