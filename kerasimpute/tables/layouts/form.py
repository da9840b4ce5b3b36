"""Recognising long form, where a row holds a time, a tag and a value."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from kerasimpute.core.wording import listed
from kerasimpute.errors import DataError, Setting
from kerasimpute.tables.inference.cells import roles
from kerasimpute.tables.inference.cells.numbers import parse_numbers
from kerasimpute.tables.inference.time.columns import TimeColumns
from kerasimpute.tables.inference.time.finding import find_times
from kerasimpute.tables.inference.time.keys import series_columns
from kerasimpute.tables.inference.time.series import SERIES_NAME
from kerasimpute.tables.options import ReadOptions, find_columns, left_out, split_names
from kerasimpute.tables.source import Chunk, Source, as_text

# Patterns of column names, matched against `roles.words_of(name)`.
_VALUE = "(float)?value|val"
_VALUE_IF_NUMERIC = (
    r"(.* )?value( .*)?|reading|measurement|result|observation|(mess)?wert|valor|valeur|waarde"
)
_STATE = "state"  # Home Assistant's name for the value
_FLAG = r"(.* )?(quality|status|(data)?integrity)( .*)?"
_ID = r"(.* )?(id|code|cd|tag(id)?|channel|sensor|table)"
_SUFFIX = "( (name|id|code|cd|path))?"
_TAG = (
    r"(.* )?(tag(name|id|path)?|variable|parameter|param|field|entity|metric|signal|channel"
    rf"|measurand|element|pollutant|indicator|topic|characteristic){_SUFFIX}"
)
_PERHAPS_TAG = rf"(.* )?(sensor|point|item|key|measurement|measure|type){_SUFFIX}|name|description"

_NUMERIC_SHARE = 0.3  # low, as a value column may have many gaps, or states' words, among numbers


@dataclass(frozen=True)
class Form:
    """The columns of a table in long form.

    Attributes:
        tags: The columns that say what a row measures.
        flags: The columns of quality flags, which are never copied to added rows.
        sure: Whether the tag was stated or plainly named, rather than guessed.
        alone: Whether the value is the only column of numbers.
    """

    times: list[TimeColumns]
    tags: list[int]
    value: int
    flags: set[int]
    sample: Chunk
    sure: bool
    alone: bool
    as_series: bool = False  # the tag was given as the series


def find_form(source: Source, options: ReadOptions, model_columns: Sequence[str]) -> Form | None:
    """The tag and value columns, or None for a wide table.

    Those that the options do not name are inferred from the names and the first rows.
    """
    names = source.names
    if options.tag == ("none",) and "none" not in names:
        return None
    tags = find_columns(options.tag, names, "tag")
    values = find_columns(filter(None, [options.value]), names, "value")
    stated = bool(tags or values)
    any_name = "|".join([_TAG, _VALUE, _VALUE_IF_NUMERIC, _STATE])
    suggested = any(re.fullmatch(any_name, roles.words_of(name)) for name in names)
    if not (stated or suggested) or set(model_columns) & set(names):
        return None
    if not (sample := next(source.chunks(), None)):
        return None
    repeating = replace(options, series=options.series or "none")  # lets each time repeat
    times = find_times(source, sample, repeating, [names[at] for at in tags + values])
    columns = _Columns(source, sample, options, times, tags, values)
    value, sure, perhaps = columns.value, columns.sure_tags, columns.possible_tags()
    alone = set(columns.numeric) <= {value}
    if not (sure or stated) and (options.series or not alone):
        return None
    if not times or value is None or not (sure or perhaps):
        if stated:
            raise DataError(
                f"long form needs a time, a tag and a value among {listed(names)}; name them with ",
                *(Setting("time"), ", ", Setting("tag"), " and ", Setting("value")),
            )
        return None
    if not stated and names[value] in _named_as_readings(options, names):
        return None
    if not tags:
        tags = list(dict.fromkeys([(sure or perhaps)[0], *columns.further_tags(value)]))
    return Form(times, tags, value, columns.flags, sample, bool(sure or stated), alone)


def _named_as_readings(options: ReadOptions, names: Sequence[str]) -> list[str]:
    """The columns that the options treat as readings, which shows that the table is wide."""
    entries = [*options.columns, *options.kinds, *options.hold, *options.circular, *options.bounds]
    entries += [entry.rpartition("=")[0] for entry in (*options.missing, *options.real)]
    return split_names(entries, names)


class _Columns:
    """Sorts the columns besides the time and series, given any stated `tags` and `values`.

    Attributes:
        flags: The columns of quality flags.
        numeric: The columns of numbers, other than ids.
        value: The value column, if one is found.
        sure_tags: The columns that are stated or plainly named as tags.
    """

    def __init__(
        self,
        source: Source,
        sample: Chunk,
        options: ReadOptions,
        times: list[TimeColumns],
        tags: list[int],
        values: list[int],
    ) -> None:
        names = self._names = source.names
        self._words = [roles.words_of(name) for name in names]
        keys = {*series_columns(source, options), *(at for time in times for at in time.parts)}
        out = left_out(options, names)
        free = [at for at, name in enumerate(names) if at not in keys and name not in out]
        carried = roles.plainly_carried(source, sample, free)
        self.flags = {at for at, why in carried.items() if why is roles.Role.FLAG}
        self.flags |= set(self._called(_FLAG, free)) - {*tags, *values}
        self.flags |= {at for at, name in enumerate(names) if options.kinds.get(name) == "flag"}
        unreadable = {at for at, why in carried.items() if why is roles.Role.NO_NUMBER}
        free = [at for at in free if at not in self.flags and at not in unreadable]

        self._cells = {at: as_text(sample.column(at)[: roles.SAMPLE_ROWS]) for at in free}
        self.numeric = self._numeric([at for at in free if at not in tags], source.decimal)
        texts = [at for at in free if at not in self.numeric and self._is_written(at)]

        values = values + self._called(_VALUE, free) + self._called(_VALUE_IF_NUMERIC, self.numeric)
        self.sure_tags = tags or [at for at in self._called(_TAG, texts) if at not in values[:1]]
        if self.sure_tags and not values:
            values = self._unnamed_values(free)
        self.value = values[0] if values else None
        self._texts = [at for at in texts if at != self.value and at not in tags]

    def possible_tags(self) -> list[int]:
        """Columns whose names may mean a tag; failing those and sites, any that repeats."""
        named = self._called(_PERHAPS_TAG, self._texts)
        if named or self._sites():
            return named
        return [at for at in self._texts if self._repeats(at) and len(self._cells[at].unique()) > 1]

    def further_tags(self, value: int) -> list[int]:
        """Columns that may tell apart signals of one tag, such as their sites."""
        if self._names[value] == "_value":  # InfluxDB puts all such columns after the value
            return [at for at in self._texts if at > value and self._repeats(at)]
        return [at for at in self._sites() if self._repeats(at)]

    def _numeric(self, columns: list[int], decimal: str | None) -> list[int]:
        numbers = {at: parse_numbers(self._cells[at], decimal)[0] for at in columns}
        numeric = [at for at in columns if np.isfinite(numbers[at]).mean() > _NUMERIC_SHARE]
        ids = [at for at in self._called(_ID, numeric) if not (numbers[at] % 1 > 0).any()]
        return [at for at in numeric if at not in ids]

    def _unnamed_values(self, free: list[int]) -> list[int]:
        """With no usual name for the value: Home Assistant's `state`, or the only numbers."""
        states = self._called(_STATE, free)
        if states and (self._called("entity id", self.sure_tags) or not self.numeric):
            return states
        return self.numeric if len(self.numeric) == 1 else []

    def _sites(self) -> list[int]:
        named = self._called(SERIES_NAME, self._texts)
        return [at for at in named if not self._called(_PERHAPS_TAG, [at])]

    def _is_written(self, column: int) -> bool:
        """Whether most of a column's cells hold something, as a tag's do and remarks do not."""
        cells = self._cells[column].to_pylist()
        return cells.count("") < len(cells) / 2

    def _repeats(self, column: int) -> bool:
        """Whether a column's values occur at least twice each, on average."""
        return len(self._cells[column].unique()) <= len(self._cells[column]) / 2

    def _called(self, pattern: str, columns: Sequence[int]) -> list[int]:
        return [at for at in columns if re.fullmatch(pattern, self._words[at])]
