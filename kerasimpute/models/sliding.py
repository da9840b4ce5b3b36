"""Filling a series of any length with a network that reads one short window."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
from keras import ops

from kerasimpute.layers.blocks import replace_rows
from kerasimpute.layers.time_ops import Tensor, take


def slide(
    network: Callable[[Tensor, Tensor], Tensor],
    values: Tensor,
    known: Tensor,
    *,
    before: int,
    after: int,
    block: int,
) -> Tensor:
    """`values`, with each row that has a gap replaced by an estimate from the rows around it.

    Args:
        network: From `[windows, before + 1 + after, channel]` values and their mask to
            `[windows, channel]` estimates. Rows beyond the series' ends are gaps.
        block: How many windows to take at once, which bounds the memory.
    """
    channels = values.shape[2]
    padding = [[0, 0], [before, after], [0, 0]]
    padded = ops.pad(values, padding)
    rows, masks = (ops.reshape(x, [-1, channels]) for x in (padded, ops.pad(known, padding)))
    gappy = ops.pad(1 - ops.min(known, axis=2), padding[:2])
    targets = ops.cast(ops.nonzero(ops.reshape(gappy, [-1]) > 0)[0], "int32")
    offsets = np.arange(-before, after + 1, dtype="int32")

    def estimate(chosen: Tensor) -> Tensor:
        at = ops.expand_dims(chosen, 1) + offsets
        return network(take(rows, at, axis=0), take(masks, at, axis=0))

    estimates = replace_rows(rows, targets, estimate, block)
    return ops.reshape(estimates, ops.shape(padded))[:, before : -after or None]


def masked_mse(estimates: Tensor, truth: Tensor, mask: Tensor) -> Tensor:
    """The mean squared error where the 0/1 `mask` is 1."""
    return ops.sum(ops.square(estimates - truth) * mask) / ops.maximum(ops.sum(mask), 1.0)
