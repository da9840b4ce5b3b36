"""DataFrames and arrays, read by the same rules as files and given back as they came."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa

from kerasimpute.core.panel import Fills
from kerasimpute.core.rows import CHUNK_CELLS
from kerasimpute.errors import DataError
from kerasimpute.tables.formats.text.splicing import spell_patch
from kerasimpute.tables.options import ReadOptions
from kerasimpute.tables.patches import Patch
from kerasimpute.tables.source import ArrowChunk, Source, distinct_names, own_types, plain
from kerasimpute.tables.table import Edits, Table

_SERIES_AXIS = "series"


class FrameSource(Source):
    """A frame's columns, followed by those levels of its index that may be keys."""

    def __init__(self, frame: pd.DataFrame, options: ReadOptions) -> None:
        index = frame.index
        labels, self._columns = (
            list(frame.columns),
            [_to_arrow(cells) for _, cells in frame.items()],
        )
        self.levels: dict[int, int] = {}
        for level, name in enumerate(index.names):
            values = index.get_level_values(level)
            dated = isinstance(values, pd.DatetimeIndex | pd.PeriodIndex | pd.TimedeltaIndex)
            if dated or (name is not None and name not in labels):
                self.levels[len(labels)] = level
                labels.append("index" if name is None else name)
                self._columns.append(_to_arrow(values.to_series()))
        types = own_types([cells.type for cells in self._columns])
        super().__init__("DataFrame", distinct_names(labels), types, decimal=options.decimal)
        self.labels = set(self.levels)
        self._length = len(frame)

    def chunks(self) -> Iterator[ArrowChunk]:
        size = max(5000, 2 * CHUNK_CELLS // max(len(self.names), 1))
        for start in range(0, self._length, size):
            places = np.arange(start, min(start + size, self._length))
            yield ArrowChunk([cells[start : start + size] for cells in self._columns], places)


class FrameTable(Table):
    """A table in memory."""

    def __init__(
        self,
        data: pd.DataFrame | np.ndarray,
        options: ReadOptions,
        model_columns: Sequence[str],
        model_step: str | None,
    ) -> None:
        self._array = None
        if not isinstance(data, pd.DataFrame):
            if isinstance(data, np.ma.MaskedArray):
                data = np.ma.filled(data.astype(float), np.nan)
            self._array = np.asarray(data)
            data, options = _array_as_frame(self._array, options, model_columns)
        self._frame = data
        self._source = FrameSource(data, options)
        super().__init__(self._source, options, model_columns, model_step)

    def to_frame(
        self, fills: Fills, flags: bool = False, added_rows: bool = False
    ) -> pd.DataFrame | np.ndarray:
        """A filled copy. Absent rows always count as time that passed; `added_rows` shows them."""
        edits = self._edits(fills, flags, added_rows)
        patch = edits.next(len(self._frame))
        frame = self._with_added_rows(patch) if len(patch.after) else self._frame
        columns = [cells for _, cells in frame.reset_index(drop=True).items()]
        gaps = self._parser.number_codes()
        for output, column in enumerate(edits.patcher.columns):
            values = patch.values[:, output]
            if column >= len(self._source.names):
                columns.append(pd.Series(values == 1 if edits.patcher.is_flag[output] else values))
            else:
                columns[column] = self._filled(
                    columns[column], values, gaps.get(column), edits, output
                )
        filled = pd.DataFrame(dict(enumerate(columns)))
        new = pd.Index(edits.patcher.new_names)
        filled.columns = (
            frame.columns.append(new).set_names(frame.columns.names) if len(new) else frame.columns
        )
        filled.index, filled.attrs = frame.index, dict(self._frame.attrs)
        if self._array is not None:
            kind = self._array.dtype if self._array.dtype.kind == "f" else float
            shape = self._array.shape
            return filled.to_numpy(kind).reshape(
                shape if not len(new) else (*shape[: max(len(shape) - 1, 1)], -1)
            )
        return filled.iloc[patch.order()] if len(patch.after) else filled

    def _filled(
        self,
        cells: pd.Series,
        values: np.ndarray,
        codes: list[float] | None,
        edits: Edits,
        output: int,
    ) -> pd.Series:
        rows = np.flatnonzero(~np.isnan(values))
        if codes and cells.dtype.kind == "f":  # a gap that stays empty is NaN, and not its code
            cells = cells.mask(cells.isin(codes))
        if not len(rows):
            return cells
        if isinstance(cells.dtype, pd.CategoricalDtype):
            cells = cells.astype(object)
        fills = values[rows]
        if isinstance(cells.dtype, pd.StringDtype):
            texts = spell_patch(
                edits.patcher, fills, np.full(len(rows), output), self._source.decimal
            )
            fills = texts.to_numpy(zero_copy_only=False)
        elif cells.dtype.kind in "iuf":
            kind = np.dtype(getattr(cells.dtype, "numpy_dtype", cells.dtype))
            if kind.kind != "f":
                fills = fills.clip(np.iinfo(kind).min, np.iinfo(kind).max)
            fills = fills.astype(kind)
        filled = cells.array.copy()
        filled[rows] = fills
        return pd.Series(filled, dtype=cells.dtype)

    def _with_added_rows(self, patch: Patch) -> pd.DataFrame:
        """The frame, followed by the added rows. An index that holds no time is numbered afresh."""
        frame, levels = self._frame, self._source.levels
        index = frame.index.to_frame(index=False)
        rows = np.concatenate([np.arange(len(frame)), patch.after])
        own = np.arange(len(rows)) < len(frame)

        def extended(cells: pd.Series, column: int | None) -> pd.Series:
            if column not in patch.keys:
                return cells.iloc[rows].reset_index(drop=True).where(own)
            keys = patch.keys[column].to_pandas()
            if isinstance(cells.dtype, pd.PeriodDtype):
                keys = keys.dt.to_period(cells.dtype.freq)
            elif cells.dtype.kind in "iuf":
                keys = pd.to_numeric(keys)
            return pd.concat([cells, keys.astype(cells.dtype)], ignore_index=True)

        longer = pd.DataFrame(
            {at: extended(cells, at) for at, (_, cells) in enumerate(frame.items())}
        )
        longer.columns = frame.columns
        if not set(levels) & set(patch.keys):
            longer.index = pd.Index(np.argsort(patch.order()))
            return longer
        column_of = {level: column for column, level in levels.items()}
        labels = [extended(cells, column_of.get(at)) for at, (_, cells) in enumerate(index.items())]
        longer.index = pd.MultiIndex.from_arrays(labels) if len(labels) > 1 else pd.Index(labels[0])
        return longer.rename_axis(frame.index.names)


def frame_table(
    frame: pd.DataFrame | np.ndarray,
    options: ReadOptions | None = None,
    model_columns: Sequence[str] = (),
    model_step: str | None = None,
) -> FrameTable:
    """Read a DataFrame, or an array: `[time]`, `[time, column]` or `[series, time, column]`."""
    return FrameTable(frame, options or ReadOptions(), model_columns, model_step)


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
    keys = {*map(str, options.time), str(options.series)}
    columns = options.columns or tuple(name for name in names if name not in keys)
    frame, options = (
        pd.DataFrame(values, columns=names, copy=False),
        replace(options, columns=columns),
    )
    if array.ndim == 3:
        frame.index = pd.Index(np.repeat(np.arange(len(array)), array.shape[1]), name=_SERIES_AXIS)
        options = replace(options, series=_SERIES_AXIS)
    return frame, options


def _to_arrow(cells: pd.Series) -> pa.Array:
    if isinstance(cells.dtype, pd.PeriodDtype):
        cells = cells.dt.to_timestamp()
    if isinstance(cells.dtype, pd.SparseDtype):
        cells = cells.sparse.to_dense()
    if isinstance(cells.dtype, np.dtype) and cells.dtype.kind == "f":
        return pa.array(cells.to_numpy(float))
    try:
        return plain(pa.array(cells))
    except (pa.ArrowException, OverflowError):  # words and numbers in one column
        return pa.array(cells.astype(str).where(cells.notna(), ""), pa.string())
