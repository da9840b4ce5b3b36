"""Numbers as text: parsing a whole chunk at once, and writing fills with a column's precision."""

from __future__ import annotations

import math
import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kerasimpute.errors import DataError, Setting
from kerasimpute.tables.source import by_distinct

UNROUNDED = -1  # as a number of decimals: the column shows no precision to copy
# Words that mark a gap in any column.
_NO_DATA = frozenset(
    """na n/a n.a. n.a nan -nan +nan <na> nat null missing unavailable nodata \\n #n/a #na #value!
    #div/0! #num! #null! #ref! #name?""".split()  # noqa: SIM905
) | {"", "no data"}
# Words that mark a gap among numbers, but could be a category among other words.
_NO_NUMBER = frozenset(
    """none nil unknown ? . - -- --- ---- – — * ** *** **** ***** / // /// //// inf +inf -inf
    infinity +infinity -infinity""".split()  # noqa: SIM905
)
# What a plant's historian writes when it could not read a tag.
_NO_NUMBER |= {"bad input", "i/o timeout", "comm fail", "calc failed", "scan off", "intf shut"}
_NO_NUMBER |= {"pt created", "not connect"}
_PLAIN = r"[-+]?(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?"
_GROUPED = r"[-+]?[1-9]\d{0,2}(?:[%s]\d{3})+(?:\.\d*)?"
_LIMIT = r"[<>≤≥]=? ?"
_WITH_UNIT = re.compile(
    rf"(?:{_LIMIT})?([$€£¥]\s?)?[-+−]?\d(?:[\d.,']*\d)?(\s?[%‰°º$€£¥][^\s]{{0,5}}|\s?[^\W\d_][^\s]{{0,9}})?"
)
_SWAP_MARKS = bytes.maketrans(b",.", b".,")
_MOST_DIGITS = 15  # all that a float64 is sure to hold
MOST_DECIMALS = 300  # ten to this power is still a finite float64
_INT64_DIGITS = 18  # all that an int64 is sure to hold
_MOST_GROUP_MARKS = 5  # in a number of `_INT64_DIGITS` digits
_LONGEST_WITH_UNIT = 40  # characters; a longer cell is prose, and slow to match


@dataclass(frozen=True)
class Words:
    """Non-empty cells that are not numbers: cell `cells[i]` has the text `texts[which[i]]`."""

    cells: np.ndarray
    which: np.ndarray
    texts: list[str]


@dataclass(frozen=True)
class Style:
    """How a column's numbers are written: their `most` and `least` decimals, unit and grouping."""

    most: int = UNROUNDED
    least: int = 0
    prefix: str = ""
    suffix: str = ""
    group: str = ""


def means_missing(word: str, among_words: bool = False) -> bool:
    """Whether a word marks a gap. Among other words, `none` or `M` may be a state like them."""
    if among_words or word.lower() in _NO_DATA:
        return word.lower() in _NO_DATA
    return word.lower() in _NO_NUMBER or word in ("M", "MM")  # but m and mm are units


def is_censored(word: str) -> bool:
    """Whether a word gives a limit in place of a value, as `<0.05` and `<LOD` do."""
    limit = re.fullmatch(_LIMIT + "(.+)", word)
    return bool(limit and (limit[1].isalpha() or is_misread_number(limit[1])))


def split_unit(word: str) -> tuple[str, str] | None:
    """What stands before and after the number in `$3`, `45%` or `50.0 °C`."""
    found = len(word) < _LONGEST_WITH_UNIT and _WITH_UNIT.fullmatch(word)
    # `12A` is more often a name, and `1.5E` an estimate; `1e5` is a number.
    if not found or not any(found.groups()) or re.fullmatch(r"[^\WCFKVWms]|[eE].*", found[2] or ""):
        return None
    return found[1] or "", found[2] or ""


def strip_unit(cells: pa.Array, unit: tuple[str, str] | None) -> pa.Array:
    if not unit:
        return cells
    prefix, suffix = (rf"[\s\p{{Zs}}]*{re.escape(side.strip())}[\s\p{{Zs}}]*" for side in unit)
    return pc.replace_substring_regex(cells, rf"^([<>≤≥=-]*){prefix}(.*\d){suffix}$", r"\1\2")


def group_mark(number: str, decimal: str | None) -> str:
    """The thousands separator in a number, or "" if it has none."""
    found = re.match(r"[-+−]?\d{1,3}([^\deE])\d{3}", number)
    return found[1] if found and found[1] != (decimal or ".") else ""


def parse_number(text: str, decimal: str | None = None) -> float:
    """One cell's number, or NaN. Digits may be grouped once the decimal mark is known."""
    text = unicodedata.normalize("NFKC", text).strip().replace("−", "-")
    if decimal == ",":
        text = text.translate(str.maketrans(",.", ".,"))
    if re.fullmatch(_GROUPED % (" '," if decimal else " '"), text):
        text = re.sub("[ ',]", "", text)
    return float(text) if re.fullmatch(_PLAIN, text) else math.nan


def is_misread_number(word: str) -> bool:
    """Whether a word would be a number with one decimal mark or the other."""
    return not all(math.isnan(parse_number(word, mark)) for mark in ".,")


def parse_numbers(cells: pa.Array, decimal: str | None) -> tuple[np.ndarray, Words]:
    """The numbers in an array of text, NaN where there is none, and the words found instead."""
    offsets, text = _bytes_of(cells)
    if decimal == ",":
        text = np.frombuffer(text.tobytes().translate(_SWAP_MARKS), np.uint8)
    filled = offsets[1:] > offsets[:-1]
    # Fast path: Arrow casts the cells that end in a digit. The rest are parsed one by one.
    plain = filled.copy()
    if len(text):
        plain &= text[offsets[1:] - 1] - np.uint8(ord("0")) < 10
    try:
        values = _cast(offsets, text, plain)
    except pa.ArrowInvalid:
        matches = pc.match_substring_regex(_strings(offsets, text, plain), f"^{_PLAIN}$")
        plain = matches.fill_null(False).to_numpy(zero_copy_only=False)
        values = _cast(offsets, text, plain)
    odd = np.flatnonzero(filled & ~plain)
    distinct, which = by_distinct(cells.take(odd))
    texts = [word.strip() for word in distinct.to_pylist()]
    values[odd] = np.array([parse_number(word, decimal) for word in texts])[which]
    worded = np.isnan(values[odd])
    return values, Words(odd[worded], which[worded], texts)


def decimals_of(cells: pa.Array, decimal: str | None) -> np.ndarray:
    """How many decimal places each of these numbers is written to."""
    point = pc.find_substring(cells, decimal or ".").to_numpy()
    places = np.where(point < 0, 0, pc.binary_length(cells).to_numpy() - point - 1)
    # Allow for exponents, if any byte is `e` or `E`: `| 32` makes ASCII lower case.
    if (_bytes_of(cells)[1] | 32 == ord("e")).any():
        parts = pc.extract_regex(cells, r"(?:[.,](?P<digits>\d*))?[eE]\+?(?P<power>-?\d{1,3})$")
        powered = parts.is_valid().to_numpy(zero_copy_only=False)
        parts = parts.drop_null()
        digits = pc.binary_length(parts.field("digits")).to_numpy()
        places[powered] = digits - parts.field("power").cast(pa.int32()).to_numpy()
    return places.clip(0, MOST_DECIMALS)


def useful_decimals(decimals: int, size: float) -> int:
    """`decimals`, less those that are only float noise in numbers of about this size."""
    return int(min(decimals, max(_MOST_DIGITS - math.floor(math.log10(size or 1)) - 1, 0)))


@np.errstate(over="ignore")
def format_numbers(
    values: np.ndarray, most: np.ndarray | int, least: np.ndarray | int, decimal: str | None
) -> pa.Array:
    """Each value to `most` decimals, with zeros at the end dropped down to `least`."""
    places = np.broadcast_to(most, values.shape).astype(np.int64)
    scaled = np.abs(values) * 10.0 ** places.clip(0, _INT64_DIGITS)
    # Digits are worked out as int64s. Values too long for that are formatted one by one.
    unwieldy = (places >= _INT64_DIGITS) | ~(scaled < 10.0**_INT64_DIGITS)
    digits = np.where(unwieldy, 0, np.rint(scaled)).astype(np.int64)
    places[unwieldy] = 0
    floor = np.broadcast_to(least, values.shape)
    trimming = np.flatnonzero(places > floor)
    while len(trimming := trimming[digits[trimming] % 10 == 0]):
        digits[trimming] //= 10
        places[trimming] -= 1
        trimming = trimming[places[trimming] > floor[trimming]]
    unit = 10**places
    whole, fraction = np.divmod(digits, unit)
    # A leading 1 keeps the fraction's zeros, and then gives its place to the decimal mark.
    tail = pc.binary_replace_slice(
        pa.array(unit + fraction).cast(pa.string()), 0, 1, decimal or "."
    )
    sign = pa.array(["", "-"]).take(((values < 0) & (digits > 0)).view(np.int8))
    text = pc.binary_join_element_wise(
        sign, pa.array(whole).cast(pa.string()), pc.if_else(places > 0, tail, ""), ""
    )
    if unwieldy.any():
        spelt = [f"{value:.15g}".replace(".", decimal or ".") for value in values[unwieldy]]
        text = pc.replace_with_mask(text, unwieldy, pa.array(spelt))
    return text


def dress(numbers: pa.Array, style: Style) -> pa.Array:
    """Add a column's unit and thousands separators to formatted numbers."""
    for _ in range(_MOST_GROUP_MARKS if style.group else 0):
        numbers = pc.replace_substring_regex(numbers, r"^(-?\d+)(\d{3})", rf"\1{style.group}\2")
    return pc.binary_join_element_wise(style.prefix, numbers, style.suffix, "")


def find_decimal_mark(cells: Iterable[tuple[int, str]], prefer_comma: bool = False) -> str | None:
    """The decimal mark, by a vote of the (line, cell) pairs that parse with only one mark.

    If every comma is ambiguous, as in `1,234`, this raises unless `prefer_comma` is set.
    """
    votes = {".": 0, ",": 0}
    unsure: dict[str, tuple[int, str]] = {}
    for line, text in cells:
        cell = text.strip().lstrip("<>≤≥= ")
        prefix, suffix = split_unit(cell) or ("", "")
        cell = cell.removeprefix(prefix).removesuffix(suffix)
        for mark in votes:
            if mark in cell and not math.isnan(parse_number(cell, mark)):
                if math.isnan(parse_number(cell, "," if mark == "." else ".")):
                    votes[mark] += 1
                else:
                    unsure.setdefault(mark, (line, cell))
    if any(votes.values()):
        return max(votes, key=votes.__getitem__)
    if "," not in unsure:
        return "." if unsure else None
    if prefer_comma:
        return ","
    line, cell = unsure[","]
    raise DataError(
        f"line {line}: the comma in {cell!r} may mark decimals or thousands; give ",
        Setting("decimal", ","),
        " for decimals or ",
        Setting("decimal", "."),
        " for thousands",
    )


def _bytes_of(cells: pa.Array) -> tuple[np.ndarray, np.ndarray]:
    """An Arrow string array's offsets and UTF-8 bytes, without a copy."""
    _, offsets, text = cells.buffers()
    return (
        np.frombuffer(offsets, np.int32, len(cells) + 1, 4 * cells.offset),
        np.frombuffer(text or b"", np.uint8),
    )


def _strings(offsets: np.ndarray, text: np.ndarray, valid: np.ndarray) -> pa.Array:
    buffers = np.packbits(valid, bitorder="little"), offsets, text
    return pa.Array.from_buffers(pa.string(), len(valid), [pa.py_buffer(b) for b in buffers])


def _cast(offsets: np.ndarray, text: np.ndarray, valid: np.ndarray) -> np.ndarray:
    numbers = _strings(offsets, text, valid).cast(pa.float64())
    return numbers.to_numpy(zero_copy_only=False, writable=True)
