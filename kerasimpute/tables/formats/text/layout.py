"""What the top of a text file shows: its encoding, dialect, header and decimal mark."""

from __future__ import annotations

import codecs
import csv
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np

from kerasimpute.errors import DataError, Setting
from kerasimpute.tables.formats.text.blocks import STAMP_SPACE, Dialect, check_cell
from kerasimpute.tables.inference.cells.numbers import find_decimal_mark
from kerasimpute.tables.inference.header import Header, NoData, find_header
from kerasimpute.tables.options import ReadOptions

DELIMITERS = {"\t": "tabs", ";": "semicolons", "|": "bars", ",": "commas", " ": "spaces"}
# Tables have too few words to tell more code pages apart.
_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"]
_QUOTED = r'(?<![^,;|\s\ufeff])"(?:[^"]++|"")*+"(?![^,;|\s])'
_SCORED_CHARACTERS = 50_000  # CleverCSV is too slow on a longer sample
_SCORED_ROWS = 12  # the last of the first lines, as those are the least likely to be preamble
_LINE_START = 200  # characters that show whether a line is words or numbers
_CHARACTERS_PER_DIGIT = 5  # a line with fewer digits than that is names or a legend
_DECIMAL_COLUMNS = 200  # searched for a decimal mark, which bounds the time on a wide table
_DECIMAL_CELLS = 307  # about how many of their cells vote on it, each parsed in Python
_BOM = "\ufeff"


@dataclass(frozen=True)
class TextLayout:
    """A text file's form. `top` has the lines above the data, and `cells` their cell counts."""

    dialect: Dialect
    header: Header
    decimal: str | None
    top: list[str]
    cells: list[int]

    def __str__(self) -> str:
        between = DELIMITERS.get(self.dialect.delimiter, repr(self.dialect.delimiter))
        return f"text with {between}" + " and decimal commas" * (self.decimal == ",")


def find_encoding(head: bytes, stated: str | None) -> str:
    """A codec that keeps a byte order mark as text, so that it is written back as it was."""
    if stated is None and head.isascii() and b"\0" not in head.rstrip(b"\0"):
        return "utf-8"  # loading the detector would take longer than filling a small file
    if stated is None:
        import chardet

        stated = chardet.detect(head, max_bytes=len(head), include_encodings=_ENCODINGS)["encoding"]
        if stated is None:
            raise DataError(
                "the file is no workbook, Parquet file or text in a common encoding; "
                "if it is text, name its encoding with ",
                Setting("encoding"),
            )
    try:
        "".encode(stated)
    except (LookupError, UnicodeError):
        raise DataError(f"there is no encoding {stated!r}") from None
    name = codecs.lookup(stated).name.removesuffix("-sig")
    if name in ("utf-16", "utf-32"):
        return name + ("-le" if head.startswith(codecs.BOM_LE) else "-be")
    return name


def find_layout(lines: Sequence[str], options: ReadOptions) -> TextLayout:
    """Read a file's first lines, given with their line ends."""
    lines = _join_quoted(lines)
    bare = [line.rstrip("\r\n") for line in lines]
    bare[:1] = [line.removeprefix(_BOM) for line in bare[:1]]
    if not any(line.strip() for line in bare):
        raise NoData("the file is empty")
    delimiter = _find_delimiter(
        bare[max(options.skip_rows, (options.header_row or 1) - 1) :], options.delimiter
    )
    rows = [split_line(line, delimiter) for line in bare]
    for at, row in enumerate(rows, 1):
        check_cell(max(map(len, row), default=0), at)
    joins_stamps = False
    if delimiter == " ":
        joined = [split_line(line, delimiter, joins_stamps=True) for line in bare]
        if joins_stamps := _fits_better_joined(rows, joined):
            rows = joined
        rows = _without_remarks(rows)
    header = find_header(rows, options, "line", aligned=delimiter == " ")
    width, start = len(header.names), header.start
    titled = header.row is None and start and options.header_row is None
    if titled and delimiter == ",":
        _refuse_lone_decimal_comma(bare[start], start + 1)
    if width == 1 and header.row is not None and not any(bare[header.row + 1 : start]):
        start = header.row + 1  # with one column, blank lines under the name are gaps
    above = bare[header.row : start] if header.row is not None else []
    ending = lines[max(start - 1, 0)]
    dialect = Dialect(
        delimiter,
        width,
        line_end=ending[len(ending.rstrip("\r\n")) :] or "\n",
        repeated=tuple(line.encode() for line in above),
        joins_stamps=joins_stamps,
        digit_led=_start_with_digits(bare[start:][:5]),
    )
    if dialect.aligned:
        data = zip(bare[start:], rows[start:], strict=True)
        dialect = _with_alignment(dialect, above, [line for line, row in data if len(row) == width])
    decimal = options.decimal or _find_decimal(rows, start, dialect)
    return TextLayout(
        dialect, header, decimal, list(lines[:start]), [len(row) for row in rows[:start]]
    )


def _start_with_digits(lines: Sequence[str]) -> bool:
    """Whether most of these lines begin with a number or a date."""
    return sum(line.lstrip(' "-')[:1].isdigit() for line in lines) > len(lines) / 2


def _with_alignment(dialect: Dialect, header: list[str], full_rows: list[str]) -> Dialect:
    """Add where the cells of aligned text stand, and whether they are padded."""
    return replace(
        dialect,
        ruler=_ruler([*full_rows[:1], *header[:1]], dialect),
        padded=any("  " in f" {line}" for line in header + full_rows),
    )


def _fits_better_joined(rows: list[list[str]], joined: list[list[str]]) -> bool:
    """Whether the data match a header's width only once dates and times of day are `joined`."""
    header_widths = {
        len(row) - (row[:1] == ["#"]) for row, same in zip(rows, joined, strict=True) if row == same
    }
    return len(rows[-1]) not in header_widths and len(joined[-1]) in header_widths


def _without_remarks(rows: list[list[str]]) -> list[list[str]]:
    """Rows of aligned text, less any words that follow the last named column on only some.

    The table's width is then that of its plain rows, so a refusal names a line with a remark.
    """
    numeric = [bool(row) and row[0][:1].isdigit() for row in rows]
    if not (data := list(compress(range(len(rows)), numeric))):
        return rows
    plain = data[len(data) // 10]  # near the top, but past any preamble
    width = len(rows[plain])
    names_and_units = [rows[at] for at in range(plain) if rows[at] and not numeric[at]][-2:]
    if max(map(len, names_and_units), default=0) != width:
        return rows
    return [
        row[:width] if is_data and row[width:] and not row[width][-1:].isdigit() else row
        for row, is_data in zip(rows, numeric, strict=True)
    ]


def _refuse_lone_decimal_comma(text: str, line: int) -> None:
    if re.fullmatch(r"-?\d+,\d+", text):
        raise DataError(
            f"line {line}: {text!r} may be one number or two. For one column with "
            "decimal commas, give ",
            Setting("delimiter", ";"),
            "; for two columns, give ",
            Setting("header_row", 0),
        )


def _find_decimal(rows: list[list[str]], start: int, dialect: Dialect) -> str | None:
    cells = [
        (at + 1, cell)
        for at in range(start, len(rows))
        if len(rows[at]) >= min(dialect.width, 2)
        for cell in rows[at][:_DECIMAL_COLUMNS]
        if "." in cell or "," in cell
    ]
    return find_decimal_mark(cells[:: 1 + len(cells) // _DECIMAL_CELLS], dialect.delimiter == ";")


def _join_quoted(lines: Sequence[str]) -> list[str]:
    """The lines, with each one that ends inside a quoted cell joined to the next."""
    return re.findall(
        rf'(?=.)(?:[^"\r\n]++|{_QUOTED}|")*+(?:\r\n?|\n|$)', "".join(lines), re.DOTALL
    )


def _find_delimiter(lines: Sequence[str], stated: str | None) -> str:
    if stated is not None:
        delimiter = {"tab": "\t", "\\t": "\t", "space": " "}.get(stated, stated)
        if len(delimiter.encode()) != 1 or delimiter in '"\r\n\0':
            raise DataError(
                Setting("delimiter"), f" takes one character, `tab` or `space`, not {stated!r}"
            )
        return delimiter
    lines = [line.replace("\0", "").strip(" ") for line in lines if not line.startswith("#")]
    lines = [line for line in lines if line]
    wordy = [_is_wordy(line[:_LINE_START]) for line in lines]
    rows = [line for line, words in zip(lines, wordy, strict=True) if not words]
    rows = rows if len(rows) > 3 else lines
    if len(rows) > _SCORED_ROWS // 2:
        rows = rows[len(rows) // 2 :][-_SCORED_ROWS:]
    rows = [re.sub(_QUOTED, "text", row) for row in rows]
    sample = re.sub(STAMP_SPACE.decode(), "T", re.sub(" +", " ", "\n".join(rows)))
    present = [delimiter for delimiter in DELIMITERS if delimiter in sample] or [","]
    counts = {row.count(present[0]) for row in rows}
    named = any(line.count(present[0]) in counts for line in compress(lines, wordy))
    if len(present) == 1 or (len(counts) == 1 and named) or len(sample) > _SCORED_CHARACTERS:
        return present[0]
    # CleverCSV's own list of dialects takes longer to make than a small file takes to fill.
    from clevercsv.consistency import ConsistencyDetector
    from clevercsv.dialect import SimpleDialect

    dialects = [SimpleDialect(delimiter, '"', "") for delimiter in present]
    scores = ConsistencyDetector(skip=False).compute_consistency_scores(sample, dialects)
    return present[np.argmax([scores[dialect].Q or 0 for dialect in dialects])]


def _is_wordy(text: str) -> bool:
    return _CHARACTERS_PER_DIGIT * sum(map(text.count, "0123456789")) < len(text)


def split_line(line: str, delimiter: str, joins_stamps: bool = False) -> list[str]:
    if delimiter == " ":
        line = line.replace("\t", " ").strip()
    if joins_stamps:
        line = re.sub(STAMP_SPACE.decode(), "T", line)
    try:
        cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
    except csv.Error:  # a cell that is far too long, or a stray line end in a quote
        cells = line.split(delimiter)
    return [cell.strip() for cell in cells]


def _ruler(lines: Sequence[str], dialect: Dialect) -> np.ndarray:
    """Where each cell starts and ends, `[2, column]`, in the first line that has them all."""
    for line in lines:
        cells = re.finditer(
            rb'"[^"]*"|\S+(?:(?:%s)\S+)?' % (STAMP_SPACE if dialect.joins_stamps else b"(?!)"),
            line.encode(),
        )
        if len(spans := [cell.span() for cell in cells]) == dialect.width:
            return np.array(spans).T
    return np.zeros((2, dialect.width), int)
