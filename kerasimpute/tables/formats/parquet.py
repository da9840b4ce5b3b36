"""Parquet files, a batch of rows at a time, given back with their own schema."""

from __future__ import annotations

import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from kerasimpute.core.rows import CHUNK_CELLS
from kerasimpute.errors import DataError
from kerasimpute.tables.formats.arrow import (
    RowNumbers,
    filled_schema,
    patched_batch,
    readable,
    row_number_column,
)
from kerasimpute.tables.formats.parquet_check import GroupChanges, compare, leaves
from kerasimpute.tables.options import ReadOptions
from kerasimpute.tables.source import Altered, ArrowChunk, Opener, Source, distinct_names, own_types
from kerasimpute.tables.table import Edits

_MIN_BATCH_ROWS = 1000  # the first batch is the sample from which times and roles are inferred
_NANOSECOND_RANGE = 2**63 // 1000  # in microseconds from 1970: the years 1677 to 2262
_UNREADABLE = pa.ArrowInvalid, pa.ArrowNotImplementedError, OSError


class ParquetSource(Source):
    def __init__(self, opened: Opener, options: ReadOptions) -> None:
        self._opened = opened
        self._stored: Any = None  # the footer, which is read only once
        self._changes: list[GroupChanges] = []  # what the last `write` was asked to do
        pa.array(pd.PeriodIndex([], freq="D").array)  # registers pandas' extension types
        with opened() as raw, _refusing_damage():
            self._unit = _int96_unit(raw)
        with self._file() as file:
            self._schema, self._stored = file.schema_arrow, file.metadata
        types = own_types([readable(pa.nulls(0, kind)).type for kind in self._schema.types])
        super().__init__(
            "Parquet", distinct_names(self._schema.names), types, decimal=options.decimal
        )
        index = (self._schema.pandas_metadata or {}).get("index_columns", [])
        self.labels = {at for at, name in enumerate(self._schema.names) if name in index}

    def chunks(self) -> Iterator[ArrowChunk]:
        first = 1
        for batch in self._batches():
            yield ArrowChunk([*map(readable, batch.columns)], first + np.arange(len(batch)))
            first += len(batch)

    def write(self, edits: Edits, out: BinaryIO) -> None:
        schema, self._changes = filled_schema(self._schema, edits), []
        index = row_number_column(self._schema, edits)
        if index is not None:
            with self._file() as file:
                numbers = RowNumbers(file.read([self._schema.names[index]])[0])
        with pq.ParquetWriter(out, schema, **_writer_settings(self._stored, schema)) as writer:
            for group in range(self._stored.num_row_groups):
                self._changes.append(changes := GroupChanges())
                batches = []
                for batch in self._batches([group]):
                    patch = edits.next(len(batch))
                    changes.record(patch, edits.patcher.columns, len(self.names))
                    if index is not None:
                        patch.keys[index] = numbers.following(batch[index], patch.after)
                    batches.append(patched_batch(batch, patch, edits, schema))
                table = pa.Table.from_batches(batches, schema)
                writer.write_table(table, row_group_size=max(len(table), 1))
            written = {b"ARROW:schema", *(schema.metadata or ())}
            if rest := {k: v for k, v in (self._stored.metadata or {}).items() if k not in written}:
                writer.add_key_value_metadata(rest)

    def verify(self, draft: Path) -> None:
        with self._opened() as given, draft.open("rb") as written:
            try:
                before, after = (
                    pq.ParquetFile(file, coerce_int96_timestamp_unit=_int96_unit(file))
                    for file in (given, written)
                )
                compare(before, after, self._changes)
            except _UNREADABLE as error:
                raise Altered.at(f"its structure ({error})") from None

    def _batches(self, groups: list[int] | None = None) -> Iterator[pa.RecordBatch]:
        with self._file() as file:
            yield from file.iter_batches(
                max(_MIN_BATCH_ROWS, 2 * CHUNK_CELLS // max(len(self.names), 1)), groups
            )

    @contextmanager
    def _file(self) -> Iterator[pq.ParquetFile]:
        with self._opened() as file, _refusing_damage():
            yield pq.ParquetFile(
                file,
                metadata=self._stored,
                buffer_size=1 << 16,
                coerce_int96_timestamp_unit=self._unit,
            )


@contextmanager
def _refusing_damage() -> Iterator[None]:
    try:
        yield
    except _UNREADABLE as error:
        raise DataError(f"the Parquet file is damaged ({error}); copy it again") from None


def _int96_unit(file: BinaryIO) -> str:
    """The unit that holds all of a file's INT96 times, which Spark, Hive and Impala write.

    Arrow's default of nanoseconds silently wraps a date such as 9999-12-31 around.
    """
    coarse, fine = (pq.ParquetFile(file, coerce_int96_timestamp_unit=at) for at in ("us", "ns"))
    fields = zip(coarse.schema_arrow, fine.schema_arrow, strict=True)
    names = [one.name for one, other in fields if one.type != other.type]
    far = exact = None  # a column that needs microseconds, and one that needs nanoseconds
    for group in range(coarse.num_row_groups if names else 0):
        tables = [one.read_row_group(group, names) for one in (coarse, fine)]
        for name, *columns in zip(names, *(table.columns for table in tables), strict=False):
            for pair in zip(*map(leaves, columns), strict=True):
                if pair[0].type != pair[1].type:
                    micros, nanos = (at.view(pa.int64()).drop_null().to_numpy() for at in pair)
                    is_exact = micros * 1000 != nanos  # both wrap around alike
                    # Older Arrow stores a negative time of day before 1970. Only nanoseconds read
                    # it rightly; in microseconds it lies 584 years late, by no whole number.
                    is_negative = is_exact & (micros > 0) & (micros <= 2 * _NANOSECOND_RANGE + 1)
                    is_far = (np.abs(micros) > _NANOSECOND_RANGE) & ~is_negative
                    far, exact = name if is_far.any() else far, name if is_exact.any() else exact
    if far and exact:
        raise DataError(
            f"{far} has a date outside the years 1677 to 2262, and {exact} has nanoseconds, which "
            "cannot both be kept in INT96 times; save the file with times in microseconds"
        )
    # Beside typed times they are written as such, and Spark cannot read those in nanoseconds.
    return "us" if far or (_has_typed_times(coarse.metadata) and not exact) else "ns"


def _has_typed_times(file: pq.FileMetaData) -> bool:
    return any(column.logical_type.type == "TIMESTAMP" for column in file.schema)


def _writer_settings(file: pq.FileMetaData, schema: pa.Schema) -> dict[str, Any]:
    """The settings that store each column as the file does, and new ones like its first."""
    first = file.row_group(0)
    stored = [first.column(at) for at in range(first.num_columns)]
    # The writer stores all times as INT96 or none, and INT96 has no unit or zone.
    has_int96 = any(at.physical_type == "INT96" for at in stored)
    how = {
        "use_compliant_nested_type": not any(".list.item" in at.path_in_schema for at in stored),
        "use_deprecated_int96_timestamps": has_int96 and not _has_typed_times(file),
    }
    pq.write_metadata(schema, empty := io.BytesIO(), **how)
    paths = [column.path for column in pq.read_metadata(empty).schema]
    like = dict(zip(paths, stored + stored[:1] * len(paths), strict=False))
    names = {"UNCOMPRESSED": "NONE", "LZ4_RAW": "LZ4", "UNKNOWN": "LZ4"}
    return how | {
        "compression": {
            path: names.get(at.compression, at.compression) for path, at in like.items()
        },
        "use_dictionary": [path for path, at in like.items() if at.has_dictionary_page],
    }
