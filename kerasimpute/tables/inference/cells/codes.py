"""Missing codes: the numbers and words that stand for a gap, and those that only may."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Sequence

import numpy as np

from kerasimpute.errors import DataError, Message, Setting
from kerasimpute.tables.inference.cells.numbers import means_missing, parse_number
from kerasimpute.tables.options import ReadOptions, find_columns


def _nines(*whole_digits: int) -> set[float]:
    return {float("9" * whole + "." + "9" * more) for whole in whole_digits for more in range(5)}


def _negated(codes: set[float]) -> set[float]:
    return {-code for code in codes}


FORMULA = "=formula"  # a workbook's cell whose formula gives no number; it is never written over
_HUGE = {1e20, 1e30, 1e35, 1e36, 1e38, 9.9e37, 9.91e37, 9.96921e36, 3.4028235e38}
ALWAYS = _negated(_nines(4, 5, 6, 7, 8)) | {math.inf, -math.inf}
LIKELY = _negated(_nines(3) | _HUGE | {6999, 7777, 7999, 8888, 32767, 32768})
LIKELY |= _nines(4, 5, 6, 7, 8) | _HUGE
POSSIBLE = _nines(2, 3) | _negated(_nines(2) | {200, 777, 888}) | {6999, 7999, 32767, 65535}


def spellings(codes: set[float]) -> np.ndarray:
    """The codes, sorted, and what they become in a column stored as float32."""
    with np.errstate(over="ignore"):
        narrow = [float(np.float32(code)) for code in codes if float(str(np.float32(code))) == code]
    return np.union1d(list(codes), narrow)


SUSPECTS = spellings(ALWAYS | LIKELY | POSSIBLE)
_ALWAYS, _LIKELY = set(spellings(ALWAYS)), set(spellings(LIKELY))


class Declared:
    """What `missing` and `real` say. A word about one column outranks one about all."""

    def __init__(self, options: ReadOptions, names: Sequence[str]) -> None:
        self._gap: dict[tuple[int | None, str | float], bool] = {(None, FORMULA): False}
        for option, entries in (("missing", options.missing), ("real", options.real)):
            for entry in map(str, entries):
                name, _, code = entry.rpartition("=")
                number = parse_number(code.replace(",", "."))
                keys = [code.strip().lower()] if math.isnan(number) else spellings({number})
                for column in find_columns([name], names, option) if name else [None]:
                    for key in keys:
                        gap = option == "missing"
                        if self._gap.setdefault((column, key), gap) != gap:
                            raise DataError(f"{entry} is both missing and real; choose one")
        self.numbers = np.array([key for _, key in self._gap if not isinstance(key, str)])

    def is_gap(self, column: int, code: str | float) -> bool | None:
        """Whether this marks a gap in the column, or None if that is not known."""
        key = code.lower() if isinstance(code, str) else code
        said = self._gap.get((column, key), self._gap.get((None, key)))
        usual = means_missing(code) if isinstance(code, str) else code in _ALWAYS
        return True if said is None and usual else said


class CodeJudge:
    """Decides, column by column, which of the numbers that look like codes are gaps."""

    def __init__(self, declared: Declared, names: Sequence[str], place: str) -> None:
        self._declared, self._names, self._place = declared, names, place
        self._doubts: dict[float, dict[int, tuple[int, int]]] = {}
        self._readings: dict[float, list[int]] = {}
        self._remarked: dict[float, list[str]] = {}

    def gaps(
        self, column: int, counts: Counter[float], firsts: dict[float, int], sample: np.ndarray
    ) -> list[float]:
        """The codes among `counts`, given where each first stands and a sample of the column."""
        others = sample[np.isfinite(sample) & ~np.isin(sample, list(counts))]
        gaps = []
        for code, count in counts.items():
            gap = self._declared.is_gap(column, code)
            if gap is None and code in SUSPECTS:
                near = others[np.abs(others - code) <= 0.05 * abs(code)]
                usual = code in _LIKELY and code < 0
                apart = not len(near) and (usual or _stands_apart(code, others))
                piled = count >= 5 and np.sum(sample == code) > 5 * _commonest(near)
                beyond = apart and code > others.max(initial=0)
                gap = (apart or piled) if usual else beyond and code in _LIKELY
                if not gap and apart and (count > 1 or code < 0 <= others.min(initial=0)):
                    self._doubts.setdefault(code, {})[column] = count, firsts[code]
                    continue
                if not gap and (apart or piled or usual):
                    self._remarked.setdefault(code, []).append(self._names[column])
            if gap:
                gaps.append(code)
            else:
                self._readings.setdefault(code, []).append(column)
        return gaps

    def conclude(self) -> list[Message]:
        """Stop if any code is in doubt; otherwise say which odd numbers pass as readings."""
        if self._doubts:
            raise DataError(self._doubt())
        return [
            Message(
                f"{spell_code(code)} in {listed(names)} is taken as a reading; ",
                "if it marks a gap, give ",
                Setting("missing", {names[0]: spell_code(code)}),
            )
            for code, names in self._remarked.items()
        ]

    def _doubt(self) -> Message:
        findings: list[str] = []
        cures: list[str | dict[str, str]] = []
        for code, columns in self._doubts.items():
            names = [self._names[column] for column in columns]
            counts, firsts = zip(*columns.values(), strict=True)
            times = f"{sum(counts):,} times" if sum(counts) > 1 else "once"
            findings.append(
                f"{spell_code(code)} stands {times} in {listed(names)} "
                f"(first at {self._place} {min(firsts)})"
            )
            text = spell_code(code)
            cures += [{name: text} for name in names] if code in self._readings else [text]
        return Message(
            f"{'; '.join(findings)}. That looks like a missing code, but could be real. "
            "For gaps give",
            *(part for cure in cures for part in (" ", Setting("missing", cure))),
            "; for readings give the same with ",
            Setting("real"),
        )


def spell_code(code: str | float) -> str:
    return code if isinstance(code, str) else f"{code:.8g}"


def listed(names: Sequence[str], most: int = 8) -> str:
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more


def _stands_apart(code: float, others: np.ndarray) -> bool:
    if not len(others) or code < 0 <= others.min():
        return True
    low, high = np.quantile(others, [0.005, 0.995], method="nearest")
    return not low < code < high and np.abs(others - code).min() > 0.25 * (high - low)


def _commonest(values: np.ndarray) -> int:
    return int(np.unique(values, return_counts=True)[1].max(initial=0))
