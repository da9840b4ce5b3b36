"""Consecutive rows of a panel, such as one series, as far as they can be held in memory."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import cached_property

import numpy as np

CHUNK_CELLS = 500_000  # 4 MB, of which the search for faults makes about ten copies
FEWEST_CHUNK_ROWS = 2_000  # so that a wide table's chunks are still far longer than their margins


def chunk_rows(width: int) -> int:
    return max(CHUNK_CELLS // width, FEWEST_CHUNK_ROWS)


class Digest:
    """Some `rows`, which `read` gives by slice, in chunks or summarised in one chunk's memory."""

    def __init__(self, read: Callable[[slice], np.ndarray], rows: range, width: int) -> None:
        self.read, self.rows, self.width = read, rows, width
        self.chunks = [
            rows[at : at + chunk_rows(width)] for at in range(0, len(rows), chunk_rows(width))
        ]

    def part(self, first: int, stop: int) -> Digest:
        return Digest(self.read, range(first, stop), self.width)

    def tables(self) -> Iterator[np.ndarray]:
        return (self.read(slice(chunk.start, chunk.stop)) for chunk in self.chunks)

    @cached_property
    def thinned(self) -> np.ndarray:
        """Evenly spaced rows: all of them, if they fit in one chunk."""
        return np.concatenate([table[:: len(self.chunks)].copy() for table in self.tables()])

    @cached_property
    def thinned_rows(self) -> np.ndarray:
        stride = len(self.chunks)
        return np.concatenate([np.arange(part.start, part.stop, stride) for part in self.chunks])

    @cached_property
    def extent(self) -> tuple[np.ndarray, np.ndarray]:
        """Each column's lowest and highest reading; NaN if it has none."""
        lows, highs = zip(*map(_extent, self.tables()), strict=True)
        return np.fmin.reduce(lows), np.fmax.reduce(highs)

    def representatives(self, columns: np.ndarray) -> list[np.ndarray]:
        """For each of these columns, its thinned readings, and one of every magnitude it has.

        Thinning alone would lose a rare absurd reading, or the rise that leads up to a real one.
        """
        found = [[self.thinned[:, column]] for column in columns]
        for table in self.tables() if len(self.chunks) > 1 and len(columns) else ():
            for readings, column in zip(found, columns, strict=True):
                readings.append(_one_per_magnitude(table[:, column]))
        joined = map(np.concatenate, found)
        return [readings[~np.isnan(readings)] for readings in joined]


def _extent(table: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    by_column = np.ascontiguousarray(table.T)  # NumPy reduces a narrow table's rows slowly
    return np.fmin.reduce(by_column, axis=1), np.fmax.reduce(by_column, axis=1)


def _one_per_magnitude(column: np.ndarray) -> np.ndarray:
    """One reading for each sign and power of two, which are a float's first 12 bits."""
    slots = np.full(1 << 12, np.nan)
    slots[column.view(np.uint64) >> np.uint64(52)] = column
    return slots[~np.isnan(slots)]
