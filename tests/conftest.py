"""One small table, and one briefly trained model of each method for the whole run."""

import dataclasses
import gc
import os

# One thread each, as the commands set it: idle threads spin on the core that the other worker
# needs, and rounding follows their number. NumPy reads the setting when it is imported.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
os.environ.setdefault("TF_NUM_INTRAOP_THREADS", "1")

import shutil
import sqlite3
from contextlib import closing, contextmanager
from functools import cache

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import sync_playwright

from kerasimpute.backtest.residuals import Residuals

# Importing TensorFlow and tracing graphs make millions of objects that stay alive. At its default
# threshold, the garbage collector would scan them again and again.
gc.set_threshold(100_000)

COLUMNS = ("temperature", "pressure", "rain", "direction")
EFFORTS = {"pretrained": 1, "bridge": 0.5, "ratai": 0.06, "ratai-two-way": 0.06, "cda": 0.1}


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


@contextmanager
def locked(path):
    """A lock between processes. SQLite's is the standard library's only one for every system."""
    with closing(sqlite3.connect(path, timeout=600)) as database:
        database.execute("BEGIN EXCLUSIVE")
        yield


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
def made_once(tmp_path_factory):
    """A function from a file's name and its writer to its path. One xdist worker writes it."""
    folder = tmp_path_factory.getbasetemp()
    if "PYTEST_XDIST_WORKER" in os.environ:
        folder = folder.parent  # each worker has a subfolder of the run's folder

    def make(name, write):
        path = folder / name
        with locked(folder / f"{name}.lock"):
            if not path.exists():
                write(path)
        return path

    return make


@pytest.fixture(scope="session")
def probe(training_table):
    """Gappy `[batch, time, column]` readings, which each model fills before it is first saved."""
    return training_table.to_numpy()[:120].reshape(3, 40, 4)


@pytest.fixture(scope="session")
def trained(training_table, probe, made_once):
    """A function from a method's name to its Keras model.

    The worker that first asks for a model trains it, and any other loads the saved file.
    """
    from kerasimpute.api.saving import save_predictor
    from kerasimpute.core.limits import infer_limits
    from kerasimpute.core.panel import Panel
    from kerasimpute.core.training_options import TrainingOptions
    from kerasimpute.methods.loading import load_predictor
    from kerasimpute.methods.registry import METHODS
    from kerasimpute.pretrained.method import as_keras

    values, clock = training_table.to_numpy(), training_table.index.as_unit("s").asi8.astype(float)
    panel = Panel(COLUMNS, values, np.array([0, len(values)]), [None], clock, "PT1H")
    limits = tuple(map(infer_limits, values.T))
    trained_here = {}

    def train(path):
        method = path.stem
        options = TrainingOptions(limits, effort=EFFORTS[method])
        model = trained_here[method] = as_keras(METHODS[method].fit(panel, options))
        np.save(path.with_suffix(".npy"), model(probe))
        save_predictor(model, path)

    @cache
    def model_of(method):
        path = made_once(f"{method}.keras", train)
        return trained_here[method] if method in trained_here else load_predictor(path)

    return model_of


@pytest.fixture(scope="session")
def saved(trained, made_once):
    """A function from a file name such as `bridge.onnx` to that file's path. Do not change it."""
    from kerasimpute.api.saving import save_predictor

    def path_of(name):
        model = trained(name.split(".")[0])
        return made_once(name, lambda path: save_predictor(model, path))

    return path_of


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


@pytest.fixture
def residual_table():
    """Makes a table of residuals from its fields; by default of lone cells with a scale of 1."""

    def make(residual, **given):
        zeros = np.zeros(len(residual), int)
        usual = {field.name: zeros for field in dataclasses.fields(Residuals)}
        usual |= {"depth": zeros + 1.0, "scale": zeros + 1.0, "residual": residual}
        usual["overruled"] = zeros.astype(bool)
        return Residuals(**usual | given)

    return make


@pytest.fixture(scope="module")
def browser():
    path = next(
        filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None
    )
    if path is None:
        give_up = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        give_up("no chromium or google-chrome on PATH to open a page in")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)
