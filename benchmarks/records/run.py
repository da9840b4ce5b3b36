"""Bridge's MAE on the windows from prepare.py, beside the published records."""

from __future__ import annotations

import argparse
from pathlib import Path

import numpy as np
import pandas as pd

from kerasimpute.core.gaps import interpolate
from kerasimpute.models import Bridge

# Linear interpolation and the best model in TSI-Bench (Du et al., 2024), and HELIX (2026).
PUBLISHED = pd.DataFrame(
    [
        [0.197, 0.144, 0.123],
        [0.267, 0.223, 0.188],
        [0.616, 0.507, 0.411],
        [0.722, 0.558, 0.487],
        [0.527, 0.401, 0.352],
    ],
    index=["points10", "points50", "points90", "runs", "blocks"],
    columns=["published linear", "TSI-Bench", "HELIX"],
)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("windows", type=Path, help="the file that prepare.py wrote")
    parser.add_argument("patterns", nargs="*", default=list(PUBLISHED.index))
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--effort", type=float, default=1.0)
    parser.add_argument("--part", choices=["valid", "test"], default="test")
    parser.add_argument("--output", type=Path, default=Path(__file__).with_name("results.csv"))
    options = parser.parse_args()
    windows, rows = np.load(options.windows), []
    for seed in range(options.seeds):
        for pattern in options.patterns:
            learnt, gappy = (
                windows[f"{part}/{pattern}/{seed}"] for part in ("train", options.part)
            )
            model = Bridge(seed=seed, effort=options.effort)
            model.fit(learnt, verbose=0)
            fills = {"linear": np.nan_to_num(interpolate(gappy)), "bridge": model.fill(gappy)[0]}
            errors = {
                name: np.abs(filled - windows[options.part])[np.isnan(gappy)].mean().round(4)
                for name, filled in fills.items()
            }
            rows.append({"pattern": pattern, "seed": seed, **errors})
            pd.DataFrame(rows).to_csv(options.output, index=False)
    means = pd.DataFrame(rows).groupby("pattern", sort=False)[["linear", "bridge"]].mean()
    print(means.join(PUBLISHED).round(3))


if __name__ == "__main__":
    main()
