"""What the closed-form fits predict for every cell, readings too, without seeing that cell."""

from __future__ import annotations

import math

from keras import ops

from kerasimpute.layers.blocks import replace_rows
from kerasimpute.layers.time_ops import Tensor, take
from kerasimpute.pretrained.fits.random_features import LARGEST_INPUT
from kerasimpute.pretrained.fits.weights import Regression, Seasons

PREDICTIONS = ("level_regression", "change_regression", "seasonal_mean", "profile")


def seasonal_profile(like: Tensor, clock: Tensor, seasons: Seasons) -> tuple[Tensor, Tensor]:
    """The `[channel, row]` profile, and the first frequency's `[2, row]` cosine and sine."""
    waves = _waves(like, clock, seasons)
    first_waves = take(waves, ops.stack([0, ops.shape(seasons.frequencies)[0]]), axis=0)
    return ops.matmul(seasons.coefficients, waves), first_waves


def predictions(
    smooth: Tensor, profile: Tensor, first_waves: Tensor, seasons: Seasons, regression: Regression
) -> Tensor:
    """`[prediction, channel, row]`, from `[batch, time, channel]` filled values.

    Rows come last here, as onnxruntime is slow along a short last axis.
    """
    sources = [by_channel(smooth), profile, first_waves, ops.ones_like(first_waves[:1])]
    sources = ops.clip(ops.concatenate(sources), -LARGEST_INPUT, LARGEST_INPUT)
    channels, rows = ops.shape(profile)

    def regress(some: Tensor) -> Tensor:
        inputs, projection, readout = (take(part, some, axis=0) for part in regression)
        features = ops.relu(ops.matmul(projection, take(sources, inputs, axis=0)))
        return ops.matmul(readout, features)

    # A few channels at a time, as their features are 80 times the size of their readings.
    regressed = ops.zeros((channels, 2, rows), "float32")
    regressed = replace_rows(
        regressed, ops.arange(channels, dtype="int32"), regress, channels // 12 + 1
    )
    regressed = ops.transpose(regressed, (1, 0, 2))
    return ops.concatenate([regressed, ops.stack([_seasonal_mean(smooth, seasons), profile])])


def by_channel(x: Tensor) -> Tensor:
    """`[channel, row]` from `[batch, time, channel]`."""
    return ops.transpose(ops.reshape(x, (-1, ops.shape(x)[2])))


def _waves(like: Tensor, clock: Tensor, seasons: Seasons) -> Tensor:
    """`[2 · frequency, row]` cosines and sines; 0 where a row has no time."""
    batch, length, _ = ops.shape(like)
    place = ops.arange(length, dtype="int32")[None]
    by_place = ops.cast(seasons.span > 0, "float64")
    timed = (1 - ops.cast(ops.isnan(clock), "float64")) * (1 - by_place)
    time = ops.where(ops.isnan(clock), ops.zeros_like(clock), clock) * timed
    time = time + ops.cast(place, "float64") * by_place
    timed = timed + ops.cast(place < seasons.span, "float64")
    time, timed = (
        ops.reshape(ops.broadcast_to(x, (batch, length)), (1, -1)) for x in (time, timed)
    )
    turns = seasons.frequencies[:, None] * time
    phases = ops.cast(turns - ops.cast(ops.cast(turns, "int64"), "float64"), "float32") * math.tau
    return ops.concatenate([ops.cos(phases), ops.sin(phases)]) * ops.cast(timed, "float32")


def _seasonal_mean(smooth: Tensor, seasons: Seasons) -> Tensor:
    """The weighted mean of the rows that lie whole periods away in the same series."""
    batch, length, channels = ops.shape(smooth)
    rows = (seasons.cycles * seasons.period)[:, None] + ops.arange(length, dtype="int32")
    inside = ops.logical_and(rows >= 0, rows < length)
    by_time = ops.reshape(ops.transpose(smooth, (1, 0, 2)), (length, -1))
    others = take(ops.pad(by_time, [(1, 0), (0, 0)]), (rows + 1) * ops.cast(inside, "int32"), 0)
    weights = seasons.cycle_weights[None]
    total = ops.matmul(weights, ops.reshape(others, (ops.shape(rows)[0], -1)))
    total = ops.reshape(ops.transpose(ops.reshape(total, (length, -1))), (batch, channels, length))
    total = ops.transpose(total, (1, 0, 2))
    mean = total / (ops.matmul(weights, ops.cast(inside, "float32")) + 1e-6)
    return ops.reshape(mean, (channels, -1))
