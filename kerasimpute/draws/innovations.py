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
        places: By a column's name, its place in `shares`.
        times: Each row's place on the clock that the series share.
        shares: `[row, place]` of the variance; NaN in a series that is alone.
    """

    places: Mapping[str, int]
    times: Rows
    shares: Rows


def innovations(
    key: Sequence[int],
    rows: np.ndarray,
    members: int,
    channels: Sequence[str],
    shared: SharedErrors | None,
) -> np.ndarray:
    """Standard normal `[member, series, row, channel]` values, for `rows[series, row]` of a panel.

    The `key` decides them.
    """
    # NumPy pads a key with zeros, so a stream 0 would begin as the bare seed's does.
    own = _white_noise([*key, 1], rows, members, len(channels))
    if shared is None:
        return own
    shares = np.nan_to_num(take(shared.shares, rows.ravel())).reshape(*rows.shape, -1)
    shares = shares[..., [shared.places.get(name, 0) for name in channels]]
    shares *= [name in shared.places for name in channels]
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
