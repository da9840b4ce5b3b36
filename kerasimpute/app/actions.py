"""The changes that the page can ask for. Each takes the choices so far, and gives the next."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from kerasimpute.app.choices import Choices, Exclusion
from kerasimpute.app.fields import FIELDS, changed, cured
from kerasimpute.core.wording import counted
from kerasimpute.errors import UsageError


def set_settings(choices: Choices, settings: dict[str, Any]) -> Choices:
    found = changed(choices.settings, settings)
    label = ", ".join(FIELDS[name].label.lower() for name in settings)
    return replace(choices, label=f"Change {label}", settings=found)


def cure(choices: Choices, name: str, value: Any) -> Choices:
    found = cured(choices.settings, name, value)
    return replace(choices, label=f"Change {FIELDS[name].label.lower()}", settings=found)


def fill(choices: Choices) -> Choices:
    return replace(choices, label="Fill", fills=True)


def exclude(choices: Choices, periods: list[dict[str, str]]) -> Choices:
    added = [_exclusion(period) for period in periods]
    exclusions = tuple(dict.fromkeys([*choices.exclusions, *added]))
    return replace(choices, label=f"Refill {counted(len(added), 'period')}", exclusions=exclusions)


def restore(choices: Choices, period: dict[str, str]) -> Choices:
    exclusions = tuple(one for one in choices.exclusions if one != _exclusion(period))
    return replace(choices, label="Restore readings", exclusions=exclusions)


def keep(choices: Choices, id: str) -> Choices:
    """Keep a run of suspect readings, or take that back."""
    return replace(choices, label="Keep a reading", kept=choices.kept ^ {str(id)})


def remove_driver(choices: Choices, name: str) -> Choices:
    drivers = tuple(path for path in choices.drivers if path.name != name)
    return replace(choices, label="Remove drivers", drivers=drivers)


def _exclusion(period: dict[str, str]) -> Exclusion:
    if not all(isinstance(text, str) for text in period.values()):
        raise UsageError("a period's column, start, end, reason and series are text")
    # One line each, so that the log stays a plain table.
    reason = " ".join(period["reason"].split()).encode(errors="replace").decode()
    return Exclusion(**period | {"reason": reason})


ACTIONS: dict[str, Callable[..., Choices]] = {
    "set": set_settings,
    "cure": cure,
    "fill": fill,
    "exclude": exclude,
    "restore": restore,
    "keep": keep,
    "remove-driver": remove_driver,
}
