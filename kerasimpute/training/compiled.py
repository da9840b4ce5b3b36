"""Feeding NumPy arrays to TensorFlow graphs, where Keras' own way is slow."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator
from typing import Any

import keras
import numpy as np

_TRACING = threading.Lock()  # or each filling thread would trace its own graph


def compiled(function: Callable[..., Any]) -> Callable[..., Any]:
    """`function` from arrays to arrays, traced once for every batch and length.

    Keras' own `predict` would trace and compile again for each new shape. On backends other than
    TensorFlow the function runs eagerly.
    """
    graph = None if keras.backend.backend() == "tensorflow" else function

    def run(*arrays: np.ndarray) -> Any:
        nonlocal graph
        with _TRACING:
            if graph is None:
                import tensorflow as tf

                specs = [tf.TensorSpec((None, None, *one.shape[2:]), one.dtype) for one in arrays]
                graph = tf.function(function, autograph=False).get_concrete_function(*specs)
        results = graph(*map(keras.ops.convert_to_tensor, arrays))
        return keras.tree.map_structure(keras.ops.convert_to_numpy, results)

    return run


def dataset(batches: Iterator[dict[str, np.ndarray]]) -> Any:
    """Endless batches of one shape, as `keras.Model.fit` takes them.

    Keras would wrap a generator in `tf.data.Dataset.from_generator`, which makes the whole process
    hand freed memory back to the system. That slows each training step by more than half.
    """
    if keras.backend.backend() != "tensorflow":
        return ((batch,) for batch in batches)
    import tensorflow as tf

    first = next(batches)

    def draw(_: Any) -> tuple[dict[str, Any]]:
        types = [array.dtype for array in first.values()]
        arrays = tf.numpy_function(lambda: list(next(batches).values()), [], types)
        pairs = zip(first.items(), arrays, strict=True)
        return ({name: tf.ensure_shape(array, like.shape) for (name, like), array in pairs},)

    # Drawing ahead would leave the generator in a state that depends on timing.
    options = tf.data.Options()
    options.autotune.enabled = options.experimental_optimization.inject_prefetch = False
    return tf.data.Dataset.from_tensors(0).repeat().map(draw).with_options(options)
