"""RATAI, CDA and the CDA paper's MLP. `effort` multiplies each one's training steps."""

from __future__ import annotations

from typing import Any

import keras
import numpy as np

from benchmarks.papers.protocol import BATCH, STEPS, WINDOW, Case, Outcome
from kerasimpute.core.limits import Limits
from kerasimpute.models import CDA, RATAI, NetworkModel, ResidualCDA, ResidualRATAI
from kerasimpute.models.cda import CONTRAST

UNITS = 48
CDA_EPOCHS, MLP_EPOCHS = 6, 10


class RmseCDA(CDA):
    """With the paper's loss (its Eq. 6), the pixels' RMSE, in place of our scaled MSE."""

    def training_loss(self, batch: Any, training: bool = False) -> Any:
        return keras.ops.sqrt(super().training_loss(batch, training)) / CONTRAST


def fit_bare(model: NetworkModel, case: Case, **options: Any) -> None:
    """Train without the limits and the outlier screen, which the rivals do not have."""
    columns = case.train.shape[2]
    model.limits = (Limits(),) * columns
    model.fit(case.train, verbose=0, **options)
    model.scaling.far.assign(np.full(columns, np.inf))


def train_ratai(case: Case, effort: float, **options: Any) -> RATAI:
    model = RATAI(window=WINDOW, units=UNITS, **options)
    epochs = max(1, round(effort * STEPS / model.steps_per_epoch))
    fit_bare(model, case, batch_size=BATCH, epochs=epochs)
    return model


def ratai(case: Case, effort: float, **options: Any) -> Outcome:
    model = train_ratai(case, effort, **options)
    return Outcome(model.predict(case.test), _weights(model))


def cda(
    case: Case, effort: float, as_published: bool = False, epochs: int = CDA_EPOCHS, **options: Any
) -> Outcome:
    model = RmseCDA(l2=0.01, **options) if as_published else CDA(**options)
    model.compile("sgd" if as_published else None)
    fit_bare(model, case, epochs=max(1, round(effort * epochs)))
    return Outcome(model.predict(case.test), _weights(model))


def residual(case: Case, effort: float, kind: str, **options: Any) -> Outcome:
    """With the method's own training, and without its fallback to the line or the last value."""
    model = {"ratai": ResidualRATAI, "cda": ResidualCDA}[kind](effort=effort, **options)
    fit_bare(model, case, calibrate=False)
    return Outcome(keras.ops.convert_to_numpy(model(case.test)), _weights(model))


def mlp(case: Case, effort: float) -> Outcome:
    """One network a column, from the other columns of its row. They train side by side."""
    keras.utils.set_random_seed(0)
    columns = case.train.shape[2]
    width = max(2, round(2 / 3 * (columns - 1)))
    others = np.array([np.delete(np.arange(columns), column) for column in range(columns)])

    def dense(units: int, activation: str | None = None) -> keras.Layer:
        return keras.layers.EinsumDense("bci,cio->bco", (columns, units), activation, "co")

    def inputs(series: np.ndarray) -> np.ndarray:
        return np.nan_to_num(series.reshape(-1, columns))[:, others]

    hidden = [
        layer for _ in range(3) for layer in (dense(width, "tanh"), keras.layers.Dropout(0.3))
    ]
    model = keras.Sequential([*hidden, dense(1)])
    model.compile("sgd", "mse", steps_per_execution=100)
    rows = case.train.reshape(-1, columns)
    model.fit(
        inputs(case.train),
        np.nan_to_num(rows)[..., None],
        sample_weight=columns * np.isfinite(rows),  # Keras averages the columns' losses
        batch_size=20,
        epochs=max(1, round(effort * MLP_EPOCHS)),
        verbose=0,
    )
    estimates = keras.ops.convert_to_numpy(model(inputs(case.test)))
    return Outcome(estimates.reshape(case.test.shape), _weights(model))


def _weights(model: keras.Model) -> int:
    return sum(int(np.prod(weight.shape)) for weight in model.trainable_weights)
