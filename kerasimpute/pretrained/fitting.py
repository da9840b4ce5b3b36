"""Fits the pretrained model to a table, and measures it on cells that the fit did not see."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from kerasimpute.core.gaps import interpolate
from kerasimpute.core.limits import outliers
from kerasimpute.core.masking import hold_out
from kerasimpute.core.metadata import HeldOutError, Metadata
from kerasimpute.core.panel import Panel
from kerasimpute.core.parallel import in_parallel, split
from kerasimpute.core.sampling import sample_panel
from kerasimpute.core.training_options import TrainingOptions
from kerasimpute.pretrained.examples import Examples, weighted_examples
from kerasimpute.pretrained.graphs import FEATURES, MODEL, Arrays, load_network, run, session, solve
from kerasimpute.pretrained.predictor import FittedPretrained
from kerasimpute.statistics.corrections import fit_corrections, interval_factors
from kerasimpute.statistics.scaling import fit_scaling, standardise
from kerasimpute.statistics.seasons import place_span
from kerasimpute.statistics.table_fit import fit_table
from kerasimpute.statistics.tiles import Tiles, cut_into_tiles
from kerasimpute.statistics.weights import ScalingWeights, TableFit

METHOD = "pretrained"
MOST_CELLS, FEWEST_ROWS = 500_000, 3000
REFIT_CELLS = 60_000  # in a larger table, the hidden cells are not missed
FEWEST_CELLS = 10
CONTEXT_ROWS, MOST_CONTEXT_ROWS = 272, 640
FITS_AN_EFFORT = 4

# From the network's weights, and examples to learn from and to be judged on, to better weights.
Tuner = Callable[[Arrays, list[Examples], Examples], Arrays]


def fit_pretrained(
    panel: Panel, options: TrainingOptions, tune: Tuner | None = None
) -> FittedPretrained:
    # The blocks of a sample have their series' id, and are no series of their own.
    whole = len(set(panel.series)) == len(panel.series)
    span = place_span(np.diff(panel.edges), panel.clock is not None) * whole
    sample = sample_panel(panel, max(MOST_CELLS, FEWEST_ROWS * len(panel.columns)))
    # A series may be too short to show by itself that a reading is absurd.
    values = np.column_stack([np.where(outliers(one), np.nan, one) for one in sample.values[:].T])
    scaling = fit_scaling(values, options.limits)
    clock = None if sample.clock is None else sample.clock[:]
    rng = np.random.default_rng(options.seed)
    table = _Table(cut_into_tiles(values, clock, sample.edges), scaling, span, rng)

    hidden, network = table.hide(), load_network()
    shown = table.without(hidden)
    fit = shown.fit()
    if tune and hidden.sum() >= FEWEST_CELLS:
        masks = (shown.hide() for _ in range(round(FITS_AN_EFFORT * options.effort)))
        training = [shown.examples(shown.without(mask).fit(), mask) for mask in masks if mask.any()]
        network = tune(network, training, table.examples(fit, hidden))
    corrections, factors, held_out = table.measure(fit, network, hidden)
    if hidden.any() and np.count_nonzero(table.tiles.inside) * len(panel.columns) <= REFIT_CELLS:
        fit = table.fit()
    rows = int(np.clip(3 * fit.seasons.period, CONTEXT_ROWS, MOST_CONTEXT_ROWS).clip(span))
    metadata = Metadata(
        METHOD, panel.columns, options.limits, panel.step, rows, rows, factors, held_out
    )
    return FittedPretrained(
        metadata, fit._replace(corrections=fit.corrections + corrections), network
    )


@dataclass(frozen=True)
class _Table:
    """Tiles of readings. A mask of `hidden` cells is shaped as they are."""

    tiles: Tiles
    scaling: ScalingWeights
    span: int
    rng: np.random.Generator

    @property
    def channels(self) -> np.ndarray:
        return standardise(self.tiles.values, self.scaling)

    def hide(self) -> np.ndarray:
        return hold_out(~np.isnan(self.tiles.values), self.tiles.inside, self.rng)

    def without(self, hidden: np.ndarray) -> _Table:
        return replace(
            self, tiles=self.tiles._replace(values=np.where(hidden, np.nan, self.tiles.values))
        )

    def fit(self) -> TableFit:
        return fit_table(
            self.tiles._replace(values=self.channels), self.scaling, self.span, solve, self.rng
        )

    def examples(self, fit: TableFit, hidden: np.ndarray) -> Examples:
        truth, values = self.channels, self.without(hidden).channels
        cells = np.flatnonzero(np.isnan(values) & ~np.isnan(truth)).astype("int32")
        seen = run(FEATURES, fit, values=values, clock=self.tiles.clock, cells=cells)
        return weighted_examples(seen, truth.ravel()[cells], cells % truth.shape[2])

    def measure(
        self, fit: TableFit, network: Arrays, hidden: np.ndarray
    ) -> tuple[np.ndarray | float, tuple[float, ...], HeldOutError | None]:
        """What to add to the fit's corrections, the intervals' factors, and the error."""
        shown, truth = self.without(hidden), self.channels
        channels = truth.shape[2]
        line = interpolate(shown.channels)
        # A constant column never misses, and one that is wholly hidden has no line to beat.
        varies = np.ptp(np.nan_to_num(truth), axis=(0, 1)) > 0
        scored = np.isnan(shown.channels) & ~np.isnan(truth) & varies
        if np.count_nonzero(scored & ~np.isnan(line)) < FEWEST_CELLS:
            return 0.0, interval_factors(np.empty(0)), None

        def estimate(piece: tuple[np.ndarray, ...]) -> list[np.ndarray]:
            readings, clock, scored = piece
            names = "positions", "entries", "estimates", "sizes", "ways"
            positions, *cells = run(
                MODEL, fit, names, readings=readings, clock=clock, **network
            ).values()
            return [part[..., scored.ravel()[positions]] for part in cells]

        session(MODEL)
        pieces = in_parallel(estimate, split(shown.tiles.values, self.tiles.clock, scored))
        entries, estimates, sizes, ways = (
            np.concatenate(parts, axis=-1) for parts in zip(*pieces, strict=True)
        )
        rows = np.flatnonzero(scored) // channels
        halves = rows * 8 // (rows[-1] + 1) % 2
        corrections, errors = fit_corrections(
            entries, truth[scored] - estimates, sizes, ways, halves, channels
        )
        misses = np.abs(errors) / sizes / np.exp(corrections[..., 0].ravel()[entries])
        by_line = (line - truth)[scored]
        both = ~np.isnan(by_line)
        rmse = (float(np.sqrt(np.mean(np.square(error[both])))) for error in (errors, by_line))
        return corrections, interval_factors(misses), HeldOutError(int(both.sum()), *rmse)
