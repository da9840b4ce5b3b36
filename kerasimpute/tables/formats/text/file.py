"""CSV, TSV and aligned text, plain or gzipped, a block of lines at a time."""

from __future__ import annotations

import gzip
import io
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import islice
from typing import Any, BinaryIO, TextIO

from kerasimpute.core.parallel import in_parallel
from kerasimpute.errors import DataError, Setting
from kerasimpute.tables.formats.text.blocks import MAX_CELL_BYTES, Block
from kerasimpute.tables.formats.text.foreign import refuse_binary, refuse_other_text
from kerasimpute.tables.formats.text.layout import TextLayout, find_encoding, find_layout
from kerasimpute.tables.formats.text.splicing import Splicer
from kerasimpute.tables.options import ReadOptions
from kerasimpute.tables.source import Opener, Source
from kerasimpute.tables.table import Edits

GZIP_MAGIC = b"\x1f\x8b"
BLOCK_CHARACTERS = 1 << 21  # large enough for vectorised work, while several fit in memory
_HEAD_BYTES = 1 << 20  # read to infer the encoding and layout
HEAD_LINES = 1000  # of those, the lines used: enough to get past a long preamble
MAX_LINE_CHARACTERS = 1_000_000  # so that a file with no line ends is not read whole
# A guard against gzip bombs: the most that a file may expand, once it has given `_FREE_BYTES`.
MAX_EXPANSION = 200
_FREE_BYTES = 50 << 20


class TextSource(Source):
    """A text file. It is read again for each pass, so it need not fit in memory."""

    is_page = True

    def __init__(self, opened: Opener, options: ReadOptions) -> None:
        self._opened = opened
        with self._bytes() as file:
            start = file.read(_HEAD_BYTES)
        refuse_binary(start)
        self._encoding = find_encoding(start, options.encoding)
        with self._text() as text:
            head = text.read(_HEAD_BYTES)
            refuse_other_text(head)
            head = whole_lines(head, text, 1)
        count = HEAD_LINES + max(options.skip_rows, options.header_row or 0)
        lines = list(islice(io.StringIO(head, newline=""), count))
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

    def form(self) -> dict[str, Any]:
        # A file of plain ASCII shows nothing of the encoding that tomorrow's may have.
        encoding = None if self._encoding == "utf-8" else self._encoding
        row = self.layout.header.row
        return {
            "delimiter": self.layout.dialect.delimiter,
            "decimal": self.decimal,
            "encoding": encoding,
            "header_row": None if row is None else row + 1,
        }

    def write(self, edits: Edits, out: BinaryIO) -> None:
        splicer = Splicer(self.layout.dialect, self.decimal, edits.patcher, edits.marks)
        out.write((top_lines(self.layout, splicer) or self._top).encode(self._encoding))
        patches = ((block, edits.next(len(block.places))) for block in self._blocks())
        for data in in_parallel(lambda pair: splicer.splice(*pair), patches):
            out.write(
                data if self._encoding == "utf-8" else str(data, "utf-8").encode(self._encoding)
            )

    def _blocks(self) -> Iterator[Block]:
        line, dialect = len(self.layout.top) + 1, self.layout.dialect

        def texts() -> Iterator[bytes]:
            with self._text() as text:
                text.read(len(self._top))
                while data := text.read(BLOCK_CHARACTERS):
                    self._check_expansion(text.buffer)
                    yield finish_row(whole_lines(data, text, line), text, line).encode()

        def split(data: bytes) -> Block | bytes:
            with suppress(DataError):
                return Block(data, dialect, 0)
            return data  # to be refused below, where its line numbers are known

        for block in in_parallel(split, texts(), most_threads=2):
            block = block if isinstance(block, Block) else Block(block, dialect, line)
            block.places += line
            line += block.lines
            yield block

    @staticmethod
    def _check_expansion(file: BinaryIO) -> None:
        packed = file.fileobj if isinstance(file, gzip.GzipFile) else None
        if packed and file.tell() > max(_FREE_BYTES, MAX_EXPANSION * packed.tell()):  # type: ignore[attr-defined]
            raise DataError(
                f"the gzip file expands more than {MAX_EXPANSION} times, which is the limit; "
                "if it is a table all the same, unpack it first"
            )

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
    """Turn a `UnicodeDecodeError` into a `DataError` that suggests another encoding."""
    try:
        yield
    except UnicodeDecodeError as error:
        near = error.object[max(error.start - 30, 0) : error.end]
        raise DataError(
            f"the text is not {encoding} at {near!r}; name its encoding, such as ",
            Setting("encoding", "latin-1" if encoding == "cp1252" else "cp1252"),
        ) from None


def top_lines(layout: TextLayout, splicer: Splicer) -> str:
    """Everything above the data, with any new columns added to the header."""
    names = layout.header.row
    return "".join(
        line if names is None or at < names else splicer.header_line(line, cells, at == names)
        for at, (line, cells) in enumerate(zip(layout.top, layout.cells, strict=True))
    )


def check_line(length: int, line: int) -> None:
    if length > MAX_LINE_CHARACTERS:
        raise DataError(
            f"at or after line {line} stands a line, or a run of blank lines, of more than "
            f"{MAX_LINE_CHARACTERS:,} characters, which is the limit; is this a table?"
        )


def whole_lines(data: str, text: TextIO, line: int) -> str:
    """`data`, which begins at this line, and the rest of its last line."""
    data += text.readline(MAX_LINE_CHARACTERS + 1)
    start = 0
    while len(data) - start > MAX_LINE_CHARACTERS:
        stop = start + MAX_LINE_CHARACTERS + 1
        end = data.rfind("\n", start, stop) + 1 or data.rfind("\r", start, stop) + 1
        check_line(0 if end else stop - start, line)
        start = end
    return data


def finish_row(data: str, text: TextIO, line: int) -> str:
    """`data` and further lines, until it no longer ends in a quoted cell or a blank line."""
    more, size = [data], 0
    quotes = data.count('"') if '"' in data else 0
    blank = data.endswith(("\n\n", "\r\r", "\n\r\n"))
    while blank or (quotes % 2 and size < MAX_CELL_BYTES):
        if not (one := text.readline(MAX_LINE_CHARACTERS + 1)):
            break
        more.append(one)
        quotes, blank, size = quotes + one.count('"'), not one.strip("\r\n"), size + len(one)
        check_line(size, line)
    return "".join(more)
