"""Columns that may name a table's series, so that no fill crosses from one to the next."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import combinations

import numpy as np

from kerasimpute.errors import DataError, Message, Setting
from kerasimpute.tables.inference.cells.numbers import means_missing
from kerasimpute.tables.inference.cells.roles import words_of
from kerasimpute.tables.inference.time.keys import INSTANT, SERIES, KeyReader, Keys
from kerasimpute.tables.source import Source, as_text, by_distinct, distinct_names

SERIES_NAME = (
    r"((.* )?(series|site|station|stn|location|sensor|device|logger|meter|well|borehole|patient"
    r"|subject|store|plant|turbine|machine|city|country)( (name|no|nr|number|code))?|(.* )?id)"
)
# Names of a position along a profile, whose values may be fractions and still tell series apart.
LEVEL_NAME = r"(.* )?(depth|height|altitude|elevation|level|layer|tiefe)( .*)?"
# A row's place is its file's number times this, plus its line. No file has so many lines.
PLACES_PER_FILE = 10**10
_FRACTION = re.compile(r"[-+]?\d*[.,]\d+")
_NEAR_ROWS = 1000  # rows, or runs of rows, examined as evidence; it bounds the work
_MOST_COLUMNS = 200  # tried alone; ids come early in a wide table
_MOST_PAIRED = 8  # tried in pairs, whose number grows with the square
_LEFT_REPEATS = 20  # one repeated time in so many may remain, as true duplicates do


def refuse_unnamed_series(reader: KeyReader, keys: Keys, exempt: Sequence[str]) -> None:
    """Raise if a column is named like an id and has a few values, each for several rows.

    The user has already said what the `exempt` columns are.
    """
    source = reader.source
    for column, name in enumerate(source.names):
        if name not in exempt and re.fullmatch(SERIES_NAME, words_of(name)):
            runs = list(_runs(reader, keys, column))
            ids = {id for _, id in runs}
            numbers = all(id.lstrip("-").isdigit() for id in ids)
            # Numbers that come back again and again may be a sensor's readings.
            if 1 < len(ids) <= len(keys) / 2 and not (numbers and len(runs) > len(ids)):
                raise DataError(
                    f"{source.where(runs[1][0])}: {name} changes from {runs[0][1]!r} to "
                    f"{runs[1][1]!r}. If it names the series, give ",
                    Setting("series", name),
                    "; if the rows are all one series, give ",
                    Setting("series", "none"),
                )


def _runs(reader: KeyReader, keys: Keys, column: int) -> Iterator[tuple[int, str]]:
    """The line and value at which each run of equal cells in a column begins.

    It stops once the column is clearly no id: it has a fraction, or too many values.
    """
    start, last, count = 0, None, 0
    for chunk in reader.source.chunks() if _may_name(reader, column) else ():
        own = keys[start : start + len(chunk.places)][:, SERIES] >= 0
        start += len(own)
        distinct, which = by_distinct(as_text(chunk.column(column)))
        ids = distinct.to_pylist()
        if any(map(_FRACTION.fullmatch, ids)) or count > _NEAR_ROWS:
            return
        if 2 * len(ids) > max(len(which), _NEAR_ROWS):
            return
        rows = np.flatnonzero(own & np.array([not means_missing(id) for id in ids])[which])
        for row in rows[np.flatnonzero(np.diff(which[rows], prepend=-1))]:
            if ids[which[row]] != last:
                last, count = ids[which[row]], count + 1
                yield chunk.places[row], last


def telling_columns(reader: KeyReader, keys: Keys, rows: Sequence[int]) -> tuple[str, bool]:
    """Find the column, or pair, that tells apart the rows of equal time near these `rows`.

    Returns their names, joined by commas ("" if none does), and whether the column may instead
    number the periods within each time, as an hour beside a date does.
    """
    source = reader.source
    columns = possible_ids(reader)
    times, cells = _rows_near(source, keys, rows, columns)
    repeats = len(times) - len(set(times))
    named = {at: bool(re.fullmatch(SERIES_NAME, words_of(source.names[at]))) for at in columns}
    levels = [at for at in columns if re.fullmatch(LEVEL_NAME, words_of(source.names[at]))]
    # Prefer a name like an id, then few values, then words. Without such a name, a column's
    # values must occur twice each on average.
    ids = sorted(
        (not named[at], len(set(texts)), texts[0].isdigit(), at)
        for at, texts in cells.items()
        if 1 < len(set(texts)) <= min(repeats + 1, len(texts) / (1 if named[at] else 2))
        and all(texts)
        and (at in levels or not any(map(_FRACTION.fullmatch, texts)))
    )
    singles = [(id[-1],) for id in ids]
    words = [at for unnamed, _, digits, at in ids if at in levels or not (unnamed and digits)]
    for chosen in singles + list(combinations(sorted(words[:_MOST_PAIRED]), 2)):
        if (
            len(set(zip(times, *map(cells.get, chosen), strict=True)))
            >= len(times) - repeats // _LEFT_REPEATS
        ):
            names = series_with(reader, (source.names[at] for at in chosen))
            return names, chosen[0] not in words and times[0] == times[1]
    return "", False


def _rows_near(
    source: Source, keys: Keys, rows: Sequence[int], columns: Sequence[int]
) -> tuple[list[tuple], dict[int, list[str]]]:
    """The (instant, series) of the rows around these, and their cells in each of the columns."""
    spans = [np.arange(max(row - _NEAR_ROWS + 1, 0), row + _NEAR_ROWS) for row in rows]
    near = np.unique(np.concatenate(spans))
    near = near[near < len(keys)]
    near = near[keys[near][:, SERIES] >= 0]
    times = list(map(tuple, keys[near][:, [INSTANT, SERIES]].tolist()))
    return times, cells_at(source, near, columns)


def cells_at(source: Source, rows: np.ndarray, columns: Sequence[int]) -> dict[int, list[str]]:
    """The text of these rows, in the order given, in each of the columns."""
    cells = {column: np.empty(len(rows), object) for column in columns}
    start = 0
    for chunk in source.chunks() if columns else ():
        own = np.flatnonzero((rows >= start) & (rows < start + len(chunk.places)))
        for column in columns if len(own) else ():
            cells[column][own] = as_text(chunk.column(column).take(rows[own] - start)).to_pylist()
        start += len(chunk.places)
        if start > rows.max():
            break
    return {column: texts.tolist() for column, texts in cells.items()}


def file_column(names: Sequence[str]) -> str:
    """What to call the column that stands for each row's file, beside these."""
    return distinct_names([*names, "file"])[-1]


def file_cure(reader: KeyReader) -> Message:
    series = series_with(reader, [file_column(reader.source.names)])
    return Message("if each file is a series of its own, give ", Setting("series", series))


def series_with(reader: KeyReader, more: Iterable[str]) -> str:
    """The value of `series` that adds these columns to those that it already names."""
    return ",".join([*(reader.source.names[at] for at in reader.stated_series), *more])


def possible_ids(reader: KeyReader) -> list[int]:
    columns = range(min(len(reader.source.names), _MOST_COLUMNS))
    return [at for at in columns if _may_name(reader, at)]


def _may_name(reader: KeyReader, column: int) -> bool:
    source = reader.source
    is_time = reader.time is not None and column in reader.time.parts
    return not is_time and (column not in source.types or source.holds_numbers(column))
