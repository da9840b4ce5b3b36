"""Sets the width of intervals from a table of residuals, by quantile regression."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from kerasimpute.backtest.residuals import Residuals
from kerasimpute.core.metadata import COVERAGE, INTERVAL_LEVELS, NORMAL_FACTOR

# Coverage rises about this fast with the logarithm of the width, for errors with Laplace's tails.
# It stands in for the curvature of the quantile loss, which makes each step a Newton step.
COVERAGE_SLOPE = 0.2
SHARPNESS = 6.0  # of the soft count of misses; a hard count would keep the steps from settling
STEP_SIZES = np.linspace(1, 0.2, 25)
LARGEST_STEP = 0.5  # in a coefficient; far from the solution the slope above is wrong
DEEPEST = 1024.0  # rows; deeper cells count as these do, so that none has no weight

# A network widens its own intervals in part, so the powers of variance inflation that are left
# are usually small. The prior counts as this many independent cells.
PRIOR_POWERS = (0.3, 0.5, 0.0, 0.0)
PRIOR_POWER_CELLS = 60.0
LARGEST_POWER = 1.5  # 1 is the whole linear inflation; far more would be a fit to noise
PRIOR_SHAPE_CELLS = 500.0  # a tail quantile of fewer cells rests on a handful of them


class ColumnEffects(NamedTuple):
    """`[feature, cell]` features whose coefficients each of the `columns` has to itself.

    They are shrunk towards 0 as if by `prior_cells` independent cells.
    """

    features: np.ndarray
    column: np.ndarray
    columns: int
    prior_cells: float


def quantile_regression(
    ratios: np.ndarray,
    features: np.ndarray,
    weights: np.ndarray,
    prior: np.ndarray,
    prior_cells: float,
    effects: ColumnEffects | None = None,
    bounds: tuple[float, float] = (-np.inf, np.inf),
) -> tuple[np.ndarray, np.ndarray]:
    """Fit the logarithm of the factor below which 90% of the `ratios` lie.

    Args:
        ratios: Each cell's absolute residual over its predicted scale.
        features: `[feature, cell]`, whose coefficients all columns share.
        weights: Each cell's effective sample size.
        prior, prior_cells: The shared coefficients are shrunk towards `prior`, as if by so many
            independent cells.
        bounds: Of the shared coefficients.

    Returns:
        The shared coefficients, and the `[feature, column]` coefficients of any `effects`.
    """
    effects = effects or ColumnEffects(features[:0], np.zeros(len(ratios), int), 1, 1.0)

    def by_column(terms: np.ndarray) -> np.ndarray:
        sums = [np.bincount(effects.column, term, effects.columns) for term in terms]
        return np.reshape(sums, (len(terms), effects.columns))

    target = np.log(ratios + 1e-6)
    curvature = (features * weights) @ features.T + prior_cells * np.eye(len(features))
    own_curvature = by_column(effects.features**2 * weights) + effects.prior_cells
    shared, own = np.array(prior, float), np.zeros(own_curvature.shape)
    for size in STEP_SIZES:
        fitted = shared @ features + (own[:, effects.column] * effects.features).sum(axis=0)
        missed = (1 + np.tanh(SHARPNESS * (target - fitted))) / 2
        pull = weights * (missed - (1 - COVERAGE)) / COVERAGE_SLOPE
        step = np.linalg.solve(curvature, features @ pull - prior_cells * (shared - prior))
        shared = np.clip(shared + size * step.clip(-LARGEST_STEP, LARGEST_STEP), *bounds)
        step = (by_column(effects.features * pull) - effects.prior_cells * own) / own_curvature
        # Half a step, since the shared coefficients have just moved for the same misses.
        own += size * step.clip(-LARGEST_STEP, LARGEST_STEP) / 2
    return shared, own


def effective_sample_size(table: Residuals) -> np.ndarray:
    """What each cell counts for, in independent cells. Those deep in one gap err together."""
    return 1 / np.sqrt(2 * table.depth.clip(max=DEEPEST) - 1)


def inflation_powers(table: Residuals, terms: np.ndarray) -> np.ndarray:
    """The powers of the variance inflation with which intervals hold in hidden outages.

    Args:
        table: Its scale is the half-width of the 90% interval, without inflation.
        terms: `[term, cell]`, from `layers.inflation.inflation_terms`.
    """
    powers, _ = quantile_regression(
        table.standardised,
        terms,
        effective_sample_size(table),
        np.array(PRIOR_POWERS),
        PRIOR_POWER_CELLS,
        bounds=(0, LARGEST_POWER),
    )
    return powers.astype("float32")


def interval_factors(ratios: np.ndarray) -> tuple[float, ...]:
    """Each interval level's half-width in spreads, from calibrated `Residuals.standardised`.

    The 90% level keeps the normal factor. The others follow the quantiles of the ratios, and
    Laplace's distribution as far as those are few.
    """
    levels = np.array(INTERVAL_LEVELS[1:])
    log_widths = np.log(np.log1p(-levels) / np.log1p(-COVERAGE))
    if len(ratios):
        quantiles = np.log(np.quantile(ratios, [*levels, COVERAGE]) + 1e-3)
        measured = quantiles[:-1] - quantiles[-1]
        evidence = len(ratios) * np.minimum((1 - levels) / (1 - COVERAGE), 1)
        log_widths += (measured - log_widths) * evidence / (evidence + PRIOR_SHAPE_CELLS)
    return (0.0, *(np.exp(np.maximum.accumulate(log_widths)) * NORMAL_FACTOR).tolist())
