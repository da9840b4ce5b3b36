import numpy as np
import pytest
from scipy.special import expit, softmax

from kerasimpute.errors import DataError, ModelError
from kerasimpute.methods.runtime import OnnxModel
from kerasimpute.models import RATAI
from kerasimpute.models.ratai.network import INPUT_SCALE
from kerasimpute_export import export

WINDOW, UNITS = 3, 8
VARIANTS = [{}, {"imputation_unit": False}, {"attention": False}]


def random_model(**options):
    model = RATAI(window=WINDOW, units=UNITS, **options)
    model.build_network(2)
    rng = np.random.default_rng(0)
    for weight in model.trainable_weights:
        weight.assign(rng.normal(0, 0.5, weight.shape))
    return model


def random_rows(length):
    rng = np.random.default_rng(1)
    known = (rng.random((4, length, 2)) < 0.6).astype("float32")
    return rng.normal(size=known.shape).astype("float32") * known, known


def loss_of(model, values, known, hidden):
    return model.training_loss({"values": values, "known": known, "hidden": hidden})


def lstm(cell, x, h, c):
    kernel, recurrent_kernel, bias = cell.get_weights()
    i, f, g, o = np.split(x @ kernel + h @ recurrent_kernel + bias, 4)
    c = expit(f) * c + expit(i) * np.tanh(g)
    return expit(o) * np.tanh(c), c


def as_published(network, xs, ms):
    """The paper's equations for one window: y, then z and z' if there is a unit."""
    h = c = np.zeros(UNITS)
    encoded, zs, z2s, ys = [], [], [], [np.zeros(2)]
    for x, m in zip(xs, ms, strict=True):
        if network.unit:
            w_z, b_z, w_a, w_z2, b_z2 = network.unit.get_weights()
            zs.append(h @ w_z + b_z)
            a = np.tanh((x * m + zs[-1] * (1 - m)) @ (w_a - np.diag(np.diag(w_a))))
            z2s.append(a + h @ w_z2 + b_z2)
            x = x * m + z2s[-1] * (1 - m)
        h, c = lstm(network.encoder, x, h, c)
        encoded.append(h)
    w_y, b_y = network.readout.get_weights()
    for _ in xs:
        if network.attention:
            w_d, w_e, v = network.attention.get_weights()
            s = softmax(np.tanh(h @ w_d + encoded @ w_e) @ v[:, 0]) @ encoded
        else:
            s = np.concatenate(encoded) @ network.summary.get_weights()[0]
        h, c = lstm(network.decoder, np.concatenate([ys[-1], s]), h, c)
        ys.append(h @ w_y + b_y)
    return [ys[1:], zs, z2s] if network.unit else [ys[1:]]


@pytest.fixture(scope="module")
def waves():
    """Truth, and the same with a fifth missing."""
    rng = np.random.default_rng(0)
    truth = np.sin(np.arange(600)[:, None] / 3 + [0, 1, 2]) * 10 + 50
    return truth, np.where(rng.random(truth.shape) < 0.2, np.nan, truth)


@pytest.fixture(scope="module")
def trained(waves):
    model = RATAI(window=WINDOW, units=16)
    model.fit(waves[1], epochs=2, steps_per_epoch=200, verbose=0)
    return model


@pytest.mark.parametrize("options", VARIANTS, ids=str)
def test_fills_and_loss_follow_the_papers_equations(options):
    model, (values, known) = random_model(**options), random_rows(WINDOW)
    known[:, -1, 0] = values[:, -1, 0] = 0
    windows = zip(values * INPUT_SCALE, known, strict=True)
    expected = np.stack([as_published(model.networks[0], *window) for window in windows], axis=1)
    expected /= INPUT_SCALE
    fills = model.estimate(values, known, None)[:, -1]
    np.testing.assert_allclose(fills, expected[0, :, -1], atol=1e-5)
    loss = np.sum((expected - values) ** 2 * known) / known.sum()
    np.testing.assert_allclose(loss_of(model, values, known, known), loss, rtol=1e-5)


@pytest.mark.parametrize(("two_way", "rows"), [(False, [5, 6, 7]), (True, [3, 4, 5, 6, 7])])
def test_a_reading_reaches_only_its_windows_and_earlier_rows_only_if_two_way(two_way, rows):
    model, (values, known) = random_model(two_way=two_way), random_rows(12)
    known[..., 0] = values[..., 0] = 0
    known[:, 5, 1] = 1
    before = np.array(model.estimate(values, known, None))
    values[:, 5, 1] += 1
    changed = before != np.array(model.estimate(values, known, None))
    assert np.flatnonzero(changed.any(axis=(0, 2))).tolist() == rows


def test_two_way_training_scores_the_fill_of_cells_that_it_hides():
    model, (values, known) = random_model(two_way=True), random_rows(2 * WINDOW - 1)
    hidden = np.zeros_like(known)
    known[:, WINDOW - 1] = hidden[:, WINDOW - 1] = 1
    shown = known - hidden
    fills = model.estimate(values * shown, shown, None)
    without = loss_of(model, values * shown, shown, 0 * hidden)
    added = loss_of(model, values, known, hidden) - without
    np.testing.assert_allclose(added, np.mean((fills - values)[:, WINDOW - 1] ** 2), rtol=1e-4)


def test_learns_to_beat_the_last_reading(trained, waves):
    truth, gappy = waves
    error = (trained.predict(gappy) - truth)[np.isnan(gappy)]
    assert error.std() < 0.6 * np.diff(truth, axis=0).std()


def test_the_attention_map_is_a_distribution_for_each_decoder_step(trained, waves):
    weights = trained.attention_map(waves[1])
    assert weights.shape == (WINDOW, WINDOW)
    assert trained.attention_labels() == (["t-2", "t-1", "t"],) * 2
    np.testing.assert_allclose(weights.sum(axis=1), 1, atol=1e-4)
    assert np.abs(weights.sum(axis=0) - 1).max() > 1e-3
    with pytest.raises(DataError, match="3 or more"):
        trained.attention_map(waves[1][:2])


def test_it_exports(trained, waves, tmp_path):
    export(trained, tmp_path / "model.onnx")
    exported, readings = OnnxModel(tmp_path / "model.onnx"), waves[1][None, :40]
    assert exported.metadata.method == "ratai-paper"
    np.testing.assert_allclose(exported.fill(readings)[0], trained.predict(readings), atol=1e-3)


def test_an_ablated_model_trains_keeps_its_options_and_exports(waves, tmp_path):
    model = RATAI(window=2, units=4, imputation_unit=False, attention=False)
    model.fit(waves[1], epochs=1, steps_per_epoch=2, verbose=0)
    copy = RATAI.from_config(model.get_config())
    copy.set_weights(model.get_weights())
    export(copy, tmp_path / "model.onnx")
    exported = OnnxModel(tmp_path / "model.onnx")
    for readings in (waves[1][None, :40], waves[0][None, :5]):  # the second has nothing to fill
        np.testing.assert_allclose(exported.fill(readings)[0], model.predict(readings), atol=1e-3)
    with pytest.raises(ModelError, match="attention=False"):
        copy.attention_map(waves[1])


@pytest.mark.parametrize("options", [{"window": 1}, {"units": 0}])
def test_refuses_impossible_sizes(options):
    with pytest.raises(DataError, match="RATAI needs"):
        RATAI(**options)
