"""Comparisons as users write them, such as `LE:LE_qc>=2`. They are parsed, and never evaluated."""

from __future__ import annotations

import operator
import re
from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any

from kerasimpute.core.steps import rows_in
from kerasimpute.errors import DataError, Message, Setting, UsageError

OPERATORS: dict[str, Callable[[Any, Any], Any]] = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "=": operator.eq,
    "==": operator.eq,
    "!=": operator.ne,
}
# The last operator is the comparison's, since a column's name may hold one.
_FORM = re.compile(
    r"(?P<left>.*[^<>=!\s])\s*(?P<operator>[<>=!]=|[<>=])\s*(?P<value>[^<>=!]+?)"
    r"(?:\s+for\s+over\s+(?P<run>[^<>=!]+))?"
)


@dataclass(frozen=True)
class Comparison:
    """`[COLUMN:]SUBJECT OPERATOR VALUE [for over RUN]`, as given to the `setting`."""

    setting: Setting
    left: str
    operator: str
    value: str
    run: str | None

    @classmethod
    def parse(cls, text: str, setting: str, example: str) -> Comparison:
        given = Setting(setting, text)
        if not (found := _FORM.fullmatch(text.strip())):
            raise UsageError(given, f" is no comparison; write it like {example}")
        comparison = cls(given, *found.group("left", "operator", "value", "run"))
        if comparison.run:
            comparison.rows(comparison.run, "PT1S")  # any step in time will do to try its spelling
        return comparison

    def holds(self, subject: Any, value: Any) -> Any:
        return OPERATORS[self.operator](subject, value)

    def split(self, subjects: Collection[str]) -> tuple[str | None, str]:
        """What stands before the colon, if anything, and the subject. Names may hold colons."""
        if self.left in subjects:
            return None, self.left
        for colon in re.finditer(":", self.left):
            if (subject := self.left[colon.end() :].strip()) in subjects:
                return self.left[: colon.start()].strip(), subject
        unknown = self.left.rpartition(":")[2].strip()
        raise self.error(f"there is no {unknown!r}; choose from {', '.join([*subjects][:12])}")

    def number(self) -> float:
        """The value as a number; `5%` is 0.05."""
        try:
            return float(self.value.removesuffix("%")) / (100 if self.value.endswith("%") else 1)
        except ValueError:
            raise self.error(f"{self.value!r} is no number; write one like 2 or 0.5") from None

    def rows(self, length: str, step: str | None) -> int:
        try:
            return rows_in(length, step)
        except DataError as error:
            raise self.error(error.message) from None

    def error(self, cause: str | Message) -> UsageError:
        return UsageError(self.setting, ": ", cause)
