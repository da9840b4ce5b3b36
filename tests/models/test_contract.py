"""What every method promises."""

import subprocess
import sys

import keras
import numpy as np
import pytest

from kerasimpute.errors import DataError, ModelError
from kerasimpute.methods.runtime import OnnxModel
from kerasimpute.models import CDA, RATAI, Bridge, ResidualRATAI

TEMPERATURE, PRESSURE, RAIN, DIRECTION = range(4)
METHODS = ("pretrained", "bridge", "ratai", "ratai-two-way", "cda")
# Sizes that are quicker to trace.
SMALL = {Bridge: {}, ResidualRATAI: {}, RATAI: {"window": 2}, CDA: {"segment": 3}}


@pytest.fixture(params=METHODS)
def method(request):
    return request.param


@pytest.fixture
def model(method, trained):
    return trained(method)


@pytest.fixture
def truth(complete_table):
    return complete_table.to_numpy().reshape(3, 300, 4)


def with_scattered_gaps(truth):
    return np.where(np.random.default_rng(0).random(truth.shape) < 0.2, np.nan, truth)


@pytest.fixture
def gappy(truth):
    return with_scattered_gaps(truth)


@pytest.mark.parametrize("length", [1, 2, 5, 24, 53, 300])
def test_any_length_is_filled_and_readings_pass_unchanged(model, gappy, length):
    readings = gappy[:, :length].copy()
    readings[:, -1, TEMPERATURE] = np.nan
    filled, spread = model.fill(readings)
    known = ~np.isnan(readings)
    np.testing.assert_array_equal(filled[known], readings[known])
    assert np.isfinite(filled).all()
    np.testing.assert_array_equal(spread > 0, ~known)


def test_fills_beat_the_mean_at_full_precision(model, gappy, truth):
    errors = (model.fill(gappy)[0] - truth) / truth.std(axis=(0, 1))
    for column in (TEMPERATURE, PRESSURE):
        assert np.sqrt(np.mean(errors[..., column][np.isnan(gappy[..., column])] ** 2)) < 0.6


def test_fills_keep_to_the_limits(model, gappy):
    filled = model.fill(gappy)[0]
    assert filled[..., RAIN].min() == 0
    assert 0 <= filled[..., DIRECTION].min() <= filled[..., DIRECTION].max() <= 360


def test_intervals_cover_about_what_they_say(model, long_complete_table):
    truth = long_complete_table.to_numpy()[None]  # a short table can be calm throughout
    gappy = with_scattered_gaps(truth)
    filled, spread = model.fill(gappy)
    covered = np.abs(filled - truth) <= model.metadata.interval_factor(0.9) * spread
    assert 0.8 < covered[..., :RAIN][np.isnan(gappy[..., :RAIN])].mean() < 0.98


def test_an_outlier_counts_as_a_gap_for_the_others(model, gappy):
    spiked, blank = gappy.copy(), gappy.copy()
    spiked[:, 50, TEMPERATURE], blank[:, 50, TEMPERATURE] = 1e9, np.nan
    gaps = np.isnan(spiked)
    np.testing.assert_array_equal(model.fill(spiked)[0][gaps], model.fill(blank)[0][gaps])


def test_no_fill_depends_on_another_series(model, gappy):
    other = gappy.copy()
    other[1:] += 900
    # Through Keras: the default's `fill` runs on onnxruntime, whose last bit depends on the batch.
    np.testing.assert_array_equal(model(other)[0], model(gappy)[0])
    # After other series, a cell's place in a block of work moves, and with it the rounding.
    moved = model.fill(other[::-1])[0][-1] - model.fill(gappy)[0][0]
    assert np.abs(moved / np.nanstd(gappy, axis=(0, 1))).max() < 1e-3


def test_onnx_matches_keras_together_and_one_by_one(method, model, saved, gappy, truth):
    exported = OnnxModel(saved(f"{method}.onnx"))
    assert exported.metadata == model.metadata
    one_by_one = np.concatenate([exported.fill(series[None]) for series in gappy], axis=1)
    for result in (exported.fill(gappy), one_by_one):
        difference = np.subtract(result, model.fill(gappy)) / truth.std(axis=(0, 1))
        assert np.abs(difference).max() < 1e-3


def test_saved_models_give_the_same_fills_in_a_fresh_process(saved, probe, tmp_path):
    np.save(tmp_path / "probe.npy", probe)
    program = (
        "import sys, keras, numpy as np, kerasimpute.models\n"
        "models = [keras.saving.load_model(path) for path in sys.argv[1:]]\n"
        "np.save('filled.npy', [model(np.load('probe.npy')) for model in models])"
    )
    paths = [saved(f"{method}.keras") for method in METHODS]
    subprocess.run([sys.executable, "-c", program, *paths], cwd=tmp_path, check=True)
    before_saving = [np.load(path.with_suffix(".npy")) for path in paths]
    assert np.isfinite(before_saving).all()
    np.testing.assert_array_equal(np.load(tmp_path / "filled.npy"), before_saving)


@pytest.mark.parametrize("kind", SMALL)
def test_it_is_an_ordinary_keras_model_and_repeats_from_its_seed(kind, gappy, tmp_path):
    series = [gappy[0, :200, :2], gappy[1, :3, :2]]
    series[0][160:, 0] = np.nan

    def fit():
        model, epochs = kind(seed=3, effort=0.1, **SMALL[kind]), []
        model.validation_cells = model.calibration_cells = 2000
        model.compile(keras.optimizers.Adam(1e-3), jit_compile=False)
        note = keras.callbacks.LambdaCallback(on_epoch_end=lambda epoch, _: epochs.append(epoch))
        history = model.fit(series, epochs=2, steps_per_epoch=3, callbacks=[note], verbose=0)
        assert epochs == [0, 1]
        assert np.isfinite(history.history["val_loss"]).all()
        return model

    fit().save(tmp_path / "model.keras")
    loaded = keras.saving.load_model(tmp_path / "model.keras")
    assert loaded.optimizer.iterations == 6
    for first, second in zip(loaded.get_weights(), fit().get_weights(), strict=True):
        np.testing.assert_array_equal(first, second)


def test_mistakes_get_plain_errors(model):
    with pytest.raises(ModelError, match="not been trained"):
        type(model)().predict(np.zeros((5, 4)))
    with pytest.raises(DataError, match="every cell is NaN"):
        type(model)().fit(np.full((5, 2), np.nan))
    with pytest.raises(DataError, match=r"\[time, column\]"):
        type(model)().fit(np.zeros(5))
    with pytest.raises(DataError, match=r"\[batch, time, 4\]"):
        model(np.zeros((1, 5, 3)))
    with pytest.raises(DataError, match="no readings to fill"):
        model.predict(np.zeros((0, 4)))
