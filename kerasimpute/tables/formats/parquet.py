"""Parquet files, a batch of rows at a time, given back with their own schema."""

from __future__ import annotations

import io
import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, BinaryIO

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from kerasimpute.core.rows import CHUNK_CELLS
from kerasimpute.errors import DataError
from kerasimpute.tables.formats.arrow import new_type, readable, restored, typed_fills, typed_keys
from kerasimpute.tables.options import ReadOptions
from kerasimpute.tables.source import ArrowChunk, Opener, Source, distinct_names, own_types
from kerasimpute.tables.table import Edits


class ParquetSource(Source):
    def __init__(self, opened: Opener, options: ReadOptions) -> None:
        self._opened = opened
        self._stored: Any = None  # the footer, which is read only once
        pa.array(pd.PeriodIndex([], freq="D").array)  # makes pandas tell Arrow of its own types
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
        schema = self._filled_schema(edits)
        with pq.ParquetWriter(out, schema, **_like(self._stored, schema)) as writer:
            for group in range(self._stored.num_row_groups):
                batches = [self._patched(batch, edits, schema) for batch in self._batches([group])]
                table = pa.Table.from_batches(batches, schema)
                writer.write_table(table, row_group_size=max(len(table), 1))
            told = {b"ARROW:schema", *(schema.metadata or ())}
            if rest := {k: v for k, v in (self._stored.metadata or {}).items() if k not in told}:
                writer.add_key_value_metadata(rest)

    def _filled_schema(self, edits: Edits) -> pa.Schema:
        fields, metadata, patcher = list(self._schema), self._schema.metadata, edits.patcher
        if edits.added.size:
            keys = {*edits.constants, *edits.parser.times[0].parts}
            fields = [f if at in keys else f.with_nullable(True) for at, f in enumerate(fields)]
            known = keys.union(patcher.columns)
            empty = {field.name for at, field in enumerate(fields) if at not in known}
            about = self._schema.pandas_metadata or {"columns": []}
            for column in about["columns"]:  # or pandas would read integers with nulls as floats
                kind = re.fullmatch(r"u?int\d+|bool", column["pandas_type"])
                if kind and kind[0] == column["numpy_type"] and column.get("field_name") in empty:
                    column["numpy_type"] = pd.array(np.zeros(0, kind[0])).dtype.name
                    metadata = metadata | {b"pandas": json.dumps(about)}
        kinds = [
            new_type(edits, at)
            for at in range(len(patcher.columns))
            if patcher.columns[at] >= len(fields)
        ]
        return pa.schema([*fields, *zip(patcher.new_names, kinds, strict=True)], metadata)

    def _patched(self, batch: pa.RecordBatch, edits: Edits, schema: pa.Schema) -> pa.RecordBatch:
        patch = edits.next(len(batch))
        added, order, columns = len(patch.after), patch.order(), batch.columns
        outputs = {column: output for output, column in enumerate(edits.patcher.columns)}
        columns += [pa.nulls(len(batch), kind) for kind in schema.types[len(columns) :]]
        for column, own in enumerate(columns):
            if not (added or column in outputs):
                continue
            cells = readable(own)
            if added:
                keys = patch.keys.get(column, pa.nulls(added, cells.type))
                cells = pa.concat_arrays([cells, typed_keys(keys, cells.type)])
            if column in outputs and (rows := ~np.isnan(patch.values[:, outputs[column]])).any():
                values = patch.values[rows, outputs[column]]
                fills = typed_fills(edits, outputs[column], values, cells.type)
                cells = pc.replace_with_mask(cells, rows, fills)
            columns[column] = restored(_in_order(cells, order) if added else cells, own)
        return pa.RecordBatch.from_arrays(columns, schema=schema)

    def _batches(self, groups: list[int] | None = None) -> Iterator[pa.RecordBatch]:
        with self._file() as file:
            yield from file.iter_batches(
                max(1000, 2 * CHUNK_CELLS // max(len(self.names), 1)), groups
            )

    @contextmanager
    def _file(self) -> Iterator[pq.ParquetFile]:
        with self._opened() as file:
            try:
                yield pq.ParquetFile(file, metadata=self._stored, buffer_size=1 << 16)
            except (pa.ArrowInvalid, pa.ArrowNotImplementedError, OSError) as error:
                raise DataError(f"the Parquet file is damaged ({error}); copy it again") from None


def _in_order(cells: pa.Array, order: np.ndarray) -> pa.Array:
    try:
        return cells.take(order)
    except pa.ArrowNotImplementedError:  # as for views within lists
        runs = np.split(order, np.flatnonzero(np.diff(order) != 1) + 1)
        return pa.concat_arrays([cells[run[0] : run[-1] + 1] for run in runs])


def _like(file: pq.FileMetaData, schema: pa.Schema) -> dict[str, Any]:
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
