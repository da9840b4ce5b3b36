import os
import socket
import sys
from functools import partial

import dask.dataframe as dd
import pandas as pd
import pytest
from click.testing import CliRunner
from dask.distributed import Client, LocalCluster, get_task_stream

import kerasimpute
from kerasimpute.api import cluster
from kerasimpute.errors import MissingDependencyError
from kerasimpute.methods.runtime import OnnxModel
from kerasimpute_cli.main import main


@pytest.fixture(scope="module")
def client():
    settings = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": None}
    with LocalCluster(host="127.0.0.1", **settings) as local, Client(local) as client:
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
    assert Client.current() is client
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


def test_the_default_model_fills_on_workers_and_the_result_stays_valid(client, training_table):
    imputer = kerasimpute.Imputer(flags=True).fit(training_table)
    with get_task_stream(client) as stream:
        lazy = imputer.transform(dd.from_pandas(training_table, 3))
    assert any("fill_window" in str(task["key"]) for task in stream.data)
    expected = imputer.transform(training_table)
    del imputer
    for scheduler in (client, "synchronous"):
        pd.testing.assert_frame_equal(lazy.compute(scheduler=scheduler), expected, check_exact=True)


def test_items_keep_their_order_few_are_in_flight_and_the_model_is_sent_once(client):
    sent, taken, owner = [], [], os.getpid()

    class Model:
        def __reduce__(self):
            sent.extend([1] * (os.getpid() == owner))
            return partial, (pow, 2)

    def items():
        for item in range(20):
            taken.append(item)
            yield item

    with cluster.cluster(client.scheduler.address) as mapper:
        for at, result in enumerate(mapper(Model(), items())):
            assert result == 2**at
            assert len(taken) - at <= 2 * cluster.TASKS_PER_THREAD
        opened = mapper.args[0]
    assert (at, sent) == (19, [1])
    assert (opened.status, client.status) == ("closed", "running")


def test_an_address_where_no_scheduler_answers_is_a_plain_error(monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 0.2)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        port = closed.getsockname()[1]
        for address in (f"tcp://127.0.0.1:{port}", f"nonsense://127.0.0.1:{port}"):
            refused = pytest.raises(kerasimpute.DataError, match="no Dask scheduler answers at")
            with refused, cluster.cluster(address):
                pass


def test_without_dask_the_error_names_the_extra(client, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    refused = pytest.raises(MissingDependencyError, match=r"kerasimpute\[dask\]")
    with refused, cluster.cluster(client.scheduler.address):
        pass
