"""Work on threads. NumPy, Arrow, TensorFlow and onnxruntime all let other threads run."""

from __future__ import annotations

import math
import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ContextDecorator
from functools import cached_property
from threading import Lock
from typing import Any, TypeVar

import numpy as np
from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Result = TypeVar("Result")
CELLS_AT_ONCE = 50_000  # in one piece, so that a model's features for it stay in the cache


def available_cores() -> int:
    """The cores that this process may use, which can be fewer than the machine has."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class _OneBlasThread(ContextDecorator):
    """NumPy's own threads wait busily, and would take the cores from ours: a third of a fit's time.

    The limit is the whole process's, so it is lifted only when the last job that set it ends.
    """

    def __init__(self) -> None:
        self._lock, self._jobs = Lock(), 0

    @cached_property
    def _controller(self) -> ThreadpoolController:
        return ThreadpoolController()  # it searches the loaded libraries, which is slow

    def __enter__(self) -> None:
        with self._lock:
            if not self._jobs:
                self._limit = self._controller.limit(limits=1, user_api="blas")
            self._jobs += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._jobs -= 1
            if not self._jobs:
                self._limit.restore_original_limits()


one_blas_thread = _OneBlasThread()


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


def mapper_for(cells: int) -> Callable[..., Iterator[Any]]:
    """`in_parallel` for work on so many cells, or `map` if they are not worth starting threads."""
    return in_parallel if cells > CELLS_AT_ONCE else map


def split(*arrays: np.ndarray) -> Iterator[tuple[np.ndarray, ...]]:
    """`[batch, time, …]` arrays in an even number of pieces, of a few series each."""
    count = min(len(arrays[0]), 2 * math.ceil(arrays[0].size / (2 * CELLS_AT_ONCE)))
    return zip(*(np.array_split(array, count) for array in arrays), strict=True)


def in_pieces(function: Callable[..., Any], *arrays: np.ndarray) -> Any:
    """`function` of all the series, worked out a piece at a time on several cores."""
    if len(arrays[0]) == 1:  # starting a thread would take as long as a live row
        return function(*arrays)
    return _joined(list(in_parallel(lambda piece: function(*piece), split(*arrays))))


def _joined(parts: list[Any]) -> Any:
    """Arrays end to end, also inside dicts and tuples."""
    first = parts[0]
    if isinstance(first, dict):
        return {name: _joined([part[name] for part in parts]) for name in first}
    if isinstance(first, tuple):
        fields = [_joined(list(field)) for field in zip(*parts, strict=True)]
        return getattr(first, "_make", tuple)(fields)
    return np.concatenate(parts)
