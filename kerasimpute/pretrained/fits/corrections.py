"""Adjusts the pretrained network's fills and intervals to its errors on a table's hidden cells."""

from __future__ import annotations

import numpy as np

from kerasimpute.core.metadata import COVERAGE, INTERVAL_LEVELS, NORMAL_FACTOR
from kerasimpute.pretrained.fits.summaries import DEPTHS, SUMMARIES
from kerasimpute.statistics.coverage import cell_worth, excess_misses

CANDIDATES = (
    "to_bridged_level_regression",
    "to_bridged_change_regression",
    "to_bridged_seasonal_mean",
    "to_wide_shifted_zero",
    "to_wide_shifted_level_regression",
)
# The logarithms of factors for the spread: in any row, in one that is partly out, and in one with
# no reading. Then the share of the way to each other fill.
FACTORS = ("log_factor", "log_partly_factor", "log_outage_factor")
CORRECTIONS = (*FACTORS, "to_smoother", "to_line", "to_smoothed", *CANDIDATES)
# `[depth, kind]`: how far a depth is of a short gap, a middling one and a long one.
KINDS = np.array([np.interp(np.log(DEPTHS), np.log([1.2, 8, 100]), one) for one in np.eye(3)]).T
WORTH = cell_worth(DEPTHS)
# What the pretrained values are worth, in independent cells: for the table, and for each channel.
FILL_PRIOR, SPREAD_PRIOR = (30.0, 300.0), (100.0, 100.0)
SHAPE_PRIOR = 500.0
LEAST_GAIN = 0.02  # in squared error; less may be luck
FEW_READINGS = (6, 16)


def first_corrections(summaries: np.ndarray, readings: np.ndarray) -> np.ndarray:
    """Before any cell is hidden, from each channel's summaries and its number of readings.

    A handful of readings show nothing but the line between them. And in gaps that the series
    crosses smoothly, so should the network's shifts.
    """
    line_error = summaries[..., SUMMARIES.index("line_error")]
    corrections = np.zeros((*line_error.shape, len(CORRECTIONS)), "float32")
    to_line = np.interp(readings, FEW_READINGS, [1, 0])[:, None]
    smoothness = np.interp(line_error - line_error[:, :1], np.log([3, 10]), [0, 1])
    corrections[..., CORRECTIONS.index("to_line")] = to_line
    corrections[..., CORRECTIONS.index("to_smoothed")] = smoothness * (1 - to_line)
    return corrections


def fit_corrections(
    entries: np.ndarray,
    needed: np.ndarray,
    sizes: np.ndarray,
    ways: np.ndarray,
    partly: np.ndarray,
    halves: np.ndarray,
    channels: int,
) -> tuple[np.ndarray, np.ndarray]:
    """What to add to the corrections, and each cell's error as the other half would correct it.

    Args:
        entries: Each hidden cell's channel and depth, as one number.
        needed, sizes: The way from its fill to the truth, and the error that 90% should be within.
        ways: `[way, cell]`, to each other fill.
        partly: From 0 to 1, how far the cell's row is partly out.
        halves: Which of two halves the cell is in. A gap should not straddle them.
    """
    channel, depth = np.divmod(entries, len(DEPTHS))
    worth = WORTH[depth]
    # Between squared and relative error, or a few cells would decide for all.
    scale = np.sqrt((sizes**2 + np.mean(sizes**2)) / 2 * np.hypot(1, needed / sizes / 3))
    x = (KINDS[depth][:, :, None] * ways.T[:, None]).reshape(len(needed), -1)
    rows = np.column_stack([x, needed]) * (np.sqrt(worth) / scale)[:, None]
    moments = np.zeros((2, channels, rows.shape[1], rows.shape[1]))
    order = np.argsort(halves * channels + channel, kind="stable")
    groups, starts = np.unique((halves * channels + channel)[order], return_index=True)
    for group, some in zip(groups, np.split(rows[order], starts[1:]), strict=True):
        moments[divmod(group, channels)] = some.T @ some
    crossed = np.array([_shrunk_fit(half) for half in moments[::-1]])
    errors = needed - (x * crossed[halves, channel]).sum(axis=1)
    weights = _shrunk_fit(moments.sum(axis=0)).reshape(channels, KINDS.shape[1], -1)
    after, before = (np.sum(worth * np.square(error / scale)) for error in (errors, needed))
    if after > (1 - LEAST_GAIN) * before:
        errors, weights = needed, 0 * weights
    misses = np.abs(errors) / sizes
    factors, slopes = _log_factors(channel, depth, partly, misses, channels)
    by_kind = np.concatenate([np.stack([factors, slopes, 0 * factors], axis=2), weights], axis=2)
    return (KINDS @ by_kind).astype("float32"), errors


def log_outage_factors(entries: np.ndarray, misses: np.ndarray) -> np.ndarray:
    """By depth, from errors over their expected sizes in rows that were wholly hidden."""
    depth = entries % len(DEPTHS)
    return KINDS @ _log_factors(0 * depth, depth, 0 * depth, misses, 1)[0][0]


def interval_factors(misses: np.ndarray) -> tuple[float, ...]:
    """Each level's half-width in spreads, leaning on Laplace's tails where `misses` are few."""
    levels = np.array(INTERVAL_LEVELS[1:])
    shape = np.log(np.log1p(-levels) / np.log1p(-COVERAGE))
    if len(misses):
        measured = np.log(np.quantile(misses, levels) + 1e-3) - np.log(
            np.quantile(misses, COVERAGE) + 1e-3
        )
        evidence = len(misses) * np.minimum((1 - levels) / (1 - COVERAGE), 1)
        shape += (measured - shape) * evidence / (evidence + SHAPE_PRIOR)
    return (0.0, *(np.exp(np.maximum.accumulate(shape)) * NORMAL_FACTOR).tolist())


def _shrunk_fit(moments: np.ndarray) -> np.ndarray:
    """A ridge regression for the table, plus one for what it leaves in each channel."""
    gram, target, identity = (
        moments[:, :-1, :-1],
        moments[:, :-1, -1:],
        np.eye(moments.shape[1] - 1),
    )
    shared = np.linalg.solve(gram.sum(axis=0) + FILL_PRIOR[0] * identity, target.sum(axis=0))
    own = np.linalg.solve(gram + FILL_PRIOR[1] * identity, target - gram @ shared)
    return (shared + own)[..., 0]


def _log_factors(
    channel: np.ndarray, depth: np.ndarray, partly: np.ndarray, misses: np.ndarray, channels: int
) -> tuple[np.ndarray, np.ndarray]:
    """`[channel, kind]` levels and slopes in `partly`, by quantile regression pulled towards 0."""
    target, worth, centre = (
        np.log(misses + 1e-6),
        WORTH[depth],
        np.mean(partly) if len(partly) else 0,
    )
    shared_x = np.column_stack([KINDS[depth], partly - centre]).T
    own_x = np.array([np.ones(len(partly)), partly - centre])

    def by_channel(terms: np.ndarray) -> np.ndarray:
        return np.array([np.bincount(channel, term * worth, channels) for term in terms])

    shared_size, own_size = (
        np.abs(shared_x) @ worth + SPREAD_PRIOR[0],
        by_channel(own_x**2) + SPREAD_PRIOR[1],
    )
    shared, own = np.zeros(len(shared_x)), np.zeros((len(own_x), channels))
    for rate in np.linspace(1, 0.2, 25):
        fitted = shared @ shared_x + (own[:, channel] * own_x).sum(axis=0)
        outside = excess_misses(target - fitted)
        pull = shared_x @ (outside * worth) - SPREAD_PRIOR[0] * shared
        shared += rate * np.clip(pull / shared_size, -0.5, 0.5)
        pull = by_channel(own_x * outside) - SPREAD_PRIOR[1] * own
        own += rate * np.clip(pull / own_size, -0.5, 0.5) / 2
    slopes = (shared[-1] + own[1])[:, None]
    # A column that mostly holds its value would otherwise get intervals of no width.
    levels = np.maximum(shared[:-1] + own[0][:, None], -0.7) - slopes * centre
    return levels, np.broadcast_to(slopes, levels.shape)
