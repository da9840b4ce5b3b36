"""RATAI, CDA and the CDA paper's MLP. `effort` multiplies each one's training steps."""

from __future__ import annotations

from typing import Any

import keras
import numpy as np
from protocol import BATCH, STEPS, WINDOW, Case, Outcome

from kerasimpute.models import CDA, RATAI

UNITS = 48
CDA_EPOCHS, MLP_EPOCHS = 6, 10


def train_ratai(case: Case, effort: float, window: int = WINDOW, **options: Any) -> RATAI:
    model = RATAI(window=window, units=UNITS, **options)
    epochs = max(1, round(effort * STEPS / model.steps_per_epoch))
    model.fit(case.train, batch_size=BATCH, epochs=epochs, verbose=0)
    return model


def ratai(case: Case, effort: float, **options: Any) -> Outcome:
    model = train_ratai(case, effort, **options)
    return Outcome(model.predict(case.test), _weights(model))


def cda(case: Case, effort: float, optimizer: str | None = None, **options: Any) -> Outcome:
    model = CDA(**options)
    model.compile(optimizer)
    model.fit(case.train, epochs=max(1, round(effort * CDA_EPOCHS)), verbose=0)
    return Outcome(model.predict(case.test), _weights(model))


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
