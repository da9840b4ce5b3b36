"""The errors a user can put right. Each message names the place and the cure."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Setting:
    """A setting that a message speaks of, by its Python keyword, with any value that it suggests.

    A value for one column is a dict of one item. Each interface spells it in its own way.
    """

    name: str
    value: object = field(default=None, hash=False)  # a dict has no hash

    def __str__(self) -> str:
        return f"{self.name}={'' if self.value is None else repr(self.value)}"


@dataclass(frozen=True, init=False)
class Message:
    """Words and the settings among them. `str` spells the settings as Python keywords."""

    parts: tuple[str | Setting, ...]

    def __init__(self, *parts: str | Setting | Message) -> None:
        nested = (part.parts if isinstance(part, Message) else (part,) for part in parts)
        object.__setattr__(self, "parts", sum(nested, ()))

    @property
    def settings(self) -> tuple[Setting, ...]:
        return tuple(part for part in self.parts if isinstance(part, Setting))

    def spelt(self, spell: Callable[[Setting], str]) -> str:
        return "".join(spell(part) if isinstance(part, Setting) else part for part in self.parts)

    def __str__(self) -> str:
        return self.spelt(str)


class KerasImputeError(Exception):
    """The base of every error that the command line prints without a traceback.

    It is raised with the parts of a `Message`:

        DataError("line 4 has -9999; if that marks a gap, give ", Setting("missing", "-9999"))
    """

    @property
    def message(self) -> Message:
        return Message(*self.args)

    def __str__(self) -> str:
        return str(self.message)


class DataError(KerasImputeError, ValueError):
    """A table or a setting is bad, ambiguous or beyond a limit."""


class UsageError(DataError):
    """Settings or paths do not go together, whatever the data holds."""


class ModelError(KerasImputeError, ValueError):
    """A model is damaged, foreign, too new, untrained or unable to be exported."""


class CheckError(KerasImputeError):
    """A run met a condition that it was told to fail on, so its output was not written."""


class MissingDependencyError(KerasImputeError, ImportError):
    """The job needs a package that is not installed."""
