import keras
import numpy as np
import pytest

from kerasimpute.errors import DataError
from kerasimpute.methods.runtime import OnnxModel
from kerasimpute.models import CDA
from kerasimpute.models.cda import TRAINING_CHANNELS
from kerasimpute.training.training_set import TrainingSet
from kerasimpute_export import export

SMALL = {"segment": 5, "filters": (8, 8, 4)}


def untrained(channels, **options):
    model = CDA(**SMALL | options)
    model.build_network(channels)
    zeros = np.zeros((1, channels))
    model.before_training(TrainingSet(zeros, zeros == 0, np.zeros(1), [1], []))
    return model


@pytest.fixture(scope="module")
def waves():
    """Truth, and the same with so much missing that few segments are whole."""
    rng = np.random.default_rng(0)
    truth = np.sin(np.arange(500)[:, None] / [9, 13]) * [10, 0.1] + [50, 0]
    return truth, np.where(rng.random(truth.shape) < 0.3, np.nan, truth)


@pytest.fixture(scope="module")
def trained(waves):
    model = CDA(**SMALL)
    model.calibration_cells = 2000
    model.fit(waves[1], epochs=2, steps_per_epoch=200, verbose=0)
    return model


def test_learns_from_gappy_segments_and_comes_back_from_the_image(trained, waves):
    truth, gappy = waves
    error = ((trained.predict(gappy) - truth) / truth.std(axis=0))[np.isnan(gappy)]
    assert np.sqrt(np.mean(error**2)) < 0.45  # the mean scores 1


def test_it_exports(trained, waves, tmp_path):
    export(trained, tmp_path / "model.onnx")
    exported, readings = OnnxModel(tmp_path / "model.onnx"), waves[1][None, :40]
    assert exported.metadata.method == "cda-paper"
    np.testing.assert_allclose(exported.fill(readings)[0], trained.predict(readings), atol=1e-3)


def test_images_stack_the_columns_and_show_the_repair(trained, waves):
    whole = waves[0][12:17]
    gappy = whole.copy()
    gappy[2, 1] = np.nan
    (clean, _), (before, after) = trained.images(whole), trained.images(gappy)
    assert before.shape == after.shape == (10, 5)
    stripes = np.zeros((10, 5), bool)
    stripes[7] = stripes[5:, 2] = True
    np.testing.assert_array_equal(before != clean, stripes)
    assert before[7, 2] == pytest.approx(-0.5, abs=1e-6)  # the mean is at cos 60°
    assert np.abs(after - clean)[stripes].mean() < np.abs(before - clean)[stripes].mean() / 2
    with pytest.raises(DataError, match=r"\[5, 2\]"):
        trained.images(waves[0][:4])


def test_the_autoencoder_has_the_papers_shape():
    model = untrained(2, upsampling=(2, 2, 2))
    kinds = [type(layer).__name__ for layer in model.autoencoder.layers]
    assert kinds == ["Conv2DTranspose", "UpSampling2D"] * 3 + ["Conv2D", "MaxPooling2D"] * 3
    assert model.autoencoder(np.zeros((1, 10, 5, 1))).shape == (1, 10, 5, 1)


def test_the_loss_counts_only_pixels_whose_two_readings_are_known():
    model = untrained(1)
    for weight in model.autoencoder.weights:
        weight.assign(keras.ops.zeros_like(weight))  # every pixel now comes out as −0.5
    # With a range of ±4, the readings 4 and 0 are angles of 0° and 60°: pixels 1, 0.5, 0.5, −0.5.
    values = np.array([4, 0, 0, 0, 0], "float32").reshape(1, 5, 1)
    known = np.array([1, 1, 0, 0, 0], "float32").reshape(1, 5, 1)
    loss = model.training_loss(
        {"values": values, "known": known, "hidden": 0 * known, "band": np.zeros((1, 1), "int32")}
    )
    assert float(loss) == pytest.approx(16 * (1.5**2 + 1 + 1 + 0) / 4, rel=1e-4)


def test_a_wide_table_trains_on_narrow_bands_and_is_filled_whole():
    rng = np.random.default_rng(0)
    known = rng.random((40, 300)) < 0.8
    values = (rng.normal(size=known.shape) * known).astype("float32")
    model = untrained(300, corruption=(0.9, 0.9))
    batch = next(model.batches(TrainingSet(values, known, np.zeros(40), [40], []), 600, rng))
    assert batch["band"].shape == (600, TRAINING_CHANNELS)
    assert (batch["band"].min(), batch["band"].max()) == (0, 299)
    assert batch["hidden"].sum() / batch["known"].sum() == pytest.approx(0.9, abs=0.01)
    estimates = model.estimate(values[None, :3], known[None, :3].astype("float32"), None)
    assert estimates.shape == (1, 3, 300)
    assert np.isfinite(estimates).all()


def test_options_survive_the_config_and_l2_penalises_each_kernel():
    options = {"segment": 4, "upsampling": (1, 2, 1), "corruption": (0.9, 0.9), "l2": 0.01}
    model = untrained(2, **options)
    copy = CDA.from_config(model.get_config())
    assert {name: getattr(copy, name) for name in options} == options
    assert len(model.losses) == 6


@pytest.mark.parametrize(
    "options",
    [{"segment": 2}, {"filters": (8, 8)}, {"upsampling": (1, 0, 1)}, {"corruption": (0.5, 1)}],
)
def test_refuses_impossible_options(options):
    with pytest.raises(DataError):
        CDA(**options)
