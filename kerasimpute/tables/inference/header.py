"""Where a table starts, among the titles, comments and units above it."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass

from kerasimpute.errors import DataError
from kerasimpute.tables.inference.cells.numbers import means_missing
from kerasimpute.tables.inference.time.dates import looks_like_date
from kerasimpute.tables.inference.time.finding import is_time_name
from kerasimpute.tables.source import distinct_names

Row = Sequence[str]
_PLAIN_NUMBER = re.compile(r"-?\d+\.?\d*")
_NUMBER = re.compile(r"[-+−]?[.,]?\d[\d.,:\s']*([eE][-+]?\d+)?")
_COLUMNS_SEEN = 300


class NoData(DataError):
    """There is no row of data, or none yet."""


@dataclass(frozen=True)
class Header:
    """The columns' `names`, the `row` that has them, if any, and the `start` of the data."""

    names: list[str]
    row: int | None
    start: int
    notes: list[str]


def is_comment(row: Row) -> bool:
    return bool(row) and row[0].startswith("#") and not means_missing(row[0])


def find_header(
    rows: Sequence[Row], stated: int | None, place: str, aligned: bool = False
) -> Header:
    """Read a table's first rows. `stated` is the names' row counted from 1, or 0 for none."""
    if stated is not None and not 0 <= stated <= len(rows):
        raise NoData(f"--header-row: there is no {place} {stated} at the top of the table")
    body = _Body(rows, stated or 0)
    first = next((at for at in range(stated or 0, len(rows)) if body.starts_at(rows, at)), None)
    if first is None:
        raise NoData("the table has no rows of numbers")
    if aligned:  # a comment mark that stands alone is no name
        rows = [
            row[1:] if row[:1] in (["#"], ["%"]) and len(row) > body.width else row for row in rows
        ]
    if stated is None:
        above = [at for at in range(max(first - 50, 0), first) if body.could_name(rows[at])]
        row = max(above, key=lambda at: body.fit(rows[at], rows[at + 1 : first]), default=None)
    else:
        row = stated - 1 if stated else None
    if row is None:
        note = "no row of names was found, so the columns are numbered; --header-row names one"
        while first and body.is_gaps(rows[first - 1]):
            first -= 1
        return Header(distinct_names([""] * body.length), None, first, [note] * (stated is None))
    dashes_are_gaps = any("-" in later for later in rows[first:])
    units = [
        at
        for at in range(row + 1, first)
        if body.is_units(rows[at])
        or (re.fullmatch("-{2,}", "".join(rows[at])) and not dashes_are_gaps)
    ]
    names = list(rows[row])
    if is_comment(names):
        names[0] = names[0].lstrip("# ") or "#"
    if len(names) == body.width - 1:  # R gives the column of row names no name
        names.insert(0, "")
    notes = [
        f"{place} {at + 1} is taken as units, and left as it is" for at in units if any(rows[at])
    ]
    return Header(distinct_names(names), row, max(units, default=row) + 1, notes)


def _kind(cell: str) -> str:
    if means_missing(cell):
        return "gap"
    if not re.search(r"\d", cell):
        return "word"
    if _PLAIN_NUMBER.fullmatch(cell):
        return "number"
    return "date" if looks_like_date(cell) else "number" if _NUMBER.fullmatch(cell) else "word"


def _used(row: Row) -> int:
    return next((at for at in range(len(row), 0, -1) if row[at - 1]), 0)


class _Body:
    """What the data look like, judging by the last of the rows that have a value."""

    def __init__(self, rows: Sequence[Row], skipped: int) -> None:
        found: list[int] = []
        for at, row in reversed(list(enumerate(rows))[skipped:]):
            if not is_comment(row) and {"number", "date"} & set(map(_kind, row[:_COLUMNS_SEEN])):
                found.append(at)
                if len(found) == 40:
                    break
        self.longest = max((len(rows[at]) for at in found), default=0)
        found = found[: len(found) // 2 + 1 if len(found) > 2 else 1]
        body, self.start = [rows[at] for at in found], min(found, default=0)
        widths, lengths = sorted(map(_used, body)), sorted(map(len, body))
        self.width = widths[len(widths) // 2] if body else 0
        self.length = lengths[len(lengths) // 2] if body else 0
        self.dates, self.values = [], []
        for column in range(min(self.length, _COLUMNS_SEEN)):
            kinds = [_kind(row[column]) for row in body if column < len(row)]
            if kinds.count("number") + kinds.count("date") >= kinds.count("word"):
                self.values.append(column)
            if kinds.count("date") > len(body) / 2:
                self.dates.append(column)

    def _counts(self, row: Row) -> tuple[int, int]:
        kinds = [_kind(row[column]) for column in self.values if column < len(row)]
        return kinds.count("number") + kinds.count("date"), kinds.count("word")

    def starts_at(self, rows: Sequence[Row], at: int) -> bool:
        row, below = rows[at], rows[at + 1 : at + 9]
        if is_comment(row) or not row or is_time_name(row[0]):
            return False
        if self.dates:
            return len(row) > self.dates[0] and _kind(row[self.dates[0]]) == "date"
        values, words = self._counts(row)
        cells = list(row[not row[0] :])
        numbered = len(cells) > 1 and cells == [str(at) for at in range(len(cells))]
        if numbered and (not row[0] or any("." in cell for later in below for cell in later)):
            return False  # pandas' names for columns that have none
        names_below = any(
            self._is_names(later) and later not in rows[:at]
            for later in rows[at + 1 : min(at + 9, self.start)]
        )
        labelled = at == 0 and 0 in self.values and _kind(row[0]) == "word"
        return values > words and not (names_below or labelled)

    def _is_names(self, row: Row) -> bool:
        values, words = self._counts(row)
        telling = words > 2 or (words == 2 and any(map(is_time_name, row)))
        return telling and not values and len(set(row)) >= self.width

    def has_values(self, row: Row) -> bool:
        values, words = self._counts(row)
        return values > max(words, 1) and not is_comment(row)

    def is_units(self, row: Row) -> bool:
        values, words = self._counts(row)
        return words > values or not row

    def is_gaps(self, row: Row) -> bool:
        return len(row) == self.length and all(_kind(cell) == "gap" for cell in row)

    def could_name(self, row: Row) -> bool:
        if is_comment(row) and len(row) != self.length:
            return False
        return len(row) >= max(self.width - 1, 2 * (self.width > 1)) and 2 * _used(row) > self.width

    def fit(self, row: Row, below: Sequence[Row]) -> tuple:
        """How well a row would do as the names; of equals, the first is taken."""
        names = {row[column] for column in self.values if column < len(row)} - {""}
        numbers, words = self._counts(row)
        return (
            bool(words),
            not any(map(self.has_values, below)),
            _used(row) <= self.longest,
            len(names),
            any(map(is_time_name, row[:_COLUMNS_SEEN])),
            -numbers,
            not is_comment(row),
            all(map(any, below)),
        )
