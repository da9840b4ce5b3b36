"""The VAR peer. It shares no code with kerasimpute's smoother, so that it is a check on that."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy import linalg

ORDER, ROUNDS = 2, 12
RIDGE, NOISE_FLOOR = 0.2, 1e-4


class Equation(NamedTuple):
    """`Σ_k taps[k] @ x[t − k] − offset` is white noise of unit variance."""

    taps: np.ndarray
    offset: np.ndarray


class Model(NamedTuple):
    """One equation for a series' first rows together, and one for each later row."""

    first: Equation
    later: Equation


def fit(values: np.ndarray, series: np.ndarray, start: np.ndarray) -> Model:
    """Stochastic EM from the fills `start`: draw the gaps given the model, and fit to the draw."""
    rng, model = np.random.default_rng(0), _regress(start, series)
    for _ in range(ROUNDS):
        model = _regress(smooth(model, values, series, rng), series)
    return model


def smooth(
    model: Model, values: np.ndarray, series: np.ndarray, rng: np.random.Generator | None = None
) -> np.ndarray:
    """The gaps' mean given all the readings or, with `rng`, a draw. Their precision is banded."""
    filled, place = np.nan_to_num(values), _places(series)
    rows, columns = np.nonzero(np.isnan(values))
    pull, present, terms = np.zeros(filled.shape), [], []
    for (taps, offset), holds in zip(model, (place == ORDER - 1, place >= ORDER), strict=True):
        at = np.flatnonzero(holds)
        noise = sum(filled[at - lag] @ tap.T for lag, tap in enumerate(taps)) - offset
        for lag, tap in enumerate(taps):
            pull[at - lag] -= noise @ tap
            # Row t meets rows t, t + 1 ... t + lag in the equation of row t + lag, if that holds.
            present.append(np.roll(holds, -lag))
            terms.append(np.zeros((ORDER + 2, filled.shape[1], filled.shape[1])))
            terms[-1][: lag + 1] = tap.T @ taps[lag::-1]
    patterns, pattern = np.unique(np.column_stack(present), axis=0, return_inverse=True)
    blocks = np.tensordot(patterns, terms, 1)

    width = (np.searchsorted(rows, rows + ORDER, "right") - np.arange(len(rows))).max()
    band, pattern = np.zeros((width, len(rows))), pattern.ravel()[rows]
    for away, diagonal in enumerate(band):
        end = len(rows) - away
        apart = np.minimum(rows[away:] - rows[:end], ORDER + 1)
        diagonal[:end] = blocks[pattern[:end], apart, columns[:end], columns[away:]]
    factor = linalg.cholesky_banded(band, lower=True)
    gaps = linalg.cho_solve_banded((factor, True), pull[rows, columns])
    if rng:
        gaps += linalg.lapack.dtbtrs(factor, rng.normal(size=(len(gaps), 1)), "L", "T")[0][:, 0]
    filled[rows, columns] = gaps
    return filled


def _places(series: np.ndarray) -> np.ndarray:
    """Each row's number in its series."""
    _, starts, which = np.unique(series, return_index=True, return_inverse=True)
    return np.arange(len(series)) - starts[which]


def _regress(complete: np.ndarray, series: np.ndarray) -> Model:
    rows = np.flatnonzero(_places(series) >= ORDER)
    lags = np.hstack([complete[rows - lag] for lag in range(1, ORDER + 1)])
    past = np.column_stack([lags, np.ones(len(rows))])
    gram = past.T @ past + RIDGE * np.eye(past.shape[1])
    weights = np.linalg.solve(gram, past.T @ complete[rows])
    first, later = _whitening(lags - lags.mean(0)), _whitening(complete[rows] - past @ weights)
    taps = [later, *(-later @ lag.T for lag in np.split(weights[:-1], ORDER))]
    return Model(
        Equation(np.stack(np.hsplit(first, ORDER)), first @ lags.mean(0)),
        Equation(np.stack(taps), later @ weights[-1]),
    )


def _whitening(noise: np.ndarray) -> np.ndarray:
    covariance = noise.T @ noise / len(noise) + NOISE_FLOOR * np.eye(noise.shape[1])
    return np.linalg.inv(np.linalg.cholesky(covariance))
