"""Opening whatever holds a table, and resampling and joining it as the options say."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

from kerasimpute.errors import DataError, Setting
from kerasimpute.tables.database.address import TableAddress, is_database
from kerasimpute.tables.database.table import DatabaseTable
from kerasimpute.tables.files import FileTable, PathName
from kerasimpute.tables.folders import FolderTable
from kerasimpute.tables.layouts.resampling import JoinedTable
from kerasimpute.tables.layouts.several import blaming
from kerasimpute.tables.memory import FrameTable
from kerasimpute.tables.options import ReadOptions
from kerasimpute.tables.resampled import ResampledTable

_DRIVERS_SETTINGS = ("missing", "real", "timezone", "series", "query")


def read_table(
    data: Any,
    options: ReadOptions | None = None,
    model_columns: Sequence[str] = (),
    model_step: str | None = None,
) -> Any:
    """A `FileTable` for a path, a folder, a list of paths, a pipe or a `TableAddress`, and
    otherwise a `FrameTable`.

    With a model's columns and step, the panel has just those columns, and another step is refused.
    """
    options = options or ReadOptions()
    prefixes = [f"with{at + 1 if at else ''}." for at in range(len(options.others))]
    own = [name for name in model_columns if not name.startswith(tuple(prefixes))]
    if options.resample:
        if options.step:
            raise DataError(
                Setting("step"), " does not go with ", Setting("resample"), "; leave it out"
            )
        table = _open(data, replace(options, step="none", start=None, end=None), own, None)
        table = ResampledTable(table, options, own, model_step)
    else:
        table = _open(data, options, own, model_step)
    others = {}
    for prefix, other in zip(prefixes, options.others, strict=True):
        theirs = [name.removeprefix(prefix) for name in model_columns if name.startswith(prefix)]
        if model_columns and not theirs:
            raise DataError(
                "the model was trained without this table; train it ", Setting("others")
            )
        with blaming(str(other) if isinstance(other, str | PathLike) else "the other table"):
            try:
                series = table.description.series
                others[prefix] = _open_drivers(other, options, prefix, theirs, series)
            except DataError as error:
                raise _with_cure_for_drivers(error) from None
    if others:
        table.wraps(JoinedTable(table.inner, others, options))
    return table


def paths_in(data: Any) -> list[PathName]:
    """The paths, if `data` is one or a list of them."""
    paths = list(data) if isinstance(data, list | tuple) else [data]
    return paths if all(isinstance(path, str | PathLike) for path in paths) else []


def _open(data: Any, options: ReadOptions, columns: Sequence[str], step: str | None) -> Any:
    if isinstance(data, TableAddress):
        return DatabaseTable(data, options, columns, step)
    paths = paths_in(data)
    if any(map(is_database, paths)):
        raise DataError("only the data can be a database; join its tables with ", Setting("query"))
    if len(paths) > 1 or any(Path(path).is_dir() for path in paths):
        return FolderTable(paths, options, columns, step)
    is_file = paths or hasattr(data, "readinto")
    return (FileTable if is_file else FrameTable)((paths or [data])[0], options, columns, step)


def _open_drivers(
    data: Any, options: ReadOptions, prefix: str, columns: Sequence[str], series: str | None
) -> Any:
    """Open a table of drivers.

    Of the main table's options, it takes only the time zone, the series, and the missing codes
    that name no column.
    """

    def own(entries: Sequence[str]) -> tuple[str, ...]:
        return tuple(entry for entry in entries if "=" not in entry)

    labels = {
        name: options.labels[prefix + name] for name in columns if prefix + name in options.labels
    }
    reading = ReadOptions(
        missing=own(options.missing), real=own(options.real), timezone=options.timezone, step="none"
    )
    # Any `resample` makes the reader look for a log of changes, whose readings must be held.
    reading = replace(reading, resample="any", labels=labels, drivers=tuple(columns))
    if series:
        try:
            return _open(data, replace(reading, series=options.series, pooled=True), columns, None)
        except DataError as error:
            if error.message.parts[0] != Setting("series"):
                raise
    # A table without the column of ids serves every series.
    return _open(data, reading, columns, None)


def _with_cure_for_drivers(error: DataError) -> DataError:
    """The error, without any advice to give a setting that reaches only the main table."""
    if all(setting.name in _DRIVERS_SETTINGS for setting in error.message.settings):
        return error
    words = error.message.spelt(lambda setting: "\0")
    cause = re.split(r"[;.] [^;.]*\0", words)[0].replace("\0", "a setting")
    return DataError(
        f"{cause}. The settings for reading apply only to the main table, so save this one as a "
        "plain table, with a line of names and ISO 8601 times"
    )
