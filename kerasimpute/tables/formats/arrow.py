"""Typed columns of Parquet files and frames: cast to plain types to read, and back to write."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from kerasimpute.tables.options import ReadOptions
from kerasimpute.tables.patches import Patch
from kerasimpute.tables.source import ArrowChunk, Source, chunks_of, distinct_names, own_types
from kerasimpute.tables.table import Edits

_UNNAMED_INDEX = "__index_level_0__"  # the column in which pandas stores an index with no name
_SIMPLER = {
    pa.string_view(): pa.string(),
    pa.null(): pa.string(),
    pa.binary_view(): pa.binary(),
    pa.large_binary(): pa.binary(),
    pa.float16(): pa.float32(),
}


def readable(cells: pa.Array | pa.ChunkedArray) -> pa.Array:
    """A column as one array of a plain type: categories decoded, and periods as their starts."""
    cells = cells.combine_chunks() if isinstance(cells, pa.ChunkedArray) else cells
    kind = cells.type
    if getattr(kind, "extension_name", "") == "pandas.period":
        return pa.array(pd.PeriodIndex(kind.to_pandas_dtype().__from_arrow__(cells)).to_timestamp())
    if isinstance(kind, pa.BaseExtensionType):
        return readable(cells.storage.cast(pa.bool_()) if kind == pa.bool8() else cells.storage)
    if pa.types.is_dictionary(kind):
        return readable(cells.dictionary).take(cells.indices)
    if pa.types.is_fixed_size_binary(kind):
        return cells.cast(pa.binary())
    return cells.cast(_SIMPLER[kind]) if kind in _SIMPLER else cells


def restored(cells: pa.Array, like: pa.Array) -> pa.Array:
    """The inverse of `readable`. Categories keep their order, and new ones come last."""
    kind = like.type
    if getattr(kind, "extension_name", "") == "pandas.period":
        return pa.array(cells.to_pandas().dt.to_period(kind.to_pandas_dtype().freq))
    if isinstance(kind, pa.BaseExtensionType):
        return kind.wrap_array(restored(cells, like.storage))
    if pa.types.is_dictionary(kind):
        known = pa.concat_arrays([readable(like.dictionary), cells.drop_null()]).unique()
        places = pc.index_in(cells, known).cast(kind.index_type)
        return pa.DictionaryArray.from_arrays(
            places, restored(known, like.dictionary), ordered=kind.ordered
        )
    return pa.nulls(len(cells)) if kind == pa.null() else cells.cast(kind)


def typed_keys(keys: pa.Array, kind: pa.DataType) -> pa.Array:
    """Added rows' times or ids, which may come as text, in a `readable` type."""
    if pa.types.is_time(kind) and keys.type == pa.string():
        keys = pa.array(pd.to_datetime(keys.to_pylist(), format="mixed").time)
    return keys.cast(kind)


def new_type(edits: Edits, output: int) -> pa.DataType:
    """The type of a patch's column that the table lacks."""
    if edits.patcher.is_whole[output]:
        return pa.bool_() if edits.patcher.is_flag[output] else pa.int64()
    return pa.string() if edits.patcher.is_text[output] else pa.float64()


def typed_fills(edits: Edits, output: int, values: np.ndarray, kind: pa.DataType) -> pa.Array:
    """Values of one of a patch's columns, in a `readable` type."""
    if edits.patcher.is_text[output] or kind in (pa.string(), pa.large_string()):
        outputs = np.full(len(values), output)
        return edits.patcher.spell(values, outputs, edits.source.decimal).cast(kind)
    if pa.types.is_integer(kind):
        limits = np.iinfo(kind.to_pandas_dtype())
        values = values.clip(limits.min, np.nextafter(limits.max + 1.0, 0))
    return pa.array(values).cast(kind, safe=False)


def row_number_column(schema: pa.Schema, edits: Edits) -> int | None:
    """The column of pandas' row numbers, if added rows have no value for it."""
    index = (schema.pandas_metadata or {}).get("index_columns")
    if not edits.added.size or index != [_UNNAMED_INDEX] or _UNNAMED_INDEX not in schema.names:
        return None
    column = schema.names.index(_UNNAMED_INDEX)
    given = {*edits.constants, *edits.clocks[-1][0].parts, *edits.patcher.columns}
    return column if pa.types.is_integer(schema.types[column]) and column not in given else None


class RowNumbers:
    """Numbers for added rows. Other rows keep theirs, which other tables may refer to."""

    def __init__(self, used: pa.ChunkedArray) -> None:
        self._used = np.sort(used.drop_null().to_numpy().astype(np.int64))
        self._highest = int(self._used.max(initial=-1))

    def following(self, own: pa.Array, after: np.ndarray) -> pa.Array:
        """The numbers that were skipped after these rows of a batch, or else new ones."""
        before = own.fill_null(0).to_numpy().astype(np.int64)[after.clip(0)]
        numbers = before + 1 + np.arange(len(after)) - np.searchsorted(after, after)
        next_used = np.append(self._used, 0)[np.searchsorted(self._used, before, "right")]
        new = (numbers >= next_used) | (after < 0)
        numbers[new] = self._highest + 1 + np.arange(new.sum())
        self._highest += int(new.sum())
        return pa.array(numbers)


def filled_schema(schema: pa.Schema, edits: Edits) -> pa.Schema:
    """The output's schema: with any new columns, and nullable where added rows are empty."""
    fields, metadata, patcher = list(schema), schema.metadata, edits.patcher
    if edits.added.size:
        keys = {*edits.constants, *edits.clocks[-1][0].parts}
        fields = [f if at in keys else f.with_nullable(True) for at, f in enumerate(fields)]
        known = {*keys, *patcher.columns, row_number_column(schema, edits)}
        empty = {field.name for at, field in enumerate(fields) if at not in known}
        pandas_metadata = schema.pandas_metadata or {"columns": []}
        # Declare nullable types, or pandas would read integers with nulls as floats.
        for column in pandas_metadata["columns"]:
            kind = re.fullmatch(r"u?int\d+|bool", column["pandas_type"])
            if kind and kind[0] == column["numpy_type"] and column.get("field_name") in empty:
                column["numpy_type"] = pd.array(np.zeros(0, kind[0])).dtype.name
                metadata = metadata | {b"pandas": json.dumps(pandas_metadata)}
    kinds = [
        new_type(edits, at)
        for at in range(len(patcher.columns))
        if patcher.columns[at] >= len(fields)
    ]
    return pa.schema([*fields, *zip(patcher.new_names, kinds, strict=True)], metadata)


def patched_batch(
    batch: pa.RecordBatch, patch: Patch, edits: Edits, schema: pa.Schema
) -> pa.RecordBatch:
    """A batch with its fills, added rows and new columns, in its original types."""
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
        columns[column] = restored(taken(cells, order) if added else cells, own)
    return pa.RecordBatch.from_arrays(columns, schema=schema)


def taken(cells: pa.Array, order: np.ndarray) -> pa.Array:
    """`take`, for every type."""
    try:
        return cells.take(order)
    except pa.ArrowNotImplementedError:  # as for views within lists
        runs = np.split(order, np.flatnonzero(np.diff(order) != 1) + 1)
        return pa.concat_arrays([cells[:0], *(cells[at[0] : at[-1] + 1] for at in runs if len(at))])


class ArrowSource(Source):
    """A polars frame, a pyarrow table, or any other frame that narwhals knows."""

    def __init__(self, data: Any, options: ReadOptions) -> None:
        import narwhals as nw

        self._given = nw.from_native(data)
        self._frame = (
            self._given.collect() if isinstance(self._given, nw.LazyFrame) else self._given
        )
        self._table = self._frame.to_arrow().combine_chunks()
        self.columns = [*map(readable, self._table.columns)]
        names, types = self._table.column_names, own_types([cells.type for cells in self.columns])
        super().__init__("DataFrame", distinct_names(names), types, decimal=options.decimal)

    def chunks(self) -> Iterator[ArrowChunk]:
        return chunks_of(self.columns)

    def patched(self, edits: Edits) -> Any:
        schema = filled_schema(self._table.schema, edits)
        batches = [
            patched_batch(batch, edits.next(len(batch)), edits, schema)
            for batch in self._table.to_batches()
        ]
        return self.like(pa.Table.from_batches(batches, schema))

    def like(self, table: Any) -> Any:
        """A table as a frame of the same library as this one."""
        import narwhals as nw

        filled = nw.from_arrow(table, backend=self._frame.implementation)
        return (filled if self._given is self._frame else filled.lazy()).to_native()
