"""The conditions on which a scheduled run fails, such as `vs_linear>1` or `temp:coverage<0.8`."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Protocol

from kerasimpute.core.panel import Panel
from kerasimpute.overrides.comparison import Comparison
from kerasimpute.tables.options import find_columns

FIGURES = ("vs_linear", "coverage", "filled", "longest_gap")


class Measured(Protocol):
    def figure(self, name: str, column: str | None = None) -> float: ...


@dataclass(frozen=True)
class Check:
    """A condition, checked against a table's columns and step."""

    rule: Comparison
    figure: str
    column: str | None
    limit: float

    @classmethod
    def of(cls, rule: Comparison, panel: Panel) -> Check:
        column, figure = rule.split(FIGURES)
        if column is not None:
            column = panel.columns[find_columns([column], panel.columns, "fail_if")[0]]
        is_length = figure == "longest_gap"
        return cls(
            rule, figure, column, rule.rows(rule.value, panel.step) if is_length else rule.number()
        )

    def on(self, result: Measured) -> Finding:
        value = result.figure(self.figure, self.column)
        # A figure that could not be measured is no pass.
        failed = math.isnan(value) or bool(self.rule.holds(value, self.limit))
        return Finding(str(self.rule.setting.value), None if math.isnan(value) else value, failed)


@dataclass(frozen=True)
class Finding:
    condition: str
    value: float | None
    failed: bool

    def __str__(self) -> str:
        measured = "could not be measured" if self.value is None else f"is {self.value:.4g}"
        return f"{self.condition} (it {measured})"


def parse_check(text: str) -> Comparison:
    rule = Comparison.parse(text, "fail_if", "'vs_linear>1' or 'temp:coverage<0.8'")
    _, figure = rule.split(FIGURES)
    if rule.run:
        raise rule.error("a condition has no run; leave out 'for over'")
    if figure == "longest_gap":
        rule.rows(rule.value, "PT1S")
    else:
        rule.number()
    return rule
