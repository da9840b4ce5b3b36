"""Live data in Python. Rows are read by the same parser as the lines of a stream of text."""

from __future__ import annotations

import math
import warnings
from collections.abc import Iterable, Iterator, Mapping
from copy import copy
from datetime import date, timedelta
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from kerasimpute.api.streaming import Stream
from kerasimpute.core.predictor import Predictor
from kerasimpute.core.rules import Rules
from kerasimpute.errors import DataError
from kerasimpute.pipeline.filler import Filler
from kerasimpute.tables import ReadOptions
from kerasimpute.tables.inference.cells.codes import Declared
from kerasimpute.tables.inference.time.keys import ROW
from kerasimpute.tables.live import LiveParser, LiveRow, LiveSource, patch_of
from kerasimpute.tables.patches import Patcher, context_of
from kerasimpute.tables.source import ArrowChunk

_TIMES = date | timedelta | np.datetime64


def open_stream(
    predictor: Predictor, rules: Rules, options: ReadOptions, delay: int | None
) -> Stream[Any]:
    columns, step = predictor.metadata.columns, predictor.metadata.step
    return Stream(Filler(predictor, rules, columns, step, context_of(options, columns)), delay)


class LiveFill:
    """Gives back a filled copy of each row, at most `delay` rows of its series later.

    A row is a dict, a pandas Series, or numbers in the order of the model's columns. Rows that the
    time step calls for but that never come count as gaps, and are not returned.
    """

    def __init__(
        self,
        predictor: Predictor,
        rules: Rules,
        options: ReadOptions,
        rows: Iterable[Any],
        delay: int | None,
    ) -> None:
        self._metadata, self._rules, self._options = predictor.metadata, rules, options
        self._rows = _each_row(rows)
        self._stream = open_stream(predictor, rules, options, delay)
        self.delay, self.counts = self._stream.delay, self._stream.counts
        self._count = self._notes = 0

    def __iter__(self) -> Iterator[Any]:
        for row in self._rows:
            yield from self.push(row)
        yield from self.close()

    def push(self, row: Any) -> list[Any]:
        """Take one row, and return those that are now ready."""
        return self.push_many([row])

    def push_many(self, rows: Iterable[Any]) -> list[Any]:
        """Take rows that came together, such as one of each series. It is faster than `push`."""
        # Copies, since the caller may use one dict or array for every row.
        given = [copy(row) for row in _each_row(rows)]
        read = self._read([self._cells(row) for row in given]) if given else []
        return self._give_back(
            self._stream.push_many(
                ((given[live.keys[ROW]], live), live.values, live.clock, live.series)
                for live in read
            )
        )

    def close(self) -> list[Any]:
        """Return the rows that were still waiting."""
        return self._give_back(self._stream.close())

    def _give_back(self, ready: list) -> list[Any]:
        rows, lives = [], []
        for (row, live), fills in ready:
            if not live.is_added:
                live.fills = fills
                rows.append(row)
                lives.append(live)
        flags, interval = self._rules.flags, bool(self._rules.interval)
        adds_columns = lives and (flags or interval or self._parser.absent)
        if not (adds_columns or any(live.fills.outcomes.any() for live in lives)):
            return [self._changed(row, {}) for row in rows]
        patcher = self._parser.patcher(flags, interval)
        changes = (self._changes(patcher, patch) for patch in patch_of(patcher, lives).tolist())
        return list(map(self._changed, rows, changes))

    def _cells(self, row: Any) -> dict[str, Any]:
        if isinstance(row, Mapping | pd.Series):
            when = getattr(row, "name", None)
            index = {"index": when} if isinstance(when, _TIMES) else {}
            return index | {str(name): cell for name, cell in row.items()}
        if np.shape(row) != (len(self._metadata.columns),):
            raise DataError(
                f"give a dict, or one number for each of {', '.join(self._metadata.columns)}"
            )
        return dict(zip(self._metadata.columns, row, strict=True))

    def _read(self, rows: list[dict[str, Any]]) -> list[LiveRow]:
        columns = self._metadata.columns
        if not self._count:
            self._source = self._source_like(rows[0])
        arrays = [
            self._array(at, [cells.get(name) for cells in rows])
            for at, name in enumerate(self._source.names)
        ]
        chunk = ArrowChunk(arrays, self._count + 1 + np.arange(len(rows)))
        if not self._count:
            self._source.first = [chunk]
            self._parser = LiveParser(self._source, self._options, columns, self._metadata.step)
        self._count += len(rows)
        read = self._parser.rows(chunk)
        if timeless := set(range(len(rows))) - {live.keys[ROW] for live in read}:
            raise DataError(f"row {chunk.places[min(timeless)]} has no time")
        for note in self._parser.notes[self._notes :]:
            self._notes += 1
            warnings.warn(str(note), stacklevel=4)
        return read

    def _source_like(self, cells: dict[str, Any]) -> LiveSource:
        """With the names and types of the first row."""
        columns = self._metadata.columns
        # A sensor that is silent in the first row may well speak later.
        names = list(dict.fromkeys([*cells, *columns]))
        source = LiveSource("rows", names, decimal=self._options.decimal or ".")
        for at, (name, cell) in enumerate(zip(names, map(cells.get, names), strict=True)):
            if isinstance(cell, _TIMES):
                source.types[at] = pa.array([_plain_time(cell)]).type
            elif name in columns and not (isinstance(cell, str) or name in self._options.labels):
                source.types[at] = pa.float64()
        self._declared = Declared(self._options, names)
        return source

    def _array(self, column: int, cells: list[Any], offset: int = 0) -> pa.Array:
        """Cells in the type that their column had in the first row."""
        kind = self._source.types.get(column)
        if not kind:
            texts = ["" if pd.isna(cell) is True else str(cell) for cell in cells]
            return pa.array(texts, pa.string())
        convert = float if pa.types.is_float64(kind) else _plain_time
        try:
            plain = [None if self._is_gap(column, cell) else convert(cell) for cell in cells]
            return pa.array(plain, kind)
        except (ValueError, TypeError):
            if len(cells) > 1:  # to name the row
                for at, cell in enumerate(cells):
                    self._array(column, [cell], at)
            raise DataError(
                f"row {self._count + offset + 1}: {cells[0]!r} in {self._source.names[column]} "
                "is not like the first row's; give None for a gap"
            ) from None

    def _is_gap(self, column: int, cell: Any) -> bool:
        if isinstance(cell, str):
            return bool(self._declared.is_gap(column, cell))
        return pd.isna(cell) is True

    def _changes(self, patcher: Patcher, patch: list[float]) -> dict[str, Any]:
        """One row's patch, as its new cells by name."""
        own, names = len(self._source.names), [*self._source.names, *patcher.new_names]
        changes = {}
        for at, (column, value) in enumerate(zip(patcher.columns.tolist(), patch, strict=True)):
            if not math.isnan(value) and patcher.is_text[at]:
                text = patcher.spell(np.array([value]), np.array([at]), ".")
                changes[names[column]] = text[0].as_py()
            elif column >= own or not math.isnan(value):
                changes[names[column]] = value == 1 if patcher.is_flag[at] else value
        return changes

    def _changed(self, row: Any, changes: dict[str, Any]) -> Any:
        if not isinstance(row, Mapping | pd.Series):
            return np.array(list((self._cells(row) | changes).values()), float)
        labels = {str(label): label for label in row.keys()}  # noqa: SIM118
        filled = dict(row) | {labels.get(name, name): value for name, value in changes.items()}
        return pd.Series(filled, name=row.name) if isinstance(row, pd.Series) else filled


def _each_row(rows: Iterable[Any]) -> Iterable[Any]:
    return (row for _, row in rows.iterrows()) if isinstance(rows, pd.DataFrame) else rows


def _plain_time(cell: Any) -> Any:
    return pd.Timestamp(cell) if isinstance(cell, np.datetime64) else cell
