"""PostgreSQL, whose rows go both ways by COPY. A type that Arrow lacks travels as its own text."""

from __future__ import annotations

import re
import tempfile
import zoneinfo
from collections.abc import Hashable
from pathlib import Path
from typing import Any, cast

import psycopg
import pyarrow as pa
from pyarrow import csv

from kerasimpute.errors import DataError, Setting
from kerasimpute.tables.database.alchemy import AlchemyConnection, type_for
from kerasimpute.tables.database.connection import DECLARED_TYPE, declared_type, quoted
from kerasimpute.tables.database.snapshot import Snapshot

_NAME_BYTES = 63  # the server silently cuts a longer name
_BLOCK_BYTES = 4 << 20  # of text to parse at once; no row may be longer
_DECIMAL_DIGITS = 38  # the most that Arrow's decimal128 holds
_TYPES = {
    "boolean": pa.bool_(),
    "smallint": pa.int16(),
    "integer": pa.int32(),
    "bigint": pa.int64(),
    "real": pa.float32(),
    "double precision": pa.float64(),
    "date": pa.date32(),
    "timestamp without time zone": pa.timestamp("us"),
}
_TABLES = """
SELECT CASE WHEN pg_table_is_visible(c.oid) THEN relname ELSE nspname || '.' || relname END
FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
WHERE relkind IN ('r', 'p', 'v', 'm', 'f') AND NOT relispartition
  AND nspname !~ '^(pg_|information_schema$|_timescaledb)'
"""
_COLUMNS = """
SELECT attname, format_type(atttypid, atttypmod) FROM pg_attribute
WHERE attrelid = to_regclass(%s) AND attnum > 0 AND NOT attisdropped ORDER BY attnum
"""
_PRIMARY_KEY = """
SELECT attname FROM pg_index JOIN pg_attribute ON attrelid = indrelid AND attnum = ANY(indkey)
WHERE indrelid = to_regclass(%s) AND indisprimary ORDER BY array_position(indkey, attnum)
"""
# All that a transaction has read is locked, through views and functions too. To that are added
# the tables behind a materialized view, and the parents and children of partitions.
_READ_TABLES = """
WITH RECURSIVE links(one, other) AS (
    SELECT inhrelid, inhparent FROM pg_inherits
    UNION SELECT inhparent, inhrelid FROM pg_inherits
    UNION SELECT ev_class, refobjid FROM pg_rewrite r JOIN pg_depend ON objid = r.oid
    WHERE classid = 'pg_rewrite'::regclass AND refclassid = 'pg_class'::regclass
), reads(id) AS (
    SELECT relation FROM pg_locks WHERE pid = pg_backend_pid() AND relation IS NOT NULL
    UNION SELECT other FROM links JOIN reads ON one = id
)
SELECT id FROM reads
"""


class PostgresConnection(AlchemyConnection):
    errors = (*AlchemyConnection.errors, psycopg.Error)
    driver = "postgresql+psycopg"

    def __init__(self, location: str) -> None:
        super().__init__(location)
        self._raw = cast(Any, self._db.connection.driver_connection)
        self._db.begin()
        self._raw.execute("SET LOCAL client_encoding = 'UTF8'")

    def tables(self) -> list[str]:
        return self._values(_TABLES)

    def has_table(self, name: str) -> bool:
        return self.identity(name) is not None

    def is_view(self, name: str) -> bool:
        kinds = self._values("SELECT relkind FROM pg_class WHERE oid = %s", self.identity(name))
        return kinds in (["v"], ["m"])

    def identity(self, name: str) -> Hashable:
        return self._values("SELECT to_regclass(%s)::oid", self._quoted(name))[0]

    def read_table(self, name: str) -> Snapshot:
        table = self._quoted(name)
        keys = ", ".join(map(quoted, self._values(_PRIMARY_KEY, table)))
        return self.read_query(f"SELECT * FROM {table}" + (keys and f" ORDER BY {keys}"))

    def read_query(self, query: str) -> Snapshot:
        self._raw.execute(
            "SET TRANSACTION READ ONLY; SET LOCAL DateStyle = ISO;"
            "SET LOCAL extra_float_digits = 3;"
            "SET LOCAL synchronize_seqscans = off"  # or a scan may begin in the middle of a table
        )
        select = f"SELECT * FROM ({query}\n) AS q"
        try:
            # The binary protocol takes only one statement, so none can end the transaction.
            result = self._raw.execute(f"{select} LIMIT 0", binary=True).pgresult
        except (psycopg.errors.SyntaxError, psycopg.errors.FeatureNotSupported) as error:
            raise DataError(f"the query must be one SELECT: {error.diag.message_primary}") from None
        fields = [self._field(result, column) for column in range(result.nfields)]
        with tempfile.TemporaryDirectory(prefix="kerasimpute-") as folder:
            path, statement = Path(folder, "rows.csv"), f"COPY ({select}) TO STDOUT (FORMAT csv)"
            with path.open("wb") as file, self._raw.cursor().copy(statement) as rows:
                file.writelines(rows)
            snapshot = _parsed(path, fields)
        snapshot.reads = set(self._values(_READ_TABLES))
        return snapshot

    def check_writable(self, name: str) -> None:
        _check_length(self._split(name)[1])
        if not self.has_table(name):  # it is rolled back
            self._raw.execute(f"CREATE TABLE {self._quoted(name)} ()")
        elif not self._values("SELECT has_table_privilege(%s, 'INSERT')", self._quoted(name))[0]:
            raise DataError(Setting("into", name), " is a table that this user may not write")

    def replace(self, name: str, rows: pa.RecordBatchReader) -> None:
        table, dialect = self._quoted(name), self._db.dialect
        columns = [
            (one.name, declared_type(one) or type_for(one.type).compile(dialect).lower())
            for one in rows.schema
        ]
        for column, _ in columns:
            _check_length(column)
        if self._raw.execute(_COLUMNS, [table]).fetchall() == columns:
            self._raw.execute(f"TRUNCATE {table}")
        else:
            self._drop(name)
            listed = ", ".join(f"{quoted(column)} {kind}" for column, kind in columns)
            self._raw.execute(f"CREATE TABLE {table} ({listed})")
        # Arrow prints times far faster without their zone.
        self._raw.execute("SET LOCAL TimeZone = 'UTC'")
        plain = pa.schema(map(_without_zone, rows.schema))
        with self._raw.cursor().copy(f"COPY {table} FROM STDIN (FORMAT csv)") as copy:
            for batch in rows:
                text = pa.BufferOutputStream()
                csv.write_csv(batch.cast(plain), text, csv.WriteOptions(include_header=False))
                copy.write(memoryview(text.getvalue()))
        self._db.commit()

    def _drop(self, name: str) -> None:
        try:
            self._raw.execute(f"DROP TABLE IF EXISTS {self._quoted(name)}")
        except psycopg.errors.DependentObjectsStillExist as error:
            raise DataError(
                Setting("into", name),
                f" needs other columns than it has, but {error.diag.message_detail}; drop that, "
                "or choose another name",
            ) from None

    def _quoted(self, name: str) -> str:
        return ".".join(quoted(part) for part in self._split(name) if part is not None)

    def _values(self, query: str, *parameters: Any) -> list[Any]:
        return [value for (value,) in self._raw.execute(query, parameters)]

    def _field(self, result: Any, column: int) -> pa.Field:
        numbers = result.ftype(column), result.fmod(column)
        (declared,) = self._values("SELECT format_type(%s::oid, %s::int)", *numbers)
        bare = re.sub(r"\(\d+\)", "", declared)
        kind = _TYPES.get(bare, pa.string())
        if bare == "timestamp with time zone":
            zone = self._raw.info.timezone
            kind = pa.timestamp("us", zone.key if isinstance(zone, zoneinfo.ZoneInfo) else "UTC")
        elif digits := re.fullmatch(r"numeric\((\d+),(\d+)\)", declared):
            precision, scale = map(int, digits.groups())
            if scale <= precision <= _DECIMAL_DIGITS:
                kind = pa.decimal128(precision, scale)
        return pa.field(result.fname(column).decode(), kind, metadata={DECLARED_TYPE: declared})


def _parsed(path: Path, fields: list[pa.Field]) -> Snapshot:
    """COPY's text. A column with a value that its Arrow type lacks, as `infinity`, stays text."""
    if not path.stat().st_size:
        return Snapshot("PostgreSQL", fields, [])
    types = {str(at): field.type for at, field in enumerate(fields)}
    try:
        with csv.open_csv(
            path,
            csv.ReadOptions(column_names=list(types), block_size=_BLOCK_BYTES),
            csv.ParseOptions(newlines_in_values=True, ignore_empty_lines=False),
            csv.ConvertOptions(
                column_types=types,
                null_values=[""],
                true_values=["t"],
                false_values=["f"],
                strings_can_be_null=True,
                quoted_strings_can_be_null=False,
            ),
        ) as batches:
            return Snapshot("PostgreSQL", fields, (batch.columns for batch in batches))
    except pa.ArrowInvalid as error:
        place = re.match(r"In CSV column #(\d+)", str(error))
        if not place or fields[at := int(place[1])].type == pa.string():
            raise DataError(
                f"the rows cannot be read ({error}); leave out very long cells with a ",
                Setting("query"),
            ) from None
    return _parsed(path, [*fields[:at], fields[at].with_type(pa.string()), *fields[at + 1 :]])


def _without_zone(field: pa.Field) -> pa.Field:
    is_time = pa.types.is_timestamp(field.type)
    return field.with_type(pa.timestamp(field.type.unit)) if is_time else field


def _check_length(name: str) -> None:
    if len(name.encode()) > _NAME_BYTES:
        raise DataError(f"the name {name} is over PostgreSQL's {_NAME_BYTES} bytes; shorten it")
