"""Sparse Bayesian regression of each channel on the past of its group."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

ROW_WORTH = 0.35  # sensor rows are not independent, and they drift; so each counts as part of one
PRIOR_COUNT = 0.3
SPARSE_FROM_ROWS = 30  # per channel: with fewer, a full covariance is mostly noise


class LagRegression:
    """One group's autoregression, shrunk towards a random walk.

    Each weight's prior variance is a factor for its pair of channels times one for its lag, both
    learnt from the data (MacKay's relevance updates). Unrelated channels so drop out.
    """

    def __init__(self, lags: Sequence[int], known_share: np.ndarray) -> None:
        self.lags, self.known_share = lags, known_share + 1e-3
        size = self.size = len(known_share)
        self.own = np.eye(size, dtype=bool)[:, None, :].repeat(len(lags), axis=1)
        self.prior = np.where(self.own, 0.3, 0.03 / size) / np.arange(1, len(lags) + 1)[:, None]
        self.noise: np.ndarray | None = None

    def fit(self, moments: np.ndarray, *, learn_prior: bool) -> list[np.ndarray]:
        """A group's slice of `GaussianSmoother`'s weights, from sums over `[x_t, lags, 1]`."""
        size, rows = self.size, moments[-1, -1] + 1
        means = moments[-1, :-1] / rows
        centred = moments[:-1, :-1] - rows * np.outer(means, means)
        walk = np.eye(size, len(self.lags) * size)

        def covariance(weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            errors = np.hstack([np.eye(size), -weights])
            # The floor keeps exact sums of columns, and tables of a few rows, well posed.
            return errors, errors @ centred @ errors.T / rows + np.eye(size) * (1e-7 + rows**-2)

        if self.noise is None:
            self.noise = np.diag(covariance(walk)[1])
        worth = ROW_WORTH * self.known_share
        penalties = (self.noise / worth)[:, None] / self.prior.reshape(size, -1)
        weights, used = np.empty_like(walk), np.empty_like(walk)
        for channel, penalty in enumerate(penalties):
            system = centred[size:, size:] + np.diag(penalty)
            target = centred[size:, channel] + penalty * walk[channel]
            if learn_prior:
                inverse = np.linalg.inv(system)
                weights[channel], used[channel] = inverse @ target, 1 - penalty * np.diag(inverse)
            else:
                weights[channel] = np.linalg.solve(system, target)
        errors, noise = covariance(weights)
        if learn_prior:
            self.noise = np.diag(noise)
            self._learn_prior(weights - walk, used)
        kernel = _whitener(noise, rows * self.known_share.mean()) @ errors
        return [kernel.T, (kernel @ means)[None, None], *_variances(kernel, self.lags)]

    def _learn_prior(self, weights: np.ndarray, used: np.ndarray) -> None:
        squares, used = weights.reshape(self.prior.shape) ** 2, used.reshape(self.prior.shape)

        def factor(axes: tuple[int, ...], among: np.ndarray | bool) -> np.ndarray:
            found, expected = (
                (term * among).sum(axes, keepdims=True) + PRIOR_COUNT
                for term in (squares / self.prior, used.clip(0, 1))
            )
            return found / expected

        self.prior *= np.where(self.own, factor((0, 2), self.own), factor((0, 2), ~self.own))
        self.prior = (self.prior * factor((1,), True)).clip(1e-9, 10)


def _whitener(covariance: np.ndarray, rows: float) -> np.ndarray:
    """The matrix that makes the innovations independent, with their correlations shrunk."""
    size = len(covariance)
    scale = np.sqrt(np.diag(covariance))
    shrinkage = 2 * size / (rows + 2 * size)
    correlation = covariance / np.outer(scale, scale) * (1 - shrinkage) + np.eye(size) * shrinkage
    if rows >= SPARSE_FROM_ROWS * size:
        return np.linalg.inv(np.linalg.cholesky(correlation)) / scale
    whitener = np.eye(size)
    for channel in range(1, size):
        earlier, shared = correlation[:channel, :channel], correlation[:channel, channel]
        prior, left = np.full(channel, 0.1), 0.5
        for _ in range(6):
            penalty = left / (prior * rows * ROW_WORTH)
            inverse = np.linalg.inv(earlier + np.diag(penalty))
            weights = inverse @ shared
            left = 1 - 2 * weights @ shared + weights @ earlier @ weights
            prior = (weights**2 + 1e-5) / (1.01 - penalty * np.diag(inverse))
        whitener[channel, :channel] = -weights
        whitener[channel] /= np.sqrt(left)
    return whitener / scale


def _variances(kernel: np.ndarray, lags: Sequence[int]) -> list[np.ndarray]:
    """The white noise and the random walk whose sum is most like each channel's spectrum."""
    size = len(kernel)
    frequencies = np.geomspace(np.pi / 100, np.pi, 12)
    phases = np.exp(-1j * np.outer(frequencies, [0, *lags]))
    response = np.tensordot(phases, kernel.reshape(size, -1, size), (1, 1))
    precision = response.conj().transpose(0, 2, 1) @ response
    alone = 1 / np.einsum("fii->fi", precision).real
    together = np.einsum("fii->fi", np.linalg.inv(precision + 1e-6 * np.eye(size))).real
    # Mostly a gap is in one channel alone; sometimes it is in all of them.
    spectrum = alone**0.8 * np.abs(together) ** 0.2
    spectrum *= (alone / spectrum)[-3:].mean(axis=0)
    shapes = np.stack([np.ones_like(frequencies), 1 / (2 - 2 * np.cos(frequencies))])[..., None]
    variances = spectrum[[-1, 5], None] / shapes[[0, 1], [-1, 5], None]
    for _ in range(30):
        parts = variances * shapes
        shares, misfit = parts / parts.sum(0), np.log(spectrum / parts.sum(0))
        variances *= np.exp((shares * misfit).sum(1, keepdims=True) / shares.sum(1, keepdims=True))
    return list(variances[:, None])
