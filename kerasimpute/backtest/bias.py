"""Measures how far a model's fills of a skewed column fall short of the mean.

Every reading of a sample is hidden once, in gaps as long as the column's own. A mask of only a
part would catch more or fewer storms by luck, and that luck would be larger than the bias.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from kerasimpute.backtest.masks.calibration import gap_folds
from kerasimpute.backtest.residuals import pipeline_residuals
from kerasimpute.core.gaps import runs
from kerasimpute.core.limits import skewness
from kerasimpute.core.panel import Panel
from kerasimpute.core.profile import Kind, Profile
from kerasimpute.core.sampling import even_blocks, sample_panel, take_blocks
from kerasimpute.pipeline.filler import Filler
from kerasimpute.pipeline.means import bias_weights, is_large
from kerasimpute.pipeline.twins import find_twins
from kerasimpute.pipeline.windows import blocks, gather

SKEWED = 0.8  # a little more than wind speed, whose median is within a few percent of its mean
TRIMMED = 0.995  # the quantile that readings are clipped to, so that no lone spike makes a skew
NOISE_BELOW_ZERO = 0.1  # deviations, as a sensor's offset gives
FEWEST_READINGS = 200  # fewer show no bias beside their noise
FOLDS = 4  # each hides a quarter of the readings, and costs one fill of the sample
SAMPLE_CELLS = 60_000
BLOCK_ROWS = 1500  # room for a long gap, and for the readings that show its season
BLOCK_CELLS = 120_000  # a wide table has a shorter block, or the folds would outweigh its own fill
FEWEST_BLOCK_ROWS = 400
FEWEST_GAPS = 8  # in a block; longer gaps are shortened, or the model would have nothing to read
MOST_BIAS = 8.0  # weights; a weight near 0 would otherwise get a factor without bound


def with_bias(filler: Filler, panel: Panel) -> Filler:
    """The filler, with what it needs to take the bias out of its fills of a judged panel.

    That is the `bias` of each skewed column that has gaps, and the columns' `twins`.
    """
    columns, names = filler.columns, filler.metadata.columns
    if not columns.learnt:
        return filler
    whole = sample_panel(panel)
    valid = whole.valid()[:, filler.places]
    missing = np.isnan(valid)
    if whole.due is not None:
        missing &= whole.due[:, filler.places]
    skewed = missing.any(axis=0) & filler.fillable[filler.places]
    for at in np.flatnonzero(skewed).tolist():
        skewed[at] = is_skewed(columns.profiles[at], valid[:, at])
    twins = find_twins(columns, valid)
    if not skewed.any():
        return filler.with_columns(replace(columns, twins=twins))
    filler = filler.with_columns(replace(columns, skewed=skewed, bias=np.zeros((2, len(names)))))
    owners, _, lengths = runs(np.insert(missing & skewed, whole.edges[1:-1], False, axis=0))
    sample = take_blocks(
        Panel(names, valid, whole.edges, whole.series, whole.clock),
        _sample_rows(*valid.shape),
    )
    rng, (shortfall, weight) = np.random.default_rng(0), np.zeros((2, 2, len(names)))
    for batch in blocks(sample):
        truth = gather(sample.values, batch)
        clock = None if sample.clock is None else np.tile(gather(sample.clock, batch), (FOLDS, 1))
        folds, longest = np.full(truth.shape, -1), max(truth.shape[1] // FEWEST_GAPS, 1)
        for at in np.flatnonzero(skewed).tolist():
            own = lengths[owners == at].clip(max=longest)
            folds[..., at] = gap_folds(truth.shape[:2], own, FOLDS, rng)
        hidden = np.concatenate([folds == fold for fold in range(FOLDS)])
        truth = np.tile(truth, (FOLDS, 1, 1))
        table = pipeline_residuals(filler, truth, hidden, clock, bias_weights)
        table = table[np.isfinite(table.residual + table.scale)]
        own = is_large(table.truth - table.residual, table.scale), table.column
        np.add.at(shortfall, own, table.residual * table.gain)
        np.add.at(weight, own, table.scale * table.gain)
    bias = np.divide(shortfall, weight, out=np.zeros_like(weight), where=weight > 0)
    return filler.with_columns(replace(filler.columns, bias=bias.clip(0, MOST_BIAS), twins=twins))


def _sample_rows(length: int, width: int) -> list[range]:
    block = min(max(BLOCK_CELLS // width, FEWEST_BLOCK_ROWS), BLOCK_ROWS)
    return even_blocks(length, max(SAMPLE_CELLS // width, block), block)


def is_skewed(profile: Profile, column: np.ndarray) -> bool:
    """Whether a column is an amount, or is never negative and has a long upper tail as those do."""
    readings = column[~np.isnan(column)]
    if not profile.kind.is_quantity or profile.differenced or len(readings) < FEWEST_READINGS:
        return False
    if readings.min() < -NOISE_BELOW_ZERO * readings.std():
        return False
    trimmed = readings.clip(max=np.quantile(readings, TRIMMED))
    return profile.kind == Kind.AMOUNT or skewness(trimmed) > SKEWED
