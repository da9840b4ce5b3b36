import pickle
import subprocess
import sys

import numpy as np
import pytest

from kerasimpute.api.saving import save_predictor
from kerasimpute.core.gaps import interpolate
from kerasimpute.core.limits import Limits
from kerasimpute.core.panel import Panel
from kerasimpute.core.rules import Rules
from kerasimpute.core.training_options import TrainingOptions
from kerasimpute.methods.fitting import learn
from kerasimpute.methods.runtime import OnnxModel
from kerasimpute.pretrained.fitting import fit_pretrained
from kerasimpute.pretrained.graphs import FOLDER

HOUR = 3600.0


def fitted(readings, clock=None, edges=None, seed=0, context=()):
    edges = np.array([0, len(readings)] if edges is None else edges)
    columns = tuple(map(str, range(readings.shape[1])))
    panel = Panel(columns, readings, edges, range(len(edges) - 1), clock, context=context)
    return fit_pretrained(panel, TrainingOptions((Limits(),) * len(columns), seed))


def with_runs(truth, length, every):
    gappy = truth.copy()
    for at, column in enumerate(gappy.T):
        column[(np.arange(len(truth)) + (at + 1) * (length + 7)) % every < length] = np.nan
    return gappy


def beside_a_line(truth, gappy, clock=None):
    filled = fitted(gappy, clock).fill(gappy[None], None if clock is None else clock[None])[0][0]
    model, line = (np.sqrt(np.mean((x - truth) ** 2)) for x in (filled, interpolate(gappy)))
    return model / line


def drifting(rng, rows, length=30):
    return np.convolve(rng.normal(size=rows + length - 1), np.hanning(length), "valid") / 3


def test_it_learns_a_curved_relation():
    rng = np.random.default_rng(0)
    driver = drifting(rng, 3000)
    truth = np.column_stack([driver, driver**2]) + rng.normal(0, 0.02, (3000, 2))
    gappy = truth.copy()
    gappy[:, 1] = with_runs(truth, 40, 300)[:, 1]
    assert beside_a_line(truth, gappy) < 0.25


def test_it_follows_the_week_through_a_gap_of_two():
    rng, hours = np.random.default_rng(0), np.arange(24 * 7 * 20)
    working = (hours % 24 >= 8) & (hours % 24 < 18) & (hours // 24 % 7 < 5)
    truth = (working + rng.normal(0, 0.05, len(hours)))[:, None]
    assert beside_a_line(truth, with_runs(truth, 340, 1700), hours * HOUR) < 0.35


def test_it_is_no_worse_than_a_line_on_a_smooth_flow_with_floods():
    rng = np.random.default_rng(0)
    rain = (rng.random((6000, 3)) < 0.003) * rng.lognormal(0, 1, (6000, 3))
    hours = np.arange(600)
    response = hours**2 * np.exp(-hours / 4) / 9 + 0.2 * np.exp(-hours / 150) * (hours > 8)
    truth = np.column_stack([np.convolve(one, response)[:6000] for one in rain.T])
    assert beside_a_line(truth, with_runs(truth, 12, 70)) < 1.05


def test_many_short_series_share_their_course():
    rng = np.random.default_rng(0)
    truth = (drifting(rng, 60, 8) + rng.normal(0, 0.05, (40, 60))).reshape(-1, 1)
    gappy = with_runs(truth, 15, 83)
    model = fitted(gappy, edges=np.arange(0, 2401, 60))
    errors = model.fill(gappy.reshape(40, 60, 1))[0].ravel() - truth.ravel()
    assert np.sqrt(np.mean(errors[np.isnan(gappy.ravel())] ** 2)) < 0.6 * truth.std()


def test_the_reported_error_and_intervals_are_true_of_the_real_gaps():
    rng = np.random.default_rng(1)
    truth = drifting(rng, 8000)[:, None] + rng.normal(0, [0.1, 0.3, 1.0], (8000, 3))
    gappy = np.where(rng.random(truth.shape) < 0.15, np.nan, with_runs(truth, 30, 400))
    model, gaps = fitted(gappy), np.isnan(gappy)
    filled, spread = (part[0] for part in model.fill(gappy[None]))
    error = np.sqrt(np.mean(((filled - truth) / truth.std(axis=0))[gaps] ** 2))
    assert model.metadata.held_out.model == pytest.approx(error, rel=0.15)
    for level in (0.5, 0.9, 0.99):
        inside = np.abs(filled - truth) <= model.metadata.interval_factor(level) * spread
        assert inside[gaps].mean() == pytest.approx(level, abs=0.03)


@pytest.mark.parametrize("seed", range(24))
def test_whatever_a_line_can_fill_is_filled_near_its_readings(seed):
    rng = np.random.default_rng(seed)
    lengths = rng.choice([1, 2, 3, 5, 9, 40], rng.choice([1, 1, 3, 15]))
    rows, columns = lengths.sum() + 1, rng.choice([1, 2, 5, 40])
    truth = rng.normal(size=(rows, columns)).cumsum(axis=0) * 10.0 ** rng.integers(-6, 7)
    truth[:, rng.random(columns) < 0.2] = 7.0
    gappy = np.where(rng.random(truth.shape) < rng.choice([0.1, 0.5, 0.9]), np.nan, truth)
    gappy[0] = truth[0]
    clock = np.arange(rows) * rng.choice([1, HOUR, 3e7]) if seed % 2 else None
    model = fitted(gappy, clock, [0, *np.cumsum(lengths) + 1])
    filled, spread = model.fill(gappy[None], None if clock is None else clock[None])
    known = ~np.isnan(gappy)
    np.testing.assert_array_equal(filled[0][known], gappy[known])
    assert np.isfinite(spread).all()
    low, high = np.nanmin(gappy, axis=0), np.nanmax(gappy, axis=0)
    varies = high > low
    assert (np.abs(filled[0] - (low + high) / 2) <= 1.3 * (high - low))[:, varies].all()


def test_the_interval_holds_where_all_columns_are_out_though_the_fit_saw_only_points():
    rng = np.random.default_rng(0)
    truth = drifting(rng, 23_000, 20)[:, None] + rng.normal(0, 0.1, (23_000, 12))
    gappy = np.where(rng.random(truth.shape) < 0.3, np.nan, truth)
    model, outages = fitted(gappy[:3000]), np.arange(23_000) % 200 > 150
    gappy[outages] = np.nan
    filled, spread = (part[0] for part in model.fill(gappy[None]))
    covered = np.abs(filled - truth) <= spread * model.metadata.interval_factor(0.9)
    assert 0.85 < covered[outages].mean() < 0.96


@pytest.mark.parametrize(("related", "others"), [(2, 6), (6, 6), (24, 6)])
def test_the_interval_holds_where_like_sensors_fail_together_and_others_do_not(related, others):
    rng = np.random.default_rng(0)
    causes = np.repeat([drifting(rng, 23_000, 20) for _ in range(2)], [related, others], axis=0).T
    truth = causes + rng.normal(0, 0.1, causes.shape)
    gappy = np.where(rng.random(truth.shape) < 0.3, np.nan, truth)
    model, outages = fitted(gappy[:3000]), np.arange(23_000) % 200 > 150
    gappy[outages, :related] = np.nan
    filled, spread = (part[0] for part in model.fill(gappy[None]))
    covered = np.abs(filled - truth) <= spread * model.metadata.interval_factor(0.9)
    assert 0.85 < covered[outages, :related].mean() < 0.96


def test_an_absurd_reading_in_a_short_series_does_not_set_the_scale():
    readings = np.random.default_rng(0).normal(7.4, 0.05, (800, 1))
    readings[::3], readings[401] = np.nan, 735
    model = learn(Panel(("a",), readings, np.arange(0, 801, 8), range(100)), "pretrained", Rules())
    assert np.abs(model.fill(readings.reshape(100, 8, 1))[0].ravel()[::3] - 7.4).max() < 0.15


def test_the_reported_error_is_that_of_the_columns_to_fill():
    rng = np.random.default_rng(0)
    readings = np.column_stack([rng.normal(size=2000), np.sin(np.arange(2000) / 50)])
    assert fitted(readings, context=("1",)).metadata.held_out.model == pytest.approx(1, abs=0.15)
    assert fitted(readings, context=("0",)).metadata.held_out.model < 0.1


def test_a_handful_of_readings_are_joined_by_a_line():
    readings = np.array([[1, np.nan, 3, np.nan, np.nan, 9]]).T
    np.testing.assert_allclose(
        fitted(readings).fill(readings[None])[0].ravel(), [1, 2, 3, 5, 7, 9], 1e-6
    )


def test_a_seed_repeats_and_a_saved_or_pickled_model_fills_alike(training_table, tmp_path):
    readings = training_table.to_numpy()
    model = fitted(readings, seed=3)
    save_predictor(model, tmp_path / "model.onnx")
    saved = OnnxModel(tmp_path / "model.onnx")
    assert saved.metadata == model.metadata
    for other in (fitted(readings, seed=3), pickle.loads(pickle.dumps(model)), saved):
        np.testing.assert_allclose(
            other.fill(readings[None]), model.fill(readings[None]), 1e-4, 1e-4
        )


def test_the_default_jobs_import_no_keras(training_csv, tmp_path):
    program = f"""
import sys, pandas, kerasimpute
from kerasimpute_cli.main import main
data = {str(training_csv)!r}
for command, *options in (["impute", "-o", "a.csv"], ["train", "-o", "a.onnx"], ["evaluate"]):
    main([command, data, *options], standalone_mode=False)
filled = kerasimpute.impute(pandas.read_csv(data))
assert not sys.modules.get("sklearn")
imputer = kerasimpute.Imputer().fit(filled)
assert imputer.metadata_.method == "pretrained"
assert not any(map(sys.modules.get, ["keras", "tensorflow"]))
"""
    subprocess.run([sys.executable, "-c", program], cwd=tmp_path, check=True)


def test_the_shipped_model_is_under_two_megabytes():
    assert sum(path.stat().st_size for path in FOLDER.glob("*.[on][np]*")) < 2_000_000
