"""Lines of text as they arrive, and the same lines written back filled."""

from __future__ import annotations

import codecs
import io
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import chain, groupby, pairwise
from typing import BinaryIO

import numpy as np

from kerasimpute.core.wording import listed
from kerasimpute.errors import DataError
from kerasimpute.tables.formats.text.blocks import Block
from kerasimpute.tables.formats.text.file import HEAD_LINES, check_line, decoding, top_lines
from kerasimpute.tables.formats.text.layout import (
    DELIMITERS,
    TextLayout,
    find_encoding,
    find_layout,
    split_line,
)
from kerasimpute.tables.formats.text.splicing import Splicer
from kerasimpute.tables.inference.header import NoData
from kerasimpute.tables.inference.time.keys import INSTANT, OFFSET, ROW
from kerasimpute.tables.live import LiveParser, LiveRow, LiveSource, patch_of
from kerasimpute.tables.options import ReadOptions
from kerasimpute.tables.patches import Patch

_READ_BYTES = 1 << 16  # a pipe's usual capacity; a read returns sooner with whatever has come


class LiveText:
    """Yields rows as they arrive, absent ones included, and writes them back in the same order."""

    parser: LiveParser | None = None

    def __init__(
        self,
        source: BinaryIO,
        out: BinaryIO,
        options: ReadOptions,
        columns: Sequence[str],
        step: str | None,
        flags: bool = False,
        interval: bool = False,
    ) -> None:
        self._source, self._out, self._options = source, out, options
        self._columns, self._step, self._extras = columns, step, (flags, interval)
        self._encoding = find_encoding(b"", options.encoding or "utf-8")
        # Each row, its block, and the range of the block's rows that is written with it. The row
        # is None for a block with nothing to fill, such as one of blank lines.
        self._waiting: deque[tuple[LiveRow | None, Block, int, int]] = deque()
        self._line = 1

    def __iter__(self) -> Iterator[list[LiveRow]]:
        """The rows that came together. Give them their fills in any order, and `flush`."""
        texts = self._whole_lines()
        layout, rest = self._read_top(texts)
        self._line += len(layout.top)
        for text in chain([rest], texts):
            block = Block(text.encode(), layout.dialect, self._line)
            self._line += block.lines
            if len(block.places) and not self.parser:
                self._start(layout, block)
            rows = self.parser.rows(block) if self.parser and len(block.places) else []
            own = [row.keys[ROW] for row in rows if not row.is_added]
            spans = pairwise([0, *own[1:], len(block.places)])
            if not rows:
                self._waiting.append((None, block, 0, 0))
            for row in rows:
                self._waiting.append((row, block, *((0, 0) if row.is_added else next(spans))))
            yield rows

    def flush(self) -> None:
        """Write the rows that have their fills, up to the first that has none."""
        ready = []
        while self.parser and self._waiting:
            row = self._waiting[0][0]
            if row and not row.fills:
                break
            ready.append(self._waiting.popleft())
        # A block's own rows are spliced into its text, while added rows are new lines.
        for (block, _), items in groupby(ready, lambda one: (one[1], one[0] and one[0].is_added)):
            rows, _, starts, stops = zip(*items, strict=True)
            self._emit(self._lines(block, rows, starts[0], stops[-1]) if rows[0] else block.data)

    def _start(self, layout: TextLayout, first: Block) -> None:
        """Infer the format from the first rows, and write the header."""
        source = LiveSource(
            str(layout), layout.header.names, place="line", decimal=layout.decimal, first=[first]
        )
        options = replace(self._options, delimiter=layout.dialect.delimiter)
        self.parser = LiveParser(source, options, self._columns, self._step)
        splicer = Splicer(layout.dialect, None, self.parser.patcher(*self._extras), {})
        self._emit(top_lines(layout, splicer).encode())

    def _lines(self, block: Block, rows: Sequence[LiveRow], start: int, stop: int) -> bytes:
        """The filled text of rows that are all added, or all the block's from `start` to `stop`."""
        assert self.parser
        patcher, reader = self.parser.patcher(*self._extras), self.parser.reader
        splicer = Splicer(block.dialect, self.parser.source.decimal, patcher, {})
        values, keys = patch_of(patcher, rows), np.array([row.keys for row in rows]).T
        if reader.time and rows[0].is_added:
            cells = {at: block.column(at).take(keys[ROW]) for at in reader.series_columns}
            cells |= reader.time.write(keys[INSTANT] + keys[OFFSET], keys[OFFSET])
            text = "".join(splicer.added_lines(block, values, cells).to_pylist())
            end = block.dialect.line_end
            return (text.removeprefix(end) + end).encode()
        patch = np.full((stop - start, values.shape[1]), np.nan)
        patch[keys[ROW] - start] = values
        return bytes(splicer.splice(block.rows(start, stop), Patch(patch)))

    def _read_top(self, texts: Iterator[str]) -> tuple[TextLayout, str]:
        """Wait for the line that names the model's columns, and for a row of data under it."""
        lines: list[str] = []
        options = stated = self._options
        most_names = 0
        for text in texts:
            for line in io.StringIO(text, newline=""):
                lines.append(line)
                if not stated.skip_rows < len(lines) <= HEAD_LINES:
                    continue
                count, mark = self._names_in(line)
                if count > most_names:
                    most_names = count
                    row = len(lines) if stated.header_row is None else stated.header_row
                    options = replace(stated, header_row=row, delimiter=stated.delimiter or mark)
            with suppress(NoData):
                if options.header_row is not None:
                    layout = find_layout(lines, options)
                    return layout, "".join(lines)[len("".join(layout.top)) :]
            if len(lines) > HEAD_LINES:
                break
        raise DataError(
            f"the input has no line with the model's columns ({listed(self._columns)}) "
            "and rows of numbers under it"
        )

    def _names_in(self, line: str) -> tuple[int, str]:
        """How many of the model's columns a line names, by the delimiter that shows the most."""
        text, names = line.strip("\ufeff#\r\n"), set(self._columns)
        counts = {mark: len(names.intersection(split_line(text, mark))) for mark in DELIMITERS}
        best = max(counts, key=counts.__getitem__)
        return counts[best], best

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
                check_line(len(rest), self._line)
            if rest := rest + decoder.decode(b"", final=True):
                yield rest

    def _emit(self, text: bytes) -> None:
        self._out.write(text.decode().encode(self._encoding))
        self._out.flush()
