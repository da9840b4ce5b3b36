"""Fits the pretrained model to a table, and measures it on cells that the fit did not see."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from kerasimpute.core.gaps import interpolate
from kerasimpute.core.limits import outliers
from kerasimpute.core.metadata import HeldOutError, Metadata
from kerasimpute.core.panel import Panel
from kerasimpute.core.sampling import sample_panel
from kerasimpute.core.training_options import TrainingOptions
from kerasimpute.pretrained.examples import Examples
from kerasimpute.pretrained.fits.blocks import cut_into_blocks
from kerasimpute.pretrained.fits.corrections import (
    CORRECTIONS,
    fit_corrections,
    interval_factors,
    log_outage_factors,
)
from kerasimpute.pretrained.fits.seasons import place_span
from kerasimpute.pretrained.fits.summaries import DEPTHS
from kerasimpute.pretrained.fits.weights import TableFit
from kerasimpute.pretrained.graphs import Arrays, load_network
from kerasimpute.pretrained.predictor import FittedPretrained
from kerasimpute.pretrained.training_table import TrainingTable
from kerasimpute.statistics.inflation import fit_powers
from kerasimpute.statistics.scaling import fit_scaling

METHOD = "pretrained"
MOST_CELLS, FEWEST_ROWS = 500_000, 3000
REFIT_CELLS = 60_000  # in a larger table, the hidden cells are not missed
FEWEST_CELLS = 10
CONTEXT_ROWS, MOST_CONTEXT_ROWS = 272, 640
OUTAGE_CELLS = 32_000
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
    table = TrainingTable(cut_into_blocks(values, clock, sample.edges), scaling, span, rng)

    hidden, network = table.hide(), load_network()
    shown = table.without(hidden)
    fit = shown.fit()
    if tune and hidden.sum() >= FEWEST_CELLS:
        masks = (shown.hide() for _ in range(round(FITS_AN_EFFORT * options.effort)))
        training = [shown.examples(shown.without(mask).fit(), mask) for mask in masks if mask.any()]
        network = tune(network, training, table.examples(fit, hidden))
    wanted = ~np.isin(panel.columns, panel.context)
    corrections, factors, held_out = _calibrated(table, fit, network, hidden, wanted)
    powers = fit.inflation.powers
    if corrections.any() and len(panel.columns) > 1:
        powers = _calibrate_outages(table.part(OUTAGE_CELLS), fit, network, corrections)
    if hidden.any() and np.count_nonzero(table.blocks.inside) * len(panel.columns) <= REFIT_CELLS:
        fit = table.fit()
    rows = int(np.clip(3 * fit.seasons.period, CONTEXT_ROWS, MOST_CONTEXT_ROWS).clip(span))
    metadata = Metadata(
        METHOD, panel.columns, options.limits, panel.step, rows, rows, factors, held_out
    )
    inflation = fit.inflation._replace(powers=powers)
    fit = fit._replace(corrections=fit.corrections + corrections, inflation=inflation)
    return FittedPretrained(metadata, fit, network)


def _calibrated(
    table: TrainingTable, fit: TableFit, network: Arrays, hidden: np.ndarray, wanted: np.ndarray
) -> tuple[np.ndarray, tuple[float, ...], HeldOutError | None]:
    """What to add to the corrections, the intervals' factors, and the `wanted` columns' error."""
    entries, needed, sizes, ways, partly, _, scored = table.errors(fit, network, hidden)
    by_line = (interpolate(table.without(hidden).channels) - table.channels)[scored]
    both = ~np.isnan(by_line)  # a series in which the column is wholly hidden has no line
    if both.sum() < FEWEST_CELLS:
        return np.zeros_like(fit.corrections), interval_factors(np.empty(0)), None
    rows = np.flatnonzero(scored) // scored.shape[2]
    halves, channels = rows * 8 // (rows[-1] + 1) % 2, scored.shape[2]
    corrections, errors = fit_corrections(entries, needed, sizes, ways, partly, halves, channels)
    level, slope = corrections.reshape(-1, len(CORRECTIONS))[entries, :2].T
    factors = interval_factors(np.abs(errors) / sizes / np.exp(level + slope * partly))

    both &= np.r_[wanted, wanted[table.scaling.angles]][np.flatnonzero(scored) % channels]
    if both.sum() < FEWEST_CELLS:
        return corrections, factors, None
    rmse = (float(np.sqrt(np.mean(np.square(error[both])))) for error in (errors, by_line))
    return corrections, factors, HeldOutError(int(both.sum()), *rmse)


def _calibrate_outages(
    table: TrainingTable, fit: TableFit, network: Arrays, corrections: np.ndarray
) -> np.ndarray:
    """Set the `corrections` for rows with no reading, and give the variance inflation's powers.

    Where columns inform one another, their other gaps say little of an outage of many together.
    """
    corrected = fit._replace(corrections=fit.corrections + corrections)
    hidden = table.outages(fit)
    out = table.errors(corrected, network, hidden)
    misses, depth = np.abs(out.needed) / out.sizes, out.entries % len(DEPTHS)
    blank = (hidden | np.isnan(table.blocks.values)).all(axis=2, keepdims=True)
    blank = np.broadcast_to(blank, out.scored.shape)[out.scored]
    factors = log_outage_factors(out.entries[blank], misses[blank])
    corrections[..., CORRECTIONS.index("log_outage_factor")] = factors
    return fit_powers(out.terms, misses / np.exp(factors[depth] * blank), DEPTHS[depth])
