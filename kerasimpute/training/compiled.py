"""Running a function of `[batch, time, ...]` arrays as one graph."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import keras
import numpy as np


def compiled(function: Callable[..., Any]) -> Callable[..., Any]:
    """`function` from arrays to arrays, traced once for every batch and length.

    Keras' own `predict` would trace and compile again for each new shape. On backends other than
    TensorFlow the function runs eagerly.
    """
    graph = None if keras.backend.backend() == "tensorflow" else function

    def run(*arrays: np.ndarray) -> Any:
        nonlocal graph
        if graph is None:
            import tensorflow as tf

            specs = [tf.TensorSpec((None, None, *one.shape[2:]), one.dtype) for one in arrays]
            graph = tf.function(function, input_signature=specs, autograph=False)
        results = graph(*map(keras.ops.convert_to_tensor, arrays))
        return keras.tree.map_structure(keras.ops.convert_to_numpy, results)

    return run
