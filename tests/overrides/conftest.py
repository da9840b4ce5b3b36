import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from kerasimpute_cli.main import main


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def river():
    """Two related hourly readings with no gaps."""
    rng, times = np.random.default_rng(0), pd.date_range("2024-03-01", periods=240, freq="h")
    level = 20 + np.convolve(rng.normal(size=259), np.hanning(20), "valid") / 2
    flow = 3 * level + rng.normal(0, 0.3, 240)
    return pd.DataFrame({"time": times, "level": level.round(2), "flow": flow.round(2)})


@pytest.fixture
def command():
    def run(*arguments, status=0):
        done = CliRunner().invoke(main, list(map(str, arguments)))
        assert done.exit_code == status, done.stderr
        return done.stderr

    return run
