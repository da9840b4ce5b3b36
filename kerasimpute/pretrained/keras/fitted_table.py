"""A `TableFit` as the weights of a Keras layer."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import keras

from kerasimpute.layers.fitted import FittedLayer
from kerasimpute.pretrained.fits.weights import TableFit
from kerasimpute.statistics.weights import flatten, unflatten


@keras.saving.register_keras_serializable(package="kerasimpute")
class FittedTable(FittedLayer):
    """Holds each array of a `TableFit`, in the order of its fields.

    Args:
        layout: The shape and type of each, by its flattened name.
    """

    def __init__(self, layout: Mapping[str, Sequence[Any]], **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.layout = {name: list(entry) for name, entry in layout.items()}
        self.build()

    def build(self, input_shape: tuple | None = None) -> None:
        if not self.weights:
            for name in flatten(unflatten(TableFit, dict.fromkeys(self.layout))):
                shape, dtype = self.layout[name]
                self.add_fitted(name, tuple(shape), dtype=dtype)

    def arrays(self, convert: Callable[[keras.Variable], Any]) -> TableFit:
        return unflatten(TableFit, {weight.name: convert(weight) for weight in self.weights})

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"layout": self.layout}
