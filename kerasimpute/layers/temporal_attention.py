"""Bahdanau's additive attention over the steps of a series."""

from __future__ import annotations

from typing import Any

import keras
from keras import ops

from kerasimpute.layers.time_ops import Tensor


@keras.saving.register_keras_serializable(package="kerasimpute")
class TemporalAttention(keras.layers.Layer):
    """Sums a series' steps, each weighted by how well it answers a query.

    With `q` the query and `h_t` the series:

        e_t = tanh(q W_q + h_t W_k) v        α = softmax of e over t        s = Σ_t α_t h_t

    Steps that a Keras mask hides get no weight.

    Args:
        units: The width of the layer inside the `tanh`.
        return_weights: Whether to return `(s, α)` in place of `s`.

    Call arguments:
        query: `[batch, width]`, or `[batch, queries, width]` for several at once.
        values: `[batch, time, channels]`.
        keys: Optionally `layer.keys(values)`, for a decoder that asks many times in turn.

    Returns:
        `s`, shaped `[batch, channels]`, and `α`, shaped `[batch, time]`. Several queries add
        their axis after the batch.

    Example:

    >>> query, values = ops.ones((2, 5)), ops.ones((2, 10, 3))
    >>> context, weights = TemporalAttention(8, return_weights=True)(query, values)
    >>> tuple(context.shape), tuple(weights.shape)
    ((2, 3), (2, 10))
    """

    def __init__(self, units: int, *, return_weights: bool = False, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        if units < 1:
            raise ValueError(f"`units` must be a positive integer. Received: units={units}")
        self.units, self.return_weights = units, return_weights
        self.supports_masking = True

    def build(self, query_shape: tuple, values_shape: tuple) -> None:
        if len(query_shape) not in (2, 3) or len(values_shape) != 3:
            raise ValueError(
                "`query` must be [batch, width] or [batch, queries, width], and `values` "
                f"[batch, time, channels]. Received: {query_shape} and {values_shape}"
            )
        self.query_kernel, self.key_kernel, self.score_kernel = (
            self.add_weight(shape, "glorot_uniform", name=name)
            for name, shape in (
                ("query_kernel", (query_shape[-1], self.units)),
                ("key_kernel", (values_shape[-1], self.units)),
                ("score_kernel", (self.units, 1)),
            )
        )

    def keys(self, values: Tensor) -> Tensor:
        """`h_t W_k`, the part of the scores that every query shares."""
        return ops.matmul(values, self.key_kernel)

    def call(
        self,
        query: Tensor,
        values: Tensor,
        keys: Tensor | None = None,
        values_mask: Tensor | None = None,
    ) -> Any:
        keys = self.keys(values) if keys is None else keys
        several = len(query.shape) == 3
        asked = ops.expand_dims(ops.matmul(query, self.query_kernel), -2)
        hidden = ops.tanh(asked + (ops.expand_dims(keys, 1) if several else keys))
        scores = ops.squeeze(ops.matmul(hidden, self.score_kernel), -1)
        if values_mask is not None:
            absent = 1 - ops.cast(values_mask, scores.dtype)
            scores -= 3e4 * (ops.expand_dims(absent, 1) if several else absent)  # fits float16
        weights = ops.softmax(scores)
        if several:
            context = ops.matmul(weights, values)
        else:
            context = ops.sum(ops.expand_dims(weights, -1) * values, axis=1)
        return (context, weights) if self.return_weights else context

    def compute_mask(self, query: Tensor, query_mask: Tensor | None) -> Any:
        return (query_mask, None) if self.return_weights else query_mask

    def compute_output_shape(self, query_shape: tuple, values_shape: tuple) -> Any:
        context, weights = ((*query_shape[:-1], values_shape[axis]) for axis in (2, 1))
        return (context, weights) if self.return_weights else context

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"units": self.units, "return_weights": self.return_weights}
