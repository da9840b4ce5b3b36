"""Moves the fills of a skewed column from typical values to means, so that they add up.

Models learn with a loss that forgives large errors, so their fills lie between the median and the
mean. In rain or a meter's energy those are far apart. `backtest.bias` measures by how much.
"""

from __future__ import annotations

import numpy as np

from kerasimpute.core.outcomes import Outcome
from kerasimpute.pipeline.model_columns import SHORT_GAP, Rule
from kerasimpute.pipeline.window_gaps import Postprocessed, WindowGaps

NEARBY_READINGS = 250  # on each side of a gap: they show the season, and a window's margin has them
MOST_LEVELS = 4.0  # times the nearby mean; a wider spread says little more about the bias
LARGE_WEIGHTS = 3.0  # a weight is at most a spread, and three are beyond chance
HEAVY_SHARE = 0.05  # of the readings above 0, which count as a downpour
FEWEST_HEAVY = 8  # readings, to tell what follows a downpour


def shift_to_means(window: WindowGaps, output: Postprocessed) -> None:
    """Add each column's bias to the model's fills, and record the change in `output.shift`."""
    columns, gaps = window.columns, window.gaps
    if not columns.skewed.any():
        return
    typical = output.fills.copy()
    highest = np.fmax(window.extent()[1][gaps.series], typical)
    weights = bias_weights(window, output)
    shifted = typical + columns.bias[is_large(typical, weights), gaps.column] * weights
    output.fills[:] = np.minimum(shifted, highest)
    _limit_after_downpours(window, output)
    output.shift[:] = output.fills - typical


def bias_weights(window: WindowGaps, output: Postprocessed) -> np.ndarray:
    """What a fill's bias is in proportion to: its spread, up to a few times the nearby mean.

    So a fill that another sensor pins down hardly moves, and nor does one in a dry season.
    """
    weights, cells = np.zeros(len(output.fills)), np.flatnonzero(_is_free(window, output))
    gaps, by_column = window.gaps[cells], window.by_column
    ahead = NEARBY_READINGS * window.columns.looks_ahead
    start = np.maximum(gaps.following - NEARBY_READINGS, by_column.edges[gaps.series])
    stop = np.minimum(gaps.following + ahead, by_column.edges[gaps.series + 1])
    # Other columns are left out of the running sum, which a huge one would make inexact.
    is_skewed = np.resize(window.columns.skewed, len(by_column.counts)).repeat(by_column.counts)
    sums = np.append(0, np.cumsum(by_column.readings.clip(0) * is_skewed))
    level = (sums[stop] - sums[start]) / (stop - start).clip(1)
    level = MOST_LEVELS * np.where(stop > start, level, output.estimates[cells].clip(0))
    spread = output.model_spread[cells]
    weights[cells] = spread * level / (spread + level).clip(1e-300)
    return weights


def is_large(fills: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """1 for a fill that is clear of 0, else 0. Each sort has its own bias.

    The events that a model misses must not be made up for in those that it sees.
    """
    return ((weights > 0) & (fills > LARGE_WEIGHTS * weights)).astype(int)


def _is_free(window: WindowGaps, output: Postprocessed) -> np.ndarray:
    """The cells of skewed columns that the model filled, and no rule."""
    unruled = np.isin(output.rule, [Rule.NONE, Rule.FLOOR]) | output.overruled
    by_model = output.by_model & (output.outcomes == Outcome.METHOD)
    return window.columns.skewed[window.gaps.column] & by_model & unruled


def _limit_after_downpours(window: WindowGaps, output: Postprocessed) -> None:
    """Give a long gap beside a downpour no more than such rows hold beside the series' others.

    A model carries an extreme reading on as it would an ordinary one, but the heaviest rain is the
    briefest. No fill moves by more than its spread, so another gauge can still show a wet day.
    """
    gaps, by_column = window.known_ends(window.gaps), window.by_column
    is_wet = (gaps.before > 0) | (gaps.after > 0)
    candidates = np.flatnonzero(_is_free(window, output) & is_wet & (gaps.length > SHORT_GAP))
    for series in np.unique(gaps.series[candidates]).tolist():
        readings = by_column.readings[by_column.edges[series] : by_column.edges[series + 1]]
        wet = np.count_nonzero(readings > 0)
        if not FEWEST_HEAVY / HEAVY_SHARE <= wet < len(readings) / 2:
            continue
        threshold = np.quantile(readings[readings > 0], 1 - HEAVY_SHARE)
        heavy, sums = np.flatnonzero(readings >= threshold), np.append(0, readings.cumsum())
        own = candidates[gaps.series[candidates] == series]
        own = own[np.fmax(gaps.before[own], gaps.after[own]) >= threshold]
        for following in np.unique(gaps.following[own]).tolist():
            cells = own[gaps.following[own] == following]
            later = sums.take(heavy + 1 + len(cells), mode="clip") - sums[heavy + 1]
            earlier = sums[heavy] - sums.take(heavy - len(cells), mode="clip")
            # A lighter end counts in proportion to its reading.
            ends = np.nan_to_num([gaps.before[cells[0]], gaps.after[cells[0]]])
            shares = (ends / readings[heavy].mean()).clip(0, 1)
            most, fills = shares @ [later.mean(), earlier.mean()], output.fills[cells]
            if fills.sum() > most:
                output.fills[cells] -= np.minimum(
                    fills * (1 - most / fills.sum()), output.spread[cells]
                )
