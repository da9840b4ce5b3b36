"""The one filling pipeline: a panel goes through a predictor a window at a time."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import groupby
from typing import Any

from kerasimpute.core.panel import Fills, Panel
from kerasimpute.core.parallel import in_parallel
from kerasimpute.core.predictor import Progress
from kerasimpute.core.relations import Register
from kerasimpute.core.rows import new_rows
from kerasimpute.pipeline.counts import FillCounts
from kerasimpute.pipeline.filler import Estimate, Filler, Part
from kerasimpute.pipeline.relations.registers import Anchors, find_anchors
from kerasimpute.pipeline.windows import (
    Batch,
    by_length,
    gather,
    plan_windows,
    scatter,
    short_series,
    stretches,
    window_rows,
)

MAX_THREADS = 8  # beyond these, the Python between the model's calls is the limit
CELLS_AT_ONCE = 2_000_000  # in the windows of all threads, so that a wide table fits in memory

Watch = Callable[[Batch, Estimate], None]  # is shown each window that had gaps, on any thread
# Works as `map` does, on threads or on a cluster, and holds only a few items at a time.
Mapper = Callable[[Callable[[Any], Any], Iterable[Any]], Iterator[Any]]


def fill_windows(
    panel: Panel,
    filler: Filler,
    progress: Progress | None = None,
    watch: Watch | None = None,
    mapper: Mapper | None = None,
    given: Fills | None = None,
) -> tuple[Fills, FillCounts]:
    """Fill every window of a judged panel. `progress` is given the share that is done."""
    window_cells = window_rows(filler.metadata, len(panel.values)) * len(filler.metadata.columns)
    threads = min(MAX_THREADS, CELLS_AT_ONCE // window_cells)
    batches = list(whole_series(panel, filler))
    jobs = zip(batches, _anchors(panel, filler, batches), strict=True)
    if mapper and not watch:  # a watcher gathers its results in this process
        results = mapper(filler.fill, (_part(panel, *job, given) for job in jobs))
    else:
        results = in_parallel(
            lambda job: filler.fill(_part(panel, *job, given), watch and partial(watch, job[0])),
            jobs,
            threads,
        )
    length, done, counts, whole = len(panel.values), 0, FillCounts(), None
    for batch, (fills, counted) in zip(batches, results, strict=True):
        whole = whole or fills.map(lambda array: new_rows(length, array.shape[-1], array.dtype))
        for name, array in fills.arrays.items():
            scatter(whole.arrays[name], batch, array)
        counts.add(counted)
        done += len(batch[1]) * len(batch[0].core)
        if progress:
            progress(done / length)
    assert whole, "a table has at least one row"
    return whole, counts


def _part(
    panel: Panel, batch: Batch, anchors: dict[Register, Anchors], given: Fills | None
) -> Part:
    clock, faults, due, blanks = (
        None if rows is None else gather(rows, batch)
        for rows in (panel.clock, panel.faults, panel.due, panel.blanks)
    )
    given = given and given.map(lambda rows: gather(rows, batch))
    return Part(batch[0], gather(panel.values, batch), clock, faults, due, blanks, anchors, given)


def _anchors(
    panel: Panel, filler: Filler, batches: Sequence[Batch]
) -> Iterator[dict[Register, Anchors]]:
    """For each batch, the registers' readings in the other windows of its series."""
    has_registers = any(isinstance(one, Register) for one in filler.relations)
    for start, group in groupby(batches, lambda batch: batch[1][0]):
        cores = [slice(start + one.core.start, start + one.core.stop) for one, _ in group]
        if has_registers and len(cores) > 1:
            yield from find_anchors(filler.relations, panel.columns, map(panel.valid, cores))
        else:
            yield from ({} for _ in cores)


def whole_series(panel: Panel, filler: Filler) -> Iterator[Batch]:
    """Every window of the panel. Short series go with others of their length, and never padded."""
    for starts, length in by_length(panel.edges):
        size = window_rows(filler.metadata, length)
        if length <= size:
            together = window_rows(filler.metadata, length * len(starts))
            yield from short_series(starts, length, together, len(filler.metadata.columns))
            continue
        for start in starts:
            rows = range(start, start + length)
            series = stretches(panel, rows, size, filler.places, filler.rules.clean)
            yield from ((window, [start]) for window in plan_windows(list(series), filler.metadata))
