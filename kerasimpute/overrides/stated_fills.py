"""A constant or a simple fill that the owner chose for one column."""

from __future__ import annotations

import math
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from operator import itemgetter
from typing import Any

import numpy as np

from kerasimpute.core.outcomes import Outcome
from kerasimpute.core.panel import Fills, Panel
from kerasimpute.core.rows import new_rows, slices
from kerasimpute.core.rules import Rules
from kerasimpute.errors import Setting, UsageError
from kerasimpute.methods.filling import FilledPanel
from kerasimpute.methods.fitting import learn
from kerasimpute.tables.options import find_columns

SIMPLE_FILLS = {"last": Outcome.LAST_READING, "linear": Outcome.STRAIGHT_LINE}
NO_FILL = "none"


def blank_fills(panel: Panel, rules: Rules) -> Fills:
    """Room for the fills that overrule the method's. Its outcomes are 0 where there is none."""
    shape = len(panel.values), len(panel.columns)
    lower, upper = (new_rows(*shape) if rules.interval else None for _ in range(2))
    return Fills(new_rows(*shape), lower, upper, outcomes=new_rows(*shape, np.int8))


def parse_choices(
    panel: Panel, given: Mapping[Any, object], rules: Rules
) -> dict[int, float | str]:
    """By the column's place: a constant as the panel holds it, a simple fill, or `none`."""
    choices: dict[int, float | str] = {}
    for names, choice in given.items():
        for column in find_columns([str(names)], panel.columns, "fill"):
            choices[column] = _choice(panel, panel.columns[column], str(choice), rules)
    return choices


def _choice(panel: Panel, name: str, text: str, rules: Rules) -> float | str:
    given, words = Setting("fill", {name: text}), panel.labels.get(name, ())
    if name in panel.context:
        raise UsageError(given, f": {name} is not among the columns to fill; leave it out")
    if text in (*SIMPLE_FILLS, NO_FILL):
        return text
    if text in words:
        return float(words.index(text))
    value = math.nan
    with suppress(ValueError):
        value = float(text)
    if words or not math.isfinite(value):
        constant = f"one of {', '.join(words)}" if words else "a number"
        raise UsageError(given, f" is no fill; give {constant}, or last, linear or none")
    low, high = rules.stated_bounds(name)
    if not low <= value <= high:
        raise UsageError(given, " lies outside its ", Setting("bounds"), "; change one")
    return value


def add_stated_fills(
    given: Fills, panel: Panel, choices: Mapping[int, float | str], rules: Rules
) -> None:
    """Write the choices for a judged panel into `given`."""
    simple = {
        method: FilledPanel(panel, learn(panel, method, rules), replace(rules, every_blank=True))
        for method in SIMPLE_FILLS.keys() & choices.values()
    }
    for rows in slices(len(panel.values), len(panel.columns)):
        part = given.map(itemgetter(rows)).arrays
        found = {name: one.fills.map(itemgetter(rows)).arrays for name, one in simple.items()}
        for column, choice in choices.items():
            if choice == NO_FILL:
                part["outcomes"][:, column] = Outcome.USER_CHOICE
            elif isinstance(choice, str):
                for name, array in part.items():
                    array[:, column] = found[choice][name][:, column]
                outcomes = part["outcomes"][:, column]
                outcomes[outcomes > 0] = SIMPLE_FILLS[choice]
            else:
                for name, array in part.items():
                    array[:, column] = Outcome.USER_VALUE if name == "outcomes" else choice
        for name, array in part.items():
            given.arrays[name][rows] = array
