"""Live data in Python. Rows are read by the same parser as the lines of a stream of text."""

from __future__ import annotations

import warnings
from collections.abc import Iterable, Iterator, Mapping
from copy import copy
from datetime import date, timedelta
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from kerasimpute.api.streaming import Stream
from kerasimpute.core.panel import Fills
from kerasimpute.core.predictor import Predictor
from kerasimpute.core.rules import Rules
from kerasimpute.errors import DataError
from kerasimpute.pipeline.filler import Filler
from kerasimpute.tables import ReadOptions
from kerasimpute.tables.live import LiveParser, LiveRow, LiveSource, patch_of
from kerasimpute.tables.patches import context_of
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
        self._rows = (row for _, row in rows.iterrows()) if isinstance(rows, pd.DataFrame) else rows
        self._stream = open_stream(predictor, rules, options, delay)
        self.delay, self.counts = self._stream.delay, self._stream.counts
        self._count = self._notes = 0

    def __iter__(self) -> Iterator[Any]:
        for row in self._rows:
            yield from self.push(row)
        yield from self.close()

    def push(self, row: Any) -> list[Any]:
        """Take one row, and return those that are now ready."""
        ready = []
        for live in self._read(self._cells(row)):
            # A copy, since the caller may use one dict or array for every row.
            ready += self._stream.push((copy(row), live), live.values, live.clock, live.series)
        return self._give_back(ready)

    def close(self) -> list[Any]:
        """Return the rows that were still waiting."""
        return self._give_back(self._stream.close())

    def _give_back(self, ready: list) -> list[Any]:
        return [self._filled(row, live, out) for (row, live), out in ready if not live.is_added]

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

    def _read(self, cells: dict[str, Any]) -> list[LiveRow]:
        columns = self._metadata.columns
        if not self._count:
            # A sensor that is silent in the first row may well speak later.
            names = list(dict.fromkeys([*cells, *columns]))
            self._source = LiveSource("rows", names, decimal=self._options.decimal or ".")
            for at, (name, cell) in enumerate(zip(names, map(cells.get, names), strict=True)):
                if isinstance(cell, _TIMES):
                    self._source.types[at] = pa.array([_plain_time(cell)]).type
                elif name in columns and not (
                    isinstance(cell, str) or name in self._options.labels
                ):
                    self._source.types[at] = pa.float64()
        arrays = [self._array(at, cells.get(name)) for at, name in enumerate(self._source.names)]
        chunk = ArrowChunk(arrays, np.array([self._count + 1]))
        if not self._count:
            self._source.first = [chunk]
            self._parser = LiveParser(self._source, self._options, columns, self._metadata.step)
        self._count += 1
        if not (rows := self._parser.rows(chunk)):
            raise DataError(f"row {self._count} has no time")
        for note in self._parser.notes[self._notes :]:
            self._notes += 1
            warnings.warn(str(note), stacklevel=3)
        return rows

    def _array(self, column: int, cell: Any) -> pa.Array:
        """A cell in the type that its column had in the first row."""
        kind, name = self._source.types.get(column), self._source.names[column]
        if pd.isna(cell) is True or (
            kind and isinstance(cell, str) and self._parser.profile.declared.is_gap(column, cell)
        ):
            cell = None
        if not kind:
            return pa.array(["" if cell is None else str(cell)])
        try:
            return pa.array(
                [
                    cell
                    if cell is None
                    else float(cell)
                    if kind == pa.float64()
                    else _plain_time(cell)
                ],
                kind,
            )
        except (ValueError, TypeError):
            raise DataError(
                f"row {self._count + 1}: {cell!r} in {name} is not like the first row's; "
                "give None for a gap"
            ) from None

    def _filled(self, row: Any, live: LiveRow, fills: Fills) -> Any:
        patcher = self._parser.patcher(self._rules.flags, bool(self._rules.interval))
        live.fills, own = fills, len(self._source.names)
        names, changes = [*self._source.names, *patcher.new_names], {}
        for at, value in enumerate(patch_of(patcher, [live])[0].tolist()):
            name = names[patcher.columns[at]]
            if not np.isnan(value) and patcher.is_text[at]:
                changes[name] = patcher.spell(np.array([value]), np.array([at]), ".")[0].as_py()
            elif patcher.columns[at] >= own or not np.isnan(value):
                changes[name] = value == 1 if patcher.is_flag[at] else value
        if not isinstance(row, Mapping | pd.Series):
            return np.array(list((self._cells(row) | changes).values()), float)
        labels = {str(label): label for label in row.keys()}  # noqa: SIM118
        filled = dict(row) | {labels.get(name, name): value for name, value in changes.items()}
        return pd.Series(filled, name=row.name) if isinstance(row, pd.Series) else filled


def _plain_time(cell: Any) -> Any:
    return pd.Timestamp(cell) if isinstance(cell, np.datetime64) else cell
