"""A quick guess at how missing cells vary together, which speeds up the smoother's solver.

A *mode* is one channel, or a direction in which related channels are free to move when all of
them are missing. Over each of its gaps, a mode is taken to be the sum of white noise, a Brownian
bridge and a smoother bridge.
"""

from __future__ import annotations

import numpy as np
from keras import ops

from kerasimpute.layers.conjugate_gradients import Operator
from kerasimpute.layers.time_ops import Tensor, pick, take

FREQUENCIES = np.geomspace(np.pi / 80, np.pi, 24)
PARTS = 3
MOST_PAIRS, MOST_WHOLES = 32, 16
LEAST_FREEDOM = 0.5  # the share of a mode's variance that its channels' own modes must leave over
LONGEST_BRIDGE = 192
CHUNK = 16


def mode_count(channels: int) -> int:
    return channels + sum(_shared_modes(channels))


def fit_modes(precision: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """`[channel, mode]` directions and their `[part, mode]` variances, 0 for a needless mode.

    `precision` is the inverse spectrum, `[frequency, channel, channel]`, at the `FREQUENCIES`.
    """
    stiffness = np.einsum("fii->fi", precision)
    usual = (precision / np.exp(np.log(stiffness).mean(axis=1))[:, None, None]).mean(axis=0)
    modes = _directions(usual)
    modes /= np.sqrt(stiffness[-1] @ modes**2)  # all of one scale, as they share running sums
    together = (modes * (precision @ modes)).sum(axis=1).clip(1e-12)
    freedom = 1 - together / (stiffness @ modes**2)
    freedom[:, : len(usual)] = 1
    variances = _split(freedom.clip(0.02) / together)
    return modes, variances * (freedom.max(axis=0) > LEAST_FREEDOM)


def preconditioner(modes: Tensor, variances: Tensor, known: Tensor) -> Operator:
    """The guessed covariance, as an operator that is 0 on known cells.

    Args:
        modes, variances: From `fit_modes`, with a leading axis of groups.
        known: The `[series, time, member]` mask, a group after another. Its last row is missing.
    """
    groups, size, _ = modes.shape
    needed = ops.nonzero(ops.max(variances[:, 0], axis=0) > 0)[0]
    modes, variances = (take(weight, needed, axis=2) for weight in (modes, variances))
    count = ops.shape(needed)[0]
    every, length, _ = ops.shape(known)
    needless = ops.cast(variances[:, :1] <= 0, "float32")
    held = ops.reshape(known, (groups, -1, size)) @ ops.abs(ops.sign(modes)) + needless
    held = ops.transpose(ops.reshape(held, (-1, length, count)), (0, 2, 1))
    # The work is done on the free places alone, listed so that each gap is one run.
    free = ops.nonzero(ops.reshape(held, [-1]) < 0.5)[0]
    track = free // length
    series, time = track // count, free - track * length
    mode = track - series * count
    places = (series * length + time) * count + mode
    slots = ops.scatter(places[:, None], _count(places) + 1, [every * length * count])
    bridge = _bridge(time)
    group_mode = series // (every // groups) * count + mode
    white, rough, smooth = (
        ops.cast(pick(variances[:, part], group_mode), "float64") for part in range(PARTS)
    )
    back = ops.transpose(modes, (0, 2, 1))

    def apply(residual: Tensor) -> Tensor:
        force = ops.cast(pick(ops.reshape(residual, (groups, -1, size)) @ modes, places), "float64")
        once = bridge(force)
        moves = ops.cast(force * white + once * rough + bridge(once) * smooth, "float32")
        moves = ops.reshape(pick(ops.pad(moves, [(1, 0)]), slots), (groups, -1, count))
        return ops.reshape(moves @ back, (-1, length, size))

    return apply


def _bridge(time: Tensor) -> Operator:
    """The covariance of a Brownian bridge over each run of `time`; it takes two running sums."""
    place = _count(time)
    gap_start, gap_stop = _runs(time != ops.pad(time + 1, [(1, 0)], constant_values=-1)[:-1])
    # One bridge over a very long gap would outweigh all else, so it is cut into spans.
    start = place - (place - gap_start) % LONGEST_BRIDGE
    stop = ops.minimum(start + LONGEST_BRIDGE, gap_stop)
    share = ops.cast(place - start + 1, "float64") / ops.cast(stop - start + 1, "float64")
    beyond, end = stop + 1, ops.shape(time)[0] + 1
    spare = CHUNK - 1 - end % CHUNK

    def apply(force: Tensor) -> Tensor:
        sums = _summed_twice(ops.pad(force, [(2, spare)]))
        first, last = pick(sums, start), pick(sums, beyond)
        return first - sums[1:end] + (last - first) * share

    return apply


def _summed_twice(vector: Tensor) -> Tensor:
    """The running sum of the running sum. By products over chunks, as `cumsum` is slow."""
    rows = np.arange(CHUNK, dtype="float64")
    ones, to_end = np.ones(CHUNK), CHUNK - rows
    chunks = ops.reshape(vector, (-1, CHUNK))
    once = ops.cumsum(chunks @ np.stack([ones, to_end], axis=1), 0)
    # These give both sums at each chunk's end, from where its own terms are taken off again.
    terms = ops.concatenate([chunks, once, ops.cumsum(once, 0)], axis=1)
    within = np.maximum(rows[:, None] - rows - 1, 0)
    weights = np.vstack([within, 1 - to_end - CHUNK, ones, CHUNK * ones, 0 * ones])
    return ops.reshape(terms @ weights, [-1])


def _runs(begins: Tensor) -> tuple[Tensor, Tensor]:
    """Where the run that holds each place starts and stops."""
    edges = ops.nonzero(ops.concatenate([begins, ops.ones(1, "bool")]))[0]
    run = ops.cumsum(ops.cast(begins, "int32"), 0)
    return pick(edges, run - 1), pick(edges, run)


def _count(vector: Tensor) -> Tensor:
    return ops.arange(ops.shape(vector)[0], dtype="int32")


def _shared_modes(channels: int) -> tuple[int, int]:
    """How many modes are of two channels, and how many of all."""
    pairs = min(channels, channels * (channels - 1) // 2, MOST_PAIRS)
    return pairs, min(channels // 2, MOST_WHOLES) if channels > 2 else 0


def _directions(precision: np.ndarray) -> np.ndarray:
    """Each channel, the loosest direction of the closest pairs, and the loosest ones of all."""
    channels = len(precision)
    pairs, wholes = _shared_modes(channels)
    scale = np.diag(precision) ** -0.5
    precision = precision * np.outer(scale, scale)
    every_pair = np.array(np.triu_indices(channels, 1))
    first, second = every_pair[:, np.argsort(-np.abs(precision[*every_pair]))[:pairs]]
    own = np.eye(channels)
    paired = own[:, first] - own[:, second] * np.sign(precision[first, second])
    return np.hstack([own, paired, np.linalg.eigh(precision)[1][:, :wholes]]) * scale[:, None]


def _split(spectra: np.ndarray) -> np.ndarray:
    """The variances of the parts whose sum is most like each `[frequency, mode]` spectrum."""
    shapes = ((2 - 2 * np.cos(FREQUENCIES)) ** -np.arange(PARTS)[:, None])[..., None]
    variances = (spectra / shapes).min(axis=1, keepdims=True)
    for _ in range(40):
        parts = variances * shapes
        shares, misfit = parts / parts.sum(0), np.log(spectra / parts.sum(0))
        variances *= np.exp((shares * misfit).sum(1, keepdims=True) / shares.sum(1, keepdims=True))
    return variances[:, 0]
