"""The contract that every model keeps: raw readings with NaN in, filled readings out."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any, Self

import keras
import numpy as np
from keras import ops

from kerasimpute.core.backend import require_tensorflow
from kerasimpute.core.limits import Limits, infer_limits
from kerasimpute.core.metadata import Metadata
from kerasimpute.core.migrations import METADATA_KEY, upgrade_config
from kerasimpute.core.predictor import NO_CLOCK, Outputs, Predictor, check_shape
from kerasimpute.errors import DataError, ModelError
from kerasimpute.layers.time_ops import Tensor
from kerasimpute.training.compiled import compiled


class ImputationModel(keras.Model, Predictor):
    """A Keras model that is also a `Predictor`, and is saved and exported with its metadata.

    Call it on `[batch, time, column]` readings with NaN in the gaps, and it returns them filled,
    as float64. Its layers work in float32, whatever the global dtype policy.

    A subclass defines `compute_outputs`, a `build` that needs only the `metadata` and the config,
    and a `fit` that sets `_metadata`. One that learns by gradient steps is a `NetworkModel`.

    Args:
        columns: The columns' names. By default, their positions.
        step: The time step of the data, which filling a table checks.
        limits: What each column's fills may be. By default, what the training data shows.
        seed: Fixes the first weights and the cells masked in training.
        effort: Multiplies the training time.
    """

    method: str

    def __init__(
        self,
        *,
        columns: Sequence[str] | None = None,
        step: str | None = None,
        limits: Sequence[Limits] | None = None,
        seed: int = 0,
        effort: float = 1.0,
        **kwargs: Any,
    ) -> None:
        require_tensorflow()
        super().__init__(**kwargs | {"dtype": "float32", "autocast": False})
        if not 0 < effort < np.inf:
            raise DataError(f"The effort must be a number above 0, not {effort}.")
        self.columns = None if columns is None else tuple(columns)
        self.limits = None if limits is None else tuple(limits)
        self.step, self.seed, self.effort = step, seed, effort
        self.supports_jit = False  # shapes follow the gaps, and XLA needs them fixed
        self._metadata: Metadata | None = None
        self._graph = compiled(self._compute_all)

    @property
    def metadata(self) -> Metadata:
        if self._metadata is None:
            raise ModelError("This model has not been trained. Call `fit` first.")
        return self._metadata

    @metadata.setter
    def metadata(self, metadata: Metadata) -> None:
        self._metadata = metadata

    def _columns_of(self, readings: np.ndarray) -> tuple[tuple[str, ...], tuple[Limits, ...]]:
        """The names and limits of `[row, column]` training data, unless they were given."""
        columns = self.columns or tuple(map(str, range(readings.shape[1])))
        if readings.shape[1] != len(columns):
            raise DataError(f"The model has {len(columns)} columns and x has {readings.shape[1]}.")
        return columns, self.limits or tuple(map(infer_limits, readings.T))

    def compute_outputs(self, readings: Tensor, clock: Tensor) -> dict[str, Tensor]:
        """What `infer` returns, as tensors. With no clock, `clock` is a `[1, 1]` NaN."""
        raise NotImplementedError

    def _compute_all(self, readings: Tensor, clock: Tensor) -> tuple[dict[str, Tensor], Any]:
        """The outputs, and anything else that a subclass wants of their graph. Tracing is slow."""
        return self.compute_outputs(readings, clock), ()

    def call(self, readings: Tensor, clock: Tensor = None, training: bool | None = None) -> Tensor:
        self.compute_output_shape(readings.shape)
        clock = ops.convert_to_tensor(NO_CLOCK) if clock is None else ops.cast(clock, "float64")
        return self.compute_outputs(ops.cast(readings, "float64"), clock)["filled"]

    def compute_output_shape(self, readings_shape: tuple) -> tuple:
        check_shape(readings_shape, self.metadata)
        return tuple(readings_shape)

    def compute_output_spec(self, readings: Tensor, *_: Any, **__: Any) -> keras.KerasTensor:
        return keras.KerasTensor(self.compute_output_shape(readings.shape), "float64")

    def infer(self, readings: np.ndarray, clock: np.ndarray | None = None) -> Outputs:
        self.compute_output_shape(np.shape(readings))
        clock = NO_CLOCK if clock is None else clock
        return self._graph(np.asarray(readings, "float64"), np.asarray(clock, "float64"))[0]

    def predict(self, x: Any, batch_size: int | None = None, *_: Any, **__: Any) -> np.ndarray:
        """The filled readings. Keras' own `predict` would round them to float32 on the way in."""
        x = np.asarray(x, "float64")
        if x.ndim == 2:
            return self.predict(x[None])[0]
        size = batch_size or 32
        return np.concatenate([self.fill(x[at : at + size])[0] for at in range(0, len(x), size)])

    def get_config(self) -> dict[str, Any]:
        config = {name: getattr(self, name) for name in ("name", "trainable", "seed", "effort")}
        if self._metadata:
            return config | {METADATA_KEY: self._metadata.to_strings()}
        limits = self.limits and [asdict(one) for one in self.limits]
        return config | {"columns": self.columns, "step": self.step, "limits": limits}

    @classmethod
    def from_config(cls, config: dict[str, Any], custom_objects: Any = None) -> Self:
        config = upgrade_config(cls.__name__, config)
        if not (stored := config.pop(METADATA_KEY, None)):
            if config.get("limits"):
                config["limits"] = [Limits(**one) for one in config["limits"]]
            return cls(**config)
        metadata = Metadata.from_strings(stored)
        model = cls(columns=metadata.columns, step=metadata.step, limits=metadata.limits, **config)
        model._metadata = metadata
        model.build()
        if not model.trainable:
            model.trainable = False  # reaches the layers that `build` has just made
        return model
