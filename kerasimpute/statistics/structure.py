"""Which channels belong together, and which lags are worth their cost."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from kerasimpute.layers.smoother.lag_filter import blocks_back

LARGEST_GROUP = 72
MOST_LAGS, MOST_REGRESSORS, LONGEST_LAG = 20, 300, 200
LEAST_GAIN = 1e-3  # in the mean log variance of the innovations
BLOCK_COST = 0.4  # the share of a lag's cost that is in fetching one more block of rows
SAMPLED_CELLS = 60_000


class Structure(NamedTuple):
    """The arguments of a `GaussianSmoother`."""

    groups: Sequence[Sequence[int]]
    lags: Sequence[int]


def change_correlations(series: np.ndarray) -> np.ndarray:
    """How alike the channels of `[batch, time, channel]` move. Levels correlate by chance."""
    rows = min(4, series.shape[1] - 1) or 1
    changes = (series[:, rows:] - series[:, :-rows]).reshape(-1, series.shape[2])
    changes = changes / (np.linalg.norm(changes, axis=0) + 1e-12)
    return changes.T @ changes


def choose_groups(correlations: np.ndarray) -> np.ndarray:
    """`[group, member]` channels, each group grown by the channel that is most like it."""
    channels = len(correlations)
    count = -(-channels // LARGEST_GROUP)
    if count == 1:
        return np.arange(channels)[None]
    size = -(-channels // count)
    affinity = correlations.astype("float32") ** 4
    free = np.ones(channels, bool)
    groups = []
    while free.any():
        members = [int(np.argmax(affinity @ free * free + free))]
        pull = np.zeros(channels)
        while len(members) < size:
            free[members[-1]] = False
            pull += affinity[members[-1]]
            pull[members[-1]] = -np.inf
            # The last group is topped up with channels that already have one.
            members.append(int(np.argmax(pull + size * free)))
        free[members[-1]] = False
        groups.append(members)
    return np.array(groups)


def choose_lags(series: np.ndarray, lengths: np.ndarray, group_size: int) -> list[int]:
    """The first few lags, then one by one the lag that best predicts each channel from itself.

    Of two that are about as good, it takes the one that is quicker to fill with.
    """
    most = int(np.clip(MOST_REGRESSORS // group_size, 3, MOST_LAGS))
    longest = min(LONGEST_LAG, int(lengths.max() * 0.55))
    if longest <= 2:
        return [1]
    series = series[..., :: -(-series.shape[2] // LARGEST_GROUP)]
    window, start = np.nonzero(np.arange(longest, series.shape[1]) < lengths[:, None])
    stride = max(1, len(start) * series.shape[2] // SAMPLED_CELLS) | 1
    window, start = window[::stride], start[::stride]
    samples = len(start)
    moments = np.stack(
        [_lag_moments(channel, longest, window, start) for channel in series.transpose(2, 0, 1)]
    )
    blocks = [set(blocks_back([lag], group_size)) for lag in range(longest + 1)]
    lags: list[int] = []
    for turn in range(min(most, longest)):
        variances = np.einsum("cii->ci", moments)
        explained = moments[:, 0] ** 2 / (variances * variances[:, :1] + 1e-30)
        gains = -np.log(1 - explained.clip(0, 0.999)).mean(axis=0)
        gains[[0, *lags]] = -1
        forced = turn < max(2, most // 3)
        fetched = set(blocks_back([0, *lags], group_size))
        costs = np.array([1 + BLOCK_COST * (len(needed - fetched) - 1) for needed in blocks])
        worth = (gains - 2 / samples) / costs
        lag = turn + 1 if forced else int(worth.argmax())
        if not forced and worth[lag] < LEAST_GAIN:
            break
        lags.append(lag)
        moments -= (
            moments[:, :, lag, None] * moments[:, None, lag] / moments[:, lag, lag, None, None]
        )
    return sorted(lags)


def _lag_moments(
    channel: np.ndarray, longest: int, window: np.ndarray, start: np.ndarray
) -> np.ndarray:
    """Centred sums of products of lags 0 to `longest`, over stretches of `[batch, time]` values."""
    past = sliding_window_view(channel.astype(float), longest + 1, axis=1)[window, start]
    past -= past.mean(axis=0)
    return (past.T @ past)[::-1, ::-1] + np.eye(longest + 1) * 1e-7 * len(past)
