"""Variance inflation: how much less is known of a channel when its relatives are out as well.

A logger takes like sensors down together. Networks seldom see that in training, and would give
such a gap the narrow interval of a sensor that failed alone.
"""

from __future__ import annotations

import numpy as np

from kerasimpute.statistics.relatives import closest
from kerasimpute.statistics.weights import Inflation

MOST_RANKS = 16  # relatives of each channel; each costs a look-up for every missing cell
TERMS = 4  # near a gap's edge and deep in it; in a row with some reading, and in one with none
LEAST_VARIANCE = 0.003  # left unexplained, so that a duplicated column has a finite inflation


def ranks_of(channels: int) -> int:
    return min(max(channels - 1, 1), MOST_RANKS)


def fit_inflation(correlations: np.ndarray, rows: int) -> Inflation:
    """From the channels' `change_correlations` in so many rows.

    Its powers are 0 until `backtest.calibration.inflation_powers` has measured them.
    """
    channels, ranks = len(correlations), ranks_of(len(correlations))
    related = closest(correlations, ranks)
    # With the furthest relative first and the channel last, the Cholesky factor's last row holds
    # the variance that each relative explains beyond those that are further.
    order = np.column_stack([related[:, ::-1], np.arange(channels)])
    ridge = (LEAST_VARIANCE + ranks / rows) * np.eye(ranks + 1)
    factors = np.linalg.cholesky(correlations[order[:, :, None], order[:, None]] + ridge)
    variances = np.cumsum(factors[:, -1, ::-1] ** 2, axis=1)
    log_factors = np.log(variances / variances[:, :1]) / 2 * (channels > 1)
    return Inflation(
        related.T.astype("int32"), log_factors.astype("float32"), np.zeros(TERMS, "float32")
    )
