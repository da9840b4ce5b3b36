"""Updates references to a sheet's rows when rows are inserted, as Excel does."""

from __future__ import annotations

import re
from bisect import bisect_left
from collections.abc import Callable

from openpyxl.utils import column_index_from_string, get_column_letter

from kerasimpute.tables.formats.excel.package import MAX_COLUMNS, MAX_ROWS, Element

_COLUMN = r"\$?[A-Z]{1,3}"
_CELL = rf"{_COLUMN}\$?\d+"
_ROW_PART = re.compile(r"(\$?)(\d+)")
_COLUMN_PART = re.compile(r"(\$?)([A-Z]+)")
# Strings, names and tables' columns are matched too, so that nothing inside them is.
_REFERENCE = re.compile(
    r"(?:(?P<sheet>(?:'[^']*')++|(?:\[\d+\])?[\w.]++(?::[\w.]++)?)!)?"
    rf"(?P<area>{_CELL}(?::{_CELL})?|\$?\d++:\$?\d+|{_COLUMN}:{_COLUMN})(?![\w.(\[!])"
    r"""|"[^"]*"|(?:'[^']*')+|\[[^][]*]|[\w.]+"""
)
_FORMULAS = re.compile(r"f|sqref|definedName|formula[12]?|\w+Formula|Fmla\w+")
_ATTRIBUTES = {"ref", "sqref", "activeCell", "location", "r1", "r2", "textlink"}
_ATTRIBUTES |= {"fmlaLink", "fmlaRange"}


class Shift:
    """Rows added to the sheet `title`, one below each of the sorted row numbers `after`."""

    def __init__(self, title: str, after: list[int]) -> None:
        self.title, self.after, self.moved = title, after, False

    def row(self, number: int) -> int:
        """A row's number after the insertions."""
        return number + bisect_left(self.after, number)

    def formula(self, text: str, own: bool, below: tuple[int, int] | None = None) -> str:
        """Shift the references in a formula. `own` says that it is on the changed sheet.

        A reference to the cell just above the row and column `below` stays just above it.
        """

        def follow(area: str) -> str:
            if below and area == f"{get_column_letter(below[1])}{below[0] - 1}":
                return f"{get_column_letter(below[1])}{self.row(below[0]) - 1}"
            return _ROW_PART.sub(self._followed, area)

        return self._rewritten(text, own, follow)

    def filled_down(self, text: str, down: int, last_row: int, width: int) -> str:
        """A formula of the table, copied `down`: relative references into the table go with it."""

        def follow(area: str) -> str:
            rows = [int(row) for _, row in _ROW_PART.findall(area)]
            columns = [column_index_from_string(at) for _, at in _COLUMN_PART.findall(area)]
            if min(rows, default=0) > last_row + 1 or min(columns, default=0) > width:
                return _ROW_PART.sub(self._followed, area)
            return _ROW_PART.sub(
                lambda row: self._followed(row) if row[1] else str(max(int(row[2]) + down, 1)), area
            )

        return self._rewritten(text, True, follow)

    def reads_rows_elsewhere(self, text: str) -> bool:
        """Whether a formula has a relative reference to a row of another sheet."""
        return "!" in text and any(
            not fixed
            for match in _REFERENCE.finditer(text)
            if match["sheet"] and not self._is(match["sheet"])
            for fixed, _ in _ROW_PART.findall(match["area"])
        )

    def _followed(self, row: re.Match[str]) -> str:
        return f"{row[1]}{min(self.row(int(row[2])), MAX_ROWS)}"

    def _rewritten(self, text: str, own: bool, change: Callable[[str], str]) -> str:
        """A formula with each of its areas on the changed sheet changed."""

        def rewrite(match: re.Match[str]) -> str:
            if not match["area"] or not (self._is(match["sheet"]) if match["sheet"] else own):
                return match[0]
            area = change(match["area"])
            self.moved |= area != match["area"]
            return match[0].removesuffix(match["area"]) + area

        return _REFERENCE.sub(rewrite, text)

    def cannot_follow(self, formula: Element, own: bool, titles: list[str]) -> bool:
        """Whether a formula cannot be shifted: `INDIRECT`, a 3-D reference, or a split array."""
        text = formula.text or ""
        for match in _REFERENCE.finditer(text):
            ends = _unquoted(match["sheet"] or "").split(":")
            if len(ends) == 2 and set(ends) <= set(titles):
                first, last = sorted(map(titles.index, ends))
                if self.title in titles[first : last + 1]:
                    return True
        if own and formula.get("t") in ("array", "dataTable"):
            return (
                len({self.row(int(n)) - int(n) for n in re.findall(r"\d+", formula.get("ref"))}) > 1
            )
        return "INDIRECT(" in text.upper()

    def part(self, root: Element, own: bool) -> None:
        """Shift an XML part's formulas and ranges, and its anchors if it is the sheet's `own`."""
        for element in root.iter("{*}*"):
            name = element.tag.rpartition("}")[2]
            here = self._is(element.get("sheet", "")) if name == "worksheetSource" else own
            if element.text and _FORMULAS.fullmatch(name):
                element.text = self.formula(element.text, here)
            # A threshold of a colour scale, data bar or icon set may be a cell, whatever its type.
            keys = {"val"} if name == "cfvo" else _ATTRIBUTES
            for key in keys.intersection(element.attrib):
                element.set(key, self.formula(element.get(key, ""), here))
            if own and name == "brk" and element.getparent().tag.endswith("rowBreaks"):
                element.set("id", str(self.row(int(element.get("id", 0)))))
            elif own and name in ("from", "ClientData"):
                self._anchor(element.getparent())

    def _anchor(self, shape: Element) -> None:
        """Move a chart, shape or comment with its first row, which is counted from 0."""
        rows = shape.findall("*/{*}row") + shape.findall("*/{*}Row")
        down = bisect_left(self.after, int(rows[0].text) + 1) if rows else 0
        for row in rows:
            row.text = str(int(row.text) + down)
        for box in shape.iterfind("*/{*}Anchor"):
            edges = [int(edge) for edge in box.text.split(",")]
            down = down if rows else bisect_left(self.after, edges[2] + 1)
            box.text = ", ".join(str(edge + down * (at in (2, 6))) for at, edge in enumerate(edges))
        self.moved |= down > 0

    def _is(self, sheet: str) -> bool:
        return _unquoted(sheet).lower() == self.title.lower()


def copied(text: str, down: int, right: int) -> str:
    """A formula as it reads when it is copied to another cell.

    openpyxl's translator misses the `B2` of a range that ends in a function, `B2:INDEX(...)`.
    """

    def column(match: re.Match[str]) -> str:
        moved = (column_index_from_string(match[2]) + right - 1) % MAX_COLUMNS + 1
        return match[0] if match[1] else get_column_letter(moved)

    def row(match: re.Match[str]) -> str:
        return match[0] if match[1] else str((int(match[2]) + down - 1) % MAX_ROWS + 1)

    def move(match: re.Match[str]) -> str:
        if not (area := match["area"]):
            return match[0]
        area = _COLUMN_PART.sub(column, area) if right else area
        return match[0].removesuffix(match["area"]) + _ROW_PART.sub(row, area)

    return _REFERENCE.sub(move, text)


def unshare(
    formula: Element, row: int, column: int, shared: dict[str, tuple[str, int, int]]
) -> None:
    """Give a shared formula its own text, as the copies may differ once rows are inserted.

    `shared` collects the text, row and column of the first cell of each.
    """
    if formula.get("t") == "shared":
        if formula.text:
            shared[formula.get("si")] = formula.text, row, column
        text, first_row, first_column = shared[formula.get("si")]
        formula.text = copied(text, row - first_row, column - first_column)
        formula.attrib.clear()


def _unquoted(sheet: str) -> str:
    return sheet[1:-1].replace("''", "'") if sheet.startswith("'") else sheet
