"""The base of layers whose weights are fitted in closed form."""

from __future__ import annotations

from typing import Any

import keras

from kerasimpute.core.migrations import upgrade_weights


class FittedLayer(keras.layers.Layer):
    """It has nothing to train, and works in float32 or float64 whatever the global policy."""

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs | {"dtype": "float32", "autocast": False})

    def add_fitted(
        self, name: str, shape: tuple[int, ...], start: str = "zeros", dtype: str = "float32"
    ) -> keras.Variable:
        return self.add_weight(shape, start, dtype, trainable=False, autocast=False, name=name)

    def load_own_variables(self, store: Any) -> None:
        super().load_own_variables(upgrade_weights(store, self.weights))
