"""Between raw readings and the standardised channels that a network sees."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any

import keras
import numpy as np
from keras import ops

from kerasimpute.core.limits import Limits
from kerasimpute.layers.fitted import FittedLayer
from kerasimpute.layers.time_ops import Tensor, take, window_sums
from kerasimpute.statistics.scaling import UNIT_VARIANCE, fit_scaling
from kerasimpute.statistics.weights import ScalingWeights

OUTLIER_WINDOW = 16  # rows each way; far readings that last longer than this are a new level
ABSURD = 1e6  # standard deviations: stands in for NaN and infinity, and its square fits float32


@keras.saving.register_keras_serializable(package="kerasimpute")
class Scaling(FittedLayer):
    """Holds the weights of a `Standardiser`. Calling it encodes `[batch, time, column]` readings.

    Args:
        limits: What each column's fills may be.
        look_ahead: Whether later rows may help to judge a reading.
    """

    def __init__(
        self, limits: Sequence[Limits | Mapping[str, Any]], *, look_ahead: bool, **kwargs: Any
    ) -> None:
        super().__init__(**{"name": "scaling"} | kwargs)
        self.limits = tuple(one if isinstance(one, Limits) else Limits(**one) for one in limits)
        self.look_ahead, self.columns = look_ahead, len(limits)
        self.angles = [at for at, limit in enumerate(self.limits) if limit.circular]
        self.channels = self.columns + len(self.angles)
        self.build()

    def build(self, input_shape: tuple | None = None) -> None:
        if not self.weights:
            self.centre = self.add_fitted("centre", (self.columns,), "zeros", "float64")
            self.scale = self.add_fitted("scale", (self.columns,), "ones", "float64")
            self.far = self.add_fitted("far", (self.columns,), "ones")

    def adapt(self, readings: np.ndarray) -> None:
        """Learn each column's centre and scale from `[row, column]` readings."""
        self.set_weights(fit_scaling(readings, self.limits)[:3])

    def call(self, readings: Tensor) -> tuple[Tensor, Tensor]:
        return self.encode(ops.cast(readings, "float64"))

    def encode(self, readings: Tensor) -> tuple[Tensor, Tensor]:
        return self._standardiser().encode(readings)

    def to_columns(self, channels: Tensor) -> Tensor:
        return self._standardiser().to_columns(channels)

    def sizes_to_columns(self, sizes: Tensor) -> Tensor:
        return self._standardiser().sizes_to_columns(sizes)

    def decode(self, channels: Tensor, line: Tensor) -> Tensor:
        return self._standardiser().decode(channels, line)

    def compute_output_shape(self, input_shape: tuple) -> tuple:
        return ((*input_shape[:2], self.channels),) * 2

    def get_config(self) -> dict[str, Any]:
        own = {"limits": list(map(asdict, self.limits)), "look_ahead": self.look_ahead}
        return super().get_config() | own

    def _standardiser(self) -> Standardiser:
        weights = fit_scaling(np.zeros((1, self.columns)), self.limits)
        weights = weights._replace(centre=self.centre, scale=self.scale, far=self.far)
        return Standardiser(weights, self.look_ahead)


@dataclass(frozen=True)
class Standardiser:
    """Standardises float64 readings to float32 channels, and turns estimates back into fills.

    The centre is taken off in float64, so a reading like 101325.123 keeps its detail. An angle
    becomes two channels: its sine in the column's place, and its cosine after the last column.
    A lone reading far outside the training range is hidden from the network.
    """

    weights: ScalingWeights
    look_ahead: bool = True

    def encode(self, readings: Tensor) -> tuple[Tensor, Tensor]:
        """The channels, 0 in gaps, and the 0/1 mask of those that are known."""
        weights = self.weights
        values = ops.cast((readings - weights.centre) / weights.scale, "float32")
        # This is the one form of `where` that tf2onnx keeps correct around NaN.
        values = ops.clip(ops.where(ops.isnan(values), 2 * ABSURD, values), -ABSURD, ABSURD)
        size = ops.abs(values)
        known = ops.cast(size < ABSURD, "float32")
        far = known * ops.cast(size > weights.far, "float32")
        # Far readings are valid where they are the majority: the level has really moved.
        votes = window_sums(2 * far - known, (OUTLIER_WINDOW, OUTLIER_WINDOW * self.look_ahead))[0]
        known = known - far * ops.cast(votes < 0.5, "float32")
        if self._may_have_angles:
            angles = take(values, weights.angles, axis=2)
            values = self._with_angles(values, ops.sin(angles) * UNIT_VARIANCE)
            values = ops.concatenate([values, ops.cos(angles) * UNIT_VARIANCE], axis=2)
            known = ops.concatenate([known, take(known, weights.angles, axis=2)], axis=2)
        return values * known, known

    def to_columns(self, channels: Tensor) -> Tensor:
        """One standardised value a column, with angles in radians."""
        if not self._may_have_angles:
            return channels
        columns, sines, cosines = self._parts(channels)
        radius = ops.sqrt(sines * sines + cosines * cosines)
        # The half-angle form of arctan2, measured from south so that it runs from 0 to a turn.
        angles = math.pi + 2 * ops.arctan(-sines / ops.maximum(radius - cosines, 1e-12))
        return self._with_angles(columns, angles * ops.cast(radius - cosines > 1e-12, "float32"))

    def sizes_to_columns(self, sizes: Tensor) -> Tensor:
        """One error size a column, from one a channel."""
        if not self._may_have_angles:
            return sizes
        columns, sines, cosines = self._parts(sizes)
        return self._with_angles(columns, (sines + cosines) / 2)

    def decode(self, channels: Tensor, line: Tensor) -> Tensor:
        """Estimates in the columns' own units, within their limits.

        A limit that was only seen in training is widened where `line`, the straight line between
        the nearest readings, passes it: a model that learnt in summer can fill a frost.
        """
        centre, scale, _, low, high, give, binary, *_ = self.weights
        estimates = ops.cast(self.to_columns(channels), "float64") * scale + centre
        line, give = self._parts(line)[0], scale * give
        lowest, highest = (
            ops.cast(ops.clip(ops.subtract(end, centre) / scale, -ABSURD, ABSURD), "float32")
            for end in (low, high)
        )
        under, over = ops.relu(lowest - 1e-4 - line), ops.relu(line - (highest + 1e-4))
        if not isinstance(binary, np.ndarray) or binary.any():
            ones = ops.cast(ops.cast(estimates, "float32") > 0.5, "float64")
            rounds = ops.cast(under + over <= 0, "float64") * binary
            estimates = estimates * (1 - rounds) + ones * rounds
        estimates = ops.maximum(estimates, ops.cast(under, "float64") * -give + low)
        return ops.minimum(estimates, ops.cast(over, "float64") * give + high)

    @property
    def _may_have_angles(self) -> bool:
        return self.weights.angles.shape[0] != 0  # None in a graph for any table

    def _parts(self, channels: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The channels in the columns' places, the sines among them, and the cosines."""
        count = ops.shape(ops.convert_to_tensor(self.weights.order))[0]
        sines = take(channels, self.weights.angles, axis=2)
        return channels[:, :, :count], sines, channels[:, :, count:]

    def _with_angles(self, columns: Tensor, angles: Tensor) -> Tensor:
        return take(ops.concatenate([columns, angles], axis=2), self.weights.order, axis=2)
