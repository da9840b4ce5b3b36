"""The settings that say how to read a table. Each is one option on the command line."""

from __future__ import annotations

import difflib
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from kerasimpute.errors import DataError, Setting

_COLUMNS_SUGGESTED = 12  # when no name is close; more would bury the message


@dataclass(frozen=True)
class ReadOptions:
    """How to read a table. Whatever is left out is worked out from the table itself.

    Attributes:
        time: The column or columns that hold the time.
        series: The column that tells the series apart.
        columns: The columns to fill. The other readings still inform the fills.
        ignore: The columns to leave out.
        kinds: Columns' kinds. A `flag` is copied unchanged, and any other kind is a reading.
        circular: The columns that are angles in degrees.
        bounds: The bounds of columns. Only their names matter here.
        missing: `CODE` or `COLUMN=CODE`: a number or word that marks a gap.
        real: `CODE` or `COLUMN=CODE`: a number or word that is no gap, whatever it looks like.
        timezone: The zone of local times, such as `Europe/Berlin`.
        time_format: A `strptime` format; several time columns are joined by a space.
        step: The time step, such as `15min`, or `none` to take the rows as they come.
        start, end: The times to pad every series to.
        delimiter: The character between cells; a space means aligned text.
        decimal: The decimal mark, `.` or `,`.
        encoding: A text file's encoding.
        header_row: The line with the columns' names, counted from 1; 0 if there is none.
        skip_rows: How many lines at the top are no part of the table.
        sheet: The name of a workbook's sheet.
        tag: In long form, the columns that say what each row measures; `none` for a wide table.
        value: In long form, the column of values.
        hold: The readings of which only changes are logged, or `all`, or `none`.
        resample: The step of a regular table to make of the readings.
        others: Other tables, joined on time, whose readings only inform the fills.
        labels: A model's words for each of its columns of words, in the model's order.
        drivers: The columns that a model only reads. One that the table lacks is not added.
        pooled: Whether the `series` stay series even if their column could be long form's tag.
        flagged: The columns that an earlier run added to this table, which may be written again.
    """

    time: tuple[str, ...] = ()
    series: str | None = None
    columns: tuple[str, ...] = ()
    missing: tuple[str, ...] = ()
    real: tuple[str, ...] = ()
    timezone: str | None = None
    time_format: str | None = None
    step: str | None = None
    delimiter: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    header_row: int | None = None
    sheet: str | None = None
    skip_rows: int = 0
    ignore: tuple[str, ...] = ()
    kinds: Mapping[str, str] = field(default_factory=dict)
    circular: tuple[str, ...] = ()
    bounds: Mapping[str, Any] = field(default_factory=dict)
    tag: tuple[str, ...] = ()
    value: str | None = None
    hold: tuple[str, ...] = ()
    resample: str | None = None
    others: tuple[Any, ...] = ()
    labels: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    drivers: tuple[str, ...] = ()
    pooled: bool = False
    start: str | None = None
    end: str | None = None
    flagged: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise DataError(Setting("decimal"), f" takes '.' or ',', not {self.decimal!r}")


def find_columns(wanted: Iterable[str], names: Sequence[str], setting: str) -> list[int]:
    """The indices of the named columns. An unknown name is an error that cites `setting`."""
    places = {name: place for place, name in enumerate(names)}
    for name in (found := split_names(wanted, places)):
        if name not in places:
            close = difflib.get_close_matches(name, names) or names[:_COLUMNS_SUGGESTED]
            raise DataError(
                Setting(setting),
                f": there is no column {name!r}; try {', '.join(map(repr, close))}",
            )
    return [places[name] for name in dict.fromkeys(found)]


def left_out(options: ReadOptions, names: Collection[str]) -> set[str]:
    """The columns that the options exclude: those in `ignore`, and those of the kind `flag`."""
    flags = (name for name, kind in options.kinds.items() if kind == "flag")
    return {*flags, *split_names(options.ignore, names)}


def split_names(entries: Iterable[str], names: Collection[str]) -> list[str]:
    """Expand comma-separated lists: `a,b` is two names, unless a column is called `a,b`."""
    lists = ([entry] if entry in names else entry.split(",") for entry in map(str, entries))
    return [name if name in names else name.strip() for found in lists for name in found]
