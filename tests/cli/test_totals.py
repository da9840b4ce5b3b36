import io

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from kerasimpute_cli.main import main

DAYS = (
    "day,flow\n2024-01-29,4\n2024-01-30,\n2024-01-31,6\n2024-02-01,9\n2024-02-04,3\n2024-02-05,1\n"
)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "data.csv").write_text(DAYS)
    return tmp_path


def run(line):
    return CliRunner().invoke(main, line.split())


def table_from(line):
    result = run(line)
    assert result.exit_code == 0, result.output
    return pd.read_csv(io.StringIO(result.stdout))


def test_totals_count_absent_rows_and_go_to_stdout():
    found = table_from("totals data.csv --by month --method linear")
    assert ",".join(found) == "period,rows,flow,flow_lower,flow_upper,flow_filled"
    assert found[["period", "flow"]].to_numpy().tolist() == [["2024-01-01", 15], ["2024-02-01", 25]]
    assert found["flow_filled"].tolist() == pytest.approx([1 / 3, 0.4])


def test_a_wider_interval_holds_a_narrower():
    assert run("totals data.csv --mean flow --interval 0.99 -o out.parquet").exit_code == 0
    wide, narrow = pd.read_parquet("out.parquet"), table_from("totals data.csv --mean flow")
    assert wide["flow_lower"].item() < narrow["flow_lower"].item() < wide["flow"].item()
    assert wide["flow"].item() == pytest.approx(5)


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("totals data.csv -o data.csv", "named twice"),
        ("totals data.csv -o out.xlsx", ".csv or .parquet"),
        ("totals data.csv --sum flw", "--sum: there is no column 'flw'; try 'flow'"),
        ("impute data.csv -o - --draws 2", "several files"),
    ],
)
def test_mistakes_are_named(line, said):
    result = run(line)
    assert result.exit_code
    assert said in result.stderr


def test_draws_are_written_beside_the_fill():
    assert run("impute data.csv -o out.csv.gz --draws 10 --interval 0.9 --flags").exit_code == 0
    draws = [pd.read_csv(f"out_draw{at:02}.csv.gz") for at in range(1, 11)]
    assert pd.read_csv("out.csv.gz")["flow"].tolist() == [4, 5, 6, 9, 7, 5, 3, 1]
    assert ",".join(draws[0]) == "day,flow,flow_filled"
    varies = np.std([draw["flow"] for draw in draws], axis=0) > 0
    assert varies.tolist() == draws[0]["flow_filled"].tolist()


def test_gap_lengths_grade_the_fills():
    line = "impute data.csv -o - --gap-lengths"
    assert run(line).stdout.splitlines()[1:3] == ["2024-01-29,4,0", "2024-01-30,5,1"]
    assert table_from(f"{line} --interval 0.9")["flow_gap_length"].tolist() == [
        0,
        1,
        0,
        0,
        2,
        2,
        0,
        0,
    ]
    assert table_from(f"{line} --max-gap 1")["flow_gap_length"].sum() == 1


def test_in_long_form_each_tag_counts_its_own_steps(folder):
    times = pd.date_range("2024-01-01", periods=120, freq="10min")
    fast = pd.DataFrame({"time": times, "tag": "fast", "value": np.sin(np.arange(120)).round(2)})
    slow = pd.DataFrame({"time": times[::6], "tag": "slow", "value": np.arange(20) % 10 + 0.5})
    pd.concat([fast.drop([7, 8, 9]), slow.drop([4, 5])]).to_csv("long.csv", index=False)
    filled = table_from("impute long.csv -o - --method linear --gap-lengths")
    assert filled.groupby("tag")["value_gap_length"].sum().tolist() == [9, 4]
    found = table_from("totals long.csv --method linear --sum slow").iloc[0]
    assert (found["slow"], found["slow_filled"]) == (100, 0.1)
