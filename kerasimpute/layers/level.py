"""Keeps a series that has left its training range inside it, as far as a network can tell."""

from __future__ import annotations

import keras
import numpy as np
from keras import ops

from kerasimpute.layers.time_ops import Tensor, window_sums

HALF_WIDTH = 24


class Level(keras.layers.Layer):
    """How far each channel's moving average lies beyond any seen in training; usually zero.

    A model that works on the series less this excess follows a trend or a new level, and does
    not pull its fills back to the old one.
    """

    def __init__(self, channels: int) -> None:
        super().__init__(name="level")
        self.low, self.high = (self.add_weight((channels,), "zeros", trainable=False) for _ in "lh")
        self.built = True

    def adapt(self, series: np.ndarray) -> None:
        averages = np.asarray(self._moving_average(series))
        self.low.assign(averages.min(axis=(0, 1), initial=0))
        self.high.assign(averages.max(axis=(0, 1), initial=0))

    def call(self, line: Tensor) -> Tensor:
        average = self._moving_average(line)
        return average - ops.minimum(ops.maximum(average, self.low), self.high)

    @staticmethod
    def _moving_average(x: Tensor) -> Tensor:
        window = (HALF_WIDTH, HALF_WIDTH)
        return window_sums(x, window)[0] / window_sums(ops.ones_like(x[:1, :, :1]), window)[0]
