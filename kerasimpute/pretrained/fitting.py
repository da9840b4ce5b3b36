"""Fits the pretrained model to a table, and calibrates it on cells that the fit did not see."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from kerasimpute.backtest.calibration import interval_factors
from kerasimpute.core.metadata import Metadata
from kerasimpute.core.panel import Panel
from kerasimpute.core.parallel import one_blas_thread
from kerasimpute.core.sampling import sample_panel
from kerasimpute.core.training_options import TrainingOptions
from kerasimpute.pretrained.calibration import calibrate
from kerasimpute.pretrained.examples import Examples
from kerasimpute.pretrained.fits.blocks import cut_into_blocks
from kerasimpute.pretrained.fits.corrections import CORRECTIONS, STACKED, with_correction
from kerasimpute.pretrained.fits.seasons import place_span
from kerasimpute.pretrained.fits.weights import TableFit
from kerasimpute.pretrained.graphs import Arrays, load_network
from kerasimpute.pretrained.held_out import FEWEST_CELLS, held_out_error, own_gap_weights, resampled
from kerasimpute.pretrained.predictor import FittedPretrained
from kerasimpute.pretrained.training_table import TrainingTable
from kerasimpute.statistics.scaling import fit_scaling

METHOD = "pretrained"
MOST_CELLS = 500_000  # of a larger table only a sample is fitted, which bounds the time
FEWEST_ROWS = 3000  # in that sample however wide it is, as the regressions need rows
REFIT_CELLS = 60_000  # a larger table can spare the held-out cells, and is not fitted again
CONTEXT_ROWS = 272  # on each side of a window: beyond 256 rows, one gap is much like another
CONTEXT_PERIODS = 3  # the seasonal mean leans most on the nearest cycles
MOST_CONTEXT_ROWS = 640  # every window computes its context again, so more is slow
OUTAGE_CELLS = 32_000  # only seven numbers are fitted to outages, so a part of the table will do
FITS_AN_EFFORT = 4  # masks to fine-tune on, for each unit of effort; each needs a fit of its own

# From the network's weights, and examples to learn from and to be judged on, to better weights.
Tuner = Callable[[Arrays, list[Examples], Examples], Arrays]


@one_blas_thread
def fit_pretrained(
    panel: Panel, options: TrainingOptions, tune: Tuner | None = None
) -> FittedPretrained:
    table = _training_table(panel, options)
    hidden, network = table.hide(), load_network()
    shown = table.without(hidden)
    fit = shown.fit()
    if tune and hidden.sum() >= FEWEST_CELLS:
        masks = (shown.hide() for _ in range(round(FITS_AN_EFFORT * options.effort)))
        training = [shown.examples(shown.without(mask).fit(), mask) for mask in masks if mask.any()]
        network = tune(network, training, table.examples(fit, hidden))

    cells = table.residuals(fit, network, hidden)
    # A series in which a column is wholly hidden has no line to compare with.
    comparable = ~np.isnan(cells.table.baseline_residual)
    held_out = cells.table
    if comparable.sum() >= FEWEST_CELLS:
        part, outages = table.part(OUTAGE_CELLS), None
        if len(panel.columns) > 1:
            outages = part.residuals(fit, network, part.outages(fit))
        fit, held_out = calibrate(fit, cells, outages)
    if hidden.any() and np.count_nonzero(table.blocks.inside) * len(panel.columns) <= REFIT_CELLS:
        fit = _refit(table, fit)

    rows = max(CONTEXT_ROWS, min(int(CONTEXT_PERIODS * fit.seasons.period), MOST_CONTEXT_ROWS))
    is_filled = ~np.isin(panel.columns, panel.context)
    is_filled = np.concatenate([is_filled, is_filled[table.scaling.angles]])
    held_out = held_out[comparable]
    weights = own_gap_weights(held_out, ~np.isnan(table.channels), table.blocks.inside, is_filled)
    metadata = Metadata(
        METHOD,
        panel.columns,
        options.limits,
        panel.step,
        rows_before=max(rows, table.span),
        rows_after=max(rows, table.span),
        interval_factors=interval_factors(resampled(held_out.standardised, weights)),
        held_out=held_out_error(held_out, weights),
    )
    return FittedPretrained(metadata, fit, network)


def _training_table(panel: Panel, options: TrainingOptions) -> TrainingTable:
    # The blocks of a sample repeat their series' id, and a row's place in one means nothing.
    whole_series = len(set(panel.series)) == len(panel.series)
    span = place_span(np.diff(panel.edges), panel.clock is not None) if whole_series else 0
    sample = sample_panel(panel, max(MOST_CELLS, FEWEST_ROWS * len(panel.columns)))
    values = sample.values[:]
    clock = None if sample.clock is None else sample.clock[:]
    return TrainingTable(
        cut_into_blocks(values, clock, sample.edges),
        fit_scaling(values, options.limits),
        int(span),
        np.random.default_rng(options.seed),
    )


def _refit(table: TrainingTable, calibrated: TableFit) -> TableFit:
    """Fit to all the readings, and keep the calibration."""
    fit = table.fit()
    corrections = fit.corrections
    for name in ("log_factor", "log_outage_factor", *STACKED):
        values = calibrated.corrections[..., CORRECTIONS.index(name)]
        corrections = with_correction(corrections, name, values)
    inflation = fit.inflation._replace(powers=calibrated.inflation.powers)
    return fit._replace(corrections=corrections, inflation=inflation)
