"""Record a Keras model as a TensorFlow graph with named inputs and outputs."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import keras
import tensorflow as tf

from kerasimpute.core.metadata import Metadata
from kerasimpute.errors import ModelError


@dataclass(frozen=True)
class Traced:
    """A model's graph. `metadata` is None for a model that kerasimpute did not train."""

    function: tf.types.experimental.ConcreteFunction
    inputs: list[tf.TensorSpec]
    outputs: list[str]
    metadata: Metadata | None


def trace(model: keras.Model) -> Traced:
    if keras.config.backend() != "tensorflow":
        raise ModelError("export needs Keras' TensorFlow backend; set KERAS_BACKEND=tensorflow")
    if hasattr(model, "fill_with_spread"):
        metadata = model.metadata
        inputs = [
            tf.TensorSpec([None, None, len(metadata.columns)], tf.float64, "readings"),
            tf.TensorSpec([None, None], tf.float64, "clock"),
        ]
        return Traced(
            _record(model.fill_with_spread, inputs), inputs, ["filled", "spread"], metadata
        )
    if not getattr(model, "inputs", None):
        raise ModelError("the model's inputs are unknown; build it on keras.Input")

    def call(*tensors: tf.Tensor) -> Any:
        structure = getattr(model, "input", model.inputs[0])  # a Sequential has only `inputs`
        return model(keras.tree.pack_sequence_as(structure, tensors), training=False)

    inputs = [tf.TensorSpec([None, *x.shape[1:]], x.dtype, x.name) for x in model.inputs]
    count = len(model.outputs)
    outputs = ["output"] if count == 1 else [f"output_{index}" for index in range(count)]
    return Traced(_record(call, inputs), inputs, outputs, None)


def _record(
    call: Callable[..., Any], inputs: list[tf.TensorSpec]
) -> tf.types.experimental.ConcreteFunction:
    function = tf.function(lambda *tensors: keras.tree.flatten(call(*tensors)), autograph=False)
    return function.get_concrete_function(*inputs)
