"""Record a Keras model as a TensorFlow graph with named inputs and outputs."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import keras
import tensorflow as tf

from kerasimpute.core.metadata import Metadata
from kerasimpute.errors import ModelError
from kerasimpute.models import ImputationModel


@dataclass(frozen=True)
class Traced:
    """A model's graph. `metadata` is None for a model that kerasimpute did not train."""

    function: tf.types.experimental.ConcreteFunction
    inputs: list[tf.TensorSpec]
    outputs: list[str]
    metadata: Metadata | None


def trace(model: keras.Model) -> Traced:
    if isinstance(model, ImputationModel):
        metadata = model.metadata
        inputs = [
            tf.TensorSpec([None, None, len(metadata.columns)], tf.float64, "readings"),
            tf.TensorSpec([None, None], tf.float64, "clock"),
        ]
        function, names = record_named(model.compute_outputs, inputs)
        return Traced(function, inputs, names, metadata)
    if not getattr(model, "inputs", None):
        raise ModelError("the model's inputs are unknown; build it on keras.Input")

    def call(*tensors: tf.Tensor) -> Any:
        structure = getattr(model, "input", model.inputs[0])  # a Sequential has only `inputs`
        return model(keras.tree.pack_sequence_as(structure, tensors), training=False)

    inputs = [tf.TensorSpec([None, *x.shape[1:]], x.dtype, x.name) for x in model.inputs]
    count = len(model.outputs)
    outputs = ["output"] if count == 1 else [f"output_{index}" for index in range(count)]
    return Traced(_record(call, inputs), inputs, outputs, None)


def record_named(
    call: Callable[..., dict[str, Any]], inputs: list[tf.TensorSpec]
) -> tuple[tf.types.experimental.ConcreteFunction, list[str]]:
    """The graph and its outputs' names, in the order that `call` gives them."""
    names: list[str] = []

    def in_order(*tensors: tf.Tensor) -> list[tf.Tensor]:
        outputs = call(*tensors)
        names[:] = outputs
        return list(outputs.values())

    return _record(in_order, inputs), names


def _record(
    call: Callable[..., Any], inputs: list[tf.TensorSpec]
) -> tf.types.experimental.ConcreteFunction:
    function = tf.function(lambda *tensors: keras.tree.flatten(call(*tensors)), autograph=False)
    return function.get_concrete_function(*inputs)
