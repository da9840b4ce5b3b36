"""Between raw readings and the standardised channels that a network sees."""

from __future__ import annotations

import math
from collections.abc import Sequence

import keras
import numpy as np
from keras import ops

from kerasimpute.core.limits import FULL_TURN, Limits
from kerasimpute.layers.time_ops import Tensor, take, window_sums

WILD_WINDOW = 16
FAR_RANGES = 10.0
ABSURD = 1e6
GIVE = 8.0  # how much further than the readings a limit that they pass moves
ANGLE_SCALE = FULL_TURN / math.tau
UNIT_VARIANCE = math.sqrt(2)  # of the sine of an angle that goes all the way round


class Scaling(keras.layers.Layer):
    """Standardises float64 readings to float32 channels, and turns estimates back into fills.

    The centre is taken off in float64, so a reading like 101325.123 keeps its detail. An angle
    becomes two channels: its sine in the column's place, and its cosine after the last column.
    A lone reading far outside the training range is hidden from the network.
    """

    def __init__(self, limits: Sequence[Limits], *, look_ahead: bool) -> None:
        super().__init__(autocast=False, name="scaling")
        self.look_ahead = look_ahead
        self.columns = len(limits)
        self.angles = [at for at, limit in enumerate(limits) if limit.circular]
        self.channels = self.columns + len(self.angles)
        self._circular, self._binary, self._low, self._high, self._stated = (
            np.array([getattr(limit, name) for limit in limits], float)
            for name in ("circular", "binary", "low", "high", "stated")
        )
        self.centre, self.scale, self.far = (
            self.add_weight((self.columns,), start, dtype, trainable=False, autocast=False)
            for start, dtype in (("zeros", "float64"), ("ones", "float64"), ("ones", "float32"))
        )
        self.built = True

    def adapt(self, readings: np.ndarray) -> None:
        """Learn each column's centre and scale from `[row, column]` readings."""
        present = np.ma.masked_invalid(readings)
        extent = (present.max(0) - present.min(0)).filled(0.0)
        centre = np.where(extent > 0, present.mean(0).filled(0.0), present.max(0).filled(0.0))
        scale = np.where(extent > 0, present.std(0).filled(0.0), np.maximum(np.abs(centre), 1.0))
        self.centre.assign(np.where(self._circular, self._low, centre))
        self.scale.assign(np.where(self._circular, ANGLE_SCALE, scale))
        self.far.assign(FAR_RANGES * np.maximum(extent / scale, 1.0))

    def encode(self, readings: Tensor) -> tuple[Tensor, Tensor]:
        """The channels, 0 in gaps, and the 0/1 mask of those that are known."""
        # This is the one form of `where` that tf2onnx keeps correct around NaN.
        values = ops.cast((readings - self.centre) / self.scale, "float32")
        values = ops.clip(ops.where(ops.isnan(values), 2 * ABSURD, values), -ABSURD, ABSURD)
        size = ops.abs(values)
        known = ops.cast(size < ABSURD, "float32")
        far = known * ops.cast(size > self.far, "float32")
        # Far readings are believed where they are the majority: the level has really moved.
        votes = window_sums(2 * far - known, (WILD_WINDOW, WILD_WINDOW * self.look_ahead))[0]
        known = known - far * ops.cast(votes < 0.5, "float32")
        if self.angles:
            angles = take(values, self.angles, axis=2)
            values = self._with_angles(values, ops.sin(angles) * UNIT_VARIANCE)
            values = ops.concatenate([values, ops.cos(angles) * UNIT_VARIANCE], axis=2)
            known = ops.concatenate([known, take(known, self.angles, axis=2)], axis=2)
        return values * known, known

    def to_columns(self, channels: Tensor) -> Tensor:
        """One standardised value a column, with angles in radians."""
        if not self.angles:
            return channels
        sines, cosines = take(channels, self.angles, axis=2), channels[:, :, self.columns :]
        radius = ops.sqrt(sines * sines + cosines * cosines)
        # The half-angle form of arctan2, measured from south so that it runs from 0 to a turn.
        angles = math.pi + 2 * ops.arctan(-sines / ops.maximum(radius - cosines, 1e-12))
        angles = angles * ops.cast(radius - cosines > 1e-12, "float32")
        return self._with_angles(channels[:, :, : self.columns], angles)

    def sizes_to_columns(self, sizes: Tensor) -> Tensor:
        """One error size a column, from one a channel."""
        if not self.angles:
            return sizes
        both = take(sizes, self.angles, axis=2) + sizes[:, :, self.columns :]
        return self._with_angles(sizes[:, :, : self.columns], both / 2)

    def decode(self, channels: Tensor, line: Tensor) -> Tensor:
        """Estimates in the columns' own units, within their limits.

        A limit that was only seen in training gives way where `line`, the straight line between
        the nearest readings, passes it: a model that learnt in summer can fill a frost.
        """
        estimates = ops.cast(self.to_columns(channels), "float64") * self.scale + self.centre
        if not np.isfinite([self._low, self._high]).any():
            return estimates
        line = line[:, :, : self.columns]
        give = self.scale * (GIVE * (1 - self._stated) * (1 - self._circular))
        low, high = (end.clip(-1e300, 1e300) for end in (self._low, self._high))
        lowest, highest = (
            ops.cast(
                ops.clip(ops.subtract(end, self.centre) / self.scale, -ABSURD, ABSURD), "float32"
            )
            for end in (low, high)
        )
        under, over = ops.relu(lowest - 1e-4 - line), ops.relu(line - (highest + 1e-4))
        if self._binary.any():
            ones = ops.cast(ops.cast(estimates, "float32") > 0.5, "float64")
            rounds = ops.cast(under + over <= 0, "float64") * self._binary
            estimates = estimates * (1 - rounds) + ones * rounds
        estimates = ops.maximum(estimates, ops.cast(under, "float64") * -give + low)
        return ops.minimum(estimates, ops.cast(over, "float64") * give + high)

    def _with_angles(self, columns: Tensor, angles: Tensor) -> Tensor:
        order = np.arange(self.columns)
        order[self.angles] = self.columns + np.arange(len(self.angles))
        return take(ops.concatenate([columns, angles], axis=2), order, axis=2)
