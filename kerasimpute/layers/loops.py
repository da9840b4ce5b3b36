"""A `while_loop` that TensorFlow can trace for any mix of fixed and free axes."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import keras
from keras import ops


def while_loop(
    condition: Callable[..., Any], body: Callable[..., Sequence[Any]], start: Sequence[Any]
) -> Sequence[Any]:
    """`ops.while_loop` for a `body` that keeps the shape of every variable.

    TensorFlow refuses a loop unless it can infer that, and often it cannot: an axis of size 1,
    such as a batch of one, becomes unknown when it is broadcast against an unknown size.
    """

    def shaped_body(*state: Any) -> Sequence[Any]:
        results = body(*state)
        for before, after in zip(state, results, strict=True):
            after.set_shape(before.shape)  # unlike `ensure_shape`, adds nothing to the graph
        return results

    on_tensorflow = keras.backend.backend() == "tensorflow"
    return ops.while_loop(condition, shaped_body if on_tensorflow else body, start)
