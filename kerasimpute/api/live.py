"""Live data in Python. Rows are read by the same code as the lines of `impute --stream`."""

from __future__ import annotations

import csv
import io
import warnings
from collections.abc import Iterable, Iterator, Mapping
from copy import copy
from dataclasses import replace
from datetime import datetime
from typing import Any

import numpy as np
import pandas as pd

from kerasimpute.core.predictor import Predictor
from kerasimpute.core.steps import SECOND
from kerasimpute.errors import DataError
from kerasimpute.pipeline.filler import Filler
from kerasimpute.pipeline.rules import Rules
from kerasimpute.pipeline.streaming import Stream
from kerasimpute.tables import ReadOptions
from kerasimpute.tables.formats.text.arrivals import Arrival, LiveReading
from kerasimpute.tables.formats.text.blocks import Block
from kerasimpute.tables.formats.text.layout import find_layout
from kerasimpute.tables.inference.time.keys import INSTANT, OFFSET
from kerasimpute.tables.patches import Patcher, context_of

# A row as it was given, with its readings. None stands for a row that never came.
Pending = tuple[Any, np.ndarray] | None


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
        self._metadata, self._rules = predictor.metadata, rules
        self._rows = (row for _, row in rows.iterrows()) if isinstance(rows, pd.DataFrame) else rows
        self._options = replace(options, header_row=1, delimiter=",", decimal=".")
        self._context = context_of(options, self._metadata.columns)
        filler = Filler(
            predictor, rules, self._metadata.columns, self._metadata.step, self._context
        )
        self._stream: Stream[Pending] = Stream(filler, delay)
        self.delay, self.tally = self._stream.delay, self._stream.tally
        self._count = self._notes = 0

    def __iter__(self) -> Iterator[Any]:
        for row in self._rows:
            yield from self.push(row)
        yield from self.close()

    def push(self, row: Any) -> list[Any]:
        """Take one row, and return those that are now ready."""
        arrival = self._read(self._cells(row))
        time, ready = self._reading.reader.time, []
        clocks = (arrival.keys[INSTANT] + arrival.keys[OFFSET]) / SECOND
        for at, values in enumerate(arrival.values):
            # A copy, since the caller may use one dict or array for every row.
            pending = None if arrival.is_added[at] else (copy(row), values)
            clock = clocks[at] if time and not time.per_unit else None
            ready += self._stream.push(pending, values, clock, arrival.series[at])
        if not len(arrival.values):
            raise DataError(f"row {self._count} has no time")
        return [self._filled(*pending, outputs) for pending, outputs in ready if pending]

    def close(self) -> list[Any]:
        """Return the rows that were still waiting."""
        return [self._filled(*row, outputs) for row, outputs in self._stream.close() if row]

    def _cells(self, row: Any) -> dict[str, Any]:
        if isinstance(row, Mapping | pd.Series):
            when = getattr(row, "name", None)
            index = {"index": when} if isinstance(when, datetime) else {}
            return index | {str(name): cell for name, cell in row.items()}
        if np.shape(row) != (len(self._metadata.columns),):
            raise DataError(
                f"give a dict, or one number for each of {', '.join(self._metadata.columns)}"
            )
        return dict(zip(self._metadata.columns, row, strict=True))

    def _read(self, cells: dict[str, Any]) -> Arrival:
        if not self._count:
            # A sensor that is silent in the first row may well speak later.
            self._names = list(dict.fromkeys([*cells, *self._metadata.columns]))
            self._layout = find_layout(
                [_line(self._names), _line(["0"] * len(self._names))], self._options
            )
        line = _line(["" if pd.isna(cell) else cell for cell in map(cells.get, self._names)])
        block = Block(line.encode(), self._layout.dialect, self._count + 1)
        if not self._count:
            metadata, rules = self._metadata, self._rules
            self._reading = LiveReading(
                self._layout, block, self._options, metadata.columns, metadata.step
            )
            self._patcher = Patcher(
                self._names,
                metadata.columns,
                self._context,
                rules.flags,
                bool(rules.interval),
                self._reading.labels,
            )
        self._count += 1
        arrival = self._reading.arrive(block)
        for note in self._reading.notes[self._notes :]:
            self._notes += 1
            warnings.warn(str(note), stacklevel=3)
        return arrival

    def _filled(self, row: Any, readings: np.ndarray, outputs: list[np.ndarray]) -> Any:
        patcher, names = self._patcher, [*self._names, *self._patcher.new_names]
        arrays = [readings[None], *(output[None] for output in outputs), None, None][:4]
        patch = patcher.patch(*arrays, limits=self._stream.filler.limits).values[0].tolist()
        changes = {
            names[column]: value == 1 if is_flag else value
            for column, value, is_flag in zip(patcher.columns, patch, patcher.is_flag, strict=True)
            if column >= len(self._names) or not np.isnan(value)
        }
        if not isinstance(row, Mapping | pd.Series):
            return np.array(list((self._cells(row) | changes).values()), float)
        labels = {str(label): label for label in row.keys()}  # noqa: SIM118
        filled = dict(row) | {labels.get(name, name): value for name, value in changes.items()}
        return pd.Series(filled, name=row.name) if isinstance(row, pd.Series) else filled


def _line(cells: Iterable[Any]) -> str:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerow(map(str, cells))
    return text.getvalue()
