"""Which columns are readings, and why each of the others is only carried along."""

from __future__ import annotations

import re
from collections.abc import Sequence
from enum import StrEnum

import numpy as np
import pyarrow.compute as pc

from kerasimpute.errors import DataError
from kerasimpute.tables.inference.cells.codes import listed
from kerasimpute.tables.inference.cells.numbers import is_misread_number, parse_numbers
from kerasimpute.tables.inference.cells.profile import ColumnProfile
from kerasimpute.tables.source import UNNAMED, Chunk, Source

_ID = r"(.* )?(id|uid|uuid)|(serial|station|site|device|logger|sensor) (no|nr|number|code)"
_ID_IF_STEADY = r"(.* )?(station|stn|site|serial|sn|device|logger|sensor|code|number)|.* (no|nr)"
_COUNTER = r"#|no|nr|index|idx|row|rec|record|recnbr|counter|seq|sequence|scan|sample|unnamed 0"
_CALENDAR = r"year|month|day|hour|minute|doy|weekday|week|day of (week|year)"
_LONG_RUN = 20  # fewer rows that count up by one may well be readings


class Role(StrEnum):
    """Why a column is only carried along."""

    TEXT = "text"
    EMPTY = "empty"
    ID = "an id"
    COUNTER = "a counter"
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
    source: Source, sample: Chunk, keys: dict[int, str | None], wanted: Sequence[str], model: bool
) -> tuple[list[int], dict[int, Role]]:
    """The columns that may be readings, and why each of the others, keys apart, is not."""
    free = [column for column in range(len(source.names)) if column not in keys]
    carried = {column: Role.TIME for column, why in keys.items() if why}
    carried |= _plainly_carried(source, sample, free)
    carried |= dict.fromkeys(source.labels & set(free), Role(source.label_role))
    if wanted:
        names = set(wanted)
        chosen = {column for column in free if source.names[column] in names}
        for column in chosen & set(carried) & set(source.types):
            raise DataError(f"{source.names[column]} is {carried[column]}, and cannot be filled")
        why = Role.NOT_IN_MODEL if model else Role.IGNORED
        carried = dict.fromkeys(free, why) | carried
        carried = {column: why for column, why in carried.items() if column not in chosen}
    possible = [column for column in free if column not in carried]
    if not possible:
        who = "the model" if model else "columns"
        lack = (
            f"none of the readings that {who} names ({listed(wanted)})"
            if wanted
            else "no column of numbers"
        )
        raise DataError(f"the table has {lack}; its columns are {listed(source.names)}")
    return possible, carried


def _plainly_carried(source: Source, sample: Chunk, columns: Sequence[int]) -> dict[int, Role]:
    """The columns that the first rows already show to hold no readings."""
    carried = {
        column: Role.NO_NUMBER
        for column in columns
        if column in source.types and not source.holds_numbers(column)
    }
    text = [column for column in columns if column not in source.types]
    if text:
        cells = sample.cells(text)[: 2000 * len(text)]
        values, words = parse_numbers(cells, source.decimal)
        numbers = np.isfinite(values).reshape(-1, len(text)).sum(0)
        pairs = np.unique(words.cells % len(text) + words.which.astype(int) * len(text))
        varied = np.bincount(pairs % len(text), minlength=len(text)) > np.maximum(numbers, 10)
        for at in np.flatnonzero(varied):
            if not is_misread_number(words.texts[pairs[pairs % len(text) == at][0] // len(text)]):
                carried[text[at]] = Role.TEXT
    return carried


def why_carried(
    profile: ColumnProfile, slot: int, sample: Chunk, values: np.ndarray, keys: np.ndarray
) -> Role | None:
    """Why a column is no reading, given the first rows' `values`, series and places."""
    column = profile.columns[slot]
    name = profile.source.names[column]
    numbers, words = profile.numbers[slot], profile.words[slot] + profile.kept[slot]
    strays = profile.strays[slot].counts
    misread = strays and all(map(is_misread_number, strays))
    if words > numbers and (not numbers or len(strays) > 3) and not misread:
        return Role.TEXT
    unnamed = name == UNNAMED.format(column + 1)
    if not numbers:
        return Role.EMPTY if unnamed else None
    known = ~np.isnan(values)
    if not known.any() or (values[known] % 1).any():
        return None
    series, places = keys[known].T
    rises = np.diff(values[known])[np.diff(series) == 0]
    spelt, whole = words_of(name), numbers == profile.rows
    if re.fullmatch(_ID, spelt):
        return Role.ID
    if not rises.any() and (re.fullmatch(_ID_IF_STEADY, spelt) or _zero_led(profile, slot, sample)):
        return Role.ID
    if whole and re.fullmatch(_CALENDAR, spelt):
        return Role.CALENDAR
    named = re.fullmatch(_COUNTER, spelt) or (unnamed and column == 0)
    if (named and len(rises)) or (whole and len(rises) >= _LONG_RUN):
        for steps in (rises, np.diff(values[known][np.argsort(places)])):
            if max(np.mean(steps == 1), np.mean(steps == -1)) > (0.7 if named else 0.95):
                return Role.COUNTER
    return None


def _zero_led(profile: ColumnProfile, slot: int, sample: Chunk) -> bool:
    first = sample.cells([profile.columns[slot]])[:1]
    return bool(pc.match_substring_regex(first, r"^0+[1-9]\d{2,}$")[0].as_py())
