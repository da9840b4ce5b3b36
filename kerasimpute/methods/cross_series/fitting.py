"""Fits the cross-series stage to a table, on readings hidden in a sample of bounded size."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from kerasimpute.backtest.masks.cross_series import cross_series_mask
from kerasimpute.backtest.residuals import residuals
from kerasimpute.columns.calendar import rows_a_day
from kerasimpute.core.panel import Panel
from kerasimpute.core.parallel import in_parallel
from kerasimpute.core.predictor import Predictor
from kerasimpute.methods.cross_series.groups import FEWEST_ROWS
from kerasimpute.methods.cross_series.predictor import CrossSeries
from kerasimpute.methods.cross_series.regression import FOLDS, Sample, fit_correction
from kerasimpute.pipeline.transform import encode
from kerasimpute.pipeline.windows import WINDOW_CELLS, Batch, gather, short_series

SAMPLE_CELLS = 120_000  # bounds the time of the fit, whatever the table's size
FEWEST_SAMPLE_ROWS = 4000  # however wide the table, so that each column has gaps to learn from
BLOCK_ROWS = 2000  # room for long gaps with readings around them
FEWEST_BLOCKS = 8  # so that no one series or season sets the weights
MOST_PASSES = 2  # over a small table, each with other gaps


def fit_cross_series(panel: Panel, model: Predictor, drivers: Mapping[str, str]) -> CrossSeries:
    """The stage for a judged panel that has these `drivers`."""
    scaled = [panel.profiles[panel.columns.index(name)].scaled for name in drivers]
    stage = CrossSeries(model, drivers, scaled, rows_a_day(panel.step))
    batches = _sample_blocks(panel, len(model.metadata.columns))
    parts = in_parallel(lambda item: _hidden_cells(panel, stage, *item), enumerate(batches))
    corrections = {}
    for name, samples in zip(drivers, zip(*parts, strict=True), strict=True):
        sample = Sample(*map(np.concatenate, zip(*samples, strict=True)))
        if correction := fit_correction(sample):
            corrections[name] = correction
    return replace(stage, corrections=corrections)


def _sample_blocks(panel: Panel, width: int) -> list[Batch]:
    """Blocks of one length, evenly spaced over the series that are long enough to hold one."""
    lengths = np.diff(panel.edges)
    rows = max(SAMPLE_CELLS // width, FEWEST_SAMPLE_ROWS)
    usual = np.quantile(lengths[lengths >= FEWEST_ROWS], 0.25, method="lower")
    size = int(min(usual, BLOCK_ROWS, rows // FEWEST_BLOCKS))
    series = np.flatnonzero(lengths >= size)
    ends = lengths[series].cumsum()
    count = min(rows, MOST_PASSES * ends[-1]) // size
    middles = (np.arange(count) + 0.5) / count * ends[-1]
    chosen = np.searchsorted(ends, middles)
    length = lengths[series[chosen]]
    within = (middles - ends[chosen] + length - size / 2).clip(0, length - size).astype(int)
    starts = panel.edges[series[chosen]] + within
    return list(short_series(starts.tolist(), size, WINDOW_CELLS // width, width))


def _hidden_cells(panel: Panel, stage: CrossSeries, number: int, batch: Batch) -> list[Sample]:
    """For each column with a driver, its cells that were hidden in this batch of blocks."""
    assert panel.clock is not None
    places = [panel.columns.index(name) for name in stage.metadata.columns]
    size, width = len(batch[0].core), len(stage.model.metadata.columns)
    valid = np.stack([panel.valid(slice(start, start + size))[:, places] for start in batch[1]])
    values = encode(valid, [panel.profiles[at] for at in places])[0]
    truth, clock = values[..., :width].copy(), gather(panel.clock, batch)

    hidden = cross_series_mask(truth.shape, np.random.default_rng(number))
    values[..., :width][hidden] = np.nan
    filled, spread, found = stage.uncorrected(values, clock)
    table = residuals(truth, ~np.isnan(values[..., :width]), filled, spread)

    samples = []
    for at, place in enumerate(stage.places):
        own = table[table.column == place]
        own = own[found.support[own.batch, own.row, at] > 0]
        cells = own.batch, own.row, at
        # A gap stays in one fold, with the gaps that begin at about the same row of other blocks.
        first_row = own.row[own.opens_gap][np.cumsum(own.opens_gap) - 1]
        fold = first_row * 2 * FOLDS // size % FOLDS
        gap = own.gap + (number << 32)  # apart from those of other batches
        features = found.errors[cells], found.basis(cells), found.support[cells]
        samples.append(Sample(*features, own.residual, own.scale, gap, fold))
    return samples
