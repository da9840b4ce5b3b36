"""What the measured processes share, in both environments."""

from __future__ import annotations

import json
import statistics
import sys
import time
from collections.abc import Callable

import pandas as pd

FILL_CELLS = 2_000_000  # a filling rate is taken on at most this many
# RATAI as it is by default on the small table. BRITS is given the same.
WINDOW, UNITS, BATCH = 7, 48, 64


def read(path: str, cells: int | None = None) -> pd.DataFrame:
    width = pd.read_csv(path, nrows=0).shape[1] - 1
    return pd.read_csv(path, index_col="time", parse_dates=True, nrows=cells and cells // width)


def rate(work: Callable[[], object], cells: int, runs: int = 3) -> dict[str, float]:
    """The median of a few runs, after one to warm up."""
    seconds, cpu = [], []
    for _ in range(runs + 1):
        start, cpu_start = time.perf_counter(), time.process_time()
        work()
        seconds.append(time.perf_counter() - start)
        cpu.append(time.process_time() - cpu_start)
    median = statistics.median(seconds[1:])
    return {
        "seconds": median,
        "cpu_seconds": statistics.median(cpu[1:]),
        "cells_per_s": cells / median,
    }


def dispatch(*tasks: Callable[..., dict | None]) -> None:
    """Run the task that the command line names, and print its result as JSON."""
    name, *arguments = sys.argv[1:]
    print(json.dumps({task.__name__: task for task in tasks}[name](*arguments) or {}))
