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

_VALUES = (
    "(float)?value|val",
    r"(.* )?value( .*)?|reading|measurement|result|observation|(mess)?wert|valor|valeur|waarde",
    "state",
)
_SUFFIX = "( (name|id|code|cd|path))?"
_TAG = (
    r"(.* )?(tag(name|id|path)?|variable|parameter|param|field|entity|metric|signal|channel"
    rf"|measurand|element|pollutant|indicator|topic|characteristic){_SUFFIX}"
)
_PERHAPS_TAG = rf"(.* )?(sensor|point|item|key|measurement|measure|type){_SUFFIX}|name|description"


@dataclass(frozen=True)
class Form:
    """The columns of a table in long form. It is not `sure` if only the times can tell.

    The first of the `tags` says what is measured, and any others where. `flags` are never copied.
    The value is `alone` if no other column has numbers.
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
    """By the columns' names and first cells, unless `tag` and `value` name the columns."""
    names, words = source.names, [roles.words_of(name) for name in source.names]
    if options.tag == ("none",) and "none" not in names:
        return None
    tags = find_columns(options.tag, names, "tag")
    values = find_columns(filter(None, [options.value]), names, "value")

    def called(pattern: str, columns: Sequence[int] = range(len(names))) -> list[int]:
        return [at for at in columns if re.fullmatch(pattern, words[at])]

    stated = bool(tags or values)
    if not (stated or called("|".join([_TAG, *_VALUES]))) or set(model_columns) & set(names):
        return None
    if not (sample := next(source.chunks(), None)):
        return None
    repeating = replace(options, series=options.series or "none")  # each time may stand many times
    times = find_times(source, sample, repeating, [names[at] for at in tags + values])
    taken = {*series_columns(source, options), *(at for time in times for at in time.parts)}
    out = left_out(options, names)
    free = [at for at, name in enumerate(names) if at not in taken and name not in out]
    plain = roles.plainly_carried(source, sample, free)
    flags = {at for at, why in plain.items() if why is roles.Role.FLAG}
    flags |= {*called(r"(.* )?(quality|status|(data)?integrity)( .*)?", free)} - {*tags, *values}
    flags |= {at for at, name in enumerate(names) if options.kinds.get(name) == "flag"}
    free = [at for at in free if at not in flags and plain.get(at) is not roles.Role.NO_NUMBER]
    cells = {at: as_text(sample.column(at)[:2000]) for at in free}
    numbers = {at: parse_numbers(cells[at], source.decimal)[0] for at in free}
    numeric = [at for at in free if np.isfinite(numbers[at]).mean() > 0.3 and at not in tags]
    ids = called(r"(.* )?(id|code|cd|tag(id)?|channel|sensor|table)", numeric)
    ids = [at for at in ids if not (numbers[at] % 1 > 0).any()]
    numeric = [at for at in numeric if at not in ids]
    texts = [at for at in free if at not in numeric and cells[at][0].as_py()]

    values += called(_VALUES[0], free) + called(_VALUES[1], numeric)
    sure = tags or [at for at in called(_TAG, texts) if at not in values[:1]]
    if sure and not values:
        values = numeric if len(numeric) == 1 else []
        values = called(_VALUES[2], free) * bool(called("entity id", sure) or not numeric) or values
    texts = [at for at in texts if at not in values[:1] and at not in tags]
    varied = [at for at in texts if 1 < len(cells[at].unique()) <= len(cells[at]) / 2]
    sites = [at for at in called(SERIES_NAME, texts) if not called(_PERHAPS_TAG, [at])]
    perhaps = called(_PERHAPS_TAG, texts) or [at for at in varied if not sites]
    alone = set(numeric) <= set(values[:1])
    if not (sure or stated) and (options.series or not alone):
        return None
    if not (times and values and (sure or perhaps)):
        if stated:
            raise DataError(
                f"long form needs a time, a tag and a value among {listed(names)}; name them with ",
                *(Setting("time"), ", ", Setting("tag"), " and ", Setting("value")),
            )
        return None
    about_value = [*options.columns, *options.kinds, *options.hold]
    about_value += [*options.circular, *options.bounds]
    about_value += [entry.rpartition("=")[0] for entry in (*options.missing, *options.real)]
    if not stated and names[values[0]] in split_names(about_value, names):
        return None
    if not tags:
        # InfluxDB puts all that tells its series apart after the value.
        more = [at for at in texts if at > values[0]] if names[values[0]] == "_value" else sites
        more = [at for at in more if len(cells[at].unique()) <= len(cells[at]) / 2]
        tags = list(dict.fromkeys([*(sure or perhaps)[:1], *more]))
    return Form(times, tags, values[0], flags, sample, bool(sure or stated), alone)
