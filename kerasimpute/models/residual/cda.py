"""CDA's Gramian angular fields and convolutions, as a correction to the line."""

from __future__ import annotations

from typing import Any

import keras
import numpy as np
from keras import ops

from kerasimpute.core.gaps import interpolate
from kerasimpute.errors import DataError
from kerasimpute.layers import GASF
from kerasimpute.layers.time_ops import Tensor
from kerasimpute.models.residual.model import ResidualModel, flat
from kerasimpute.models.residual.segments import segment_widths
from kerasimpute.training.compiled import Batch

FILTERS = 12
MEAN_PIXEL = -0.6  # roughly, of a segment scaled by its largest value


@keras.saving.register_keras_serializable(package="kerasimpute")
class ResidualCDA(ResidualModel):
    """The method `cda`: convolutions read the `GASF` image of the rows around a gap.

    The image shows the segment's shape, such as smooth, noisy or swinging, but not its sign. So
    the network does not draw the missing pixels: it gives each row's weight in the fill.

    Args:
        gasf: If False, an ablation: a dense layer reads the segment itself.
        **kwargs: `units` and `imputation_unit`, and those of `ImputationModel`.

    Example:

    >>> model = ResidualCDA()
    >>> history = model.fit(readings)  # doctest: +SKIP
    >>> filled = model.predict(readings)  # doctest: +SKIP
    """

    method = "cda"
    segment = segment_widths(sides=2)[0]

    def __init__(self, *, gasf: bool = True, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.gasf = gasf

    def build_encoder(self, segment_rows: int) -> int:
        shape: tuple = (None, segment_rows, 2)
        if self.gasf:
            self.to_image = GASF((-1, 1), dtype=self.dtype)
            self.to_image.build(shape)
            self.convolution = keras.layers.Conv2D(
                FILTERS, 3, 2, data_format="channels_last", activation="relu", dtype=self.dtype
            )
            shape = self.to_image.compute_output_shape(shape)
            self.convolution.build(shape)
            shape = self.convolution.compute_output_shape(shape)
        self.read_segment = self.dense(int(np.prod(shape[1:])), self.units, use_bias=False)
        return 0

    def encode(self, inputs: Batch, state: Tensor) -> tuple[Tensor, list[Tensor]]:
        segment = inputs["segment"]
        if self.gasf:
            # The margin keeps the angles from 0 and π, where a rounding error would be magnified.
            largest = ops.max(ops.abs(segment), axis=1, keepdims=True) + 0.1
            segment = self.convolution(self.to_image(segment / largest) - MEAN_PIXEL)
        return state + self.read_segment(flat(segment)), []

    def images(self, readings: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """A segment's `[column · segment, segment]` image, with lines in its gaps and with fills.

        Args:
            readings: `[segment, column]`, with NaN in the gaps.
        """
        shape = (self.segment, len(self.metadata.columns))
        if np.shape(readings) != shape:
            raise DataError(f"A segment is shaped {list(shape)}, not {list(np.shape(readings))}.")
        filled, line = self.predict(readings), interpolate(np.asarray(readings, "float64"))
        both = np.stack([np.where(np.isnan(line), filled, line), filled]) - filled.mean(axis=0)
        gasf = GASF((-1, 1), dtype=self.dtype)
        gasf.adapt(both)
        images = ops.convert_to_numpy(gasf(both)).transpose(0, 3, 1, 2)
        before, after = images.reshape(2, -1, self.segment)
        return before, after

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"gasf": self.gasf}
