"""Holds the level of a long gap to that of a near-identical sensor that is read during it.

A model shrinks each fill a little towards the column's mean. One cell hardly shows that, but over a
windy month it adds up to far more than two cups on one mast ever differ by.
"""

from __future__ import annotations

import numpy as np

from kerasimpute.columns.series import Gaps
from kerasimpute.core.outcomes import Outcome
from kerasimpute.pipeline.model_columns import Columns, Twins
from kerasimpute.pipeline.window_gaps import Postprocessed, WindowGaps

TWIN_CORRELATION = 0.99  # leaves a seventh of a deviation unexplained
MOST_TWINS = 4
LONG_GAP = 256  # rows; in a shorter gap its ends give the level
SAMPLE_ROWS = 6000  # give a regression, and its mean residual in each of a few blocks
COLUMNS_AT_ONCE = 250  # so that no matrix of every pair is held
FEWEST_PAIRS = 200
FEWEST_BLOCKS = 3  # as long as the gap, to show how far the relation wanders
# Of the residuals' deviation. Twins differ by quick noise. Sensors at two depths differ by the
# season, so a regression from other months says little.
MOST_WANDER = 0.4
# Likewise. A model further off than this is not shrinking, but has seen the twins part, as two
# depths of a lake do in summer.
MOST_OFFSET = 2.0
READ_SHARE = 0.8  # of a gap's rows, in which a twin must be read to count
TAPER_ROWS = 32  # over which the change fades in, so that fills still meet the gap's ends


def find_twins(columns: Columns, valid: np.ndarray) -> dict[int, Twins]:
    """The twins of each quantity that has many gaps in `valid[row, column]`."""
    is_plain = np.array([one.kind.is_quantity and not one.scaled for one in columns.profiles])
    has_gaps = is_plain & (np.isnan(valid).sum(axis=0) >= LONG_GAP)
    if not (columns.looks_ahead and has_gaps.any()):
        return {}
    stride = -(-len(valid) // SAMPLE_ROWS)
    sample = valid[::stride]
    gappy, twins = np.flatnonzero(has_gaps).tolist(), {}
    for start in range(0, len(gappy), COLUMNS_AT_ONCE):
        some = gappy[start : start + COLUMNS_AT_ONCE]
        for at, correlations in zip(some, _correlations(sample, some) * is_plain, strict=True):
            correlations[at] = 0
            closest = np.argsort(-correlations, kind="stable")[:MOST_TWINS]
            if len(closest := closest[correlations[closest] >= TWIN_CORRELATION]):
                twins[at] = Twins(closest, sample[:, [at, *closest]], stride)
    return twins


def _correlations(values: np.ndarray, some: list[int]) -> np.ndarray:
    """Of `some` columns with each, over the rows in which both are read; 0 if those are few."""
    known = (~np.isnan(values)).astype(float)
    centred = np.nan_to_num(values - np.nansum(values, axis=0) / known.sum(axis=0).clip(1))
    own, own_known = centred[:, some].T, known[:, some].T
    pairs = (own_known @ known).clip(1)
    own_sums, sums = own @ known, own_known @ centred
    own_squares = (own**2 @ known - own_sums**2 / pairs).clip(0)
    squares = (own_known @ centred**2 - sums**2 / pairs).clip(0)
    products = own @ centred - own_sums * sums / pairs
    scale = np.sqrt(own_squares * squares)
    return np.divide(products, scale, out=0 * scale, where=(pairs >= FEWEST_PAIRS) & (scale > 0))


def follow_twins(window: WindowGaps, output: Postprocessed) -> None:
    """Move each long gap's mean no further from the twins' regression than the readings' are."""
    twins = window.columns.twins
    for at, _, cells, gaps in window.each([at in twins for at in range(window.by_column.width)]):
        is_free = output.by_model[cells] & (output.outcomes[cells] == Outcome.METHOD)
        cells = cells[is_free & (window.lengths()[cells] >= LONG_GAP)]
        for own in np.split(cells, np.flatnonzero(np.diff(window.gaps[cells].number)) + 1):
            if len(own) >= LONG_GAP / 2:  # the window may hold only a part of the gap
                gaps = window.gaps[own]
                values = window.by_column.values[gaps.batch[0]][:, [at, *twins[at].places]]
                change = _level_change(twins[at], values, gaps, output.fills[own])
                lowest, highest = window.columns.limits[:, at]
                moved = output.fills[own] + change
                output.fills[own] = np.where(
                    (moved < lowest) | (moved > highest), output.fills[own], moved
                )


def _level_change(twins: Twins, values: np.ndarray, gap: Gaps, fills: np.ndarray) -> np.ndarray:
    """For one gap, where `values[row, column]` has the window's readings of it and its twins."""
    used = np.append(False, np.isfinite(values[gap.row, 1:]).mean(axis=0) >= READ_SHARE)
    complete = np.flatnonzero(np.isfinite(twins.sample[:, used].sum(axis=1) + twins.sample[:, 0]))
    blocks = np.unique(complete * twins.stride // len(fills), return_inverse=True)[1]
    if not used.any() or len(complete) < FEWEST_PAIRS or blocks[-1] + 1 < FEWEST_BLOCKS:
        return np.zeros(len(fills))
    sample = twins.sample[complete] - (means := twins.sample[complete].mean(axis=0))
    slopes = np.linalg.lstsq(sample[:, used], sample[:, 0], rcond=None)[0]
    misfits = sample[:, 0] - sample[:, used] @ slopes
    sums = np.bincount(blocks, misfits)
    # The root mean square of the blocks' mean residuals, less the one that the fit took up.
    wander = np.sqrt(np.sum(sums**2 / np.bincount(blocks)) / len(complete) * (1 + 1 / blocks[-1]))
    if wander > MOST_WANDER * misfits.std():
        return np.zeros(len(fills))

    predicted = means[0] + (values[:, used] - means[used]) @ slopes
    offsets = fills - predicted[gap.row]
    weights = np.minimum(gap.row - gap.before_row, gap.after_row - gap.row).clip(max=TAPER_ROWS)
    weights = weights * np.isfinite(offsets)
    if not weights.any() or abs(offset := np.nanmean(offsets)) > MOST_OFFSET * misfits.std():
        return np.zeros(len(fills))
    # A sensor that had moved by the time of the gap keeps its offset.
    residuals, first, stop = values[:, 0] - predicted, gap.row[0], gap.row[-1] + 1
    sides = residuals[max(first - len(fills), 0) : first], residuals[stop : stop + len(fills)]
    ends = [np.nanmean(side) for side in sides if np.isfinite(side).any()]
    allowed = np.clip(offset, min([-wander, *ends]), max([wander, *ends]))
    return (allowed - offset) * weights / TAPER_ROWS
