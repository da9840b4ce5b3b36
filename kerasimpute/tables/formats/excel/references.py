"""Updates references to a sheet's rows when rows are inserted, as Excel does."""

from __future__ import annotations

import re
from bisect import bisect_left

from openpyxl.formula.translate import Translator

from kerasimpute.tables.formats.excel.package import MAX_ROWS, Element

_CELL = r"\$?[A-Z]{1,3}\$?\d+"
# Strings, names and tables' columns are matched too, so that nothing inside them is.
_REFERENCE = re.compile(
    r"(?:(?P<sheet>(?:'[^']*')++|(?:\[\d+\])?[\w.]++(?::[\w.]++)?)!)?"
    rf"(?P<area>{_CELL}(?::{_CELL})?|\$?\d++:\$?\d+)(?![\w.(\[!])"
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

    def formula(self, text: str, own: bool) -> str:
        """Shift the references in a formula. `own` says that it is on the changed sheet."""

        def follow(match: re.Match[str]) -> str:
            if not match["area"] or not (self._is(match["sheet"]) if match["sheet"] else own):
                return match[0]
            area = re.sub(r"\d+", lambda n: str(min(self.row(int(n[0])), MAX_ROWS)), match["area"])
            self.moved |= area != match["area"]
            return match[0].removesuffix(match["area"]) + area

        return _REFERENCE.sub(follow, text)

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
            for key in _ATTRIBUTES.intersection(element.attrib) | (
                {"val"} if element.get("type") == "formula" else set()
            ):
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


def unshare(formula: Element, shared: dict[str, Translator]) -> None:
    """Give a shared formula its own text, as the copies may differ once rows are inserted."""
    if formula.get("t") == "shared":
        key, cell = formula.get("si"), formula.getparent().get("r")
        if formula.text:
            shared[key] = Translator(f"={formula.text}", cell)
        formula.text = formula.text or shared[key].translate_formula(cell)[1:]
        formula.attrib.clear()


def _unquoted(sheet: str) -> str:
    return sheet[1:-1].replace("''", "'") if sheet.startswith("'") else sheet
