"""What holds for every kind of database."""

import json
import re
import subprocess
import sys
import tomllib
from pathlib import Path

import pandas as pd
import pytest

import kerasimpute
from kerasimpute import CheckError, DataError
from kerasimpute.tables.database import connection, snapshot

ALL = "SELECT * FROM readings"


def fill(sql, **settings):
    source = {} if "query" in settings else {"table": "readings"}
    return kerasimpute.impute(sql.data, "linear", **{**source, "into": "filled"} | settings)


def test_a_table_is_filled_into_another(sql, command):
    before = sql(ALL)
    told = command("impute", sql.data, "--table", "readings", "--into", "filled", "--method=linear")
    assert "Wrote table filled in" in told
    filled = sql("SELECT * FROM filled")
    assert [row[1:] for row in filled] == [(10.25 + at / 2, 900 - 7 * at) for at in range(48)]
    assert str(filled[9][0]) == "2024-03-01 09:00:00"
    assert [row[0] for row in filled[:9]] == [row[0] for row in before[:9]]
    assert sql(ALL) == before


def test_a_long_table_gains_its_absent_rows(sql):
    sql(
        "CREATE TABLE log AS SELECT time, 'level' AS tag, level AS value FROM readings "
        "WHERE level > 0 UNION ALL SELECT time, 'count', count FROM readings"
    )
    fill(sql, table="log", flags=True)
    fills = sql("SELECT tag, value FROM filled WHERE value_filled ORDER BY value")
    assert fills == [("level", 12.75), ("level", 14.75), ("count", 837)]


def test_a_query_is_read_and_resampled(sql):
    query = "SELECT time, level FROM readings WHERE 'a:b' LIKE '%:b' -- the levels\n;"
    fill(sql, query=query, resample="6h", flags=True, kinds={"level": "quantity"})
    filled = sql("SELECT * FROM filled")
    assert len(filled) == 8
    assert (str(filled[2][0]), *filled[2][1:]) == ("2024-03-01 12:00:00", 17.5, False)


def test_odd_names_are_quoted(sql):
    name, column = '"a ""b""; DROP TABLE readings; --.c"', '"m³ ""%s"" :x?"'
    sql(f"CREATE TABLE {name} AS SELECT time, level AS {column} FROM readings")
    fill(sql, table='a "b"; DROP TABLE readings; --.c', into="Select 100%", reasons=True)
    assert sql(f'SELECT count({column}) FROM "Select 100%"') == [(48,)]
    assert len(sql(ALL)) == 47


def test_nothing_that_is_read_can_be_replaced(sql):
    sql("CREATE VIEW near AS SELECT * FROM readings")
    sql("CREATE VIEW far AS SELECT * FROM near")
    schema = "MAIN" if sql.data.endswith(".db") else sql("SELECT current_schema()")[0][0]
    before = sql(ALL)
    for source in ({"table": "readings"}, {"table": "far"}, {"query": 'SELECT * FROM "far"'}):
        for into in ("readings", f"{schema}.readings"):
            with pytest.raises(DataError, match="the readings come from"):
                fill(sql, **source, into=into)
    with pytest.raises(DataError, match="is a view"):
        fill(sql, into="far")
    assert sql(ALL) == before


@pytest.mark.parametrize(
    "query",
    [
        "DELETE FROM readings RETURNING *",
        "WITH gone AS (DELETE FROM readings RETURNING *) SELECT * FROM gone",
        "SELECT * FROM readings; COMMIT; DELETE FROM readings",
        "SELECT 1) AS a; COMMIT; DELETE FROM readings; COMMIT; SELECT * FROM (SELECT 1",
    ],
)
def test_a_query_cannot_write(sql, query):
    with pytest.raises(DataError):
        fill(sql, query=query)
    assert len(sql(ALL)) == 47


def test_a_missing_table_lists_those_there_are(sql, command):
    assert re.search(r"has .*readings.*--table", command("describe", sql.data, status=2))
    with pytest.raises(DataError, match=r"no table 'reading'; .* has .*readings"):
        fill(sql, table="reading")
    with pytest.raises(DataError, match="has no rows"):
        fill(sql, query=f"{ALL} WHERE level < 0")


def test_the_target_keeps_its_indexes_and_views(sql):
    fill(sql)
    sql("CREATE INDEX by_time ON filled (time)")
    sql("CREATE VIEW chart AS SELECT level FROM filled")
    fill(sql, fill={"level": 0})
    assert sql("SELECT count(*), min(level) FROM chart") == [(48, 0)]
    sql("DROP INDEX by_time")


def test_the_target_is_the_next_nights_previous(sql, command):
    Path("job").mkdir()
    Path("job/job.toml").write_text('table = "readings"\ninto = "filled"\nprevious = "filled"\n')
    night = "impute", sql.data, "--config", "job/job.toml", "--reasons", "--record", "job/run.json"
    assert "no table filled" in command(*night, "--method=last")
    sql("INSERT INTO readings VALUES ('2024-03-03 02:00:00', 35.25, 550)")
    command(*night, "--method=linear")
    fills = sql("SELECT level FROM filled WHERE level_filled ORDER BY time")
    assert fills == [(12.25,), (14.25,), (34.25,), (34.75,)]
    record = json.loads(Path("job/run.json").read_text())
    assert list(record["inputs"]) == ["table readings", "table filled"]
    assert record["settings"]["previous"] == record["settings"]["into"] == "filled"


def test_a_failed_check_leaves_the_old_table(sql):
    fill(sql)
    before = sql("SELECT * FROM filled")
    with pytest.raises(CheckError):
        fill(sql, fill={"level": 0}, fail_if="filled>0.01")
    assert sql("SELECT * FROM filled") == before


def test_a_record_tells_the_rows_apart(sql):
    def digests():
        fill(sql, record="run.json")
        record = json.loads(Path("run.json").read_text())
        return record["inputs"]["table readings"], record["outputs"]["table filled"]

    first = digests()
    assert digests() == first
    sql("UPDATE readings SET level = 33.5 WHERE level = 33.75")
    assert not set(digests()) & set(first)


@pytest.mark.parametrize("name", ["out.csv", "out.csv.gz", "out.parquet"])
def test_a_file_can_be_written_instead(sql, name):
    fill(sql, into=None, output=name, previous=name)
    fill(sql, into=None, output=name, previous=name, reasons=True)
    frame = pd.read_parquet(name) if "parquet" in name else pd.read_csv(name)
    assert frame["level"].tolist() == [10.25 + at / 2 for at in range(48)]
    assert frame.index[frame["level_filled"] == 1].tolist() == [5, 9]
    assert str(frame["time"][9]) == "2024-03-01 09:00:00"


def test_many_batches_make_one_table(sql, monkeypatch):
    monkeypatch.setattr(connection, "CHUNK_CELLS", 1)
    monkeypatch.setattr(connection, "_FEWEST_ROWS", 5)
    monkeypatch.setattr(snapshot, "CHUNK_CELLS", 1)
    monkeypatch.setattr(snapshot, "_FEWEST_ROWS", 20)
    sql("UPDATE readings SET count = NULL WHERE level < 12.5")
    fill(sql)
    assert sql("SELECT count(*), count(count), sum(level) FROM filled") == [(48, 48, 1056)]


def test_every_command_reads_a_database(sqlite, command):
    source = sqlite.with_readings().data, "--table", "readings"
    assert "SQLite" in command("describe", *source, "--write-config", "job.toml")
    assert tomllib.loads(Path("job.toml").read_text())["table"] == "readings"
    assert "linear" in command("evaluate", *source, "--method=linear", "--rate=0.2")
    assert ",1056," in command(
        "totals", *source, "--method=linear", "--kind=level=quantity", "--draws=20"
    )
    command("train", *source, "-o", "model.onnx")
    frame = kerasimpute.load("model.onnx", query=ALL).transform(f"sqlite:///{sqlite.data}")
    assert frame.shape == (48, 3)
    assert frame.notna().all(axis=None)
    kerasimpute.run(sqlite.data, "linear", config="job.toml", query=ALL).save(into="filled")
    assert len(sqlite("SELECT * FROM filled")) == 48


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"into": "READINGS"}, "the readings come from"),
        ({"into": ""}, "the name of a table"),
        ({"output": "out.csv"}, "does not go with"),
        ({"query": ALL, "table": "readings"}, "does not go with"),
        ({"into": None, "output": "a #1.db"}, "overwritten"),
        ({"record": "a #1.db"}, "overwritten"),
        ({"into": None, "output": "out.xlsx"}, ".csv or .parquet"),
        ({"others": "a #1.db"}, "only the data"),
        ({"query": "SELECT depth FROM readings"}, "no such column: depth"),
    ],
)
def test_settings_that_cannot_work_are_refused(sqlite, settings, message):
    with pytest.raises(DataError, match=message):
        fill(sqlite.with_readings(), **settings)


def test_a_file_has_no_tables():
    Path("in.csv").write_text("a\n1\n")
    for setting in ("table", "query", "into"):
        with pytest.raises(DataError, match=f"{setting}= needs a database"):
            kerasimpute.impute("in.csv", **{setting: "x"})


def test_sqlite_keeps_each_cells_type(sqlite):
    sqlite(
        "CREATE TABLE readings (at INTEGER PRIMARY KEY, level, note VARCHAR(9), raw BLOB, no REAL)"
    )
    levels = [0.1 + 0.2, 2, "", 4.5, "n/a", 6, *(at * 1.1 for at in range(7, 30))]
    rows = [(1709251200 + 60 * at, one, "007", b"\xff", None) for at, one in enumerate(levels)]
    sqlite.insert("readings", rows)
    fill(sqlite, ignore="note")
    filled = sqlite("SELECT * FROM filled")
    assert [filled.pop(at)[1] for at in (4, 2)] == [5.25, 3.25]
    assert repr(filled) == repr(rows[:2] + rows[3:4] + rows[5:])
    declared = sqlite("SELECT type FROM pragma_table_info('filled')")
    assert declared == sqlite("SELECT type FROM pragma_table_info('readings')")


def test_a_column_that_mixes_bytes_with_numbers_can_be_left_out(sqlite):
    sqlite.with_readings()("UPDATE readings SET count = x'ff' WHERE count = 900")
    with pytest.raises(DataError, match=r"count mixes binary data .* query="):
        fill(sqlite)
    fill(sqlite, query="SELECT time, level FROM readings")
    assert sqlite("SELECT count(level) FROM filled") == [(48,)]


KILLED_WHILE_WRITING = """
import os, signal, sys
import pyarrow as pa
import kerasimpute
from kerasimpute.tables.database.table import DatabaseTable

whole = DatabaseTable.filled_rows

def cut_short(*arguments):
    rows = whole(*arguments)
    def batches():
        yield pa.concat_batches([rows.read_next_batch()] * 3000)  # more than any buffer holds
        os.kill(os.getpid(), signal.SIGKILL)
    return pa.RecordBatchReader.from_batches(rows.schema, batches())

DatabaseTable.filled_rows = cut_short
if sys.argv[1].endswith(".db"):
    sys.modules["sqlalchemy"] = sys.modules["psycopg"] = None  # a SQLite file needs no extra
kerasimpute.impute(sys.argv[1], "linear", table="readings", into="filled", flags=True)
"""


@pytest.mark.skipif(sys.platform == "win32", reason="it has no SIGKILL")
@pytest.mark.parametrize("kind", ["sqlite", "postgres"])
def test_a_kill_in_mid_write_leaves_the_old_table(kind, request, monkeypatch, folder):
    sql = request.getfixturevalue(kind).with_readings()
    fill(sql)
    before = sql("SELECT * FROM filled")
    monkeypatch.setenv("TMPDIR", str(folder))
    assert subprocess.run([sys.executable, "-c", KILLED_WHILE_WRITING, sql.data]).returncode == -9
    assert kerasimpute.describe(sql.data, table="filled").table.rows == 48
    assert sql("SELECT * FROM filled") == before
    fill(sql, flags=True)
    assert len(sql("SELECT * FROM filled WHERE level_filled")) == 2
