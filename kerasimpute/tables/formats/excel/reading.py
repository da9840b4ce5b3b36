"""Finding the table in a workbook. Only the cells that hold something take time and memory."""

from __future__ import annotations

from array import array
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import BinaryIO

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from openpyxl.utils import get_column_letter, range_boundaries

from kerasimpute.core.rows import slices
from kerasimpute.core.wording import listed
from kerasimpute.errors import DataError, Message, Setting
from kerasimpute.tables.formats.excel.check import Changes, compare
from kerasimpute.tables.formats.excel.highlight import LIST_TITLE
from kerasimpute.tables.formats.excel.package import Package, Sheet, cells_of, refusing_damage
from kerasimpute.tables.formats.excel.values import NUMBER, Values
from kerasimpute.tables.formats.excel.writing import SheetLayout, Writer
from kerasimpute.tables.inference.cells.codes import FORMULA, Declared
from kerasimpute.tables.inference.cells.numbers import find_decimal_mark, parse_number
from kerasimpute.tables.inference.header import Header, find_header
from kerasimpute.tables.options import ReadOptions
from kerasimpute.tables.source import MAX_COLUMNS, ArrowChunk, Opener, Source, distinct_names
from kerasimpute.tables.table import Edits

_TOP_ROWS = 1000  # searched for the header: enough to get past a long preamble
_LONGEST_BLANK = 1000  # a longer run of blank rows only separates cells, and is not a gap
_DECIMAL_ROWS = 200  # of text cells, which vote on the decimal mark
_FORMULA_SHARE = 0.8  # a column with more formulas is computed, though a few cells be typed over
_TABLE_SHARE = 0.25  # of the fullest column's cells; a sparser one that stands apart is a note


class WorkbookSource(Source):
    is_page = True
    can_highlight = True

    def __init__(self, opened: Opener, options: ReadOptions) -> None:
        with opened() as file, refusing_damage():
            package = Package(file.read())
            values, suffix = Values(package), package.suffix()
            sheets = _candidate_sheets(package, values, options)
            cells, header = _first_with_table(sheets, options)
        notes: list[Message | str] = [*header.notes, *cells.notes]
        if len(sheets) > 1:
            said = f"of {len(package.sheets)} sheets, {cells.title!r} is filled; "
            notes.append(Message(said, Setting("sheet"), " names another"))
        super().__init__(f"Excel workbook, sheet {cells.title!r}", header.names, notes=notes)
        self._cells, self._package, self.suffixes = cells, package, (suffix,)
        rows, columns, forms, formulas = cells.facts
        body = rows >= cells.places[header.start]
        is_number = np.array([kind == NUMBER for kind, _ in cells.forms])[forms]
        self._set_decimal(body, is_number, options.decimal)

        seen = pd.DataFrame({"form": forms, "formula": formulas}, columns)[body]
        shares = seen.groupby(level=0)["formula"].mean()
        self.labels = {column - 1 for column in shares.index[shares > _FORMULA_SHARE]}
        self.label_role = "formulas"  # no readings: their cached results were computed from gaps
        self._keep_formulas(np.flatnonzero(body & (formulas > 0)), Declared(options, self.names))

        readings = body & (is_number | _has(cells.texts, r"^[-+<]?\d|^TRUE$|^FALSE$"))
        self._places = self._above_totals(cells.places[header.start :], body, readings)
        counts = seen[readings[body]].groupby(level=0)["form"].value_counts()
        styles = {column: cells.forms[form] for column, form in counts.groupby(level=0).idxmax()}
        names_row = None if header.row is None else int(cells.places[header.row])
        self._layout = layout = SheetLayout(
            cells.title, names_row, self._places, cells.last_row, cells.used, styles
        )
        with refusing_damage():
            self._writer = Writer(package, values, layout)

    def chunks(self) -> Iterator[ArrowChunk]:
        for places in map(self._places.__getitem__, slices(len(self._places), len(self.names))):
            yield ArrowChunk(self._cells.columns(places, len(self.names)), places)

    def check_added_rows(self, after: np.ndarray) -> None:
        with refusing_damage():
            self._writer.check(after)

    def write(self, edits: Edits, out: BinaryIO, highlight: pd.DataFrame | None = None) -> None:
        patch, patcher = edits.next(len(self._places)), edits.patcher
        width, new = len(self.names), len(patcher.new_names)
        self._changes = Changes.of(
            patch, self._places, patcher.columns[patcher.columns < width] + 1
        )
        self._changes.new_columns = self._layout.free_columns(width, new)
        self._changes.restyles = highlight is not None
        self._writer.write(patch, edits, out, highlight)

    def verify(self, draft: Path) -> None:
        compare(self._package, draft, self._layout.title, self._changes)

    def _set_decimal(self, body: np.ndarray, is_number: np.ndarray, stated: str | None) -> None:
        """Find the decimal mark of numbers kept as text, and give the true numbers the same."""
        cells = self._cells
        typed = np.flatnonzero(body & ~is_number)[: _DECIMAL_ROWS * cells.width]
        texts = zip(
            cells.facts[0, typed].tolist(), cells.texts.take(typed).to_pylist(), strict=True
        )
        self.decimal = stated or find_decimal_mark(texts) or "."
        if self.decimal != ".":
            marked = pc.replace_substring(cells.texts, ".", self.decimal)
            cells.texts = pc.if_else(is_number & ~_has(cells.texts, ":"), marked, cells.texts)

    def _above_totals(
        self, places: np.ndarray, body: np.ndarray, readings: np.ndarray
    ) -> np.ndarray:
        """The rows above any totals: formulas below the last reading, in a column of readings."""
        rows, columns, _, formulas = self._cells.facts
        below = rows > rows[readings & (formulas == 0)].max(initial=0)
        totals = rows[body & below & (formulas > 0) & ~np.isin(columns - 1, [*self.labels])]
        return places[places < totals.min(initial=places[-1] + 1)]

    def _keep_formulas(self, formulas: np.ndarray, declared: Declared) -> None:
        """Protect formulas whose result is absent, an error or a missing code from being filled."""
        cells, kept = self._cells, np.zeros(len(self._cells.texts), bool)
        for at, text in zip(formulas, cells.texts.take(formulas).to_pylist(), strict=True):
            number = parse_number(text, self.decimal)
            code = text if np.isnan(number) else number
            kept[at] = text[:1] in "#" or declared.is_gap(cells.facts[1, at] - 1, code)
        cells.texts = pc.if_else(kept, FORMULA, cells.texts)


class _Cells:
    """The cells of a sheet's table that have a value or a formula.

    Attributes:
        facts: Each cell's row, column, place in `forms`, and whether it has a formula.
        forms: The distinct pairs of a kind of value and a style.
        places: The table's row numbers, from the top of the sheet.
    """

    def __init__(self, package: Package, values: Values, title: str, whole: bool) -> None:
        """With `whole`, cells that stand apart from the table are taken as part of it."""
        forms: dict[tuple[str, str | None], int] = {}
        facts = array("i")

        def read() -> Iterator[str]:
            for row, column, form, formula, text in _filled_cells(package, values, title):
                facts.extend((row, column, forms.setdefault(form, len(forms)), formula))
                yield text

        # Texts go to Arrow in batches, so that few Python strings are alive at once.
        texts = read()
        batches = iter(lambda: list(islice(texts, 1 << 16)), [])
        self.texts = pa.chunked_array(map(pa.array, batches), pa.string()).combine_chunks()
        self.title, self.forms, self.notes = title, [*forms], []
        rows, columns, *_ = every = np.array(facts).reshape(-1, 4).T
        # Past an empty column, cells are part of the table only if they run down beside it.
        counts = np.bincount(columns, minlength=2)
        self.used, self.last_row = np.flatnonzero(counts), int(rows.max(initial=0))
        full = np.flatnonzero(counts >= _TABLE_SHARE * counts.max())[-1]
        self.width = int(full + np.argmin(np.append(counts[full:], 0)) - 1)
        if whole:
            self.width = int(self.used[self.used <= MAX_COLUMNS].max(initial=self.width))
        if not (inside := columns <= self.width).all():
            first = get_column_letter(columns[~inside].min())
            self.notes = [f"the cells from column {first} on stand apart, and are left as they are"]
        self.facts, self.texts = every[:, inside], self.texts.filter(inside)
        # Number every row down to the last, blank ones too, but skip very long blank runs.
        held = np.unique(self.facts[0])
        rises = np.diff(held, prepend=0)
        rises[rises > _LONGEST_BLANK] = 1
        self.places = np.repeat(held - rises.cumsum(), rises) + np.arange(1, rises.sum() + 1)

    def top(self, skipped: int) -> list[tuple[str, ...]]:
        width = len(distinct_names([""] * self.width)) if len(self.places) else 0
        columns = self.columns(self.places[: skipped + _TOP_ROWS], width) if width else []
        return list(zip(*(column.to_pylist() for column in columns), strict=True))

    def columns(self, places: np.ndarray, width: int) -> list[pa.Array]:
        start, stop = np.searchsorted(self.facts[0], [places[0], places[-1] + 1])
        rows, columns = self.facts[:2, start:stop]
        which = np.full((max(width, self.width), len(places)), -1)
        which[columns - 1, np.searchsorted(places, rows)] = np.arange(start, stop)
        return [self.texts.take(pa.array(at, mask=at < 0)).fill_null("") for at in which[:width]]


def _filled_cells(
    package: Package, values: Values, title: str
) -> Iterator[tuple[int, int, tuple[str, str | None], bool, str]]:
    """Each non-empty cell's row, column, (kind, style), whether it has a formula, and text."""
    arrays: dict[int, int] = {}  # the last row that an array formula fills, by column
    for number, row in Sheet(package, package.sheets[title]).rows():
        for column, cell in cells_of(row):
            form = cell.get("t", NUMBER), cell.get("s")
            text, formula = "", number <= arrays.get(column, 0)
            for content in cell:
                if (tag := str(content.tag)).endswith(("}v", "}is")):
                    text = values.read(content, *form) or text
                elif tag.endswith("}f"):
                    formula = True
                    if content.get("t") in ("array", "dataTable"):
                        left, _, right, last = range_boundaries(content.get("ref"))
                        arrays |= dict.fromkeys(range(left, right + 1), last)
            if text or formula:
                yield number, column, form, formula, text


def _candidate_sheets(package: Package, values: Values, options: ReadOptions) -> list[_Cells]:
    """The sheet that the options name, or else all, with the most rows of constants first."""
    titles = [*package.sheets]
    chosen = [title for title in titles if title == options.sheet] or titles
    sheets = [_Cells(package, values, title, bool(options.columns)) for title in chosen]
    sheets.sort(key=lambda sheet: -len(np.unique(sheet.facts[0, sheet.facts[3] == 0])))
    sheets.sort(key=lambda sheet: sheet.title.startswith(LIST_TITLE))  # an earlier run's list
    if options.sheet not in (None, *titles):
        said = f"there is no sheet {options.sheet!r} among {listed(titles)}; try "
        raise DataError(said, Setting("sheet", sheets[0].title))
    return sheets


def _first_with_table(sheets: list[_Cells], options: ReadOptions) -> tuple[_Cells, Header]:
    """The first sheet that has a table, and its header. If none has, raise the first's error."""
    errors = []
    for cells in sheets:
        try:
            top = cells.top(options.skip_rows or options.header_row or 0)
            return cells, find_header(top, options, "row")
        except DataError as error:
            errors.append(error)
    raise errors[0] if errors else DataError("the workbook has no sheet of cells")


def _has(texts: pa.Array, pattern: str) -> np.ndarray:
    return pc.match_substring_regex(texts, pattern).to_numpy(False)
