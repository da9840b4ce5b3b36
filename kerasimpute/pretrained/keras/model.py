"""The pretrained model in Keras."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, Self

import keras
import numpy as np
from keras import ops

from kerasimpute.core.panel import Panel
from kerasimpute.core.predictor import Outputs
from kerasimpute.core.training_options import TrainingOptions
from kerasimpute.errors import ModelError
from kerasimpute.layers.time_ops import Tensor
from kerasimpute.models.base import ImputationModel
from kerasimpute.pretrained.fitting import METHOD, fit_pretrained
from kerasimpute.pretrained.graphs import network_inputs
from kerasimpute.pretrained.keras.filling import fill
from kerasimpute.pretrained.keras.fine_tuning import fine_tune
from kerasimpute.pretrained.keras.fitted_table import FittedTable
from kerasimpute.pretrained.keras.network import FillMixer
from kerasimpute.pretrained.predictor import FittedPretrained
from kerasimpute.statistics.weights import flatten
from kerasimpute.training.inputs import join_series


@keras.saving.register_keras_serializable(package="kerasimpute")
class Pretrained(ImputationModel):
    """Closed-form fills that are fitted to the table, and a pretrained `FillMixer` to weigh them.

    Args:
        layout: The shape and type of each fitted array. `fit` sets them; saved models carry them.
        **kwargs: See `ImputationModel`. An `effort` above 1 fine-tunes the mixer.

    Example:
        >>> model = Pretrained()
        >>> model.fit(readings)  # [time, column], with NaN
        >>> filled = model.predict(readings)
    """

    method = METHOD

    def __init__(self, *, layout: Mapping[str, Sequence[Any]] | None = None, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.layout = {name: list(entry) for name, entry in (layout or {}).items()}

    @classmethod
    def from_fitted(cls, fitted: FittedPretrained) -> Self:
        metadata = fitted.metadata
        model = cls(columns=metadata.columns, step=metadata.step, limits=metadata.limits)
        model._take(fitted)
        return model

    def build(self, input_shape: tuple | None = None) -> None:
        self.mixer = FillMixer(name="mixer", dtype=self.dtype)
        self.mixer.build()
        self.table = FittedTable(self.layout, name="table")

    def compute_outputs(self, readings: Tensor, clock: Tensor) -> dict[str, Tensor]:
        return fill(self.table.arrays(ops.copy), self.mixer, readings, clock)[0]

    def infer(self, readings: np.ndarray, clock: np.ndarray | None = None) -> Outputs:
        """Runs the shipped ONNX export of `compute_outputs`, as tracing it would take seconds."""
        metadata = self.metadata
        fit = self.table.arrays(lambda weight: np.asarray(weight.numpy()))
        network = network_inputs(self.mixer.get_weights())
        return FittedPretrained(metadata, fit, network).infer(readings, clock)

    def fit(self, x: Any, *, clock: Any = None, verbose: Any = None) -> keras.callbacks.History:
        """Fit to gappy readings alone, and calibrate on cells hidden from that fit.

        Args:
            x: `[time, column]`, `[batch, time, column]`, or a list of series of any lengths.
            clock: For each row of `x`, local wall time in seconds since 1970.
            verbose: Not used: there are no epochs to show, and the history is empty.
        """
        if self.built:  # Keras cannot give a built model's weights other shapes
            raise ModelError("This model is fitted already. Make a new Pretrained for new data.")
        readings, times, lengths = join_series(x, clock)
        columns, limits = self._columns_of(readings)
        edges, seconds = np.cumsum([0, *lengths]), None if clock is None else times
        panel = Panel(columns, readings, edges, range(len(lengths)), seconds, self.step)
        tune = partial(fine_tune, seed=self.seed, effort=self.effort) if self.effort > 1 else None
        self._take(fit_pretrained(panel, TrainingOptions(limits, self.seed, self.effort), tune))
        return keras.callbacks.History()

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"layout": self.layout}

    def _take(self, fitted: FittedPretrained) -> None:
        arrays, self._metadata = flatten(fitted.fit), fitted.metadata
        self.layout = {name: [list(one.shape), str(one.dtype)] for name, one in arrays.items()}
        self.build()
        self.mixer.set_weights(list(fitted.network.values()))
        self.table.set_weights(list(arrays.values()))
