"""Writing fills, added rows and new columns into a sheet, and copying the rest of the workbook."""

from __future__ import annotations

import re
from bisect import bisect_left, bisect_right
from collections import defaultdict, deque
from copy import copy
from dataclasses import dataclass
from typing import BinaryIO
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

import numpy as np
import pandas as pd
from openpyxl.utils import get_column_letter, range_boundaries

from kerasimpute.errors import DataError, Setting
from kerasimpute.tables.formats.excel import package as xml
from kerasimpute.tables.formats.excel.fill_down import FillDown
from kerasimpute.tables.formats.excel.highlight import Highlighter
from kerasimpute.tables.formats.excel.package import (
    Element,
    Package,
    Sheet,
    cells_of,
    child,
    formulas_of,
)
from kerasimpute.tables.formats.excel.references import Shift, unshare
from kerasimpute.tables.formats.excel.values import NUMBER, Values
from kerasimpute.tables.inference.cells.codes import FORMULA
from kerasimpute.tables.patches import Patch
from kerasimpute.tables.table import Edits

# The parts, besides sheets and the workbook, that may refer to a sheet's rows.
_REFERRING = (
    r".*/(chart[^/]*|drawing[^/]*|table[^/]*|pivotCacheDef[^/]*|ctrlProp[^/]*)\.xml|.*\.vml"
)
# The elements that the schema puts before `calcPr`.
_BEFORE_CALCULATION = ("{*}sheets", "{*}functionGroups", "{*}externalReferences", "{*}definedNames")


@dataclass
class SheetLayout:
    """Where a table lies in a sheet. Rows and columns are counted from 1.

    Attributes:
        places: The row numbers of the data.
        last_row: The sheet's last row that holds anything.
        used: The sheet's columns that hold anything.
        styles: Each column's usual kind of value and style.
    """

    title: str
    names_row: int | None
    places: np.ndarray
    last_row: int
    used: np.ndarray
    styles: dict[int, tuple[str, str | None]]

    def free_columns(self, width: int, count: int) -> range:
        """The first `count` unused columns in a row, to the right of a table this wide."""
        taken = np.union1d(self.used[self.used > width], [width])
        first = int(taken[np.diff(taken, append=np.inf) > count][0]) + 1
        if first + count - 1 > xml.MAX_COLUMNS:
            raise DataError("the sheet has no room for the new columns; save it as CSV first")
        return range(first, first + count)


def _recalculate_on_load(workbook: Element) -> None:
    """Have Excel recompute the formulas, whose cached results were computed from the gaps."""
    if workbook.find("{*}calcPr") is None:
        [*workbook.iterchildren(*_BEFORE_CALCULATION)][-1].addnext(child(workbook, "calcPr"))
    workbook.find("{*}calcPr").set("fullCalcOnLoad", "1")


def _new_cell(row: Element, style: str | None) -> Element:
    """Its address is set later, but comes first, as Excel writes it and as is quickest to check."""
    return child(row, "c", r="", **({"s": style} if style else {}))


class Writer:
    def __init__(self, package: Package, values: Values, layout: SheetLayout) -> None:
        self._package, self._values, self._layout = package, values, layout
        self._part = package.sheets[layout.title]
        self._own = set(package.related(self._part).values())

    def check(self, after: np.ndarray) -> None:
        """Refuse to add rows after these rows of the table if the workbook would suffer."""
        package, title = self._package, self._layout.title
        shift = Shift(title, self._layout.places[after].tolist())

        def refuse(harm: str) -> None:
            said = (
                f"adding {len(after):,} absent rows to {title!r} would {harm}; to add none, give "
            )
            raise DataError(said, Setting("step", "none"))

        if shift.row(self._layout.last_row) > xml.MAX_ROWS:
            refuse(f"push row {self._layout.last_row:,} off the sheet")
        for name, part in package.sheets.items() if len(after) else ():
            for number, row in Sheet(package, part).rows() if self._has_formulas(part) else ():
                for formula in row.iter("{*}f"):
                    if shift.cannot_follow(formula, name == title, [*package.sheets]):
                        refuse(f"break ={formula.text} in row {number} of {name!r}")
        for defined in package.workbook.iter("{*}definedName") if len(after) else ():
            if shift.cannot_follow(defined, False, [*package.sheets]):
                refuse(f"break the name {defined.get('name')}")

    def write(
        self, patch: Patch, edits: Edits, out: BinaryIO, highlight: pd.DataFrame | None
    ) -> None:
        """Write the workbook with the patch of all its table's rows."""
        package = self._package
        self._plan(patch, edits)
        with xml.refusing_damage():
            self._highlighter = (
                None if highlight is None else Highlighter(package, self._values, highlight)
            )
            changed = {at: data for at in package.zip.namelist() if (data := self._changed(at))}
            changed |= self._highlighter.parts(changed) if self._highlighter else {}
        with ZipFile(out, "w") as target:
            for part in package.zip.infolist():
                # calcChain.xml lists cells by address. Excel rebuilds it if it is left out.
                if not (self._shift.after and part.filename.endswith("calcChain.xml")):
                    with xml.refusing_damage():
                        data = changed.pop(part.filename, None) or package.zip.read(part)
                    target.writestr(copy(part), data)
            for name, data in changed.items():
                target.writestr(ZipInfo(name), data, ZIP_DEFLATED)

    def _plan(self, patch: Patch, edits: Edits) -> None:
        """Work out each cell to write, by its row in the output and its column."""
        layout, patcher, source = self._layout, edits.patcher, edits.source
        names = patcher.new_names
        after = np.append(layout.places, layout.places[0] - 1)[patch.after]
        self._shift = Shift(layout.title, after.tolist())
        own = layout.places + np.searchsorted(after, layout.places)
        added = after + np.arange(1, len(after) + 1)
        places = np.concatenate([own, added])
        self._added = dict(zip(added.tolist(), after.tolist(), strict=True))
        self._width = len(source.names)
        self._new = dict(zip(layout.free_columns(self._width, len(names)), names, strict=True))
        columns = [*(patcher.columns[: len(patcher.columns) - len(names)] + 1).tolist(), *self._new]
        outputs = zip(columns, patcher.outputs, strict=True)
        self._estimates = {column for column, (_, suffix) in outputs if not suffix}
        self._cells: dict[int, dict[int, str]] = defaultdict(dict)
        for column in patch.keys.keys() - (source.labels & edits.constants.keys()):
            for row, text in zip(added.tolist(), patch.keys[column].to_pylist(), strict=True):
                self._cells[row] |= {column + 1: text} if text not in ("", FORMULA) else {}
        for output, column in enumerate(columns):
            values = patch.values[:, output]
            rows = np.flatnonzero(~np.isnan(values))
            texts = patcher.spell(values[rows], np.full(len(rows), output), source.decimal)
            for row, text in zip(places[rows].tolist(), texts.to_pylist(), strict=True):
                self._cells[row][column] = text
        if layout.names_row and names:
            self._cells[layout.names_row] = self._new

    def _changed(self, part: str) -> bytes | None:
        """A part's new content, if it has any."""
        package, shift = self._package, self._shift
        own, shift.moved = part in self._own and part.endswith((".xml", ".vml")), False
        if part == self._part or (shift.after and part in package.sheets.values()):
            return self._sheet(part, part == self._part)
        if part.endswith(("[Content_Types].xml", ".rels")) and shift.after:
            root = package.parse(part)
            links = root.xpath("*[@*[contains(., 'calcChain.xml')]]")
            root[:] = [link for link in root if link not in links]
            return xml.as_bytes(root, whole=True) if links else None
        referring = shift.after and (own or re.fullmatch(_REFERRING, part))
        if not (part == package.main or referring or (own and self._new)):
            return None
        root = package.parse(part)
        shift.part(root, own)
        changed = shift.moved | (own and self._widen(root))
        if part == package.main and any(map(self._has_formulas, package.sheets.values())):
            _recalculate_on_load(root)
            changed = True
        return xml.as_bytes(root, whole=True) if changed else None

    def _sheet(self, part: str, own: bool) -> bytes | None:
        """A sheet's new XML, if it changes. `own` says that it is the sheet with the table."""
        shift, sheet = self._shift, Sheet(self._package, part)
        due, rows, above = deque(sorted(self._cells) if own else ()), [], None
        shared: dict[str, tuple[str, int, int]] = {}
        self._fill_down = fill_down = self._formulas_to_fill_down() if own else None
        for number, row in sheet.rows():
            place = shift.row(number) if own else number
            for column, formula in formulas_of(row) if shift.after else ():
                unshare(formula, number, column, shared)
                text = formula.text
                if fill_down and text and not formula.get("t"):
                    formula.text = fill_down.moved(column, number, text)
                else:
                    shift.part(formula, own)
            while due and due[0] < place:
                rows.append(self._row(self._blank(above, row), due.popleft()))
            if due and due[0] == place:
                due.popleft()
            leads = own and place + 1 in self._added and number >= self._layout.places[0]
            above = copy(row) if leads else None
            if place <= xml.MAX_ROWS:  # `check` saw to it that later rows hold only formats
                changed = own and (place != number or place in self._cells)
                rows.append(self._row(row, place) if changed else xml.as_bytes(row))
        rows += [self._row(self._blank(above, row), place) for place in due]
        shift.part(sheet.root, own)
        if own:
            self._widen(sheet.root)
            self._unmerge(sheet.root)
        return xml.with_rows(sheet.root, rows) if own or shift.moved else None

    def _formulas_to_fill_down(self) -> FillDown | None:
        if not (self._added and self._has_formulas(self._part)):
            return None
        places, sheet = self._layout.places, Sheet(self._package, self._part)
        written = {column for place in self._added for column in self._cells.get(place, ())}
        columns = set(range(1, self._width + 1)) - written
        return FillDown(sheet, self._shift, range(places[0], places[-1] + 1), self._width, columns)

    def _blank(self, above: Element | None, any_row: Element) -> Element:
        """A new row. An added one has the formats of the row above."""
        if above is None:
            return any_row.makeelement(any_row.tag, nsmap=any_row.nsmap)
        row = copy(above)
        for attribute in ("hidden", "collapsed"):
            row.attrib.pop(attribute, None)
        for _, cell in cells_of(row):
            del cell[:]
            for attribute in ("t", "cm", "vm"):
                cell.attrib.pop(attribute, None)
        return row

    def _row(self, row: Element, place: int) -> bytes:
        """A row at its new place, with its cells written."""
        cells = dict(cells_of(row))
        for column, text in self._cells.get(place, {}).items():
            kind, style = self._layout.styles.get(column, (NUMBER, None))
            if place == self._layout.names_row:
                kind, style = "s", cells[self._width].get("s") if self._width in cells else None
            if column not in cells:
                cells[column] = _new_cell(row, style)
            if cells[column].find("{*}f") is None:
                self._values.write(cells[column], text, kind)
                is_fill = column in self._estimates and place != self._layout.names_row
                if self._highlighter and is_fill:
                    self._highlighter.colour(cells[column])
        if self._fill_down and place in self._added:
            for column, formula in self._fill_down.added(self._added[place], place).items():
                if column not in cells:
                    style = self._layout.styles.get(column, (NUMBER, None))[1]
                    cells[column] = _new_cell(row, style)
                child(cells[column], "f").text = formula
        row.attrib.pop("spans", None)
        row.set("r", str(place))
        for column, cell in cells.items():
            cell.set("r", f"{get_column_letter(column)}{place}")
        if place in self._cells:
            row[:] = [*(cells[column] for column in sorted(cells)), *row.findall("{*}extLst")]
        return xml.as_bytes(row)

    def _widen(self, root: Element) -> bool:
        """Take the new columns into the table or filter beside them, so that they sort with it."""
        changed = False
        if root.get("tableType"):  # its columns come from a query
            return False
        for element in root.iter("{*}dimension", "{*}table", "{*}autoFilter") if self._new else ():
            left, top, right, bottom = range_boundaries(element.get("ref", "A1"))
            beside = (top, right) == (self._layout.names_row, min(self._new) - 1)
            if bottom and (beside or element.tag.endswith("dimension")):
                ends = map(get_column_letter, (left, max(right, *self._new)))
                element.set("ref", "{}{top}:{}{bottom}".format(*ends, top=top, bottom=bottom))
                changed = True
                for columns in element.iterfind("{*}tableColumns"):
                    last = max(int(column.get("id")) for column in columns)
                    for id, name in enumerate(self._new.values(), last + 1):
                        child(
                            columns, "tableColumn", id=str(id), name=name.replace("\n", "_x000a_")
                        )
                    columns.set("count", str(len(columns)))
        return changed

    def _unmerge(self, root: Element) -> None:
        """Unmerge the cells that would hide what was written."""
        rows = sorted(self._cells)
        for merges in root.findall("{*}mergeCells"):
            for merge in list(merges):
                left, top, right, bottom = range_boundaries(merge.get("ref"))
                among = rows[bisect_left(rows, top) : bisect_right(rows, bottom)]
                if any(left <= column <= right for row in among for column in self._cells[row]):
                    merges.remove(merge)
                    merges.set("count", str(len(merges)))
            if not len(merges):
                root.remove(merges)

    def _has_formulas(self, part: str) -> bool:
        return bool(re.search(rb"</(\w+:)?f>", self._package.zip.read(part)))
