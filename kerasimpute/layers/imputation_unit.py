"""RATAI's imputation unit, and the recurrent cell that runs it along a series."""

from __future__ import annotations

from typing import Any, Self

import keras
import numpy as np
from keras import ops

from kerasimpute.layers.time_ops import Tensor


@keras.saving.register_keras_serializable(package="kerasimpute")
class ImputationUnit(keras.layers.Layer):
    """Fills the gaps in a row from a recurrent state and from the row's other columns.

    With `x` the row, `m` its mask of readings and `h` the state that the earlier rows left:

        z  = h W_z + b_z                      from the past alone
        x' = x∘m + z∘(1−m)
        z' = tanh(x' W_a) + h W_z' + b_z'     the diagonal of W_a is always zero
        x̃  = x∘m + z'∘(1−m)

    Neither estimate of a cell sees that cell, so both can be trained against the readings.
    The unit is from RATAI (doi 10.1007/s10462-024-11039-z).

    Args:
        return_estimates: Whether to return `(x̃, z, z')` in place of `x̃`.

    Call arguments:
        values: `[..., columns]`, with NaN in the gaps.
        state: `[..., units]`.
        known: An optional `[..., columns]` mask. If given, its zeros mark the gaps, and `values`
            must be finite.

    Returns:
        `[..., columns]`, or three such tensors.

    Example:

    >>> row, state = np.array([[1.0, np.nan]]), np.zeros((1, 4))
    >>> filled = np.array(ImputationUnit()(row, state))
    >>> float(filled[0, 0]), bool(np.isnan(filled).any())
    (1.0, False)
    """

    def __init__(self, *, return_estimates: bool = False, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.return_estimates = return_estimates

    def build(self, values_shape: tuple, state_shape: tuple) -> None:
        columns, units = values_shape[-1], state_shape[-1]
        if columns is None or units is None:
            raise ValueError(
                "ImputationUnit needs the last axis of `values` and of `state` to be defined. "
                f"Received: values.shape={values_shape}, state.shape={state_shape}"
            )
        self._off_diagonal = 1 - np.eye(columns, dtype="float32")

        def hollow(shape: tuple, dtype: str) -> Tensor:
            return ops.multiply(
                keras.initializers.GlorotUniform()(shape, dtype), self._off_diagonal
            )

        self.past_kernel = self.add_weight((units, columns), "glorot_uniform", name="past_kernel")
        self.past_bias = self.add_weight((columns,), "zeros", name="past_bias")
        self.cross_kernel = self.add_weight((columns, columns), hollow, name="cross_kernel")
        self.state_kernel = self.add_weight((units, columns), "glorot_uniform", name="state_kernel")
        self.state_bias = self.add_weight((columns,), "zeros", name="state_bias")

    def call(self, values: Tensor, state: Tensor, known: Tensor | None = None) -> Any:
        if known is None:
            gaps = ops.cast(ops.isnan(values), self.compute_dtype)
            readings = ops.where(ops.isnan(values), 0.0, values)
        else:
            gaps = 1 - ops.cast(known, self.compute_dtype)
            readings = values * (1 - gaps)
        from_past = ops.matmul(state, self.past_kernel) + self.past_bias
        # Masked here, the diagonal gets no gradient and stays at its first value of zero.
        cross_kernel = self.cross_kernel * ops.cast(self._off_diagonal, self.compute_dtype)
        from_others = ops.tanh(ops.matmul(readings + from_past * gaps, cross_kernel))
        estimate = from_others + (ops.matmul(state, self.state_kernel) + self.state_bias)
        filled = readings + estimate * gaps
        return (filled, from_past, estimate) if self.return_estimates else filled

    def compute_output_shape(self, values_shape: tuple) -> Any:
        return (values_shape,) * 3 if self.return_estimates else values_shape

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"return_estimates": self.return_estimates}


@keras.saving.register_keras_serializable(package="kerasimpute")
class ImputationCell(keras.layers.Layer):
    """Puts an `ImputationUnit` before each step of a recurrent cell, which can then read NaN.

    Args:
        cell: A cell whose first state is its hidden state, such as `LSTMCell` or `GRUCell`.

    Example:

    >>> series = np.array([[[1.0, np.nan], [np.nan, 2.0], [3.0, 4.0]]])
    >>> encoder = keras.layers.RNN(ImputationCell(keras.layers.LSTMCell(8)))
    >>> tuple(encoder(series).shape)
    (1, 8)
    """

    def __init__(self, cell: keras.layers.Layer, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.cell = cell
        self.unit = ImputationUnit(dtype=self.dtype_policy)
        self.state_size = cell.state_size
        self._units = keras.tree.flatten(cell.state_size)[0]
        self.output_size = getattr(cell, "output_size", self._units)

    def build(self, input_shape: tuple) -> None:
        self.unit.build(input_shape, (input_shape[0], self._units))
        if not self.cell.built:
            self.cell.build(input_shape)

    def call(self, inputs: Tensor, states: Any, training: bool = False) -> Any:
        filled = self.unit(inputs, keras.tree.flatten(states)[0])
        return self.cell(filled, states, training=training)

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"cell": keras.saving.serialize_keras_object(self.cell)}

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        return cls(**config | {"cell": keras.saving.deserialize_keras_object(config["cell"])})
