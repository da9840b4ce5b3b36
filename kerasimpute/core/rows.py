"""Arrays that move to a temporary file once they are large, so that memory is flat in rows."""

from __future__ import annotations

import math
import tempfile
import threading
import weakref
from collections.abc import Iterator

import numpy as np
from numpy.typing import DTypeLike

from kerasimpute.core.panel import Rows

MEMORY_BYTES = 32 << 20  # for each array; a run has a handful, and stays within a few hundred MB
CHUNK_CELLS = 1 << 19  # 4 MB of readings: many enough to outweigh Python's cost for each chunk


class SpooledRows:
    """Rows that can be appended to, and read or written by slice or by row numbers.

    It begins with `length` blank rows, which take no room until later ones are written.
    """

    def __init__(self, width: int | None, dtype: DTypeLike = np.float64, length: int = 0) -> None:
        self._shape = () if width is None else (width,)
        self._dtype = np.dtype(dtype)
        self._row_bytes = math.prod(self._shape) * self._dtype.itemsize
        self._length, self._stored = length, 0
        self._lock = threading.Lock()
        self._file = tempfile.SpooledTemporaryFile(MEMORY_BYTES)  # noqa: SIM115
        if length * self._row_bytes > MEMORY_BYTES:
            self._file.rollover()
        weakref.finalize(self, self._file.close)

    def __len__(self) -> int:
        return self._length

    def append(self, values: np.ndarray) -> None:
        self._length += len(values)
        self[self._length - len(values) :] = values

    def __getitem__(self, rows: slice | np.ndarray) -> np.ndarray:
        if not isinstance(rows, slice):
            return take(self, rows)
        start, stop, _ = rows.indices(self._length)
        values = np.empty((max(stop - start, 0), *self._shape), self._dtype)
        with self._lock:
            self._file.seek(start * self._row_bytes)
            self._file.readinto(values.reshape(-1).data)
            if stop > self._stored:
                values[max(self._stored - start, 0) :] = _blank(self._dtype)
        return values

    def __setitem__(self, rows: slice, values: np.ndarray) -> None:
        start, stop, _ = rows.indices(self._length)
        with self._lock:
            for skipped in slices(start - self._stored, math.prod(self._shape)):
                self._write(self._stored, skipped.stop - skipped.start, _blank(self._dtype))
            self._write(start, max(stop - start, 0), values)

    def _write(self, start: int, count: int, values: np.ndarray) -> None:
        whole = np.broadcast_to(values, (count, *self._shape))
        self._file.seek(start * self._row_bytes)
        self._file.write(np.ascontiguousarray(whole, self._dtype).reshape(-1).data)
        self._stored = max(self._stored, start + count)


def new_rows(length: int, width: int | None, dtype: DTypeLike = np.float64) -> Rows:
    """Blank `[length, width]` rows, or `[length]` for no width: on disk when large."""
    if length * (width or 1) * np.dtype(dtype).itemsize <= MEMORY_BYTES:
        return np.full(length if width is None else (length, width), _blank(dtype))
    return SpooledRows(width, dtype, length)


def with_width(rows: Rows, width: int) -> Rows:
    """A copy with only the first columns, or with more blank ones."""
    dtype, more = rows[:0].dtype, max(width - rows[:0].shape[1], 0)
    copy = new_rows(len(rows), width, dtype)
    for span in slices(len(rows), width):
        part = rows[span][:, :width]
        copy[span] = np.pad(part, [(0, 0), (0, more)], constant_values=_blank(dtype))
    return copy


def _blank(dtype: DTypeLike) -> np.ndarray:
    """NaN for readings, and 0 for codes."""
    return np.array(np.nan if np.dtype(dtype).kind == "f" else 0, dtype)


def slices(length: int, width: int = 1) -> Iterator[slice]:
    """Slices that cover `length` rows, each small enough to hold in memory."""
    size = max(1, CHUNK_CELLS // max(width, 1))
    return (slice(start, min(start + size, length)) for start in range(0, length, size))


def take(source: Rows, rows: np.ndarray) -> np.ndarray:
    """`source[rows]`, read in as few slices as the row numbers allow."""
    if isinstance(source, np.ndarray):
        return source[rows]
    empty = source[0:0]
    values = np.empty((len(rows), *empty.shape[1:]), empty.dtype)
    for span, among, within in _spans(rows):
        values[among] = source[span][within]
    return values


def put(target: Rows, rows: np.ndarray, values: np.ndarray) -> None:
    """`target[rows] = values`, written in as few slices as the row numbers allow."""
    if isinstance(target, np.ndarray):
        target[rows] = values
        return
    for span, among, within in _spans(rows):
        part = values[among]
        if not isinstance(within, slice):
            part = target[span]
            part[within] = values[among]
        target[span] = part


def _spans(rows: np.ndarray) -> Iterator[tuple[slice, slice | np.ndarray, slice | np.ndarray]]:
    """Stretches of nearby rows: the slice, which of `rows` lie in it, and where in it they lie."""
    if not len(rows):
        return
    if (np.diff(rows) == 1).all():
        yield slice(rows[0], rows[-1] + 1), slice(None), slice(None)
        return
    # Reading up to 16 unwanted rows costs less than another seek.
    order = np.argsort(rows, kind="stable")
    for among in np.split(order, np.flatnonzero(np.diff(rows[order]) > 16) + 1):
        first = rows[among[0]]
        yield slice(first, rows[among[-1]] + 1), among, rows[among] - first
