"""CSV, TSV and aligned text, plain or gzipped, a block of lines at a time."""

from __future__ import annotations

import gzip
import io
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import BinaryIO, TextIO

from kerasimpute.core.parallel import in_parallel
from kerasimpute.errors import DataError
from kerasimpute.tables.formats.text.blocks import Block
from kerasimpute.tables.formats.text.layout import Layout, find_encoding, find_layout
from kerasimpute.tables.formats.text.splicing import Splicer
from kerasimpute.tables.options import ReadOptions
from kerasimpute.tables.source import Opener, Source
from kerasimpute.tables.table import Edits

GZIP_MAGIC = b"\x1f\x8b"
BLOCK_CHARACTERS = 1 << 21
_HEAD_BYTES = 1 << 20
HEAD_LINES = 1000


class TextSource(Source):
    def __init__(self, opened: Opener, options: ReadOptions) -> None:
        self._opened = opened
        with self._bytes() as file:
            self._encoding = find_encoding(file.read(_HEAD_BYTES), options.encoding)
        with self._text() as text:
            lines = text.readlines(_HEAD_BYTES)[:HEAD_LINES]
        self.layout = find_layout(lines, options)
        self._top = "".join(self.layout.top) or "\ufeff" * lines[0].startswith("\ufeff")
        header = self.layout.header
        super().__init__(
            f"{self.layout}, in {self._encoding}",
            header.names,
            place="line",
            decimal=self.layout.decimal,
            notes=header.notes,
        )

    def chunks(self) -> Iterator[Block]:
        return (block for block in self._blocks() if len(block.places))

    def write(self, edits: Edits, out: BinaryIO) -> None:
        splicer = Splicer(
            self.layout.dialect, self.decimal, edits.patcher, edits.parser.gap_marks()
        )
        out.write((top_lines(self.layout, splicer) or self._top).encode(self._encoding))
        patches = ((block, edits.next(len(block.places))) for block in self._blocks())
        for data in in_parallel(lambda pair: splicer.splice(*pair), patches):
            out.write(
                data if self._encoding == "utf-8" else str(data, "utf-8").encode(self._encoding)
            )

    def _blocks(self) -> Iterator[Block]:
        line = len(self.layout.top) + 1
        with self._text() as text:
            text.read(len(self._top))
            while data := text.read(BLOCK_CHARACTERS):
                block = Block(
                    finish_row(data + text.readline(), text).encode(), self.layout.dialect, line
                )
                line += block.lines
                yield block

    @contextmanager
    def _bytes(self) -> Iterator[BinaryIO]:
        with self._opened() as file:
            zipped = file.read(2) == GZIP_MAGIC
            file.seek(0)
            try:
                yield gzip.GzipFile(fileobj=file) if zipped else file  # type: ignore[misc]
            except (EOFError, gzip.BadGzipFile, zlib.error) as error:
                raise DataError(f"the gzip file is damaged ({error}); copy it again") from None

    @contextmanager
    def _text(self) -> Iterator[TextIO]:
        with self._bytes() as file, decoding(self._encoding):
            yield io.TextIOWrapper(file, self._encoding, newline="")


@contextmanager
def decoding(encoding: str) -> Iterator[None]:
    try:
        yield
    except UnicodeDecodeError as error:
        near = error.object[max(error.start - 30, 0) : error.end]
        raise DataError(
            f"the text is not {encoding} at {near!r}; name its encoding, like --encoding cp1252"
        ) from None


def top_lines(layout: Layout, splicer: Splicer) -> str:
    """Everything above the data, with any new columns added to the header."""
    names = layout.header.row
    return "".join(
        line if names is None or at < names else splicer.header_line(line, cells, at == names)
        for at, (line, cells) in enumerate(zip(layout.top, layout.cells, strict=True))
    )


def finish_row(data: str, text: TextIO) -> str:
    """Read on while `data` ends inside a quoted cell or after a blank line."""
    more = [data]
    quotes = data.count('"') if '"' in data else 0
    blank = data.endswith(("\n\n", "\r\r", "\n\r\n"))
    while (blank or (quotes % 2 and len(more) < HEAD_LINES)) and (line := text.readline()):
        more.append(line)
        quotes, blank = quotes + line.count('"'), not line.strip("\r\n")
    return "".join(more)
