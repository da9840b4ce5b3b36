"""Feeding NumPy arrays to TensorFlow graphs, where Keras' own way is slow."""

from __future__ import annotations

import threading
from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager
from typing import Any

import keras
import numpy as np

Batch = dict[str, Any]
Batches = Generator[Batch, None, None]
_TRACING = threading.Lock()  # or each filling thread would trace its own graph


@contextmanager
def graphs_as_written() -> Iterator[None]:
    """Run this thread's graphs without TensorFlow's optimiser, which costs seconds and saves none.

    The public setting in `tf.config.optimizer` would change every other thread's too.
    """
    from tensorflow.python.eager import context

    runtime = context.context()
    usual, config = runtime.function_call_options, runtime.config
    config.graph_options.rewrite_options.disable_meta_optimizer = True
    runtime.function_call_options = context.FunctionCallOptions(usual.executor_type, config)
    try:
        yield
    finally:
        runtime.function_call_options = usual


def compiled(function: Callable[..., Any]) -> Callable[..., Any]:
    """`function` from arrays to arrays, traced once for every batch and length.

    Keras' own `predict` would trace again for each new shape. On backends other than TensorFlow
    the function runs eagerly.
    """
    graph = None

    def as_graph(*tensors: Any) -> Any:
        nonlocal graph
        import tensorflow as tf

        with _TRACING:
            if graph is None:
                specs = [tf.TensorSpec((None, None, *x.shape[2:]), x.dtype) for x in tensors]
                graph = tf.function(function, autograph=False).get_concrete_function(*specs)
        with graphs_as_written():
            return graph(*tensors)

    def run(*arrays: np.ndarray) -> Any:
        call = as_graph if keras.config.backend() == "tensorflow" else function
        results = call(*map(keras.ops.convert_to_tensor, arrays))
        return keras.tree.map_structure(keras.ops.convert_to_numpy, results)

    return run


def dataset(batches: Batches) -> Any:
    """Endless batches of one shape, as `keras.Model.fit` takes them.

    Keras would wrap a generator in `tf.data.Dataset.from_generator`, which makes the whole process
    hand freed memory back to the system. That slows each training step by more than half.
    """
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
