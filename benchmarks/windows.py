"""How far fills in windows are from those of one call to the model on the whole of etth1.

python -m benchmarks.windows FOLDER
"""

from __future__ import annotations

import sys
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.results import save
from kerasimpute import Imputer
from kerasimpute.pipeline import windows

LONG_GAP = slice(4000, 14_000)


def main() -> None:
    table = pd.read_csv(Path(sys.argv[1]) / "etth1.csv.gz", index_col="time", parse_dates=True)
    scattered = table.mask(np.random.default_rng(0).random(table.shape) < 0.3)
    one, every = table.copy(), table.copy()
    one.iloc[LONG_GAP, 0] = every.iloc[LONG_GAP] = np.nan
    imputer, usual, rows = Imputer(interval=0.9).fit(scattered), windows.WINDOW_CELLS, []
    for name, gappy in {
        "30% of the cells, scattered": scattered,
        "one column for 10,000 rows": one,
        "every column for 10,000 rows": every,
    }.items():
        windows.WINDOW_CELLS = usual
        in_windows = imputer.transform(gappy)[table.columns].to_numpy()
        windows.WINDOW_CELLS = table.size
        whole = imputer.transform(gappy)
        lower, filled, upper = (
            whole[table.columns + end].to_numpy() for end in ("_lower", "", "_upper")
        )
        apart = (in_windows - filled) / np.where(gappy.isna(), upper - lower, np.nan)
        rows.append({"Gaps": name, "RMS difference": f"{np.sqrt(np.nanmean(apart**2)):.0%}"})
    save(__file__, rows)


if __name__ == "__main__":
    main()
