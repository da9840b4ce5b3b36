"""Score a method of the `kerasimpute` command, or a classic peer, on the scoreboard's cases.

Results are appended as they come, and those that are already in the file are skipped.
"""

from __future__ import annotations

import argparse
import tempfile
import time
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from click.testing import CliRunner

from benchmarks.results import append, finished
from benchmarks.scoreboard import cases, classic
from kerasimpute.methods.registry import BASELINES, DEFAULT_METHOD
from kerasimpute_cli.main import main as cli

RESULTS = Path(__file__).with_name("results.csv")
KEYS = ["method", "effort", "seed", "kind", "case"]
LEVEL = 0.9


def command(*arguments: object) -> None:
    """In this process, so that the imports are paid for once."""
    result = CliRunner().invoke(cli, list(map(str, arguments)), catch_exceptions=False)
    if result.exit_code:
        raise SystemExit(result.output)


def fill(case: cases.Case, method: str, effort: float, seed: int) -> list[np.ndarray]:
    """The command's fills, and the ends of their intervals if the method has any."""
    settings = ["--method", method, "--effort", effort, "--seed", seed]
    layout = ["--series", "series", "--time", "step"] if "series" in case.test else []
    interval = [] if method in BASELINES else ["--interval", LEVEL]
    with tempfile.TemporaryDirectory() as folder:
        train, test, model, out = (Path(folder, n) for n in ("a.csv", "b.csv", "m.onnx", "c.csv"))
        if case.train is not None and method not in BASELINES:
            case.train.to_csv(train, index=False)
            command("train", train, "-o", model, *settings, *layout)
            settings = ["--model", model]
        case.test.to_csv(test, index=False)
        command("impute", test, "-o", out, *interval, *settings, *layout)
        table = pd.read_csv(out)
    if keys := [key for key in cases.KEYS if key in table]:  # it may have put in absent rows
        table = case.test[keys].merge(table, on=keys, how="left")
    ends = ("", "_lower", "_upper") if interval else ("",)
    return [table[[name + end for name in case.columns]].to_numpy(float) for end in ends]


def score(files: list[cases.Case], method: str, effort: float, seed: int) -> dict[str, float]:
    errors, covered, start = [], [], time.process_time()
    for case in files:
        if method in classic.PEERS:
            filled, ends = classic.fill(method, case), []
        else:
            filled, *ends = fill(case, method, effort, seed)
        errors.append(case.errors(filled))
        covered.append(case.covered(*ends) if ends else [np.nan])
    rmse, mae = np.transpose(errors)
    return {
        "rmse": np.sqrt(np.mean(rmse**2)),
        "mae": mae.mean(),
        "coverage": np.concatenate(covered).mean(),
        "cpu_seconds": round(time.process_time() - start, 1),
    }


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder of tables")
    parser.add_argument(
        "--methods",
        nargs="+",
        default=[DEFAULT_METHOD],
        help=f"the command's own, or {', '.join(classic.PEERS)}",
    )
    parser.add_argument("--kinds", nargs="+", help="points, outages, weeks, short or single")
    parser.add_argument("--cases", nargs="+", help="tables, or table:column")
    parser.add_argument("--seeds", nargs="+", type=int, default=[0], help="the command's --seed")
    parser.add_argument("--effort", type=float, default=1.0)
    parser.add_argument("--output", type=Path, default=RESULTS)
    options = parser.parse_args(arguments)
    chosen = [
        (kind, name)
        for kind, name in cases.SPLIT_CASES + cases.WHOLE_CASES
        if kind in (options.kinds or [kind]) and name in (options.cases or [name])
    ]
    if not chosen:
        parser.error("no case is of such a kind and name")
    done = finished(options.output, KEYS)
    for seed, method, (kind, name) in product(options.seeds, options.methods, chosen):
        if (key := (method, options.effort, seed, kind, name)) not in done:
            scores = score(cases.build(kind, name, options.data), method, options.effort, seed)
            append(options.output, dict(zip(KEYS, key, strict=True)) | scores)


if __name__ == "__main__":
    main()
