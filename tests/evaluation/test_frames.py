import numpy as np
import pandas as pd
import pytest

import kerasimpute
from kerasimpute import DataError, Imputer, ModelError


@pytest.fixture(scope="module")
def weather():
    return kerasimpute.datasets.weather().query("month == 2")


def test_describe_counts_absent_rows_and_codes_as_gaps():
    days = pd.date_range("2024-01-01", periods=8).delete([4, 5])
    frame = pd.DataFrame({"level": [1.5, -5, 2.5, 3.1, 4.2, 0.7], "note": "ok"}, days)
    overview = kerasimpute.describe(frame, missing=-5)
    assert overview.gaps.loc["level"].tolist() == [5, 3, 3 / 8, 2, 2]
    assert overview.gap_lengths.loc["level", ["1", "2-3"]].tolist() == [1, 1]
    assert (overview.table.step, list(overview.table.ignored)) == ("P1D", ["note"])


def test_describe_reads_a_file_as_it_reads_its_frame(weather, tmp_path):
    weather.to_csv(tmp_path / "weather.csv", index=False)
    file, frame = (
        kerasimpute.describe(data, series="origin") for data in (tmp_path / "weather.csv", weather)
    )
    pd.testing.assert_frame_equal(file.gaps, frame.gaps)


def test_evaluate_gives_frames_and_a_report_and_leaves_the_data_alone(weather, tmp_path):
    before, report = weather.copy(), tmp_path / "report.html"
    scores = kerasimpute.evaluate(
        weather, "linear", series="origin", interval=0.5, report=report, report_series="LGA"
    )
    temp = scores.by_column.loc["temp"]
    assert temp["rmse"].idxmin() == "linear" and temp["rmse"].idxmax() == "mean"
    assert temp.loc["mean", "coverage"] == pytest.approx(0.5, abs=0.15)
    assert all(part in report.read_text("utf-8") for part in ("50% interval", '"opening": 2'))
    pd.testing.assert_frame_equal(weather, before)


def test_a_fitted_imputer_is_scored_on_the_same_cells_as_the_baselines():
    values = np.random.default_rng(0).normal(size=(3, 200, 2)).cumsum(axis=1)
    overall = kerasimpute.evaluate(values, model=Imputer("last").fit(values), rate=0.25).overall
    assert overall["cells"].tolist() == [300] * 4
    assert overall.loc["model", "rmse_sd"] == pytest.approx(
        overall.loc["last", "rmse_sd"], rel=0.01
    )


def test_refusals_say_what_to_do(weather):
    with pytest.raises(DataError, match="give a longer table"):
        kerasimpute.evaluate(np.array([[1.5], [np.nan]]))
    with pytest.raises(DataError, match="no method 'magic'"):
        kerasimpute.evaluate(weather, "magic", series="origin")
    with pytest.raises(ModelError, match="not fitted"):
        kerasimpute.evaluate(weather, model=Imputer(), series="origin")


def test_a_report_has_totals_even_if_their_table_would_have_clashing_names(tmp_path):
    walks = np.random.default_rng(0).normal(size=(200, 2)).cumsum(axis=0)
    report = tmp_path / "report.html"
    kerasimpute.evaluate(pd.DataFrame(walks, columns=["q", "q_lower"]), "linear", report=report)
    assert '<tr data-column="1" data-kind="quantity">' in report.read_text("utf-8")
