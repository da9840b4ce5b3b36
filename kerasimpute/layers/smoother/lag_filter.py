"""A convolution over time whose taps are few and far apart."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from keras import ops

from kerasimpute.layers.time_ops import Tensor, take

BLOCK_CELLS, MOST_BLOCK_ROWS = 32, 4


def block_rows(channels: int) -> int:
    """Narrow rows are fetched and multiplied several at a time, which takes fewer copies."""
    return int(np.clip(BLOCK_CELLS // channels, 1, MOST_BLOCK_ROWS))


def blocks_back(lags: Sequence[int], channels: int) -> np.ndarray:
    """How far back each block lies that these lags touch. A filter's cost is their number."""
    block = block_rows(channels)
    return np.unique((np.array(lags)[:, None] + np.arange(block)) // block).astype("int32")


class LagFilter:
    """`Σ_l x_{t−l} W_l` on `[series, time, member]` tensors, which are 0 past their ends.

    The series come one group after another.

    Args:
        kernel: The `[group, lag, member, member]` matrices `W`.
        lags: Their lags `l`.
        length: The number of rows, a multiple of `block_rows`.
    """

    def __init__(self, kernel: Tensor, lags: Sequence[int], length: Tensor) -> None:
        groups, _, size, _ = kernel.shape
        block = block_rows(size)
        within = np.arange(block)
        block_lags = blocks_back(lags, size)
        row_lags = block_lags[:, None, None] * block - within[:, None] + within
        matches = row_lags[..., None] == np.array(lags)
        taps = np.where(matches.any(axis=-1), matches.argmax(axis=-1) + 1, 0)
        matrices = take(ops.pad(kernel, [(0, 0), (1, 0), (0, 0), (0, 0)]), taps, axis=1)
        self._forward, self._backward = (
            ops.reshape(ops.transpose(matrices, order), (groups, -1, block * size))
            for order in ((0, 1, 2, 4, 3, 5), (0, 1, 3, 5, 2, 4))
        )
        self._shape = (-1, length, size)
        blocks = ops.arange(length // block, dtype="int32")[:, None]
        # Past either end of the series, these point at a block of zeros.
        self._earlier = ops.maximum(blocks + (1 - block_lags), 0)
        self._later = ops.minimum(blocks + block_lags, length // block)

    def __call__(self, x: Tensor) -> Tensor:
        return self._convolve(x, (1, 0), self._earlier, self._forward)

    def transposed(self, x: Tensor) -> Tensor:
        return self._convolve(x, (0, 1), self._later, self._backward)

    def _convolve(
        self, x: Tensor, padding: tuple[int, int], taps: Tensor, kernel: Tensor
    ) -> Tensor:
        groups, inputs, outputs = kernel.shape
        blocks = ops.reshape(x, (-1, ops.shape(taps)[0], outputs))
        windows = take(ops.pad(blocks, [(0, 0), padding, (0, 0)]), taps, axis=1)
        return ops.reshape(ops.reshape(windows, (groups, -1, inputs)) @ kernel, self._shape)
