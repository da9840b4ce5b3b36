"""Fits the corrections to the pretrained network's fills and intervals, on hidden cells.

Each correction is a value for each channel at each of the `ANCHOR_DEPTHS`.
"""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from kerasimpute.backtest.calibration import (
    ColumnEffects,
    effective_sample_size,
    inflation_powers,
    quantile_regression,
)
from kerasimpute.backtest.residuals import Residuals
from kerasimpute.core.metadata import NORMAL_FACTOR
from kerasimpute.pretrained.fits.corrections import (
    CORRECTIONS,
    STACKED,
    WIDEST_INFLATED,
    anchor_weights,
    with_correction,
)
from kerasimpute.pretrained.fits.summaries import DEPTHS
from kerasimpute.pretrained.fits.weights import TableFit

# The shares of the `STACKED` fills without evidence. In long gaps the network's errors and the
# smoother's differ enough for a blend to beat both.
PRIOR_SHARES = np.array([[0.0, 0.1, 0.2], [0.0, 0.0, 0.0]])
PRIOR_SHARE_CELLS = 10.0  # that prior counts as so many independent cells
CHANNEL_SHARE_CELLS = 100.0  # and the table's shares as so many, in each channel's
OUTLIER = 3.0  # standard errors; larger errors and offsets count about linearly
PRIOR_CELLS = 100.0  # the network's own scale counts as so many independent cells
# Half the network's scale. A column that mostly holds its value would get intervals of no width.
LEAST_LOG_FACTOR = -0.7
# A factor from n gaps is uncertain, and a few gaps seldom hold the rare event. So its logarithm is
# raised by this over the root of n, much as Student's t widens an interval.
FEW_GAPS_MARGIN = 0.6
# The power of the inflation deep in a gap rests on a few dozen outages, and varies by about this
# much from one mask to the next. Too low a power costs more than too high a one.
POWER_MARGINS = np.array([0, 0.1, 0, 0], "float32")


class HiddenCells(NamedTuple):
    """What the model gave for hidden readings, before calibration. See `keras.filling.fill`.

    Attributes:
        table: Its scale is the half-width of the 90% interval.
        offsets: `[fill, cell]`, from the network's fill to each of the `STACKED`.
        terms: `[term, cell]`, of the variance inflation.
    """

    table: Residuals
    unit: np.ndarray
    offsets: np.ndarray
    terms: np.ndarray


def calibrate(
    fit: TableFit, gaps: HiddenCells, outages: HiddenCells | None
) -> tuple[TableFit, Residuals]:
    """The corrected fit, and the residuals and scales that it would have had in the `gaps`.

    Args:
        gaps: Cells that the fit did not see, in gaps like the table's own and in others.
        outages: Cells in rows where many columns were hidden. Where columns inform one another,
            their other gaps say little of those.
    """
    channels, corrections = len(fit.corrections), fit.corrections
    # The others take no share of a fill that is left to the line.
    shares = fit_shares(gaps, channels) * (1 - corrections[:, :1, CORRECTIONS.index("to_line")])
    gaps = _stacked(gaps, shares)
    table, log_factors = gaps.table, fit_log_factors(gaps.table, channels)
    outage_factors, powers = np.zeros_like(log_factors[:1]), fit.inflation.powers
    if outages:
        outages = _stacked(outages, shares)
        outages = outages._replace(table=_scaled(outages.table, log_factors))
        outage_factors, powers = _fit_outages(outages)
        # The table's own gaps may be outages, which must not be widened twice.
        log_factors = fit_log_factors(_inflated(gaps, outage_factors, powers), channels)
    table = _inflated(gaps._replace(table=_scaled(table, log_factors)), outage_factors, powers)

    for name, at_anchors in (
        *zip(STACKED, shares, strict=True),
        ("log_factor", log_factors + FEW_GAPS_MARGIN / np.sqrt(_gaps_by_anchor(table) + 2)),
        ("log_outage_factor", outage_factors),
    ):
        corrections = with_correction(corrections, name, at_anchors @ anchor_weights(DEPTHS))
    inflation = fit.inflation._replace(powers=powers)
    return fit._replace(corrections=corrections, inflation=inflation), table


def fit_shares(cells: HiddenCells, channels: int) -> np.ndarray:
    """`[fill, channel, anchor]` shares of the `STACKED` fills, by ridge regression of the residuals
    on the offsets. Each channel's coefficients are shrunk towards the table's.
    """
    table = cells.table

    def by_channel(terms: np.ndarray) -> np.ndarray:
        sums = [np.bincount(table.column, term, channels) for term in terms.reshape(-1, len(table))]
        return np.transpose(sums).reshape(channels, *terms.shape[:-1])

    # Errors count between relative and absolute, or a few deep cells would decide for all.
    usual = by_channel(table.scale**2) / np.bincount(table.column, minlength=channels).clip(1)
    deviation = np.sqrt((table.scale**2 + usual[table.column]) / 2 + 1e-12) / NORMAL_FACTOR
    x = np.concatenate(cells.offsets[:, None] * anchor_weights(table.depth)) / deviation
    y = table.residual / deviation
    weights = effective_sample_size(table) / np.sqrt(1 + (y**2 + (x**2).sum(axis=0)) / OUTLIER**2)
    weights[table.missing_share == 1] /= channels  # in a blackout, all miss the same event
    grams = by_channel(x[:, None] * x * weights)
    moments = by_channel(x * weights * (y - PRIOR_SHARES.ravel() @ x))[..., None]
    identity = np.eye(len(x))
    kept = np.linalg.inv(grams / CHANNEL_SHARE_CELLS + identity)
    pooled_gram = (kept @ grams).sum(axis=0) + PRIOR_SHARE_CELLS * identity
    pooled = np.linalg.solve(pooled_gram, (kept @ moments).sum(axis=0))
    own = kept @ (moments - grams @ pooled) / CHANNEL_SHARE_CELLS
    shares = PRIOR_SHARES + (pooled + own).reshape(channels, *PRIOR_SHARES.shape)
    return shares.clip(0, 1).swapaxes(0, 1)


def fit_log_factors(table: Residuals, channels: int) -> np.ndarray:
    """The logarithm of the factor with which scales hold 90% of the residuals.

    It is a curve in depth, plus a level for each of the `channels` that `table.column` counts.
    """
    weights = anchor_weights(table.depth)
    curve, [levels] = quantile_regression(
        table.standardised,
        weights,
        effective_sample_size(table),
        np.zeros(len(weights)),
        PRIOR_CELLS,
        ColumnEffects(np.ones((1, len(table))), table.column, channels, PRIOR_CELLS),
    )
    return np.maximum(curve + levels[:, None], LEAST_LOG_FACTOR)


def _fit_outages(cells: HiddenCells) -> tuple[np.ndarray, np.ndarray]:
    """All channels' log factors for rows with no reading, and the powers of variance inflation."""
    table = cells.table
    blank = replace(table, column=np.zeros_like(table.column))[table.missing_share == 1]
    log_factors = fit_log_factors(blank, 1)
    powers = inflation_powers(_in_blank_rows(table, log_factors), cells.terms)
    return log_factors, powers + POWER_MARGINS


def _at_cells(at_anchors: np.ndarray, table: Residuals) -> np.ndarray:
    return (at_anchors[table.column].T * anchor_weights(table.depth)).sum(axis=0)


def _stacked(cells: HiddenCells, shares: np.ndarray) -> HiddenCells:
    by_cell = np.array([_at_cells(share, cells.table) for share in shares])
    residual = cells.table.residual - (by_cell * cells.offsets).sum(axis=0)
    return cells._replace(table=replace(cells.table, residual=residual))


def _scaled(table: Residuals, log_factors: np.ndarray) -> Residuals:
    return replace(table, scale=table.scale * np.exp(_at_cells(log_factors, table)))


def _in_blank_rows(table: Residuals, log_factors: np.ndarray) -> Residuals:
    by_cell = log_factors[0] @ anchor_weights(table.depth) * (table.missing_share == 1)
    return replace(table, scale=table.scale * np.exp(by_cell))


def _inflated(cells: HiddenCells, outage_factors: np.ndarray, powers: np.ndarray) -> Residuals:
    """With the scales that the model's graph gives in outages."""
    scale = _in_blank_rows(cells.table, outage_factors).scale
    inflated = np.minimum(scale * np.exp(powers @ cells.terms), WIDEST_INFLATED * cells.unit)
    return replace(cells.table, scale=np.maximum(scale, inflated))


def _gaps_by_anchor(table: Residuals) -> np.ndarray:
    """How many hidden gaps reach each of the `ANCHOR_DEPTHS`."""
    by_gap = [np.bincount(table.gap, weights) for weights in anchor_weights(table.depth)]
    return np.minimum(by_gap, 1).sum(axis=1)
