"""Time kerasimpute beside PyPOTS, in one run. docs/speed.md says what each job measures.

Each result is printed and appended to the CSV file as it comes. It needs Linux or macOS.
"""

from __future__ import annotations

import argparse
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

from bench import HERE, Bench, Result

KEYS = ("--series", "series", "--time", "time")
STARTUP_RUNS, LEARN_RUNS = 5, 3
SCALING = {
    "rows": ("hundredth", "tenth"),
    "series": ("few_series", "many_series"),
    "columns": ("few_columns", "many_columns"),
}
# The table, how many series are cut from it, and the delay.
LIVE = (
    ("small", 1, "default"),
    ("small", 1, "0"),
    ("sparse", 1, "0"),
    ("sparse", 500, "0"),
    ("sparse", 500, "default"),
)


def learn(bench: Bench) -> None:
    """Raw file to filled file, the fit included."""
    out = bench.work / "filled.csv"
    for table in ("tiny", "small", "wide", "many_series"):
        data, keys = bench.table(table), KEYS if table == "many_series" else ()
        routes = {"kerasimpute CLI": partial(bench.cli, "impute", data, "-o", out, *keys)}
        if not keys:
            routes["kerasimpute Python"] = partial(bench.ours, "learn", data, out)
        if table == "small":
            report = "--report", bench.work / "report.html"
            routes["kerasimpute CLI, report"] = partial(routes["kerasimpute CLI"], *report)
        for route, measure in routes.items():
            timing = median(measure, LEARN_RUNS)
            bench.record(table, route, timing | ({} if keys else bench.error(table, out)))
        if table in ("tiny", "small"):
            timing = bench.cli("impute", data, "-o", out, "--method", "bridge", *bench.effort)
            bench.record(table, "kerasimpute CLI, bridge", timing | bench.error(table, out))
    if bench.options.peers:
        peer = bench.work / "small.pickle"
        timing = bench.theirs("learn", bench.table("small"), out, peer, bench.peer_seconds)
        bench.record("small", "SAITS", timing | bench.error("small", out))


def median(measure: Callable[[], Result], runs: int) -> Result:
    return sorted((measure() for _ in range(runs)), key=lambda timing: timing["seconds"])[runs // 2]


def fill(bench: Bench) -> None:
    """Cells a second with a saved model."""
    for table in ("small", "wide", "tenth"):
        data, model = bench.table(table), bench.model(table)
        bench.record(table, "onnxruntime", bench.ours("fill_bare", data, model))
        bench.record(table, "kerasimpute Python", bench.ours("fill", data, model))
        bench.record(table, "kerasimpute CLI", bench.impute(table, model))
        if bench.options.peers:
            bench.record(table, "SAITS", bench.theirs("fill", data))


def startup(bench: Bench) -> None:
    """A whole process that fills 1,000 rows."""
    routes = {
        "kerasimpute CLI": partial(bench.impute, "short", bench.model("small")),
        "import pandas, onnxruntime": partial(bench.python, "-c", "import pandas, onnxruntime"),
    }
    if bench.options.peers:
        files = bench.table("short"), bench.work / "filled.csv", bench.peer("small")
        routes["SAITS"] = partial(bench.theirs, "fill_file", *files)
    for route, measure in routes.items():
        bench.record("short", route, median(measure, STARTUP_RUNS))


def long(bench: Bench) -> None:
    """CSV to CSV, the fit included: 1 and 5 million rows of 10 columns, with 1% missing."""
    for table in ("fifth", "long"):
        data, out = bench.table(table), bench.work / "filled.csv"
        bench.record(table, "kerasimpute CLI", bench.cli("impute", data, "-o", out))
        bench.record(table, "pandas interpolate", bench.ours("interpolate", data, out))


def long_saved(bench: Bench) -> None:
    """The same sizes with a saved model, and 20% missing."""
    for table in ("fifth_gappy", "long_gappy"):
        data, out = bench.table(table), bench.work / "filled.csv"
        bench.record(table, "kerasimpute CLI", bench.impute(table, bench.model("tenth")))
        bench.record(table, "pandas interpolate", bench.ours("interpolate", data, out))


def live(bench: Bench) -> None:
    """Live rows from Python, of one series and of many."""
    for table, series, delay in LIVE:
        files = bench.table(table), bench.model(table)
        count = min(series, 2) if bench.options.quick else series
        result = bench.python(HERE / "live.py", "rows", *files, count, delay)
        bench.record(table, f"{series} series, delay {delay}", result)


def scaling(bench: Bench) -> None:
    """Ten times the rows, series or columns."""
    for axis, tables in SCALING.items():
        keys = KEYS if axis == "series" else ()
        for table in tables:
            model = bench.model(table if axis == "columns" else "tenth")
            bench.record(table, "kerasimpute CLI", bench.impute(table, model, *keys))


def papers(bench: Bench) -> None:
    """RATAI and CDA beside a BRITS of RATAI's size."""
    data = bench.table("small")
    peers = [("BRITS", bench.theirs)] if bench.options.peers else []
    for route, run in (("RATAI", bench.ours), ("CDA", bench.ours), *peers):
        result = run("paper", data, route)
        for stage in ("training", "filling"):
            shared = {"peak_mb": result["peak_mb"], "note": result["note"]}
            bench.record("small", f"{route} {stage}", result[stage] | shared)


JOBS = {
    job.__name__: job for job in (learn, fill, startup, long, long_saved, live, scaling, papers)
}


def main() -> None:
    jobs = "\n".join(f"  {name:11}{job.__doc__}" for name, job in JOBS.items())
    parser = argparse.ArgumentParser(
        description=__doc__,
        epilog=f"jobs:\n{jobs}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("jobs", nargs="*", help="by default, all")
    add("--data", type=Path, required=True, help="the folder of etth1.csv.gz and traffic.csv.gz")
    add("--peers", type=Path, help="the python of benchmarks/peers' environment, to time it too")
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
