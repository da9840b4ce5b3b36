"""One small table, and one briefly trained model of each method for the whole run."""

import os
from functools import cache

import numpy as np
import pandas as pd
import pytest

# As the commands do. Otherwise it would follow which test runs first, and rounding with it.
os.environ.setdefault("TF_NUM_INTRAOP_THREADS", "1")

COLUMNS = ("temperature", "pressure", "rain", "direction")
EFFORTS = {"pretrained": 1, "bridge": 1, "ratai": 0.06, "ratai-two-way": 0.06, "cda": 0.1}


def sensor_table(rows=900, seed=0):
    """Hourly readings with no gaps: a daily cycle, a fine-grained relative, rain and an angle."""
    rng = np.random.default_rng(seed)
    weather = np.convolve(rng.normal(size=rows + 39), np.hanning(40) / 4, "valid")
    temperature = 5 * np.sin(np.arange(rows) * np.pi / 12) + weather + rng.normal(0, 0.3, rows)
    readings = (
        temperature,
        101325.123 + 0.002 * (temperature + rng.normal(0, 0.1, rows)),
        np.maximum(weather - 0.5 + rng.normal(0, 0.2, rows), 0),
        rng.normal(0, 20, rows).cumsum() % 360,
    )
    times = pd.date_range("2024-01-01", periods=rows, freq="h", name="time")
    return pd.DataFrame(dict(zip(COLUMNS, readings, strict=True)), index=times)


@pytest.fixture(scope="session")
def complete_table():
    return sensor_table(seed=1)


@pytest.fixture(scope="session")
def long_complete_table():
    return sensor_table(9000, seed=1)


@pytest.fixture(scope="session")
def training_table():
    table = sensor_table()
    return table.mask(np.random.default_rng(2).random(table.shape) < 0.15)


@pytest.fixture(scope="session")
def training_csv(training_table, tmp_path_factory):
    path = tmp_path_factory.mktemp("data") / "sensors.csv"
    training_table.to_csv(path)
    return path


@pytest.fixture(scope="session")
def trained(training_table):
    """A function from a method's name to its Keras model."""
    from kerasimpute.core.limits import infer_limits
    from kerasimpute.core.panel import Panel
    from kerasimpute.core.training_options import TrainingOptions
    from kerasimpute.methods.registry import METHODS
    from kerasimpute.pretrained.method import as_keras

    values, clock = training_table.to_numpy(), training_table.index.as_unit("s").asi8.astype(float)
    panel = Panel(COLUMNS, values, np.array([0, len(values)]), [None], clock, "PT1H")
    limits = tuple(map(infer_limits, values.T))

    @cache
    def train(method):
        return as_keras(METHODS[method].fit(panel, TrainingOptions(limits, effort=EFFORTS[method])))

    return train


@pytest.fixture(scope="session")
def saved(trained, tmp_path_factory):
    """A function from a file name such as `bridge.onnx` to that file's path."""
    from kerasimpute.api.saving import save_predictor

    @cache
    def save(name):
        path = tmp_path_factory.mktemp("models") / name
        save_predictor(trained(path.stem), path)
        return path

    return save


@pytest.fixture(scope="session")
def bridge_keras(saved):
    return saved("bridge.keras")


@pytest.fixture(scope="session")
def bridge_onnx(saved):
    return saved("bridge.onnx")


@pytest.fixture(scope="session")
def ratai_keras(saved):
    return saved("ratai.keras")


@pytest.fixture(scope="session")
def ratai_onnx(saved):
    return saved("ratai.onnx")


@pytest.fixture(scope="session")
def cda_keras(saved):
    return saved("cda.keras")
