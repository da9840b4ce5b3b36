"""Time kerasimpute beside PyPOTS, in one run. docs/speed.md says what each job measures.

Each result is printed and appended to the CSV file as it comes. It needs Linux or macOS.
"""

from __future__ import annotations

import argparse
import tempfile
from pathlib import Path

from bench import Bench

TABLES = ("small", "wide", "long")
STARTUP_RUNS = 5
SCALING = {
    "rows": ("tenth", "long"),
    "series": ("few_series", "many_series"),
    "columns": ("few_columns", "many_columns"),
}


def learn(bench: Bench) -> None:
    """Raw file to filled file, training included."""
    for table in ("small", "wide"):
        data, out = bench.table(table), bench.work / "filled.csv"
        if table == "small":
            timing = bench.cli("impute", data, "-o", out, *bench.effort)
            bench.record(table, "kerasimpute CLI", timing | bench.error(table, out))
        timing = bench.ours("learn", data, out, bench.work / f"{table}.onnx", bench.effort[1])
        bench.record(table, "kerasimpute Python", timing | bench.error(table, out))
    peer = bench.work / "small.pickle"
    timing = bench.theirs("learn", bench.table("small"), out, peer, bench.peer_seconds)
    bench.record("small", "SAITS", timing | bench.error("small", out))
    timing = bench.cli("train", bench.table("long"), "-o", bench.work / "long.onnx", *bench.effort)
    bench.record("long", "kerasimpute CLI, train only", timing)


def fill(bench: Bench) -> None:
    """Cells a second with a trained model."""
    for table in TABLES:
        data, model = bench.table(table), bench.model(table)
        bench.record(table, "onnxruntime", bench.ours("fill_bare", data, model))
        bench.record(table, "kerasimpute Python", bench.ours("fill", data, model))
        if table != "long":  # the `long` job times that one
            bench.record(table, "kerasimpute CLI", bench.impute(table, model))
        bench.record(table, "SAITS", bench.theirs("fill", data))


def startup(bench: Bench) -> None:
    """A whole process that fills 1,000 rows."""
    data, model, peer = bench.table("short"), bench.model("small"), bench.peer("small")
    routes = {
        "kerasimpute CLI": (STARTUP_RUNS, lambda: bench.impute("short", model)),
        "import pandas, onnxruntime": (
            STARTUP_RUNS,
            lambda: bench.python("-c", "import pandas, onnxruntime"),
        ),
        "SAITS": (1, lambda: bench.theirs("fill_file", data, bench.work / "filled.csv", peer)),
    }
    for route, (runs, measure) in routes.items():
        timings = sorted((measure() for _ in range(runs)), key=lambda timing: timing["seconds"])
        bench.record("short", route, timings[runs // 2])


def long(bench: Bench) -> None:
    """CSV to CSV, 5 million rows of 10 columns."""
    data, out = bench.table("long"), bench.work / "filled.csv"
    bench.record("long", "kerasimpute CLI", bench.impute("long", bench.model("long")))
    bench.record("long", "pandas interpolate", bench.ours("interpolate", data, out))


def scaling(bench: Bench) -> None:
    """Ten times the rows, series or columns."""
    for axis, tables in SCALING.items():
        keys = ("--series", "series", "--time", "time") if axis == "series" else ()
        for table in tables:
            model = bench.model(table if axis == "columns" else "long")
            bench.record(table, "kerasimpute CLI", bench.impute(table, model, *keys))


def papers(bench: Bench) -> None:
    """RATAI and CDA beside a BRITS of RATAI's size."""
    data = bench.table("small")
    for route, run in (("RATAI", bench.ours), ("CDA", bench.ours), ("BRITS", bench.theirs)):
        result = run("paper", data, route)
        for stage in ("training", "filling"):
            shared = {"peak_mb": result["peak_mb"], "note": result["note"]}
            bench.record("small", f"{route} {stage}", result[stage] | shared)


JOBS = {job.__name__: job for job in (learn, fill, startup, long, scaling, papers)}


def main() -> None:
    jobs = "\n".join(f"  {name:9}{job.__doc__}" for name, job in JOBS.items())
    parser = argparse.ArgumentParser(
        description=__doc__,
        epilog=f"jobs:\n{jobs}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("jobs", nargs="*", help="by default, all")
    add("--data", type=Path, required=True, help="the folder of etth1.csv.gz and traffic.csv.gz")
    add("--peers", type=Path, required=True, help="the python of benchmarks/peers' environment")
    add("--output", type=Path, default=Path(__file__).with_name("results.csv"))
    add("--work", type=Path, help="a folder that keeps tables and models from run to run")
    add("--peer-seconds", type=float, default=400, help="the limit on SAITS' training")
    add("--quick", action="store_true", help="tiny tables and models, to try the script")
    options = parser.parse_args()
    if unknown := set(options.jobs) - set(JOBS):
        parser.error(f"no such job: {', '.join(sorted(unknown))}")
    with tempfile.TemporaryDirectory() as scratch:
        options.work = options.work or Path(scratch)
        for name in options.jobs or JOBS:
            JOBS[name](Bench(name, options))


if __name__ == "__main__":
    main()
