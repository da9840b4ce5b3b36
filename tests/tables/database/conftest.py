import itertools
import os
import sqlite3
from contextlib import closing
from urllib.parse import quote

import numpy as np
import pandas as pd
import psycopg
import pytest
from click.testing import CliRunner

from benchmarks.database import server
from kerasimpute.tables.database import address
from kerasimpute_cli.main import main

SCHEMAS = (f"test_{number}" for number in itertools.count())


class Sql:
    """A database as its owner sees it. `data` is what kerasimpute is given."""

    def __init__(self, data, connection, mark):
        self.data, self._connection, self._mark = data, connection, mark

    def __call__(self, statement):
        cursor = self._connection.execute(statement)
        return cursor.fetchall() if cursor.description else None

    def insert(self, table, rows):
        marks = ", ".join([self._mark] * len(rows[0]))
        self("BEGIN")
        self._connection.cursor().executemany(f"INSERT INTO {table} VALUES ({marks})", rows)
        self("COMMIT")

    def with_readings(self):
        """Two days of hours, on straight lines. Hour 5 lacks its level, and hour 9 its row."""
        self("CREATE TABLE readings (time timestamp, level double precision, count integer)")
        hours = np.delete(np.arange(48), 9).tolist()
        start = pd.Timestamp("2024-03-01")
        times = [str(start + pd.Timedelta(hours=hour)) for hour in hours]
        levels = [None if hour == 5 else 10.25 + hour / 2 for hour in hours]
        self.insert("readings", [*zip(times, levels, [900 - 7 * at for at in hours], strict=True)])
        return self


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture(scope="session")
def socket():
    if not server.programs():
        (pytest.fail if os.environ.get("CI") else pytest.skip)("PostgreSQL is not installed")
    with server.cluster() as folder:
        yield folder


@pytest.fixture
def sqlite(folder):
    with closing(sqlite3.connect("a #1.db", isolation_level=None)) as connection:
        yield Sql("a #1.db", connection, "?")


@pytest.fixture
def postgres(socket):
    """Each test has a schema of its own."""
    schema, password = next(SCHEMAS), quote(server.PASSWORD, safe="")
    url = f"postgresql://owner:{password}@/postgres?host={socket}&options=-csearch_path%3D{schema}"
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute(f"CREATE SCHEMA {schema}")
        yield Sql(url, connection, "%s")


@pytest.fixture
def other(postgres, monkeypatch):
    """PostgreSQL by the route that any other of SQLAlchemy's databases takes."""
    monkeypatch.setattr(address, "_POSTGRES_URL", address.re.compile("none"))
    postgres.data = postgres.data.replace("postgresql:", "postgresql+psycopg:")
    return postgres


@pytest.fixture(params=["sqlite", "postgres", "other"])
def sql(request):
    return request.getfixturevalue(request.param).with_readings()


@pytest.fixture
def command():
    def run(*arguments, status=0):
        done = CliRunner().invoke(main, list(map(str, arguments)))
        assert done.exit_code == status, done.output
        return done.output

    return run
