"""What the other series are worth: networks filled together, and each series alone.

    python -m benchmarks.sums.network FOLDER

Each series loses cells in the scoreboard's `outages` or `weeks` pattern. One model fills the whole
table, and then each series by itself. The error is the RMSE in units of each column's standard
deviation.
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


def hidden_cells(truth: pd.DataFrame, pattern: str) -> np.ndarray:
    rng, width = np.random.RandomState(1), len(truth.columns)
    if pattern == "outages":
        return cases.hide(pattern, len(truth), width, rng)
    # These gaps are sized by the length of a series.
    return np.vstack(
        [cases.hide(pattern, len(one), width, rng) for _, one in truth.groupby("site")]
    )


def scores(truth: pd.DataFrame, gappy: pd.DataFrame) -> dict[str, str]:
    def rmse(filled: pd.DataFrame) -> str:
        errors = ((filled[truth.columns] - truth) / truth.std())[gappy.isna()]
        return f"{np.sqrt(np.nanmean(errors**2)):.3f}"

    imputer = kerasimpute.Imputer(series="site", interval=0.9).fit(gappy)
    alone = pd.concat(imputer.transform(one) for _, one in gappy.groupby("site"))
    together = imputer.transform(gappy)
    lower, upper = (together[truth.columns + end].to_numpy() for end in ("_lower", "_upper"))
    held = ((lower <= truth) & (truth <= upper)).to_numpy()[gappy.isna() & truth.notna()]
    return {
        "Each alone": rmse(alone),
        "Together": rmse(together),
        "90% intervals that hold": f"{held.mean():.0%}",
    }


def main() -> None:
    rows: list[dict[str, object]] = []
    for name, truth in networks(Path(sys.argv[1])):
        truth = truth.rename_axis(["site", "time"]).sort_index()
        for pattern in ("outages", "weeks"):
            gappy = truth.mask(hidden_cells(truth, pattern))
            rows.append({"Network": name, "Gaps": f"`{pattern}`", **scores(truth, gappy)})
    save(__file__, rows)


if __name__ == "__main__":
    main()
