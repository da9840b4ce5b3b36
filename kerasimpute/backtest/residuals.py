"""The table of residuals on hidden readings, which every backtest and calibration reads."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, fields, replace

import numpy as np

from kerasimpute.core.gaps import neighbours
from kerasimpute.core.limits import shortest_way
from kerasimpute.core.parallel import in_pieces
from kerasimpute.pipeline.filler import Filler
from kerasimpute.pipeline.model_columns import Rule
from kerasimpute.pipeline.transform import Postprocessed, Transform
from kerasimpute.pipeline.windows import Window


@dataclass(frozen=True)
class Residuals:
    """One entry for each hidden reading. The cells of a gap are consecutive.

    Attributes:
        batch, row, column: The cell's place in its `[batch, time, column]` array.
        gap: Which gap it is in. The numbers rise, and may skip.
        gap_rows: That gap's length, with any real gap that it touches.
        enclosed: Whether the gap has a reading at both ends.
        depth: The harmonic mean of the distances, in rows, to the readings on either side. It is
            1 for a lone cell, and infinite in a series that has no reading of the column.
        missing_share: The share of the cell's row that the model was not shown.
        truth: The hidden reading.
        residual: The truth minus the fill, the short way round for an angle.
        baseline_residual: The same for a baseline, by default the straight line.
        scale: The size of error that the model predicted.
        baseline_scale: That which the baseline predicted, if it does.
        gain: The factor from the column's units to those that the model works in, which are
            comparable between series of different sizes.
        rule: The inferred `Rule` that had a say in the fill, and `overruled` if the model did so.
        rule_residual, estimate_residual: As `residual`, had that rule been obeyed, or had none.
        tolerance: The largest residual that is no exception to a rule.
    """

    batch: np.ndarray
    row: np.ndarray
    column: np.ndarray
    gap: np.ndarray
    gap_rows: np.ndarray
    enclosed: np.ndarray
    depth: np.ndarray
    missing_share: np.ndarray
    truth: np.ndarray
    residual: np.ndarray
    baseline_residual: np.ndarray
    scale: np.ndarray
    baseline_scale: np.ndarray
    gain: np.ndarray
    rule: np.ndarray
    overruled: np.ndarray
    rule_residual: np.ndarray
    estimate_residual: np.ndarray
    tolerance: np.ndarray

    def __len__(self) -> int:
        return len(self.row)

    def __getitem__(self, chosen: np.ndarray) -> Residuals:
        return Residuals(*(getattr(self, field.name)[chosen] for field in fields(self)))

    @property
    def cells(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """An index into the `[batch, time, column]` array."""
        return self.batch, self.row, self.column

    @property
    def opens_gap(self) -> np.ndarray:
        """True at the first entry of each gap."""
        return np.diff(self.gap, prepend=-1) > 0

    @property
    def standardised(self) -> np.ndarray:
        """Each absolute residual over its predicted scale."""
        return np.abs(self.residual) / np.maximum(self.scale, 1e-12)

    def rmse(self) -> tuple[float, float]:
        """The model's and the baseline's, over all cells, in the model's units."""
        model, baseline = np.array([self.residual, self.baseline_residual]) * self.gain
        return float(np.sqrt(np.mean(model**2))), float(np.sqrt(np.mean(baseline**2)))

    @classmethod
    def concatenate(cls, tables: Iterable[Residuals]) -> Residuals:
        """Several tables as one, in which their gaps stay apart."""
        parts, first_gap = [], 0
        for table in tables:
            parts.append(replace(table, gap=table.gap + first_gap))
            first_gap += table.gap.max(initial=-1) + 1
        names = (field.name for field in fields(cls))
        return cls(*(np.concatenate([getattr(part, name) for part in parts]) for name in names))


def residuals(
    truth: np.ndarray,
    shown: np.ndarray,
    fills: np.ndarray,
    scale: np.ndarray | float = np.nan,
    *,
    scored: np.ndarray | bool = True,
    turns: np.ndarray | float = 0,
    baseline: np.ndarray | None = None,
    edges: np.ndarray | None = None,
    looks_ahead: bool = True,
) -> Residuals:
    """Compare `fills` with the readings that were not shown. Arrays are `[batch, time, column]`.

    Args:
        truth: The readings, with NaN where there are none.
        shown: A mask of those that the model was given.
        scale: The size of error that the model predicts for each cell.
        scored: A mask of the cells to list, if not all the hidden ones.
        turns: Each column's `Limits.turn`.
        baseline: Fills to compare with, in place of the straight line.
        edges: The first row of each series and the end of the last, if several share the time axis.
        looks_ahead: If false, a cell's depth counts only from the reading before it.
    """
    hidden = ~shown & ~np.isnan(truth) & scored
    batch, column, row = np.nonzero(hidden.swapaxes(1, 2))
    cells = batch, row, column

    edges = np.array([0, truth.shape[1]]) if edges is None else edges
    series = np.searchsorted(edges, row, side="right")
    start, stop = edges[series - 1], edges[series]
    before, after = (rows[cells] for rows in neighbours(shown))
    before, after = np.maximum(before, start - 1), np.minimum(after, stop)
    has_before, has_after = before >= start, after < stop
    since = np.where(has_before, row - before, np.inf)
    until = np.where(has_after & looks_ahead, after - row, np.inf)
    with np.errstate(divide="ignore"):
        depth = 2 / (1 / since + 1 / until)
    opens_gap = np.diff([batch, column, before], prepend=-2).any(axis=0)

    turn = np.broadcast_to(turns, truth.shape[2])[column]
    if baseline is None:
        first = np.where(has_before, truth[batch, np.maximum(before, start), column], np.nan)
        last = np.where(has_after, truth[batch, np.minimum(after, stop - 1), column], np.nan)
        rise = np.nan_to_num(difference(last, first, turn))
        baseline_fills = np.where(
            has_before, first + rise * (row - before) / (after - before), last
        )
    else:
        baseline_fills = baseline[cells]
    residual = difference(truth[cells], fills[cells], turn)
    return Residuals(
        *cells,
        gap=np.cumsum(opens_gap) - 1,
        gap_rows=after - before - 1,
        enclosed=has_before & has_after,
        depth=depth,
        missing_share=1 - shown.mean(axis=2)[batch, row],
        truth=truth[cells],
        residual=residual,
        baseline_residual=difference(truth[cells], baseline_fills, turn),
        scale=np.broadcast_to(scale, truth.shape)[cells],
        baseline_scale=np.full(len(row), np.nan),
        gain=np.ones(len(row)),
        rule=np.full(len(row), Rule.NONE),
        overruled=np.zeros(len(row), bool),
        rule_residual=residual,
        estimate_residual=residual,
        tolerance=np.zeros(len(row)),
    )


def pipeline_residuals(
    filler: Filler,
    truth: np.ndarray,
    hidden: np.ndarray,
    clock: np.ndarray | None = None,
    scale_of: Callable[[Transform, Postprocessed], np.ndarray] = lambda _, output: output.spread,
) -> Residuals:
    """Hide readings, fill them as the filler would fill real gaps, and compare.

    The baseline is the pipeline's fallback: a straight line, or the simple fill of the column's
    kind. A simple method is its own baseline.

    Args:
        truth: `[batch, time, column]` valid readings of the model's columns, each series whole.
        hidden: A mask of the cells to hide.
        clock: `[batch, time]`, as in a `Panel`.
        scale_of: The scale of the error in each of a transform's gaps.
    """
    columns, shown = filler.columns, np.where(hidden, np.nan, truth)
    transform = Transform(columns, Window.whole(*truth.shape[1:]), shown, clock)
    inputs = [transform.inputs] if clock is None else [transform.inputs, clock]
    inferred = in_pieces(filler.predictor.infer, *inputs)

    def on_grid(by_gap: np.ndarray) -> np.ndarray:
        grid = np.full(truth.shape, np.nan)
        grid[transform.gaps.cells] = by_gap
        return grid

    output = line = transform.postprocess(inferred["filled"], inferred["spread"])
    if columns.learnt:
        transform.columns = replace(columns, fallback=np.ones_like(columns.fallback))
        line = transform.postprocess(inferred["filled"], inferred["spread"])
    table = residuals(
        truth,
        ~np.isnan(shown),
        on_grid(output.fills),
        on_grid(scale_of(transform, output)),
        turns=columns.turns,
        baseline=on_grid(line.fills),
    )
    # The table and the gaps are in the same order, but only the gaps have the real ones too.
    listed, turn = ~np.isnan(truth[transform.gaps.cells]), columns.turns[table.column]
    series = transform.gaps.series[listed]
    return replace(
        table,
        baseline_scale=scale_of(transform, line)[listed],
        gain=transform.gain[series],
        rule=output.rule[listed].astype(int),
        overruled=output.overruled[listed],
        rule_residual=difference(table.truth, output.proposed[listed], turn),
        estimate_residual=difference(table.truth, output.estimates[listed], turn),
        tolerance=transform.tolerance[series],
    )


def difference(first: np.ndarray, second: np.ndarray, turn: np.ndarray) -> np.ndarray:
    """`first - second`, the short way round where they are angles."""
    return shortest_way(first - second, turn)
