import json

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from kerasimpute_cli.main import main


@pytest.fixture
def data(tmp_path):
    walks = np.random.default_rng(0).normal(size=(500, 2)).cumsum(axis=0).round(3)
    pd.DataFrame(walks * [1, 1000], columns=["m", "mm"]).to_csv(tmp_path / "data.csv", index=False)
    return tmp_path / "data.csv"


def evaluate(*arguments):
    return CliRunner().invoke(main, ["evaluate", *map(str, arguments)])


def test_prints_scores_by_column_and_by_gap_length(data):
    result = evaluate(data, "--method", "linear", "--max-gap", "3", "--interval", "0.8")
    assert result.exit_code == 0, result.output
    for part in (
        "gaps of 1 to 3 rows",
        "80% interval",
        "By column",
        "By gap length",
        "RMSE",
        "MAE",
    ):
        assert part in result.stdout


def test_json_is_alone_on_stdout_and_in_the_columns_units(data, tmp_path):
    report = tmp_path / "report.html"
    result = evaluate(data, "--method", "linear", "--rate", "0.2", "--json", "--report", report)
    scores = json.loads(result.stdout, parse_constant=pytest.fail)
    rmse = {row["column"]: row["rmse"] for row in scores["by_column"] if row["method"] == "linear"}
    assert scores["hidden_cells"] == 200
    assert rmse == pytest.approx({"m": 0.8, "mm": 800}, rel=0.25)
    assert "<h1>data.csv</h1>" in report.read_text("utf-8")


def test_a_model_may_have_seen_the_data(bridge_onnx, training_csv):
    scores = json.loads(evaluate(training_csv, "--model", bridge_onnx, "--json").stdout)
    assert [row["method"] for row in scores["overall"]] == ["model", "linear", "last", "mean"]
    assert scores["overall"][0]["vs_linear"] < 1
    assert "saw the hidden readings" in scores["notes"][0]


def test_a_report_never_replaces_the_data(data):
    before = data.read_bytes()
    assert evaluate(data, "--method", "linear", "--report", data).exit_code != 0
    assert data.read_bytes() == before


def test_a_rate_in_percent_is_refused(data):
    result = evaluate(data, "--rate", "20")
    assert result.exit_code == 1 and "such as 0.2" in result.stderr


@pytest.mark.parametrize("command", ["evaluate", "impute"])
def test_the_report_opens_on_the_named_series_and_an_unknown_one_stops_all(data, command):
    pd.read_csv(data).assign(site=np.repeat(["a", "b"], 250)).to_csv(data, index=False)
    report, out = data.with_name("report.html"), data.with_name("out.csv")
    start = [command, data, "--series", "site", "--method", "linear"]
    start += ["-o", out] * (command == "impute")

    def run(*more):
        return CliRunner().invoke(main, [*map(str, [*start, *more])])

    assert "--report-series needs --report" in run("--report-series", "b").stderr
    refusal = run("--report", report, "--report-series", "c").stderr
    assert "--report-series c is no series of the table; its series are a, b" in refusal
    assert not out.exists()
    assert run("--report", report, "--report-series", "b").exit_code == 0
    page = report.read_text("utf-8")
    assert '"opening": 1' in page and '"howToAdd": "--report-series NAME"' in page


def test_the_verdict_takes_in_the_readings_that_clean_refills(data):
    frame, report = pd.read_csv(data), data.with_name("report.html")
    frame.loc[100, "m"] = 1e9
    frame.to_csv(data, index=False)
    arguments = [data, "-o", data.with_name("out.csv"), "--clean", "--report", report]
    CliRunner().invoke(main, ["impute", "--method", "linear", *map(str, arguments)])
    assert "Trust the fills of m, in all their gaps." in report.read_text("utf-8")
