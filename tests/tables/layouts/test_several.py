import gzip
from pathlib import Path

import pandas as pd
import pytest
from click.testing import CliRunner

import kerasimpute
from kerasimpute_cli.main import main

JANUARY = "# logger 7\ntime,a\n2024-01-31 20:00,1.0\n2024-01-31 21:00,2.0\n2024-01-31 22:00,\n"
FEBRUARY = "time;a\r\n2024-02-01 01:00;6.0\r\n2024-02-01 02:00;7.0\r\n"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("in").mkdir()
    Path("in/jan.csv").write_text(JANUARY)
    Path("in/feb.csv.gz").write_bytes(gzip.compress(FEBRUARY.encode()))
    Path("in/mar.csv").write_text("time,a\n")
    Path("in/README.txt").write_text("From the logger.\n")


def run(line):
    return CliRunner().invoke(main, line.split())


@pytest.mark.parametrize("data", ["in", "in/feb.csv.gz in/mar.csv in/jan.csv"])
def test_a_gap_across_files_is_filled_and_each_keeps_its_form_and_its_month(data):
    assert run(f"impute {data} -o out --method linear").exit_code == 0
    assert Path("out/jan.csv").read_text() == JANUARY[:-1] + "3.0\n2024-01-31 23:00,4.0\n"
    february = gzip.decompress(Path("out/feb.csv.gz").read_bytes()).decode()
    assert february == FEBRUARY.replace("a\r\n", "a\r\n2024-02-01 00:00;5.0\r\n")
    assert sorted(path.name for path in Path("out").iterdir()) == [
        "feb.csv.gz",
        "jan.csv",
        "mar.csv",
    ]


def test_every_command_and_python_take_a_folder():
    assert "2 files" in run("describe in").stdout
    assert run("evaluate in --method linear --rate 0.3").exit_code == 0
    assert run("train in -o m.onnx").exit_code == 0
    assert "Filled 3 cells" in run("impute in --model m.onnx -o out").stderr
    assert run("impute in --resample 2h --with in/jan.csv -o one.csv").exit_code == 0
    assert list(pd.read_csv("one.csv")) == ["time", "a"]
    frame = kerasimpute.impute("in", "linear")
    assert frame["a"].tolist() == [1, 2, 3, 4, 5, 6, 7]
    assert frame["time"].diff()[1:].eq(pd.Timedelta("1h")).all()
    assert kerasimpute.load("m.onnx").fill_folder("in", "again").filled == {"a": 3}


@pytest.mark.parametrize("suffix", ["parquet", "xlsx"])
def test_typed_files(suffix):
    write, read = (
        ("to_excel", pd.read_excel) if suffix == "xlsx" else ("to_parquet", pd.read_parquet)
    )
    whole = pd.DataFrame(
        {"time": pd.date_range("2024-01-31 20:00", periods=8, freq="h"), "a": range(8)}
    )
    getattr(whole[:3].astype({"a": float}), write)(f"1.{suffix}", index=False)
    getattr(whole[5:], write)(f"2.{suffix}", index=False)
    kerasimpute.impute([f"1.{suffix}", f"2.{suffix}"], "linear", output="out")
    assert read(f"out/2.{suffix}").equals(whole[4:].reset_index(drop=True))


@pytest.mark.parametrize(
    ("text", "output", "message"),
    [
        ("time,a\n2024-02-01 03:00,8.0\n2024-02-01 04:00,oops\n", "out", "line 3 of mar.csv"),
        ("time,a\n2024-02-01 02:00,8.5\n", "out", "lines 3 of feb.csv.gz and 2 of mar.csv"),
        ("time,b\n2024-02-01 03:00,8.0\n", "out", "mar.csv has other columns"),
        ("time,a\n", "in", "among the inputs"),
        ("time,a\n", "out.csv", "into a folder"),
    ],
)
def test_mistakes_name_the_file_and_nothing_is_written(text, output, message):
    Path("in/mar.csv").write_text(text)
    assert message in run(f"impute in -o {output}").stderr
    assert [path.name for path in Path().iterdir()] == ["in"]
    assert Path("in/jan.csv").read_text() == JANUARY


@pytest.mark.parametrize("cell", ["err 812345678901234567", "err 800000000000000002"])
def test_a_cell_is_quoted_as_it_stands_and_never_taken_for_a_line(cell):
    Path("in/mar.csv").write_text(f"time,a\n2024-02-01 03:00,8.0\n2024-02-01 04:00,{cell}\n")
    with pytest.raises(kerasimpute.DataError, match=rf"line 3 of mar\.csv: '{cell}'"):
        kerasimpute.impute("in", "linear")


def test_a_folder_in_long_form_names_the_file_too():
    Path("long").mkdir()
    for day, last in ((1, "3"), (2, "oops")):
        rows = [f"2024-01-0{day} 0{hour}:00,flow,{hour}.5\n" for hour in range(6)]
        text = f"time,tag,value\n{''.join(rows)}2024-01-0{day} 06:00,flow,{last}\n"
        Path(f"long/{day}.csv").write_text(text)
    with pytest.raises(kerasimpute.DataError, match=r"line 8 of 2\.csv: 'oops'"):
        kerasimpute.impute("long", "linear")


@pytest.mark.parametrize("suffix", ["csv", "parquet", "xlsx"])
@pytest.mark.parametrize("model", ["", "--model m.onnx"])
def test_a_subfolder_stands_for_a_column_and_its_files_keep_their_own(suffix, model):
    kind = "excel" if suffix == "xlsx" else suffix
    times = pd.date_range("2024-01-31 20:00", periods=8, freq="h")
    for site, level in (("A%2F1", 10.0), ("7", 500.0)):
        whole = pd.DataFrame({"time": times, "a": [level + hour for hour in range(8)]})
        for month, rows in ((1, whole[:3]), (2, whole[5:])):
            Path(f"hive/site={site}/month={month}").mkdir(parents=True)
            path = f"hive/site={site}/month={month}/0.{suffix}"
            getattr(rows, f"to_{kind}")(path, index=False)
    assert not model or run("train hive -o m.onnx").exit_code == 0
    result = run(f"impute hive --flags -o out {model or '--method linear'}")
    assert result.exit_code == 0, result.stderr
    for site, level in (("A%2F1", 10.0), ("7", 500.0)):
        for month, flags in ((1, [0, 0, 0, 1]), (2, [1, 0, 0, 0])):
            with Path(f"out/site={site}/month={month}/0.{suffix}").open("rb") as file:
                written = getattr(pd, f"read_{kind}")(file)
            assert list(written) == ["time", "a", "a_filled"]
            assert written["a_filled"].tolist() == flags
            expected = [level + 4 * (month - 1) + hour for hour in range(4)]
            assert written["a"].tolist() == pytest.approx(expected, abs=2 if model else 0)
    frame = kerasimpute.impute("hive", "linear", series="site")
    assert frame["site"].value_counts().to_dict() == {"A/1": 8, "7": 8}


def test_a_folder_does_not_appear_if_its_last_file_cannot_be_written():
    result = kerasimpute.run("in", "linear")
    Path("in/feb.csv.gz").write_bytes(gzip.compress(FEBRUARY.encode())[:-9])
    with pytest.raises(kerasimpute.DataError, match="damaged"):
        result.save("out")
    assert [path.name for path in Path().iterdir()] == ["in"]


MARCH = "time,a\n2024-02-01 03:00,8.0\n"


@pytest.mark.parametrize("name", ["april.txt", "april.CSV.bak", "april"])
def test_a_file_with_another_suffix_is_part_of_the_record(name):
    Path("in", name).write_text(MARCH)
    assert kerasimpute.impute("in", "linear")["a"].tolist() == [1, 2, 3, 4, 5, 6, 7, 8]


def test_files_that_are_not_read_are_named():
    for name in ("jan.json", "notes.txt", "_old.csv", ".hidden"):
        Path("in", name).write_text('{"a": 1}')
    summary = run("impute in -o out --method linear").stderr
    assert "not read: README.txt, _old.csv, jan.json, notes.txt\n" in summary


@pytest.mark.parametrize("name", ["m2.zip", "april.xls", "april.xlsx", "april.txt"])
def test_a_part_of_the_record_that_cannot_be_read_with_the_rest_is_a_stop(name):
    Path("in/m1.csv").write_text("time,a\n")
    Path("in", name).write_text(MARCH.replace(",a", ",b") if name.endswith("txt") else "<a></a>")
    if name.endswith("xlsx"):
        pd.read_csv("in/jan.csv", comment="#").to_excel(Path("in", name), index=False)
    with pytest.raises(kerasimpute.DataError, match=name):
        kerasimpute.impute("in", "linear")


def write_logs(files, header="time,a"):
    """Each file's readings are its minutes since midnight, plus its offset."""
    for name, (minutes, offset) in files.items():
        tags = ["x,", "y,"] if "tag" in header else [""]
        rows = [
            f"2024-05-01 {at // 60:02}:{at % 60:02},{tag}{at + offset}.5\n"
            for at in minutes
            for tag in tags
        ]
        Path("logs", name).parent.mkdir(parents=True, exist_ok=True)
        Path("logs", name).write_text(header + "\n" + "".join(rows))


@pytest.mark.parametrize("header", ["time,a", "time,tag,value"])
def test_files_that_interleave_are_filled_apart(header):
    write_logs({"a.csv": (range(0, 600, 60), 0), "b.csv": (range(7, 600, 60), 5000)}, header)
    whole = Path("logs/a.csv").read_text()
    Path("logs/a.csv").write_text(whole.replace("120.5", ""))
    assert "give --series file" in run("impute logs -o out --method linear").stderr
    assert run("impute logs -o out --method linear --series file").exit_code == 0
    assert Path("out/a.csv").read_text() == whole


def test_subfolders_that_interleave_are_series():
    write_logs({"f=a/0.csv": (range(0, 600, 60), 0), "f=b/0.csv": (range(7, 600, 60), 5000)})
    assert kerasimpute.impute("logs", "linear")["f"].tolist() == ["a"] * 10 + ["b"] * 10


@pytest.mark.parametrize(
    "second", [range(300, 600, 10), range(0, 600, 60), [50, 150, 250, 350]], ids=str
)
def test_a_file_may_repeat_another_or_supply_the_rows_that_it_lacks(second):
    first = [at for at in range(0, 600, 10) if at % 100 != 50 or at > 400]
    write_logs({"a.csv": (first, 0), "b.csv": (second, 0)})
    filled = kerasimpute.impute("logs", "linear")
    assert sorted(set(filled["a"])) == [at + 0.5 for at in range(0, 600, 10)]
