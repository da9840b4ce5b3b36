"""The commands on real models, some in processes of their own."""

import io
import shutil
import subprocess
import sys
import threading

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from kerasimpute.methods.loading import load_predictor
from kerasimpute_cli.main import main

COMMAND = [sys.executable, "-m", "kerasimpute_cli"]


def run(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)))


def test_impute_learns_a_slow_sine_with_nothing_but_its_summary_on_stderr():
    sine = np.sin(np.arange(600) / 30)
    text = pd.DataFrame({"time": range(600), "a": sine}).drop(range(325, 335)).to_csv(index=False)
    command = [*COMMAND, "impute", "-", "-o", "-"]
    done = subprocess.run(command, input=text, capture_output=True, text=True)
    headings = [line.split()[0] for line in done.stderr.splitlines() if not line.startswith("  ")]
    assert headings == ["Read", "Fitted", "Filled"], done.stderr
    for said in ("hidden cells", "for linear interpolation", "Filled 10 cells"):
        assert said in done.stderr
    filled = pd.read_csv(io.StringIO(done.stdout))["a"]
    assert np.abs(filled - sine).max(skipna=False) < 0.02


def test_train_passes_its_options_on_and_saves(training_csv, trained, tmp_path, monkeypatch):
    model, given = trained("ratai"), {}
    monkeypatch.setattr(model, "metadata", model.metadata)  # training adds the profiles

    def fit(panel, options, **arguments):
        given.update(vars(options), **arguments)
        return model

    monkeypatch.setattr("kerasimpute.methods.networks.fit_network", fit)
    options = ["--method=ratai", "--seed=7", "--effort=2", "--bounds=rain=0:50"]
    result = run("train", training_csv, "-o", tmp_path / "m.keras", *options)
    assert "angles: direction" in result.stderr
    assert [given[name] for name in ("model", "seed", "effort")] == ["ResidualRATAI", 7, 2]
    assert given["limits"][2].high == 50
    assert load_predictor(tmp_path / "m.keras").metadata == model.metadata


def test_export(ratai_keras, trained, tmp_path):
    assert run("export", ratai_keras, "-o", tmp_path / "m.onnx").exit_code == 0
    assert load_predictor(tmp_path / "m.onnx").metadata == trained("ratai").metadata


@pytest.mark.parametrize(
    ("command", "output", "message"),
    [
        ("train", "m.h5", ".keras or .onnx"),
        ("train", "no/m.onnx", "cannot write"),
        ("export", "m.onnx", ".keras file"),
    ],
)
def test_a_bad_name_is_refused_at_once(training_csv, tmp_path, command, output, message):
    result = run(command, training_csv, "-o", tmp_path / output)
    assert result.exit_code in (1, 2)
    assert message in result.stderr
    assert "Read" not in result.stderr


def test_the_demo_overwrites_no_file_of_the_users(training_csv, tmp_path):
    shutil.copy(training_csv, tmp_path / "weather.csv")
    assert "choose another folder" in run("demo", "-o", tmp_path).stderr
    assert (tmp_path / "weather.csv").read_bytes() == training_csv.read_bytes()


def test_an_onnx_model_fills_without_heavy_imports(training_csv, bridge_onnx, tmp_path):
    script = """
import sys
from kerasimpute_cli.main import main
main(sys.argv[1:], standalone_mode=False)
assert not {"keras", "tensorflow", "sklearn", "scipy", "matplotlib", "dask"} & set(sys.modules)
"""
    arguments = ["impute", training_csv, "--model", bridge_onnx, "-o", tmp_path / "out.csv"]
    subprocess.run([sys.executable, "-c", script, *arguments], check=True)
    assert pd.read_csv(tmp_path / "out.csv").notna().all(axis=None)


def test_a_stream_answers_each_row_before_the_next_is_sent(training_csv, ratai_onnx):
    header, *lines = training_csv.read_text().splitlines(keepends=True)[:12]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(
        [*COMMAND, "impute", "--stream", "--model", ratai_onnx], text=True, bufsize=1, **pipes
    ) as live:
        watchdog = threading.Timer(120, live.kill)
        watchdog.start()
        try:
            assert "no delay" in live.stderr.readline()
            live.stdin.write(header)
            for line in lines:
                live.stdin.write(line)
                assert line != lines[0] or live.stdout.readline() == header
                cells = zip(
                    line.strip().split(","), live.stdout.readline().strip().split(","), strict=True
                )
                assert all(filled and given in ("", filled) for given, filled in cells)
            assert "Filled" in live.communicate()[1]
            assert live.returncode == 0
        finally:
            watchdog.cancel()
