"""On JAX or PyTorch the public layers train and reload, and the models refuse in plain words."""

from pathlib import Path

import keras
import numpy as np
import pytest

import kerasimpute
from kerasimpute.layers import GASF, ImputationCell, ImputationUnit, TemporalAttention
from kerasimpute.models import CDA, RATAI, Bridge

keras.utils.set_random_seed(0)
series = keras.Input((6, 3))
cell = ImputationCell(keras.layers.GRUCell(4))
states, last = keras.layers.RNN(cell, return_sequences=True, return_state=True)(series)
images = GASF((-1, 1))(ImputationUnit()(series, states))
features = [TemporalAttention(5)(last, states), keras.layers.GlobalAveragePooling2D()(images)]
model = keras.Model(series, keras.layers.Dense(1)(keras.layers.Concatenate()(features)))

rng = np.random.default_rng(0)
x = np.where(rng.random((32, 6, 3)) < 0.2, np.nan, rng.uniform(-1, 1, (32, 6, 3)))
model.compile("adam", "mse")
losses = model.fit(x, np.ones(32), epochs=5, verbose=0).history["loss"]
assert losses[-1] < losses[0], losses
model.save("own.keras")
outputs = [one.predict(x, verbose=0) for one in (model, keras.saving.load_model("own.keras"))]
np.testing.assert_allclose(*outputs, atol=1e-6, equal_nan=False)

saved = Path(__file__).parents[1] / "tests/formats/2/bridge.keras"
for refused in (
    *(Bridge, RATAI, CDA),
    lambda: keras.saving.load_model(saved),
    lambda: kerasimpute.load(saved),
    lambda: kerasimpute.impute(x, "bridge"),
):
    with pytest.raises(kerasimpute.ModelError, match="set KERAS_BACKEND=tensorflow"):
        refused()
print(f"{keras.config.backend()}: the layers work, and the models refuse")
