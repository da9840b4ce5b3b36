"""PostgreSQL's types, zones and passwords."""

import json
import sys
import traceback
from pathlib import Path

import pytest

import kerasimpute
from benchmarks.database.server import PASSWORD
from kerasimpute import DataError
from kerasimpute.core.urls import hide_passwords, without_password

TYPES = "SELECT format_type(atttypid, atttypmod) FROM pg_attribute WHERE attnum > 0 AND attrelid = "


def fill(url, **settings):
    return kerasimpute.impute(url, "linear", **{"table": "readings", "into": "filled"} | settings)


def test_every_type_comes_back_as_it_was(postgres):
    postgres("CREATE TYPE mode AS ENUM ('off', 'on')")
    postgres(
        r"""CREATE TABLE readings AS SELECT
        gen_random_uuid() AS id, timestamptz '2024-03-01 00:00:00.5Z' + n * interval '1h' AS time,
        (n / 3.0)::real AS single, (n / 3.0)::float8 AS double, (n * 1.25)::numeric(6, 2) AS fixed,
        n * 1.25 AS free, (-3 * n)::smallint AS small, n % 20 < 9 AS open,
        (CASE WHEN n < 20 THEN 'on' ELSE 'off' END)::mode AS mode,
        (ARRAY['', NULL, e'a,"b"\n\\.', 'NULL'])[n % 4 + 1]::varchar(20) AS note,
        '{"a": [1]}'::jsonb AS json, ARRAY[n, 2] AS list, '\x00ff'::bytea AS raw,
        'infinity'::timestamp AS until, 'NaN'::numeric(3, 1) AS odd, 2 ^ 62::numeric AS huge
        FROM generate_series(0, 39) n"""
    )
    postgres("ALTER TABLE readings ADD PRIMARY KEY (id)")  # so the rows are read in no order
    before = postgres("SELECT readings::text FROM readings ORDER BY time")
    postgres(
        "UPDATE readings SET (single, fixed, free, small, open, mode) = (NULL, NULL, NULL, NULL, "
        "NULL, NULL) WHERE small = -9"
    )
    fill(postgres.data, ignore="note,odd", time="time")
    assert postgres("SELECT filled::text FROM filled ORDER BY time") == before
    assert postgres(f"{TYPES} 'filled'::regclass") == postgres(f"{TYPES} 'readings'::regclass")


@pytest.mark.parametrize("stated", [False, True])
def test_days_follow_the_zone_over_a_change_of_clocks(postgres, monkeypatch, stated):
    postgres("SET TimeZone = 'Europe/Berlin'")
    postgres(
        "CREATE TABLE readings AS SELECT timestamptz '2024-03-15' + n * interval '1 day' AS day, "
        "n * 1.5::float8 AS level FROM generate_series(0, 30) n WHERE n NOT IN (16, 17)"
    )
    if not stated:
        monkeypatch.setenv("PGTZ", "Europe/Berlin")
    settings = {"timezone": "Europe/Berlin" if stated else None, "flags": True}
    fill(postgres.data, **settings)
    fills = postgres("SELECT day::text FROM filled WHERE level_filled")
    assert fills == [("2024-03-31 00:00:00+01",), ("2024-04-01 00:00:00+02",)]
    fill(postgres.data, **settings, into=None, output="out.csv")
    assert "2024-04-01 00:00:00+02:00" in Path("out.csv").read_text()
    for previous in ("out.csv", "filled"):
        again = kerasimpute.run(
            postgres.data, "last", table="readings", previous=previous, **settings
        )
        assert again.cells["value"].tolist() == [24, 25.5]


def test_a_cell_that_is_too_long_can_be_left_out(postgres):
    postgres.with_readings()("ALTER TABLE readings ADD photo text")
    postgres("UPDATE readings SET photo = repeat('x', 9000000) WHERE count = 900")
    with pytest.raises(DataError, match="very long cells with a query="):
        fill(postgres.data)
    fill(postgres.data, table=None, query="SELECT time, level FROM readings")
    assert postgres("SELECT count(level) FROM filled") == [(48,)]


def test_a_function_in_a_query_cannot_write(postgres):
    postgres.with_readings()
    postgres("CREATE FUNCTION wipe() RETURNS int AS 'DELETE FROM readings; SELECT 1' LANGUAGE sql")
    with pytest.raises(DataError, match="read-only transaction"):
        fill(postgres.data, table=None, query="SELECT *, wipe() FROM readings")
    assert len(postgres("SELECT * FROM readings")) == 47


def test_tables_that_are_read_indirectly_cannot_be_replaced(postgres):
    postgres.with_readings()
    postgres("CREATE MATERIALIZED VIEW kept AS SELECT * FROM readings")
    postgres("CREATE FUNCTION rows() RETURNS SETOF readings AS 'TABLE readings' LANGUAGE sql")
    postgres("CREATE TABLE parent (LIKE readings) PARTITION BY RANGE (time)")
    postgres("ALTER TABLE parent ATTACH PARTITION readings DEFAULT")
    for source, into in [("kept", "readings"), ("rows()", "readings"), ("readings", "parent")]:
        with pytest.raises(DataError, match="the readings come from"):
            fill(postgres.data, table=None, query=f"SELECT * FROM {source}", into=into)


def test_a_view_stops_its_table_from_changing_columns(postgres):
    fill(postgres.with_readings().data)
    postgres("CREATE VIEW chart AS SELECT * FROM filled")
    with pytest.raises(DataError, match="view chart depends on"):
        fill(postgres.data, flags=True)
    with pytest.raises(DataError, match="63 bytes"):
        fill(postgres.data, into="n" * 64)


@pytest.mark.parametrize("in_query", [False, True])
def test_nothing_shows_the_password(postgres, command, monkeypatch, in_query):
    url = postgres.with_readings().data
    url = without_password(url) + "&password=s3cr%40t%2Fw0rd" if in_query else url
    source = url, "--table", "readings"
    files = "--record", "run.json", "--report", "report.html"
    shown = [
        command("impute", *source, "--into=filled", "--previous=filled", "--method=linear", *files),
        command("describe", *source, "--write-config", "job.toml"),
        command("describe", url, status=2),
        command("describe", url, "--query", "SELECT nothing", status=1),
        command("describe", *source, "--with", url, status=2),
        command("describe", *source, f"--exclude={url}", status=2),
        command("impute", *source, "-o", url, status=2),
        command("totals", *source, "-o", url, status=1),
        command(url, status=2),
        command("describe", f"jdbc:{url}", status=2),
        command("describe", "dbname=postgres password=s3cr", status=2),
        repr(kerasimpute.run(url, "linear", table="readings", previous="absent")),
        *(Path(name).read_text() for name in ("run.json", "report.html", "job.toml")),
    ]
    wrong = url.replace("w0rd", "w0rd2"), url.replace("%40", "@", 1) + "&port=x"
    settings = [(one, {}) for one in wrong] + [(url, {at: url}) for at in ("previous", "record")]
    for data, more in settings:
        with pytest.raises(DataError) as caught:
            fill(data, **more)
        shown += traceback.format_exception(caught.value)[1:]
    assert not [text for text in shown if "w0rd" in text or "s3cr" in text]

    outputs = json.loads(Path("run.json").read_text())["outputs"]
    monkeypatch.setenv("PGPASSFILE", "none")
    assert "no password" in command("impute", "--config", "run.json", status=1)
    command("impute", url, "--config", "run.json")
    monkeypatch.setenv("PGPASSWORD", PASSWORD)
    postgres("DROP TABLE filled")
    command("impute", "--config", "run.json", "--record", "again.json")
    assert json.loads(Path("again.json").read_text())["outputs"] == outputs


@pytest.mark.parametrize(
    ("url", "shown"),
    [
        ("postgresql://me:p@s/s:w?d@host:5/db", "postgresql://me@host:5/db"),
        (
            "postgresql://me@host:5/db?password=a@b&c&sslmode=x",
            "postgresql://me@host:5/db?sslmode=x",
        ),
        ("mssql+pyodbc:///?odbc_connect=UID%3Dme%3BPWD%3Dx", "mssql+pyodbc:///"),
        ("mysql://host:3306/db?user=me&PASSWD=x", "mysql://host:3306/db?user=me"),
    ],
)
def test_a_url_is_shown_without_its_password(url, shown):
    assert without_password(url) == shown
    assert "***" in hide_passwords(url, url)


def test_a_url_names_the_extra_that_it_needs(monkeypatch):
    monkeypatch.setitem(sys.modules, "kerasimpute.tables.database.postgres", None)
    with pytest.raises(ImportError, match=r"kerasimpute\[sql\]"):
        fill("postgresql:///db?host=/nowhere")
