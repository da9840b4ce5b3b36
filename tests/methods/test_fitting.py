import math

import numpy as np
import pytest

from kerasimpute.core.limits import Limits
from kerasimpute.core.panel import Panel
from kerasimpute.core.rules import Rules
from kerasimpute.errors import DataError
from kerasimpute.methods.baselines import fit_baseline
from kerasimpute.methods.fitting import learn


def panel_of(values, edges=None, clock=None):
    edges = np.array(edges or [0, len(values)])
    return Panel(
        tuple("abc"[: values.shape[1]]), values, edges, range(len(edges) - 1), clock, "PT1H"
    )


class Record(dict):
    pass


@pytest.fixture
def training(monkeypatch):
    """Makes `learn` return what it would have trained on."""

    def record(panel, options, model):
        clocks = None if panel.clock is None else panel.split(panel.clock)
        given = {"series": panel.split(panel.values), "clocks": clocks, "model": model}
        made = Record(vars(panel) | vars(options) | given)
        made.metadata = fit_baseline(panel, options, "mean").metadata
        return made

    monkeypatch.setattr("kerasimpute.methods.networks.fit_network", record)


def test_too_few_rows_are_interpolated(training):
    values = np.arange(32, dtype=float)[:, None]
    assert learn(panel_of(values), "ratai", Rules())["model"] == "ResidualRATAI"
    values[3] = np.nan
    assert learn(panel_of(values), "ratai", Rules()).metadata.method == "linear"
    assert learn(panel_of(values), "ratai", Rules(), always_train=True)["model"] == "ResidualRATAI"


def test_training_gets_each_series_and_limits_but_no_empty_column(training):
    values = np.column_stack([np.arange(50.0, 0, -1), np.full(50, np.nan), np.arange(50.0)])
    rules = Rules(bounds={"a": (None, 60)}, circular=("c",))
    given = learn(panel_of(values, [0, 20, 50], np.arange(50.0)), "bridge", rules, seed=3, effort=2)
    assert [one.shape for one in given["series"]] == [(20, 2), (30, 2)]
    assert [clock[0] for clock in given["clocks"]] == [0, 20]
    assert given["limits"] == (Limits(0, 60, stated=True), Limits(0, 360, circular=True))
    assert [given[name] for name in ("columns", "step", "seed", "effort")] == [
        ("a", "c"),
        "PT1H",
        3,
        2,
    ]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"method": "magic"}, "no method 'magic'.*bridge.*linear"),
        ({"effort": math.nan}, "effort="),
        ({"seed": -1}, "seed="),
        ({"seed": 0.5}, "seed="),
        ({"rules": Rules(circular=("z",))}, "circular= names 'z'"),
        ({"rules": Rules(bounds={"z": (0, 1)})}, "bounds= names 'z'"),
        ({"panel": panel_of(np.full((3, 1), np.nan))}, "every cell is empty"),
    ],
)
def test_bad_settings_are_refused_before_training(settings, message):
    usual = {"panel": panel_of(np.ones((99, 1))), "method": "bridge", "rules": Rules()}
    with pytest.raises(DataError, match=message):
        learn(**usual | settings)
