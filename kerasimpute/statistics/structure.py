"""Chooses the autoregression's groups of channels and its lags."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from kerasimpute.core.parallel import mapper_for

LARGEST_GROUP = 72  # channels; the solver's cost grows with the square of a group's size
MOST_LAGS = 20  # each adds a matrix product to every iteration of the solver
MOST_REGRESSORS = 300  # lags times group size; a regression's cost grows with the cube of this
LONGEST_LAG = 200  # rows: a week of hourly readings fits
LEAST_GAIN = 1e-3  # in mean log variance: a lag must remove 0.1% of the innovations' variance
BLOCK_COST = 0.4  # the share of a lag's cost that is in fetching one more block of rows
SAMPLED_CELLS = 60_000  # bounds the time taken to choose the lags
BLOCK_CELLS = 32  # narrow rows are copied in blocks of about this size; see `block_rows`
MOST_BLOCK_ROWS = 4  # a block's matrix grows with the square of its rows


class Structure(NamedTuple):
    """The arguments of a `GaussianSmoother`."""

    groups: Sequence[Sequence[int]]
    lags: Sequence[int]


def layout(structure: Structure) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """The `SmootherWeights` that follow from the structure alone."""
    groups = np.array(structure.groups, "int32")
    places = np.unique(groups, return_index=True)[1].astype("int32")
    return groups, places, *lag_blocks([0, *structure.lags], groups.shape[1])


def block_rows(channels: int) -> int:
    """Narrow rows are fetched and multiplied several at a time, which takes fewer copies."""
    return int(np.clip(BLOCK_CELLS // channels, 1, MOST_BLOCK_ROWS))


def blocks_back(lags: Sequence[int], channels: int) -> np.ndarray:
    """How far back each block lies that these lags touch. A filter's cost is their number."""
    block = block_rows(channels)
    return np.unique((np.array(lags)[:, None] + np.arange(block)) // block).astype("int32")


def lag_blocks(lags: Sequence[int], channels: int) -> tuple[np.ndarray, np.ndarray]:
    """The lags, rearranged for a filter that works on blocks of rows.

    Returns:
        `blocks_back`, and a `[earlier block, row in it, row in the present block]` table of the
        lag between those two rows, as its position in `lags` plus 1, or 0 if it is not there.
    """
    within, block_lags = np.arange(block_rows(channels)), blocks_back(lags, channels)
    row_lags = block_lags[:, None, None] * len(within) - within[:, None] + within
    matches = row_lags[..., None] == np.array(lags)
    return block_lags, np.where(matches.any(-1), matches.argmax(-1) + 1, 0).astype("int32")


def choose_groups(correlations: np.ndarray, largest: int = LARGEST_GROUP) -> np.ndarray:
    """`[group, member]` channels, each group grown by the channel that is most like it."""
    channels = len(correlations)
    count = -(-channels // largest)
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


def choose_lags(
    series: np.ndarray,
    lengths: np.ndarray,
    group_size: int,
    regressors: int = MOST_REGRESSORS,
    cells: int = SAMPLED_CELLS,
) -> list[int]:
    """The first few lags, then one by one the lag that best predicts each channel from itself.

    Of two that are about as good, it takes the one that is quicker to fill with.
    """
    most = int(np.clip(regressors // group_size, 3, MOST_LAGS))
    longest = min(LONGEST_LAG, int(lengths.max() * 0.55))
    if longest <= 2:
        return [1]
    moments, samples = _sampled_moments(series, lengths, longest, cells)
    blocks = [set(blocks_back([lag], group_size)) for lag in range(longest + 1)]
    lags: list[int] = []
    for turn in range(min(most, longest)):
        variances = np.einsum("cii->ci", moments)
        explained = moments[:, 0] ** 2 / (variances * variances[:, :1] + 1e-30)
        gains = -np.log(1 - explained.clip(0, 0.999)).mean(axis=0)
        gains[[0, *lags]] = -1
        forced = turn < max(2, most // 3)
        fetched = set(blocks_back([0, *lags], group_size))
        costs = np.array([1 + BLOCK_COST * (len(touched - fetched) - 1) for touched in blocks])
        # Akaike's penalty of 2 / samples takes off the gain that any lag has by chance.
        scores = (gains - 2 / samples) / costs
        lag = turn + 1 if forced else int(scores.argmax())
        if not forced and scores[lag] < LEAST_GAIN:
            break
        lags.append(lag)
        # Partial out the chosen lag, so that the next is scored on what remains.
        moments -= (
            moments[:, :, lag, None] * moments[:, None, lag] / moments[:, lag, lag, None, None]
        )
    return sorted(lags)


def _sampled_moments(
    series: np.ndarray, lengths: np.ndarray, longest: int, cells: int
) -> tuple[np.ndarray, int]:
    """Each sampled channel's `_lag_moments`, over about `cells` cells, and the rows sampled."""
    series = series[..., :: -(-series.shape[2] // LARGEST_GROUP)]
    window, start = np.nonzero(np.arange(longest, series.shape[1]) < lengths[:, None])
    stride = max(1, len(start) * series.shape[2] // cells) | 1  # odd, unlike most daily cycles
    window, start = window[::stride], start[::stride]
    moments = mapper_for(len(start) * longest)(
        lambda channel: _lag_moments(channel, longest, window, start), series.transpose(2, 0, 1)
    )
    return np.stack(list(moments)), len(start)


def _lag_moments(
    channel: np.ndarray, longest: int, window: np.ndarray, start: np.ndarray
) -> np.ndarray:
    """Centred sums of products of lags 0 to `longest`, over stretches of `[batch, time]` values."""
    past = sliding_window_view(channel.astype(float), longest + 1, axis=1)[window, start]
    past -= past.mean(axis=0)
    return (past.T @ past)[::-1, ::-1] + np.eye(longest + 1) * 1e-7 * len(past)
