"""Where a database is, and which of its rows are meant."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from urllib.parse import unquote

import pyarrow as pa

from kerasimpute.core.urls import hide_passwords, is_url, without_password
from kerasimpute.core.wording import listed
from kerasimpute.errors import DataError, MissingDependencyError, Setting, UsageError
from kerasimpute.tables.database.connection import Connection
from kerasimpute.tables.database.snapshot import Snapshot

_SQLITE_MAGIC = b"SQLite format 3\0"
_SQLITE_URL = re.compile(r"sqlite(?:\+pysqlite)?:///(?:file:)?([^?]+)")
_POSTGRES_URL = re.compile(r"postgres(?:ql)?(?:\+psycopg2?)?://")
_TABLES_LISTED = 30  # more would bury the message


def is_database(data: object) -> bool:
    """Whether it is a URL, or the path of a SQLite file."""
    if is_url(data):
        return True
    with suppress(OSError):  # which is reported when it is read as a file
        if isinstance(data, str | os.PathLike) and Path(data).is_file():
            with Path(data).open("rb") as file:
                return file.read(len(_SQLITE_MAGIC)) == _SQLITE_MAGIC
    return False


class Database:
    """It prints without its password.

    Attributes:
        path: The file, if it is SQLite's.
    """

    def __init__(self, location: str | os.PathLike[str]) -> None:
        self._url = url = str(location) if is_url(location) else ""
        in_url = _SQLITE_URL.match(url)
        self.path = Path(unquote(in_url[1])) if in_url else None if url else Path(location)

    def __repr__(self) -> str:
        return str(self.path or without_password(self._url))

    @contextmanager
    def connect(self) -> Iterator[Connection]:
        """A driver's errors become `DataError`s. They are not chained, as they may hold the URL."""
        kind = self._connection_type()
        try:
            with closing(kind(self.path or self._url)) as connection:
                yield connection
        except kind.errors as error:
            reason = " ".join(str(getattr(error, "orig", None) or error).split())
            raise DataError(f"{self}: {hide_passwords(reason, self._url)}") from None

    def _connection_type(self) -> type[Connection]:
        if self.path:
            from kerasimpute.tables.database.sqlite import SqliteConnection

            return SqliteConnection
        try:
            if _POSTGRES_URL.match(self._url):
                from kerasimpute.tables.database.postgres import PostgresConnection

                return PostgresConnection
            from kerasimpute.tables.database.alchemy import AlchemyConnection
        except ImportError:
            raise MissingDependencyError(
                'a database\'s URL needs more packages: pip install "kerasimpute[sql]"'
            ) from None
        return AlchemyConnection


@dataclass(frozen=True)
class TableAddress:
    """A table or view by its `name`, or else the rows of a `query`."""

    database: Database
    name: str | None = None
    query: str | None = None

    def __str__(self) -> str:
        return f"{self.label} in {self.database}"

    @property
    def label(self) -> str:
        return f"table {self.name}" if self.name else "the query"

    def exists(self) -> bool:
        with self.database.connect() as connection:
            return self.name is not None and connection.has_table(self.name)

    @cached_property
    def snapshot(self) -> Snapshot:
        """The rows, which are read only once."""
        with self.database.connect() as connection:
            if self.query:
                return connection.read_query(self.query.strip().rstrip("; \t\r\n"))
            if self.name and connection.has_table(self.name):
                return connection.read_table(self.name)
            names = sorted(connection.tables())
        held = listed(names, _TABLES_LISTED) or "no table"
        wrong = f"there is no table {self.name!r}; " if self.name else ""
        raise UsageError(
            f"{wrong}{self.database} has {held}; name one with ",
            Setting("table"),
            ", or give a ",
            Setting("query"),
        )

    def check_target(self, source: TableAddress) -> None:
        """Refuse, before the long work, to replace what `source` reads or what cannot be."""
        assert self.name is not None
        reads = source.snapshot.reads
        with self.database.connect() as connection:
            if connection.identity(self.name) in reads:
                raise UsageError(
                    Setting("into", self.name),
                    " would replace a table that the readings come from; choose another name",
                )
            if connection.is_view(self.name):
                raise UsageError(Setting("into", self.name), " is a view; choose another name")
            connection.check_writable(self.name)

    def replace(self, rows: pa.RecordBatchReader) -> None:
        """Make these the table's rows, in one transaction."""
        assert self.name is not None
        with self.database.connect() as connection:
            connection.replace(self.name, rows)
