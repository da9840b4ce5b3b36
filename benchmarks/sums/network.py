"""What the other series are worth: networks filled together, and each series alone.

    python -m benchmarks.sums.network FOLDER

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
from benchmarks.results import save
from benchmarks.scoreboard import cases

ROWS = 2000


def networks(folder: Path) -> Iterator[tuple[str, pd.DataFrame]]:
    """Tables with an index of site and time."""
    air, roads = (
        pd.read_csv(folder / f"{name}.csv.gz", index_col="time", parse_dates=True)[-ROWS:]
        for name in ("beijing_network", "traffic")
    )
    air.columns = air.columns.str.split("_", expand=True)
    yield "12 air quality sites in Beijing, 6 columns", air.stack(0).swaplevel()
    yield "207 road sensors, 1 column", roads.stack().swaplevel().to_frame("speed")
    weather = kerasimpute.datasets.weather().set_index(["origin", "time_hour"])
    yield "3 airports, 5 columns", weather[["temp", "dewp", "humid", "wind_speed", "pressure"]]


def main() -> None:
    rows = []
    for name, truth in networks(Path(sys.argv[1])):
        truth = truth.rename_axis(["site", "time"]).sort_index()
        gappy = truth.mask(cases.hide("outages", *truth.shape, np.random.RandomState(1)))
        alone = kerasimpute.Imputer(series="site").fit_transform(gappy)
        together = kerasimpute.impute(gappy, series="site")
        errors = (((one - truth) / truth.std())[gappy.isna()] for one in (alone, together))
        first, second = (f"{np.sqrt(np.nanmean(error**2)):.3f}" for error in errors)
        rows.append({"Network": name, "Each alone": first, "Together": second})
    save(__file__, rows)


if __name__ == "__main__":
    main()
