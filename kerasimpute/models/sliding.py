"""Filling a series of any length with a network that reads one short window."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
from keras import ops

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
    count = ops.shape(targets)[0]
    size = ops.minimum(count, block)  # the last block overlaps the one before it
    offsets = np.arange(-before, after + 1, dtype="int32")

    def fill_block(done: Tensor, estimates: Tensor) -> tuple[Tensor, Tensor]:
        chosen = ops.minimum(done, count - size) + ops.arange(size, dtype="int32")
        at = ops.expand_dims(take(targets, chosen, axis=0), 1)
        found = network(take(rows, at + offsets, axis=0), take(masks, at + offsets, axis=0))
        return done + size, ops.scatter_update(estimates, at, found)

    start = (ops.convert_to_tensor(0, "int32"), rows)
    estimates = ops.while_loop(lambda done, _: done < count, fill_block, start)[1]
    return ops.reshape(estimates, ops.shape(padded))[:, before : -after or None]


def masked_mse(estimates: Tensor, truth: Tensor, mask: Tensor) -> Tensor:
    """The mean squared error where the 0/1 `mask` is 1."""
    return ops.sum(ops.square(estimates - truth) * mask) / ops.maximum(ops.sum(mask), 1.0)
