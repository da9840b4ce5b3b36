"""Models saved in each format version keep opening, and keep giving the same fills."""

import importlib
import warnings
from pathlib import Path

import keras
import numpy as np
import pytest

from kerasimpute.card import FORMAT_VERSION
from kerasimpute.layers import conjugate_gradients
from kerasimpute.loading import load_predictor

FOLDER = Path(__file__).parent


@pytest.mark.parametrize("suffix", [".keras", ".onnx"])
@pytest.mark.parametrize("method", ["bridge", "ratai", "cda"])
@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_a_saved_model_gives_the_recorded_fills(version, method, suffix):
    model = load_predictor(FOLDER / f"{version}/{method}{suffix}")
    assert (model.card.method, model.card.step) == (method, "PT1H")
    assert model.card.columns == ("temperature", "pressure", "direction")
    with np.load(FOLDER / f"{version}/fills.npz") as recorded:
        filled, spread = model.fill(recorded["readings"], recorded["clock"])
        # That one file was recorded with another solver, which stopped at another point.
        slack = spread / 2 if (version, method, suffix) == (1, "bridge", ".keras") else 0
        assert (np.abs([filled, spread] - recorded[method]) <= 0.05 + slack).all()


def test_run_to_the_end_the_solver_agrees_with_that_of_version_1(monkeypatch):
    # Recorded with version 1's code, at these same settings.
    monkeypatch.setattr(conjugate_gradients, "TOLERANCE", 1e-8)
    monkeypatch.setattr(conjugate_gradients, "MOST_ITERATIONS", 500)
    with np.load(FOLDER / "1/fills.npz") as recorded:
        solved = load_predictor(FOLDER / "1/bridge.keras").fill(
            recorded["readings"], recorded["clock"]
        )
    np.testing.assert_allclose(solved, np.load(FOLDER / "1/bridge_solved.npy"), rtol=0, atol=5e-3)


def test_a_version_1_model_keeps_its_optimizer():
    # Saved by version 1's code, with `model.save` after five steps of `fit`.
    importlib.import_module("kerasimpute.models")
    with warnings.catch_warnings():
        warnings.simplefilter("error", UserWarning)
        model = keras.saving.load_model(FOLDER / "1/bridge_compiled.keras")
    assert model.optimizer.iterations == 5
