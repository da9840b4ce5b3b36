"""Any database that SQLAlchemy has a driver for."""

from __future__ import annotations

import re
from collections.abc import Hashable
from typing import Any, ClassVar

import pyarrow as pa
import sqlalchemy as sa

from kerasimpute.errors import DataError, MissingDependencyError, Setting
from kerasimpute.tables.database.connection import (
    DECLARED_TYPE,
    Connection,
    batch_rows,
    declared_type,
)
from kerasimpute.tables.database.snapshot import Snapshot, as_columns

_HAVE_READ_ONLY = ("postgresql", "mysql", "mariadb", "oracle")  # the others can only roll back
_NAME = re.compile(r'"((?:[^"]|"")+)"|`([^`]+)`|\[([^\]]+)\]|([\w$]+)')


class AlchemyConnection(Connection):
    errors: ClassVar[tuple[type[Exception], ...]] = (sa.exc.SQLAlchemyError,)
    driver: str | None = None  # to use instead of the URL's

    def __init__(self, location: str) -> None:
        try:
            url = sa.make_url(location)
        except (ValueError, sa.exc.ArgumentError):
            url = None
        # After a bare @, the rest of a password would be taken for the host, and be shown.
        if url is None or (url.password is not None and location.count("@") > 1):
            raise DataError(
                "the URL is not like postgresql://user:password@host:5432/name; "
                "write an @ in a name or a password as %40"
            )
        try:
            engine = sa.create_engine(url.set(self.driver), poolclass=sa.NullPool)
        except sa.exc.NoSuchModuleError:
            raise DataError(
                f"{url.drivername} is no kind of database that SQLAlchemy has a driver for; "
                "if this is a file, download it first"
            ) from None
        except ImportError as error:
            raise MissingDependencyError(
                f"{url.drivername} needs its driver: install the package that has {error.name}"
            ) from None
        self._db = engine.connect()

    def close(self) -> None:
        self._db.close()

    def tables(self) -> list[str]:
        inspector = sa.inspect(self._db)
        return [*inspector.get_table_names(), *inspector.get_view_names()]

    def has_table(self, name: str) -> bool:
        schema, table = self._split(name)
        return sa.inspect(self._db).has_table(table, schema)

    def is_view(self, name: str) -> bool:
        schema, table = self._split(name)
        return table in sa.inspect(self._db).get_view_names(schema)

    def identity(self, name: str) -> Hashable:
        """Case and schema are left out, so that any doubt counts as the same table."""
        return self._split(name)[1].lower()

    def read_table(self, name: str) -> Snapshot:
        table = self._reflect(name)
        columns = [(one.name, one.type.compile(self._db.dialect)) for one in table.columns]
        select = sa.select(sa.text("*")).select_from(table).order_by(*table.primary_key)
        self._forbid_writes()
        rows = self._db.execute(select, execution_options={"stream_results": True})
        fields = [pa.field(at, pa.float64(), metadata={DECLARED_TYPE: sql}) for at, sql in columns]
        return self._snapshot(rows, fields, {table.name})

    def read_query(self, query: str) -> Snapshot:
        self._forbid_writes()
        rows = self._db.exec_driver_sql(
            f"SELECT * FROM ({query}\n) q",
            execution_options={"stream_results": True, "no_parameters": True},
        )
        fields = [pa.field(name, pa.float64()) for name in rows.keys()]  # noqa: SIM118
        return self._snapshot(rows, fields, _names_in(query))

    def replace(self, name: str, rows: pa.RecordBatchReader) -> None:
        """It never drops a table, since MySQL and Oracle would commit that at once."""
        schema, bare = self._split(name)
        columns = [sa.Column(one.name, _type_of(one), quote=True) for one in rows.schema]
        table = sa.Table(bare, sa.MetaData(), *columns, schema=schema, quote=True)
        if not self.has_table(name):
            table.create(self._db)
        elif self._reflect(name).columns.keys() != rows.schema.names:
            raise DataError(
                Setting("into", name), " has other columns; drop it, or choose another name"
            )
        self._db.execute(table.delete())
        size = batch_rows(len(columns))
        for batch in rows:
            for start in range(0, len(batch), size):
                self._db.execute(table.insert(), batch.slice(start, size).to_pylist())
        self._db.commit()

    def _split(self, name: str) -> tuple[str | None, str]:
        """What comes before a dot is a schema, if there is one of that name."""
        schema, dot, table = name.partition(".")
        has_schema = dot and schema in sa.inspect(self._db).get_schema_names()
        return (schema, table) if has_schema else (None, name)

    def _reflect(self, name: str) -> sa.Table:
        schema, table = self._split(name)
        return sa.Table(
            table, sa.MetaData(), schema=schema, autoload_with=self._db, resolve_fks=False
        )

    def _forbid_writes(self) -> None:
        self._db.rollback()
        if self._db.dialect.name in _HAVE_READ_ONLY:
            self._db.exec_driver_sql("SET TRANSACTION READ ONLY")

    def _snapshot(self, rows: sa.Result[Any], fields: list[pa.Field], names: set[str]) -> Snapshot:
        batches = (as_columns(part, fields) for part in rows.partitions(batch_rows(len(fields))))
        snapshot = Snapshot(self._db.dialect.name, fields, batches)
        inspector = sa.inspect(self._db)
        views = [
            (schema, view)
            for schema in inspector.get_schema_names()
            for view in inspector.get_view_names(schema)
        ]
        # There is no standard way to ask what a statement reads, so every name in it counts.
        while new := {name.lower() for name in names} - snapshot.reads:
            snapshot.reads |= new
            texts = [inspector.get_view_definition(v, s) for s, v in views if v.lower() in new]
            names = _names_in(" ".join(texts))
        return snapshot


class _Declared(sa.types.UserDefinedType[Any]):
    """A type as the database itself spelt it."""

    cache_ok = True

    def __init__(self, sql: str) -> None:
        self.sql = sql

    def get_col_spec(self, **_: Any) -> str:
        return self.sql


def _names_in(sql: str) -> set[str]:
    return {"".join(groups).replace('""', '"') for groups in _NAME.findall(sql)}


def _type_of(field: pa.Field) -> sa.types.TypeEngine[Any]:
    return _Declared(sql) if (sql := declared_type(field)) else type_for(field.type)


def type_for(kind: pa.DataType) -> sa.types.TypeEngine[Any]:
    """The type of a column that the database has not declared."""
    if pa.types.is_timestamp(kind):
        return sa.DateTime(timezone=kind.tz is not None)
    if pa.types.is_decimal(kind):
        return sa.Numeric(kind.precision, kind.scale)
    plain = (
        (pa.types.is_boolean, sa.Boolean),
        (pa.types.is_integer, sa.BigInteger),
        (pa.types.is_floating, sa.Double),
        (pa.types.is_date, sa.Date),
        (pa.types.is_time, sa.Time),
        (pa.types.is_duration, sa.Interval),
        (pa.types.is_binary, sa.LargeBinary),
        (pa.types.is_nested, sa.JSON),
    )
    return next((sql for holds, sql in plain if holds(kind)), sa.Text)()
