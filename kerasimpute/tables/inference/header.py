"""Where a table starts, among the titles, comments and units above it."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass

from kerasimpute.errors import DataError, Message, Setting
from kerasimpute.tables.inference.cells.numbers import means_missing
from kerasimpute.tables.inference.time.candidate import is_time_name
from kerasimpute.tables.inference.time.dates import looks_like_date
from kerasimpute.tables.inference.time.parts import LONGEST_TIME
from kerasimpute.tables.options import ReadOptions
from kerasimpute.tables.source import distinct_names

Row = Sequence[str]
_PLAIN_NUMBER = re.compile(r"-?\d+(\.\d*)?")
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
    notes: list[Message | str]


def is_comment(row: Row) -> bool:
    return bool(row) and row[0].startswith("#") and not means_missing(row[0])


def find_header(
    rows: Sequence[Row], options: ReadOptions, place: str, aligned: bool = False
) -> Header:
    """Read a table's first rows. `place` is what to call a row in a message."""
    stated, skipped = options.header_row, options.skip_rows
    if stated and stated <= skipped:
        raise DataError(
            f"the names' {place} is counted from the top, skipped {place}s too; give ",
            Setting("header_row", skipped + stated),
        )
    top = max(stated or 0, skipped)
    if min(stated or 0, skipped) < 0 or top > len(rows):
        raise NoData(f"there is no {place} {stated or skipped} at the top of the table")
    body = _Body(rows, top)
    first = next((at for at in range(top, len(rows)) if body.starts_at(rows, at)), None)
    if first is None:
        raise NoData("the table has no rows of numbers")
    if aligned:  # a comment mark that stands alone is no name
        rows = [
            row[1:] if row[:1] in (["#"], ["%"]) and len(row) > body.width else row for row in rows
        ]
    row = stated - 1 if stated else None
    if stated is None:
        above = [at for at in range(max(first - 50, top), first) if body.could_name(rows[at])]
        row = max(above, key=lambda at: body.fit(rows[at], rows[at + 1 : first]), default=None)
        if (
            row is not None
            and len(above) > 1
            and all(body.is_doubtful(rows[at]) for at in (row, above[-1]))
        ):
            raise DataError(
                f"{place} {above[-1] + 1} has numbers among its names, and may be a preamble. "
                "If it does name the columns, give ",
                Setting("header_row", above[-1] + 1),
                "; if nothing does, give ",
                Setting("header_row", 0),
            )
    if row is None:
        note = Message(
            "no names were found, so the columns are numbered; see ", Setting("header_row")
        )
        while first > top and body.is_gaps(rows[first - 1]):
            first -= 1
        start = skipped if skipped and stated == 0 else first
        return Header(distinct_names([""] * body.length), None, start, [note] * (stated is None))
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
    said = [at + 1 for at in units if any(rows[at])]
    span = (
        f"{place} {said[0]} is"
        if len(said) == 1
        else said and f"{place}s {said[0]} to {said[-1]} are"
    )
    notes: list[Message | str] = [f"{span} taken as units or settings, not as data"] * bool(said)
    return Header(distinct_names(names), row, max(units, default=row) + 1, notes)


def _kind(cell: str) -> str:
    cell = cell[:LONGEST_TIME]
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
        numeric = [at for at in found if at == found[0] or _kind(rows[at][0]) != "word"]
        self.longest = max((len(rows[at]) for at in numeric), default=0)
        found = found[: len(found) // 2 + 1 if len(found) > 2 else 1]
        body, self.start = [rows[at] for at in found], min(found, default=0)
        widths, lengths = sorted(map(_used, body)), sorted(map(len, body))
        self.width = widths[len(widths) // 2] if body else 0
        self.length = lengths[len(lengths) // 2] if body else 0
        self.dates, self.values, self.filled = [], [], []
        for column in range(min(self.length, _COLUMNS_SEEN)):
            kinds = [_kind(row[column]) for row in body if column < len(row)]
            if kinds.count("number") + kinds.count("date") >= kinds.count("word"):
                self.values.append(column)
            if "number" in kinds or "date" in kinds:
                self.filled.append(column)
            if kinds.count("date") > len(body) / 2:
                self.dates.append(column)

    def _counts(self, row: Row) -> tuple[int, int]:
        kinds = [_kind(row[column]) for column in self.values if column < len(row)]
        return kinds.count("number") + kinds.count("date"), kinds.count("word")

    def starts_at(self, rows: Sequence[Row], at: int) -> bool:
        row, below = rows[at], rows[at + 1 : at + 9]
        if is_comment(row) or not row or is_time_name(row[0]):
            return False
        values, words = self._counts(row)
        odd = len(row) != self.length
        if self.dates and not (len(row) > self.dates[0] and _kind(row[self.dates[0]]) == "date"):
            return False
        names_below = (odd or words or not self.dates) and any(
            self._is_names(later) and later not in rows[:at]
            for later in rows[at + 1 : min(at + 20, self.start)]
        )
        if self.dates:
            return not names_below
        cells = list(row[not row[0] :])
        numbered = len(cells) > 1 and cells == [str(at) for at in range(len(cells))]
        if numbered and (not row[0] or any("." in cell for later in below for cell in later)):
            return False  # pandas' names for columns that have none
        labelled = at == 0 and 0 in self.values and _kind(row[0]) == "word"
        return values > words and not (names_below or labelled or (odd and words))

    def _is_names(self, row: Row) -> bool:
        values, words = self._counts(row)
        telling = words > 2 or (words == 2 and any(map(is_time_name, row)))
        return telling and not values and len(set(row)) >= self.width

    def has_values(self, row: Row) -> bool:
        values, words = self._counts(row)
        return values > max(words, 1) and not is_comment(row)

    def is_units(self, row: Row) -> bool:
        values, words = self._counts(row)
        timeless = self.dates and not "".join(row[self.dates[0] :][:1])
        return words > values or not row or bool(timeless and "word" in map(_kind, row))

    def is_doubtful(self, row: Row) -> bool:
        return self._counts(row)[0] > 0 and not any(map(is_time_name, row[:_COLUMNS_SEEN]))

    def is_gaps(self, row: Row) -> bool:
        return len(row) == self.length and all(_kind(cell) == "gap" for cell in row)

    def could_name(self, row: Row) -> bool:
        if len(row) != self.length and (is_comment(row) or self.has_values(row)):
            return False
        return len(row) >= max(self.width - 1, 2 * (self.width > 1)) and 2 * _used(row) > self.width

    def fit(self, row: Row, below: Sequence[Row]) -> tuple:
        """How well a row would do as the names; of equals, the first is taken."""
        names = {row[column] for column in self.filled if column < len(row)} - {""}
        numbers, words = self._counts(row)
        timed = any(map(is_time_name, row[:_COLUMNS_SEEN]))
        dated = any(_kind(name) == "date" for name in names)
        return (
            bool(words),
            len(names) >= 0.8 * len(self.filled) and (not numbers or (timed and not dated)),
            not any(self._counts(later)[0] > 1 and not is_comment(later) for later in below),
            _used(row) <= self.longest,
            len(names),
            timed,
            -numbers,
            not is_comment(row),
            all(map(any, below)),
        )
