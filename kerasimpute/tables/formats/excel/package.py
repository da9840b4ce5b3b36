"""A workbook as a zip of XML parts. openpyxl's loader would drop the features it lacks."""

from __future__ import annotations

import io
import posixpath
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TypeAlias
from zipfile import BadZipFile, ZipFile

from lxml import etree
from openpyxl.formula.tokenizer import TokenizerError
from openpyxl.formula.translate import TranslatorError
from openpyxl.utils import column_index_from_string

from kerasimpute.errors import DataError

Element: TypeAlias = etree._Element
MAX_ROWS = 1_048_576  # Excel's limit
MAX_COLUMNS = 16_384  # Excel's limit
# Guards against zip bombs.
MAX_BYTES = 10**9  # unpacked, in all
MAX_RATIO = 100  # of a part's size to its packed size
_ALWAYS_ALLOWED = 10**7  # bytes in parts over that ratio, as small ones may be very repetitive
_DECLARATION = b'<?xml version="1.0" encoding="UTF-8" standalone="yes"?>\n'
_NAMESPACE = rb' xmlns[:\w]*="[^"]*"'
_BAD_ZIP = BadZipFile, zlib.error, EOFError, RuntimeError, OSError
_BAD_XML = SyntaxError, LookupError, ValueError, AttributeError, TypeError, OverflowError


class Package:
    """The `workbook` part, which is called `main`, and the part of each of its `sheets`."""

    def __init__(self, data: bytes) -> None:
        self.zip = ZipFile(io.BytesIO(data))
        sizes = [(part.file_size, part.compress_size) for part in self.zip.infolist()]
        total, dense = sum(s for s, _ in sizes), sum(s for s, z in sizes if s > MAX_RATIO * z)
        if total > MAX_BYTES or dense > _ALWAYS_ALLOWED:  # zipfile reads no more than is declared
            raise DataError(
                f"the workbook expands to {total // 10**6:,} MB, and the limit is {MAX_RATIO} "
                f"times its size or {MAX_BYTES // 10**6:,} MB; save the sheet as CSV"
            )
        (self.main,) = self.related("", "officeDocument").values()
        self.workbook, parts = self.parse(self.main), self.related(self.main, "worksheet")
        tabs = self.workbook.iterfind("{*}sheets/{*}sheet")
        ids = {tab.attrib["name"]: tab.xpath("@*[local-name()='id']")[0] for tab in tabs}
        self.sheets = {title: parts[id] for title, id in ids.items() if id in parts}

    def parse(self, part: str) -> Element:
        parser = etree.XMLParser(resolve_entities=False, recover=part.endswith(".vml"))
        return etree.fromstring(self.zip.read(part), parser)

    def stream(self, part: str, tag: str) -> etree.iterparse:
        return etree.iterparse(self.zip.open(part), tag=tag, resolve_entities=False)

    def related(self, part: str, kind: str = "") -> dict[str, str]:
        """The parts of some kind that a part points to, by id."""
        folder, name = posixpath.split(part)
        path = posixpath.join(folder, "_rels", f"{name}.rels")
        return {
            link.get("Id"): posixpath.normpath(posixpath.join("/", folder, link.get("Target")))[1:]
            for link in (self.parse(path).iterfind("*") if path in self.zip.namelist() else ())
            if link.get("Type").endswith(kind)
        }


class Sheet:
    """A sheet's XML, streamed so that only the current row is in memory."""

    def __init__(self, package: Package, part: str) -> None:
        self._events = package.stream(part, "{*}row")

    def rows(self) -> Iterator[tuple[int, Element]]:
        number = 0
        for _, row in self._events:
            if (rows := row.getparent()).tag.endswith("sheetData"):
                before, number = number, int(row.get("r", number + 1))
                if not before < number <= MAX_ROWS:
                    raise ValueError(f"row {number} follows row {before}")
                yield number, row
                del rows[: rows.index(row)]
        self.root = self._events.root
        self.root.find("{*}sheetData").clear()

    def around(self, rows: list[bytes]) -> bytes:
        """The sheet's XML with these rows in place of its own. Call it after `rows` has ended."""
        self.root.find("{*}sheetData").append(mark := etree.Comment("the rows go here"))
        head, tail = as_bytes(self.root).split(as_bytes(mark), 1)
        # A row that is serialized alone repeats the namespaces that the sheet declares.
        repeated = re.compile(
            b"|".join(map(re.escape, re.findall(_NAMESPACE, head.partition(b">")[0])))
        )
        for at, (tag, _, rest) in enumerate(row.partition(b">") for row in rows):
            rows[at] = repeated.sub(b"", tag) + b">" + rest
        return b"".join([_DECLARATION, head, *rows, tail])


def cells_of(row: Element) -> Iterator[tuple[int, Element]]:
    """A row's cells, each with its column, counted from 1."""
    column = 0
    for cell in row.iterchildren("{*}c"):
        name = cell.get("r")
        column = column_index_from_string(name.rstrip("0123456789")) if name else column + 1
        yield column, cell


def child(parent: Element, name: str, /, **attributes: str) -> Element:
    return etree.SubElement(parent, etree.QName(etree.QName(parent).namespace, name), attributes)


def as_bytes(element: Element, whole: bool = False) -> bytes:
    return _DECLARATION * whole + etree.tostring(element, encoding="UTF-8", with_tail=False)


@contextmanager
def refusing_damage() -> Iterator[None]:
    """Turn the errors that a damaged zip or XML part causes into a `DataError`."""
    try:
        yield
    except DataError:
        raise
    except (*_BAD_ZIP, *_BAD_XML, TokenizerError, TranslatorError) as error:
        raise DataError(
            f"the file is no .xlsx workbook, or is damaged ({error}); save it again as .xlsx"
        ) from None
