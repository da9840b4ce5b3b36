"""Colouring a workbook's fills, and the added sheet that lists them."""

from __future__ import annotations

import itertools
import posixpath
from copy import copy
from typing import Any

import pandas as pd
from lxml import etree
from openpyxl.utils import get_column_letter

from kerasimpute.errors import DataError
from kerasimpute.tables.formats.excel import package as xml
from kerasimpute.tables.formats.excel.package import Element, Package, child
from kerasimpute.tables.formats.excel.values import NUMBER, Values

LIST_TITLE = "Filled cells"
COLOUR = "FFFFE699"  # a pale amber, on which black text stays legible
_FILL = f'<fill><patternFill patternType="solid"><fgColor rgb="{COLOUR}"/></patternFill></fill>'
_DATE_FORMAT = "yyyy-mm-dd hh:mm:ss"
_FIRST_CUSTOM_FORMAT = 164  # lower ids are Excel's built-in number formats
_WIDEST_COLUMN = 60  # in characters; a longer text is seen by selecting its cell
_FIRST_DATE = pd.Timestamp("1904-01-02")  # earlier ones are not dates in every workbook
_CONTENT_TYPES = "[Content_Types].xml"
_CONTENT_TYPE = "application/vnd.openxmlformats-officedocument.spreadsheetml.{}+xml"
# The lists of a style sheet that come first, in the schema's order, each with its defaults.
_STYLE_LISTS = {
    "numFmts": "",
    "fonts": '<font><sz val="11"/><name val="Calibri"/></font>',
    "fills": "".join(
        f'<fill><patternFill patternType="{at}"/></fill>' for at in ("none", "gray125")
    ),
    "borders": "<border/>",
    "cellStyleXfs": "<xf/>",
    "cellXfs": "<xf/>",
    "cellStyles": '<cellStyle name="Normal" xfId="0" builtinId="0"/>',
}


class Highlighter:
    """Hands out coloured styles, and then the parts that highlighting adds or changes."""

    def __init__(self, package: Package, values: Values, cells: pd.DataFrame) -> None:
        if len(cells) >= xml.MAX_ROWS:
            raise DataError(
                f"a sheet has no room to list {len(cells):,} cells; fill it without highlighting"
            )
        self._package, self._values, self._cells = package, values, cells
        self._namespace = etree.QName(package.workbook).namespace
        self._styles_part = next(iter(package.related(package.main, "styles").values()), None)
        self._styles = (
            package.parse(self._styles_part) if self._styles_part else self._root("styleSheet")
        )
        self._fill = self._append("fills", _FILL)
        self._coloured: dict[str, str] = {}

    def colour(self, cell: Element) -> None:
        """Give a cell a copy of its style that differs only in its background."""
        style = cell.get("s", "0")
        if style not in self._coloured:
            self._coloured[style] = self._style_like(style, fillId=self._fill, applyFill="1")
        cell.set("s", self._coloured[style])

    def parts(self, changed: dict[str, bytes]) -> dict[str, bytes]:
        """New and changed parts, given those `changed` so far. Call it after all colouring."""
        package, main = self._package, self._package.main
        folder, name = posixpath.split(main)
        names = main, posixpath.join(folder, "_rels", f"{name}.rels"), _CONTENT_TYPES
        workbook, links, types = roots = [package.parse(at, changed.get(at)) for at in names]
        tabs = workbook.find("{*}sheets")
        (id_key,) = (key for key in tabs[0].attrib if key.endswith("}id"))

        def register(kind: str, pattern: str) -> tuple[str, str]:
            """A new part's name, and the id of the workbook's link to it."""
            part = _unused(posixpath.join(folder, pattern), package.zip.namelist())
            link = _unused("rIdAdded{}", [one.get("Id", "") for one in links])
            relation = f"{etree.QName(id_key).namespace}/{kind}"
            target = posixpath.relpath(part, folder or ".")
            child(links, "Relationship", Id=link, Type=relation, Target=target)
            child(types, "Override", PartName=f"/{part}", ContentType=_CONTENT_TYPE.format(kind))
            return part, link

        sheet, link = register("worksheet", "worksheets/filled{}.xml")
        styles = self._styles_part or register("styles", "styles{}.xml")[0]
        title = _unused(LIST_TITLE + "{}", [tab.get("name", "") for tab in tabs], mark=" ")
        number = 1 + max(int(tab.get("sheetId", 0)) for tab in tabs)
        child(tabs, "sheet", name=title, sheetId=str(number), **{id_key: link})
        listing = self._listing()  # before the styles are serialized, as it adds to them
        parts = dict(zip([*names, styles], [*roots, self._styles], strict=True))
        return {sheet: listing} | {at: xml.as_bytes(root, whole=True) for at, root in parts.items()}

    def _listing(self) -> bytes:
        cells, sheet = self._cells, self._root("worksheet")
        view = child(child(sheet, "sheetViews"), "sheetView", workbookViewId="0")
        child(view, "pane", ySplit="1", topLeftCell="A2", activePane="bottomLeft", state="frozen")
        bold = self._append("fonts", '<font><b/><sz val="11"/><name val="Calibri"/></font>')
        heading, date = self._style_like("0", fontId=bold, applyFont="1"), self._date_style()
        widths, columns = child(sheet, "cols"), []
        for at, name in enumerate(cells.columns, 1):
            texts, kind, style = _spelt(cells.iloc[:, at - 1], date)
            longest = max(map(len, [str(name), *texts]))
            width = min(longest + 4, _WIDEST_COLUMN)  # with room for the filter's button
            child(widths, "col", min=str(at), max=str(at), width=str(width), customWidth="1")
            columns.append([(str(name), "s", heading), *((one, kind, style) for one in texts)])
        data, rows = child(sheet, "sheetData"), []
        for number, entries in enumerate(zip(*columns, strict=True), 1):
            row = child(data, "row", r=str(number))
            for at, (text, kind, style) in enumerate(entries, 1):
                if text:
                    cell = child(row, "c", r=f"{get_column_letter(at)}{number}", s=style)
                    self._values.write(cell, text, kind)
            rows.append(xml.as_bytes(row))
            data.remove(row)
        child(sheet, "autoFilter", ref=f"A1:{get_column_letter(len(columns))}{len(rows)}")
        return xml.with_rows(sheet, rows)

    def _date_style(self) -> str:
        used = [int(one.get("numFmtId", 0)) for one in self._list("numFmts")]
        number = str(max([_FIRST_CUSTOM_FORMAT - 1, *used]) + 1)
        self._append("numFmts", f'<numFmt numFmtId="{number}" formatCode="{_DATE_FORMAT}"/>')
        return self._style_like("0", numFmtId=number, applyNumberFormat="1")

    def _style_like(self, style: str, **attributes: str) -> str:
        new = copy(self._list("cellXfs").findall("{*}xf")[int(style)])
        new.attrib.update(attributes)
        return self._append("cellXfs", new)

    def _append(self, name: str, entry: Element | str) -> str:
        """Add an entry to one of the style sheet's lists, and give its index."""
        entries = self._list(name)
        entries.extend(self._root(name, entry) if isinstance(entry, str) else [entry])
        count = len(entries.findall("*"))
        entries.set("count", str(count))
        return str(count - 1)

    def _list(self, name: str) -> Element:
        """One of the style sheet's lists. A minimal workbook lacks some, which are then made."""
        for place, (own, defaults) in enumerate(_STYLE_LISTS.items()):
            if self._styles.find(f"{{*}}{own}") is None:
                self._styles.insert(place, self._root(own, defaults))
        return self._styles.find(f"{{*}}{name}")

    def _root(self, name: str, content: str = "") -> Element:
        return etree.fromstring(f'<{name} xmlns="{self._namespace}">{content}</{name}>')


def _spelt(column: pd.Series[Any], date_style: str) -> tuple[list[str], str, str]:
    """A column's cells as text, the kind of value that they are to be, and their style."""
    absent = column.isna().tolist()
    kind, style = "s", "0"
    if column.dtype.kind in "fiu":
        # Excel keeps 15 digits, so a longer id must be text.
        is_exact = column.dtype.kind == "f" or not (column.abs() >= 10**15).any()
        kind = NUMBER if is_exact else "s"
    elif column.dtype.kind == "M" and column.dt.tz is None and column.min() >= _FIRST_DATE:
        kind, style = NUMBER, date_style  # Excel has no zones, so other times are text
    texts = ["" if gap else str(one) for one, gap in zip(column.array, absent, strict=True)]
    return texts, kind, style


def _unused(pattern: str, taken: list[str], mark: str = "") -> str:
    """The pattern with no number, or else with the `mark` and the lowest number that is free."""
    lowered = {name.lower() for name in taken}
    numbered = (pattern.format(f"{mark}{number}") for number in itertools.count(2))
    names = itertools.chain([pattern.format("")], numbered)
    return next(name for name in names if name.lower() not in lowered)
