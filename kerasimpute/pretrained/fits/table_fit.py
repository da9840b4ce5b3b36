"""Everything that the pretrained model fits to a table."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from kerasimpute.core.gaps import interpolate
from kerasimpute.pretrained.fits.blocks import Blocks
from kerasimpute.pretrained.fits.corrections import first_corrections
from kerasimpute.pretrained.fits.random_features import fit_regression
from kerasimpute.pretrained.fits.seasons import fit_seasons, seasonal_waves
from kerasimpute.pretrained.fits.summaries import summarise
from kerasimpute.pretrained.fits.weights import TableFit
from kerasimpute.statistics.autoregression import Autoregression, kernel_costs, smoother_weights
from kerasimpute.statistics.inflation import fit_inflation
from kerasimpute.statistics.relatives import change_correlations, fit_relatives
from kerasimpute.statistics.structure import Structure, choose_groups, choose_lags
from kerasimpute.statistics.weights import ScalingWeights

LARGEST_GROUP, MOST_REGRESSORS, LAG_CELLS = 36, 160, 20_000
ROUNDS, MOST_ROUNDS, ROUND_CELLS = 2.2, 16, 2_500_000
LARGEST_VALUE = 12.0

# `smooth` on NumPy arrays, which returns the filled values alone.
Solver = Callable[..., np.ndarray]


def fit_table(
    blocks: Blocks, scaling: ScalingWeights, span: int, solve: Solver, rng: np.random.Generator
) -> TableFit:
    """Fit to `blocks` of channels, which `scaling` standardised. `span` is that of `Seasons`."""
    is_known = ~np.isnan(blocks.values)
    known = is_known.astype("float32")
    line = np.nan_to_num(interpolate(blocks.values)).clip(-LARGEST_VALUE, LARGEST_VALUE)
    groups = choose_groups(change_correlations(line), LARGEST_GROUP).tolist()

    def improve(
        drawn: np.ndarray, lags: list[int], rounds: int
    ) -> tuple[np.ndarray, Autoregression]:
        model = Autoregression(Structure(groups, lags), known, blocks.lengths)

        def draw(kernel: np.ndarray, bias: np.ndarray, start: np.ndarray) -> np.ndarray:
            noise = rng.standard_normal(line.shape, "float32")
            return solve(
                smoother_weights(model.structure, kernel, bias),
                line=line,
                known=known,
                noise=noise,
                start=start,
            )

        return model.improve(drawn, rounds, draw, line), model

    drawn, _ = improve(line, [1, 2], 1)
    lags = choose_lags(drawn, blocks.lengths, len(groups[0]), MOST_REGRESSORS, LAG_CELLS)
    # The emptier the table, the less one round moves.
    rounds = min(
        ROUNDS / (is_known[blocks.inside].mean() + 1e-3), MOST_ROUNDS, ROUND_CELLS / line.size
    )
    drawn, model = improve(drawn, lags, max(2, round(rounds)))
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
        first_corrections(summaries, known.sum(axis=(0, 1))),
        fit_inflation(changes, inside.sum()),
    )
