"""The two examples in docs/onnx.md give what kerasimpute gives."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import kerasimpute
from kerasimpute.methods.runtime import OnnxModel

PAGE = Path(__file__).parents[2] / "docs/onnx.md"
JAVASCRIPT = Path(__file__).with_name("javascript")


@pytest.fixture(scope="session")
def pretrained_onnx(training_table, tmp_path_factory):
    path = tmp_path_factory.mktemp("models") / "pretrained.onnx"
    kerasimpute.Imputer().fit(training_table).save(path)
    return path


@pytest.fixture(params=["pretrained_onnx", "bridge_onnx", "ratai_onnx"])
def readings(request, tmp_path, monkeypatch):
    """A gappy table, in a working folder that holds the files that the examples read."""
    monkeypatch.chdir(tmp_path)
    model = OnnxModel(shutil.copy(request.getfixturevalue(request.param), "model.onnx"))
    rng, shape = np.random.default_rng(0), (60, len(model.metadata.columns))
    [level], [spread] = model.fill(np.full((1, *shape), np.nan))
    values = level + spread * rng.random(shape) / 4
    table = pd.DataFrame(values, columns=model.metadata.columns).mask(rng.random(shape) < 0.3)
    table.iloc[:, ::-1].to_csv("readings.csv", index=False)
    table.to_json("readings.json", orient="values", double_precision=15)
    return table


@pytest.fixture(scope="session")
def node_modules():
    if not (JAVASCRIPT / "node_modules/onnxruntime-web").exists():
        npm = shutil.which("npm")
        if not npm or subprocess.run([npm, "ci"], cwd=JAVASCRIPT).returncode:
            stop = pytest.fail if os.environ.get("CI") else pytest.skip
            stop("this needs Node.js, and npm to install onnxruntime-web")
    return JAVASCRIPT / "node_modules"


def output_of(*command):
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    return json.loads(done.stdout)


def assert_close(actual, readings):
    [expected], _ = kerasimpute.load("model.onnx").model_.fill(readings.to_numpy()[None])
    errors = np.abs(np.array(actual) - expected) / readings.std().to_numpy()
    assert errors.max() < 0.02


def test_python_with_only_onnxruntime_and_numpy(readings, code_blocks):
    others = "import sys; sys.modules.update(kerasimpute=None, pandas=None, onnx=None)\n"
    result = output_of(sys.executable, "-c", others + dict(code_blocks(PAGE))["python"])
    assert_close(result["filled"], readings)
    widths = np.subtract(result["upper"], result["lower"])
    np.testing.assert_array_equal(widths > 0, readings.isna())


def test_javascript_on_onnxruntime_web(readings, code_blocks, node_modules):
    Path("node_modules").symlink_to(node_modules)
    Path("fill.mjs").write_text(dict(code_blocks(PAGE))["js"])
    assert_close(output_of("node", "fill.mjs"), readings)
