"""Score the default on the trades' cases. Those that are already in the results are skipped."""

from __future__ import annotations

import argparse
import time
from itertools import product
from pathlib import Path

from benchmarks.results import append, finished
from benchmarks.scoreboard.run import fill
from benchmarks.trades import cases
from kerasimpute.methods.registry import DEFAULT_METHOD

RESULTS = Path(__file__).with_name("results.csv")


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder of tables")
    parser.add_argument("--kinds", nargs="+", choices=cases.KINDS, default=cases.KINDS)
    parser.add_argument("--tables", nargs="+", default=list(cases.SOURCES.index))
    parser.add_argument("--salt", default="", help="any text, to hide other cells")
    parser.add_argument("--output", type=Path, default=RESULTS)
    options = parser.parse_args(arguments)
    done = finished(options.output, ["kind", "table"])
    for kind, name in product(options.kinds, options.tables):
        if (kind, name) in done:
            continue
        case, start = cases.build(kind, name, options.data, options.salt), time.process_time()
        filled, lower, upper = fill(case, DEFAULT_METHOD, effort=1.0, seed=0)
        scores = {
            "error": cases.error(case, filled),
            "coverage": case.covered(lower, upper).mean(),
            "cpu_seconds": round(time.process_time() - start, 1),
        }
        append(options.output, {"kind": kind, "table": name} | scores)


if __name__ == "__main__":
    main()
