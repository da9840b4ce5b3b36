import json
import subprocess
import sys

from click.testing import CliRunner

from kerasimpute_cli.main import main

SITES = """\
day,site,level,remark
2024-03-13,a,1.5,x
2024-03-14,a,,x
2024-03-17,a,2.5,y
2024-03-18,a,,x
2024-03-13,b,,x
2024-03-14,b,0.5,x
"""


def describe(*options, text=SITES):
    result = CliRunner().invoke(main, ["describe", "-", *options], input=text)
    assert result.exit_code == 0, result.output
    return result.stdout


def test_says_how_the_file_was_read_and_counts_its_gaps():
    lines = [" ".join(line.split()) for line in describe("--series", "site").splitlines()]
    assert {"step 1 day", "series 2, told apart by site", "ignored remark (text)"} <= set(lines)
    assert lines[-2:] == [
        "column readings missing share gaps longest 1 row 2-3 rows",
        "level 3 5 62.5% 3 3 2 1",
    ]


def test_json_has_the_same_facts():
    found = json.loads(describe("--series", "site", "--json"))
    assert (found["time"], found["step"], found["added_rows"]) == (["day"], "P1D", 2)
    assert found["gaps"][0]["by_length"]["2-3"] == 1


def test_a_name_cannot_act_on_the_terminal():
    assert "'a\\rb'" in describe(text='"a\rb",c\n1.5,2.5\n,3.1\n2.2,1.4\n')


def test_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "kerasimpute_cli", "describe", "-"]
    run = subprocess.run(
        [*command, "--series", "site"], input=SITES, capture_output=True, text=True, check=True
    )
    imported = {line.split("|")[-1].strip() for line in run.stderr.splitlines()}
    assert "pandas" in imported
    assert not imported & {"tensorflow", "keras", "onnxruntime", "sklearn", "plotly", "matplotlib"}


def test_gives_kinds_and_counts_faulty_readings():
    text = "mode,level\n" + "2,1.5\n2,1e9\n8,-3\n8,2.5\n8,2\n"
    columns = json.loads(describe("--json", "--bounds", "level=0:", text=text))["columns"]
    assert [{key: value for key, value in column.items() if value} for column in columns] == [
        {"column": "mode", "kind": "state"},
        {"column": "level", "kind": "quantity", "out_of_bounds": 1, "outlier": 1},
    ]
