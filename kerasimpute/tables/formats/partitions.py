"""A Dask DataFrame, read a few partitions at a time and given back as lazy as it came."""

from __future__ import annotations

import pickle
import uuid
import zlib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pyarrow as pa

from kerasimpute.core.rows import SpooledRows
from kerasimpute.errors import DataError
from kerasimpute.tables.formats.frames import FrameSource
from kerasimpute.tables.options import ReadOptions
from kerasimpute.tables.source import ArrowChunk, Source, chunks_of, own_types
from kerasimpute.tables.table import Edits

PARTITIONS_AT_ONCE = 4  # computed together; each is often 100 MB or more, so this bounds memory


class DaskSource(Source):
    """The partitions end to end. They are computed again for each pass over the table."""

    def __init__(self, frame: dd.DataFrame, options: ReadOptions) -> None:
        self._frame, self._options, self._tasks = frame, options, frame.to_delayed()
        self._checksums: list[int] = []
        found: list[list[pa.DataType]] = []
        for partition in self._computed():
            self._checksums.append(_checksum(partition))
            if len(partition):
                source = FrameSource(partition, options)
                found.append([*map(_type_of, source.columns)])
                names, labels = source.names, source.labels
        if not found:
            raise DataError("the table has no rows")
        self._types = [_common_type(kinds) for kinds in zip(*found, strict=True)]
        types = own_types(self._types)
        super().__init__("Dask DataFrame", names, types, decimal=options.decimal, labels=labels)

    def chunks(self) -> Iterator[ArrowChunk]:
        """The chunks of one pandas frame of these rows, so that the same is inferred from them."""
        waiting, start = [pa.array([], kind) for kind in self._types], 0
        for partition in filter(len, self._partitions()):
            columns = _as_source(partition, self._options, self._types).columns
            joined = [pa.concat_arrays(pair) for pair in zip(waiting, columns, strict=True)]
            *full, last = chunks_of(joined)
            for chunk in full:
                yield replace(chunk, places=start + chunk.places)
            waiting, start = list(last.columns), start + last.places[0]
        yield ArrowChunk(waiting, start + np.arange(len(waiting[0])))

    def patched(self, edits: Edits) -> dd.DataFrame:
        """The same partitions, each with a task that writes its fills into it.

        Each is also filled here once and dropped, to learn the result's dtypes and divisions.
        """
        spool = SpooledRows(None, np.uint8)
        patches: list[_Spooled | None] = []
        outlines: list[_Outline] = []
        renumbered = False
        for partition in self._partitions():
            if not len(partition):
                patches.append(None)
                outlines.append(_Outline.of(partition))
                continue
            patch = edits.next(len(partition))
            patches.append(_Spooled(spool, (patch, _portable(edits), self._options, self._types)))
            source = _as_source(partition, self._options, self._types)
            outlines.append(_Outline.of(source.with_patch(patch, edits)))
            renumbered |= source.renumbers(patch)

        meta = _common_meta([outline.empty for outline in outlines if outline.length])
        starts = np.cumsum([0, *(outline.length for outline in outlines)]).tolist()
        if renumbered:
            meta = meta.set_axis(pd.Index([], dtype=np.int64))
            outlines = [one.numbered_from(at) for one, at in zip(outlines, starts, strict=False)]
        tasks = [
            dask.delayed(_filled_partition)(
                task, checksum, patch, meta, start if renumbered else None
            )
            for task, checksum, patch, start in zip(
                self._tasks, self._checksums, patches, starts, strict=False
            )
        ]
        with dask.config.set({"dataframe.convert-string": False}):  # keep each column's dtype
            return dd.from_delayed(tasks, meta, self._divisions(outlines), verify_meta=False)

    def like(self, table: pd.DataFrame) -> dd.DataFrame:
        """A new table, such as a resampled one, as a Dask DataFrame."""
        return dd.from_pandas(table, self._frame.npartitions)

    def _divisions(self, outlines: Sequence[_Outline]) -> tuple | None:
        """The frame's own divisions if they still hold; if added rows moved them, new ones."""
        if not self._frame.known_divisions:
            return None
        if _divide(self._frame.divisions, outlines):
            return self._frame.divisions
        moved = (*(outline.lowest for outline in outlines), outlines[-1].highest)
        return moved if all(one.length for one in outlines) and _divide(moved, outlines) else None

    def _computed(self) -> Iterator[pd.DataFrame]:
        for start in range(0, len(self._tasks), PARTITIONS_AT_ONCE):
            yield from dask.compute(*self._tasks[start : start + PARTITIONS_AT_ONCE])

    def _partitions(self) -> Iterator[pd.DataFrame]:
        return map(_unchanged, self._computed(), self._checksums)


@dataclass(frozen=True)
class _Outline:
    """A filled partition's columns, its length, and the range of its index."""

    empty: pd.DataFrame
    length: int
    lowest: Any = None
    highest: Any = None

    @classmethod
    def of(cls, frame: pd.DataFrame) -> _Outline:
        empty = frame.take([])  # a slice would keep the rows in memory
        with suppress(TypeError):  # an index that has no order has no divisions either
            return cls(empty, len(frame), frame.index.min(), frame.index.max())
        return cls(empty, len(frame))

    def numbered_from(self, start: int) -> _Outline:
        return replace(self, lowest=start, highest=start + self.length - 1)


class _Spooled:
    """An object, pickled into a temporary file that lasts as long as the graph that holds it.

    Workers cannot reach that file, so this is sent to a cluster as the bytes themselves.
    """

    def __init__(self, spool: SpooledRows, value: object) -> None:
        start = len(spool)
        spool.append(np.frombuffer(zlib.compress(pickle.dumps(value), level=1), np.uint8))
        self._spool, self._span, self._token = spool, slice(start, len(spool)), uuid.uuid4().hex

    def __bytes__(self) -> bytes:
        return self._spool[self._span].tobytes()

    def __reduce__(self) -> tuple[Any, ...]:
        return bytes, (bytes(self),)

    def __dask_tokenize__(self) -> str:
        return self._token


def _filled_partition(
    partition: pd.DataFrame,
    checksum: int,
    spooled: _Spooled | bytes | None,
    meta: pd.DataFrame,
    first_row: int | None,
) -> pd.DataFrame:
    """With a `first_row`, the index is numbered afresh from there."""
    partition = _unchanged(partition, checksum)
    if spooled is None:
        return meta
    patch, edits, options, types = pickle.loads(zlib.decompress(bytes(spooled)))
    filled = _as_source(partition, options, types).with_patch(patch, edits)
    for at, dtype in enumerate(meta.dtypes):
        if filled.dtypes.iloc[at] != dtype:
            filled.isetitem(at, filled.iloc[:, at].astype(dtype))
    if first_row is not None:
        filled.index = pd.RangeIndex(first_row, first_row + len(filled))
    return filled


def _portable(edits: Edits) -> Edits:
    """What `FrameSource.with_patch` reads of the edits, without the table's rows."""
    source = Source(edits.source.format, edits.source.names, decimal=edits.source.decimal)
    constants = {column: cells.take(np.arange(0)) for column, cells in edits.constants.items()}
    no_cells: Any = None
    return Edits(
        source, edits.patcher, no_cells, 0, np.empty(0), constants=constants, codes=edits.codes
    )


def _as_source(
    partition: pd.DataFrame, options: ReadOptions, types: Sequence[pa.DataType]
) -> FrameSource:
    """One partition, read with the types of the whole table."""
    source = FrameSource(partition, options)
    source.columns = [
        pa.nulls(len(cells), kind) if _type_of(cells) == pa.null() else cells.cast(kind, safe=False)
        for cells, kind in zip(source.columns, types, strict=True)
    ]
    source.types = own_types(types)
    return source


def _type_of(cells: pa.Array) -> pa.DataType:
    """A column of only `None` is read as text, but shows nothing of the other partitions' type."""
    unknown = cells.type == pa.string() and cells.null_count == len(cells)
    return pa.null() if unknown else cells.type


def _common_type(kinds: Sequence[pa.DataType]) -> pa.DataType:
    """A type for all of a column's partitions. Numbers in one and words in another are text."""
    schemas = [pa.schema([("cells", kind)]) for kind in dict.fromkeys(kinds)]
    try:
        kind = pa.unify_schemas(schemas, promote_options="permissive").types[0]
    except pa.ArrowException:
        return pa.string()
    return pa.string() if kind == pa.null() else kind


def _common_meta(empties: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """Dtypes for all partitions: an added row in one makes integers nullable in the others too."""
    meta = pd.concat(empties)
    for at, dtype in enumerate(empties[0].dtypes):
        if isinstance(dtype, pd.CategoricalDtype):
            first, *others = (empty.dtypes.iloc[at].categories for empty in empties)
            union = pd.CategoricalDtype(first.append(others).unique(), dtype.ordered)
            meta.isetitem(at, meta.iloc[:, at].astype(union))
    return meta


def _divide(divisions: Sequence[Any], outlines: Sequence[_Outline]) -> bool:
    """Whether each partition's index lies between its divisions. Only the last one is closed."""
    for at, outline in enumerate(outlines):
        if outline.length:
            low, high = divisions[at : at + 2]
            closed = at == len(outlines) - 1
            below = outline.highest <= high if closed else outline.highest < high
            if not (low <= outline.lowest and below):
                return False
    return True


def _checksum(partition: pd.DataFrame) -> int:
    """Of the numbers and times, in the order of the rows."""
    cells = partition.select_dtypes(["number", "datetime", "datetimetz"])
    has_times = isinstance(partition.index, pd.DatetimeIndex)
    hashes = pd.util.hash_pandas_object(cells, index=has_times or not cells.shape[1])
    return zlib.crc32(hashes.to_numpy().tobytes())


def _unchanged(partition: pd.DataFrame, checksum: int) -> pd.DataFrame:
    """Fills are written by row number, so a partition must be the same each time it is computed."""
    if _checksum(partition) != checksum:
        raise DataError(
            "a partition of the Dask DataFrame has other rows, or another order, than when it was "
            "first read; persist the frame or write it to Parquet, and fill that"
        )
    return partition
