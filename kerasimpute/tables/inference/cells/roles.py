"""Which columns are readings, and why each of the others is carried: copied out unchanged."""

from __future__ import annotations

import re
from collections.abc import Collection, Sequence
from enum import StrEnum

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kerasimpute.core.wording import listed
from kerasimpute.errors import DataError, Setting
from kerasimpute.tables.inference.cells.codes import FORMULA, SUSPECTS
from kerasimpute.tables.inference.cells.numbers import (
    is_censored,
    is_misread_number,
    parse_numbers,
    split_unit,
)
from kerasimpute.tables.inference.cells.profile import ColumnProfile
from kerasimpute.tables.source import UNNAMED, Chunk, Source

# Patterns of column names, matched against `words_of(name)`.
_ID = r"(.* )?(id|uid|uuid)|table|(serial|station|site|device|logger|sensor) (no|nr|number|code)"
# These are ids only if the value never changes within a series.
_ID_IF_STEADY = r"(.* )?(station|stn|site|serial|sn|device|logger|sensor|code|number)|.* (no|nr)"
_ID_IF_STEADY += "|unnamed 0"
_COUNTER = r"#|n|no|nr|index|idx|row|rec|record|recnbr|counter|seq|sequence|scan|sample|unnamed 0"
_CALENDAR = r"year|month|day|hour|minute|doy|weekday|week|day of (week|year)"
_FLAG = (
    r"(.* )?(qc|qa|qf|qaqc|qcf|[a-z]?flags?|flg|qual|qualifiers?|approval|ssitc)\d*( .*)?"
    r"|(?!(air|water|sleep|signal|link|power) quality)(.* )?quality( code)?"
    r"|(.* )?(grade|symbol|validity)|.+ (source|uncert|filled)|(record|row|entry) type"
)
# Flags that may be fractions, as a day's share of good readings is. An ore's grade is no such flag.
_SHARE_FLAG = r".+ (qc|qa|qf|qaqc|qcf|[a-z]?flags?|flg|uncert|filled)\d*( .*)?"
# Suffixes that mean a flag after another column's name, as in `flow` and `flow_cd`.
_FLAG_OF_A_COLUMN = {"cd", "code", "status", "valid", "q", "f", "remark"}
_STATE = r"(.* )?(state|status|mode)"
_NO_STATE = r"(.* )?(notes?|comments?|remarks?|name|units?|date|time|timestamp|zone|tz|season)"

# Cell values that show a column to be a quality flag, or a switch, whatever its name.
_QUALITIES = {"good", "bad", "suspect", "questionable", "uncertain", "valid", "invalid"}
_QUALITIES |= {"approved", "provisional", "estimated", "measured", "verified", "unverified", "raw"}
_SWITCH = {"on", "off", "true", "false", "yes", "no", "y", "n", "open", "closed"}
_SWITCH |= {"run", "running", "idle", "stop", "stopped"}

SAMPLE_ROWS = 2000  # the first rows, which show a column's content at a bounded cost
MOST_STATES = 16  # a column with more distinct words is free text
MOST_STRAY_WORDS = 3  # so few unknown words may be missing codes, even if they outnumber readings
_MOST_FLAGS = 32  # a column with more distinct numbers is a measurement, whatever its name
_MOST_OTHER_FLAGS = 2  # words besides `_QUALITIES` in a flag column, such as a mark for none
_GAP_WORDS = 4  # room for gap marks, which are counted with the states before they are known
_LONGEST_STATE = 24  # characters; longer words are remarks
_MOST_STATE_CHANGES = 1 / 3  # of the rows; a state persists, and so can be filled
_LONG_RUN = 20  # fewer rows that count up by one may well be readings
# The share of steps that must be 1 in a row number; absent rows and restarts cause the others.
_NAMED_COUNTER_SHARE = 0.7  # if the name suggests one
_COUNTER_SHARE = 0.95  # if only the values do
_LARGEST_EXACT = 2**53  # larger integers do not fit a float64, and are ids


class Role(StrEnum):
    """Why a column is not a reading. The values are shown to the user."""

    TEXT = "text"
    EMPTY = "empty"
    ID = "an id"
    ROW_NUMBER = "a row number"
    FLAG = "a flag"
    TIME = "a time"
    CALENDAR = "part of the date"
    INDEX = "the index"
    FORMULAS = "formulas"
    NO_NUMBER = "not numeric"
    IGNORED = "as asked"
    NOT_IN_MODEL = "not in the model"


def words_of(name: str) -> str:
    """`LoggerID` and `logger_id` as `logger id`."""
    spaced = re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", name)
    return " ".join(re.findall(r"[^\W_]+|#", spaced)).lower()


def candidates(
    source: Source,
    sample: Chunk,
    keys: dict[int, str | None],
    stated: dict[int, Role],
    wanted: Collection[str],
    model_columns: Sequence[str],
) -> tuple[list[int], dict[int, Role]]:
    """The columns that may be readings, and the role of those that cannot be.

    `keys` are the time and series columns (see `KeyReader.roles`), and `stated` the roles that the
    user gave. The `wanted` columns are readings whatever they look like.
    """
    free = [column for column in range(len(source.names)) if column not in keys]
    carried = plainly_carried(source, sample, free)
    carried |= dict.fromkeys(source.labels & set(free), Role(source.label_role))
    for column in free:
        if source.names[column] in wanted and column not in stated:
            role = carried.pop(column, None)
            if role in (Role.NO_NUMBER, Role.INDEX):
                raise DataError(f"{source.names[column]} is {role}, and cannot be filled")
        if model_columns and source.names[column] not in model_columns:
            carried.setdefault(column, Role.NOT_IN_MODEL)
    carried |= {column: Role.TIME for column, why in keys.items() if why}
    carried |= {column: role for column, role in stated.items() if keys.get(column, True)}
    possible = [column for column in free if column not in carried]
    if not possible:
        lack = f"none of the readings that the model names ({listed(model_columns)})"
        raise DataError(
            f"the table has {lack if model_columns else 'no column of numbers'}; "
            f"its columns are {listed(source.names)}"
        )
    return possible, carried


def plainly_carried(source: Source, sample: Chunk, columns: Sequence[int]) -> dict[int, Role]:
    """The columns that the first rows already show to hold no readings."""
    plain = [at for at in columns if source.types.get(at, pa.bool_()) == pa.bool_()]
    numeric = [at for at in columns if source.holds_numbers(at)]
    carried = dict.fromkeys(set(columns) - {*plain, *numeric}, Role.NO_NUMBER)
    stems = [words_of(re.split(r"[(\[]", name)[0]) for name in source.names]
    for column in (*plain, *numeric):
        stem, _, last = stems[column].rpartition(" ")
        named = re.fullmatch(_FLAG, stems[column]) or (last in _FLAG_OF_A_COLUMN and stem in stems)
        shares = bool(stem and (stem in stems or re.fullmatch(_SHARE_FLAG, stems[column])))
        if named and _holds_flags(sample.column(column)[:SAMPLE_ROWS], source.decimal, shares):
            carried[column] = Role.FLAG
    if plain := [column for column in plain if column not in carried]:
        carried |= _flags_and_text(source, sample, plain)
    return carried


def _flags_and_text(source: Source, sample: Chunk, columns: Sequence[int]) -> dict[int, Role]:
    """The text columns whose words show them to be quality flags or free text."""
    width = len(columns)
    values, words = parse_numbers(sample.cells(columns)[: SAMPLE_ROWS * width], source.decimal)
    numbers = np.isfinite(values).reshape(-1, width).sum(0)
    distinct: dict[int, list[str]] = {}
    for pair in np.unique(words.cells % width + words.which.astype(int) * width):
        distinct.setdefault(pair % width, []).append(words.texts[pair // width])
    roles = {}
    for at, texts in distinct.items():
        lower = {text.lower() for text in texts}
        if not numbers[at] and lower & _QUALITIES and len(lower - _QUALITIES) <= _MOST_OTHER_FLAGS:
            roles[columns[at]] = Role.FLAG
        elif len(texts) > max(numbers[at], MOST_STATES + _GAP_WORDS) and not _are_numbers(
            texts[:9]
        ):
            roles[columns[at]] = Role.TEXT
    return roles


def _holds_flags(cells: pa.Array, decimal: str | None, shares: bool) -> bool:
    """Whether the cells are words, a few integers or, if `shares`, fractions from 0 to 1."""
    numbers, _ = parse_numbers(cells.unique().cast(pa.string()).fill_null(""), decimal)
    numbers = numbers[np.isfinite(numbers) & ~np.isin(numbers, list(SUSPECTS))]
    few = len(numbers) <= _MOST_FLAGS and not (numbers % 1).any()
    return few or (shares and numbers.min() >= 0 and numbers.max() <= 1)


def _are_numbers(words: Sequence[str]) -> bool:
    """Whether most of these words are numbers with a unit, a limit or another decimal mark."""
    numbers = [is_misread_number(word) or is_censored(word) or split_unit(word) for word in words]
    return 2 * sum(map(bool, numbers)) > len(words)


def labels_of(profile: ColumnProfile, slot: int) -> list[str]:
    """A column's words other than gap marks, in order of first appearance."""
    gaps = {*profile.words_that(slot, True, among_words=True), FORMULA}
    return [word for word in profile.words[slot].counts if word not in gaps]


def holds_words(profile: ColumnProfile, slot: int) -> bool:
    """Whether a column has unknown words and no numbers, with either decimal mark."""
    strays = profile.words_that(slot, None) if profile.strays[slot] else []
    return bool(strays) and not profile.numbers[slot] and not all(map(is_misread_number, strays))


def is_state(profile: ColumnProfile, slot: int, raw: np.ndarray, series: np.ndarray) -> bool:
    """Whether a column of words is a state: a few categories, each lasting for several rows.

    `raw` is a sample of the column, sorted by `series`.
    """
    labels, counts = labels_of(profile, slot), profile.words[slot].counts
    name = words_of(profile.source.names[profile.columns[slot]])
    cells = sum(counts[label] for label in labels if label not in ("M", "MM"))
    if not 2 <= len(labels) <= MOST_STATES or 2 * cells <= profile.rows:
        return False
    if {label.lower() for label in labels} <= _SWITCH:
        return True
    named, longest = re.fullmatch(_STATE, name), max(map(len, labels))
    if longest > _LONGEST_STATE or re.fullmatch(
        f"{_NO_STATE}|{_ID}|{_ID_IF_STEADY}|{_CALENDAR}", name
    ):
        return False
    known = np.isin(bits := raw.view(np.int64), [profile.boxes[label] for label in labels])
    changes = (np.diff(bits[known]) != 0)[np.diff(series[known]) == 0]
    # Single letters are more often qualifiers than states.
    return changes.any() and bool(named or (longest > 1 and changes.mean() <= _MOST_STATE_CHANGES))


def why_carried(
    profile: ColumnProfile, slot: int, sample: Chunk, values: np.ndarray, keys: np.ndarray
) -> Role | None:
    """Why a column is not a reading, or None if it is one.

    `values` are its first rows, grouped by series, and `keys` their series and line numbers.
    """
    column, numbers = profile.columns[slot], profile.numbers[slot]
    name = profile.source.names[column]
    if profile.strays[slot] > numbers:
        strays = profile.words_that(slot, None)
        if len(strays) > MOST_STRAY_WORDS:
            return None if all(map(is_misread_number, strays)) else Role.TEXT
    unnamed = name == UNNAMED.format(column + 1)
    if not numbers:
        return Role.EMPTY if unnamed else None
    known = np.isfinite(values)
    if not known.any() or (values[known] % 1).any() or slot in profile.units:
        return None  # only plain integers can be ids, calendar fields or row numbers
    values, (series, places) = values[known], keys[known].T
    rises = np.diff(values)[np.diff(series) == 0]
    if _is_id(profile.source, sample, column, values, constant=not rises.any()):
        return Role.ID
    words, complete = words_of(name), numbers == profile.rows
    if complete and re.fullmatch(_CALENDAR, words):
        return Role.CALENDAR
    named = re.fullmatch(_COUNTER, words) or (unnamed and column == 0)
    if (named and len(rises)) or (complete and len(rises) >= _LONG_RUN):
        share = _NAMED_COUNTER_SHARE if named else _COUNTER_SHARE
        # Rows may be numbered within each series, or down the whole file.
        for steps in (rises, np.diff(values[np.argsort(places)])):
            if max(np.mean(steps == 1), np.mean(steps == -1)) > share:
                return Role.ROW_NUMBER
    return None


def _is_id(source: Source, sample: Chunk, column: int, values: np.ndarray, constant: bool) -> bool:
    """Whether a column of integers, which may be `constant` within each series, is an id."""
    words = words_of(source.names[column])
    too_long = source.holds_integers(column) and np.median(np.abs(values)) > _LARGEST_EXACT
    if too_long or re.fullmatch(_ID, words):
        return True
    if not constant:
        return False
    zero_padded = pc.match_substring_regex(sample.cells([column])[:1], r"^0+[1-9]\d{2,}$")
    return bool(re.fullmatch(_ID_IF_STEADY, words) or zero_padded[0].as_py())


def refuse_thousands_dots(source: Source, sample: Chunk, column: int) -> None:
    """Raise for a column like `1.050` and `987`, whose dots may separate thousands."""
    cells = sample.cells([column])[:SAMPLE_ROWS].to_pylist()
    digits = [re.sub(r"^\D+|\D+$", "", cell[:50]) for cell in cells]
    dotted = [text for text in digits if "." in text]
    bare = [int(text) for text in digits if text.isdecimal() and int(text) not in SUSPECTS]
    if not dotted or not all(re.fullmatch(r"[1-9]\d{0,2}\.\d{3}", text) for text in dotted):
        return
    largest = max(bare, default=0)
    # A writer that drops the zeros of 987.000 would not keep that of 1.050.
    inconsistent_zeros = any(text.endswith("0") for text in dotted) and largest >= 100
    far_larger = largest > 10 * max(map(float, dotted))
    if largest < 1000 and (inconsistent_zeros or far_larger):
        raise DataError(
            f"{source.where(sample.places[digits.index(dotted[0])])}: the dot in "
            f"{dotted[0]!r} may mark thousands, as {source.names[column]} also has {largest}",
            "; give ",
            *(Setting("decimal", ","), " for thousands or "),
            *(Setting("decimal", "."), " for decimals"),
        )
