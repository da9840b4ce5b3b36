"""Everything that the pretrained model fits to a table."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from kerasimpute.core.gaps import interpolate
from kerasimpute.pretrained.fits.blocks import Blocks
from kerasimpute.pretrained.fits.corrections import initial_corrections
from kerasimpute.pretrained.fits.random_features import fit_regression
from kerasimpute.pretrained.fits.seasons import fit_seasons, seasonal_waves
from kerasimpute.pretrained.fits.summaries import summarise
from kerasimpute.pretrained.fits.weights import TableFit
from kerasimpute.statistics.autoregression import Autoregression, kernel_costs, smoother_weights
from kerasimpute.statistics.inflation import fit_inflation
from kerasimpute.statistics.relatives import change_correlations, fit_relatives
from kerasimpute.statistics.structure import Structure, choose_groups, choose_lags
from kerasimpute.statistics.weights import ScalingWeights

# These three are below Bridge's, as the default is fitted again on every run and must be quick.
LARGEST_GROUP = 36
MOST_REGRESSORS = 160
LAG_CELLS = 20_000
# Rounds of expectation-maximisation. Each moves the fit less, the emptier the table is.
ROUNDS = 2.2  # divided by the share of the cells that are known
MOST_ROUNDS = 16
ROUND_CELLS = 2_500_000  # over all rounds, which bounds the time
LARGEST_VALUE = 12.0  # standard deviations; a larger spike would dominate the least squares

# `smooth` on NumPy arrays, which returns the filled values alone.
Solver = Callable[..., np.ndarray]


def fit_table(
    blocks: Blocks, scaling: ScalingWeights, span: int, solve: Solver, rng: np.random.Generator
) -> TableFit:
    """Fit to `blocks` of channels, which `scaling` standardised. `span` is that of `Seasons`."""
    is_known = ~np.isnan(blocks.values)
    known = is_known.astype("float32")
    line = np.nan_to_num(interpolate(blocks.values)).clip(-LARGEST_VALUE, LARGEST_VALUE)
    model, drawn = _fit_autoregression(blocks, line, known, solve, rng)
    smoother = smoother_weights(model.structure, *model.weights())
    filled = solve(smoother, line=line, known=known, noise=np.zeros_like(line), start=line)
    filled = filled.clip(line.min(axis=(0, 1)) - 1, line.max(axis=(0, 1)) + 1)

    seasons = fit_seasons(blocks, filled, span)
    inside, changes = blocks.inside, change_correlations(filled)
    waves = seasonal_waves(blocks, seasons)[inside.ravel()]
    profiles = waves @ seasons.coefficients.T
    seasonal = np.hstack([profiles, waves[:, :: len(seasons.frequencies)]])
    regression, left = fit_regression(
        filled[inside], is_known[inside], np.nonzero(inside)[0], seasonal, changes, rng
    )
    others = {
        "left_of_levels": left[:, 0] / 2,
        "left_of_changes": left[:, 1] / 2,
        "period": np.full(len(left), np.log(seasons.period) - 4),
        "profile": 2 * profiles.std(axis=0),
    }
    costs = kernel_costs(model.structure, smoother.kernel)
    summaries = summarise(blocks, drawn, costs, smoother.places, others, rng)
    relatives = fit_relatives(drawn[inside][None], changes)
    return TableFit(
        scaling,
        smoother,
        relatives,
        seasons,
        regression,
        summaries,
        initial_corrections(summaries, known.sum(axis=(0, 1))),
        fit_inflation(changes, inside.sum()),
    )


def _fit_autoregression(
    blocks: Blocks, line: np.ndarray, known: np.ndarray, solve: Solver, rng: np.random.Generator
) -> tuple[Autoregression, np.ndarray]:
    """The fitted model, and the values with its last random draw in the gaps.

    A first round with two lags completes the table, so that the lags can be chosen from it.
    """
    groups = choose_groups(change_correlations(line), LARGEST_GROUP).tolist()

    def improve(
        drawn: np.ndarray, lags: list[int], rounds: int
    ) -> tuple[Autoregression, np.ndarray]:
        model = Autoregression(Structure(groups, lags), known, blocks.lengths)

        def draw(kernel: np.ndarray, bias: np.ndarray, start: np.ndarray) -> np.ndarray:
            noise = rng.standard_normal(line.shape, "float32")
            weights = smoother_weights(model.structure, kernel, bias)
            return solve(weights, line=line, known=known, noise=noise, start=start)

        return model, model.improve(drawn, rounds, draw, line)

    _, drawn = improve(line, [1, 2], 1)
    lags = choose_lags(drawn, blocks.lengths, len(groups[0]), MOST_REGRESSORS, LAG_CELLS)
    known_share = (known[blocks.inside] > 0).mean()
    rounds = min(ROUNDS / (known_share + 1e-3), MOST_ROUNDS, ROUND_CELLS / line.size)
    return improve(drawn, lags, max(2, round(rounds)))
