"""The shipped graphs are what the recipe exports from today's Keras source."""

import shutil

import numpy as np
import pytest

from kerasimpute.core.gaps import interpolate
from kerasimpute.pretrained.graphs import (
    FEATURES,
    MODEL,
    NETWORK,
    SMOOTHER,
    load_network,
    run,
)
from kerasimpute.pretrained.recipe.__main__ import main
from kerasimpute.statistics.scaling import standardise


@pytest.fixture
def fit(trained):
    return trained("pretrained").table.arrays(lambda weight: np.asarray(weight.numpy()))


@pytest.fixture
def clock(training_table):
    return training_table.index.as_unit("s").asi8[:120].astype(float).reshape(3, 40)


def assert_same_graph(graph, folder, weights, **inputs):
    actual, shipped = (run(path, weights, **inputs) for path in (folder / graph.name, graph))
    assert list(actual) == list(shipped)
    for name, expected in shipped.items():
        np.testing.assert_allclose(
            actual[name], expected, rtol=0, atol=1e-4, equal_nan=False, err_msg=name
        )


def test_the_graphs_stage_exports_the_shipped_smoother_and_features(fit, probe, clock, tmp_path):
    main([str(tmp_path), "--stage", "graphs"])
    values = standardise(probe, fit.scaling)
    cells = np.flatnonzero(np.isnan(values)).astype("int32")
    assert_same_graph(FEATURES, tmp_path, fit, values=values, clock=clock, cells=cells)

    line, known = interpolate(values), np.isfinite(values).astype("float32")
    noise = np.random.default_rng(0).standard_normal(line.shape, "float32")
    assert_same_graph(
        SMOOTHER, tmp_path, fit.smoother, line=line, known=known, noise=noise, start=line
    )


def test_the_export_stage_exports_the_shipped_model(fit, probe, clock, tmp_path):
    shutil.copy(NETWORK, tmp_path)
    main([str(tmp_path), "--stage", "export"])
    assert_same_graph(MODEL, tmp_path, fit, readings=probe, clock=clock, **load_network())
