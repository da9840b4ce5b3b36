"""The readings that the pretrained model is fitted to, some of which can be hidden from it."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from kerasimpute.backtest.masks.calibration import holdout_mask, outage_mask
from kerasimpute.backtest.residuals import residuals
from kerasimpute.pretrained.calibration import HiddenCells
from kerasimpute.pretrained.examples import Examples, weighted_examples
from kerasimpute.pretrained.fits.blocks import Blocks
from kerasimpute.pretrained.fits.corrections import STACKED
from kerasimpute.pretrained.fits.table_fit import fit_table
from kerasimpute.pretrained.fits.weights import TableFit
from kerasimpute.pretrained.graphs import (
    CELL_OUTPUTS,
    FEATURES,
    MODEL,
    SMOOTHER,
    Arrays,
    run,
    session,
    solve,
)
from kerasimpute.statistics.scaling import standardise
from kerasimpute.statistics.weights import ScalingWeights

FEWEST_PART_ROWS = 384  # a block must hold a long outage and the rows read around it


@dataclass(frozen=True)
class TrainingTable:
    """Blocks of readings. A mask of `hidden` cells is shaped as they are."""

    blocks: Blocks
    scaling: ScalingWeights
    span: int
    rng: np.random.Generator

    @cached_property
    def channels(self) -> np.ndarray:
        return standardise(self.blocks.values, self.scaling)

    def hide(self) -> np.ndarray:
        return holdout_mask(~np.isnan(self.blocks.values), self.blocks.inside, self.rng)

    def outages(self, fit: TableFit) -> np.ndarray:
        shape = self.blocks.values.shape
        return outage_mask(shape, fit.inflation, self.scaling.angles, self.rng)

    def without(self, hidden: np.ndarray) -> TrainingTable:
        return replace(
            self, blocks=self.blocks._replace(values=np.where(hidden, np.nan, self.blocks.values))
        )

    def fit(self) -> TableFit:
        session(SMOOTHER)  # or each thread would open one
        return fit_table(
            self.blocks._replace(values=self.channels), self.scaling, self.span, solve, self.rng
        )

    def examples(self, fit: TableFit, hidden: np.ndarray) -> Examples:
        truth, values = self.channels, self.without(hidden).channels
        cells = np.flatnonzero(np.isnan(values) & ~np.isnan(truth)).astype("int32")
        seen = run(FEATURES, fit, values=values, clock=self.blocks.clock, cells=cells)
        return weighted_examples(seen, truth.ravel()[cells], cells % truth.shape[2])

    def residuals(self, fit: TableFit, network: Arrays, hidden: np.ndarray) -> HiddenCells:
        """The errors in the `hidden` cells, by channel, of a `fit` that is not yet calibrated."""

        def estimate(readings: np.ndarray, clock: np.ndarray) -> np.ndarray:
            outputs = run(MODEL, fit, CELL_OUTPUTS, readings=readings, clock=clock, **network)
            positions, *by_cell = outputs.values()
            stacked = np.vstack(by_cell)
            grid = np.zeros((*readings.shape[:2], truth.shape[2], len(stacked)), "float32")
            grid.reshape(-1, len(stacked))[positions] = stacked.T
            return grid

        shown, truth = self.without(hidden), self.channels
        session(MODEL)  # or each thread would open one
        grid = self.blocks.unpadded(estimate, shown.blocks.values, self.blocks.clock)
        # A constant column never misses, and would only narrow the others' intervals.
        varies = np.ptp(np.nan_to_num(truth), axis=(0, 1)) > 0
        table = residuals(
            truth, ~np.isnan(shown.channels), grid[..., 0], grid[..., 1], scored=varies
        )
        _, [unit], offsets, terms = np.split(grid[table.cells].T, [2, 3, 3 + len(STACKED)])
        return HiddenCells(table, unit, offsets, terms)

    def part(self, cells: int) -> TrainingTable:
        """About this many cells, from the starts of evenly spaced blocks."""
        values, clock, lengths = self.blocks
        rows = max(cells // values.shape[2], 2 * FEWEST_PART_ROWS)
        length = min(values.shape[1], max(rows // len(values), FEWEST_PART_ROWS))
        some = slice(None, None, max(1, len(values) * length // rows))
        blocks = Blocks(values[some, :length], clock[some, :length], lengths[some].clip(max=length))
        return replace(self, blocks=blocks)
