"""The one filling pipeline: a panel goes through a predictor a window at a time."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

import numpy as np

from kerasimpute.core.panel import Fills, Panel, Rows
from kerasimpute.core.parallel import in_parallel
from kerasimpute.core.predictor import Predictor, Progress
from kerasimpute.core.rows import new_rows
from kerasimpute.pipeline.counts import FillCounts
from kerasimpute.pipeline.filler import Filler
from kerasimpute.pipeline.rules import Rules
from kerasimpute.pipeline.windows import Window, plan_windows, stretches, window_rows

# One window of some series of equal length, with the panel row at which each series starts.
Batch = tuple[Window, list[int]]
MAX_THREADS, CELLS_AT_ONCE = 8, 2_000_000


def fill_panel(
    panel: Panel, predictor: Predictor, rules: Rules, progress: Progress | None = None
) -> tuple[Fills, FillCounts]:
    """Fill every series' gaps as the rules allow. `progress` is given the share that is done."""
    filler = Filler(predictor, rules, panel.columns, panel.step, panel.context)
    fit_in_memory = CELLS_AT_ONCE // (window_rows(filler.metadata) * len(filler.metadata.columns))
    threads = min(MAX_THREADS, fit_in_memory)
    outputs, counts = fill_batches(panel, filler, whole_series(panel, filler), threads, progress)
    return filler.as_fills(outputs), counts


def whole_series(panel: Panel, filler: Filler) -> Iterator[Batch]:
    """Every window of the panel. Short series go with others of their length, and never padded."""
    size, lengths = window_rows(filler.metadata), np.diff(panel.edges)
    for length in np.unique(lengths[lengths > 0]).tolist():
        starts = panel.edges[:-1][lengths == length].tolist()
        if length <= size:
            window, together = Window.whole(length, len(filler.metadata.columns)), size // length
            for first in range(0, len(starts), together):
                yield window, starts[first : first + together]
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
) -> tuple[list[Rows], FillCounts]:
    """What `Filler.fill` makes of these windows, each in its place among the panel's rows."""

    def fill(batch: Batch) -> tuple[Batch, tuple[list[np.ndarray], FillCounts]]:
        clock = None if panel.clock is None else _gather(panel.clock, batch)
        return batch, filler.fill(batch[0], _gather(panel.values, batch), clock)

    length, done = len(panel.values), 0
    outputs = [new_rows(length, len(panel.columns)) for _ in range(filler.outputs)]
    counts = FillCounts(unmodelled=filler.unmodelled)
    for (window, starts), (parts, done_here) in in_parallel(fill, batches, threads):
        for output, part in zip(outputs, parts, strict=True):
            for start, rows in zip(starts, part, strict=True):
                output[start + window.core.start : start + window.core.stop] = rows
        counts.add(done_here)
        done += len(starts) * len(window.core)
        if progress:
            progress(done / length)
    return outputs, counts


def _gather(rows: Rows, batch: Batch) -> np.ndarray:
    window, starts = batch
    return np.stack([rows[at + window.seen.start : at + window.seen.stop] for at in starts])
