import json
import subprocess
import sys
import zipfile

import keras
import pytest

from kerasimpute.api.saving import save_predictor
from kerasimpute.core.backend import require_tensorflow
from kerasimpute.errors import MissingDependencyError, ModelError
from kerasimpute.methods.loading import load_keras_model, load_predictor


def python(code, *arguments):
    command = [sys.executable, "-c", code, *arguments]
    return subprocess.run(command, capture_output=True, text=True, check=True)


def rewritten(source, folder, change):
    """A copy of a `.keras` file, after `change` has edited its config."""
    path = folder / "changed.keras"
    with zipfile.ZipFile(source) as old, zipfile.ZipFile(path, "w") as new:
        for name in old.namelist():
            content = old.read(name)
            if name == "config.json":
                change(config := json.loads(content))
                content = json.dumps(config)
            new.writestr(name, content)
    return path


def test_a_fresh_process_opens_a_keras_file_in_silence(ratai_keras):
    code = "import sys, kerasimpute; print(kerasimpute.load(sys.argv[1]).model_.metadata.method)"
    done = python(code, ratai_keras)
    assert (done.stdout, done.stderr) == ("ratai\n", "")


def test_an_onnx_file_imports_nothing_heavy(ratai_onnx):
    code = (
        "import sys, kerasimpute.methods.loading as l; l.load_predictor(sys.argv[1]); "
        "print(*sys.modules)"
    )
    imported = set(python(code, ratai_onnx).stdout.split())
    assert "onnxruntime" in imported
    assert not imported & {"keras", "tensorflow", "onnx", "sklearn", "scipy", "matplotlib"}


def test_both_formats_carry_the_same_metadata(ratai_keras, ratai_onnx):
    assert load_predictor(ratai_keras).metadata == load_predictor(ratai_onnx).metadata


def test_an_onnx_model_is_saved_as_it_came_and_never_as_keras(ratai_onnx, tmp_path):
    model = load_predictor(ratai_onnx)
    save_predictor(model, tmp_path / "copy.onnx")
    assert (tmp_path / "copy.onnx").read_bytes() == ratai_onnx.read_bytes()
    with pytest.raises(ModelError, match=r"only be saved as \.onnx"):
        save_predictor(model, tmp_path / "copy.keras")


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("model.pickle", b"", r"must end in \.keras or \.onnx"),
        ("model.keras", None, "No such file"),
        ("model.onnx", None, "No such file"),
        ("model.keras", b"time,value\n", "damaged or not a Keras model"),
        ("model.onnx", b"time,value\n", "not an ONNX model"),
        ("model.onnx", b"", "not an ONNX model"),
    ],
)
def test_a_file_that_is_no_model_is_named(tmp_path, capfd, name, content, message):
    if content is not None:
        (tmp_path / name).write_bytes(content)
    with pytest.raises(ModelError, match=f"{name}.*{message}"):
        load_predictor(tmp_path / name)
    assert capfd.readouterr() == ("", "")


def test_a_changed_weight_in_a_keras_file_is_noticed(ratai_keras, tmp_path):
    content = bytearray(ratai_keras.read_bytes())
    content[len(content) // 2] ^= 1
    (tmp_path / "model.keras").write_bytes(content)
    with pytest.raises(ModelError, match="damaged"):
        load_predictor(tmp_path / "model.keras")


def test_a_newer_keras_file_asks_for_an_upgrade(ratai_keras, tmp_path):
    def change(config):
        config["config"]["card"]["format_version"] = "99"

    with pytest.raises(ModelError, match="upgrade kerasimpute"):
        load_predictor(rewritten(ratai_keras, tmp_path, change))


def test_someone_elses_keras_model_can_be_exported_but_does_not_fill(tmp_path):
    keras.Sequential([keras.Input((3,)), keras.layers.Dense(2)]).save(tmp_path / "own.keras")
    assert load_keras_model(tmp_path / "own.keras").output_shape == (None, 2)
    with pytest.raises(ModelError, match="not a kerasimpute model"):
        load_predictor(tmp_path / "own.keras")


def test_a_lambda_layer_is_refused(tmp_path):
    layers = [keras.Input((3,)), keras.layers.Lambda(keras.activations.relu)]
    keras.Sequential(layers).save(tmp_path / "own.keras")
    with pytest.raises(ModelError, match="would run code"):
        load_keras_model(tmp_path / "own.keras")


def test_a_module_that_the_file_names_is_not_imported(ratai_keras, tmp_path, monkeypatch):
    (tmp_path / "keras_hub.py").touch()  # a name that Keras' safe mode would import
    monkeypatch.syspath_prepend(tmp_path)

    def change(config):
        config.update(module="keras_hub", class_name="Model", registered_name="Model")

    with pytest.raises(ModelError, match="would run code"):
        load_predictor(rewritten(ratai_keras, tmp_path, change))
    assert "keras_hub" not in sys.modules


def test_without_tensorflow_the_error_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "tensorflow", None)
    monkeypatch.setitem(sys.modules, "keras", None)
    with pytest.raises(MissingDependencyError, match="pip install tensorflow"):
        require_tensorflow()
