import shutil

import numpy as np
import pytest

from kerasimpute.pretrained.graphs import FEATURES, SMOOTHER
from kerasimpute.pretrained.recipe import examples, tables, training
from kerasimpute.pretrained.recipe.gaps import synthetic_gaps
from kerasimpute.pretrained.recipe.random import Random


@pytest.fixture(autouse=True)
def small_tables(monkeypatch):
    monkeypatch.setattr(tables, "MOST_CELLS", 4000)


@pytest.mark.parametrize("seed", range(20))
def test_a_seed_gives_one_finite_table(seed):
    table = tables.synthetic_table(Random(seed))
    assert np.isfinite(table.values).all()
    assert table.edges[-1] == len(table.values)
    assert synthetic_gaps(Random(seed), table).shape == table.values.shape
    np.testing.assert_array_equal(table.values, tables.synthetic_table(Random(seed)).values)


def test_shards_are_written_once_and_teach_the_network(tmp_path, monkeypatch):
    monkeypatch.setattr(examples, "TABLES_A_SHARD", 4)
    monkeypatch.setattr(training, "SLICE", 32)
    monkeypatch.setattr(training, "EPOCHS", 2)
    for graph in (SMOOTHER, FEATURES):
        shutil.copy(graph, tmp_path)
    paths = [examples.shard_path(tmp_path, number) for number in range(2)]
    for number in range(2):
        examples.write_shard(tmp_path, number)
    written = paths[0].stat().st_mtime_ns
    examples.write_shard(tmp_path, 0)
    assert paths[0].stat().st_mtime_ns == written
    assert np.isfinite(np.load(paths[0])["targets"]).all()

    head = training.train(paths, 2, tmp_path / "backup").head.kernel.numpy()
    assert np.isfinite(head).all() and head.any()
