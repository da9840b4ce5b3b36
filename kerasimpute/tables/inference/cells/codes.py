"""Missing codes: decides which numbers and words, such as -9999 or `NA`, stand for a gap."""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto

import numpy as np

from kerasimpute.core.wording import listed
from kerasimpute.errors import DataError, Message, Setting
from kerasimpute.tables.inference.cells.numbers import is_censored, means_missing, parse_number
from kerasimpute.tables.options import ReadOptions, find_columns


def _nines(*whole_digits: int) -> set[float]:
    """99, 99.9, 99.99 and so on, for each of these numbers of digits before the point."""
    return {float("9" * whole + "." + "9" * more) for whole in whole_digits for more in range(5)}


def _negated(codes: set[float]) -> set[float]:
    return {-code for code in codes}


def _with_float32(codes: set[float]) -> set[float]:
    """The codes, and what they become in a column stored as float32."""
    with np.errstate(over="ignore"):
        return codes | {float(np.float32(c)) for c in codes if float(str(np.float32(c))) == c}


FORMULA = "=formula"  # a workbook's cell whose formula gives no number; it is never overwritten
HUGE = 1e30  # any number this large may be a code, as NetCDF's default of 9.97e36 is
# Runs of nines, round powers of ten, and the limits of 32-bit integers.
_LARGE = _nines(4, 5, 6, 7, 8, 9) | {1e15, 1e20, 1e30, 9.99e8, 2**31 - 1, 2**31, 2**32 - 1}
# Three tiers, from the codes that need the least evidence to those that need the most.
_ALWAYS = _with_float32(_negated(_nines(4, 5, 6, 7, 8)))
_LIKELY = _with_float32(
    _LARGE | _negated(_LARGE | _nines(3) | {6999, 7777, 7999, 8888, 32767, 32768})
)
_POSSIBLE = _with_float32(
    _nines(2, 3) | _negated(_nines(2) | {200, 777, 888}) | {6999, 7999, 32767, 65535}
)
_NO_DIRECTION = {777, 888, 990, 997, 998, 999}  # in wind directions: a variable wind, or a calm
SUSPECTS = _LIKELY | _POSSIBLE | _NO_DIRECTION

_NEAR_SHARE = 0.05  # readings this near a code, relative to it, show that it could be real
_PILE = 5  # a value this many times commoner than any neighbour is a spike in the histogram
_TAIL_SHARE = 0.005  # trimmed from each end, so that a few outliers do not stretch the range
_APART_RANGES = 0.25  # a code this many ranges from every reading is not just the column's tail
_NEGATIVE_FACTOR = 3  # a negative code this many times the lowest reading is no reading
# A positive code needs a wider margin, since floods and surges do reach far above the rest.
_POSITIVE_FACTOR = 5  # times the highest reading
_POSITIVE_RANGES = 20  # and this many ranges from the nearest


class Verdict(Enum):
    """What a number that looks like a missing code is taken to be."""

    GAP = auto()
    DOUBT = auto()  # either: the user is asked
    ODD = auto()  # a reading, with a note to the user
    READING = auto()


@dataclass
class Marks:
    """How often each word or number occurs in one column, and the row where it first does."""

    counts: Counter = field(default_factory=Counter)
    firsts: dict = field(default_factory=dict)

    def add(self, mark: str | float, count: int, place: int) -> None:
        self.counts[mark] += int(count)
        self.firsts.setdefault(mark, int(place))


class Declared:
    """The codes in the `missing` and `real` options. A column's own entry beats a general one."""

    def __init__(self, options: ReadOptions, names: Sequence[str]) -> None:
        self._gap: dict[tuple[int | None, str | float], bool] = {(None, FORMULA): False}
        self._limits: dict[tuple[int | None, str], str] = {}
        for setting, gap in (("missing", True), ("real", False)):
            for entry in map(str, getattr(options, setting)):
                name, _, code = entry.rpartition("=")
                code, limit = code.strip().lower(), ""
                if not gap and (both := re.fullmatch(r"([^<>]+)([<>][-+.,\d ]+)", code)):
                    code, limit = both[1].strip(), both[2].replace(",", ".")
                number = parse_number(code.replace(",", "."))
                for column in find_columns([name], names, setting) if name else [None]:
                    self._limits[column, code] = limit
                    for key in [code] if math.isnan(number) else _with_float32({number}):
                        if self._gap.setdefault((column, key), gap) != gap:
                            raise DataError(f"{entry} is both missing and real; choose one")
        self.numbers = {key for _, key in self._gap if not isinstance(key, str)}

    def said(self, column: int, code: str | float) -> bool | None:
        """Whether this was declared a gap in the column, or None if it was not declared."""
        key = code.lower() if isinstance(code, str) else code
        return self._gap.get((column, key), self._gap.get((None, key)))

    def is_gap(self, column: int, word: str | float, among_words: bool = False) -> bool | None:
        """Whether this marks a gap in the column, or None if that is not known."""
        if (said := self.said(column, word)) is not None:
            return said
        if not isinstance(word, str):
            return word in _ALWAYS or None
        return True if means_missing(word, among_words) else False if is_censored(word) else None

    def limit(self, column: int, word: str) -> str:
        """The detection limit declared for a word: `<40` for `Low`, given `Low<40`."""
        return self._limits.get((column, word.lower())) or self._limits.get(
            (None, word.lower()), ""
        )


class CodeJudge:
    """Decides, column by column, which of the numbers that look like codes are gaps."""

    def __init__(
        self, declared: Declared, names: Sequence[str], where: Callable[[int], str]
    ) -> None:
        self._declared, self._names, self._where = declared, names, where
        self._doubts: dict[float, dict[str, tuple[int, int]]] = {}
        self._readings: set[float] = set()
        self._odd: dict[float, list[str]] = {}

    def codes(self, column: int, marks: Marks, sample: np.ndarray, ask: bool) -> dict[float, bool]:
        """The `marks` that are not readings: True for a gap, False for a cell to leave as it is.

        With `ask`, an ambiguous code makes `conclude` raise. Without it, as for a column that is
        never written, such a code is a gap.
        """
        others = sample[np.isfinite(sample) & ~np.isin(sample, list(marks.counts))]
        # Readings from 0 to over 180, and none over 360, are taken for compass directions.
        is_angle = len(others) and others.min() >= 0 and 180 < others.max() <= 360
        codes, name = {}, self._names[column]
        for code, count in marks.counts.items():
            no_direction = is_angle and code in _NO_DIRECTION
            if (said := self._declared.said(column, code)) is not None:
                verdict = Verdict.GAP if said else Verdict.READING
            else:
                verdict = Verdict.DOUBT if no_direction else _guess(code, count, others, sample)
            if verdict is Verdict.DOUBT and ask:
                self._doubts.setdefault(code, {})[name] = count, marks.firsts[code]
            elif verdict in (Verdict.GAP, Verdict.DOUBT):
                codes[code] = True
            else:
                self._readings.add(code)
                codes |= {code: False} if no_direction else {}
                if verdict is Verdict.ODD:
                    self._odd.setdefault(code, []).append(name)
        return codes

    def conclude(self) -> list[Message]:
        """Raise if any code is ambiguous; otherwise give notes on odd numbers kept as readings."""
        findings, cures = [], []
        for code, columns in self._doubts.items():
            counts, firsts = zip(*columns.values(), strict=True)
            times = f"{sum(counts):,} times" if sum(counts) > 1 else "once"
            findings.append(
                f"{spell_code(code)} stands {times} in {listed([*columns])} "
                f"(first at {self._where(min(firsts))})"
            )
            scopes = [f"{name}=" for name in columns] if code in self._readings else [""]
            cures += [scope + spell_code(code) for scope in scopes]
        if cures:
            cure = cures if len(cures) > 1 else cures[0]
            raise DataError(
                f"{'; '.join(findings)}. That looks like a missing code, but could be real. ",
                *("To fill it give ", Setting("missing", cure)),
                *("; to keep it give ", Setting("real", cure)),
            )
        return [
            Message(
                f"{spell_code(code)} in {listed(names)} is taken as a reading; ",
                *("if it marks a gap, give ", Setting("missing", {names[0]: spell_code(code)})),
            )
            for code, names in self._odd.items()
        ]


def spell_code(code: float) -> str:
    """The shortest of three spellings that `missing` would read back as this code."""
    return min((f"{code:.8g}", f"{code:.15g}", repr(code)), key=lambda text: _differs(text, code))


def _differs(text: str, code: float) -> bool:
    return code not in _with_float32({float(text)})


def _guess(code: float, count: int, others: np.ndarray, sample: np.ndarray) -> Verdict:
    """Judge a number that occurs `count` times. It is a gap only if it cannot be a reading.

    `sample` is a sample of its column, and `others` the part of that with no possible code.
    """
    if math.isinf(code):
        return Verdict.GAP
    if code in _NO_DIRECTION and code not in _POSSIBLE:
        return Verdict.READING
    near = others[np.abs(others - code) <= _NEAR_SHARE * abs(code)]
    commonest = np.unique(near, return_counts=True)[1].max(initial=0)
    piled = count >= _PILE and np.sum(sample == code) > _PILE * commonest
    if code in _ALWAYS:
        return Verdict.DOUBT if len(near) and not piled else Verdict.GAP

    tail = round(_TAIL_SHARE * (len(others) - 1))
    low, high = np.sort(others)[[tail, -1 - tail]] if len(others) else (0, 0)
    distance = np.abs(others - code).min(initial=np.inf)
    only_negative = code < 0 <= others.min(initial=0)
    outside = not low < code < high and distance > _APART_RANGES * (high - low)
    apart = not len(near) and (only_negative or outside)

    only_value = (sample[np.isfinite(sample)] == code).all()
    if code in _LIKELY or (abs(code) >= HUGE and (len(others) or only_value)):
        extreme = (others * np.sign(code)).max(initial=0)  # on the code's side of zero
        if code < 0 and (piled or -code > _NEGATIVE_FACTOR * extreme):
            return Verdict.GAP
        if code > _POSITIVE_FACTOR * extreme and distance > _POSITIVE_RANGES * (high - low):
            return Verdict.GAP
        if apart or (code < 0 and not len(near)):
            return Verdict.DOUBT
        return Verdict.ODD if piled or code < 0 else Verdict.READING
    if code in _POSSIBLE and apart and (count > 1 or only_negative):
        return Verdict.DOUBT
    return Verdict.ODD if code in _POSSIBLE and (apart or piled) else Verdict.READING
