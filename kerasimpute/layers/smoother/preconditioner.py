"""A cheap approximation to the missing cells' covariance, which speeds up the smoother's solver.

`statistics.modes` describes the approximation, and fits it.
"""

from __future__ import annotations

import math

import numpy as np
from keras import ops

from kerasimpute.layers.smoother.conjugate_gradients import Operator
from kerasimpute.layers.time_ops import Tensor, pick, take
from kerasimpute.statistics.modes import GAP_LENGTHS, PARTS

CHUNK = 16  # running sums within so many cells are one small matrix product
# Rows. A bridge far longer than any that was fitted would outweigh all else, so it is cut.
LONGEST_BRIDGE = 4 * int(GAP_LENGTHS[-1])


def preconditioner(modes: Tensor, variances: Tensor, known: Tensor) -> tuple[Operator, Tensor]:
    """The covariance as an operator that is 0 on known cells, and each series' longest gap.

    Args:
        modes, variances: From `fit_modes`, with a leading axis of groups.
        known: The `[series, time, member]` mask, a group after another. Its last row is missing.
    """
    groups, size, _ = ops.shape(modes)
    used = ops.nonzero(ops.max(variances[:, 0, 0], axis=0) > 0)[0]
    modes, variances = (take(weight, used, axis=-1) for weight in (modes, variances))
    count = ops.shape(used)[0]
    every, length, _ = ops.shape(known)
    unused = ops.cast(variances[:, 0, :1] <= 0, "float32")
    held = ops.reshape(known, (groups, -1, size)) @ ops.abs(ops.sign(modes)) + unused
    held = ops.transpose(ops.reshape(held, (-1, length, count)), (0, 2, 1))
    # A mode is free in a row where all its channels are missing. Work on a list of only those
    # places, ordered by series, mode and time, so that each gap is one run.
    free = ops.nonzero(ops.reshape(held, [-1]) < 0.5)[0]
    track = free // length
    series, time = track // count, free - track * length
    mode = track - series * count
    places = (series * length + time) * count + mode
    slots = ops.scatter(places[:, None], _count(places) + 1, [every * length * count])
    bridge, rows = _bridge(time)
    doublings = ops.cast(ops.log(rows) * (1 / math.log(2)) + 0.5, "int32")
    nearest = ops.minimum(doublings, len(GAP_LENGTHS) - 1)
    kind = series // (every // groups) * len(GAP_LENGTHS) + nearest
    white, rough, smooth = (
        ops.cast(pick(variances[:, part], kind * count + mode), "float64") for part in range(PARTS)
    )
    back = ops.transpose(modes, (0, 2, 1))

    def laid_out(listed: Tensor) -> Tensor:
        return pick(ops.pad(listed, [(1, 0)]), slots)

    def apply(residual: Tensor) -> Tensor:
        force = ops.cast(pick(ops.reshape(residual, (groups, -1, size)) @ modes, places), "float64")
        once = bridge(force)
        moves = ops.cast(force * white + once * rough + bridge(once) * smooth, "float32")
        moves = ops.reshape(laid_out(moves), (groups, -1, count))
        return ops.reshape(moves @ back, (-1, length, size))

    return apply, ops.max(ops.reshape(laid_out(rows), (every, 1, -1)), axis=2, keepdims=True)


def _bridge(time: Tensor) -> tuple[Operator, Tensor]:
    """The covariance of a Brownian bridge over each run of `time`; it takes two running sums.

    Also, for each place, the length of its bridge.
    """
    place = _count(time)
    gap_start, gap_stop = _runs(time != ops.pad(time + 1, [(1, 0)], constant_values=-1)[:-1])
    start = place - (place - gap_start) % LONGEST_BRIDGE
    stop = ops.minimum(start + LONGEST_BRIDGE, gap_stop)
    share = ops.cast(place - start + 1, "float64") / ops.cast(stop - start + 1, "float64")
    beyond, end = stop + 1, ops.shape(time)[0] + 1
    spare = CHUNK - 1 - end % CHUNK

    def apply(force: Tensor) -> Tensor:
        sums = _summed_twice(ops.pad(force, [(2, spare)]))
        first, last = pick(sums, start), pick(sums, beyond)
        return first - sums[1:end] + (last - first) * share

    return apply, ops.cast(stop - start, "float32")


def _summed_twice(vector: Tensor) -> Tensor:
    """The running sum of the running sum. By products over chunks, as `cumsum` is slow."""
    rows = np.arange(CHUNK, dtype="float64")
    ones, to_end = np.ones(CHUNK), CHUNK - rows
    chunks = ops.reshape(vector, (-1, CHUNK))
    totals = chunks @ np.stack([ones, to_end], axis=1)
    # Get both sums before each chunk, then add its terms up to each cell. To subtract later terms
    # instead would let the next series' values into this one's rounding.
    once = ops.cumsum(ops.pad(totals, [(1, 0), (0, 0)])[:-1], 0)
    terms = ops.concatenate([chunks, once, ops.cumsum(once, 0)], axis=1)
    within = np.maximum(rows - rows[:, None] + 1, 0)
    weights = np.vstack([within, 1 - to_end, ones, CHUNK * ones, 0 * ones])
    return ops.reshape(terms @ weights, [-1])


def _runs(begins: Tensor) -> tuple[Tensor, Tensor]:
    """Where the run that holds each place starts and stops."""
    edges = ops.nonzero(ops.concatenate([begins, ops.ones(1, "bool")]))[0]
    run = ops.cumsum(ops.cast(begins, "int32"), 0)
    return pick(edges, run - 1), pick(edges, run)


def _count(vector: Tensor) -> Tensor:
    return ops.arange(ops.shape(vector)[0], dtype="int32")
