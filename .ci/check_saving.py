"""Each model comes back from a .keras file with every weight, and gives the same fills."""

import keras
import numpy as np

from kerasimpute.models import CDA, RATAI, Bridge, Pretrained

rng = np.random.default_rng(0)
readings = np.sin(np.arange(300)[:, None] / [5, 8]) + rng.normal(0, 0.1, (300, 2))
readings[rng.random(readings.shape) < 0.2] = np.nan

for model in (Pretrained(), Bridge(effort=0.1), RATAI(window=2, two_way=True), CDA()):
    briefly = {} if isinstance(model, Pretrained) else {"epochs": 1, "steps_per_epoch": 3}
    model.fit(readings, verbose=0, **briefly)
    # A dropped weight would come back at its seeded start, so leave none there.
    for weight in model.trainable_weights:
        weight.assign_add(rng.normal(0, 0.01, weight.shape))
    model.save(f"{model.method}.keras")
    loaded = keras.saving.load_model(f"{model.method}.keras")
    for saved, found in zip(model.weights, loaded.weights, strict=True):
        np.testing.assert_array_equal(found, saved, err_msg=saved.path)
    np.testing.assert_array_equal(loaded.fill(readings[None]), model.fill(readings[None]))
    print(f"{model.method}: {model.count_params()} weights kept by Keras {keras.__version__}")
