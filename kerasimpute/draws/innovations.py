"""The white noise that drives a simulation. It is a function of the row, so that windows join."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from kerasimpute.core.panel import Rows
from kerasimpute.core.rows import take

BLOCK_ROWS = 64  # share a generator, which takes as long to start as to give thousands of values


class SharedErrors(NamedTuple):
    """The part of their errors that series have in common.

    Attributes:
        places: By the name of a column or its driver, their place in `shares`.
        times: Each row's place on the clock that the series share.
        shares: `[row, 2 · place]` of the variance: that of the whole error, and that of what the
            driver leaves. NaN in a series that is alone.
    """

    places: Mapping[str, int]
    times: Rows
    shares: Rows

    def of(self, channels: Sequence[str], order: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """`[row, channel]` shares, for an autoregression that takes the channels in this `order`.

        Of a column and its driver, the later one's noise is only what the earlier one's leaves.
        """
        places = np.array([self.places.get(name, -1) for name in channels])
        is_later = ((places[:, None] == places) & (order[:, None] > order)).any(axis=1)
        return np.nan_to_num(take(self.shares, rows))[:, 2 * places + is_later] * (places >= 0)


def innovations(
    key: Sequence[int],
    rows: np.ndarray,
    members: int,
    channels: Sequence[str],
    order: np.ndarray,
    shared: SharedErrors | None,
) -> np.ndarray:
    """Standard normal `[member, series, row, channel]` values, for `rows[series, row]` of a panel.

    The `key` decides them.
    """
    # NumPy pads a key with zeros, so a stream 0 would begin as the bare seed's does.
    own = _white_noise([*key, 1], rows, members, len(channels))
    if shared is None:
        return own
    shares = shared.of(channels, order, rows.ravel()).reshape(*rows.shape, -1)
    times = take(shared.times, rows.ravel()).reshape(rows.shape)
    own *= np.sqrt(1 - shares)
    return own + _white_noise([*key, 2], times, members, len(channels)) * np.sqrt(shares)


def _white_noise(key: list[int], rows: np.ndarray, members: int, width: int) -> np.ndarray:
    blocks, places = np.unique(rows // BLOCK_ROWS, return_inverse=True)
    noise = np.empty((members, len(blocks), BLOCK_ROWS, width), "float32")
    for at, block in enumerate(blocks.tolist()):
        rng = np.random.default_rng([*key, block])
        noise[:, at] = rng.standard_normal((members, BLOCK_ROWS, width), "float32")
    places = places.reshape(rows.shape) * BLOCK_ROWS + rows % BLOCK_ROWS
    return noise.reshape(members, -1, width).take(places, axis=1)
