import numpy as np
import pandas as pd
import pytest

from benchmarks.trades import cases, run


@pytest.fixture
def folder(tmp_path):
    """Two pairs of like sensors, under a real table's name."""
    rng = np.random.default_rng(0)
    walks = rng.normal(size=(1000, 2)).cumsum(axis=0)[:, [0, 1, 0, 1]]
    table = pd.DataFrame(walks + rng.normal(0, 0.1, walks.shape), columns=list("abcd"))
    table.to_csv(tmp_path / "wind_mast.csv.gz", index=False)
    return tmp_path


def test_like_columns_fail_together(folder):
    a, b, c, d = cases.build("loggers", "wind_mast", folder).hidden.T
    assert (a == c).all() and (b == d).all() and (a != b).any()


def test_a_cases_error_is_the_geometric_mean_of_its_columns(folder):
    case = cases.build("blackouts", "wind_mast", folder)
    filled = case.truth.to_numpy() + case.deviations * [1, 0, 4, 4]
    assert cases.error(case, filled) == pytest.approx((1 * 0.01 * 4 * 4) ** 0.25)


def test_a_run_scores_the_command_and_resumes(folder):
    output = folder / "results.csv"
    for _ in range(2):
        chosen = ["--tables", "wind_mast", "--kinds", "hours"]
        run.main(["--data", str(folder), "--output", str(output), *chosen])
    [row] = pd.read_csv(output).itertuples()
    assert row.error < 0.3 and row.coverage > 0.7
