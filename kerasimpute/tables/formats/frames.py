"""DataFrames and arrays, read by the same rules as files and given back as they came."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from kerasimpute.errors import DataError, Setting
from kerasimpute.tables.formats.arrow import new_type, readable, typed_fills, typed_keys
from kerasimpute.tables.options import ReadOptions, left_out
from kerasimpute.tables.patches import REASON, Patch
from kerasimpute.tables.source import ArrowChunk, Source, chunks_of, distinct_names, own_types
from kerasimpute.tables.table import Edits

_SERIES_AXIS = "series"


class FrameSource(Source):
    """A frame's columns, followed by those levels of its index that may be a time or an id.

    Attributes:
        levels: For each column that comes from the index, its level there.
    """

    def __init__(self, frame: pd.DataFrame, options: ReadOptions) -> None:
        index = frame.index
        labels = list(frame.columns)
        self.columns = [to_arrow(cells) for _, cells in frame.items()]
        self.levels: dict[int, int] = {}
        for level, name in enumerate(index.names):
            values = index.get_level_values(level)
            named = name is not None and name not in labels
            if not named and values.dtype.kind in "iuf":
                continue
            cells = to_arrow(values.to_series())
            if named or pa.types.is_temporal(cells.type):
                self.levels[len(labels)] = level
                labels.append("index" if name is None else name)
                self.columns.append(cells)
        types = own_types([cells.type for cells in self.columns])
        super().__init__("DataFrame", distinct_names(labels), types, decimal=options.decimal)
        self.labels = set(self.levels)
        self._frame = frame

    def chunks(self) -> Iterator[ArrowChunk]:
        return chunks_of(self.columns)

    def patched(self, edits: Edits) -> Any:
        """A filled copy of the frame."""
        return self.with_patch(edits.next(len(self._frame)), edits)

    def with_patch(self, patch: Patch, edits: Edits) -> pd.DataFrame:
        """A copy of the frame with the patch's fills, added rows and new columns."""
        frame = self._with_added_rows(patch, edits) if len(patch.after) else self._frame
        columns = [cells for _, cells in frame.reset_index(drop=True).items()]
        own_dtypes = [*self._frame.dtypes]
        for output, column in enumerate(edits.patcher.columns):
            values = patch.values[:, output]
            if column >= len(self.names):
                columns.append(_new_column(values, output, edits))
                continue
            cells, own = self._filled(columns[column], values, output, edits), own_dtypes[column]
            # Integers were made nullable for the added rows, which may all be filled by now.
            can_go_back = len(patch.after) and own.kind in "iub" and not cells.hasnans
            columns[column] = cells.astype(own) if can_go_back else cells
        filled = pd.DataFrame(dict(enumerate(columns)))
        below = ("",) * (frame.columns.nlevels - 1)
        new = pd.Index([(name, *below) if below else name for name in edits.patcher.new_names])
        filled.columns = (
            frame.columns.append(new).set_names(frame.columns.names) if len(new) else frame.columns
        )
        filled.index, filled.attrs = frame.index, dict(self._frame.attrs)
        return filled.iloc[patch.order()] if len(patch.after) else filled

    def renumbers(self, patch: Patch) -> bool:
        """Whether the patch adds rows for which the index has no labels."""
        return len(patch.after) > 0 and not set(self.levels) & set(patch.keys)

    def _filled(self, cells: pd.Series, values: np.ndarray, output: int, edits: Edits) -> pd.Series:
        """One of the frame's columns, with those of `values` that are not NaN written into it."""
        column, rows = edits.patcher.columns[output], np.flatnonzero(~np.isnan(values))
        if column in edits.codes and cells.dtype.kind == "f":  # an unfilled code becomes NaN
            cells = cells.mask(cells.isin(edits.codes[column]))
        if not len(rows):
            return cells
        kind = self.types.get(column, pa.string())
        mixed = cells.dtype == object and pd.api.types.infer_dtype(cells).startswith("mixed")
        if mixed and not edits.patcher.is_text[output]:  # numbers among words such as "n/a"
            kind = pa.float64()
        return _with_fills(cells, rows, typed_fills(edits, output, values[rows], kind))

    def _with_added_rows(self, patch: Patch, edits: Edits) -> pd.DataFrame:
        """The frame, followed by the added rows. An index that holds no time is numbered afresh."""
        frame, levels = self._frame, self.levels
        index = frame.index.to_frame(index=False)
        rows = np.concatenate([np.arange(len(frame)), np.full(len(patch.after), -1)])

        def extended(cells: pd.Series, column: int | None) -> pd.Series:
            if str(cells.dtype).endswith("_view[pyarrow]"):  # pandas cannot rearrange these
                cells = pd.Series(pd.arrays.ArrowExtensionArray(readable(pa.array(cells.array))))
            if column in edits.constants:  # copied from a row that has the very same object
                like = pc.index_in(patch.keys[column], self.columns[column]).to_numpy()
                return cells.iloc[np.append(rows[: len(frame)], like)].reset_index(drop=True)
            if column in patch.keys:
                keys = typed_keys(patch.keys[column], self.columns[column].type)
                return _with_fills(cells.iloc[rows], np.flatnonzero(rows < 0), keys)
            if cells.dtype.kind in "iub" and isinstance(cells.dtype, np.dtype | pd.SparseDtype):
                cells = pd.Series(pd.array(cells.to_numpy()))  # NaN would make floats of them
            return cells.reset_index(drop=True).reindex(rows).reset_index(drop=True)

        longer = pd.DataFrame(
            {at: extended(cells, at) for at, (_, cells) in enumerate(frame.items())}
        )
        longer.columns = frame.columns
        if self.renumbers(patch):
            longer.index = pd.Index(np.argsort(patch.order()))
            return longer
        column_of = {level: column for column, level in levels.items()}
        labels = [extended(cells, column_of.get(at)) for at, (_, cells) in enumerate(index.items())]
        longer.index = pd.MultiIndex.from_arrays(labels) if len(labels) > 1 else pd.Index(labels[0])
        return longer.rename_axis(frame.index.names)


class ArraySource(FrameSource):
    """An array: `[time]`, `[time, column]` or `[series, time, column]`."""

    def __init__(self, data: Any, options: ReadOptions, model_columns: Sequence[str]) -> None:
        is_masked = isinstance(data, np.ma.MaskedArray)
        self._array = np.ma.filled(data.astype(float), np.nan) if is_masked else np.asarray(data)
        frame, options = _array_as_frame(self._array, options, model_columns)
        super().__init__(frame, options)
        self.settings = {"columns": options.columns, "series": options.series}

    def patched(self, edits: Edits) -> np.ndarray:
        if edits.added.size:
            raise DataError("rows cannot be added to an array; use a DataFrame")
        if any(suffix == REASON for _, suffix in edits.patcher.outputs):
            raise DataError(
                Setting("reasons"), " are words, which an array cannot hold; use a DataFrame"
            )
        kind = self._array.dtype if self._array.dtype.kind == "f" else float
        shape = self._array.shape
        wider = (*shape[: max(len(shape) - 1, 1)], -1)
        filled = super().patched(edits).to_numpy(kind)
        return filled.reshape(wider if edits.patcher.new_names else shape)


def _array_as_frame(
    array: np.ndarray, options: ReadOptions, model_columns: Sequence[str]
) -> tuple[pd.DataFrame, ReadOptions]:
    if not 1 <= array.ndim <= 3 or not array.size:
        raise DataError(
            f"an array of shape {array.shape} is no table; "
            "give [time, column] or [series, time, column]"
        )
    try:
        values = array.astype(float, copy=False).reshape(
            -1, array.shape[-1] if array.ndim > 1 else 1
        )
    except (TypeError, ValueError) as error:
        raise DataError(f"an array must hold only numbers ({error}); use a DataFrame") from None
    names = [str(column) for column in range(values.shape[1])]
    if model_columns and not (options.time or options.series):
        if len(model_columns) != len(names):
            raise DataError(
                f"the array has {len(names)} columns, but the model has {len(model_columns)}"
            )
        names = list(model_columns)
    carried = {*map(str, options.time), str(options.series), *left_out(options, names)}
    columns = options.columns or tuple(name for name in names if name not in carried)
    frame = pd.DataFrame(values, columns=names, copy=False)
    options = replace(options, columns=columns)
    if array.ndim == 3:
        frame.index = pd.Index(np.repeat(np.arange(len(array)), array.shape[1]), name=_SERIES_AXIS)
        options = replace(options, series=_SERIES_AXIS)
    return frame, options


def _new_column(values: np.ndarray, output: int, edits: Edits) -> pd.Series:
    """A column that the frame lacks, such as a flag or an interval's end."""
    rows = np.flatnonzero(~np.isnan(values))
    typed = typed_fills(edits, output, values[rows], new_type(edits, output))
    return typed.to_pandas().set_axis(rows).reindex(range(len(values)))


def _with_fills(cells: pd.Series, rows: np.ndarray, fills: pa.Array) -> pd.Series:
    """A column in its own type, with these values in these rows."""
    kind, new = cells.dtype, fills.to_pandas(integer_object_nulls=True)
    if isinstance(kind, pd.SparseDtype):
        return _with_fills(cells.sparse.to_dense(), rows, fills).astype(kind)
    if isinstance(kind, pd.CategoricalDtype):
        new = _as_type(new, kind.categories.dtype)
        cells = cells.cat.add_categories(pd.Index(new).difference(kind.categories))
    filled = cells.array.copy()
    filled[rows] = _as_type(new, cells.dtype).array
    return pd.Series(filled, dtype=cells.dtype)


def _as_type(cells: pd.Series, kind: Any) -> pd.Series:
    if isinstance(kind, pd.PeriodDtype):
        return cells.dt.to_period(kind.freq)
    return cells.astype(kind)


def to_arrow(cells: pd.Series) -> pa.Array:
    if isinstance(cells.dtype, pd.SparseDtype):
        cells = cells.sparse.to_dense()
    if isinstance(cells.dtype, np.dtype) and cells.dtype.kind == "f":
        return pa.array(cells.to_numpy(float))
    try:
        return readable(pa.array(cells))
    except (pa.ArrowException, OverflowError, TypeError, ValueError):  # words and numbers mixed
        texts = [str(cell).encode(errors="replace") for cell in cells]
        return pa.array(texts, pa.string(), mask=cells.isna().to_numpy())
