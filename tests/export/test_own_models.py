import keras
import numpy as np
import onnxruntime
import pytest
from keras import ops

from kerasimpute.errors import ModelError
from kerasimpute.layers import GASF, ImputationCell, TemporalAttention
from kerasimpute_export import export


class Squared(keras.layers.Layer):
    def call(self, x):
        return x * x


def run(path, **inputs):
    return onnxruntime.InferenceSession(path).run(None, inputs)


def model_of(function, shape=(None, 3)):
    x = keras.Input(shape, name="x")
    return keras.Model(x, function(x))


def test_a_model_of_our_layers_keeps_its_inputs_and_outputs(tmp_path):
    readings, query = keras.Input((None, 3), name="readings"), keras.Input((2,), name="query")
    cell = ImputationCell(keras.layers.LSTMCell(4))
    states = keras.layers.RNN(cell, return_sequences=True)(readings)
    context = TemporalAttention(4)(query, states)
    model = keras.Model({"readings": readings, "query": query}, [context, GASF()(states)])
    export(model, tmp_path / "own.onnx")
    rng = np.random.default_rng(0)
    inputs = {"readings": rng.random((4, 9, 3), "float32"), "query": rng.random((4, 2), "float32")}
    inputs["readings"][:, 2:5, 1] = np.nan
    for actual, expected in zip(run(tmp_path / "own.onnx", **inputs), model(inputs), strict=True):
        assert np.isfinite(actual).all()
        np.testing.assert_allclose(actual, expected, atol=1e-4)


def test_where_does_not_let_nan_through(tmp_path):
    export(model_of(lambda x: ops.where(ops.isfinite(x), x, 7.0)), tmp_path / "own.onnx")
    [output] = run(tmp_path / "own.onnx", x=np.float32([[[1, np.nan, 3]]]))
    assert output.tolist() == [[[1, 7, 3]]]


def test_a_sequential_model_exports_for_any_length(tmp_path):
    layers = [keras.layers.LSTM(2, return_sequences=True), keras.layers.Dropout(0.5)]
    model = keras.Sequential([keras.Input((None, 3), name="x"), *layers])
    export(model, tmp_path / "own.onnx")
    x = np.random.default_rng(0).random((5, 11, 3), np.float32)
    np.testing.assert_allclose(run(tmp_path / "own.onnx", x=x)[0], model(x), atol=1e-5)


def test_a_model_that_disagrees_leaves_the_earlier_file(tmp_path, monkeypatch):
    from kerasimpute_export import convert

    def convert_wrongly(traced):
        return right(traced).replace(b'"\x03Mul', b'"\x03Add')

    right, path = convert.convert, tmp_path / "own.onnx"
    monkeypatch.setattr(convert, "convert", convert_wrongly)
    path.write_text("earlier")
    with pytest.raises(ModelError, match="disagrees with Keras on `output`"):
        export(model_of(Squared()), path)
    assert path.read_text() == "earlier"
    assert list(tmp_path.iterdir()) == [path]


def test_an_operation_that_onnx_lacks_is_named(tmp_path, capfd):
    with pytest.raises(ModelError, match="Cholesky"):
        export(model_of(ops.cholesky, (3, 3)), tmp_path / "own.onnx")
    assert not list(tmp_path.iterdir())
    assert capfd.readouterr().err == ""


def test_a_sample_serves_a_model_that_random_input_does_not_fit(tmp_path):
    model = model_of(lambda x: ops.reshape(x, (-1, 7)), (None,))
    with pytest.raises(ModelError, match="`sample`"):
        export(model, tmp_path / "own.onnx")
    export(model, tmp_path / "own.onnx", sample=np.arange(14.0).reshape(1, 14))
    assert run(tmp_path / "own.onnx", x=np.ones((1, 21), np.float32))[0].shape == (3, 7)


def test_a_model_without_declared_inputs_is_refused(tmp_path):
    with pytest.raises(ModelError, match=r"keras\.Input"):
        export(keras.Sequential([keras.layers.Dense(1)]), tmp_path / "own.onnx")
