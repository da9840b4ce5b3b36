import keras
import numpy as np
import pytest

from kerasimpute import Imputer, ModelError
from kerasimpute.layers.smoother.gaussian_smoother import smooth
from kerasimpute.layers.time_ops import gap_edges
from kerasimpute.methods.runtime import OnnxModel
from kerasimpute.models import Pretrained
from kerasimpute.pretrained.examples import Examples
from kerasimpute.pretrained.graphs import FEATURES, load_network, run, solve
from kerasimpute.pretrained.keras.features import FEATURE_NAMES, OFFSET_NAMES, Describer
from kerasimpute.pretrained.keras.fine_tuning import fine_tune
from kerasimpute.pretrained.keras.network import FillMixer, trainable
from kerasimpute.statistics.scaling import standardise


@pytest.fixture
def inputs(training_table):
    clock = training_table.index.as_unit("s").asi8.astype(float)
    return training_table.to_numpy()[None, :200], clock[None, :200]


def test_the_shipped_model_is_the_export_of_this_code(trained, inputs):
    model = trained("pretrained")
    in_keras = model.compute_outputs(*map(keras.ops.convert_to_tensor, inputs))
    for name, shipped in model.infer(*inputs).items():
        assert np.abs((in_keras[name] - shipped) / np.nanstd(inputs[0], axis=1)).max() < 2e-3


def test_so_are_the_shipped_smoother_and_features(trained, inputs):
    fit = trained("pretrained").table.arrays(keras.ops.copy)
    arrays = keras.tree.map_structure(lambda tensor: np.asarray(tensor.numpy()), fit)
    values = standardise(inputs[0], arrays.scaling)
    known = np.isfinite(values).astype("float32")
    edges = gap_edges(known)
    line = np.asarray(edges.interpolate(np.nan_to_num(values)))
    given = {"line": line, "known": known, "noise": np.sin(line * 99), "start": line}
    np.testing.assert_allclose(
        solve(arrays.smoother, **given), smooth(fit.smoother, **given)[0], atol=2e-3
    )
    cells = np.flatnonzero(np.isnan(values)).astype("int32")
    seen = Describer(fit, line, known, edges, keras.ops.array(inputs[1])).describe(
        keras.ops.array(cells)
    )
    shipped = run(FEATURES, arrays, values=values, clock=inputs[1], cells=cells)
    assert np.abs(shipped["features"] - seen.features).mean() < 1e-3
    assert shipped["features"].shape == (len(set(FEATURE_NAMES)), len(cells))


def test_an_imputers_model_is_a_keras_model_that_fills_alike(training_table, inputs, tmp_path):
    imputer = Imputer().fit(training_table)
    before = imputer.transform(training_table)
    imputer.save(tmp_path / "model.onnx")
    model = imputer.model_
    assert isinstance(model, keras.Model)
    assert model.metadata == imputer.metadata_
    assert imputer.transform(training_table).equals(before)

    # Only a call runs the Keras layers. `predict` and `transform` run on onnxruntime.
    difference = model(*inputs) - OnnxModel(tmp_path / "model.onnx").fill(*inputs)[0]
    assert np.abs(difference / np.nanstd(inputs[0], axis=1)).max() < 2e-3


@pytest.mark.parametrize("policy", ["mixed_float16", "float64"])
def test_a_global_policy_changes_nothing_in_keras(policy, trained, saved, inputs, request):
    expected = trained("pretrained")(inputs[0])
    request.addfinalizer(lambda: keras.config.set_dtype_policy("float32"))
    keras.config.set_dtype_policy(policy)
    np.testing.assert_array_equal(
        keras.saving.load_model(saved("pretrained.keras"))(inputs[0]), expected
    )


def test_a_fitted_model_refuses_other_data(trained, training_table):
    with pytest.raises(ModelError, match="fitted already"):
        trained("pretrained").fit(training_table.to_numpy())


def test_effort_teaches_the_network_a_pattern_of_the_tables_own():
    # Ramps that drop to zero after 5 to 11 rows: no linear fit can follow them.
    rng = np.random.default_rng(0)
    ramps = np.concatenate([np.arange(rows) for rows in rng.integers(5, 12, 4000)])[:4000]
    truth = ramps[:, None] + rng.normal(0, 0.02, (4000, 1))
    gappy = np.where(rng.random(truth.shape) < 0.2, np.nan, truth)
    errors = []
    for model in (Pretrained(effort=1.25), Pretrained()):
        model.fit(gappy[:2000])
        errors.append(np.linalg.norm(model.predict(gappy[2000:]) - truth[2000:]))
    assert errors[0] < 0.8 * errors[1]


def test_effort_does_no_harm_on_an_ordinary_table(training_table, complete_table):
    tuned, plain = Pretrained(effort=1.25), Pretrained()
    truth = complete_table.to_numpy()[:, :3]
    gappy = np.where(np.random.default_rng(0).random(truth.shape) < 0.2, np.nan, truth)
    errors = []
    for model in (tuned, plain):
        model.fit(training_table.to_numpy()[:, :3])
        errors.append(np.linalg.norm((model.predict(gappy) - truth) / truth.std(axis=0)))
    assert errors[0] < 1.03 * errors[1]


def test_fine_tuning_is_kept_only_where_held_out_cells_gain(request):
    request.addfinalizer(lambda: keras.config.set_dtype_policy("float32"))
    keras.config.set_dtype_policy("mixed_float16")  # which must not reach it

    def examples(target):
        features, offsets = (
            np.zeros((64, len(n)), "float16") for n in (FEATURE_NAMES, OFFSET_NAMES)
        )
        return Examples(features, offsets, np.tile(np.float32([target, 1, 1]), (64, 1)))

    network = load_network()
    assert fine_tune(network, [examples(3)], examples(-3), seed=0, effort=0.25) is network
    tuned, again = (fine_tune(network, [examples(3)], examples(3), 0, 0.25) for _ in range(2))
    np.testing.assert_equal(tuned, again)  # the seed fixes the noise too

    def error(weights):
        mixer = FillMixer(dtype="float32")
        mixer.build()
        mixer.set_weights(list(weights.values()))
        return abs(float(trainable(mixer)(list(examples(3)[:2]))[0, 0]) - 3)

    assert error(tuned) < 0.99 * error(network)
