"""CDA: a convolutional denoising autoencoder on Gramian angular fields."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import keras
import numpy as np
from keras import ops

from kerasimpute.errors import DataError
from kerasimpute.layers import GASF
from kerasimpute.layers.time_ops import Tensor
from kerasimpute.models.network import NetworkModel
from kerasimpute.models.sliding import masked_mse, slide
from kerasimpute.training.compiled import Batch, Batches
from kerasimpute.training.training_set import TrainingSet

CELLS_AT_ONCE = 256  # each cell's image makes large feature maps, so few are filled at once
TRAINING_CHANNELS = 6  # in one training image, so that a wide table trains as fast as a narrow one
# The range of values that an image covers, in standard deviations each way.
HEADROOM = 1.25  # times the training range, for later readings
LEAST_REACH = 4.0  # so that a calm training period does not clip ordinary values
MOST_REACH = 8.0  # so that one spike does not flatten the image
# These standardise the pixels of a standardised series' image, roughly.
MEAN_PIXEL = -0.5
CONTRAST = 4.0


@keras.saving.register_keras_serializable(package="kerasimpute")
class CDA(NetworkModel):
    """The model of Al Safi et al., doi 10.1007/978-3-030-44584-3_1. `ResidualCDA` fills better.

    A segment, with column means in its gaps, becomes one grey image: its columns' `GASF` images
    stacked. An overcomplete autoencoder cleans the image, whose diagonals then fill the segment's
    middle row.

    Args:
        segment: The rows in one image.
        filters: For each of the encoder's layers. The decoder mirrors them.
        upsampling: The factor after each of the encoder's layers, which the decoder pools away.
        corruption: The least and the greatest share of a training segment to replace with means.
            The paper has `(0.9, 0.9)`.
        l2: The weight of an L2 penalty on the kernels. The paper has 0.01.
        **kwargs: As for `ImputationModel`.

    Example:

    >>> model = CDA()
    >>> history = model.fit(readings)  # doctest: +SKIP
    >>> filled = model.predict(readings)  # doctest: +SKIP
    """

    method = "cda-paper"
    batch_size = 16
    steps_per_epoch = 150
    epochs = 20
    patience = 6
    validation_cells = 10_000
    calibration_cells = 30_000

    def __init__(
        self,
        *,
        segment: int = 7,
        filters: Sequence[int] = (16, 16, 8),
        upsampling: Sequence[int] = (1, 1, 2),
        corruption: Sequence[float] = (0.1, 0.5),
        l2: float = 0.0,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        if segment < 3:
            raise DataError(f"CDA needs a segment of 3 rows or more, not {segment}.")
        if len(filters) != len(upsampling) or min(*filters, *upsampling, 1) < 1 or not filters:
            raise DataError("CDA needs one filter count and one factor, each 1 or more, a layer.")
        if not 0 <= corruption[0] <= corruption[1] < 1:
            raise DataError(f"The corruption must be two rising shares below 1, not {corruption}.")
        self.segment = self.training_rows = segment
        self.filters, self.upsampling = tuple(filters), tuple(upsampling)
        self.corruption, self.l2 = tuple(corruption), l2
        self.rows_before, self.rows_after = segment // 2, (segment - 1) // 2

    def build_network(self, channels: int) -> None:
        self.gasf = GASF(dtype=self.dtype)
        self.gasf.build((None, self.segment, channels))
        layout = {"data_format": "channels_last", "dtype": self.dtype}
        options = layout | {
            "kernel_size": 3,
            "padding": "same",
            "kernel_regularizer": keras.regularizers.L2(self.l2) if self.l2 else None,
        }
        layers = [keras.Input((None, self.segment, 1))]
        for filters, factor in zip(self.filters, self.upsampling, strict=True):
            layers.append(keras.layers.Conv2DTranspose(filters, activation="relu", **options))
            layers += [keras.layers.UpSampling2D(factor, **layout)] if factor > 1 else []
        for filters, factor in zip((*self.filters[:0:-1], 0), self.upsampling[::-1], strict=True):
            activation = "relu" if filters else None
            layers.append(keras.layers.Conv2D(filters or 1, activation=activation, **options))
            layers += [keras.layers.MaxPooling2D(factor, **layout)] if factor > 1 else []
        self.autoencoder = keras.Sequential(layers)
        self.autoencoder.dtype_policy = self.dtype_policy

    def before_training(self, data: TrainingSet) -> None:
        # Centred on the mean, a gap has the same grey in every column, which the shared filters
        # can learn.
        reach = np.clip(HEADROOM * np.abs(data.values).max(axis=0), LEAST_REACH, MOST_REACH)
        self.gasf.adapt([-reach, reach])

    def estimate(self, values: Tensor, known: Tensor, clock: Tensor) -> Tensor:
        def network(values: Tensor, _: Tensor) -> Tensor:
            return self.gasf.inverse(self._clean(self.gasf(values)))[:, self.rows_before]

        block = max(1, CELLS_AT_ONCE // values.shape[2])
        before, after = self.rows_before, self.rows_after
        return slide(network, values, known, before=before, after=after, block=block)

    def batches(self, data: TrainingSet, batch_size: int, rng: np.random.Generator) -> Batches:
        return (self._corrupt(batch, rng) for batch in super().batches(data, batch_size, rng))

    def validation_batch(self, data: TrainingSet, rng: np.random.Generator) -> Batch:
        count = self.validation_cells // (self.segment * TRAINING_CHANNELS)
        return self._corrupt(data.sample(count, self.segment, rng, data.held_out)._asdict(), rng)

    def training_loss(self, batch: Batch, training: bool = False) -> Tensor:
        """The error in the pixels whose two readings are both known, in the `band` of channels."""
        values, known, hidden, band = (batch[key] for key in ("values", "known", "hidden", "band"))
        both_known = ops.expand_dims(known, 1) * ops.expand_dims(known, 2)
        noisy, clean, scored = (
            ops.take_along_axis(images, band[:, None, None, :], axis=3)
            for images in (self.gasf(values * (1 - hidden)), self.gasf(values), both_known)
        )
        return masked_mse(self._clean(noisy), clean, scored) * CONTRAST**2

    def images(self, readings: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """One segment's `[channel · segment, segment]` image, before and after the autoencoder.

        Args:
            readings: `[segment, column]`, with NaN in the gaps.
        """
        shape, readings = (
            (self.segment, len(self.metadata.columns)),
            np.asarray(readings, "float64"),
        )
        if readings.shape != shape:
            raise DataError(f"A segment is shaped {list(shape)}, not {list(readings.shape)}.")
        noisy = self.gasf(self.scaling.encode(readings[None])[0])
        before, after = (
            ops.convert_to_numpy(self._stack(images))[0, :, :, 0]
            for images in (noisy, self._clean(noisy))
        )
        return before, after.clip(-1, 1)

    def get_config(self) -> dict[str, Any]:
        options = ("segment", "filters", "upsampling", "corruption", "l2")
        return super().get_config() | {name: getattr(self, name) for name in options}

    def _corrupt(self, batch: Batch, rng: np.random.Generator) -> Batch:
        """Choose the cells to replace, and a band of channels, so that width costs no time."""
        values, known = batch["values"], batch["known"]
        count, _, channels = values.shape
        least, most = self.corruption
        hidden = rng.random(values.shape) < rng.uniform(least, most, (count, 1, 1))
        width = min(channels, TRAINING_CHANNELS)
        starts = rng.integers(1 - width, channels, (count, 1)).clip(0, channels - width)
        band = (starts + np.arange(width)).astype("int32")
        return {"values": values, "known": known, "hidden": known * hidden, "band": band}

    def _stack(self, images: Tensor) -> Tensor:
        height = images.shape[3] * self.segment
        return ops.reshape(ops.transpose(images, (0, 3, 1, 2)), (-1, height, self.segment, 1))

    def _clean(self, images: Tensor) -> Tensor:
        """The autoencoder, from and to `[batch, segment, segment, channel]` images."""
        grey = self.autoencoder((self._stack(images) - MEAN_PIXEL) * CONTRAST)
        unstacked = ops.reshape(grey, (-1, images.shape[3], self.segment, self.segment))
        return ops.transpose(unstacked, (0, 2, 3, 1)) / CONTRAST + MEAN_PIXEL
