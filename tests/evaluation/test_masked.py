from dataclasses import replace

import numpy as np
import pytest

from kerasimpute.core.rules import Rules
from kerasimpute.core.sampling import sample_panel
from kerasimpute.errors import DataError
from kerasimpute.evaluation import masked
from kerasimpute.evaluation.masked import evaluate_panel
from kerasimpute.methods.fitting import learn


def walk(rows=4000, columns=1):
    return np.random.default_rng(1).normal(size=(rows, columns)).cumsum(axis=0)


def test_errors_on_a_random_walk_are_what_theory_says(panel_of):
    values = walk(20_000) * 5
    values[50::100] = np.nan
    evaluation = evaluate_panel(panel_of(values), Rules())
    scores = evaluation.by_column.loc["c0"]
    assert scores.loc["linear", "rmse"] == pytest.approx(5 / 2**0.5, rel=0.06)
    assert scores.loc["last", "rmse"] == pytest.approx(5, rel=0.06)
    assert scores.loc["linear", "coverage"] == pytest.approx(0.9, abs=0.03)
    assert evaluation.overall.loc["mean", "rmse_sd"] == pytest.approx(1, abs=0.06)


def test_no_scored_reading_reaches_training(panel_of, monkeypatch):
    seen = {}

    def spy(panel, method, *arguments, **options):
        seen[method] = panel.values[:]
        return learn(panel, "mean" if method == "bridge" else method, *arguments, **options)

    monkeypatch.setattr(masked, "learn", spy)
    values = walk()
    evaluation = evaluate_panel(panel_of(values), Rules(), methods=["bridge"])
    errors = evaluation.cells.query("method == 'bridge'")["error"]
    truth = np.nanmean(seen["bridge"]) - errors
    np.testing.assert_allclose(truth, values[np.isnan(seen["bridge"])])
    assert not np.isnan(values).any()


def test_error_grows_with_the_gaps_length(panel_of):
    scores = evaluate_panel(panel_of(walk(20_000)), Rules()).by_gap_length.xs("linear", level=1)
    assert scores.index.tolist() == ["1", "2-3", "4-12", "13-48"]
    assert scores["rmse_sd"].is_monotonic_increasing


def test_a_wind_that_swings_about_north_has_small_errors(panel_of):
    north = np.random.default_rng(0).normal(0, 5, 2000) % 360
    scores = evaluate_panel(panel_of(north), Rules(circular=("c0",))).by_column.loc["c0"]
    assert scores["rmse"].max() < 10
    assert scores["coverage"].min() > 0.8


def test_a_wild_reading_an_empty_column_and_a_constant_spoil_nothing(panel_of):
    values = walk(columns=3)
    values[::500, 0], values[:, 1], values[:, 2] = 1e9, np.nan, 0.1
    evaluation = evaluate_panel(panel_of(values), Rules(), rate=0.5)
    assert evaluation.by_column.index.unique("column").tolist() == ["c0", "c2"]
    assert evaluation.by_column.loc["c0", "linear"]["rmse"] < 2
    assert evaluation.overall.loc["mean", "rmse_sd"] == pytest.approx(1, abs=0.1)


def test_a_given_model_comes_first_with_a_warning(panel_of):
    panel = panel_of(walk(columns=2))
    model = learn(replace(panel, columns=("c0",), values=panel.values[:, :1]), "last", Rules())
    evaluation = evaluate_panel(panel, Rules(), model=model)
    assert evaluation.overall.index.tolist() == ["model", "linear", "last", "mean"]
    assert evaluation.by_column.index.unique("column").tolist() == ["c0"]
    assert "saw the hidden readings" in evaluation.notes[0]


def test_cells_that_the_rules_leave_empty_are_not_scored(panel_of):
    cells = evaluate_panel(panel_of(walk()), Rules(max_gap=1), rate=0.5).cells
    assert set(cells["gap_length"]) == {"1"} and cells["error"].notna().all()


def test_the_seed_fixes_the_hidden_cells(panel_of):
    first, again, other = (evaluate_panel(panel_of(walk()), Rules(), seed=n) for n in (1, 1, 2))
    assert first.to_dict() == again.to_dict() != other.to_dict()


def test_says_when_a_method_was_not_trained_or_rows_were_sampled(panel_of, monkeypatch):
    tiny = evaluate_panel(panel_of(walk(20)), Rules(), methods=["bridge"])
    assert "too few rows to train bridge" in tiny.notes[0] and "rough" in tiny.notes[1]
    monkeypatch.setattr(masked, "sample_panel", lambda panel: sample_panel(panel, 2048))
    assert "2,048 of 4,096 rows" in evaluate_panel(panel_of(walk(4096)), Rules()).notes[0]


@pytest.mark.parametrize("rate", [0, 1, 20, float("nan")])
def test_a_rate_is_a_share(panel_of, rate):
    with pytest.raises(DataError, match="rate="):
        evaluate_panel(panel_of(walk()), Rules(), rate=rate)


def test_the_cuts_in_a_sample_do_not_count_against_a_method(panel_of, monkeypatch):
    monkeypatch.setattr(masked, "sample_panel", lambda panel: sample_panel(panel, 10_240))
    cells = evaluate_panel(panel_of(np.arange(100_000)), Rules(), rate=0.3).cells
    assert (cells.query("method == 'last'")["error"].abs() < 20).all()


def test_fills_lose_the_variance_and_peaks_of_noise_and_draws_keep_them(panel_of):
    values = np.random.default_rng(0).normal(size=(4000, 2))
    values[2000:] += 100  # the second series' level, which is no variance to keep
    panel = panel_of(values, starts=(0, 2000))
    evaluation = evaluate_panel(panel, Rules(circular=("c1",)), methods=["linear"], rate=0.1)
    table = evaluation.distribution.loc["c0"]
    # The mean of two neighbours has half their variance.
    assert table["variance_ratio"][:2].tolist() == pytest.approx([1, 0.5], abs=0.1)
    assert table.loc["draws", "variance_ratio"] > 0.85
    assert table.loc["readings", "p90"] == pytest.approx(100.84, abs=0.2)
    assert table.loc["fills", "p99"] < table.loc[["readings", "draws"], "p99"].min()
    rows = evaluation.to_dict()["distribution"]
    assert [(row["column"], row["source"]) for row in rows] == [("c0", at) for at in table.index]
    assert "variance ratio" in repr(evaluation)
