"""Finds a table's names and first data row, below any titles, comments and units."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass

from kerasimpute.errors import DataError, Message, Setting
from kerasimpute.tables.inference.cells.numbers import means_missing
from kerasimpute.tables.inference.time.candidate import is_time_name
from kerasimpute.tables.inference.time.dates import looks_like_date
from kerasimpute.tables.inference.time.finding import FIELD_NAMES
from kerasimpute.tables.inference.time.parts import LONGEST_TIME
from kerasimpute.tables.options import ReadOptions
from kerasimpute.tables.source import distinct_names

Row = Sequence[str]
_PLAIN_NUMBER = re.compile(r"-?\d+(\.\d*)?")
_NUMBER = re.compile(r"[-+−]?[.,]?\d[\d.,:\s']*([eE][-+]?\d+)?")
_COLUMNS_SEEN = 300  # bounds the time spent on a very wide table
_BODY_ROWS = 40  # rows of values examined, from the bottom up, where no preamble reaches
_MOST_HEADER_ROWS = 50  # between the names and the data; anything higher is preamble
_FOOT_LINES = 4  # of a block of comments: names, units, a format and an underline
_LOOKAHEAD_ROWS = 20  # names this near below a row show that its numbers are only metadata
_NAMED_SHARE = 0.8  # of the filled columns; an index or a repeated name may leave some unnamed


class NoData(DataError):
    """There is no row of data, or none yet."""


@dataclass(frozen=True)
class Header:
    """The columns' `names`, the `row` that has them, if any, and the data's `start` row."""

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
    if aligned and stated is None:
        rows = _without_prose(rows, body, first)
    if aligned:  # a comment mark that stands alone is no name
        rows = [
            row[1:] if row[:1] in (["#"], ["%"]) and len(row) > body.width else row for row in rows
        ]
    if stated is None:
        row = _find_names_row(rows, body, top, first, place)
    else:
        row = stated - 1 if stated else None
    if row is None:
        note = Message(
            "no names were found, so the columns are numbered; see ", Setting("header_row")
        )
        while first > top and body.is_gaps(rows[first - 1]):
            first -= 1
        start = skipped if skipped and stated == 0 else first
        return Header(distinct_names([""] * body.length), None, start, [note] * (stated is None))
    _refuse_second_table(rows, body, row, first, place)
    names = list(rows[row])
    if is_comment(names):
        names[0] = names[0].lstrip("# ") or "#"
    if len(names) == body.width - 1:  # R gives the column of row names no name
        names.insert(0, "")
    units = _find_units_rows(rows, body, row, first)
    notes = _units_notes([at + 1 for at in units if any(rows[at])], place)
    return Header(distinct_names(names), row, max(units, default=row) + 1, notes)


def _without_prose(rows: Sequence[Row], body: _Body, first: int) -> Sequence[Row]:
    """Aligned rows, less the sentences in a block of comments, which split into cells as names do.

    Names have a word for each column, and stand at the block's foot or begin with a time's. A lone
    `#` counts as a word above a record counter.
    """
    comments = [at for at in range(first) if is_comment(rows[at]) and len(rows[at]) > 1]
    if len(comments) < 2:
        return rows
    numbers = [row[0] for row in rows[first:] if row and not is_comment(row)]
    may_count = len(set(numbers)) == len(numbers)

    def is_prose(at: int) -> bool:
        row = rows[at]
        words = len(row) - (row[0] == "#")
        name = " ".join(row).lstrip("# ").partition(" ")[0]
        at_foot = at in comments[-_FOOT_LINES:] and words <= body.longest
        return words < body.width - may_count or not (
            at_foot or is_time_name(name) or _names_year(name)
        )

    return [row[:1] if at in comments and is_prose(at) else row for at, row in enumerate(rows)]


def _find_names_row(
    rows: Sequence[Row], body: _Body, top: int, first: int, place: str
) -> int | None:
    """The row from `top` to the `first` row of data that best names the columns, if any."""
    nearby = range(max(first - _MOST_HEADER_ROWS, top), first)
    above = [at for at in nearby if body.could_name(rows[at])]
    if not above:
        return None
    row = max(above, key=lambda at: body.fit(rows[at], rows[at + 1 : first]))
    if len(above) > 1 and body.is_doubtful(rows[row]) and body.is_doubtful(rows[above[-1]]):
        raise DataError(
            f"{place} {above[-1] + 1} has numbers among its names, and may be a preamble. "
            "If it does name the columns, give ",
            Setting("header_row", above[-1] + 1),
            "; if nothing does, give ",
            Setting("header_row", 0),
        )
    return row


def _refuse_second_table(
    rows: Sequence[Row], body: _Body, names_row: int, first: int, place: str
) -> None:
    """Raise if other names stand among the data, as where a summary precedes the readings."""
    for at in range(body.start - 1, first, -1):
        if body.heads_table(rows[at]) and rows[at] not in rows[:first]:
            raise DataError(
                f"{place} {at + 1} begins another table than that of {place} {names_row + 1}. "
                "To fill the upper one, save it by itself; to fill the lower one, give ",
                Setting("header_row", at + 1),
            )


def _find_units_rows(rows: Sequence[Row], body: _Body, names_row: int, first: int) -> list[int]:
    """The rows of units, settings or underlining between the names and the `first` row of data."""
    dashes_are_gaps = any("-" in later for later in rows[first:])
    return [
        at
        for at in range(names_row + 1, first)
        if body.is_units(rows[at])
        or (re.fullmatch("-{2,}", "".join(rows[at])) and not dashes_are_gaps)
    ]


def _units_notes(numbers: Sequence[int], place: str) -> list[Message | str]:
    if not numbers:
        return []
    first, last = numbers[0], numbers[-1]
    span = f"{place} {first} is" if first == last else f"{place}s {first} to {last} are"
    return [f"{span} taken as units or settings, not as data"]


def _cell_kind(cell: str) -> str:
    cell = cell[:LONGEST_TIME]
    if means_missing(cell):
        return "gap"
    if not re.search(r"\d", cell):
        return "word"
    if _PLAIN_NUMBER.fullmatch(cell):
        return "number"
    return "date" if looks_like_date(cell) else "number" if _NUMBER.fullmatch(cell) else "word"


def _is_pandas_numbering(row: Row, below: Sequence[Row]) -> bool:
    """Whether a row is `0,1,2`, as pandas writes for unnamed columns, rather than data."""
    has_index = not row[0]
    cells = list(row[1:] if has_index else row)
    numbered = len(cells) > 1 and cells == [str(at) for at in range(len(cells))]
    return numbered and (has_index or any("." in cell for later in below for cell in later))


def _names_year(name: str) -> bool:
    return bool(re.fullmatch(FIELD_NAMES["year"], name.lower()))


def _used_width(row: Row) -> int:
    """The number of cells up to and including the last that is not empty."""
    return next((at for at in range(len(row), 0, -1) if row[at - 1]), 0)


class _Body:
    """The shape of the data, inferred from the last rows that have a number or a date.

    Attributes:
        length: The usual number of cells in a row, and `width` that less any empty last ones.
        longest: The most cells in any of those rows.
        start: The first of the rows used, which is taken to be data.
        values: The columns with at least as many numbers and dates as words.
        filled: The columns with any number or date.
        dates: The columns that mostly hold dates.
    """

    def __init__(self, rows: Sequence[Row], skipped: int) -> None:
        found: list[int] = []
        for at, row in reversed(list(enumerate(rows))[skipped:]):
            if not is_comment(row) and {"number", "date"} & set(
                map(_cell_kind, row[:_COLUMNS_SEEN])
            ):
                found.append(at)
                if len(found) == _BODY_ROWS:
                    break
        numeric = [at for at in found if at == found[0] or _cell_kind(rows[at][0]) != "word"]
        self.longest = max((len(rows[at]) for at in numeric), default=0)
        # Keep the lower half, as the upper rows of a short table may be preamble.
        found = found[: len(found) // 2 + 1 if len(found) > 2 else 1]
        body, self.start = [rows[at] for at in found], min(found, default=0)
        widths, lengths = sorted(map(_used_width, body)), sorted(map(len, body))
        self.width = widths[len(widths) // 2] if body else 0
        self.length = lengths[len(lengths) // 2] if body else 0
        self.dates, self.values, self.filled = [], [], []
        for column in range(min(self.length, _COLUMNS_SEEN)):
            kinds = [_cell_kind(row[column]) for row in body if column < len(row)]
            if kinds.count("number") + kinds.count("date") >= kinds.count("word"):
                self.values.append(column)
            if "number" in kinds or "date" in kinds:
                self.filled.append(column)
            if kinds.count("date") > len(body) / 2:
                self.dates.append(column)

    def _counts(self, row: Row) -> tuple[int, int]:
        """How many of a row's cells in the value columns are numbers or dates, and words."""
        kinds = [_cell_kind(row[column]) for column in self.values if column < len(row)]
        return kinds.count("number") + kinds.count("date"), kinds.count("word")

    def starts_at(self, rows: Sequence[Row], at: int) -> bool:
        """Whether row `at` is data, rather than a comment, names or a preamble with numbers."""
        row = rows[at]
        if is_comment(row) or not row or is_time_name(row[0]):
            return False
        values, words = self._counts(row)
        odd_length = len(row) != self.length
        if self.dates:
            if len(row) <= self.dates[0] or _cell_kind(row[self.dates[0]]) != "date":
                return False
            return not ((odd_length or words) and self._has_names_below(rows, at))
        if self._has_names_below(rows, at) or _is_pandas_numbering(row, rows[at + 1 : at + 9]):
            return False
        labelled = at == 0 and 0 in self.values and _cell_kind(row[0]) == "word"
        return values > words and not (labelled or (odd_length and words))

    def _has_names_below(self, rows: Sequence[Row], at: int) -> bool:
        """Whether a row of names soon follows, other than a header that is only repeated."""
        below = rows[at + 1 : min(at + _LOOKAHEAD_ROWS, self.start)]
        return any(self._is_names(later) and later not in rows[:at] for later in below)

    def _is_names(self, row: Row) -> bool:
        """Whether a row is clearly names: a distinct one for each column, and no numbers."""
        values, words = self._counts(row)
        telling = words > 2 or (words == 2 and any(map(is_time_name, row)))
        return telling and not values and len(set(row)) >= self.width

    def heads_table(self, row: Row) -> bool:
        """Whether a row among the data is surely names, and no remark: one of them is a time's."""
        key = (self.dates or self.values or [0])[0]
        if len(row) != self.length or is_comment(row) or row[key][:1].isdigit():
            return False
        return any(map(is_time_name, row[:_COLUMNS_SEEN])) and self._is_names(row)

    def has_values(self, row: Row) -> bool:
        values, words = self._counts(row)
        return values > max(words, 1) and not is_comment(row)

    def is_units(self, row: Row) -> bool:
        """Whether a row between the names and the data is blank, or has units or settings."""
        values, words = self._counts(row)
        timeless = self.dates and not "".join(row[self.dates[0] :][:1])
        return words > values or not row or bool(timeless and "word" in map(_cell_kind, row))

    def is_doubtful(self, row: Row) -> bool:
        """Whether a row of names could also be a preamble: it has numbers, and no time's name."""
        return self._counts(row)[0] > 0 and not any(map(is_time_name, row[:_COLUMNS_SEEN]))

    def is_gaps(self, row: Row) -> bool:
        return len(row) == self.length and all(_cell_kind(cell) == "gap" for cell in row)

    def could_name(self, row: Row) -> bool:
        """Whether a row is wide enough to name the columns."""
        if len(row) != self.length and (is_comment(row) or self.has_values(row)):
            return False
        return (
            len(row) >= max(self.width - 1, 2 * (self.width > 1))
            and 2 * _used_width(row) > self.width
        )

    def fit(self, row: Row, below: Sequence[Row]) -> tuple:
        """A sort key for candidate rows of names: the most important test first, and high wins."""
        names = {row[column] for column in self.filled if column < len(row)} - {""}
        numbers, words = self._counts(row)
        timed = any(map(is_time_name, row[:_COLUMNS_SEEN]))
        dated = any(_cell_kind(name) == "date" for name in names)
        return (
            bool(words),
            len(names) >= _NAMED_SHARE * len(self.filled)
            and (not numbers or (timed and not dated)),
            not any(self._counts(later)[0] > 1 and not is_comment(later) for later in below),
            _used_width(row) <= self.longest,
            len(names),
            timed,
            -numbers,
            not is_comment(row),
            all(map(any, below)),
            # In aligned text, a sentence may have as many words as there are columns.
            any(map(_names_year, names)),
            len(row) == self.length,
        )
