"""The rows that were read from a database, kept in a temporary file so that memory is flat."""

from __future__ import annotations

import hashlib
import shutil
import tempfile
import weakref
from collections.abc import Hashable, Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import pyarrow as pa

from kerasimpute.core.rows import CHUNK_CELLS
from kerasimpute.errors import DataError, Setting

MIXED = b"mixed"  # in a field's metadata: values of several types were turned into its text
_MIXED_TEXT = pa.large_string()  # marks such a column within one batch
_FEWEST_ROWS = 5000  # the first batch is the sample from which times and roles are inferred


class Snapshot:
    """Rows as Arrow batches, which can be read again and again.

    In SQLite each cell has a type of its own, so the `batches` may differ in theirs. A column gets
    the type that holds them all.

    Args:
        fields: The columns. Their types serve only for those that have no value at all.

    Attributes:
        reads: The `Connection.identity` of each table that the rows depend on.
    """

    def __init__(
        self, format: str, fields: Sequence[pa.Field], batches: Iterable[Sequence[pa.Array]]
    ) -> None:
        self.format, self.rows = format, 0
        self.reads: set[Hashable] = set()
        self._path = Path(tempfile.mkdtemp(prefix="kerasimpute-"), "rows")
        weakref.finalize(self, shutil.rmtree, self._path.parent, ignore_errors=True)
        found: list[set[pa.DataType]] = [set() for _ in fields]
        with pa.OSFile(str(self._path), "wb") as file:
            for columns in batches:
                batch = pa.record_batch(list(columns), [field.name for field in fields])
                with pa.ipc.new_stream(file, batch.schema) as stream:
                    stream.write_batch(batch)
                self.rows += len(batch)
                for types, cells in zip(found, columns, strict=True):
                    types.add(cells.type)
        self.schema = pa.schema(map(_holding, fields, found))

    def batches(self) -> Iterator[pa.RecordBatch]:
        size = max(_FEWEST_ROWS, CHUNK_CELLS // len(self.schema))
        held: list[pa.RecordBatch] = []
        with pa.OSFile(str(self._path)) as file:
            while file.tell() < file.size():
                for batch in pa.ipc.open_stream(file):
                    columns = map(_cast, batch.columns, self.schema.types)
                    held.append(pa.record_batch(list(columns), self.schema))
                if sum(map(len, held)) >= size or file.tell() == file.size():
                    yield pa.concat_batches(held)
                    held = []

    def sha256(self) -> str:
        """Of the names, types and cells, in their order."""
        digests = [hashlib.sha256(f"{field.name}\0{field.type}".encode()) for field in self.schema]
        for batch in self.batches():
            for digest, cells in zip(digests, batch.columns, strict=True):
                digest.update(cells.is_null().to_numpy(zero_copy_only=False).tobytes())
                values = cells.drop_null().to_numpy(zero_copy_only=False)
                is_python = values.dtype == object
                digest.update(repr(values.tolist()).encode() if is_python else values.tobytes())
        return hashlib.sha256(b"".join(digest.digest() for digest in digests)).hexdigest()


def as_columns(rows: Sequence[Sequence[Any]], fields: Sequence[pa.Field]) -> list[pa.Array]:
    """A driver's rows as arrays. A column that has no one Arrow type becomes text."""
    columns = []
    for field, values in zip(fields, zip(*rows, strict=True), strict=True):
        try:
            cells = pa.array(values)
        except (pa.ArrowException, OverflowError):
            cells = None
        may_mix = cells is None or cells.type == pa.binary()  # Arrow would encode any text
        if may_mix and {bytes} < set(map(type, values)) - {type(None)}:
            raise _mixes_binary(field)
        if cells is None or isinstance(cells.type, pa.BaseExtensionType):
            cells = _as_text(values).cast(_MIXED_TEXT)
        columns.append(cells)
    return columns


def _as_text(values: Iterable[Any]) -> pa.Array:
    return pa.array([None if value is None else str(value) for value in values], pa.string())


def _holding(field: pa.Field, types: set[pa.DataType]) -> pa.Field:
    """The field with the one type that holds all of these."""
    if not (types := types - {pa.null()}):
        return field
    if pa.binary() in types and len(types) > 1:
        raise _mixes_binary(field)
    schemas = [pa.schema([field.with_type(kind)]) for kind in types]
    if _MIXED_TEXT not in types:
        with suppress(pa.ArrowException):
            return pa.unify_schemas(schemas, promote_options="permissive").field(0)
    return pa.field(field.name, pa.string(), metadata={**(field.metadata or {}), MIXED: b""})


def _cast(cells: pa.Array, kind: pa.DataType) -> pa.Array:
    if cells.type == kind:
        return cells
    is_spelt = kind == pa.string() and cells.type != _MIXED_TEXT
    return _as_text(cells.to_pylist()) if is_spelt else cells.cast(kind)


def _mixes_binary(field: pa.Field) -> DataError:
    return DataError(
        f"{field.name} mixes binary data with other values; leave it out with a ", Setting("query")
    )
