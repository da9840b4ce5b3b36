"""SQLite files, through the standard library."""

from __future__ import annotations

import re
import sqlite3
from collections.abc import Hashable
from pathlib import Path
from typing import Any

import pyarrow as pa

from kerasimpute.errors import DataError
from kerasimpute.tables.database.connection import (
    DECLARED_TYPE,
    Connection,
    batch_rows,
    declared_type,
    quoted,
)
from kerasimpute.tables.database.export import times_as_text
from kerasimpute.tables.database.snapshot import MIXED, Snapshot, as_columns

_LOCK_SECONDS = 60  # to wait for a logger that is writing to the same file
_QUERY_VIEW = "kerasimpute query"
_PLAIN_TYPE = re.compile(r"[\w ]*(\([\d, ]+\))?")  # a declared type may be any quoted text
_TEXT_AFFINITY = re.compile("CHAR|CLOB|TEXT", re.IGNORECASE)
_NUMBER = re.compile(r"-?(0|[1-9]\d*)(?P<fraction>(\.\d+)?(e[+-]\d+)?)")  # as Python prints one
_LARGEST_INTEGER = 2**63 - 1


class SqliteConnection(Connection):
    errors = (sqlite3.Error,)

    def __init__(self, path: Path) -> None:
        if not path.is_file():
            raise DataError(f"cannot read {path}: there is no such file")
        # Not `mode=ro`, which cannot roll back what a killed writer left in the journal.
        self._db = sqlite3.connect(
            f"{path.absolute().as_uri()}?mode=rw", _LOCK_SECONDS, isolation_level=None, uri=True
        )

    def close(self) -> None:
        self._db.close()

    def tables(self) -> list[str]:
        rows = self._db.execute("SELECT name FROM sqlite_master WHERE type IN ('table', 'view')")
        return [name for (name,) in rows if not name.startswith("sqlite_")]

    def has_table(self, name: str) -> bool:
        return self._stored(name) is not None

    def is_view(self, name: str) -> bool:
        return (stored := self._stored(name)) is not None and stored[0] == "view"

    def identity(self, name: str) -> Hashable:
        return self._bare(name).lower()

    def read_table(self, name: str) -> Snapshot:
        return self._read("main", self._bare(name))

    def read_query(self, query: str) -> Snapshot:
        # A view takes nothing but one SELECT, and tells its columns' declared types.
        try:
            self._db.execute(f"CREATE TEMP VIEW {quoted(_QUERY_VIEW)} AS {query}")
        except (sqlite3.OperationalError, sqlite3.ProgrammingError) as error:
            raise DataError(f"the query must be one SELECT: {error}") from None
        return self._read("temp", _QUERY_VIEW)

    def check_writable(self, name: str) -> None:
        self._db.execute("BEGIN IMMEDIATE")
        scratch = _QUERY_VIEW if self.has_table(name) else self._bare(name)
        self._db.execute(f"CREATE TABLE {quoted(scratch)} (value)")
        self._db.execute("ROLLBACK")

    def replace(self, name: str, rows: pa.RecordBatchReader) -> None:
        table, fields = quoted(self._bare(name)), list(rows.schema)
        columns = ", ".join(f"{quoted(field.name)} {_type_of(field)}" for field in fields)
        create = f"CREATE TABLE {table} ({columns})"
        self._db.execute("BEGIN IMMEDIATE")  # by itself, the module begins none before a DROP
        if self._stored(name) == ("table", create):
            self._db.execute(f"DELETE FROM {table}")
        else:
            self._db.execute(f"DROP TABLE IF EXISTS {table}")
            self._db.execute(create)
        insert = f"INSERT INTO {table} VALUES ({', '.join('?' * len(fields))})"
        size = batch_rows(len(fields))
        for batch in rows:
            for start in range(0, len(batch), size):
                values = map(_values, batch.slice(start, size).columns, fields)
                self._db.executemany(insert, zip(*values, strict=True))
        self._db.execute("COMMIT")

    def _read(self, schema: str, name: str) -> Snapshot:
        reads: set[Hashable] = {name.lower()}

        def note(action: int, table: str | None, *_: object) -> int:
            if action == sqlite3.SQLITE_READ and table:
                reads.add(table.lower())
            return sqlite3.SQLITE_OK

        self._db.execute("PRAGMA query_only = ON")
        self._db.execute("BEGIN")
        about = "SELECT name, type, pk FROM pragma_table_xinfo(?, ?) WHERE hidden != 1"
        columns = self._db.execute(about, (name, schema)).fetchall()
        keys = [quoted(key) for key, _, rank in sorted(columns, key=lambda one: one[2]) if rank]
        order = f" ORDER BY {', '.join(keys)}" if keys else ""
        self._db.set_authorizer(note)
        cursor = self._db.execute(f"SELECT * FROM {schema}.{quoted(name)}{order}")
        fields = [_field(column, declared) for column, declared, _ in columns]
        batches = iter(lambda: cursor.fetchmany(batch_rows(len(fields))), [])
        snapshot = Snapshot("SQLite", fields, (as_columns(rows, fields) for rows in batches))
        snapshot.reads = reads
        return snapshot

    def _bare(self, name: str) -> str:
        """Without the only schema that there is."""
        return re.sub(r"^main\.", "", name, flags=re.IGNORECASE)

    def _stored(self, name: str) -> tuple[str, str] | None:
        """Whether it is a `table` or a `view`, and the statement that made it."""
        return self._db.execute(
            "SELECT type, sql FROM sqlite_master "
            "WHERE type IN ('table', 'view') AND name = ? COLLATE NOCASE",
            (self._bare(name),),
        ).fetchone()


def _field(name: str, declared: str) -> pa.Field:
    # ANY keeps values as they are only in a STRICT table. Elsewhere, no type does.
    declared = declared if _PLAIN_TYPE.fullmatch(declared) and declared.upper() != "ANY" else ""
    if_empty = pa.string() if _TEXT_AFFINITY.search(declared) else pa.float64()
    return pa.field(name, if_empty, metadata={DECLARED_TYPE: declared})


def _type_of(field: pa.Field) -> str:
    if (declared := declared_type(field)) is not None:
        return declared
    if pa.types.is_boolean(field.type):
        return "BOOLEAN"
    if pa.types.is_integer(field.type):
        return "INTEGER"
    return "REAL" if pa.types.is_floating(field.type) else "TEXT"


def _values(cells: pa.Array, field: pa.Field) -> list[Any]:
    if pa.types.is_floating(cells.type):  # SQLite stores NaN as NULL
        return cells.to_numpy(zero_copy_only=False).tolist()
    if pa.types.is_temporal(cells.type):
        return times_as_text(cells).to_pylist()
    if MIXED in (field.metadata or {}):
        return [text and _number_or_text(text) for text in cells.to_pylist()]
    return cells.to_pylist()


def _number_or_text(text: str) -> float | str:
    """A cell of a column that mixes numbers with words, and that was therefore read as text."""
    if not (number := _NUMBER.fullmatch(text)):
        return text
    if number["fraction"]:
        return float(text)
    return int(text) if abs(int(text)) <= _LARGEST_INTEGER else text
