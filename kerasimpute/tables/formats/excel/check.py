"""Comparing a filled workbook with its input. It shares no code with the writer."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple
from xml.parsers import expat

import numpy as np
from openpyxl.utils import get_column_letter

from kerasimpute.errors import DataError
from kerasimpute.tables.formats.excel import package as xml
from kerasimpute.tables.formats.excel.package import Element, Package, Sheet, cells_of
from kerasimpute.tables.patches import Patch
from kerasimpute.tables.source import Altered

_ROW = re.compile(rb'<row r="(\d+)"([^>]*?)(?:/>|>([^<]*+(?:<(?!/row>)[^<]*+)*+)</row>)')
_CELL = re.compile(rb'([A-Z]+)\d+"([^\0]*)')
_FORMULA = re.compile(rb"<f\b[^>]*?(?:/>|>[^<]*</f>)")
_TAG = re.compile(rb"<(?:\w+:)?(\w+)")
_SHEET_DATA = re.compile(rb"<(?:\w+:)?sheetData\b")
_RESPELT = {b" />": b"/>", b"<v></v>": b"<v/>", b"&quot;": b'"', b"&apos;": b"'"}
_MAY_GO = {b"mergeCell", b"mergeCells"}  # merged cells are split if they would hide a fill


@dataclass
class Changes:
    """The changes that were asked for in a sheet. Rows and columns are counted from 1.

    Attributes:
        after: For each added row, the row of the input that it follows.
        filled: By row of the input, the columns that get a fill.
        new_columns: The columns for flags and intervals, which must have been empty.
        restyles: Whether the filled cells get another style.
    """

    after: np.ndarray = field(default_factory=lambda: np.empty(0, int))
    filled: Mapping[int, list[int]] = field(default_factory=dict)
    new_columns: Collection[int] = ()
    restyles: bool = False

    @classmethod
    def of(cls, patch: Patch, places: np.ndarray, columns: np.ndarray) -> Changes:
        """A patch's changes to these rows of a sheet. `columns` are those of its first values."""
        after = np.where(patch.after < 0, places[0] - 1, places[patch.after])
        rows, outputs = np.nonzero(~np.isnan(patch.values[: len(places), : len(columns)]))
        filled = defaultdict(list)
        for row, column in zip(places[rows].tolist(), columns[outputs].tolist(), strict=True):
            filled[row].append(column)
        return cls(after, dict(filled))


class _Cell(NamedTuple):
    kind: str | None = None
    value: str = ""
    formula: str | None = None
    style: str = "0"


def compare(given: Package, draft: Path, title: str, changes: Changes) -> None:
    """Raise `Altered` unless the draft differs from the input only by these changes to a sheet.

    If rows were added, formulas are checked for their presence and stored result, not their text.
    """
    try:
        with xml.refusing_damage():
            _compare(given, Package(draft.read_bytes(), limited=False), title, changes)
    except Altered:
        raise
    except (DataError, expat.ExpatError):
        raise Altered.at("its structure") from None


def _compare(given: Package, written: Package, title: str, changes: Changes) -> None:
    if [*written.sheets.items()][: len(given.sheets)] != [*given.sheets.items()]:
        raise Altered.at("its sheets")
    titles = {part: name for name, part in given.sheets.items()}
    fixed = given.related(given.main, "sharedStrings").values()
    styles = given.related(given.main, "styles").values()
    present, moves = set(written.zip.namelist()), bool(len(changes.after))
    for part in given.zip.namelist():
        if part not in present and moves and part.endswith("calcChain.xml"):
            continue  # a cache, which Excel rebuilds
        old, new = given.zip.read(part), written.zip.read(part) if part in present else None
        if old == new:
            continue
        if new is None or part in fixed or not part.endswith((".xml", ".rels", ".vml")):
            raise Altered.at(f"its part {part}")
        if not part.endswith(".vml"):  # which is often malformed as Excel writes it
            expat.ParserCreate(namespace_separator=" ").Parse(new, True)
        if _lost_elements(old, new) or (part in styles and _restyled(given, written, part)):
            raise Altered.at(f"its part {part}")
        if part in titles:
            own = changes if titles[part] == title else Changes()
            sheets = _SheetComparison(own, moves)
            if (rows := sheets.rows_that_differ(old, new)) is None or rows:
                sheets.compare(Sheet(given, part), Sheet(written, part), rows, titles[part])


def _lost_elements(old: bytes, new: bytes) -> bool:
    """Whether a part has fewer elements of some kind, leaving aside a sheet's cells."""

    def count(data: bytes) -> Counter[bytes]:
        if start := _SHEET_DATA.search(data):
            data = data[: start.start()] + data[max(data.rfind(b"sheetData>"), start.end()) :]
        return Counter(_TAG.findall(re.sub(rb"<[^<>]*calcChain\.xml[^<>]*>", b"", data)))

    return bool((count(old) - count(new)).keys() - _MAY_GO)


def _restyled(given: Package, written: Package, part: str) -> bool:
    """Whether any font, fill, number format or style changed. New ones may follow them."""
    lists = {one.tag: [*map(xml.as_bytes, one)] for one in written.parse(part)}
    return any(lists[one.tag][: len(one)] != [*map(xml.as_bytes, one)] for one in given.parse(part))


class _SheetComparison:
    """Compares two sheets' cells. With `moves`, references in formulas may have changed."""

    def __init__(self, changes: Changes, moves: bool) -> None:
        self._changes, self._moves = changes, moves
        # By row of the output, the row of the input; 0 for an added row.
        self._origins = np.insert(np.arange(xml.MAX_ROWS + 1), changes.after + 1, 0)

    def rows_that_differ(self, old: bytes, new: bytes) -> set[int] | None:
        """The rows whose bytes do not show them intact, or None if the XML is unusually spelt.

        Parsing every cell twice would take longer than the whole fill.
        """
        if not (_is_usual(old) and _is_usual(new)):
            return None
        old = self._respelt(old)
        before = {int(row[1]): row.span(3) for row in _ROW.finditer(old)}
        new_columns = [*map(_letters, self._changes.new_columns)]
        differ = set()
        for row in _ROW.finditer(self._respelt(new)):
            if not (number := int(self._origins[int(row[1])])):
                continue
            given, written = old[slice(*before.pop(number, (0, 0)))], row[3] or b""
            if given == written:
                continue
            was, now = _split(given), _split(written)
            for letters in new_columns:
                if letters not in was:
                    now.pop(letters, None)
            for column in self._changes.filled.get(number, ()):
                letters = _letters(column)
                if letters not in was or self._is_only_filled(was[letters], now.get(letters, b"")):
                    was.pop(letters, None)
                    now.pop(letters, None)
            if was != now:
                differ.add(number)
        return differ | before.keys()

    def _is_only_filled(self, was: bytes, now: bytes) -> bool:
        return b"<f" not in was and (self._changes.restyles or _style(was) == _style(now))

    def _respelt(self, data: bytes) -> bytes:
        for spelling, usual in _RESPELT.items():
            data = data.replace(spelling, usual)
        return _FORMULA.sub(b"<f/>", data) if self._moves else data

    def compare(self, old: Sheet, new: Sheet, rows: set[int] | None, title: str) -> None:
        """Parse and compare these rows of the input, or all."""

        def cells(sheet: Sheet, is_output: bool) -> Iterator[tuple[int, dict[int, _Cell]]]:
            for place, row in sheet.rows():
                number = int(self._origins[place]) if is_output else place
                if number and (rows is None or number in rows):
                    yield number, {column: self._cell(cell) for column, cell in cells_of(row)}

        given, written = cells(old, False), cells(new, True)
        end: tuple[int, dict[int, _Cell]] = xml.MAX_ROWS + 1, {}
        was, now = next(given, end), next(written, end)
        while (number := min(was[0], now[0])) <= xml.MAX_ROWS:
            self._compare_row(
                number, *(at[1] if at[0] == number else {} for at in (was, now)), title=title
            )
            was = next(given, end) if was[0] == number else was
            now = next(written, end) if now[0] == number else now

    def _compare_row(
        self, number: int, before: dict[int, _Cell], after: dict[int, _Cell], *, title: str
    ) -> None:
        changes = self._changes
        is_pushed_off = number + np.searchsorted(changes.after, number) > xml.MAX_ROWS
        for column in sorted(before.keys() | after.keys()):
            was, now = before.get(column, _Cell()), after.get(column, _Cell())
            was_empty = not was.value and was.formula is None
            if was == now or (was_empty and (column in changes.new_columns or is_pushed_off)):
                continue
            is_fill = column in changes.filled.get(number, ()) and was.formula is None
            if not is_fill or (
                was.style != now.style and column in before and not changes.restyles
            ):
                raise Altered.at(f"the cell {get_column_letter(column)}{number} of {title!r}")

    def _cell(self, cell: Element) -> _Cell:
        value, formula = "", None
        for content in cell.iterchildren("{*}v", "{*}is", "{*}f"):
            if not content.tag.endswith("f"):
                value += "".join(content.itertext())
            else:
                formula = "" if self._moves else content.text or ""
        return _Cell(cell.get("t"), value, formula, cell.get("s", "0"))


def _is_usual(sheet: bytes) -> bool:
    """Whether every row and cell begins with its address, as Excel and most libraries write."""
    return b"<sheetData>" in sheet and not re.search(rb'<(?:(?:c|row)\b(?! r=")|!)', sheet)


def _split(row: bytes) -> dict[bytes, bytes]:
    """By its column's letters, the rest of each cell's XML."""
    return dict(_CELL.findall(row.replace(b'<c r="', b"\0")))


def _style(cell: bytes) -> bytes:
    return cell.partition(b' s="')[2].partition(b'"')[0]


def _letters(column: int) -> bytes:
    return get_column_letter(column).encode()
