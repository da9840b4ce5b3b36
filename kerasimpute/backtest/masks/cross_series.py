"""The readings to hide, to learn how far other series can correct a series' fills."""

from __future__ import annotations

import numpy as np

from kerasimpute.backtest.masks.runs import random_runs

RUN_SHARE = 0.15  # hiding more would leave the model far less than it has for real gaps
OUTAGE_SHARE = 0.05  # a whole station down, when its own columns cannot help each other
POINT_SHARE = 0.02  # lone cells, which runs do not include
LONGEST_RUN = 256  # rows; reaches well past the depth at which the weights stop changing
RUNS_IN_BLOCK = 6  # a block is at least this many times as long as a hidden run


def cross_series_mask(shape: tuple[int, ...], rng: np.random.Generator) -> np.ndarray:
    """For `[block, time, column]`: runs in one column, outages of all, and lone cells."""
    longest = min(LONGEST_RUN, shape[1] // RUNS_IN_BLOCK)
    hidden = random_runs(shape, RUN_SHARE, longest, rng)
    hidden |= random_runs((*shape[:2], 1), OUTAGE_SHARE, longest, rng)
    return hidden | (rng.random(shape) < POINT_SHARE)
