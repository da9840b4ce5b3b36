"""Models saved in each format version keep opening, and keep giving the same fills."""

import importlib
import io
import warnings
import zipfile
from itertools import product
from pathlib import Path

import h5py
import keras
import numpy as np
import pytest

from kerasimpute.core.metadata import FORMAT_VERSION
from kerasimpute.errors import ModelError
from kerasimpute.layers.smoother import conjugate_gradients
from kerasimpute.methods.loading import load_predictor

FOLDER = Path(__file__).parent
VERSIONS = range(1, FORMAT_VERSION + 1)


def fill_with(version, name):
    model = load_predictor(FOLDER / f"{version}/{name}")
    assert (model.metadata.method, model.metadata.step) == (Path(name).stem, "PT1H")
    assert model.metadata.columns == ("temperature", "pressure", "direction")
    with np.load(FOLDER / f"{version}/fills.npz") as recorded:
        return np.array(model.fill(recorded["readings"], recorded["clock"]))


@pytest.mark.parametrize(
    ("version", "name"),
    [
        *product(VERSIONS, ["bridge.onnx", "ratai.keras", "ratai.onnx", "cda.keras", "cda.onnx"]),
        *product(VERSIONS[2:], ["pretrained.keras", "pretrained.onnx"]),
    ],
)
def test_a_saved_model_gives_the_recorded_fills(version, name):
    with np.load(FOLDER / f"{version}/fills.npz") as recorded:
        expected = recorded[Path(name).stem]
    np.testing.assert_allclose(fill_with(version, name), expected, rtol=0, atol=0.05)


@pytest.mark.parametrize("version", VERSIONS)
def test_a_saved_bridge_has_the_recorded_solution_and_stops_near_it(version, monkeypatch):
    # A `.keras` file holds no solver, so what it fixes is the point that any solver heads for.
    solved = np.load(FOLDER / f"{version}/bridge_solved.npy")
    gaps = solved[1] > 0
    in_spreads = (fill_with(version, "bridge.keras") - solved)[:, gaps] / solved[1][gaps]
    assert np.abs(in_spreads).max() < 0.6
    assert np.sqrt(np.mean(in_spreads**2, axis=1)).max() < 0.12

    monkeypatch.setattr(conjugate_gradients, "TOLERANCE", 1e-8)
    monkeypatch.setattr(conjugate_gradients, "MOST_ITERATIONS", 500)
    np.testing.assert_allclose(fill_with(version, "bridge.keras"), solved, rtol=0, atol=5e-3)


@pytest.mark.parametrize(
    ("version", "optimizer"), [(1, "AdamW"), *product(VERSIONS[1:], ["JointAdamW"])]
)
def test_a_saved_model_keeps_its_optimizer(version, optimizer):
    # Saved with `model.save` after five steps of `fit`.
    importlib.import_module("kerasimpute.models")
    with warnings.catch_warnings():
        warnings.simplefilter("error", UserWarning)
        model = keras.saving.load_model(FOLDER / f"{version}/bridge_compiled.keras")
    assert type(model.optimizer).__name__ == optimizer
    assert model.optimizer.iterations == 5


def stored_weights(path):
    with zipfile.ZipFile(path) as archive:
        return io.BytesIO(archive.read("model.weights.h5"))


@pytest.mark.parametrize("version", VERSIONS)
def test_every_stored_weight_is_loaded_and_saved_again(version, tmp_path):
    stored = []
    with h5py.File(stored_weights(FOLDER / f"{version}/bridge.keras")) as file:
        file.visititems(lambda _, item: stored.append(item[()]) if hasattr(item, "shape") else None)
    model = load_predictor(FOLDER / f"{version}/bridge.keras")
    for weight in model.trainable_weights:
        assert any(np.array_equal(weight, one) for one in stored), weight.path
    model.save(tmp_path / "again.keras")
    again = load_predictor(tmp_path / "again.keras")
    for first, second in zip(model.get_weights(), again.get_weights(), strict=True):
        np.testing.assert_array_equal(first, second)


def test_a_file_that_lacks_the_refiners_blocks_is_refused(tmp_path):
    # Keras 3.13 and 3.14 left them out of what release 0.3 saved.
    weights = stored_weights(FOLDER / "2/bridge.keras")
    with h5py.File(weights, "r+") as file:
        del file["layers/refiner/blocks"]
    path = tmp_path / "bridge.keras"
    with zipfile.ZipFile(FOLDER / "2/bridge.keras") as old, zipfile.ZipFile(path, "w") as new:
        for name in old.namelist():
            new.writestr(name, weights.getvalue() if name.endswith(".h5") else old.read(name))
    with pytest.raises(ModelError, match="train it again"):
        load_predictor(path)


def test_a_default_model_from_before_variance_inflation_is_saved_again_unchanged(tmp_path):
    model = load_predictor(FOLDER / "3/pretrained.keras")
    model.save(tmp_path / "again.keras")
    with np.load(FOLDER / "3/fills.npz") as recorded:
        again = load_predictor(tmp_path / "again.keras").fill(
            recorded["readings"], recorded["clock"]
        )
    np.testing.assert_array_equal(again, fill_with(3, "pretrained.keras"))
