from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd
import pytest

from kerasimpute.columns.judging import judged
from kerasimpute.core.rules import Rules
from kerasimpute.errors import Setting
from kerasimpute.evaluation import report
from kerasimpute.evaluation.gap_statistics import LENGTH_CLASSES, length_class
from kerasimpute.evaluation.scores import Evaluation
from kerasimpute.evaluation.verdict import Verdict, deviations_within_series
from kerasimpute.methods.filling import FilledPanel
from kerasimpute.methods.fitting import learn


def verdict_of(errors, longest, covered=0.9, linear=1.0, interval=0.9, gaps=100):
    """`errors` is by column, then by gap length: one for all its `gaps`, or a list of each one's.

    Each column's deviation is 1.
    """
    parts = []
    for name, by_length in errors.items():
        for rows, error in by_length.items():
            each = np.repeat(error if np.ndim(error) else [error] * gaps, rows)
            at = np.arange(len(each))
            part = {"column": name, "gap_rows": rows, "gap": 1000 * rows + at // rows}
            parts.append(pd.DataFrame(part | {"error": each, "covered": at < covered * len(at)}))
    own = pd.concat(parts).assign(method="model")
    table = pd.concat([own, own.assign(method="linear", error=own["error"] * linear)])
    table = table.assign(
        method=pd.Categorical(table["method"], ["model", "linear"]),
        gap_length=pd.Categorical.from_codes(length_class(table["gap_rows"]), list(LENGTH_CLASSES)),
        error_sd=table["error"],
    ).reset_index(drop=True)
    evaluation = Evaluation(table, dict.fromkeys(["model", "linear"]), "", interval)
    deviations = dict.fromkeys(longest, 1.0) | {"meter": np.nan}
    return Verdict(evaluation, deviations, longest, {1: 30, 6: 30, 40: 40}, "PT30M")


def test_each_column_is_trusted_until_a_length_may_be_poor():
    errors = {
        "temp": {1: 0.1, 40: 0.5},
        "wind": {1: 0.3, 40: 0.6},
        "flow": {1: 0.2, 6: 0.6, 40: 0.69},
        "level": {3: 0.1, 10: 0.1, 150: [0.1]},  # the cells of one long gap are no evidence
        "dust": {1: 0.7},
        "rain": {1: 1.5, 6: 0.2},
        "meter": {1: 0.0},
    }
    verdict = verdict_of(errors, dict.fromkeys([*errors, "rare"], 40))
    assert [words for _, words in verdict.findings()] == [
        "Trust the fills of temp, in all their gaps.",
        "The fills of wind pass in all their gaps, but some are only fair.",
        "Trust level in gaps of up to 10 rows (5 hours); longer are untested.",
        "Trust flow in gaps of up to 12 rows (6 hours); longer can be poor.",
        "The fills of dust may be poor even in the shortest gaps.",
        "Do not rely on the fills of rain: they are poor from the shortest gaps.",
        "Too few readings could be hidden to judge rare.",
        "Counters are not graded, as their size would hide any error: meter.",
    ]


def test_a_limit_is_advised_where_many_gaps_show_it():
    errors = {"flow": {1: 0.2, 6: 0.4, 40: 1}, "rain": {1: 2}}
    verdict = verdict_of(errors, {"flow": 40, "rain": 1})
    assert verdict.advice().settings == (Setting("max_gap", 12),)
    assert "leaves 40 more cells empty, or 40.0% of the fills" in str(verdict.advice())


@pytest.mark.parametrize(
    "errors",
    [
        {1: 0.2, 3: [0.2] * 9 + [9], 6: 0.3, 40: 0.4},  # one unlucky gap
        {1: 0.2, 6: 0.3, 40: [0.5, 1.1]},  # too few to tell
    ],
)
def test_weak_evidence_sets_no_limit(errors):
    verdict = verdict_of({"flow": errors}, {"flow": 40})
    assert verdict.max_gap is None and str(verdict.advice()).startswith("No tighter")


def test_the_curve_rises_within_its_band_and_the_advice_repeats_over_seeds():
    limits = {True: set(), False: set()}
    for seed, is_poor in product(range(8), limits):
        rng = np.random.default_rng(seed)
        sizes = {1: (0.2, 300), 3: (0.3, 40), 6: (0.35, 40), 40: (1.2 if is_poor else 0.5, 20)}
        errors = {rows: size * rng.lognormal(-0.25, 0.5, n) for rows, (size, n) in sizes.items()}
        verdict = verdict_of({"flow": errors}, {"flow": 40})
        low, error, high = np.array([(t.low, t.error, t.high) for t in verdict.pooled.values()]).T
        assert (np.diff(error) >= 0).all() and (low <= error).all() and (error <= high).all()
        limits[is_poor].add(verdict.max_gap)
    assert limits == {True: {12}, False: {None}}


def test_a_length_that_a_column_never_has_calls_for_no_max_gap():
    assert verdict_of({"flow": {6: 0.2, 40: 0.9}}, {"flow": 6}).max_gap is None


@pytest.mark.parametrize(
    ("facts", "words"),
    [
        ({"linear": 0.8}, "linear interpolation did clearly better."),
        ({"covered": 0.6}, "err by more than their intervals say."),
    ],
)
def test_a_column_that_is_warned_of_is_not_also_trusted(facts, words):
    ((grade, finding),) = verdict_of({"flow": {1: 0.1}}, {"flow": 1}, **facts).findings()
    assert grade != "good" and finding.endswith(words)


def test_one_gap_does_not_make_linear_interpolation_better():
    verdict = verdict_of({"flow": {1: [0.1] * 99 + [1]}}, {"flow": 1})
    verdict.evaluation.cells.loc[199, "error"] = 0
    assert verdict.evaluation.by_column["vs_linear"].iloc[0] > 1.4 and not verdict.beaten


def test_the_cost_of_a_limit_counts_only_cells_that_are_filled(panel_of):
    values = np.random.default_rng(0).normal(size=(300, 3)).cumsum(axis=0)
    values[:, 1] = values[:9, 0] = values[50:53, 0] = values[100:140, 0] = values[70, 2] = np.nan
    panel, rules = panel_of(values), Rules(max_gap=20, edges=False)
    filled = FilledPanel(panel, learn(panel, "linear", rules), rules)
    verdict = report._verdict(filled, None)
    assert (verdict.fills, verdict.longest) == ({1: 1, 3: 3}, {"c0": 3, "c2": 1})


@pytest.mark.parametrize(("cells", "trusted"), [(19, {}), (20, {"flow": 1})])
def test_a_few_cells_earn_no_trust(cells, trusted):
    assert verdict_of({"flow": {1: 0.1}}, {"flow": 1}, gaps=cells).trusted == trusted


@pytest.mark.parametrize(
    ("facts", "warning"),
    [
        ({"covered": 0.81}, None),
        ({"covered": 0.79}, "Do not trust the 90% interval: it held 79.0%"),
        ({"covered": 0.97, "interval": 0.99}, "Do not trust the 99% interval"),
        ({"covered": 0.8, "interval": 0.5}, "The 50% interval is far too wide"),
    ],
)
def test_a_broken_promise_is_a_warning(facts, warning):
    warnings = list(verdict_of({"flow": {1: 0.1}}, {"flow": 1}, **facts).warnings())
    assert [words[: len(warning or "")] for words in warnings] == ([warning] if warning else [])


def test_one_column_with_a_narrow_interval_is_named():
    verdict = verdict_of({name: {1: 0.1} for name in "abcdefghij"}, dict.fromkeys("abcdefghij", 1))
    cells = verdict.evaluation.cells
    cells["covered"] &= cells["column"] != "c"
    (warning,) = verdict.warnings()
    assert warning.endswith(" in c (0.0%).")


def test_neither_levels_of_series_nor_outliers_flatter_an_error(panel_of):
    wave = np.sin(np.arange(200.0))
    values = np.concatenate([wave, wave + 1000])
    values[[50, -1]] = 1e9, 1e6
    panel = panel_of(np.column_stack([values, np.arange(400)]), starts=(0, 200, 397))
    deviations, _ = deviations_within_series(judged(panel, Rules(kinds={"c1": "counter"})))
    assert deviations["c0"] == pytest.approx(wave.std(), rel=0.01)
    assert np.isnan(deviations["c1"])


def test_one_spike_sets_no_grade_and_clipping_does_not_flatter_rain(panel_of):
    assert verdict_of({"ozone": {1: [0.2] * 199 + [20]}}, {"ozone": 1}).trusted == {"ozone": 1}
    rng = np.random.default_rng(0)
    rain = rng.gamma(0.5, 4, 4000) * (rng.random(4000) < 0.03)
    deviations, clipped = deviations_within_series(judged(panel_of(rain), Rules()))
    always_dry = verdict_of({"c0": {1: rain / deviations["c0"]}}, {"c0": 1})
    assert replace(always_dry, clipped=clipped).trials["c0"]["1"].grade == "poor"
