"""Backtests a model on the table at hand, in a sample of bounded size.

Where the model is clearly worse than a straight line, the line takes over. Where its intervals
are too narrow, they are widened. Both are decided for each column, in short gaps and in long ones.
An inferred rule that raises a column's error is dropped for it.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from kerasimpute.backtest.bias import with_bias
from kerasimpute.backtest.masks.calibration import backtest_mask
from kerasimpute.backtest.residuals import Residuals, difference, pipeline_residuals
from kerasimpute.backtest.rule_record import rule_record, under_record
from kerasimpute.core.metadata import COVERAGE
from kerasimpute.core.panel import Panel
from kerasimpute.core.sampling import even_blocks, take_blocks
from kerasimpute.pipeline.filler import Filler
from kerasimpute.pipeline.model_columns import SHORT_GAP, Columns, Rule
from kerasimpute.pipeline.transform import encode
from kerasimpute.pipeline.windows import blocks, gather

BACKTEST_CELLS = 60_000  # about one window, so a backtest costs little beside the fill
BLOCK_ROWS = 384  # a block must hold a long gap and the rows that a model reads around it
FEWEST_ROWS = 32  # fewer have no room for a hidden gap and readings around it
ENOUGH_ROWS = 16_000  # a shorter sample is masked several times, to see more gaps
MOST_REPEATS = 8  # by then most readings of a short sample have been hidden once
FEWEST_GAPS = 5  # the standard error of fewer means nothing
LIKELY = 1.5  # standard errors: chance passes this about once in 15
NEARLY_CERTAIN = 2.0  # standard errors: about once in 40
WORSE = 1.15  # times the line's squared error; for less, a change of method gains little
MUCH_WORSE = 1.5  # times the line's error: enough to distrust the model at other gap lengths too
# Times the line's error, in short and in long gaps: more than any rare event could make up for.
FAR_OFF = np.array([[4.0], [10.0]])
# Of the line's squared error over all readings. Errors smaller than that are not far off, even
# where the line happens to make none, as in a dry spell.
NEGLIGIBLE = 0.01
MOST_WIDENING = 20.0  # a spread near 0 would otherwise get a factor without bound


class ColumnErrors(NamedTuple):
    """A model's errors on one column's hidden readings, before any fallback or widening.

    A model that was fitted to the same table has seen those readings, so its errors are low.

    Attributes:
        cells, gaps: How many readings were hidden, and in how many gaps.
        rmse, line_rmse: The model's and the straight line's, in the column's units.
        coverage: The share of the readings that lay in the model's 90% interval.
    """

    cells: int
    gaps: int
    rmse: float
    line_rmse: float
    coverage: float


def backtested(filler: Filler, panel: Panel) -> tuple[Filler, dict[str, ColumnErrors]]:
    """The filler with the fallbacks, widening and bias that a judged panel calls for, and the
    errors of each column that could be tested.
    """
    columns, names = filler.columns, filler.metadata.columns
    rows = max(BACKTEST_CELLS // len(names), BLOCK_ROWS)
    sample = take_blocks(panel, even_blocks(len(panel.values), rows, BLOCK_ROWS))
    if len(sample.values) < FEWEST_ROWS:
        return filler, {}
    valid = sample.valid()[:, filler.places]
    sample = Panel(names, valid, sample.edges, sample.series, sample.clock)
    table = Residuals.concatenate(_backtests(filler, sample))
    table = table[table.enclosed]
    record = rule_record(table, len(names))
    table = under_record(table, record)
    factor = filler.metadata.interval_factor(COVERAGE)
    fallback = _fallback(columns, table, _line_errors(columns, sample))
    widening = _widening(table, fallback, factor)
    columns = replace(columns, fallback=fallback, widening=widening, record=record)
    return with_bias(filler.with_columns(columns), panel), _column_errors(table, names, factor)


def _backtests(filler: Filler, sample: Panel) -> Iterator[Residuals]:
    rng, rows, width = np.random.default_rng(0), len(sample.values), len(sample.columns)
    repeats = max(min(ENOUGH_ROWS // rows, BACKTEST_CELLS // width // rows, MOST_REPEATS), 1)
    for batch in blocks(sample):
        truth = np.tile(gather(sample.values, batch), (repeats, 1, 1))
        clock = None if sample.clock is None else np.tile(gather(sample.clock, batch), (repeats, 1))
        yield pipeline_residuals(filler, truth, backtest_mask(truth.shape, rng), clock)


def _line_errors(columns: Columns, sample: Panel) -> np.ndarray:
    """`[short or long gaps, column]`: the line's mean squared error over all the readings."""
    squares, counts = np.zeros((2, *columns.fallback.shape))
    for batch in blocks(sample):
        values = gather(sample.values, batch)
        values *= encode(values, columns.profiles)[1].reshape(len(values), 1, -1)
        for size, reach in enumerate((1, SHORT_GAP)):
            moves = difference(values[:, reach:], values[:, :-reach], columns.turns)
            errors = (moves[:, reach:] - moves[:, :-reach]) / 2
            squares[size] += np.nansum(errors**2, axis=(0, 1))
            counts[size] += np.isfinite(errors).sum(axis=(0, 1))
    return squares / counts.clip(1)


def _groups(table: Residuals, width: int) -> np.ndarray:
    """Each cell's place in a flattened `[short or long gaps, column]` array."""
    return (table.gap_rows > SHORT_GAP) * width + table.column


def _fallback(columns: Columns, table: Residuals, line_mse: np.ndarray) -> np.ndarray:
    """`[short or long gaps, column]`: where a paired test over the gaps prefers the line."""
    shape = columns.fallback.shape
    gap, group = np.cumsum(table.opens_gap) - 1, _groups(table, shape[1])[table.opens_gap]

    def total(by_gap: np.ndarray | None) -> np.ndarray:
        return np.bincount(group, by_gap, columns.fallback.size).reshape(shape)

    # A gap counts by the root of its squared errors, or one storm would decide; and in the
    # model's units, or the largest series would.
    model, line = (
        np.sqrt(np.bincount(gap, (residual * table.gain) ** 2))
        for residual in (table.residual, table.baseline_residual)
    )
    gaps, excess = total(None), total(model - line)
    standard_error = np.sqrt(np.maximum(total((model - line) ** 2) - excess**2 / gaps.clip(1), 0))
    # The hidden cells may have missed the rare events in which the model beats the line, so the
    # line is held to its error over all the readings too.
    line_squares = np.maximum(total(line**2), total(np.bincount(gap)) * line_mse)
    worse = (excess > LIKELY * standard_error) & (total(model**2) > WORSE * line_squares)
    far_off = (excess > NEARLY_CERTAIN * standard_error) & (total(model) > FAR_OFF * total(line))
    far_off &= total(model**2) > NEGLIGIBLE * line_squares
    rejected = (worse | far_off) & (gaps >= FEWEST_GAPS)
    # A state, or a column that fails badly at one gap length, keeps the model only where it wins.
    suspect = columns.states | (rejected & (total(model) > MUCH_WORSE * total(line))).any(axis=0)
    # A tie, as when no hidden gap held a switch, says nothing, so the other gap length decides.
    wins = np.where(excess == 0, excess.sum(axis=0), excess) < 0
    return (columns.fallback | rejected | (suspect & ~wins)) & columns.learnt


def _widening(table: Residuals, fallback: np.ndarray, factor: float) -> np.ndarray:
    """`[short or long gaps, column]`: the factor on the spread that restores its coverage."""
    group, falls_back = _groups(table, fallback.shape[1]), fallback.ravel()
    gaps = np.bincount(group[table.opens_gap], minlength=fallback.size)
    residual = np.where(falls_back[group], table.baseline_residual, table.residual)
    scale = np.where(falls_back[group], table.baseline_scale, table.scale)
    # No factor widens an interval of no width, and nights would hide a shortfall by day.
    uncertain = (scale > 0) & ((table.rule != Rule.IDLE) | table.overruled)
    misses, group = np.abs(residual[uncertain]) / (factor * scale[uncertain]), group[uncertain]
    cells = np.bincount(group, minlength=fallback.size)
    coverage = np.bincount(group, misses <= 1, fallback.size) / cells.clip(1)
    # A model has been calibrated already, so its shortfall must be more than chance explains. The
    # line's spread has not.
    standard_error = np.sqrt(COVERAGE * (1 - COVERAGE) / gaps.clip(1))
    chance, shortfall = np.where(falls_back, 0, LIKELY * standard_error), COVERAGE - coverage
    widening = np.ones(fallback.size)
    for one in np.flatnonzero((shortfall > chance) & (gaps >= FEWEST_GAPS) & (cells > 0)):
        # Little of a shortfall near chance is made up, and nearly all of a large one.
        target = COVERAGE - chance[one] ** 2 / shortfall[one]
        widening[one] = np.quantile(misses[group == one], target, method="higher")
    return widening.clip(1, MOST_WIDENING).reshape(fallback.shape)


def _column_errors(
    table: Residuals, names: tuple[str, ...], factor: float
) -> dict[str, ColumnErrors]:
    def total(by_cell: np.ndarray | None) -> np.ndarray:
        return np.bincount(table.column, by_cell, len(names))

    cells, gaps = total(None), total(table.opens_gap)
    rmse = np.sqrt(total(table.residual**2) / cells.clip(1))
    line_rmse = np.sqrt(total(table.baseline_residual**2) / cells.clip(1))
    coverage = total(np.abs(table.residual) <= factor * table.scale) / cells.clip(1)
    return {
        name: ColumnErrors(
            int(cells[at]),
            int(gaps[at]),
            float(rmse[at]),
            float(line_rmse[at]),
            float(coverage[at]),
        )
        for at, name in enumerate(names)
        if cells[at]
    }
