"""Filling windows on a Dask cluster. Reading, judging and writing stay in this process."""

from __future__ import annotations

import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from kerasimpute.errors import DataError, MissingDependencyError
from kerasimpute.pipeline.batches import Mapper

CONNECT_SECONDS = 10  # a scheduler that is up answers at once; Dask's own default is 30
TASKS_PER_THREAD = 2  # one being filled and one waiting, so that no thread idles between them
MAX_TASKS = 256  # in flight; bounds this process's memory, however large the cluster is


@contextmanager
def cluster(address: str | None = None) -> Iterator[Mapper | None]:
    """Maps on the scheduler at `address`, or else as `current_mapper` does."""
    if not address:
        yield current_mapper()
        return
    with _connect(address) as client:
        yield partial(_map, client)


def current_mapper() -> Mapper | None:
    """Maps on the current Dask client. None if there is none, which means on threads."""
    if "distributed" not in sys.modules:  # so no client was made, and the import would be slow
        return None
    from distributed import Client

    try:
        return partial(_map, Client.current())
    except ValueError:
        return None


def _connect(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError:
        raise MissingDependencyError(
            'filling on a cluster needs Dask; run `pip install "kerasimpute[dask]"`'
        ) from None
    try:
        return Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise DataError(
            f"no Dask scheduler answers at {address} ({error}); "
            "give the address that `dask scheduler` prints"
        ) from None


def _map(client: Any, function: Callable[[Any], Any], items: Iterable[Any]) -> Iterator[Any]:
    """`map` on the client's workers, in order, with few items in flight."""
    import cloudpickle

    # The function holds the model, so it is sent once. It is a task and is not scattered,
    # because Dask can run a task again when its worker dies, while scattered data would be lost.
    shared = client.submit(cloudpickle.loads, cloudpickle.dumps(function), pure=False)
    running: deque[Any] = deque()
    try:
        for item in items:
            running.append(client.submit(_fill_window, shared, item, pure=False))
            if len(running) >= _task_limit(client):
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
    finally:
        client.cancel([shared, *running])


def _task_limit(client: Any) -> int:
    """It is asked again for each item, since workers come and go."""
    threads = sum(client.nthreads().values())
    return min(TASKS_PER_THREAD * max(threads, 1), MAX_TASKS)


def _fill_window(function: Callable[[Any], Any], item: Any) -> Any:
    """Dask's dashboard shows the tasks under this name."""
    return function(item)
