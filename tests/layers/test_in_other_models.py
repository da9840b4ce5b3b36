"""The public layers in a Functional model that knows nothing of ours."""

import doctest
import subprocess
import sys

import keras
import numpy as np
import onnxruntime
import pytest

from kerasimpute import layers
from kerasimpute_export import export

RELOAD = """
import keras, numpy as np
import kerasimpute.layers
np.savez("outputs.npz", *keras.saving.load_model("model.keras")(np.load("series.npy")))
"""


def gappy(*shape):
    rng = np.random.default_rng(0)
    return np.where(rng.random(shape) < 0.2, np.nan, rng.normal(size=shape)).astype("float32")


@pytest.fixture(scope="module")
def model():
    keras.utils.set_random_seed(0)
    series = keras.Input((None, 3), name="series")
    cell = layers.ImputationCell(keras.layers.GRUCell(4))
    states, last = keras.layers.RNN(cell, return_sequences=True, return_state=True)(series)
    context, weights = layers.TemporalAttention(5, return_weights=True)(last, states)
    filled = layers.ImputationUnit()(series, states)
    gasf = layers.GASF((-1, 1))
    gasf.adapt([[-6] * 3, [5] * 3])
    images = gasf(filled)
    features = [context, keras.layers.GlobalAveragePooling2D()(images)]
    score = keras.layers.Dense(1)(keras.layers.Concatenate()(features))
    trained = keras.Model(series, score)
    trained.compile("adam", "mse")
    losses = trained.fit(gappy(32, 6, 3), np.ones(32), epochs=5, verbose=0).history["loss"]
    assert losses[-1] < losses[0]
    return keras.Model(series, [score, weights, images, gasf.inverse(images, series)])


def test_reloads_in_a_fresh_process(model, tmp_path):
    series = gappy(2, 9, 3)
    model.save(tmp_path / "model.keras")
    np.save(tmp_path / "series.npy", series)
    subprocess.run([sys.executable, "-c", RELOAD], cwd=tmp_path, check=True)
    with np.load(tmp_path / "outputs.npz") as outputs:
        for actual, expected in zip(outputs.values(), model(series), strict=True):
            np.testing.assert_allclose(actual, expected, atol=1e-6, equal_nan=False)


def test_exports_with_free_batch_and_time(model, tmp_path):
    export(model, tmp_path / "model.onnx")
    session = onnxruntime.InferenceSession(tmp_path / "model.onnx")
    for series in (gappy(1, 4, 3), gappy(5, 21, 3)):
        outputs = session.run(None, {"series": series})
        for actual, expected in zip(outputs, model(series), strict=True):
            np.testing.assert_allclose(actual, expected, atol=2e-3, equal_nan=False)


@pytest.mark.parametrize("module", [layers.gasf, layers.imputation_unit, layers.temporal_attention])
def test_the_docstrings_examples_run(module):
    failed, attempted = doctest.testmod(module)
    assert attempted
    assert not failed
