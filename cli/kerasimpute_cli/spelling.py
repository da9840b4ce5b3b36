"""The library's messages, with their settings spelt as options."""

from __future__ import annotations

import shlex
from collections.abc import Mapping

from kerasimpute.errors import Message, Setting

# Where an option is not named as its Python keyword is.
_OPTIONS = {
    "edges": "--no-edges",
    "kinds": "--kind",
    "others": "--with",
    "output": "-o",
    "relations": "--relation",
}


def arguments(setting: Setting) -> list[str]:
    """The command-line arguments that give this setting."""
    option = _OPTIONS.get(setting.name, "--" + setting.name.replace("_", "-"))
    value = setting.value
    if value is None or isinstance(value, bool):
        return [option]
    if isinstance(value, Mapping):
        values = [f"{column}={_entry(entry)}" for column, entry in value.items()]
    else:
        values = list(map(str, value if isinstance(value, list | tuple) else [value]))
    return [argument for one in values for argument in (option, one)]


def worded(message: Message | str) -> str:
    return Message(message).spelt(lambda setting: shlex.join(arguments(setting)))


def _entry(entry: object) -> str:
    if isinstance(entry, tuple):  # bounds
        return ":".join("" if end is None else f"{end:g}" for end in entry)
    return str(entry)
