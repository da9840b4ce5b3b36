"""Models saved in format version 1 keep opening, and keep giving the same fills."""

from pathlib import Path

import numpy as np
import pytest

from kerasimpute.loading import load_predictor

FOLDER = Path(__file__).parent


@pytest.mark.parametrize("suffix", [".keras", ".onnx"])
@pytest.mark.parametrize("method", ["bridge", "ratai", "cda"])
def test_a_saved_model_gives_the_recorded_fills(method, suffix):
    model = load_predictor(FOLDER / f"{method}{suffix}")
    assert (model.card.method, model.card.step) == (method, "PT1H")
    assert model.card.columns == ("temperature", "pressure", "direction")
    with np.load(FOLDER / "fills.npz") as recorded:
        filled_and_spread = model.fill(recorded["readings"], recorded["clock"])
        np.testing.assert_allclose(filled_and_spread, recorded[method], rtol=0, atol=0.05)
