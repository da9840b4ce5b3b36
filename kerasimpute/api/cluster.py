"""Filling windows on a Dask cluster."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from kerasimpute.pipeline.batches import Mapper


@contextmanager
def cluster(address: str | None = None) -> Iterator[Mapper | None]:
    """Maps on the scheduler at `address`, or on the current client. None if there is neither."""
    if not address and "distributed" not in sys.modules:
        yield None
        return
    from dask.distributed import get_client

    try:
        client = get_client(address)
    except ValueError:
        yield None
    else:
        yield lambda function, items: (client.submit(function, item).result() for item in items)
