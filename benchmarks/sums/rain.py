"""Totals of rain over gaps of three lengths, beside the sum of the fills.

    python -m benchmarks.sums.rain FOLDER

Each record has a fifth of its rain hidden, five times over, so that every hour is hidden once.
"""

from __future__ import annotations

import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

import kerasimpute
from benchmarks.results import save

FOLDS = 5
ENDS = ["rain", "rain_lower", "rain_upper"]


def records(folder: Path) -> Iterator[pd.DataFrame]:
    """Hourly rain, with the humidity and pressure that might foretell it."""
    weather = kerasimpute.datasets.weather().set_index("time_hour")
    for _, airport in weather.groupby("origin"):
        table = airport[["precip", "humid", "pressure"]].rename(columns={"precip": "rain"})
        yield table.tz_localize(None).asfreq("h")
    beijing = pd.read_csv(folder / "beijing.csv.gz", index_col="time", parse_dates=True)
    yield beijing[["RAIN", "DEWP", "PRES"]].rename(columns={"RAIN": "rain"})


def weekly(truth: pd.DataFrame, hours: int) -> Iterator[pd.DataFrame]:
    """For each week with a gap, the rain in its gaps: true, filled, and by `totals`."""

    def by_week(table: pd.DataFrame) -> np.ndarray:
        return table["rain"].resample("W").sum().to_numpy()

    for fold in range(FOLDS):
        hidden = np.arange(len(truth)) // hours % FOLDS == fold
        gappy = truth.assign(rain=truth["rain"].mask(hidden))
        found = kerasimpute.totals(gappy, "week", sum="rain")
        sums = found[ENDS].assign(truth=by_week(truth), fills=by_week(kerasimpute.impute(gappy)))
        yield sums.sub(by_week(gappy), axis=0)[found["rain_filled"] > 0].round(9)


def main() -> None:
    tables, rows = [table.fillna({"rain": 0}) for table in records(Path(sys.argv[1]))], []
    for name, hours in {"6 hours": 6, "a day": 24, "a week": 168}.items():
        weeks = [pd.concat(weekly(table, hours)) for table in tables]
        shares = pd.DataFrame([one.sum() / one["truth"].sum() for one in weeks]) * 100
        ranges = shares.apply(lambda one: f"{one.min():.0f} to {one.max():.0f}%")
        every = pd.concat(weeks)
        covered = every["truth"].between(every["rain_lower"], every["rain_upper"]).mean()
        rows.append(
            {
                "Gaps of": name,
                "Sum of the fills": ranges["fills"],
                "`totals`": ranges["rain"],
                "Weekly intervals that hold": f"{covered:.0%}",
            }
        )
    save(__file__, rows)


if __name__ == "__main__":
    main()
