"""A user's own network, from the example in the manual to the command line."""

import json
import re
from pathlib import Path

import keras
import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import kerasimpute
from kerasimpute.errors import ModelError
from kerasimpute.models import Custom
from kerasimpute_cli.main import main

PAGE = Path(__file__).parents[2] / "docs/layers.md"


def run(*arguments):
    result = CliRunner().invoke(main, list(map(str, arguments)))
    assert result.exit_code == 0, result.output
    return result.stdout


def convolutional(channels):
    values, mask = keras.Input((None, channels)), keras.Input((None, channels))
    hidden = keras.layers.Conv1D(8, 3, padding="causal")(keras.layers.concatenate([values, mask]))
    return keras.Model([values, mask], keras.layers.Dense(channels)(hidden))


def test_the_manuals_network_goes_the_whole_way(
    training_table, complete_table, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(Custom, "epochs", 2)
    training_table.assign(origin="A").to_csv("weather.csv")
    exec(re.search(r"```python\n(.*?)```", PAGE.read_text("utf-8"), re.S)[1], {})
    run("export", "own.keras", "-o", "own.onnx")

    # Pressure follows temperature, which only a network that has learnt can use.
    gaps = np.arange(len(complete_table)) % 60 > 47
    gappy = complete_table.assign(temperature=complete_table["temperature"].mask(gaps))
    gappy.to_csv("new.csv")
    fills = []
    for model in ("own.keras", "own.onnx"):
        run("impute", "new.csv", "--model", model, "-o", f"{model}.csv")
        fills.append(pd.read_csv(f"{model}.csv")["temperature"].to_numpy())
        assert "custom" in json.dumps(
            json.loads(run("evaluate", "new.csv", "--model", model, "--json"))
        )
    np.testing.assert_allclose(*fills, atol=1e-3)
    ours, line = (
        np.linalg.norm(filled - complete_table["temperature"])
        for filled in (fills[0], gappy["temperature"].interpolate())
    )
    assert ours < line / 2


def test_an_imputer_trains_a_copy_of_a_network_with_a_mask(training_table, monkeypatch):
    monkeypatch.setattr(Custom, "epochs", 1)
    network, table = convolutional(2), training_table[["temperature", "pressure"]]
    before = network.get_weights()
    imputer = kerasimpute.Imputer(network).fit(table)
    assert imputer.transform(table).notna().all(axis=None)
    np.testing.assert_equal(network.get_weights(), before)
    assert (imputer.model_.network.get_weights()[0] != before[0]).all()


@pytest.mark.parametrize(
    ("shape", "units", "message"),
    [
        ((None, 3), 3, r"keras\.Input\(\(None, 2\)\)"),
        ((24, 2), 2, r"it takes \[\(24, 2\)\]"),
        ((None, 2), 1, r"returns \[\(None, 1\)\]"),
        ((None, 2), 2, "returns NaN"),
    ],
)
def test_an_unfit_network_is_refused_before_training(shape, units, message):
    model = Custom(keras.Sequential([keras.Input(shape), keras.layers.Dense(units)]))
    for _ in range(2):
        with pytest.raises(ModelError, match=message):
            model.fit(np.random.default_rng(0).normal(size=(100, 2)))
