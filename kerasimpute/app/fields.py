"""The settings that the page may give. None of them can name a file or an address."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal
from zoneinfo import available_timezones

from kerasimpute.api.settings import as_names
from kerasimpute.errors import Message, Setting, UsageError
from kerasimpute.methods.registry import BASELINES, DEFAULT_METHOD


@dataclass(frozen=True)
class Field:
    """A setting as the page shows it.

    Attributes:
        group: The form that holds it, if any.
        suggests: Whether the table's column names are offered for it.
    """

    label: str
    type: Literal["text", "list", "whole", "number", "switch", "by column"]
    group: str = ""
    hint: str = ""
    suggests: bool = False
    options: tuple[str, ...] = ()


FIELDS = {
    "time": Field("Time column", "list", "Time", "its name, or none", suggests=True),
    "step": Field("Step", "text", "Time", "like 15min, or none"),
    "time_format": Field("Time format", "text", "Time", "like %d/%m/%Y %H:%M"),
    "timezone": Field("Time zone", "text", "Time", "like Europe/Berlin"),
    "resample": Field("Resample to", "text", "Time", "like 15min"),
    "start": Field("Pad back to", "text", "Time", "like 2024-01-01"),
    "end": Field("Pad up to", "text", "Time", "like 2024-12-31"),
    "series": Field("Series column", "list", "Columns", "the id, or none", suggests=True),
    "columns": Field("Fill only", "list", "Columns", "like flow, level", suggests=True),
    "ignore": Field("Leave unread", "list", "Columns", "like flow, level", suggests=True),
    "tag": Field("Tag column", "list", "Columns", "in long form, or none", suggests=True),
    "value": Field("Value column", "text", "Columns", "in long form", suggests=True),
    "hold": Field("Logged on change", "list", "Columns", "names, all or none", suggests=True),
    "circular": Field("Angles", "list", "Columns", "columns in degrees", suggests=True),
    "missing": Field("Codes for a gap", "list", "Readings", "like -9999, rain=99"),
    "real": Field("Codes that are readings", "list", "Readings", "like 999"),
    "bounds": Field("Bounds", "by column", "Readings", "like humidity=0:100, rain=0:"),
    "relations": Field("Relations", "list", "Readings", "like dew<=temp, or none"),
    "reject": Field("Refill where", "list", "Readings", "like LE:LE_qc>=2"),
    "fill": Field("Fill with", "by column", "Readings", "like units=0, valve=last"),
    "delimiter": Field("Delimiter", "text", "File", "like ;"),
    "decimal": Field("Decimal mark", "text", "File", "as the file shows", options=(".", ",")),
    "encoding": Field("Encoding", "text", "File", "like cp1252"),
    "header_row": Field("Line of names", "whole", "File", "0 if there is none"),
    "skip_rows": Field("Lines to skip", "whole", "File"),
    "sheet": Field("Sheet", "text", "File"),
    "kinds": Field("Kind", "by column"),
    "method": Field("Method", "text", "Readings", DEFAULT_METHOD, options=tuple(BASELINES)),
    "max_gap": Field("Longest gap", "text"),
    "edges": Field("Fill the edges", "switch"),
    "every_blank": Field("Fill every blank", "switch"),
    "clean": Field("Refill all suspect readings", "switch"),
    "flags": Field("Mark the fills", "switch"),
    "reasons": Field("Give reasons", "switch"),
    "interval": Field("Interval", "number"),
}
_TIME_CODES = {"%d": "DD", "%m": "MM", "%y": "YY", "%Y": "YYYY", "%H": "hh", "%M": "mm", "%S": "ss"}
# A cure adds to these. For any other list, it stands in place of what was given.
_GROWING = ("missing", "real", "ignore", "relations", "circular")


def changed(settings: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """The settings with these changes, each checked. None takes a setting back."""
    for name, value in changes.items():
        if name not in FIELDS:
            raise UsageError(f"{name!r} is no setting that this page can give")
        if value is not None and not _is_valid(name, value):
            raise UsageError(f"{FIELDS[name].label} cannot be {value!r}")
    merged = {**settings, **changes}
    return {name: value for name, value in merged.items() if value not in (None, "", [], {})}


def cured(settings: Mapping[str, Any], name: str, value: Any) -> dict[str, Any]:
    """The settings with one that a message suggested, as `message_json` spelt it."""
    settings, earlier = dict(settings), settings.get(name)
    changed({}, {name: value})
    if isinstance(earlier, dict) and value:
        value = earlier | value
    elif earlier and name in _GROWING and value:
        value = list(dict.fromkeys(earlier + value))
    return changed(settings, {name: value})


def message_json(message: Message) -> dict[str, Any]:
    """Its `text`, and its `cures`. One with no `value` is for the user to fill in."""
    cures = [
        {"name": one.name, "value": _plain(one), "label": _label(one)}
        for one in message.settings
        if one.name in FIELDS
    ]
    unique = list({cure["label"]: cure for cure in cures}.values())
    return {"text": worded(message).strip(), "cures": unique}


def worded(message: Message) -> str:
    return message.spelt(lambda setting: f"“{_label(setting)}”")


def _label(setting: Setting) -> str:
    name, value = setting.name, setting.value
    label = FIELDS[name].label if name in FIELDS else name.replace("_", " ").capitalize()
    if value is None or value is True:
        return label
    if name == "time_format":  # few who do not code can read `%d.%m.%y`
        value = re.sub("%.", lambda code: _TIME_CODES.get(code[0], code[0]), str(value))
    return f"{label}: {'no' if value is False else ', '.join(_entries(value))}"


def _entries(value: object) -> list[str]:
    if isinstance(value, Mapping):
        return [f"{column}={entry}" for column, entry in value.items()]
    return list(as_names(value))


def _plain(setting: Setting) -> Any:
    """A suggested value, in its field's type."""
    value, type = setting.value, FIELDS[setting.name].type
    if value is None or type in ("switch", "number"):
        return value
    if type == "by column" and isinstance(value, Mapping):
        return {str(column): str(entry) for column, entry in value.items()}
    if type == "list":
        return _entries(value)
    return int(str(value)) if type == "whole" else str(value)


def _is_valid(name: str, value: Any) -> bool:
    field = FIELDS[name]
    if field.options:
        return value in field.options
    if name == "timezone" and isinstance(value, str) and ("/" in value or "\\" in value):
        return value in available_timezones()  # zones are looked up as files
    match field.type:
        case "list":
            return isinstance(value, list) and all(isinstance(one, str) for one in value)
        case "by column":
            return isinstance(value, dict) and all(isinstance(one, str) for one in value.values())
        case "whole":
            return type(value) is int and value >= 0
        case other:
            return type(value) is {"text": str, "number": float, "switch": bool}[other]
