"""Score the `kerasimpute` command on the scoreboard: its error, its intervals and its cost.

Each case trains with default settings and fills from the ONNX file. Results are appended as they
come, and cases that are already in the file are skipped.
"""

from __future__ import annotations

import argparse
import importlib
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from kerasimpute.core.gaps import gap_lengths
from kerasimpute.core.limits import FULL_TURN, wrap
from kerasimpute.core.parallel import available_cores
from kerasimpute.methods.runtime import OnnxModel

KEYS = ["method", "effort", "table", "pattern"]
LEVEL, LONG_GAP = 0.9, 4


def command(*arguments: object) -> float:
    start = time.perf_counter()
    done = subprocess.run(
        [sys.executable, "-m", "kerasimpute_cli", *map(str, arguments)],
        capture_output=True,
        text=True,
    )
    if done.returncode:
        raise SystemExit(done.stderr)
    return time.perf_counter() - start


def score(case: Any, method: str, effort: float, folder: Path) -> dict[str, float]:
    train, test, model, out = (folder / name for name in ("a.csv", "b.csv", "m.onnx", "out.csv"))
    case.train.to_csv(train, index=False)
    case.test.to_csv(test, index=False)
    layout = ["--series", "series", "--time", "step"] if "series" in case.train else []
    seconds = command("train", train, "-o", model, "--method", method, "--effort", effort, *layout)
    command("impute", test, "--model", model, "-o", out, "--interval", LEVEL, *layout)
    table = pd.read_csv(out)
    if keys := [name for name in case.test if name not in case.columns]:
        table = case.test[keys].merge(table, on=keys, how="left")
    filled, lower, upper = (
        table[[name + end for name in case.columns]].to_numpy(float)
        for end in ("", "_lower", "_upper")
    )
    rmse, mae = case.errors(filled)
    cost = {"seconds": seconds, "cores": available_cores(), "kilobytes": model.stat().st_size / 1e3}
    angles = [limits.circular for limits in OnnxModel(model).metadata.limits]
    return {"rmse": rmse, "mae": mae, **intervals(case, filled, lower, upper, angles), **cost}


def intervals(
    case: Any, filled: np.ndarray, lower: np.ndarray, upper: np.ndarray, angles: list[bool]
) -> dict[str, float]:
    """The intervals' coverage and width."""
    truth, known = case.truth[case.columns].to_numpy(float), case.test[case.columns].notna()
    hidden = ~known.to_numpy() & ~np.isnan(truth)
    series = case.test["series"].nunique() if "series" in case.test else 1
    lengths = gap_lengths(known.to_numpy().reshape(series, -1, len(angles))).reshape(known.shape)
    across_north = lower > upper
    above, below = truth >= lower, truth <= upper
    covered = np.where(across_north, above | below, above & below)
    scale = pd.concat([case.train, case.test])[case.columns].std().to_numpy()
    errors = np.abs(np.where(angles, wrap(filled - truth), filled - truth)) / scale
    width = ((upper - lower + FULL_TURN * across_north) / scale)[hidden].mean()
    coverage = covered[hidden].mean()
    # Constant widths, chosen with hindsight to cover as much: one for each column, and one for all.
    by_column = [
        np.quantile(error[cells], inside[cells].mean()) if cells.any() else 0
        for error, cells, inside in zip(errors.T, hidden.T, covered.T, strict=True)
    ]
    return {
        "coverage": coverage,
        "short_coverage": covered[hidden & (lengths < LONG_GAP)].mean(),
        "long_coverage": covered[hidden & (lengths >= LONG_GAP)].mean(),
        "width_by_column": width / 2 / np.average(by_column, weights=hidden.sum(axis=0)),
        "width_pooled": width / 2 / np.quantile(errors[hidden], coverage),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*")
    parser.add_argument("--scoreboard", type=Path, required=True, help="the folder of cases.py")
    parser.add_argument("--data", type=Path, required=True, help="the folder of tables")
    parser.add_argument("--pattern", action="append")
    parser.add_argument("--method", default="bridge")
    parser.add_argument("--effort", type=float, default=1.0)
    parser.add_argument("--output", type=Path, default=Path(__file__).with_name("results.csv"))
    options = parser.parse_args()
    sys.path.append(str(options.scoreboard))
    cases = importlib.import_module("cases")
    for table in options.tables or pd.read_csv(options.scoreboard / "peers.csv")["table"].unique():
        for pattern in options.pattern or cases.PATTERNS:
            key = [options.method, options.effort, table, pattern]
            resumed = options.output.exists()
            if resumed and key in pd.read_csv(options.output)[KEYS].to_numpy().tolist():
                continue
            with tempfile.TemporaryDirectory() as folder:
                case = cases.build(table, pattern, options.data)
                scores = score(case, options.method, options.effort, Path(folder))
            row = pd.DataFrame([dict(zip(KEYS, key, strict=True)) | scores])
            row.to_csv(
                options.output, mode="a", header=not resumed, index=False, float_format="%.4g"
            )


if __name__ == "__main__":
    main()
