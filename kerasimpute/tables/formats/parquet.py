"""Parquet files, a batch of rows at a time, given back with their own schema."""

from __future__ import annotations

import io
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, BinaryIO

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from kerasimpute.core.rows import CHUNK_CELLS
from kerasimpute.errors import DataError
from kerasimpute.tables.formats.arrow import filled_schema, patched_batch, readable
from kerasimpute.tables.options import ReadOptions
from kerasimpute.tables.source import ArrowChunk, Opener, Source, distinct_names, own_types
from kerasimpute.tables.table import Edits

_MIN_BATCH_ROWS = 1000  # the first batch is the sample from which times and roles are inferred


class ParquetSource(Source):
    def __init__(self, opened: Opener, options: ReadOptions) -> None:
        self._opened = opened
        self._stored: Any = None  # the footer, which is read only once
        pa.array(pd.PeriodIndex([], freq="D").array)  # registers pandas' extension types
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
        schema = filled_schema(self._schema, edits)
        with pq.ParquetWriter(out, schema, **_writer_settings(self._stored, schema)) as writer:
            for group in range(self._stored.num_row_groups):
                batches = [patched_batch(batch, edits, schema) for batch in self._batches([group])]
                table = pa.Table.from_batches(batches, schema)
                writer.write_table(table, row_group_size=max(len(table), 1))
            written = {b"ARROW:schema", *(schema.metadata or ())}
            if rest := {k: v for k, v in (self._stored.metadata or {}).items() if k not in written}:
                writer.add_key_value_metadata(rest)

    def _batches(self, groups: list[int] | None = None) -> Iterator[pa.RecordBatch]:
        with self._file() as file:
            yield from file.iter_batches(
                max(_MIN_BATCH_ROWS, 2 * CHUNK_CELLS // max(len(self.names), 1)), groups
            )

    @contextmanager
    def _file(self) -> Iterator[pq.ParquetFile]:
        with self._opened() as file:
            try:
                yield pq.ParquetFile(file, metadata=self._stored, buffer_size=1 << 16)
            except (pa.ArrowInvalid, pa.ArrowNotImplementedError, OSError) as error:
                raise DataError(f"the Parquet file is damaged ({error}); copy it again") from None


def _writer_settings(file: pq.FileMetaData, schema: pa.Schema) -> dict[str, Any]:
    """The settings that store each column as the file does, and new ones like its first."""
    first = file.row_group(0)
    stored = [first.column(at) for at in range(first.num_columns)]
    how = {
        "use_compliant_nested_type": not any(".list.item" in at.path_in_schema for at in stored),
        "use_deprecated_int96_timestamps": any(at.physical_type == "INT96" for at in stored),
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
