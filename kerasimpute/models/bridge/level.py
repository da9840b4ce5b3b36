"""Measures how far a series' level has left the training range, so that it can be subtracted."""

from __future__ import annotations

import keras
import numpy as np
from keras import ops

from kerasimpute.layers.time_ops import Tensor, window_sums

HALF_WIDTH = 24  # rows: the average spans two daily cycles of hourly readings
MARGIN = 0.2  # of the training range; a smaller excess is an ordinary extreme, and is ignored


@keras.saving.register_keras_serializable(package="kerasimpute")
class Level(keras.layers.Layer):
    """How far each channel's moving average lies beyond any seen in training; usually zero.

    A model that works on the series less this excess follows a trend or a new level, and does
    not pull its fills back to the old one. A small excess is ignored: a cold spell shows in
    several channels, and taking it out would spoil what they say about each other.
    """

    def build(self, input_shape: tuple) -> None:
        self.low, self.high, self.margin = (
            self.add_weight(input_shape[-1:], "ones", trainable=False) for _ in range(3)
        )

    def adapt(self, series: np.ndarray) -> None:
        averages = ops.convert_to_numpy(self._moving_average(series))
        self.low.assign(averages.min(axis=(0, 1)))
        self.high.assign(averages.max(axis=(0, 1)))
        self.margin.assign(MARGIN * np.ptp(series, axis=(0, 1)) + 1e-6)

    def call(self, line: Tensor) -> Tensor:
        average = self._moving_average(line)
        excess = average - ops.minimum(ops.maximum(average, self.low), self.high)
        return excess * ops.clip(ops.abs(excess) / self.margin - 1, 0.0, 1.0)

    @staticmethod
    def _moving_average(x: Tensor) -> Tensor:
        window = (HALF_WIDTH, HALF_WIDTH)
        return window_sums(x, window)[0] / window_sums(ops.ones_like(x[:1, :, :1]), window)[0]
