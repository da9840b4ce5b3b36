"""Checks a model against the readings at hand, on a sample of bounded size."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from kerasimpute.backtest.masks import random_runs
from kerasimpute.core.limits import wrap
from kerasimpute.core.metadata import COVERAGE
from kerasimpute.core.panel import Panel
from kerasimpute.core.parallel import in_pieces
from kerasimpute.core.predictor import Predictor
from kerasimpute.core.sampling import take_blocks
from kerasimpute.pipeline.filler import Filler
from kerasimpute.pipeline.model_columns import SHORT_GAP, Columns
from kerasimpute.pipeline.transform import Transform, encode
from kerasimpute.pipeline.windows import Window, blocks, gather

REVIEW_CELLS, BLOCK_ROWS, MOST_BLOCKS = 60_000, 384, 16
FEWEST_ROWS, ENOUGH_ROWS, MOST_REPEATS = 32, 16_000, 8
FEWEST_GAPS = 5
FAR_OFF = np.array([[4.0], [10.0]])  # times the line's error, in short and long gaps
MOST_WIDENING = 20.0


def backtested(filler: Filler, panel: Panel) -> Filler:
    """A filler that has tested its model on a sample of a judged panel."""
    predictor, columns = filler.predictor, filler.columns
    sample = take_blocks(panel, _sample_rows(len(panel.values), len(columns.profiles)))
    if len(sample.values) < FEWEST_ROWS:
        return filler
    valid = sample.valid()[:, filler.places]
    sample = Panel(filler.metadata.columns, valid, sample.edges, sample.series, sample.clock)
    parts = _masked_errors(columns, predictor, sample)
    group, gap, *errors = map(np.concatenate, zip(*parts, strict=True))
    factor = predictor.metadata.interval_factor(COVERAGE)
    usual = _line_errors(columns, sample, valid)
    return filler.with_columns(
        _judged(columns, group, np.cumsum(gap) - 1, np.array(errors), usual, factor)
    )


def _sample_rows(length: int, width: int) -> list[range]:
    rows = max(REVIEW_CELLS // width, BLOCK_ROWS)
    count = 1 if length <= rows else min(rows // BLOCK_ROWS, MOST_BLOCKS)
    size = min(rows // count, length)
    starts = ((np.arange(count) + 0.5) * length / count - size / 2).astype(int).tolist()
    return [range(start, start + size) for start in starts]


def _masked_errors(
    columns: Columns, predictor: Predictor, sample: Panel
) -> Iterator[tuple[np.ndarray, ...]]:
    """For each hidden cell: its group (class of gap, and column), whether it opens a gap, and the
    error and spread of the model, then of the line.
    """
    rng, rows, width = np.random.default_rng(0), len(sample.values), len(sample.columns)
    repeats = int(np.clip(min(ENOUGH_ROWS // rows, REVIEW_CELLS // width // rows), 1, MOST_REPEATS))
    lined = replace(columns, fallback=np.ones_like(columns.fallback))
    for batch in blocks(sample):
        truth = np.tile(gather(sample.values, batch), (repeats, 1, 1))
        clock = None if sample.clock is None else np.tile(gather(sample.clock, batch), (repeats, 1))
        hidden = random_runs(truth.shape, 0.1, min(48, truth.shape[1] // 4), rng)
        shown = np.where(hidden | (rng.random(truth.shape) < 0.05), np.nan, truth)
        transform = Transform(columns, Window.whole(truth.shape[1], width), shown, clock)
        inputs = [transform.inputs] if clock is None else [transform.inputs, clock]
        inferred, gaps = in_pieces(predictor.infer, *inputs), transform.gaps
        scored = np.isnan(shown[gaps.cells]) & np.isfinite(truth[gaps.cells] + gaps.length)
        results = []
        for transform.columns in (columns, lined if columns.learnt else columns):
            output = transform.postprocess(inferred["filled"], inferred["spread"])
            error = output.fills - truth[gaps.cells]
            error = np.where(columns.circular[gaps.column], wrap(error), error)
            # In the model's scale, so that the largest series does not speak for all.
            results += [
                (part * transform.gain[gaps.series])[scored] for part in (error, output.spread)
            ]
        group = (gaps.length > SHORT_GAP) * width + gaps.column
        yield group[scored], np.diff(gaps.number[scored], prepend=-1) > 0, *results


def _line_errors(columns: Columns, sample: Panel, valid: np.ndarray) -> np.ndarray:
    """`[short or long gaps, column]`: the line's mean squared error over all the readings."""
    squares, counts = np.zeros((2, *columns.fallback.shape))
    for batch in blocks(sample):
        values = gather(valid, batch)
        values *= encode(values, columns.profiles)[1].reshape(len(values), 1, -1)
        for size, reach in enumerate((1, SHORT_GAP)):
            moves = values[:, reach:] - values[:, :-reach]
            moves = np.where(columns.circular, wrap(moves), moves)
            errors = (moves[:, reach:] - moves[:, :-reach]) / 2
            squares[size] += np.nansum(errors**2, axis=(0, 1))
            counts[size] += np.isfinite(errors).sum(axis=(0, 1))
    return squares / counts.clip(1)


def _judged(
    columns: Columns,
    group: np.ndarray,
    gap: np.ndarray,
    results: np.ndarray,
    usual: np.ndarray,
    factor: float,
) -> Columns:
    """Where the model is lost, and where its interval is too narrow. A gap is one observation."""
    shape, of_gap = columns.fallback.shape, group[np.diff(gap, prepend=-1) > 0]

    def total(by_gap: np.ndarray | None) -> np.ndarray:
        return np.bincount(of_gap, by_gap, columns.fallback.size).reshape(shape)

    # Each gap counts by its root error, or one storm would decide.
    model, line = (np.sqrt(np.bincount(gap, errors**2)) for errors in results[::2])
    gaps, excess = total(None), total(model - line)
    noise = np.sqrt(np.maximum(total((model - line) ** 2) - excess**2 / gaps.clip(1), 0))
    # The hidden cells may have missed the rare events, in which the model makes good its losses.
    expected = np.maximum(total(line**2), total(np.bincount(gap)) * usual)
    worse = (gaps >= FEWEST_GAPS) & (excess > 1.5 * noise) & (total(model**2) > 1.15 * expected)
    # Nothing makes up for fills that are far off at all quiet times.
    worse |= (gaps >= FEWEST_GAPS) & (excess > 2 * noise) & (total(model) > FAR_OFF * total(line))
    # The class with too few gaps to tell follows the other, unless the model does better in it.
    far_worse = (worse & (total(model) > 1.5 * total(line))).any(axis=0)
    fallback = columns.fallback | worse | ((far_worse | (columns.states)) & (excess >= 0))
    fallback &= columns.learnt

    errors, spread = np.where(fallback.ravel()[group], results[2:], results[:2])
    unsure = spread > 0
    misses, group = np.abs(errors[unsure]) / (factor * spread[unsure]), group[unsure]
    cells = np.bincount(group, minlength=fallback.size)
    covered = np.bincount(group, misses <= 1, fallback.size) / cells.clip(1)
    chance = np.where(fallback, 0, 1.5 * np.sqrt(COVERAGE * (1 - COVERAGE) / gaps.clip(1))).ravel()
    widening = np.ones(fallback.size)
    for one in np.flatnonzero(
        (covered < COVERAGE - chance) & (gaps.ravel() >= FEWEST_GAPS) & (cells > 0)
    ):
        widening[one] = np.quantile(misses[group == one], COVERAGE, method="higher")
    return replace(
        columns, fallback=fallback, widening=widening.clip(1, MOST_WIDENING).reshape(shape)
    )
