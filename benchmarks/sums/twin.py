"""The mean wind speed of a month in which one cup was out, while its twin was read.

python -m benchmarks.sums.twin FOLDER
"""

from __future__ import annotations

import sys
from pathlib import Path

import numpy as np
import pandas as pd

import kerasimpute
from benchmarks.results import save

TWINS = {"spd80mn": "spd80ms", "spd60ms": "spd60mn", "spd40mn": "spd40ms"}


def main() -> None:
    path = Path(sys.argv[1], "trades/wind_mast.csv.gz")
    truth, rows = pd.read_csv(path, index_col=0, parse_dates=True), []
    for cup, twin in TWINS.items():
        for at, month in enumerate(truth.index.month.unique()):
            hidden = truth.index.month == month
            gappy = truth.assign(**{cup: truth[cup].mask(hidden)})
            found = kerasimpute.totals(gappy, "month", mean=cup).iloc[at]
            pairs, mean = gappy[[twin, cup]].dropna(), truth[cup][hidden].mean()
            line = np.polyfit(pairs[twin], pairs[cup], 1)
            ends = {end: found[cup + end] - mean for end in ("", "_lower", "_upper")}
            rows.append(ends | {"twin": np.polyval(line, truth[twin][hidden].mean()) - mean})
            print(cup, month, pd.Series(rows[-1]).round(3).to_dict(), flush=True)
    errors = pd.DataFrame(rows)
    inside = (errors["_lower"] <= 0) & (errors["_upper"] >= 0)
    summary = {
        "Months": len(errors),
        "RMSE of the mean": f"{np.sqrt(np.mean(errors[''] ** 2)):.3f}",
        "Largest error": f"{errors[''].abs().max():.3f}",
        "RMSE of a regression on the twin": f"{np.sqrt(np.mean(errors['twin'] ** 2)):.3f}",
        "Intervals that hold": int(inside.sum()),
    }
    save(__file__, [summary])


if __name__ == "__main__":
    main()
