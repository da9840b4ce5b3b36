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

    def __init__(self, data: bytes, limited: bool = True) -> None:
        """Unless it is `limited`, the zip is trusted not to expand too far."""
        self.zip = ZipFile(io.BytesIO(data))
        sizes = [(part.file_size, part.compress_size) for part in self.zip.infolist()]
        total, dense = sum(s for s, _ in sizes), sum(s for s, z in sizes if s > MAX_RATIO * z)
        # zipfile reads no more than is declared.
        if limited and (total > MAX_BYTES or dense > _ALWAYS_ALLOWED):
            raise DataError(
                f"the workbook expands to {total // 10**6:,} MB, and the limit is {MAX_RATIO} "
                f"times its size or {MAX_BYTES // 10**6:,} MB; save the sheet as CSV"
            )
        (self.main,) = self.related("", "officeDocument").values()
        self.workbook, self.sheets = self.parse(self.main), {}
        grids, every = self.related(self.main, "worksheet"), self.related(self.main, "sheet")
        for tab in self.workbook.iterfind("{*}sheets/{*}sheet"):
            title, link = tab.attrib["name"], tab.xpath("@*[local-name()='id']")[0]
            is_module = not link and tab.get("state") == "veryHidden"  # Excel 5's macro modules
            if link in grids:
                self.sheets[title] = grids[link]
            elif link not in every and not is_module:  # a chart's or dialog's sheet has no cells
                raise ValueError(f"the sheet {title!r} has no content")

    def suffix(self) -> str:
        """The only suffix under which Excel opens this kind of workbook."""
        types = self.zip.read("[Content_Types].xml")
        kind = "t" if re.search(rb"template(\.macroEnabled)?\.main", types) else "s"
        return f".xl{kind}{'m' if b'macroEnabled.main' in types else 'x'}"

    def parse(self, part: str, content: bytes | None = None) -> Element:
        """A part as it is stored, or with this `content`."""
        parser = etree.XMLParser(resolve_entities=False, recover=part.endswith(".vml"))
        return etree.fromstring(content or self.zip.read(part), parser)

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
    """A sheet's XML, streamed so that only the current row is in memory.

    Once `rows` has ended, `root` is the sheet without its rows.
    """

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


def with_rows(sheet: Element, rows: list[bytes]) -> bytes:
    """The XML of a sheet that has no rows, such as `Sheet.root`, with these rows."""
    sheet.find("{*}sheetData").append(mark := etree.Comment("the rows go here"))
    head, tail = as_bytes(sheet).split(as_bytes(mark), 1)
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


def formulas_of(row: Element) -> Iterator[tuple[int, Element]]:
    """A row's formulas, each with its column."""
    for column, cell in cells_of(row) if next(row.iter("{*}f"), None) is not None else ():
        for formula in cell.iterchildren("{*}f"):
            yield column, formula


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
    except (*_BAD_ZIP, *_BAD_XML) as error:
        raise DataError(
            f"the file is no .xlsx workbook, or is damaged ({error}); save it again as .xlsx"
        ) from None
