"""Where each cell lies in a block of text.

CSV libraries give cells' values and forget their places. With the places, a fill is spliced into
the original bytes, and everything else is unchanged by construction.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from textwrap import shorten

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kerasimpute.errors import DataError
from kerasimpute.tables.inference.cells.numbers import means_missing

_CR, _LF, _SPACE, _TAB, _HASH, _QUOTE = b'\r\n \t#"'
MAX_CELL_BYTES = 10_000  # a longer cell is most likely a quote that was never closed
_MAX_BLOCK_CELLS = 10_000_000  # bounds the memory that padding short rows to full width takes
_SHOWN_CHARACTERS = 40  # of a line, in a message
# The space between a date and its time of day.
STAMP_SPACE = rb"(?<=\d[-/.]\d\d) (?=\d\d?:\d\d)|(?<=[-/.]\d{4}) (?=\d\d?:\d\d)"


@dataclass(frozen=True)
class Dialect:
    """How a text file's rows are written.

    Attributes:
        delimiter: The character between cells; a space stands for any run of them.
        width: The number of columns.
        repeated: Lines of the header, which some loggers write again after a restart.
        joins_stamps: In aligned text, whether a date and its time of day are one cell.
        digit_led: Whether rows begin with a number or a date, and so not with a word.
        ruler: In aligned text, where each cell starts and ends in a whole row, `[2, column]`.
        padded: In aligned text, whether cells are padded with spaces to line up.
    """

    delimiter: str
    width: int
    line_end: str = "\n"
    repeated: tuple[bytes, ...] = ()
    joins_stamps: bool = False
    digit_led: bool = False
    ruler: np.ndarray | None = None
    padded: bool = False

    @property
    def aligned(self) -> bool:
        return self.delimiter == " "

    def whole_cells(self) -> re.Pattern[bytes]:
        """Matches quoted cells and timestamps' spaces, in which a delimiter is plain text."""
        edge = re.escape(self.delimiter.encode()) + rb"\r\n"
        quoted = rb'"(?<![^%s ]")[^"]*+(?:""[^"]*+)*+"(?= *(?:[%s]|$))' % (edge, edge)
        return re.compile(quoted + b"|" + STAMP_SPACE if self.joins_stamps else quoted)


def check_cell(length: int, line: int) -> None:
    if length > MAX_CELL_BYTES:
        raise DataError(
            f"line {line} has a cell of {length:,} characters, and the limit is "
            f"{MAX_CELL_BYTES:,}; shorten it, or close its quotes"
        )


class Block:
    """Whole lines of UTF-8. `starts` and `ends` are `[row, column]`, inside any quotes.

    `counts` has how many cells each row really has, and `tails` where the last of them ends.
    """

    def __init__(self, data: bytes, dialect: Dialect, first_line: int) -> None:
        self.data, self.dialect = data, dialect
        self.text = np.frombuffer(data + b"\n", np.uint8)
        starts, ends, lasts = self._split()
        self.lines = len(lasts) - data.endswith((b"\n", b"\r"))
        firsts = np.concatenate([[0], lasts[:-1] + 1])
        self.line_starts, self.line_ends = starts[firsts], ends[lasts]
        if (self.line_ends - self.line_starts).max() > MAX_CELL_BYTES:
            longest = np.argmax(ends - starts)
            check_cell((ends - starts)[longest], first_line + int(np.searchsorted(lasts, longest)))
        if dialect.aligned:
            filled = ends > starts
            counts = np.add.reduceat(filled, firsts, dtype=np.int64)
            starts, ends, firsts = starts[filled], ends[filled], np.cumsum(counts) - counts
        else:
            counts = lasts - firsts + 1
        rows = np.flatnonzero(self._is_row(counts))
        self.places = first_line + rows
        self.line_starts, self.line_ends = self.line_starts[rows], self.line_ends[rows]
        self._arrange(starts, ends, firsts[rows], counts[rows])
        self._trim()
        self._doubles_quotes = b'"' in data and b'""' in data  # the first search is far faster

    def rows(self, first: int, stop: int) -> Block:
        """These rows, with the other lines after each, and for row 0 those before it too."""
        edges = [0, *self.line_starts[1:], len(self.data)]
        return Block(self.data[edges[first] : edges[stop]], self.dialect, 0)

    def column(self, index: int) -> pa.Array:
        return self.cells([index])

    def cells(self, columns: Sequence[int]) -> pa.Array:
        chosen: slice | Sequence[int] = columns
        if columns[-1] - columns[0] == len(columns) - 1:
            chosen = slice(columns[0], columns[-1] + 1)
        cells = pieces(self.data, self.starts[:, chosen], self.ends[:, chosen])
        if not self._doubles_quotes:
            return cells
        quoted = self.is_quoted(slice(None), chosen).ravel()
        return pc.if_else(quoted, pc.replace_substring(cells, '""', '"'), cells)

    def _split(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Every cell's start and end, and which cells end a line."""
        text, dialect = self.text, self.dialect
        marks = (text == ord(dialect.delimiter)) | (text == _LF)
        if dialect.aligned:
            marks |= text == _TAB
        if has_returns := b"\r" in self.data:
            returns = np.flatnonzero(text == _CR)
            pairs = returns[(text[returns + 1] == _LF) & (returns + 1 < len(self.data))]
            marks[returns], marks[pairs + 1] = True, False
        ends = np.flatnonzero(marks).astype(np.int32)
        if b'"' in self.data or dialect.joins_stamps:
            spans = [at for cell in dialect.whole_cells().finditer(self.data) for at in cell.span()]
            ends = ends[np.searchsorted(spans, ends, "right") % 2 == 0]
        starts = np.concatenate([np.zeros(1, np.int32), ends[:-1] + 1])
        ending = text[ends]
        lasts = np.flatnonzero((ending == _LF) | (ending == _CR))
        if has_returns:
            paired = (ending[lasts[:-1]] == _CR) & (starts[lasts[:-1] + 1] < len(self.data))
            starts[lasts[:-1] + 1] += paired & (text[starts[lasts[:-1] + 1]] == _LF)
        return starts, ends, lasts

    def _is_row(self, counts: np.ndarray) -> np.ndarray:
        """Which lines are rows: not blank, not comments or prose, and not the header again."""
        starts, ends, width = self.line_starts, self.line_ends, self.dialect.width
        lead = self.text[starts]
        is_row = ends > starts
        odd = is_row & ((lead == _HASH) | ((counts < min(width, 2)) & (lead <= _SPACE)))
        if self.dialect.digit_led:
            odd |= is_row & (counts != width) & (lead > ord("9"))
        for line in self.dialect.repeated:
            if line and line in self.data:
                odd |= ends - starts == len(line)
        for at in np.flatnonzero(odd):
            line = self.data[starts[at] : ends[at]]
            comment = line.startswith(b"#") and (counts[at] != width or line.startswith(b"# "))
            remark = comment or (counts[at] != width and self._is_prose(line))
            is_row[at] = line.strip(b" \0\x1a") and not remark and line not in self.dialect.repeated
        if width == 1 and is_row.any():  # with one column, a blank line among the rows is a gap
            last = np.flatnonzero(is_row)[-1]
            is_row[:last] |= (ends == starts)[:last]
        return is_row

    def _is_prose(self, line: bytes) -> bool:
        """Whether a line begins with words where rows begin with a number."""
        first, _, rest = line.decode().partition(self.dialect.delimiter)
        worded = self.dialect.digit_led and first[:1].isalpha() and not means_missing(first.strip())
        return worded and (" " in first.strip() or not re.match(r" *[-+.\d]", rest))

    def _arrange(
        self, starts: np.ndarray, ends: np.ndarray, firsts: np.ndarray, counts: np.ndarray
    ) -> None:
        """Set `starts` and `ends` as `[row, column]`. Short rows are padded with empty cells."""
        width = self.dialect.width
        self.counts = np.minimum(counts, width)
        if len(firsts) and (counts == width).all() and (np.diff(firsts) == width).all():
            cells = slice(firsts[0], firsts[-1] + width)
            self.starts, self.ends = (
                starts[cells].reshape(-1, width),
                ends[cells].reshape(-1, width),
            )
        else:
            self._refuse_extra_cells(starts, ends, firsts, counts)
            if len(counts) * width > _MAX_BLOCK_CELLS:
                raise DataError(
                    f"line {self.places[counts.argmin()]} and most near it have far fewer cells "
                    f"than the table's {width:,} columns; remove them"
                )
            absent = np.arange(width) >= counts[:, None]
            index = np.where(absent, -1, firsts[:, None] + np.arange(width))
            self.starts, self.ends = (
                np.where(absent, self.line_ends[:, None], np.append(edges, edges[:1] * 0)[index])
                if len(edges)
                else np.empty((0, width), np.int32)
                for edges in (starts, ends)
            )
            if self.dialect.aligned:
                for row in np.flatnonzero((counts < width) & (counts > 0)):
                    self._line_up(int(row))
        self.tails = self.ends[:, -1].copy()

    def _refuse_extra_cells(
        self, starts: np.ndarray, ends: np.ndarray, firsts: np.ndarray, counts: np.ndarray
    ) -> None:
        """Raise at a row with more cells than columns, unless the extra ones are empty."""
        width = self.dialect.width
        long = np.flatnonzero(counts > width)
        spare = self.line_ends[long] - ends[firsts[long] + width - 1] > counts[long] - width
        for row in long[spare]:
            rest = self.data[starts[firsts[row] + width] : self.line_ends[row]]
            if rest.strip(self.dialect.delimiter.encode() + b' "'):
                extra = shorten(rest.decode(), _SHOWN_CHARACTERS, placeholder="…")
                raise DataError(
                    f"line {self.places[row]} has {counts[row]} cells, but the table has {width} "
                    f"columns. If {extra!r} is a remark, remove it there and on any other line; "
                    "if a cell holds the delimiter, put quotes around it"
                )

    def _line_up(self, row: int) -> None:
        """Find the columns of a short row of aligned text by where its cells stand."""
        assert self.dialect.ruler is not None
        count, start = self.counts[row], self.line_starts[row]
        cells = np.stack([self.starts[row, :count], self.ends[row, :count]]) - start
        columns = (cells[:, :, None] == self.dialect.ruler[:, None, :]).any(axis=0)
        where = columns.argmax(axis=1)
        if not (columns.any(axis=1).all() and (np.diff(where) > 0).all()):
            if not self.data[self.starts[row, 0] : self.ends[row, 0]].isalpha():
                raise DataError(
                    f"line {self.places[row]} has only {count} of {self.dialect.width} cells, "
                    "and they do not line up with the columns; write NA in the empty ones"
                )
            return  # a line of prose under the table
        blanks = np.minimum(start + self.dialect.ruler[1], self.line_ends[row])
        reached = np.zeros(self.dialect.width, int)
        reached[where] = cells[1] + start
        blanks = np.maximum(blanks, np.maximum.accumulate(reached))
        self.starts[row], self.ends[row] = blanks, blanks
        self.starts[row, where], self.ends[row, where] = cells + start
        self.starts[row] = np.minimum.accumulate(self.starts[row, ::-1])[::-1]
        self.ends[row, :-1] = np.minimum(self.ends[row, :-1], self.starts[row, 1:])
        self.counts[row] = where[-1] + 1

    def _trim(self) -> None:
        """Step inside the spaces and quotes around cells."""
        starts, ends, text = self.starts.reshape(-1), self.ends.reshape(-1), self.text
        if not self.dialect.aligned and b" " in self.data:
            for edges, look, move in ((starts, 0, 1), (ends, -1, -1)):
                cells = np.flatnonzero(text.take(edges + look) == _SPACE)
                while len(cells := cells[starts[cells] < ends[cells]]):
                    edges[cells] += move
                    cells = cells[text[edges[cells] + look] == _SPACE]
        if b'"' in self.data:
            quoted = (text[starts] == _QUOTE) & (text[ends - 1] == _QUOTE) & (ends - starts > 1)
            starts += quoted
            ends -= quoted

    def is_quoted(
        self, rows: np.ndarray | slice | int, columns: Sequence[int] | np.ndarray | slice
    ) -> np.ndarray:
        starts, ends = self.starts[rows, columns], self.ends[rows, columns]
        return (self.text[starts - 1] == _QUOTE) & (self.text[ends] == _QUOTE)


def pieces(data: bytes, starts: np.ndarray, ends: np.ndarray) -> pa.Array:
    """The slices `data[start:end]` as an Arrow array. They must be in order, and not overlap."""
    offsets = np.zeros(2 * starts.size + 1, np.int32)
    offsets[1::2].reshape(starts.shape)[...] = starts
    offsets[2::2].reshape(starts.shape)[...] = ends
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(data)]
    both = pa.Array.from_buffers(pa.string(), 2 * starts.size, buffers)
    return both.take(np.arange(1, len(both), 2, dtype=np.int32))
