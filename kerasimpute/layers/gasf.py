"""Gramian angular summation fields: series as images, and back."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import keras
import numpy as np
from keras import ops

from kerasimpute.layers.time_ops import Tensor


@keras.saving.register_keras_serializable(package="kerasimpute")
class GASF(keras.layers.Layer):
    """Turns each column of a series into its Gramian angular summation field.

    With `x` a column scaled to `value_range` and `θ = arccos x`:

        G_ij = cos(θ_i + θ_j) = x_i x_j − sqrt(1 − x_i²) sqrt(1 − x_j²)

    `adapt` learns the scaling from each column's minimum and maximum. Without it, the inputs are
    taken to be scaled already. Values outside the range are clipped. Fill any NaN first.

    Args:
        value_range: `(0, 1)`, where an image determines its series, or `(-1, 1)`, where `x` and
            `−x` have the same image.

    Call arguments:
        inputs: `[batch, time, columns]`.
        reference, invert: See `inverse`.

    Returns:
        `[batch, time, time, columns]`, an image with one channel a column.

    Example:

    >>> gasf = GASF()
    >>> images = gasf(np.array([[[0.6], [0.8]]]))
    >>> np.array(images, float)[0, :, :, 0].round(2).diagonal().tolist()
    [-0.28, 0.28]
    >>> np.array(gasf.inverse(images), float).round(2).ravel().tolist()
    [0.6, 0.8]
    """

    def __init__(self, value_range: Sequence[float] = (0, 1), **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.value_range = tuple(value_range)
        if self.value_range not in ((0, 1), (-1, 1)):
            raise ValueError(f"`value_range` must be (0, 1) or (-1, 1). Received: {value_range}")
        self._middle, self._half = (1 + value_range[0]) / 2, (1 - value_range[0]) / 2

    def build(self, input_shape: tuple) -> None:
        self.minimum, self.maximum = (
            self.add_weight(
                input_shape[-1:], keras.initializers.Constant(end), trainable=False, name=name
            )
            for name, end in zip(("minimum", "maximum"), self.value_range, strict=True)
        )

    def adapt(self, data: Any) -> None:
        """Learn each column's range from `[..., columns]` data, which may hold NaN."""
        data = np.asarray(data, float)
        if not self.built:
            self.build(data.shape)
        rows = np.ma.masked_invalid(data.reshape(-1, data.shape[-1]))
        self.minimum.assign(rows.min(axis=0).filled(self.value_range[0]))
        self.maximum.assign(rows.max(axis=0).filled(self.value_range[1]))

    def inverse(self, images: Tensor, reference: Tensor | None = None) -> Tensor:
        """The `[batch, time, columns]` series of `images`, from `|x_i| = sqrt((G_ii + 1) / 2)`.

        Args:
            images: `[batch, time, time, columns]`.
            reference: Needed on `(-1, 1)` to tell `x` from `−x`: the series as far as it is
                known, with NaN elsewhere. One reading a column will do, unless it is mid-range.
        """
        return self(images, reference=reference, invert=True)

    def call(self, inputs: Tensor, reference: Tensor | None = None, invert: bool = False) -> Tensor:
        self._check(inputs, reference, invert)
        if invert:
            return self._series(inputs, reference)
        cosines = self._scale(inputs)
        return _outer(cosines) - _outer(_root(1 - cosines * cosines))

    def compute_output_spec(
        self, inputs: Tensor, reference: Tensor | None = None, invert: bool = False
    ) -> keras.KerasTensor:
        self._check(inputs, reference, invert)
        shape = self.compute_output_shape(inputs.shape)
        return keras.KerasTensor(shape[:1] + shape[2:] if invert else shape, self.compute_dtype)

    def compute_output_shape(self, input_shape: tuple) -> tuple:
        return (input_shape[0], input_shape[1], input_shape[1], input_shape[-1])

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"value_range": list(self.value_range)}

    def _check(self, inputs: Tensor, reference: Tensor | None, invert: bool) -> None:
        if len(inputs.shape) != 3 + invert:
            axes = "[batch, time, time, columns]" if invert else "[batch, time, columns]"
            raise ValueError(f"GASF needs {axes}. Received: inputs.shape={inputs.shape}")
        if invert and reference is None and self.value_range[0] < 0:
            raise ValueError(
                "On (-1, 1) a series and its negative have the same image. Pass the known "
                "readings as `reference`, or use value_range=(0, 1)."
            )

    def _scale(self, series: Tensor) -> Tensor:
        # The floor sends a constant column to the middle of the range.
        radius = ops.maximum((self.maximum - self.minimum) / 2, np.finfo("float32").tiny)
        centred = ops.clip((series - (self.maximum + self.minimum) / 2) / radius, -1.0, 1.0)
        return self._middle + self._half * centred

    def _series(self, images: Tensor, reference: Tensor | None) -> Tensor:
        steps = ops.arange(ops.shape(images)[1])
        eye = ops.cast(ops.equal(steps[:, None, None], steps[None, :, None]), images.dtype)
        squares = (ops.clip(ops.sum(images * eye, axis=2), -1.0, 1.0) + 1) / 2
        cosines = _root(squares)
        if self.value_range[0] < 0:
            # The whole image gives each product x_i x_j, so any known x_j gives the sign of x_i.
            products = images + _outer(_root(1 - squares))
            gaps = ops.isnan(reference)
            known = self._scale(ops.where(gaps, 0.0, reference)) * (1 - ops.cast(gaps, eye.dtype))
            votes = ops.sum(products * ops.expand_dims(known, 1), axis=2)
            cosines *= 1 - 2 * ops.cast(votes < 0, eye.dtype)
        share = (cosines - self.value_range[0]) / (2 * self._half)
        return self.minimum + share * (self.maximum - self.minimum)


def _outer(x: Tensor) -> Tensor:
    return ops.expand_dims(x, 2) * ops.expand_dims(x, 1)


def _root(x: Tensor) -> Tensor:
    """A square root whose gradient is finite at zero."""
    return ops.sqrt(ops.maximum(x, 1e-14))
