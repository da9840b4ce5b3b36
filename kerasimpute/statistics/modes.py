"""Fits the smoother's preconditioner to its kernel.

A *mode* is one channel, or a direction in which related channels are free to move when all of
them are missing. Over a gap, a mode is taken to be the sum of three *parts*: white noise, a
Brownian bridge and a smoother bridge. Their variances are fitted for gaps of several lengths, by
trying *waves*, sines that fit such a gap, on the kernel.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from kerasimpute.statistics.structure import LONGEST_LAG

PARTS = 3  # white noise, a Brownian bridge and a smoother bridge
GAP_LENGTHS = 2 ** np.arange(13)  # in rows; a gap takes the variances of the nearest
WAVES = 5  # frequencies tried for each gap length, from the slowest to the fastest
FITTING_ROUNDS = 12  # a preconditioner affects only the solver's speed, so a rough fit will do
# Every mode adds work to each of the solver's iterations.
MOST_PAIRS = 32  # modes of two channels
MOST_FAMILIES = 16  # modes of three channels or more, but not all
MOST_WHOLES = 16  # modes of all the channels
# A shared mode is dropped unless single-channel modes miss this share of its variance.
LEAST_FREEDOM = 0.5
_HALF_TURNS = np.geomspace(1, GAP_LENGTHS, WAVES, axis=1).round()
FREQUENCIES = np.pi * _HALF_TURNS / (GAP_LENGTHS[:, None] + 1)


def mode_count(channels: int) -> int:
    return channels + sum(_shared_modes(channels))


def wave_costs(
    kernel: np.ndarray, lags: Sequence[int], drift_rows: int, drift_share: float
) -> np.ndarray:
    """`[length, wave, channel, channel]`: each wave's squared error under `[lag, channel, error]`.

    `drift_share` of the errors' mean over `drift_rows` each way is subtracted, as in `smooth`.
    """
    overlaps = _overlaps(drift_rows, drift_share)[..., np.abs(np.subtract.outer(lags, lags))]
    products = np.tensordot(kernel.astype(float), kernel, (2, 2))
    return np.tensordot(overlaps, products, ((2, 3), (0, 2))) + 1e-9 * np.eye(kernel.shape[1])


def fit_modes(costs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """`[channel, mode]` directions and their `[part, length, mode]` variances; 0 if dropped."""
    stiffness = np.einsum("...ii->...i", costs)
    usual = (costs / np.exp(np.log(stiffness).mean(axis=2))[..., None, None]).mean(axis=(0, 1))
    modes = _directions(usual)
    modes /= np.sqrt(stiffness[0, 0] @ modes**2)  # all of one scale, as they share running sums
    together = (modes * (costs @ modes)).sum(axis=2).clip(1e-12)
    freedom = 1 - together / (stiffness @ modes**2)
    freedom[..., : len(usual)] = 1
    variances = _split(freedom.clip(0.02) / together)
    variances *= freedom.max(axis=(0, 1)) > LEAST_FREEDOM
    spare = (0, mode_count(len(usual)) - modes.shape[1])  # there may be fewer families than room
    return np.pad(modes, [(0, 0), spare]), np.pad(variances, [(0, 0), (0, 0), spare])


@lru_cache
def _overlaps(drift_rows: int, drift_share: float) -> np.ndarray:
    """`[length, wave, shift]` products of each wave and its shifted self, less the drift."""
    overlaps = []
    for length, frequencies in zip(GAP_LENGTHS.tolist(), FREQUENCIES, strict=True):
        rows = np.arange(2 * max(length, LONGEST_LAG + drift_rows + 24))  # so that none wraps round
        waves = np.sin(frequencies[:, None] * rows[: length + 1])
        waves /= np.linalg.norm(waves, axis=1, keepdims=True)
        near = np.minimum(rows, len(rows) - rows) <= drift_rows
        kept = 1 - drift_share * np.fft.rfft(near / near.sum()).real
        power = np.abs(np.fft.rfft(waves, len(rows))) ** 2
        overlaps.append(np.fft.irfft(power * kept)[:, : LONGEST_LAG + 1])
    return np.array(overlaps)


def _shared_modes(channels: int) -> tuple[int, int, int]:
    """How many modes are of two channels, of a family at most, and of all."""
    pairs = min(channels, channels * (channels - 1) // 2, MOST_PAIRS)
    families = min(max(channels - 3, 0), MOST_FAMILIES)
    return pairs, families, min(channels // 2, MOST_WHOLES) if channels > 2 else 0


def _directions(precision: np.ndarray) -> np.ndarray:
    """The modes, as columns.

    They are each channel alone, the direction of most variance for each of the most correlated
    pairs and for each family, and the leading principal components of all the channels.
    """
    channels = len(precision)
    pairs, families, wholes = _shared_modes(channels)
    scale = np.diag(precision) ** -0.5
    precision = precision * np.outer(scale, scale)
    every_pair = np.array(np.triu_indices(channels, 1))
    first, second = every_pair[:, np.argsort(-np.abs(precision[*every_pair]))[:pairs]]
    own = np.eye(channels)
    paired = own[:, first] - own[:, second] * np.sign(precision[first, second])
    principal = np.linalg.eigh(precision)[1][:, :wholes]
    shared = np.column_stack([paired, *_families(precision)[:families], principal])
    return np.hstack([own, shared]) * scale[:, None]


def _families(precision: np.ndarray) -> list[np.ndarray]:
    """The direction of most variance in each cluster of three channels or more, tightest first.

    Four like sensors that are out together can move only together, which no pair's mode allows.
    Clusters are joined two at a time: those whose directions are most strongly coupled.
    """
    clusters, directions, found = [[at] for at in range(len(precision))], np.eye(len(precision)), []
    while len(clusters) > 2:
        coupling = directions @ precision @ directions.T
        strength = np.triu(coupling**2 / np.outer(np.diag(coupling), np.diag(coupling)) + 1, 1)
        first, second = divmod(int(strength.argmax()), len(clusters))
        members = clusters[first] = clusters[first] + clusters.pop(second)
        directions[first, members] = np.linalg.eigh(precision[np.ix_(members, members)])[1][:, 0]
        directions = np.delete(directions, second, axis=0)
        if len(members) > 2:
            found.append(directions[first].copy())
    return found


def _split(spectra: np.ndarray) -> np.ndarray:
    """The variances of the parts whose sum is most like each `[length, wave, mode]` spectrum."""
    shapes = ((2 - 2 * np.cos(FREQUENCIES)) ** -np.arange(PARTS)[:, None, None])[..., None]
    variances = (spectra / shapes).min(axis=2, keepdims=True)
    for _ in range(FITTING_ROUNDS):
        parts = variances * shapes
        shares, misfit = parts / parts.sum(0), np.log(spectra / parts.sum(0))
        variances *= np.exp((shares * misfit).sum(2, keepdims=True) / shares.sum(2, keepdims=True))
    return variances[:, :, 0]
