"""Work on threads. NumPy, Arrow, TensorFlow and onnxruntime all let other threads run."""

from __future__ import annotations

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


def available_cores() -> int:
    """The cores that this process may use, which can be fewer than the machine has."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def in_parallel(
    function: Callable[[Item], Result], items: Iterable[Item], most_threads: int = 4
) -> Iterator[Result]:
    """`map`, on a thread for each core. Only a few items are in memory at once."""
    threads = max(1, min(available_cores(), most_threads))
    running: deque[Future[Result]] = deque()
    pool = ThreadPoolExecutor(threads)
    try:
        for item in items:
            running.append(pool.submit(function, item))
            if len(running) > 2 * threads:
                yield running.popleft().result()
        yield from (job.result() for job in running)
    finally:
        pool.shutdown(cancel_futures=True)
