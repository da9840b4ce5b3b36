"""A convolution over time whose taps are few and far apart."""

from __future__ import annotations

from keras import ops

from kerasimpute.layers.time_ops import Tensor, take


class LagFilter:
    """`Σ_l x_{t−l} W_l` on `[series, time, member]` tensors, which are 0 past their ends.

    The series come one group after another.

    Args:
        kernel: The `[group, lag, member, member]` matrices `W`.
        block_lags, taps: Their lags `l`, as `structure.lag_blocks` gives them.
        length: The number of rows, a whole number of blocks.
    """

    def __init__(self, kernel: Tensor, block_lags: Tensor, taps: Tensor, length: Tensor) -> None:
        groups, _, size, _ = ops.shape(kernel)
        block = ops.shape(taps)[1]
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
        groups, inputs, outputs = ops.shape(kernel)
        blocks = ops.reshape(x, (-1, ops.shape(taps)[0], outputs))
        windows = take(ops.pad(blocks, [(0, 0), padding, (0, 0)]), taps, axis=1)
        return ops.reshape(ops.reshape(windows, (groups, -1, inputs)) @ kernel, self._shape)
