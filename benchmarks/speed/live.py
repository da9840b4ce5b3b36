"""Live rows a second with a saved model, once each series has a full history."""

from __future__ import annotations

import time

import numpy as np
from tasks import dispatch, read

import kerasimpute

HISTORY_ROWS = 700  # more than the model looks back or ahead
TIMED_ROWS = 1280  # of each series, so that backtests take their usual share


def rows(data: str, model: str, series: str, delay: str) -> dict[str, float]:
    """The series are stretches of one table, and a row of each is pushed at a time."""
    table, count = read(data), int(series)
    length = min(HISTORY_ROWS + TIMED_ROWS, len(table))
    timed = min(TIMED_ROWS, length)
    values = table.to_numpy()
    starts = np.linspace(0, len(values) - length, count).astype(int)
    imputer = kerasimpute.load(model, series="series")
    live = imputer.stream(delay=None if delay == "default" else int(delay))
    seconds = cpu = 0.0
    for row in range(length):
        tick = [
            {"series": at, "time": table.index[row], **dict(zip(table, cells, strict=True))}
            for at, cells in enumerate(values[starts + row].tolist())
        ]
        start, cpu_start = time.perf_counter(), time.process_time()
        live.push_many(tick)
        if row >= length - timed:
            seconds += time.perf_counter() - start
            cpu += time.process_time() - cpu_start
    return {"seconds": seconds / timed / count, "cpu_seconds": cpu / timed / count}


if __name__ == "__main__":
    dispatch(rows)
