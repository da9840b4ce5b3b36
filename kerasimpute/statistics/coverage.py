"""What the quantile regressions that set the intervals' widths share."""

from __future__ import annotations

import numpy as np

from kerasimpute.core.metadata import COVERAGE

SLOPE = 0.2  # about how fast coverage rises with the logarithm of the width


def cell_worth(depths: np.ndarray) -> np.ndarray:
    """In independent cells, so many rows deep in a gap. Those of one gap err together."""
    return 1 / np.sqrt(2 * depths - 1)


def excess_misses(log_misses: np.ndarray) -> np.ndarray:
    """For each cell, a step in the logarithm of the width. They average 0 where intervals hold."""
    # A soft count, so that the steps settle.
    return ((1 + np.tanh(6 * log_misses)) / 2 - (1 - COVERAGE)) / SLOPE
