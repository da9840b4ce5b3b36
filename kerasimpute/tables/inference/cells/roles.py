"""Which columns are readings, and why each of the others is only carried along."""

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

_ID = r"(.* )?(id|uid|uuid)|table|(serial|station|site|device|logger|sensor) (no|nr|number|code)"
_ID_IF_STEADY = r"(.* )?(station|stn|site|serial|sn|device|logger|sensor|code|number)|.* (no|nr)"
_ID_IF_STEADY += "|unnamed 0"
_COUNTER = r"#|n|no|nr|index|idx|row|rec|record|recnbr|counter|seq|sequence|scan|sample|unnamed 0"
_CALENDAR = r"year|month|day|hour|minute|doy|weekday|week|day of (week|year)"
_LONG_RUN = 20  # fewer rows that count up by one may well be readings

_FLAG = (
    r"(.* )?(qc|qa|qf|qaqc|qcf|[a-z]?flags?|flg|qual|qualifiers?|approval|ssitc)\d*( .*)?"
    r"|(?!(air|water|sleep|signal|link|power) quality)(.* )?quality( code)?"
    r"|(.* )?(grade|symbol|validity)|.+ (source|uncert|filled)|(record|row|entry) type"
)
_FLAG_OF_A_COLUMN = {"cd", "code", "status", "valid", "q", "f", "remark"}
_QUALITIES = {"good", "bad", "suspect", "questionable", "uncertain", "valid", "invalid"}
_QUALITIES |= {"approved", "provisional", "estimated", "measured", "verified", "unverified", "raw"}
_MOST_FLAGS, _MOST_STATES = 32, 16
_STATE = r"(.* )?(state|status|mode)"
_NO_STATE = r"(.* )?(notes?|comments?|remarks?|name|units?|date|time|timestamp|zone|tz|season)"
_SWITCH = {"on", "off", "true", "false", "yes", "no", "y", "n", "open", "closed"}
_SWITCH |= {"run", "running", "idle", "stop", "stopped"}


class Role(StrEnum):
    """Why a column is only carried along."""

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
    """The columns that may be readings, and why each of the others, keys apart, is not.

    The user has `stated` some roles, and the `wanted` columns are readings whatever they look like.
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
        if named and _holds_flags(sample.column(column)[:2000], source.decimal, bool(stem)):
            carried[column] = Role.FLAG
    if plain := [column for column in plain if column not in carried]:
        values, words = parse_numbers(sample.cells(plain)[: 2000 * len(plain)], source.decimal)
        numbers = np.isfinite(values).reshape(-1, len(plain)).sum(0)
        found: dict[int, list[str]] = {}
        for pair in np.unique(words.cells % len(plain) + words.which.astype(int) * len(plain)):
            found.setdefault(pair % len(plain), []).append(words.texts[pair // len(plain)])
        for at, texts in found.items():
            spelt = {text.lower() for text in texts}
            if not numbers[at] and spelt & _QUALITIES and len(spelt - _QUALITIES) <= 2:
                carried[plain[at]] = Role.FLAG
            elif len(texts) > max(numbers[at], _MOST_STATES + 4) and not _are_numbers(texts[:9]):
                carried[plain[at]] = Role.TEXT
    return carried


def _holds_flags(cells: pa.Array, decimal: str | None, shares: bool) -> bool:
    """Whether the cells hold words, a few whole numbers, or `shares` of good data."""
    numbers, _ = parse_numbers(cells.unique().cast(pa.string()).fill_null(""), decimal)
    numbers = numbers[np.isfinite(numbers) & ~np.isin(numbers, list(SUSPECTS))]
    few = len(numbers) <= _MOST_FLAGS and not (numbers % 1).any()
    return few or (shares and numbers.min() >= 0 and numbers.max() <= 1)


def _are_numbers(words: Sequence[str]) -> bool:
    """Whether most of these words are numbers with a unit, a limit or another decimal mark."""
    numbers = [is_misread_number(word) or is_censored(word) or split_unit(word) for word in words]
    return 2 * sum(map(bool, numbers)) > len(words)


def labels_of(profile: ColumnProfile, slot: int) -> list[str]:
    """The words that a column holds, taken as states, in the order in which they first stand."""
    gaps = {*profile.words_that(slot, True, among_words=True), FORMULA}
    return [word for word in profile.words[slot].counts if word not in gaps]


def holds_words(profile: ColumnProfile, slot: int) -> bool:
    strays = profile.words_that(slot, None) if profile.strays[slot] else []
    return bool(strays) and not profile.numbers[slot] and not all(map(is_misread_number, strays))


def is_state(profile: ColumnProfile, slot: int, raw: np.ndarray, series: np.ndarray) -> bool:
    """Whether a column of words has a few that hold for a while, in rows sorted by series."""
    labels, counts = labels_of(profile, slot), profile.words[slot].counts
    name = words_of(profile.source.names[profile.columns[slot]])
    cells = sum(counts[label] for label in labels if label not in ("M", "MM"))
    if not 2 <= len(labels) <= _MOST_STATES or 2 * cells <= profile.rows:
        return False
    if {label.lower() for label in labels} <= _SWITCH:
        return True
    named, longest = re.fullmatch(_STATE, name), max(map(len, labels))
    if longest > 24 or re.fullmatch(f"{_NO_STATE}|{_ID}|{_ID_IF_STEADY}|{_CALENDAR}", name):
        return False
    known = np.isin(bits := raw.view(np.int64), [profile.boxes[label] for label in labels])
    changes = (np.diff(bits[known]) != 0)[np.diff(series[known]) == 0]
    # Single letters are more often qualifiers than states.
    return changes.any() and bool(named or (longest > 1 and changes.mean() <= 1 / 3))


def why_carried(
    profile: ColumnProfile, slot: int, sample: Chunk, values: np.ndarray, keys: np.ndarray
) -> Role | None:
    """Why a column is no reading, given the first rows' `values`, series and places."""
    column, numbers = profile.columns[slot], profile.numbers[slot]
    name = profile.source.names[column]
    if profile.strays[slot] > numbers and len(strays := profile.words_that(slot, None)) > 3:
        return None if all(map(is_misread_number, strays)) else Role.TEXT
    unnamed = name == UNNAMED.format(column + 1)
    if not numbers:
        return Role.EMPTY if unnamed else None
    known = np.isfinite(values)
    if not known.any() or (values[known] % 1).any() or slot in profile.units:
        return None
    series, places = keys[known].T
    rises = np.diff(values[known])[np.diff(series) == 0]
    spelt, whole = words_of(name), numbers == profile.rows
    too_long = profile.source.holds_integers(column) and np.median(np.abs(values[known])) > 2**53
    if too_long or re.fullmatch(_ID, spelt):
        return Role.ID
    first = sample.cells([column])[:1] if not rises.any() else None
    zero_led = first and pc.match_substring_regex(first, r"^0+[1-9]\d{2,}$")[0].as_py()
    if not rises.any() and (re.fullmatch(_ID_IF_STEADY, spelt) or zero_led):
        return Role.ID
    if whole and re.fullmatch(_CALENDAR, spelt):
        return Role.CALENDAR
    named = re.fullmatch(_COUNTER, spelt) or (unnamed and column == 0)
    if (named and len(rises)) or (whole and len(rises) >= _LONG_RUN):
        for steps in (rises, np.diff(values[known][np.argsort(places)])):
            if max(np.mean(steps == 1), np.mean(steps == -1)) > (0.7 if named else 0.95):
                return Role.ROW_NUMBER
    return None


def refuse_thousands_dots(source: Source, sample: Chunk, column: int) -> None:
    """Stop at a column like `1.050` and `987`, whose dots may group thousands."""
    cells = sample.cells([column])[:2000].to_pylist()
    digits = [re.sub(r"^\D+|\D+$", "", cell[:50]) for cell in cells]
    dotted = [text for text in digits if "." in text]
    bare = [int(text) for text in digits if text.isdecimal() and int(text) not in SUSPECTS]
    if dotted and all(re.fullmatch(r"[1-9]\d{0,2}\.\d{3}", text) for text in dotted):
        # A writer that drops the zeros of 987.000 would not keep that of 1.050.
        both = any(text.endswith("0") for text in dotted) and max(bare, default=0) >= 100
        if max(bare, default=0) < 1000 and (
            both or max(bare, default=0) > 10 * max(map(float, dotted))
        ):
            raise DataError(
                f"{source.place} {sample.places[digits.index(dotted[0])]}: the dot in "
                f"{dotted[0]!r} may mark thousands, as {source.names[column]} also has {max(bare)}",
                "; give ",
                *(Setting("decimal", ","), " for thousands or "),
                *(Setting("decimal", "."), " for decimals"),
            )
