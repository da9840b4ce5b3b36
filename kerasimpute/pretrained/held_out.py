"""The error to expect in a table's own gaps, from the errors in hidden ones."""

from __future__ import annotations

import numpy as np

from kerasimpute.backtest.residuals import Residuals
from kerasimpute.core.gaps import gap_lengths
from kerasimpute.core.metadata import HeldOutError

FEWEST_CELLS = 10  # fewer held-out cells have no 90% quantile
LENGTH_CLASSES = (2, 8, 32, 128, 512)  # rows; within a factor of 4, gaps are about as hard
# Shares of a row's other channels that are out too: few of them, a group, and all.
OUTAGE_CLASSES = (0.25, 1.0)
RAKING_ROUNDS = 3  # each matches one margin and then the other; they then barely move


def held_out_error(table: Residuals, weights: np.ndarray) -> HeldOutError | None:
    """The model's and the line's RMSE, with the `own_gap_weights`."""
    cells = int(np.count_nonzero(weights))
    if cells < FEWEST_CELLS:
        return None
    squares = np.square([table.residual, table.baseline_residual])
    return HeldOutError(cells, *np.sqrt(np.average(squares, axis=1, weights=weights)).tolist())


def resampled(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The values that have any weight, as many times in all, each in proportion to its weight."""
    count = np.count_nonzero(weights)
    marks = (np.arange(count) + 0.5) * weights.sum() / max(count, 1)
    return values[np.searchsorted(np.cumsum(weights), marks)]


def own_gap_weights(
    table: Residuals, known: np.ndarray, inside: np.ndarray, is_filled: np.ndarray
) -> np.ndarray:
    """Weights with which the hidden cells resemble the missing ones.

    The weights are raked, as a survey's are, to the missing cells' shares by channel and by kind
    of gap. If too few hidden cells resemble them, as when nothing is missing, all count alike.

    Args:
        known: The `[block, time, channel]` mask of the readings, before any was hidden.
        inside: The rows that are not padding.
        is_filled: The channels that count, unlike drivers.
    """
    channels, counts = known.shape[2], is_filled[table.column].astype(float)
    block, row, channel = missing = np.nonzero(~known & inside[..., None] & is_filled)
    lengths = gap_lengths(known | ~inside[..., None])[missing]
    own_kinds = _kinds(lengths, 1 - known.mean(axis=2)[block, row], channels)
    margins = [
        (table.column, channel),
        (_kinds(table.gap_rows, table.missing_share, channels), own_kinds),
    ]
    weights = counts.copy()
    for hidden, own in margins * RAKING_ROUNDS:
        held = np.bincount(hidden, weights)
        weights *= np.bincount(own, minlength=len(held))[hidden] / np.maximum(held[hidden], 1e-12)
    return weights if np.count_nonzero(weights) >= FEWEST_CELLS else counts


def _kinds(lengths: np.ndarray, missing_share: np.ndarray, channels: int) -> np.ndarray:
    """A number for each cell's kind of gap: its length, and how much else is out with it."""
    others_out = (np.round(missing_share * channels) - 1) / max(channels - 1, 1)
    by_length = np.digitize(lengths, LENGTH_CLASSES)
    return by_length * (len(OUTAGE_CLASSES) + 1) + np.digitize(others_out, OUTAGE_CLASSES)
