"""What the written fills of rain and of meters add up to, as a share of the hidden amount.

    python -m benchmarks.sums.amounts FOLDER

Each record has a fifth of its readings hidden, five times over, so that each is hidden once.
"""

from __future__ import annotations

import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

import kerasimpute
from benchmarks.results import save

FOLDS = 5
METER_ROWS = 17_520  # half a year
GAPS = {"Rain": (1, 6, 24, 168), "Meters": (1, 8, 96, 672)}  # rows, up to a week


def rain_records(folder: Path) -> Iterator[pd.DataFrame]:
    """Hourly rain, with the humidity and pressure that might foretell it."""
    weather = kerasimpute.datasets.weather().set_index("time_hour")
    for _, airport in weather.groupby("origin"):
        table = airport[["precip", "humid", "pressure"]].rename(columns={"precip": "rain"})
        yield table.tz_localize(None).asfreq("h").fillna({"rain": 0})
    beijing = pd.read_csv(folder / "beijing.csv.gz", index_col="time", parse_dates=True)
    yield beijing[["RAIN", "DEWP", "PRES"]].rename(columns={"RAIN": "rain"}).fillna({"rain": 0})


def weekly(truth: pd.DataFrame, amounts: list[str], rows: int) -> Iterator[pd.DataFrame]:
    """For each amount and each week with a gap: the sum that was hidden, and that of the fills."""
    for fold in range(FOLDS):
        turn = np.arange(len(truth))[:, None] // rows + np.arange(len(amounts))
        gappy = truth.assign(**truth[amounts].mask(turn % FOLDS == fold))
        with TemporaryDirectory() as folder:
            gappy.rename_axis("time").to_csv(path := Path(folder, "gappy.csv"))
            result = kerasimpute.run(path)
            totals = result.totals("week", sum=amounts)
            filled = result.to_frame().set_index(truth.index)
        for name in amounts:
            written = filled[name].resample("W").sum().to_numpy()
            np.testing.assert_allclose(totals[name], written, atol=1e-6)
            sums = pd.DataFrame(
                {
                    "truth": truth[name].fillna(filled[name]).resample("W").sum().to_numpy(),
                    "fills": written,
                    "lower": totals[f"{name}_lower"],
                    "upper": totals[f"{name}_upper"],
                }
            ).sub(gappy[name].resample("W").sum().to_numpy(), axis=0)
            yield sums[totals[f"{name}_filled"] > 0].round(9).assign(column=name)


def main() -> None:
    folder, rows = Path(sys.argv[1]), []
    meters = pd.read_csv(folder / "trades/flat_meters.csv.gz", index_col=0, parse_dates=True)
    records = {
        "Rain": [(table, ["rain"]) for table in rain_records(folder)],
        "Meters": [(meters[:METER_ROWS], [*meters.columns])],
    }
    for kind, lengths in GAPS.items():
        for length in lengths:
            tables = [pd.concat(weekly(*record, length)) for record in records[kind]]
            weeks = pd.concat(tables, keys=range(len(tables)), names=["record", "week"])
            sums = weeks.groupby(["record", "column"]).sum()
            shares = 100 * sums["fills"] / sums["truth"]
            covered = weeks["truth"].between(weeks["lower"], weeks["upper"]).mean()
            rows.append(
                {
                    "Amount": kind,
                    "Gaps, in rows": length,
                    "Sum of the fills": f"{shares.mean():.0f}%",
                    "Lowest and highest record": f"{shares.min():.0f} to {shares.max():.0f}%",
                    "Weekly intervals that hold": f"{covered:.0%}",
                }
            )
            print(rows[-1], flush=True)
    save(__file__, rows)


if __name__ == "__main__":
    main()
