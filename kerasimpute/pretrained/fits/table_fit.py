"""Everything that the pretrained model fits to a table."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from kerasimpute.core.gaps import gap_lengths, interpolate
from kerasimpute.pretrained.fits.blocks import Blocks
from kerasimpute.pretrained.fits.corrections import initial_corrections
from kerasimpute.pretrained.fits.random_features import fit_regression
from kerasimpute.pretrained.fits.seasons import fit_seasons, seasonal_waves
from kerasimpute.pretrained.fits.summaries import summarise
from kerasimpute.pretrained.fits.weights import Seasons, TableFit
from kerasimpute.statistics.autoregression import Autoregression, kernel_costs, smoother_weights
from kerasimpute.statistics.inflation import fit_inflation
from kerasimpute.statistics.relatives import change_correlations, fit_relatives
from kerasimpute.statistics.structure import Structure, choose_groups, choose_lags
from kerasimpute.statistics.weights import ScalingWeights, SmootherSettings

# These three are below Bridge's, as the default is fitted again on every run and must be quick.
LARGEST_GROUP = 36
MOST_REGRESSORS = 160
LAG_CELLS = 20_000
# Rounds of expectation-maximisation. Each moves the fit less, the emptier the table is.
ROUNDS = 2.2  # divided by the share of the cells that are known
MOST_ROUNDS = 16
ROUND_CELLS = 2_500_000  # over all rounds, which bounds the time
SETTINGS = SmootherSettings(
    drift_share=0.4,  # less than Bridge's, so that a relation to a driver holds far into a gap
    patience=5.0,  # bounds the time that a window with gaps of weeks can take
    deseasoned=1.0,  # so that a long gap returns to the season's level and not to the mean
    disagreement=1.2,  # the interval then holds the smoother's fill, which may be the right one
)
SHORT_GAP = 4  # rows, over which a straight line is near enough to start a fit from
LARGEST_VALUE = 12.0  # standard deviations; a larger spike would dominate the least squares

# `smooth` on NumPy arrays, which returns the filled values alone.
Solver = Callable[..., np.ndarray]


class SeasonalAutoregression(NamedTuple):
    """An autoregression of the `anomalies` from the seasons, and its last draw of them.

    `waves`, `cycles` and `anomalies` are as `_deseason` gives them.
    """

    model: Autoregression
    drawn: np.ndarray
    seasons: Seasons
    waves: np.ndarray
    cycles: np.ndarray
    anomalies: np.ndarray


def fit_autoregression(
    blocks: Blocks, span: int, solve: Solver, rng: np.random.Generator
) -> SeasonalAutoregression:
    """Fit to `blocks` of standardised channels. `span` is that of `Seasons`."""
    line = _line(blocks.values)
    groups = choose_groups(change_correlations(line), LARGEST_GROUP).tolist()
    # A first round with two lags completes the table, so that the seasons of like sensors are
    # fitted to the same rows, and the lags can be chosen.
    _, cycles, anomalies = _deseason(blocks, fit_seasons(blocks, line, span))
    first, doubtful = Structure(groups, [1, 2]), gap_lengths(~np.isnan(blocks.values)) > SHORT_GAP
    _, drawn = _improve(first, blocks, anomalies, anomalies, 1, solve, rng, doubtful)
    drawn = drawn + cycles
    complete = blocks._replace(values=np.where(blocks.inside[..., None], drawn, np.nan))
    seasons = fit_seasons(complete, drawn, span)
    waves, cycles, anomalies = _deseason(blocks, seasons)
    lags = choose_lags(drawn - cycles, blocks.lengths, len(groups[0]), MOST_REGRESSORS, LAG_CELLS)
    structure, rounds = Structure(groups, lags), _rounds(blocks)
    model, drawn = _improve(structure, blocks, anomalies, drawn - cycles, rounds, solve, rng)
    return SeasonalAutoregression(model, drawn, seasons, waves, cycles, anomalies)


def fit_table(
    blocks: Blocks, scaling: ScalingWeights, span: int, solve: Solver, rng: np.random.Generator
) -> TableFit:
    """Fit to `blocks` of channels, which `scaling` standardised. `span` is that of `Seasons`."""
    is_known = ~np.isnan(blocks.values)
    known = is_known.astype("float32")
    model, drawn, seasons, waves, cycles, anomalies = fit_autoregression(blocks, span, solve, rng)
    line, structure = _line(blocks.values), model.structure
    kernel, bias = model.weights()
    smoother = smoother_weights(structure, kernel, bias, SETTINGS.drift_share)
    filled = _solved(
        solve, smoother, blocks, line=anomalies, known=known, noise=0 * line, start=anomalies
    )
    drawn, filled = drawn + cycles, filled + cycles
    filled = filled.clip(line.min(axis=(0, 1)) - 1, line.max(axis=(0, 1)) + 1)

    inside, changes = blocks.inside, change_correlations(filled)
    waves = waves[inside.ravel()]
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
    costs = kernel_costs(model.structure, smoother.kernel, SETTINGS.drift_share)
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
        SmootherSettings(*(np.array(setting, "float32") for setting in SETTINGS)),
    )


def _solved(solve: Solver, weights: tuple, blocks: Blocks, **inputs: np.ndarray) -> np.ndarray:
    def solve_piece(*arrays: np.ndarray) -> np.ndarray:
        return solve(weights, **dict(zip(inputs, arrays, strict=True)))

    return blocks.unpadded(solve_piece, *inputs.values())


def _deseason(blocks: Blocks, seasons: Seasons) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The seasonal waves, the profile, and the readings less that, with a line in each gap."""
    waves = seasonal_waves(blocks, seasons)
    cycles = (waves @ seasons.coefficients.T).reshape(blocks.values.shape)
    return waves, cycles, _line(blocks.values - cycles)


def _line(values: np.ndarray) -> np.ndarray:
    return np.nan_to_num(interpolate(values)).clip(-LARGEST_VALUE, LARGEST_VALUE)


def _rounds(blocks: Blocks) -> int:
    known_share = np.isfinite(blocks.values[blocks.inside]).mean()
    rounds = min(ROUNDS / (known_share + 1e-3), MOST_ROUNDS, ROUND_CELLS / blocks.values.size)
    return max(2, round(rounds))


def _improve(
    structure: Structure,
    blocks: Blocks,
    line: np.ndarray,
    drawn: np.ndarray,
    rounds: int,
    solve: Solver,
    rng: np.random.Generator,
    doubtful: np.ndarray | None = None,
) -> tuple[Autoregression, np.ndarray]:
    """An autoregression after so many `rounds` from the values `drawn`, and its last draw."""
    known = np.isfinite(blocks.values).astype("float32")
    model = Autoregression(structure, known, blocks.lengths)

    def draw(kernel: np.ndarray, bias: np.ndarray, start: np.ndarray) -> np.ndarray:
        noise = rng.standard_normal(line.shape, "float32")
        weights = smoother_weights(structure, kernel, bias, drift_share=0.0)  # a draw has none
        return _solved(solve, weights, blocks, line=line, known=known, noise=noise, start=start)

    return model, model.improve(drawn, rounds, draw, line, doubtful)
