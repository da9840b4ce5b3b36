"""Feeding NumPy arrays to TensorFlow graphs, where Keras' own way is slow."""

from __future__ import annotations

import math
import threading
from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager
from typing import Any

import keras
import numpy as np

from kerasimpute.core.parallel import in_parallel

Batches = Generator[dict[str, np.ndarray], None, None]
CELLS_AT_ONCE = 50_000
_TRACING = threading.Lock()  # or each filling thread would trace its own graph
_SETTING, _PAUSED = threading.Lock(), "disable_meta_optimizer"
_was_paused: list[bool] = []


@contextmanager
def graphs_as_written() -> Iterator[None]:
    """Pause TensorFlow's graph optimiser, which takes seconds over our graphs and saves none.

    The setting is the whole process's, so the last thread to leave puts it back.
    """
    if keras.backend.backend() != "tensorflow":
        yield
        return
    from tensorflow import config

    with _SETTING:
        _was_paused.append(config.optimizer.get_experimental_options().get(_PAUSED, False))
        config.optimizer.set_experimental_options({_PAUSED: True})
    try:
        yield
    finally:
        with _SETTING:
            config.optimizer.set_experimental_options({_PAUSED: _was_paused.pop()})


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
        with graphs_as_written():
            results = graph(*map(keras.ops.convert_to_tensor, arrays))
        return keras.tree.map_structure(keras.ops.convert_to_numpy, results)

    return run


def split(*arrays: np.ndarray) -> Iterator[tuple[np.ndarray, ...]]:
    """`[batch, time, …]` arrays in an even number of pieces, of a few series each."""
    count = min(len(arrays[0]), 2 * math.ceil(arrays[0].size / (2 * CELLS_AT_ONCE)))
    return zip(*(np.array_split(array, count) for array in arrays), strict=True)


def in_pieces(function: Callable[..., Any], *arrays: np.ndarray) -> Any:
    """`function` of all the series, worked out a piece at a time on several cores."""
    results = in_parallel(lambda piece: function(*piece), split(*arrays))
    return keras.tree.map_structure(lambda *parts: np.concatenate(parts), *results)


def dataset(batches: Batches) -> Any:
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
