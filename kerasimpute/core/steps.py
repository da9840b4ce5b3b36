"""Time steps: `15min` as users type it, `PT15M` as models store it, and `15 minutes` to read."""

from __future__ import annotations

import math
import re
from dataclasses import dataclass
from typing import Literal

from kerasimpute.errors import DataError

SECOND = 1_000_000  # times are whole microseconds
MINUTE, HOUR, DAY, WEEK = 60 * SECOND, 3600 * SECOND, 86400 * SECOND, 7 * 86400 * SECOND
MEAN_MONTH = 2_629_746 * SECOND  # in the Gregorian calendar

_UNITS = {  # name: seconds or months, and the spellings that users and ISO 8601 have for it
    "year": (12, r"y|yrs?|years?", "P{}Y"),
    "month": (1, r"mo|months?", "P{}M"),
    "week": (604800, r"w|weeks?", None),
    "day": (86400, r"d|days?", "P{}D"),
    "hour": (3600, r"h|hrs?|hours?", "PT{}H"),
    "minute": (60, r"m|mins?|minutes?", "PT{}M"),
    "second": (1, r"s|secs?|seconds?", "PT{}S"),
    "millisecond": (0.001, r"ms|milliseconds?", None),
    "microsecond": (1e-6, r"[uµ]s|microseconds?", None),
    "nanosecond": (1e-9, r"ns|nanoseconds?", None),
}
_CALENDAR = ("year", "month")


@dataclass(frozen=True)
class Step:
    """A length of time: so many seconds, calendar months, or units of a plain number."""

    size: float
    unit: Literal["seconds", "months", "number"]

    @classmethod
    def parse(cls, text: str) -> Step:
        match = re.fullmatch(
            r"(PT?)?((?:\d+\.?\d*|\.\d+)(?:e-?\d\d?)?) *([a-zA-Zµ]*)", text.strip()
        )
        if match and float(match[2]) > 0:
            prefix, size, word = match[1] or "", float(match[2]), match[3]
            if not word:
                return cls(size, "number")
            for name, (length, spellings, iso) in _UNITS.items():
                typed = not prefix and word != "M" and re.fullmatch(spellings, word.lower())
                if typed or iso == prefix + "{}" + word:
                    return cls(size * length, "months" if name in _CALENDAR else "seconds")
        raise DataError(f"{text!r} is no length of time; write it like 90s, 15min, 3h, 2d or 1mo")

    @property
    def seconds(self) -> float:
        return self.size * MEAN_MONTH / SECOND if self.unit == "months" else self.size

    def matches(self, other: Step) -> bool:
        """Whether two steps are the same, but for a logger's drift."""
        return self.unit == other.unit and math.isclose(self.size, other.size, rel_tol=0.02)

    def iso(self) -> str:
        count, name = self._in_largest_unit()
        return str(_UNITS[name][2]).format(count) if name else count

    def typed(self) -> str:
        """As a user would type it."""
        count, name = self._in_largest_unit()
        return count + {"month": "mo", "minute": "min"}.get(name, name[:1])

    def __str__(self) -> str:
        count, name = self._in_largest_unit()
        return f"{count} {name}{'' if count == '1' else 's'}" if name else count

    def _in_largest_unit(self) -> tuple[str, str]:
        if self.unit == "number":
            return f"{self.size:.12g}", ""
        names = _CALENDAR if self.unit == "months" else ("day", "hour", "minute", "second")
        name = next((name for name in names if self.size % _UNITS[name][0] == 0), names[-1])
        return f"{self.size / _UNITS[name][0]:.9f}".rstrip("0").rstrip("."), name


def spell_step(step: str | None) -> str:
    """`PT10M` as `10 minutes`."""
    return "none" if step is None else str(Step.parse(step))


def rows_in(length: str | int, step: str | None) -> int:
    """How many whole rows fit in `3h` at a panel's step. A bare number is a count of rows."""
    if str(length).strip().isdecimal():
        return int(length)
    span = Step.parse(str(length))
    if span.unit == "number":
        raise DataError(f"{length!r} is neither a whole number of rows nor a time such as 3h")
    if step is None or Step.parse(step).unit == "number":
        raise DataError(f"{length!r} is a time, but the rows have no step in time; give it in rows")
    return math.floor(span.seconds / Step.parse(step).seconds + 1e-9)
