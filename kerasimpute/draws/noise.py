"""Gaussian noise at many time scales, which is a function of the row, so that windows join."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from kerasimpute.core.panel import Rows

# A scale has independent values at knots this many rows apart, and turns smoothly between them.
SPACINGS = 3 ** np.arange(10)
SLOW_ROWS = 24  # slow changes are taken over a day, or over so many rows where there is none
POOL_CELLS = 20_000  # for each draw; small enough to stay in the processor's cache
FEWEST_POOL_ROWS = 256  # so that neighbouring knots in a wide table seldom take the same row
# The multipliers of the SplitMix64 hash.
_GOLDEN = np.uint64(0x9E3779B97F4A7C15)
_STIR = np.uint64(0xBF58476D1CE4E5B9)


class SharedErrors(NamedTuple):
    """The part of their errors that series have in common, in some `columns`.

    Attributes:
        times: Each row's place on the clock that the series share.
        shares: `[row, 2 * column + (fast or slow)]` of the variance; NaN in a series that is alone.
    """

    columns: tuple[str, ...]
    times: Rows
    shares: Rows


def correlations(lags: np.ndarray) -> np.ndarray:
    """`[lag, scale]`: the autocorrelation of each scale's noise."""
    turn = np.minimum(np.abs(lags)[:, None] / SPACINGS, 2) * np.pi / 2
    return np.where(SPACINGS > 1, ((np.pi - turn) * np.cos(turn) + np.sin(turn)) / np.pi, turn == 0)


def slowest_scale(lengths: np.ndarray | int) -> np.ndarray:
    """The first scale that hardly moves within a gap of each length."""
    return np.searchsorted(SPACINGS, 3 * (np.asarray(lengths) - 1)).clip(0, len(SPACINGS) - 1)


class Noise:
    """`count` draws of noise for any cell. A draw is the same however many others there are.

    Each knot takes a row of one pool of normal values, by a hash, which is far quicker than
    making new ones.

    Args:
        mixings: `[fast or slow, column, column]`: square roots of the columns' correlations.
        slow_from: The first scale that takes the slow one.
    """

    def __init__(self, mixings: np.ndarray, slow_from: int, count: int, seed: int) -> None:
        self._width, self._slow_from, self._seed = mixings.shape[-1], slow_from, seed
        rows = max(POOL_CELLS // self._width, FEWEST_POOL_ROWS)
        white = np.random.default_rng(seed).standard_normal(
            (count, 1, rows, self._width), "float32"
        )
        mixed = white @ mixings.astype("float32").swapaxes(1, 2)
        self._pools = np.ascontiguousarray(mixed.reshape(count, 2, -1).transpose(1, 2, 0))

    def split(self, variances: np.ndarray, shares: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The cells' own variances and their common ones, by `shares[cell, fast or slow]`."""
        common = variances * shares[:, (np.arange(len(SPACINGS)) >= self._slow_from).astype(int)]
        return variances - common, common

    def at(
        self,
        series: np.ndarray,
        rows: np.ndarray,
        columns: np.ndarray,
        variances: np.ndarray,
        draws: slice,
    ) -> np.ndarray:
        """`[cell, draw]`, with these `variances[cell, scale]`. `series` tells series apart."""
        total = np.zeros((len(rows), self._pools[0, 0, draws].size), "float32")
        keys = _hashed(series.astype("uint64") * _GOLDEN + np.uint64(self._seed))
        for scale in np.flatnonzero(variances.any(axis=0)).tolist():
            cells = np.flatnonzero(variances[:, scale])
            pool, spacing = self._pools[int(scale >= self._slow_from)], int(SPACINGS[scale])
            # Shifted, so that the knots of different scales do not line up.
            knots, past = np.divmod(rows[cells] + int(spacing * scale * 0.618), spacing)
            turn, size = past / spacing * np.pi / 2, np.sqrt(variances[cells, scale])
            parts = []
            for knot, weight in [(knots, np.cos(turn)), (knots + 1, np.sin(turn))][: scale + 1]:
                code = _hashed(keys[cells] + (knot * 16 + scale).astype("uint64") * _GOLDEN)
                row = (code >> np.uint64(32)).astype(int) % (len(pool) // self._width)
                part = pool[row * self._width + columns[cells], draws]
                # A random sign keeps two knots that take one row uncorrelated.
                part *= (np.where(code & np.uint64(1), size, -size) * weight).astype("f")[:, None]
                parts.append(part)
            total[cells if len(cells) < len(rows) else slice(None)] += sum(parts[1:], parts[0])
        return total


def _hashed(codes: np.ndarray) -> np.ndarray:
    for shift in (30, 27):
        codes = (codes ^ (codes >> np.uint64(shift))) * _STIR
    return codes ^ (codes >> np.uint64(31))
