"""Excel workbooks: one sheet is filled, and its styles, formulas and neighbours are kept."""

from __future__ import annotations

import datetime
import io
from collections.abc import Iterator
from copy import copy
from typing import Any, BinaryIO
from zipfile import BadZipFile

import numpy as np
import openpyxl
import pyarrow as pa
from openpyxl.cell import Cell
from openpyxl.utils.exceptions import InvalidFileException
from openpyxl.worksheet.cell_range import CellRange
from openpyxl.worksheet.worksheet import Worksheet

from kerasimpute.errors import DataError
from kerasimpute.tables.inference.cells.codes import FORMULA, listed
from kerasimpute.tables.inference.cells.numbers import find_decimal_mark, means_missing
from kerasimpute.tables.inference.header import Header, find_header
from kerasimpute.tables.options import ReadOptions
from kerasimpute.tables.patches import Patch
from kerasimpute.tables.source import ArrowChunk, Opener, Source
from kerasimpute.tables.table import Edits

_SHEET_ROWS, _SHEET_COLUMNS = 1_048_576, 16_384


class WorkbookSource(Source):
    suffixes = (".xlsx", ".xlsm")

    def __init__(self, opened: Opener, options: ReadOptions) -> None:
        with opened() as file:
            self._data = file.read()
        book = self._load(read_only=True, data_only=True)
        sheets = {sheet.title: sheet for sheet in book.worksheets}
        if options.sheet is not None and options.sheet not in sheets:
            raise DataError(f"--sheet: there is no {options.sheet!r} among {listed([*sheets])}")
        self._title, self._header, self._rows = _largest_table(
            [sheets[options.sheet]] if options.sheet else book.worksheets, options
        )
        self._mark_formulas()
        header, notes = self._header, list(self._header.notes)
        if len(sheets) > 1 and not options.sheet:
            notes.append(
                f"of {len(sheets)} sheets, {self._title!r} is filled; --sheet names another"
            )
        super().__init__(f"Excel workbook, sheet {self._title!r}", header.names, notes=notes)
        typed = [
            (at, cell)
            for at, row in enumerate(self._rows[header.start :][:200], header.start + 1)
            for cell in row
            if isinstance(cell, str)
        ]
        self.decimal = options.decimal or find_decimal_mark(typed)

    def chunks(self) -> Iterator[ArrowChunk]:
        rows = self._rows[self._header.start :]
        columns = [
            pa.array([_text(row[at], self.decimal) if at < len(row) else "" for row in rows])
            for at in range(len(self.names))
        ]
        yield ArrowChunk(columns, self._header.start + 1 + np.arange(len(rows)))

    def write(self, edits: Edits, out: BinaryIO) -> None:
        book = self._load(rich_text=True, keep_vba=b"vbaProject.bin" in self._data)
        sheet, patcher, top = book[self._title], edits.patcher, self._header.start + 1
        patch = edits.next(len(self._rows) - self._header.start)
        new = max(sheet.max_column, len(self.names)) - len(self.names)
        columns = patcher.columns + 1 + new * (patcher.columns >= len(self.names))
        if sheet.max_row + len(patch.after) > _SHEET_ROWS or columns.max() > _SHEET_COLUMNS:
            raise DataError("the filled table is too large for a sheet; save it as CSV first")
        places = top + np.argsort(patch.order())
        if len(patch.after):
            self._add_rows(sheet, patch, places)
        if self._header.row is not None:
            for column, name in zip(columns[::-1], patcher.new_names[::-1], strict=False):
                _set_text(sheet.cell(self._header.row + 1, column), name)
        for row, output in np.argwhere(~np.isnan(patch.values)):
            sheet.cell(places[row], columns[output]).value = float(patch.values[row, output])
        book.save(out)

    def _mark_formulas(self) -> None:
        """A formula with no result would look like a gap, and be written over."""
        sheet = self._load(read_only=True)[self._title]
        sheet.reset_dimensions()
        for values, cells in zip(self._rows, sheet.iter_rows(), strict=False):
            for at, cell in enumerate(cells):
                if cell.data_type == "f" and means_missing(_text(values[at], None)):
                    values[at] = FORMULA

    def _add_rows(self, sheet: Worksheet, patch: Patch, places: np.ndarray) -> None:
        top, own = self._header.start + 1, len(places) - len(patch.after)
        formulas = (cell for other in sheet.parent for row in other.iter_rows() for cell in row)
        if formula := next((cell for cell in formulas if cell.data_type == "f"), None):
            raise DataError(
                f"adding {len(patch.after):,} absent rows would break formulas such as "
                f"{formula.parent.title}!{formula.coordinate}; paste them as values, or say "
                "--step none to add no rows"
            )
        last = sheet.max_column
        for row in reversed(range(own)):
            if shift := int(places[row] - top - row):
                sheet.move_range(
                    CellRange(None, 1, top + row, last, top + row),
                    shift,
                )
        keys = {column: cells.to_pylist() for column, cells in patch.keys.items()}
        for at, (place, after) in enumerate(zip(places[own:], patch.after, strict=True)):
            for column in range(len(self.names)):
                cell, above = (sheet.cell(row, column + 1) for row in (place, places[after]))
                cell._style = copy(above._style)
                if text := keys[column][at] if column in keys else None:
                    _set_like(cell, text, above.value)

    def _load(self, **how: bool) -> openpyxl.Workbook:
        try:
            return openpyxl.load_workbook(io.BytesIO(self._data), **how)
        except (BadZipFile, InvalidFileException, KeyError, OSError, SyntaxError) as error:
            raise DataError(f"the file is no .xlsx workbook, or is damaged ({error})") from None


def _largest_table(sheets: list[Any], options: ReadOptions) -> tuple[str, Header, list[list]]:
    tables, errors = [], []
    for sheet in sheets:
        sheet.reset_dimensions()
        rows = [list(row) for row in sheet.iter_rows(values_only=True)]
        while rows and all(cell is None for cell in rows[-1]):
            rows.pop()
        width = max(map(len, rows), default=0)
        top = [
            [_text(cell, None) for cell in row] + [""] * (width - len(row)) for row in rows[:1000]
        ]
        try:
            tables.append((sheet.title, find_header(top, options, "row"), rows))
        except DataError as error:
            errors.append(error)
    if not tables:
        raise errors[0]
    return max(tables, key=lambda table: len(table[2]))


def _text(value: object, decimal: str | None) -> str:
    if isinstance(value, float):
        return f"{value:.15g}".replace(".", decimal or ".")
    if isinstance(value, datetime.datetime):
        return value.isoformat(" ")
    return "" if value is None else str(value).strip()


def _set_like(cell: Cell, text: str, model: object) -> None:
    """Give a cell this text as the same kind of value as `model`."""
    if isinstance(model, datetime.date | datetime.time):
        cell.value = type(model).fromisoformat(text)
    elif isinstance(model, bool):
        cell.value = model
    elif isinstance(model, int | float):
        cell.value = float(text.replace(",", "."))
    else:
        _set_text(cell, text)


def _set_text(cell: Cell, text: str) -> None:
    cell.value = text
    cell.data_type = "s"  # or text that starts with `=` would become a formula
