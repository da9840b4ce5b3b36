"""Typed columns, of Parquet files and DataFrames, in the few types that the parser knows."""

from __future__ import annotations

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from kerasimpute.tables.table import Edits

_SIMPLER = {
    pa.string_view(): pa.string(),
    pa.null(): pa.string(),
    pa.binary_view(): pa.binary(),
    pa.large_binary(): pa.binary(),
    pa.float16(): pa.float32(),
}


def readable(cells: pa.Array | pa.ChunkedArray) -> pa.Array:
    """A column in one piece, with categories spelt out, and periods as the times they start."""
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
    is_flag, is_text = edits.patcher.is_flag[output], edits.patcher.is_text[output]
    return pa.bool_() if is_flag else pa.string() if is_text else pa.float64()


def typed_fills(edits: Edits, output: int, values: np.ndarray, kind: pa.DataType) -> pa.Array:
    """Values of one of a patch's columns, in a `readable` type."""
    if edits.patcher.is_text[output] or kind in (pa.string(), pa.large_string()):
        outputs = np.full(len(values), output)
        return edits.patcher.spell(values, outputs, edits.parser.source.decimal).cast(kind)
    if pa.types.is_integer(kind):
        limits = np.iinfo(kind.to_pandas_dtype())
        values = values.clip(limits.min, np.nextafter(limits.max + 1.0, 0))
    return pa.array(values).cast(kind, safe=False)
