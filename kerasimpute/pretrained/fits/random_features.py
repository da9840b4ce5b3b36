"""Ridge regression of each channel on random nonlinear features of its closest relatives."""

from __future__ import annotations

import numpy as np

from kerasimpute.core.parallel import in_parallel
from kerasimpute.pretrained.fits.weights import Regression
from kerasimpute.statistics.relatives import closest

# The pretrained network learnt from regressions of this size, and expects their errors.
RELATIVES = 8
FEATURES = 80
INPUTS = RELATIVES + 4  # with the channel's seasonal profile, a cosine, a sine and 1
LARGEST_INPUT = 6.0  # standard deviations; a spike beyond that would dominate the features
MOST_ROWS = 8000  # a hundred for each feature; more would add time and little else
MOST_CELLS = 100_000  # over all channels, which bounds the time on a wide table
LEAST_ROWS = 1500  # for each channel, however wide the table
PARTS = 4  # a channel's rows are cut into these for cross-validation, so it needs as many
PENALTIES = np.array([3e-4, 4e-3, 5e-2, 1.0])  # to choose among, relative to a feature's variance
CHANGE_LAGS = (1, 1, 3, 9)  # changes are taken over so many readings, as gaps vary in length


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
    inputs, projection = _choose_inputs(values, seasonal[:, :channels], changes)
    sources = np.hstack([values, seasonal, np.ones((len(values), 1))], dtype="float32").T
    sources = sources.clip(-LARGEST_INPUT, LARGEST_INPUT, order="C")
    most = min(MOST_ROWS, max(MOST_CELLS // channels, LEAST_ROWS))
    readout, left = np.zeros((channels, 2, FEATURES), "float32"), np.zeros((channels, 2))

    def fit_channel(sampled: tuple[int, np.ndarray, np.ndarray]) -> None:
        at, first, second = sampled
        x, later = (
            np.maximum(projection[at] @ sources[inputs[at, :, None], some], 0)
            for some in (first, second)
        )
        y = values[first, at]
        # Where a close relative was missing, its fill came from this very reading: a leak.
        weight = 1 - 0.7 * np.average(~known[first[:, None], inputs[at, :2]], axis=1)
        weight = weight.astype("float32")
        mean = x.mean(axis=1)
        readout[at, 0], left[at, 0] = _ridge(x - mean[:, None], y - y.mean(), weight)
        # The intercept goes on the last linear feature, which is constant.
        readout[at, 0, INPUTS - 1] = (y.mean() - mean @ readout[at, 0]) / LARGEST_INPUT
        # Changes over many rows are larger, and one between two series means nothing.
        weight *= (series[first] == series[second]) / np.maximum(second - first, 1) ** 0.4
        readout[at, 1], left[at, 1] = _ridge(later - x, values[second, at] - y, weight)

    fitted = np.flatnonzero(known.sum(axis=0) >= PARTS).tolist()
    samples = ((at, *_sample_pairs(np.flatnonzero(known[:, at]), most, rng)) for at in fitted)
    list(in_parallel(fit_channel, samples))
    return Regression(inputs, projection, readout), left


def _choose_inputs(
    values: np.ndarray, profiles: np.ndarray, changes: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """A `Regression`'s inputs and projection. Weak relatives and weak seasons are scaled down."""
    channels = values.shape[1]
    centred = values - values.mean(axis=0)
    centred /= np.linalg.norm(centred, axis=0) + 1e-9
    similarity = np.sqrt(changes**2 + (centred.T @ centred) ** 2)
    related = closest(similarity, RELATIVES)
    gains = np.take_along_axis(similarity, related, 1) * (np.arange(RELATIVES) < channels - 1)
    gains = (gains / (gains[:, :1] + 1e-6)) ** 0.7
    timing = np.minimum(3 * profiles.std(axis=0), 1)[:, None]
    gains = np.hstack([gains, np.ones_like(timing), timing, timing, np.ones_like(timing)])
    own_profile = channels + np.arange(channels)[:, None]
    cosine_sine_one = np.tile(2 * channels + np.arange(3), (channels, 1))
    inputs = np.hstack([related, own_profile, cosine_sine_one]).astype("int32")
    return inputs, (_projection() * gains[:, None]).astype("float32")


def _sample_pairs(
    rows: np.ndarray, most: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Up to `most` evenly spaced `rows`, and for each a row that is a few readings later."""
    first = np.unique(np.linspace(0, len(rows) - 1, min(most, len(rows))).astype(int))
    lag = rng.choice(CHANGE_LAGS, len(first))
    return rows[first], rows[np.minimum(first + lag, len(rows) - 1)]


def _projection() -> np.ndarray:
    """The `[feature, input]` weights before the ReLU, which are the same for every table.

    The first `INPUTS` features have a bias so large that they stay positive, and so are linear.
    """
    rng = np.random.RandomState(0)  # the legacy stream is frozen across NumPy releases
    projection = rng.standard_normal((FEATURES, INPUTS)) * (rng.rand(FEATURES, INPUTS) < 0.4) * 0.7
    # The next are hinge functions of a single input: a close relative, or the profile.
    alone = np.eye(INPUTS)[[0, 0, 0, 0, 0, 1, 1, 1, 2, 2, 3, RELATIVES, RELATIVES]]
    projection[INPUTS : INPUTS + len(alone)] = alone
    projection[:, -1] = rng.uniform(-1.3, 0.6, FEATURES)
    knots = [-1.2, -0.5, 0.2, 1.0, 2.0, -0.7, 0.2, 1.2, -0.4, 0.7, 0.2, -0.3, 0.5]
    projection[INPUTS : INPUTS + len(alone), -1] = np.negative(knots)
    projection[:INPUTS] = np.eye(INPUTS)
    projection[:INPUTS, -1] = LARGEST_INPUT
    return projection


def _ridge(x: np.ndarray, y: np.ndarray, weight: np.ndarray) -> tuple[np.ndarray, float]:
    """Ridge regression on `[feature, row]`, with the penalty chosen by two-fold cross-validation.

    Returns the coefficients, and the logarithm of the share of variance left in validation.
    """
    usual = np.abs(y).mean() + 1e-9
    weight = weight / np.sqrt(1 + np.square(y / (8 * usual)))  # or a few spikes would decide
    both = np.vstack([x, y[None]], dtype="float32") * weight
    parts = [part @ part.T for part in np.array_split(both, PARTS, axis=1)]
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
