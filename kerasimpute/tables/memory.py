"""Tables in memory, given back as the kind of object that they came as."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from kerasimpute.core.panel import Fills
from kerasimpute.tables.formats.arrow import ArrowSource
from kerasimpute.tables.formats.frames import ArraySource, FrameSource
from kerasimpute.tables.formats.netcdf.cubes import CubeSource
from kerasimpute.tables.inference.cells.numbers import means_missing, parse_numbers
from kerasimpute.tables.layouts.choice import table_of
from kerasimpute.tables.options import ReadOptions
from kerasimpute.tables.source import ArrowChunk, as_text
from kerasimpute.tables.table import Edits, Table

_INTEGER = r"^(0|-?[1-9]\d{0,17})$"  # 18 digits always fit in an int64
_ID_NUMBER = r"^0\d|\d{16}$"  # a float would lose a leading zero, or the 16th digit


class FrameTable(Table):
    """A frame of any library, an xarray object, or an array."""

    def __init__(
        self,
        data: Any,
        options: ReadOptions | None = None,
        model_columns: Sequence[str] = (),
        model_step: str | None = None,
    ) -> None:
        options = options or ReadOptions()
        self._source: Any
        if isinstance(data, pd.DataFrame):
            self._source = FrameSource(data, options)
        elif is_dask(data):
            from kerasimpute.tables.formats.partitions import DaskSource  # Dask is optional

            self._source = DaskSource(data, options)
        elif not is_labelled(data):
            self._source = ArraySource(data, options, model_columns)
        else:
            self._source = (CubeSource if hasattr(data, "dims") else ArrowSource)(data, options)
        self.wraps(table_of(self._source, options, model_columns, model_step))

    def to_frame(self, fills: Fills, flags: bool = False, added_rows: bool | None = None) -> Any:
        """A filled copy. Absent rows always count as time that passed; `added_rows` shows them.

        By default they are shown in long form, where they are what a gap is.
        """
        added_rows = bool(self.description.value) if added_rows is None else added_rows
        return self._source.patched(self.edits(fills, flags, added_rows))


def is_dask(data: Any) -> bool:
    """Whether this is a Dask DataFrame, without importing Dask."""
    return type(data).__module__.startswith("dask.dataframe") and hasattr(data, "columns")


def is_labelled(data: Any) -> bool:
    """Whether this is an object of xarray's, or a frame of any library, and no bare array."""
    if isinstance(data, np.ndarray | list | tuple):
        return False
    if is_dask(data) or type(data).__module__.startswith("xarray"):
        return True
    from narwhals import from_native

    return from_native(data, pass_through=True) is not data


def parsed_frame(table: Table, edits: Edits) -> pd.DataFrame:
    """The filled rows of a file, less any footer, with text that is times or numbers as such."""
    source, time = edits.source, table.grid.reader.time
    chunks = [[*map(chunk.column, range(len(source.names)))] for chunk in source.chunks()]
    whole = pa.table([*map(pa.chunked_array, zip(*chunks, strict=True))], source.names)
    filled = ArrowSource(whole, ReadOptions()).patched(edits)
    columns = [cells.combine_chunks() for cells in filled.columns]
    if time:
        times, at = time.read(ArrowChunk(columns, np.arange(len(filled)))), min(time.parts)
        if len(time.parts) == 1 and not (time.per_unit or time.is_dateless or at in source.types):
            zone, offset = (None, 0) if times.offset is None else ("UTC", times.offset)
            columns[at] = pa.array(times.micros - offset, pa.timestamp("us", zone))
        columns = [cells.filter(times.valid) for cells in columns]
    for at, name in enumerate(filled.column_names):
        if columns[at].type == pa.string():
            columns[at] = _as_numbers(columns[at], at, name, table, edits)
    return pa.table(columns, filled.column_names).to_pandas()


def _as_numbers(cells: pa.Array, column: int, name: str, table: Table, edits: Edits) -> pa.Array:
    """A column of text as numbers if nothing is lost by that, and otherwise as it is."""
    is_reading = name in table.panel.columns or column in edits.patcher.columns
    if not is_reading and _share(cells, _INTEGER) == 1:
        return cells.cast(pa.int64())
    numbers, words = parse_numbers(as_text(cells), edits.source.decimal)
    numbers[np.isin(numbers, edits.codes.get(column, []))] = np.nan
    codes = table.description.codes.get(name, ())
    other_words = {words.texts[at] for at in set(words.which)} - set(codes)
    if all(map(means_missing, other_words)) and (is_reading or not _share(cells, _ID_NUMBER)):
        return pa.array(numbers)
    return cells


def _share(cells: pa.Array, pattern: str) -> float:
    return pc.mean(pc.match_substring_regex(as_text(cells), pattern)).as_py()
