"""Fits the standardisation of a table's columns."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from kerasimpute.core.limits import Limits
from kerasimpute.statistics.weights import ScalingWeights

FAR_RANGES = 10.0  # training ranges from the mean: no ordinary extreme, and it would swamp a fit
# Where nearby readings pass a limit that was only inferred, it moves this many times as far.
# That leaves room for a gap to hold the extreme of the spell.
WIDENING = 8.0
UNIT_VARIANCE = math.sqrt(2)  # gives the sine of a uniform angle a variance of 1


def fit_scaling(readings: np.ndarray, limits: Sequence[Limits]) -> ScalingWeights:
    """Each column's centre, scale and limits, from `[row, column]` readings with NaN in gaps."""
    circular, binary, low, high, stated = (
        np.array([getattr(limit, name) for limit in limits], float)
        for name in ("circular", "binary", "low", "high", "stated")
    )
    present = np.ma.masked_invalid(readings)
    extent = (present.max(0) - present.min(0)).filled(0.0)
    centre = np.where(extent > 0, present.mean(0).filled(0.0), present.max(0).filled(0.0))
    scale = np.where(extent > 0, present.std(0).filled(0.0), np.maximum(np.abs(centre), 1.0))
    angles, order = np.flatnonzero(circular), np.arange(len(limits))
    order[angles] = len(limits) + np.arange(len(angles))
    return ScalingWeights(
        centre=np.where(circular, low, centre),
        scale=np.where(circular, np.array([limit.turn for limit in limits]) / math.tau, scale),
        far=(FAR_RANGES * np.maximum(extent / scale, 1.0)).astype("float32"),
        low=low.clip(-1e300, 1e300),
        high=high.clip(-1e300, 1e300),
        give=WIDENING * (1 - stated) * (1 - circular),
        binary=binary,
        angles=angles.astype("int32"),
        order=order.astype("int32"),
    )


def standardise(readings: np.ndarray, weights: ScalingWeights) -> np.ndarray:
    """The float32 channels of the readings that `weights` were fitted to, with NaN in the gaps."""
    values = (readings - weights.centre) / weights.scale
    angles = values[..., weights.angles]
    values[..., weights.angles] = np.sin(angles) * UNIT_VARIANCE
    return np.concatenate([values, np.cos(angles) * UNIT_VARIANCE], axis=-1, dtype="float32")
