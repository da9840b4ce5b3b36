"""The one filling pipeline: a panel goes through a predictor a window at a time."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from kerasimpute.backtest.fallback import review_sample
from kerasimpute.core.panel import Fills, Panel, Rows
from kerasimpute.core.parallel import in_parallel
from kerasimpute.core.predictor import Predictor, Progress
from kerasimpute.core.rows import new_rows, with_width
from kerasimpute.core.rules import Rules
from kerasimpute.methods.cross_series import CrossSeries
from kerasimpute.pipeline.counts import FillCounts
from kerasimpute.pipeline.filler import Estimate, Filler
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

MAX_THREADS, CELLS_AT_ONCE = 8, 2_000_000
Watch = Callable[[Batch, Estimate], None]  # is shown each window that had gaps, on any thread


def fill_panel(
    panel: Panel,
    predictor: Predictor,
    rules: Rules,
    progress: Progress | None = None,
    *,
    just_fitted: bool = False,
    watcher: Callable[[Panel, Filler], Watch] | None = None,
) -> tuple[Fills, FillCounts]:
    """Fill every series' gaps as the rules allow. `progress` is given the share that is done.

    The predictor is first checked on the panel, unless it was `just_fitted` to it and measured.
    """
    width = len(panel.columns)
    if isinstance(predictor, CrossSeries):
        panel, predictor = predictor.widened(panel), predictor.inner
    filler = Filler(predictor, rules, panel.columns, panel.step, panel.context)
    if not (just_fitted and predictor.metadata.held_out):
        filler = filler.reviewed(review_sample(panel, len(predictor.metadata.columns)))
    fit_in_memory = CELLS_AT_ONCE // (window_rows(filler.metadata) * len(filler.metadata.columns))
    threads = min(MAX_THREADS, fit_in_memory)
    batches, watch = whole_series(panel, filler), watcher(panel, filler) if watcher else None
    outputs, counts = fill_batches(panel, filler, batches, threads, progress, watch)
    if width < len(panel.columns):
        outputs = [with_width(output, width) for output in outputs]
    return replace(filler.as_fills(outputs), limits=filler.limits[:width]), counts


def whole_series(panel: Panel, filler: Filler) -> Iterator[Batch]:
    """Every window of the panel. Short series go with others of their length, and never padded."""
    size = window_rows(filler.metadata)
    for starts, length in by_length(panel.edges):
        if length <= size:
            yield from short_series(starts, length, size, len(filler.metadata.columns))
            continue
        for start in starts:
            series = stretches(panel.values, range(start, start + length), size, 0, filler.places)
            yield from ((window, [start]) for window in plan_windows(list(series), filler.metadata))


def fill_batches(
    panel: Panel,
    filler: Filler,
    batches: Iterable[Batch],
    threads: int,
    progress: Progress | None = None,
    watch: Watch | None = None,
) -> tuple[list[Rows], FillCounts]:
    """What `Filler.fill` makes of these windows, each in its place among the panel's rows."""

    def fill(batch: Batch) -> tuple[Batch, tuple[list[np.ndarray], FillCounts]]:
        clock = None if panel.clock is None else gather(panel.clock, batch)
        due = None if panel.due is None else gather(panel.due, batch)
        values = gather(panel.values, batch)
        return batch, filler.fill(batch[0], values, clock, watch and partial(watch, batch), due)

    length, done = len(panel.values), 0
    outputs = [new_rows(length, len(panel.columns)) for _ in range(filler.outputs)]
    counts = FillCounts(unmodelled=filler.unmodelled)
    for batch, (parts, done_here) in in_parallel(fill, batches, threads):
        for output, part in zip(outputs, parts, strict=True):
            scatter(output, batch, part)
        counts.add(done_here)
        done += len(batch[1]) * len(batch[0].core)
        if progress:
            progress(done / length)
    return outputs, counts
