"""Parquet files, a batch of rows at a time, given back with their own schema."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from kerasimpute.core.rows import CHUNK_CELLS
from kerasimpute.errors import DataError
from kerasimpute.tables.formats.text.splicing import spell_patch
from kerasimpute.tables.options import ReadOptions
from kerasimpute.tables.source import ArrowChunk, Opener, Source, distinct_names, own_types, plain
from kerasimpute.tables.table import Edits


class ParquetSource(Source):
    suffixes = (".parquet", ".pq")

    def __init__(self, opened: Opener, options: ReadOptions) -> None:
        self._opened = opened
        with self._file() as file:
            self._schema, stored = file.schema_arrow, file.metadata
        self._codec = stored.row_group(0).column(0).compression if stored.num_row_groups else "NONE"
        types = own_types([plain(pa.array([], kind)).type for kind in self._schema.types])
        super().__init__(
            "Parquet", distinct_names(self._schema.names), types, decimal=options.decimal
        )
        index = (self._schema.pandas_metadata or {}).get("index_columns", [])
        self.labels = {at for at, name in enumerate(self._schema.names) if name in index}

    def chunks(self) -> Iterator[ArrowChunk]:
        first = 1
        for batch in self._batches():
            yield ArrowChunk(
                [plain(cells) for cells in batch.columns], first + np.arange(len(batch))
            )
            first += len(batch)

    def write(self, edits: Edits, out: BinaryIO) -> None:
        schema, patcher = self._schema, edits.patcher
        if edits.added.size:  # their cells may be empty, and pandas' count of rows is out of date
            schema = pa.schema([field.with_nullable(True) for field in schema], schema.metadata)
        for name, is_flag in zip(
            patcher.new_names, patcher.is_flag[patcher.columns >= len(schema)], strict=True
        ):
            schema = schema.append(pa.field(name, pa.bool_() if is_flag else pa.float64()))
        codec = {"UNCOMPRESSED": "NONE", "LZ4_RAW": "LZ4"}.get(self._codec, self._codec)
        with pq.ParquetWriter(out, schema, compression=codec) as writer:
            for batch in self._batches():
                writer.write_batch(self._patched(batch, edits, schema))

    def _patched(self, batch: pa.RecordBatch, edits: Edits, schema: pa.Schema) -> pa.RecordBatch:
        patch = edits.next(len(batch))
        added = len(patch.after)
        columns = [plain(cells) for cells in batch.columns]
        for column, cells in enumerate(columns if added else ()):
            keys = patch.keys.get(column, pa.nulls(added, cells.type))
            columns[column] = pa.concat_arrays([cells, keys.cast(cells.type)])
        columns += [pa.nulls(len(patch.values), kind) for kind in schema.types[len(columns) :]]
        for output, column in enumerate(edits.patcher.columns):
            filled = ~np.isnan(patch.values[:, output])
            values, kind = patch.values[filled, output], columns[column].type
            if column < len(self.names) and column not in self.types:
                fills = spell_patch(
                    edits.patcher, values, np.full(len(values), output), self.decimal
                )
            elif pa.types.is_integer(kind):
                limits = np.iinfo(kind.to_pandas_dtype())
                fills = pa.array(values.clip(limits.min, limits.max))
            else:
                fills = pa.array(values)
            if filled.any():
                columns[column] = pc.replace_with_mask(
                    columns[column], filled, fills.cast(kind, safe=False)
                )
        order = patch.order()
        columns = [cells.take(order) if added else cells for cells in columns]
        typed = [cells.cast(kind) for cells, kind in zip(columns, schema.types, strict=True)]
        return pa.RecordBatch.from_arrays(typed, schema=schema)

    def _batches(self) -> Iterator[pa.RecordBatch]:
        with self._file() as file:
            yield from file.iter_batches(max(1000, 2 * CHUNK_CELLS // len(self.names)))

    @contextmanager
    def _file(self) -> Iterator[pq.ParquetFile]:
        with self._opened() as file:
            try:
                yield pq.ParquetFile(file, buffer_size=1 << 16)
            except (pa.ArrowInvalid, OSError) as error:
                raise DataError(f"the Parquet file is damaged ({error}); copy it again") from None
