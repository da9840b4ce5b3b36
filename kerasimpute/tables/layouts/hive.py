"""Hive partitioning, in which a subfolder named like `site=A` stands for a column."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from copy import copy
from dataclasses import dataclass, replace
from pathlib import Path, PurePath
from typing import Any, BinaryIO
from urllib.parse import unquote

import numpy as np
import pyarrow as pa

from kerasimpute.tables.inference.cells.roles import Role, words_of
from kerasimpute.tables.inference.time.series import file_column
from kerasimpute.tables.options import split_names
from kerasimpute.tables.patches import Patch
from kerasimpute.tables.source import ArrowChunk, Chunk, Source
from kerasimpute.tables.table import Edits

_NULL = "__HIVE_DEFAULT_PARTITION__"  # the folder of the rows that have no value for a key
_PERIOD_NAME = r"(.* )?(year|quarter|month|week|day|date|hour|dt|ds)"


def with_keys(file: Source, name: str, series: str | None) -> Source:
    """A file, with a column for each key in its relative path that it does not hold itself.

    If the `series` setting asks for it, the path itself is one more key.
    """
    pairs = (step.split("=", 1) for step in PurePath(name).parts[:-1] if "=" in step[1:])
    keys = {unquote(key): None if value == _NULL else unquote(value) for key, value in pairs}
    own = file_column([*dict.fromkeys([*file.names, *keys])])
    if series and own in split_names([series], file.names):
        keys[own] = name
    return KeyedFile(file, keys) if keys else file


def site_keys(file: Source) -> dict[str, str | None]:
    """A file's keys, less those that only divide the time, such as `year`."""
    keys = file.keys if isinstance(file, KeyedFile) else {}
    return {key: keys[key] for key in keys if not re.fullmatch(_PERIOD_NAME, words_of(key))}


def site_of(file: Source) -> tuple[str | None, ...]:
    return tuple(site_keys(file).values())


def differing_keys(files: Iterable[Source]) -> list[str]:
    """The site keys in which these files differ."""
    first, *others = map(site_keys, files)
    return [key for key in first if any(other.get(key) != first[key] for other in others)]


class KeyedFile(Source):
    """It is read with its `keys` as its last columns, and is written without them."""

    def __init__(self, file: Any, keys: dict[str, str | None]) -> None:
        self.keys, self._file, self._width = keys, file, len(file.names)
        added = {key: value for key, value in keys.items() if key not in file.names}
        self._values, names = [*added.values()], [*file.names, *added]
        super().__init__(
            file.format,
            names,
            file.types,
            place=file.place,
            decimal=file.decimal,
            notes=file.notes,
            labels=file.labels | set(range(self._width, len(names))),
            label_role=file.label_role if file.labels else Role.ID,
            settings=file.settings,
        )

    def chunks(self) -> Iterator[Chunk]:
        for chunk in self._file.chunks():
            yield _KeyedChunk(chunk, chunk.places, self._width, self._values)

    def check_added_rows(self, after: np.ndarray) -> None:
        self._file.check_added_rows(after)

    def write(self, edits: Edits, out: BinaryIO) -> None:
        self._file.write(_FileEdits(edits, self._width, len(self._values)), out)

    def verify(self, draft: Path) -> None:
        self._file.verify(draft)


@dataclass
class _KeyedChunk:
    own: Chunk
    places: np.ndarray
    width: int
    values: Sequence[str | None]

    def column(self, index: int) -> pa.Array:
        if index < self.width:
            return self.own.column(index)
        return pa.repeat(pa.scalar(self.values[index - self.width], pa.string()), len(self.places))

    def cells(self, columns: Sequence[int]) -> pa.Array:
        if max(columns, default=0) < self.width:
            return self.own.cells(columns)
        return ArrowChunk([*map(self.column, columns)], self.places).cells(range(len(columns)))


class _FileEdits:
    """A table's `Edits` for a file that has only the first `width` columns, and not the keys."""

    def __init__(self, edits: Edits, width: int, key_count: int) -> None:
        self._edits, self._width = edits, width
        self.constants = self._without_keys(edits.constants)
        self.source = copy(edits.source)
        self.source.names = edits.source.names[:width]
        self.patcher = copy(edits.patcher)
        columns = edits.patcher.columns
        self.patcher.columns = np.where(columns < width, columns, columns - key_count)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._edits, name)

    def next(self, length: int) -> Patch:
        patch = self._edits.next(length)
        return replace(patch, keys=self._without_keys(patch.keys))

    def _without_keys(self, cells: dict[int, pa.Array]) -> dict[int, pa.Array]:
        return {column: one for column, one in cells.items() if column < self._width}
