"""Ridge regression of each channel on random nonlinear features of its closest relatives."""

from __future__ import annotations

import numpy as np

from kerasimpute.pretrained.fits.weights import Regression
from kerasimpute.statistics.relatives import closest

RELATIVES, FEATURES = 8, 80
INPUTS = RELATIVES + 4  # with the channel's seasonal profile, a cosine, a sine and 1
LARGEST_INPUT = 6.0
MOST_ROWS, MOST_CELLS = 8000, 100_000
PENALTIES = np.array([3e-4, 4e-3, 5e-2, 1.0])
CHANGE_LAGS = (1, 1, 3, 9)  # in readings


def fit_regression(
    values: np.ndarray,
    known: np.ndarray,
    series: np.ndarray,
    seasonal: np.ndarray,
    changes: np.ndarray,
    rng: np.random.Generator,
) -> tuple[Regression, np.ndarray]:
    """The regression, and `[channel, 2]` logarithms of the share of variance that it leaves.

    Args:
        values, known: `[row, channel]` filled values, and which of them are readings.
        series: Each row's series.
        seasonal: `[row, channel + 2]` profiles, then the first frequency's cosine and sine.
        changes: How the channels' changes correlate.
    """
    channels = values.shape[1]
    centred = values - values.mean(axis=0)
    centred /= np.linalg.norm(centred, axis=0) + 1e-9
    likeness = np.sqrt(changes**2 + (centred.T @ centred) ** 2)
    related = closest(likeness, RELATIVES)
    gains = np.take_along_axis(likeness, related, 1) * (np.arange(RELATIVES) < channels - 1)
    gains = (gains / (gains[:, :1] + 1e-6)) ** 0.7
    timing = np.minimum(3 * seasonal[:, :channels].std(axis=0), 1)[:, None]
    gains = np.hstack([gains, np.ones_like(timing), timing, timing, np.ones_like(timing)])
    own = (
        np.arange(channels)[:, None] * [1, 0, 0, 0]
        + [0, 0, 1, 2]
        + np.array([1, 2, 2, 2]) * channels
    )
    inputs = np.hstack([related, own]).astype("int32")
    projection = (_projection() * gains[:, None]).astype("float32")

    sources = np.hstack([values, seasonal, np.ones((len(values), 1))], dtype="float32").T
    sources = sources.clip(-LARGEST_INPUT, LARGEST_INPUT, order="C")
    most = min(MOST_ROWS, max(MOST_CELLS // channels, 1500))
    readout, left = np.zeros((channels, 2, FEATURES), "float32"), np.zeros((channels, 2))
    for at in range(channels):
        rows = np.flatnonzero(known[:, at])
        if len(rows) < 4:
            continue
        first = np.unique(np.linspace(0, len(rows) - 1, min(most, len(rows))).astype(int))
        lag = rng.choice(CHANGE_LAGS, len(first))
        first, second = rows[first], rows[np.minimum(first + lag, len(rows) - 1)]
        x, later = (
            np.maximum(projection[at] @ sources[inputs[at, :, None], some], 0)
            for some in (first, second)
        )
        y = values[first, at]
        # A relative's fill was made from this very reading, so it proves little.
        weight = 1 - 0.7 * np.average(~known[first[:, None], related[at, :2]], axis=1)
        weight = weight.astype("float32")
        mean = x.mean(axis=1)
        readout[at, 0], left[at, 0] = _ridge(x - mean[:, None], y - y.mean(), weight)
        readout[at, 0, INPUTS - 1] = (y.mean() - mean @ readout[at, 0]) / LARGEST_INPUT
        weight *= (series[first] == series[second]) / np.maximum(second - first, 1) ** 0.4
        readout[at, 1], left[at, 1] = _ridge(later - x, values[second, at] - y, weight)
    return Regression(inputs, projection, readout), left


def _projection() -> np.ndarray:
    """The same for every table. The first features never reach 0, so they are linear."""
    rng = np.random.RandomState(0)  # the legacy stream is frozen across NumPy releases
    projection = rng.standard_normal((FEATURES, INPUTS)) * (rng.rand(FEATURES, INPUTS) < 0.4) * 0.7
    # Some bend one of the closest relatives, or the profile, alone.
    alone = np.eye(INPUTS)[[0, 0, 0, 0, 0, 1, 1, 1, 2, 2, 3, RELATIVES, RELATIVES]]
    projection[INPUTS : INPUTS + len(alone)] = alone
    projection[:, -1] = rng.uniform(-1.3, 0.6, FEATURES)
    knots = [-1.2, -0.5, 0.2, 1.0, 2.0, -0.7, 0.2, 1.2, -0.4, 0.7, 0.2, -0.3, 0.5]
    projection[INPUTS : INPUTS + len(alone), -1] = np.negative(knots)
    projection[:INPUTS] = np.eye(INPUTS)
    projection[:INPUTS, -1] = LARGEST_INPUT
    return projection


def _ridge(x: np.ndarray, y: np.ndarray, weight: np.ndarray) -> tuple[np.ndarray, float]:
    """From `[feature, row]`, with the penalty under which two halves best predict each other."""
    usual = np.abs(y).mean() + 1e-9
    weight = weight / np.sqrt(1 + np.square(y / (8 * usual)))  # or a few spikes would decide
    both = np.vstack([x, y[None]], dtype="float32") * weight
    parts = [part @ part.T for part in np.array_split(both, 4, axis=1)]
    halves = np.array([parts[0] + parts[2], parts[1] + parts[3]], float)
    whole = halves.sum(axis=0)
    is_linear = np.arange(FEATURES) < INPUTS
    size = np.trace(whole[:-1, :-1]) / FEATURES * (1 + 300 / len(y)) + 1e-9
    ridges = np.eye(FEATURES) * (PENALTIES[:, None] * size * np.where(is_linear, 0.1, 1))[:, None]
    fits = np.linalg.solve(halves[:, None, :-1, :-1] + ridges / 2, halves[:, None, :-1, -1:])
    errors = np.concatenate([fits[..., 0], -np.ones((2, len(PENALTIES), 1))], axis=2)
    losses = (errors @ halves[::-1] * errors).sum(axis=(0, 2))
    fit = np.linalg.solve(whole[:-1, :-1] + ridges[losses.argmin()], whole[:-1, -1])
    return fit, float(np.log(np.clip(losses.min() / (whole[-1, -1] + 1e-12), 1e-4, 4)))
