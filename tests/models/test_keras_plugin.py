"""What a Keras user expects of any model and any layer."""

import keras
import numpy as np
import pytest

import kerasimpute
from kerasimpute.core.limits import Limits
from kerasimpute.core.metadata import INTERVAL_LEVELS, Metadata
from kerasimpute.errors import DataError, ModelError
from kerasimpute.models import CDA, RATAI, Bridge, ImputationModel, ResidualCDA
from kerasimpute_export import export

SMALL = {
    Bridge: {"effort": 0.05},
    RATAI: {"window": 2, "two_way": True},
    CDA: {"segment": 3},
    ResidualCDA: {},
}
METHODS = ["pretrained", "bridge", "ratai", "cda"]


@pytest.fixture
def gappy(training_table):
    return training_table.to_numpy()[:120].reshape(3, 40, 4)


@pytest.fixture
def keras_settings():
    yield keras.config
    keras.config.set_dtype_policy("float32")
    keras.config.set_image_data_format("channels_last")


@pytest.mark.parametrize("method", METHODS)
def test_a_model_is_a_layer_of_a_functional_model(method, trained, gappy, tmp_path):
    model, readings = trained(method), keras.Input((None, 4), dtype="float64")
    outer = keras.Model(readings, model(readings))
    assert (outer.output.shape, outer.output.dtype) == ((None, None, 4), "float64")
    assert model.compute_output_shape((2, 9, 4)) == (2, 9, 4)
    outer.save(tmp_path / "outer.keras")
    gappy = gappy.astype("float32")  # as Keras' `predict` would
    loaded = keras.saving.load_model(tmp_path / "outer.keras")
    # The batch of one comes first: Keras fixes the batch axis only in the first graph it traces.
    for batch in (gappy[:1], gappy):
        difference = loaded.predict(batch, verbose=0) - model.predict(batch)
        assert np.abs(difference / np.nanstd(gappy, axis=(0, 1))).max() < 1e-3


@pytest.mark.parametrize("trainable", [False, True])
def test_a_model_trains_with_the_network_that_it_feeds_unless_frozen(trainable, saved, gappy):
    model = keras.saving.load_model(saved("bridge.keras"))
    model.trainable = trainable
    before = model.get_weights()
    head = [keras.layers.GlobalAveragePooling1D(), keras.layers.Dense(1)]
    outer = keras.Sequential([keras.Input((None, 4)), model, *head])
    outer.compile("adam", "mae")
    losses = outer.fit(gappy[:1], np.ones(1), epochs=2, verbose=0).history["loss"]
    assert losses[1] < losses[0]
    unchanged = all(map(np.array_equal, model.get_weights(), before))
    assert unchanged is not trainable


@pytest.mark.parametrize("method", METHODS)
def test_every_layer_takes_a_name_builds_and_survives_its_config(method, trained):
    for layer in trained(method)._flatten_layers(include_self=False):
        if type(layer).__module__.startswith("kerasimpute"):
            stored = keras.saving.serialize_keras_object(layer)
            stored["config"]["name"] = "renamed"
            copy = keras.saving.deserialize_keras_object(stored)
            assert copy.get_config() == layer.get_config() | {"name": "renamed"}
            assert type(layer).build is not keras.Layer.build


@pytest.mark.parametrize("kind", SMALL)
def test_an_untrained_model_survives_its_config(kind):
    model = kind(name="mine", columns=["a"], step="PT1H", limits=[Limits(low=0.0)], **SMALL[kind])
    copy = keras.saving.deserialize_keras_object(keras.saving.serialize_keras_object(model))
    assert (copy.name, copy.columns, copy.step) == ("mine", ("a",), "PT1H")
    assert copy.limits == (Limits(low=0.0),)
    with pytest.raises(ModelError, match="not been trained"):
        copy(keras.Input((None, 1)))


@pytest.mark.parametrize("policy", ["mixed_float16", "float64"])
@pytest.mark.parametrize("method", METHODS)
def test_global_settings_change_no_fill(method, policy, trained, saved, gappy, keras_settings):
    expected, path = trained(method).fill(gappy), saved(f"{method}.keras")
    keras_settings.set_dtype_policy(policy)
    keras_settings.set_image_data_format("channels_first")
    np.testing.assert_array_equal(keras.saving.load_model(path).fill(gappy), expected)


@pytest.mark.parametrize("kind", SMALL)
def test_it_trains_under_global_settings(kind, gappy, keras_settings):
    keras_settings.set_dtype_policy("mixed_float16")
    keras_settings.set_image_data_format("channels_first")
    model = kind(**SMALL[kind])
    model.validation_cells = model.calibration_cells = 500
    history = model.fit(gappy, epochs=1, steps_per_epoch=1, verbose=0).history
    assert np.isfinite(history["val_loss"]).all()
    assert np.isfinite(model.predict(gappy)).all()


def test_the_loss_shown_is_the_one_minimised(saved):
    model = keras.saving.load_model(saved("bridge.keras"))
    weight = model.refiner.head.bias
    model.training_loss = lambda batch, training: keras.ops.sum(weight * batch["slope"])
    start, slope = weight.numpy(), np.ones(weight.shape, "float32")
    model.compile(keras.optimizers.SGD(0.5))
    with pytest.warns(UserWarning, match="Gradients do not exist"):
        shown = model.train_step(({"slope": slope},))["loss"]
    assert float(shown) == pytest.approx(start.sum(), abs=1e-6)
    np.testing.assert_allclose(weight, start - 0.5, atol=1e-6)
    with pytest.raises(DataError, match=r"kerasimpute\.evaluate"):
        model.evaluate(np.zeros((1, 5, 4)), verbose=0)


@pytest.mark.parametrize("backend", ["jax", "torch"])
def test_other_backends_are_refused_at_once(backend, ratai_keras, trained, tmp_path, monkeypatch):
    model = trained("ratai")
    monkeypatch.setattr(keras.config, "backend", lambda: backend)
    for refused in (
        *SMALL,
        lambda: keras.saving.load_model(ratai_keras),
        lambda: kerasimpute.load(ratai_keras),
        lambda: export(model, tmp_path / "model.onnx"),
    ):
        with pytest.raises(ModelError, match=f"on {backend}; set KERAS_BACKEND=tensorflow"):
            refused()


@keras.saving.register_keras_serializable(package="tests")
class Mean(ImputationModel):
    method = "mean"

    def build(self, input_shape=None):
        self.mean = self.add_weight((len(self.metadata.columns),), "zeros", "float64")

    def fit(self, x):
        self._metadata = Metadata("mean", ("a",), (Limits(),), None, 0, 0, INTERVAL_LEVELS)
        self.build()
        self.mean.assign(np.nanmean(x, axis=0))

    def compute_outputs(self, readings, clock):
        gaps = keras.ops.isnan(readings)
        spread = keras.ops.cast(gaps, "float64")
        filled = keras.ops.where(gaps, self.mean, readings)
        return {"filled": filled, "spread": spread, "extra": 2 * spread}


def test_a_model_keeps_the_contract_without_the_trainer(tmp_path):
    readings, model = np.array([[1.0], [np.nan], [4.0]]), Mean()
    model.fit(readings)
    model.save(tmp_path / "mean.keras")
    loaded = keras.saving.load_model(tmp_path / "mean.keras")
    export(loaded, tmp_path / "mean.onnx")
    for predictor in (loaded, kerasimpute.load(tmp_path / "mean.onnx").model_):
        outputs = {name: x.ravel().tolist() for name, x in predictor.infer(readings[None]).items()}
        assert outputs == {"filled": [1, 2.5, 4], "spread": [0, 1, 0], "extra": [0, 2, 0]}
