"""A quick optimizer for small networks."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import keras
import numpy as np
from keras import ops

from kerasimpute.layers.time_ops import Tensor

BETA_1 = 0.9  # Keras' default
BETA_2 = 0.99  # below Keras' 0.999, whose memory is longer than a run of some hundred steps
EPSILON = 1e-7  # Keras' default


@keras.saving.register_keras_serializable(package="kerasimpute")
class JointAdamW(keras.optimizers.Optimizer):
    """AdamW on all weights laid end to end, with a gradient norm of at most 1 and a moving average.

    Keras' own takes some thirty operations for each weight. In a small network on a CPU, starting
    them is a quarter of a step's time.

    Args:
        learning_rate, weight_decay, ema_momentum: As in `keras.optimizers.AdamW`.
    """

    def __init__(
        self, learning_rate: float, weight_decay: float, ema_momentum: float, **kwargs: Any
    ) -> None:
        super().__init__(learning_rate, weight_decay, ema_momentum=ema_momentum, **kwargs)

    def build(self, variables: Sequence[keras.Variable]) -> None:
        super().build(variables)
        size = sum(math.prod(variable.shape) for variable in variables)
        self.momentum, self.velocity, self.latest, self.average = (
            self.add_variable((size,), name=name)
            for name in ("momentum", "velocity", "latest", "average")
        )

    def apply(
        self, grads: Sequence[Tensor], trainable_variables: Sequence[keras.Variable] | None = None
    ) -> None:
        variables = trainable_variables or self._trainable_variables
        gradient, weights = _joined(grads), _joined(variables)
        gradient = gradient / ops.maximum(ops.sqrt(ops.sum(gradient * gradient)), 1.0)
        step = ops.cast(self.iterations + 1, "float32")
        momentum = self.momentum + (gradient - self.momentum) * (1 - BETA_1)
        velocity = self.velocity + (gradient * gradient - self.velocity) * (1 - BETA_2)
        unbias = ops.sqrt(1 - ops.power(BETA_2, step)) / (1 - ops.power(BETA_1, step))
        move = momentum * unbias / (ops.sqrt(velocity) + EPSILON) + weights * self.weight_decay
        weights = weights - move * self.learning_rate
        kept = ops.minimum(step - 1, self.ema_momentum)
        self.average.assign(weights + (self.average - weights) * kept)
        self.momentum.assign(momentum)
        self.velocity.assign(velocity)
        self.latest.assign(weights)
        self.iterations.assign_add(1)
        _assign(weights, variables)

    def finalize_variable_values(self, var_list: Sequence[keras.Variable]) -> None:
        _assign(self.average, var_list)


class SwapAverage(keras.callbacks.Callback):
    """Lets validation and later callbacks see a `JointAdamW`'s average of the weights."""

    swapped = False

    def on_test_begin(self, logs: dict[str, float] | None = None) -> None:
        self.swapped = True
        _assign(self.model.optimizer.average, self.model.trainable_variables)

    def on_epoch_begin(self, epoch: int, logs: dict[str, float] | None = None) -> None:
        if self.swapped:
            _assign(self.model.optimizer.latest, self.model.trainable_variables)


def _joined(tensors: Sequence[Tensor]) -> Tensor:
    return ops.concatenate([ops.reshape(tensor, [-1]) for tensor in tensors])


def _assign(joined: Tensor, variables: Sequence[keras.Variable]) -> None:
    ends = np.cumsum([math.prod(variable.shape) for variable in variables])
    for variable, part in zip(variables, ops.split(joined, ends[:-1].tolist()), strict=True):
        variable.assign(ops.reshape(part, variable.shape))
