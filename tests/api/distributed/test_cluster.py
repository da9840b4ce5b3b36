import os
import sys

import dask.dataframe as dd
import pandas as pd
import pytest
from click.testing import CliRunner
from dask.distributed import Client, LocalCluster

import kerasimpute
from kerasimpute.methods.runtime import OnnxModel
from kerasimpute_cli.main import main


@pytest.fixture(scope="module")
def client():
    settings = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": None}
    with LocalCluster(host="127.0.0.1", **settings) as cluster, Client(cluster) as client:
        yield client


@pytest.fixture(scope="module")
def long_table(training_table):
    """Three windows long, with a gap through several partitions."""
    table = pd.concat([training_table] * 32, ignore_index=True)
    table.loc[9000:26_000, "temperature"] = float("nan")
    return table.assign(time=pd.date_range("2020", periods=len(table), freq="h"))


@pytest.fixture(scope="module")
def expected(bridge_onnx, long_table):
    return kerasimpute.load(bridge_onnx).transform(long_table)


def test_a_folder_is_filled_by_workers_without_tensorflow(
    client, bridge_onnx, long_table, expected, tmp_path
):
    dd.from_pandas(long_table, 5).to_parquet(tmp_path / "in", write_index=False)
    arguments = [tmp_path / "in", "-o", tmp_path / "out", "--model", bridge_onnx]
    arguments += ["--scheduler", client.scheduler.address]
    result = CliRunner().invoke(main, ["impute", *map(str, arguments)])
    assert result.exit_code == 0, result.stderr
    pd.testing.assert_frame_equal(pd.read_parquet(tmp_path / "out"), expected, check_exact=True)
    loaded = set().union(*client.run(lambda: set(sys.modules)).values())
    assert "onnxruntime" in loaded
    assert not loaded & {"keras", "tensorflow"}


def test_a_worker_may_die_on_the_way(client, bridge_onnx, long_table, expected, tmp_path):
    content, grave = bridge_onnx.read_bytes(), tmp_path / "died"

    class KillsItsFirstWorker:
        metadata = OnnxModel(content).metadata
        owner = os.getpid()
        learns = True

        def infer(self, readings, clock=None):
            if os.getpid() != self.owner and not grave.exists():
                grave.touch()
                os._exit(1)
            return OnnxModel(content).infer(readings, clock)

    imputer = kerasimpute.load(bridge_onnx)
    imputer.model_ = KillsItsFirstWorker()
    filled = imputer.transform(dd.from_pandas(long_table, 5)).compute()
    assert grave.exists()
    pd.testing.assert_frame_equal(filled, expected, check_exact=True)
