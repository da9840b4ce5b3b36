"""Converts a function of named tensors, with every axis of each left free."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import tensorflow as tf

from kerasimpute_export.convert import convert
from kerasimpute_export.trace import Traced, record_named


def convert_function(
    function: Callable[[dict[str, Any]], dict[str, Any]], like: Mapping[str, np.ndarray]
) -> bytes:
    """The ONNX graph of `function`, for inputs of the same names, types and ranks as `like`."""
    inputs = [tf.TensorSpec([None] * one.ndim, one.dtype, name) for name, one in like.items()]
    graph, outputs = record_named(lambda *all: function(dict(zip(like, all, strict=True))), inputs)
    return convert(Traced(graph, inputs, outputs, None))
