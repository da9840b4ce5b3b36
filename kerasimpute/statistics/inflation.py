"""Variance inflation: how much less is known of a channel when its relatives are out as well.

A logger takes like sensors down together. Networks seldom see that in training, and would give
such a gap the narrow interval of a sensor that failed alone.
"""

from __future__ import annotations

import numpy as np

from kerasimpute.statistics.coverage import cell_worth, excess_misses
from kerasimpute.statistics.relatives import closest
from kerasimpute.statistics.weights import Inflation

MOST_RANKS = 16
TERMS = 4  # near a gap's edge and deep in it; in a row with some reading, and in one with none
LEAST_VARIANCE = 0.003  # that relatives leave unexplained
# A network widens its own intervals in part. The powers that are usually left, and their worth.
PRIOR_POWERS, PRIOR_CELLS = (0.3, 0.5, 0.0, 0.0), 60.0
LARGEST_POWER = 1.5


def ranks_of(channels: int) -> int:
    return min(max(channels - 1, 1), MOST_RANKS)


def fit_inflation(correlations: np.ndarray, rows: int) -> Inflation:
    """From the channels' `change_correlations` in so many rows. Its powers are still 0."""
    channels, ranks = len(correlations), ranks_of(len(correlations))
    related = closest(correlations, ranks)
    # With the furthest relative first and the channel last, the factor's last row holds the
    # variance that each relative explains beyond those that are further.
    order = np.column_stack([related[:, ::-1], np.arange(channels)])
    ridge = (LEAST_VARIANCE + ranks / rows) * np.eye(ranks + 1)
    factors = np.linalg.cholesky(correlations[order[:, :, None], order[:, None]] + ridge)
    variances = np.cumsum(factors[:, -1, ::-1] ** 2, axis=1)
    log_factors = np.log(variances / variances[:, :1]) / 2 * (channels > 1)
    return Inflation(
        related.T.astype("int32"), log_factors.astype("float32"), np.zeros(TERMS, "float32")
    )


def fit_powers(terms: np.ndarray, misses: np.ndarray, depths: np.ndarray) -> np.ndarray:
    """The powers with which intervals hold, by quantile regression.

    Args:
        terms: `[term, cell]`, from `layers.inflation.inflation_terms` in hidden outages.
        misses: Each cell's error over the half-width of its interval without inflation.
        depths: Each cell's, in rows.
    """
    target, worth, powers = np.log(misses + 1e-6), cell_worth(depths), np.array(PRIOR_POWERS)
    sizes = (terms * terms.sum(axis=0)) @ worth + PRIOR_CELLS
    for rate in np.linspace(1, 0.2, 25):
        pull = terms @ (excess_misses(target - powers @ terms) * worth)
        powers += rate * np.clip((pull - PRIOR_CELLS * (powers - PRIOR_POWERS)) / sizes, -0.3, 0.3)
        powers = powers.clip(0, LARGEST_POWER)
    return powers.astype("float32")
