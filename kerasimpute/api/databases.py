"""Turns a job's data, and the names of its other tables, into addresses in a database."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from kerasimpute.api.settings import Settings
from kerasimpute.core.urls import is_url
from kerasimpute.errors import Setting, UsageError
from kerasimpute.tables.database.address import Database, TableAddress, is_database
from kerasimpute.tables.files import SUFFIXES
from kerasimpute.tables.opening import paths_in

_NEEDS_DATABASE = " needs a database as the data: a URL, or a SQLite file"


def names_database(data: Any) -> bool:
    return any(map(is_database, paths_in(data)))


def source_of(data: Any, settings: Settings) -> Any:
    """The address of the rows to read if `data` is a database, and otherwise `data` itself."""
    if not names_database(data):
        for name in ("table", "query"):
            if getattr(settings, name) is not None:
                raise UsageError(Setting(name), _NEEDS_DATABASE)
        return data
    location, *others = paths_in(data)
    if others:
        raise UsageError(
            "a database does not go with other data; join tables with ", Setting("query")
        )
    if settings.table is not None and settings.query is not None:
        raise UsageError(
            Setting("table"), " does not go with ", Setting("query"), "; leave one out"
        )
    return TableAddress(Database(location), settings.table, settings.query)


def target_of(source: Any, output: Any, into: str | None) -> Any:
    """Where to write: the `output`, or the address of the table `into` in the source's database."""
    refuse_urls(output=output, into=into)
    if into is None:
        return output
    if output is not None:
        raise UsageError(
            Setting("output"), " does not go with ", Setting("into"), "; leave one out"
        )
    if not isinstance(source, TableAddress):
        raise UsageError(Setting("into"), _NEEDS_DATABASE)
    if not into.strip():
        raise UsageError(Setting("into"), " needs the name of a table")
    return TableAddress(source.database, into)


def previous_of(source: Any, previous: Any) -> Any:
    """The previous output, as an address if it is a table of the source's database."""
    is_table = isinstance(source, TableAddress) and is_table_name(previous)
    return TableAddress(source.database, str(previous)) if is_table else previous


def is_table_name(name: Any) -> bool:
    """A file is told from `schema.table` by a format's suffix, or by being there."""
    if not isinstance(name, str | Path):
        return False
    suffix = Path(name).suffix.lower()
    return not suffix or not (suffix in SUFFIXES or Path(name).is_file())


def refuse_urls(**settings: Any) -> None:
    """A URL taken for a name would be shown in messages, with its password."""
    for name, value in settings.items():
        if any(map(is_url, paths_in(value))):
            raise UsageError(
                Setting(name),
                " takes no URL; only the data can be a database, which is written with ",
                Setting("into", "filled"),
            )
