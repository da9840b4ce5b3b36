"""Text that arrives a row at a time, read and written by the same code as whole files."""

from __future__ import annotations

import codecs
import re
from collections import deque
from collections.abc import Hashable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import BinaryIO

import numpy as np

from kerasimpute.core.limits import Limits
from kerasimpute.errors import DataError, Message
from kerasimpute.tables.formats.text.arrivals import Arrival, LiveReading
from kerasimpute.tables.formats.text.blocks import Block
from kerasimpute.tables.formats.text.file import HEAD_LINES, decoding, top_lines
from kerasimpute.tables.formats.text.layout import (
    DELIMITERS,
    Layout,
    find_encoding,
    find_layout,
    split_line,
)
from kerasimpute.tables.formats.text.splicing import Splicer
from kerasimpute.tables.inference.cells.codes import listed
from kerasimpute.tables.inference.header import NoData
from kerasimpute.tables.inference.time.keys import INSTANT, OFFSET, ROW
from kerasimpute.tables.options import ReadOptions
from kerasimpute.tables.patches import Patch, Patcher, context_of

_READ_BYTES = 1 << 16


@dataclass(eq=False)
class LiveRow:
    """One row's readings, in the model's order, with its series and its `Panel.clock`."""

    series: Hashable
    values: np.ndarray
    clock: float | None
    outputs: tuple[np.ndarray | None, ...] | None = field(default=None, repr=False)


@dataclass
class _Waiting:
    """Lines that came in together. `rows` are in the order of `arrival`, and `done` are written."""

    block: Block
    arrival: Arrival
    rows: list[LiveRow]
    done: int = 0


class LiveTable:
    """Yields rows as they arrive, absent ones included, and writes them back in the same order."""

    def __init__(
        self,
        source: BinaryIO,
        out: BinaryIO,
        options: ReadOptions,
        model_columns: Sequence[str],
        model_step: str | None,
        flags: bool = False,
        interval: bool = False,
    ) -> None:
        self._source, self._out, self._options = source, out, options
        self._model, self._extras = (model_columns, model_step), (flags, interval)
        self._encoding = find_encoding(b"", options.encoding or "utf-8")
        self._waiting: deque[_Waiting] = deque()
        self._limits: Sequence[Limits] | None = None
        self._more_at_hand = False
        self._reading: LiveReading | None = None

    @property
    def notes(self) -> list[Message | str]:
        """What was decided without being told, so far."""
        return self._reading.notes if self._reading else []

    def __iter__(self) -> Iterator[LiveRow]:
        texts = self._whole_lines()
        layout, rest = self._read_top(texts)
        self._layout, line = layout, len(layout.top) + 1
        self._patcher = Patcher(
            layout.header.names,
            self._model[0],
            context_of(self._options, self._model[0], set(self._model[0]) - {*layout.header.names}),
            *self._extras,
            self._options.labels,
        )
        self._emit(top_lines(layout, Splicer(layout.dialect, None, self._patcher, {})).encode())
        for text in chain([rest], texts):
            block = Block(text.encode(), layout.dialect, line)
            line += block.lines
            if len(block.places) and not self._reading:
                self._reading = LiveReading(layout, block, self._options, *self._model)
            yield from self._rows_of(block)

    def write(
        self,
        row: LiveRow,
        values: np.ndarray,
        lower: np.ndarray | None = None,
        upper: np.ndarray | None = None,
        limits: Sequence[Limits] | None = None,
    ) -> None:
        """Give a row its fills. It is written and flushed once the rows before it have theirs."""
        row.outputs, self._limits = (values, lower, upper), limits
        if not self._more_at_hand:
            self._flush()

    def _rows_of(self, block: Block) -> Iterator[LiveRow]:
        reading = self._reading
        if reading and len(block.places):
            arrival = reading.arrive(block)
            ids, time = list(reading.reader.ids), reading.reader.time
            walls = (arrival.keys[INSTANT] + arrival.keys[OFFSET]) / 1e6
            rows = [
                LiveRow(ids[series], values, wall if time and not time.per_unit else None)
                for series, values, wall in zip(
                    arrival.series, arrival.values, walls.tolist(), strict=True
                )
            ]
        else:
            arrival, rows = Arrival.empty(), []
        self._waiting.append(_Waiting(block, arrival, rows))
        try:
            for at, row in enumerate(rows, 1):
                self._more_at_hand = at < len(rows)  # rows that came together are written together
                yield row
        finally:
            self._more_at_hand = False
        self._flush()

    def _flush(self) -> None:
        while self._waiting:
            waiting = self._waiting[0]
            rows, ready = waiting.rows, waiting.done
            while ready < len(rows) and rows[ready].outputs:
                ready += 1
            if not rows:
                self._emit(waiting.block.data)
            elif ready > waiting.done:
                self._emit(self._lines(waiting, slice(waiting.done, ready)))
            waiting.done = ready
            if ready < len(rows):
                return
            self._waiting.popleft()

    def _lines(self, waiting: _Waiting, span: slice) -> bytes:
        """The text of some rows, from where the row before them ended."""
        assert self._reading
        block, arrival, reading = waiting.block, waiting.arrival, self._reading
        self._patcher = reading.patcher(*self._extras)
        splicer = Splicer(self._layout.dialect, reading.source.decimal, self._patcher, {})
        outputs = [
            None if column[0] is None else np.array(column, float)
            for column in zip(*(row.outputs or () for row in waiting.rows[span]), strict=True)
        ]
        values = self._patcher.patch(arrival.values[span], *outputs, limits=self._limits).values
        keys, is_added = arrival.keys[:, span], arrival.is_added[span]
        text = b""
        for run in np.split(np.arange(len(values)), np.flatnonzero(np.diff(is_added)) + 1):
            rows = keys[ROW, run]
            if is_added[run[0]]:
                lines = splicer.added_lines(
                    block, values[run], reading.key_cells(block, keys[:, run])
                )
                end = block.dialect.line_end
                text += ("".join(lines.to_pylist())[len(end) :] + end).encode()
            else:
                own = arrival.keys[ROW, ~arrival.is_added]
                later = own[own > rows[-1]]
                first = 0 if rows[0] == own[0] else rows[0]
                part = block.rows(first, later[0] if len(later) else len(block.places))
                cells = np.full((len(part.places), values.shape[1]), np.nan)
                cells[rows - first] = values[run]
                text += bytes(splicer.splice(part, Patch(cells)))
        return text

    def _read_top(self, texts: Iterator[str]) -> tuple[Layout, str]:
        """Wait for the line that names the model's columns, and for a row of data under it."""
        lines: list[str] = []
        options, names = self._options, set(self._model[0])
        for text in texts:
            lines += re.findall(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+", text)
            hits, row, delimiter = max(
                (
                    len(names & set(split_line(line.strip("\ufeff#\r\n"), delimiter))),
                    -row,
                    delimiter,
                )
                for row, line in enumerate(lines[:HEAD_LINES], 1)
                for delimiter in DELIMITERS
            )
            if hits or options.header_row is not None:
                found = replace(
                    options,
                    header_row=-row if options.header_row is None else options.header_row,
                    delimiter=options.delimiter or (delimiter if hits else None),
                )
                with suppress(NoData):
                    layout = find_layout(lines, found)
                    return layout, "".join(lines)[len("".join(layout.top)) :]
            if len(lines) > HEAD_LINES:
                break
        raise DataError(
            f"the input has no line with the model's columns ({listed(self._model[0])}) "
            "and rows of numbers under it"
        )

    def _whole_lines(self) -> Iterator[str]:
        """Whatever whole lines have arrived, without waiting for more."""
        decoder = codecs.getincrementaldecoder(self._encoding)()
        read = getattr(self._source, "read1", self._source.read)
        rest = ""
        with decoding(self._encoding):
            while data := read(_READ_BYTES):
                rest += decoder.decode(data)
                if end := max(rest.rfind("\n"), rest.rfind("\r", 0, -1)) + 1:
                    yield rest[:end]
                    rest = rest[end:]
            if rest := rest + decoder.decode(b"", final=True):
                yield rest

    def _emit(self, text: bytes) -> None:
        self._out.write(text.decode().encode(self._encoding))
        self._out.flush()
