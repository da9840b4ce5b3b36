import numpy as np
import pandas as pd
import pytest

from kerasimpute.core.rules import Rules
from kerasimpute.draws import simulation
from kerasimpute.draws.innovations import SharedErrors, innovations
from kerasimpute.draws.sampler import _combinations
from kerasimpute.methods.fitting import learn
from kerasimpute.pipeline.filler import Filler
from kerasimpute.pipeline.transform import Transform
from kerasimpute.pipeline.windows import Window
from kerasimpute.tables import ReadOptions, read_table

MEMORY, STEPS = 0.8, np.array([[4, 12], [12, 100]])  # the steps' covariance: a correlation of 0.6


@pytest.fixture
def process(rng):
    values = rng.multivariate_normal([0, 0], STEPS, 6000)
    for row in range(1, len(values)):
        values[row] += MEMORY * values[row - 1]
    return values


def simulated(values, ensembles):
    """`[cell, member]` errors, a column after another."""
    panel = read_table(pd.DataFrame(values, columns=["a", "b"]), ReadOptions()).panel
    filler = Filler(learn(panel, "linear", Rules()), Rules(), panel.columns, panel.step)
    simulator = simulation.Simulator(panel, filler, 0, None)
    transform = Transform(filler.columns, Window.whole(*values.shape), values[None], None)
    found = [simulator.ensemble(transform, [0], number) for number in range(ensembles)]
    return np.hstack([one.quick * one.deviation[:, None] for one in found])


def test_simulated_errors_have_the_conditional_covariance_of_the_process(process):
    process[3000:3008, 0] = process[3004:3014, 1] = np.nan
    rows, empty = np.arange(40), np.isnan(process[2990:3030]).T.ravel()
    joint = np.kron(STEPS, MEMORY ** abs(rows - rows[:, None]) / (1 - MEMORY**2))
    exact = np.linalg.inv(np.linalg.inv(joint)[empty][:, empty])
    units = np.sqrt(np.outer(np.diag(exact), np.diag(exact)))
    assert np.cov(simulated(process, 40)) / units == pytest.approx(exact / units, abs=0.1)


def test_rows_far_from_a_gap_change_nothing(process, monkeypatch):
    process[1000:1030] = process[1033, 0] = process[4000:4020, 1] = np.nan
    monkeypatch.setattr(simulation, "ENSEMBLE_CELLS", 0)
    errors = simulated(process, 1)
    monkeypatch.setattr(simulation.Simulator, "_near_gaps", lambda *_: np.arange(len(process)))
    assert simulated(process, 1) == pytest.approx(errors, abs=0.01)


def test_noise_depends_on_the_row_alone():
    whole = innovations([7], np.arange(400).reshape(2, 200), 3, "ab", np.arange(2), None)
    part = innovations([7], np.arange(260, 330)[None], 3, "ab", np.arange(2), None)
    np.testing.assert_array_equal(part[:, 0], whole[:, 1, 60:130])


@pytest.mark.parametrize(
    ("order", "shares"), [([0, 1, 2], [0.7, 0, 0.2]), ([2, 1, 0], [0.2, 0, 0.7])]
)
def test_series_share_the_stated_part_of_their_noise_at_the_same_time(order, shares):
    rows = np.arange(1000).reshape(2, 500)
    shared = SharedErrors({"a": 0, "driver": 0}, rows.ravel() % 500, np.tile([0.7, 0.2], (1000, 1)))
    noise = innovations([0], rows, 200, ["a", "b", "driver"], np.array(order), shared)
    expected = np.eye(6) + np.kron(np.diag(shares), 1 - np.eye(2))
    assert np.cov(noise.transpose(3, 1, 0, 2).reshape(6, -1)) == pytest.approx(expected, abs=0.02)


@pytest.mark.parametrize("members", [5, 25])
def test_draws_have_the_covariance_of_their_ensemble(rng, members):
    weights = _combinations(members, rng)
    assert np.linalg.norm(weights, axis=0) == pytest.approx(1, abs=1e-5)
    assert weights @ weights.T / 25 == pytest.approx(np.eye(members) / members, abs=1e-5)
