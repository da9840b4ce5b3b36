import json

import numpy as np
import pandas as pd
import pytest

from kerasimpute.evaluation.scores import Evaluation, covers


@pytest.mark.parametrize(
    ("lower", "upper", "truth", "expected"),
    [
        (350, 10, 5, True),
        (350, 10, 360, True),
        (350, 10, 180, False),
        (10, 350, 5, False),
        (0, 360, 123, True),
        (170, -170, -175, True),
    ],
)
def test_an_angles_interval_runs_clockwise(lower, upper, truth, expected):
    assert covers(*np.array([lower, upper, truth], float), np.array(360.0)) == expected


def evaluation(linear_errors):
    errors = np.array([3.0, -4.0, *linear_errors])
    cells = {
        "method": pd.Categorical(["model"] * 2 + ["linear"] * 2, ["model", "linear"]),
        "column": "level",
        "gap": 0,
        "gap_length": ["1", "2-3"] * 2,
        "error": errors,
        "error_sd": errors / 10,
        "covered": [True, False, True, True],
    }
    return Evaluation(pd.DataFrame(cells), dict.fromkeys(["model", "linear"]), "by hand", 0.9)


def test_scores_match_numbers_worked_out_by_hand():
    scores = evaluation([6, 8])
    rmse = 12.5**0.5
    assert scores.hidden_cells == 2
    assert scores.by_column.loc["level", "model"].tolist() == pytest.approx(
        [2, rmse, 3.5, 0.5, 0.5, -0.5, 1]
    )
    assert scores.overall.loc["model"].tolist() == pytest.approx(
        [2, rmse / 10, 0.35, 0.5, 0.5, -0.05, 0.1]
    )
    assert scores.by_gap_length.loc["2-3", "model"].tolist() == pytest.approx(
        [1, 0.4, 0.4, 0.5, 0, -0.4, 0.4]
    )


def test_json_is_strict_when_linear_interpolation_is_exact():
    text = json.dumps(evaluation([0, 0]).to_dict(), allow_nan=False)
    assert [row["vs_linear"] for row in json.loads(text)["overall"]] == [None, None]
