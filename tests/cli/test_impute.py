import signal

import pandas as pd
import pytest
from click.testing import CliRunner

from kerasimpute import Imputer
from kerasimpute_cli.main import main

GAPPY = "level,note\n4,a\n,b\n,c\n7,d\n,e\n,f\n,g\n11,h\n"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "data.csv").write_text(GAPPY)
    (tmp_path / "m.onnx").write_text("not a model")
    return tmp_path


@pytest.fixture
def last_value_model(monkeypatch):
    model = Imputer("last").fit(pd.DataFrame({"a": [1.0, 3.0], "b": [2.0, 5.0]})).model_
    monkeypatch.setattr("kerasimpute.methods.loading.load_predictor", lambda path: model)


def run(line, text=None):
    return CliRunner().invoke(main, ["impute", *line.split()], text)


def column(text, options=""):
    """One column, `_` for an empty cell, through stdin and stdout."""
    rows = "".join(f"{at},{cell.strip('_')}\n" for at, cell in enumerate(text.split(",")))
    result = run(f"- -o - --time t --method linear {options}", "t,a\n" + rows)
    assert result.exit_code == 0, result.stderr
    return ",".join(line.split(",")[1] or "_" for line in result.stdout.splitlines()[1:])


def test_a_small_file_is_filled_and_the_summary_says_how(folder):
    result = run("data.csv -o out.csv --method bridge")
    assert (
        folder / "out.csv"
    ).read_text() == "level,note\n4,a\n5,b\n6,c\n7,d\n8,e\n9,f\n10,g\n11,h\n"
    assert result.stdout == ""
    for said in ("too small", "linear interpolation", "Filled 5 cells: level 5", "note (text)"):
        assert said in result.stderr
    assert "\r" not in result.stderr


@pytest.mark.parametrize(
    ("given", "options", "expected"),
    [
        ("4,_,_,7,_,_,_,11", "--max-gap 2", "4,5,6,7,_,_,_,11"),
        ("_,1,_,3,_", "--no-edges", "_,1,2,3,_"),
        ("_,1,_,3,_", "", "1,1,2,3,3"),
        ("6,0,8", "--missing 0", "6,7,8"),
        ("6,0,8", "", "6,0,8"),
        ("3,inf,5,-9999,7", "", "3,4,5,6,7"),
        ("2,2,_,2", "", "2,2,2,2"),
        ("350,_,10", "", "350,0,10"),
        ("300,_,80", "--circular a", "300,10,80"),
        ("2,_,10,5", "--bounds a=:6", "2,3,10,5"),
        ("0,0,8,8,_,_,0", "", "0,0,8,8,8,0,0"),
        ("0,0,9,9,_,_,0", "--kind a=quantity", "0,0,9,9,6,3,0"),
        ("101325.123456,_,101327.5", "", "101325.123456,101326.311728,101327.5"),
    ],
)
def test_small_cases(given, options, expected):
    assert column(given, options) == expected


def test_gaps_left_empty_are_counted_and_an_empty_column_is_named():
    result = run("- -o - --max-gap 1", "a,dead\n4,\n,\n,\n7,\n")
    assert result.stdout == "a,dead\n4,\n,\n,\n7,\n"
    assert "Left 1 gap longer than --max-gap empty (2 cells)" in result.stderr
    assert "no reading to learn from: dead" in result.stderr


def test_flags_and_an_interval_for_rain():
    lines = run(
        "- -o - --flags --interval 0.9", "rain,x\n5,\n1,\n0,\n,\n,\n0,\n"
    ).stdout.splitlines()
    row = dict(zip(lines[0].split(","), lines[4].split(","), strict=True))
    assert [float(row[f"rain{end}"]) for end in ("", "_lower", "_filled")] == [0, 0, 1]
    assert float(row["rain_upper"]) > 0


def test_a_file_with_no_gaps_comes_back_at_once(monkeypatch):
    monkeypatch.setattr("kerasimpute.methods.networks.require_tensorflow", pytest.fail)
    text = "a;b\r\n" + "".join(f"{at % 7},50;{at % 5}\r\n" for at in range(200))
    assert run("- -o -", text).stdout_bytes == text.encode()


@pytest.mark.parametrize("text", ["", "a,b\n", "a,b\n,\n,\n"])
def test_nothing_to_fill_from_is_a_plain_message(text):
    result = run("- -o -", text)
    assert result.exit_code == 1
    assert result.stderr.startswith("Error: ")
    assert "fault in kerasimpute" not in result.stderr


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("data.csv", "-o OUT"),
        ("absent.csv -o out.csv", "absent.csv"),
        ("data.csv -o data.csv", "overwritten"),
        ("data.csv -o out.csv --report out.csv", "overwritten"),
        ("data.csv -o nowhere/out.csv", "cannot write nowhere/out.csv"),
        ("data.csv -o .", "folder"),
        ("data.csv -o out.xlsx", "format"),
        ("data.csv -o out.csv --interval 90", "such as 0.9"),
        ("data.csv -o out.csv --max-gap soon", "--max-gap"),
        ("data.csv -o out.csv --bounds level=1", "humidity=0:100"),
        ("data.csv -o out.csv --model m.onnx", "cannot load m.onnx"),
        ("data.csv -o out.csv --model m.onnx --method cda", "--method does not go with --model"),
        ("data.csv -o out.csv --delay 3", "--delay needs --stream"),
        ("--stream", "--stream needs --model"),
        (". -o out", "among the inputs"),
    ],
)
def test_mistakes_are_refused_before_learning(folder, monkeypatch, line, message):
    monkeypatch.setattr("kerasimpute.api.job.learn", pytest.fail)
    result = run(line)
    assert result.exit_code in (1, 2)
    assert message in result.stderr
    assert sorted(path.name for path in folder.iterdir()) == ["data.csv", "m.onnx"]
    assert (folder / "data.csv").read_text() == GAPPY


def test_a_clash_of_names_is_refused_before_learning(monkeypatch):
    monkeypatch.setattr("kerasimpute.api.job.learn", pytest.fail)
    assert "a_filled" in run("- -o - --flags", "a,a_filled\n1,x\n,y\n").stderr


def disk_full():
    raise OSError(28, "No space left on device")


@pytest.mark.parametrize(
    ("mishap", "code", "message"),
    [
        (lambda: signal.raise_signal(signal.SIGINT), 130, "Interrupted"),
        (lambda: signal.raise_signal(signal.SIGTERM), 130, "Interrupted"),
        (disk_full, 1, "No space left"),
        (lambda: 1 / 0, 1, "KERASIMPUTE_TRACEBACK=1"),
    ],
)
def test_a_mishap_while_writing_leaves_the_earlier_output(
    folder, monkeypatch, request, mishap, code, message
):
    # A test run that is started in the background inherits an ignored SIGINT.
    inherited = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, inherited))

    def write(table, fills, draft, *rest):
        draft.write_bytes(b"half a file")
        mishap()

    monkeypatch.setattr("kerasimpute.tables.FileTable._write_draft", write)
    (folder / "out.csv").write_text("earlier")
    result = run("data.csv -o out.csv")
    assert (result.exit_code, (folder / "out.csv").read_text()) == (code, "earlier")
    assert message in result.stderr
    assert len(list(folder.iterdir())) == 3


def test_a_model_says_which_columns_are_absent(last_value_model):
    result = run("- -o - --model m.onnx", "x,a\nu,1\nv,\n")
    assert result.stdout.splitlines()[2].startswith("v,1")
    assert "absent columns are estimated and added: b" in result.stderr


def test_a_stream_states_its_delay_and_overwrites_nothing(last_value_model):
    result = run("--stream --model m.onnx --delay 5", "a,b\n1,2\n,3\n")
    assert result.stdout == "a,b\n1,2\n1,3\n"
    assert "at most 5 rows" in result.stderr
    assert "will not write over" in run("--stream --model m.onnx -o data.csv", "a,b\n1,2\n").stderr


def test_a_folder_of_parquet_files(folder, last_value_model):
    (folder / "in").mkdir()
    pd.DataFrame({"a": [1.0, 8.0], "b": 2.0}).to_parquet("in/2.parquet")
    pd.DataFrame({"a": [None, 3.0], "b": 2.0}).to_parquet("in/10.parquet")
    assert "Filled 1 cell: a 1" in run("in -o out --model m.onnx").stderr
    assert pd.read_parquet("out/10.parquet")["a"].tolist() == [8, 3]


def test_a_report_is_written_beside_the_output(folder):
    result = run("data.csv -o out.csv --report report.html")
    assert result.exit_code == 0, result.stderr
    assert "data.csv" in (folder / "report.html").read_text(encoding="utf-8")


def test_the_summary_names_kinds_faults_and_hours_that_are_never_read(folder):
    hours = pd.date_range("2024-06-01", periods=240, freq="h", name="time")
    table = pd.DataFrame(
        {"energy": range(500, 980, 2), "air": [20.5, 21, 20.7] * 80}, hours
    ).astype(float)
    table["power"] = (table["air"] * hours.hour).where(hours.hour > 11)
    table.iloc[100, 1], table.iloc[101, :2] = 1e9, None
    table.to_csv(folder / "plant.csv")
    said = run("plant.csv -o out.csv --method linear --kind air=quantity").stderr
    for line in (
        "Filling by linear interpolation.",
        "  counters: energy",
        "Kept, but did not rely on, 1 suspect reading: air 1. --clean would refill them.",
        "Left empty, in hours that are never read: power 120.",
    ):
        assert line in said.splitlines()
    assert (
        "Refilled 1 suspect reading" in run("plant.csv -o out.csv --method linear --clean").stderr
    )
    cleaned = pd.read_csv(folder / "out.csv")
    assert cleaned["air"].max() == 21
    assert cleaned.index[cleaned["air_filled"] == 1].tolist() == [100, 101]


def test_the_summary_offers_to_clean_no_driver(folder):
    table = pd.DataFrame({"a": [1.5, 2.5, 1.7] * 80, "air": [20.5, 21, 20.7] * 80})
    table.iloc[100, 1], table.iloc[7, 0] = 1e9, None
    table.to_csv(folder / "plant.csv", index=False)
    assert "suspect" in run("plant.csv -o out.csv --method linear").stderr
    for more in ("", " --clean"):
        assert (
            "suspect" not in run("plant.csv -o out.csv --method linear --columns a" + more).stderr
        )


def test_the_summary_shows_the_kinds_that_overrule_a_model(folder, last_value_model):
    (folder / "ab.csv").write_text("a,b\n1,2\n,\n3,5\n")
    assert "states" not in run("ab.csv -o out.csv --model m.onnx").stderr
    assert "  states: b\n" in run("ab.csv -o out.csv --model m.onnx --kind b=state").stderr


def test_the_summary_counts_only_the_rows_that_a_slow_tag_is_due_in(folder):
    times = pd.date_range("2024", periods=240, freq="h")
    fast = pd.DataFrame({"time": times, "tag": "wind", "value": range(240)})
    slow = fast[::6].assign(tag="temp").drop([24, 60, 66, 72])
    pd.concat([fast, slow]).to_csv(folder / "long.csv", index=False)
    said = run("long.csv -o out.csv --method linear --max-gap 12h").stderr
    assert "Filled 1 cell: temp 1." in said
    assert "Left 1 gap longer than --max-gap empty (3 cells)." in said


@pytest.mark.filterwarnings("ignore:numpy.ndarray size changed")
def test_the_summary_counts_no_fills_at_times_that_netcdf_lacks(folder):
    levels = pd.Series(range(20), pd.date_range("2024", periods=20, name="time"), float, "level")
    levels.mask(levels == 3).drop(levels.index[8:10]).to_xarray().to_netcdf(folder / "in.nc")
    said = run("in.nc -o out.nc --method linear").stderr
    assert "Filled 1 cell: level 1." in said
    assert "are not added" in said


def test_a_baseline_is_refused_for_training_before_any_work():
    result = CliRunner().invoke(main, ["train", "data.csv", "--method", "linear", "-o", "l.onnx"])
    assert result.exit_code == 2
    assert "no model to save" in result.stderr
    assert "Read" not in result.stderr
