import numpy as np
import pandas as pd
import pytest

from kerasimpute.columns.judging import judged
from kerasimpute.core.rules import Rules
from kerasimpute.errors import Setting
from kerasimpute.evaluation.gap_statistics import LENGTH_CLASSES, length_class
from kerasimpute.evaluation.scores import Evaluation
from kerasimpute.evaluation.verdict import Verdict, deviations_within_series


def verdict_of(errors, longest, covered=0.9, linear=1.0, interval=0.9, cells=100):
    """`errors` is by column, then by gap length. Each column's deviation is 1."""
    rows = [
        (method, name, gap, at // gap, error * times, at < covered * cells)
        for method, times in (("model", 1), ("linear", linear))
        for name, by_length in errors.items()
        for gap, error in by_length.items()
        for at in range(cells)
    ]
    table = pd.DataFrame(rows, columns=["method", "column", "gap_rows", "gap", "error", "covered"])
    table = table.assign(
        method=pd.Categorical(table["method"], ["model", "linear"]),
        gap_length=pd.Categorical.from_codes(length_class(table["gap_rows"]), list(LENGTH_CLASSES)),
        error_sd=table["error"],
    )
    evaluation = Evaluation(table, dict.fromkeys(["model", "linear"]), "", interval)
    deviations = dict.fromkeys(longest, 1.0) | {"meter": np.nan}
    return Verdict(evaluation, deviations, longest, {1: 30, 6: 30, 40: 40}, "PT30M")


def test_each_column_is_trusted_up_to_the_longest_gap_that_passed():
    errors = {
        "temp": {1: 0.1, 40: 0.5},
        "wind": {1: 0.3, 40: 0.7},
        "flow": {1: 0.2, 6: 0.6, 40: 0.71, 60: 0.1},
        "level": {3: 0.1, 10: 0.1, 150: 0.1},  # the cells of one long gap are no evidence
        "rain": {1: 0.9, 6: 0.2},
        "meter": {1: 0.0},
    }
    verdict = verdict_of(errors, dict.fromkeys([*errors, "rare"], 40))
    assert [words for _, words in verdict.findings()] == [
        "Trust the fills of temp, in all their gaps.",
        "The fills of wind pass in all their gaps, but some are only fair.",
        "Trust level in gaps of up to 10 rows (5 hours); longer are untested.",
        "Trust flow in gaps of up to 6 rows (3 hours); longer can be poor.",
        "Do not rely on the fills of rain: they are poor from the shortest gaps.",
        "Too few readings could be hidden to judge rare.",
        "Counters are not graded, as their size would hide any error: meter.",
    ]
    assert verdict.advice().settings == (Setting("max_gap", 6),)
    assert "then stay empty: 40.0% of the missing cells" in str(verdict.advice())


def test_a_length_that_a_column_never_has_calls_for_no_max_gap():
    assert verdict_of({"flow": {6: 0.2, 40: 0.9}}, {"flow": 6}).max_gap is None


@pytest.mark.parametrize(("cells", "trusted"), [(19, {}), (20, {"flow": 1})])
def test_a_few_cells_earn_no_trust(cells, trusted):
    assert verdict_of({"flow": {1: 0.1}}, {"flow": 1}, cells=cells).trusted == trusted


@pytest.mark.parametrize(
    ("facts", "warning"),
    [
        ({"covered": 0.81}, None),
        ({"covered": 0.79}, "Do not trust the 90% interval: it held 79.0%"),
        ({"covered": 0.97, "interval": 0.99}, "Do not trust the 99% interval"),
        ({"covered": 0.8, "interval": 0.5}, "The 50% interval is far too wide"),
        ({"linear": 0.8}, "Linear interpolation did clearly better in flow."),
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
    deviations = deviations_within_series(judged(panel, Rules(kinds={"c1": "counter"})))
    assert deviations["c0"] == pytest.approx(wave.std(), rel=0.01)
    assert np.isnan(deviations["c1"])
