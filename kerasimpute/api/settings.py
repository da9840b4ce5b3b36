"""A job's settings: the keywords of Python, and the options of the command line."""

from __future__ import annotations

import inspect
import os
from collections.abc import Callable, Hashable, Mapping, Sequence
from datetime import timedelta
from typing import Any

import pandas as pd

from kerasimpute.core.predictor import Predictor
from kerasimpute.core.rules import Bounds, Rules
from kerasimpute.errors import Setting, UsageError
from kerasimpute.methods.registry import DEFAULT_METHOD
from kerasimpute.tables import ReadOptions

PathName = str | os.PathLike[str]
Names = Hashable | Sequence[Hashable]
# One code, several, or one or several for each column.
Codes = float | str | Sequence[float | str] | Mapping[Hashable, Any] | None

_FILE_SETTINGS = ("delimiter", "decimal", "encoding", "header_row", "skip_rows", "sheet")


class Settings:
    """They are stored as given, as scikit-learn asks, and `Imputer` describes them."""

    def __init__(
        self,
        method: str | Callable[..., Any] = DEFAULT_METHOD,
        *,
        seed: int = 0,
        effort: float = 1.0,
        time: Names = None,
        series: Hashable = None,
        columns: Names = None,
        ignore: Names = None,
        kinds: Mapping[Hashable, str] | None = None,
        missing: Codes = None,
        real: Codes = None,
        timezone: str | None = None,
        time_format: str | None = None,
        step: str | timedelta | None = None,
        tag: Names = None,
        value: Hashable = None,
        hold: Names = None,
        resample: str | timedelta | None = None,
        others: Any = None,
        delimiter: str | None = None,
        decimal: str | None = None,
        encoding: str | None = None,
        header_row: int | None = None,
        skip_rows: int = 0,
        sheet: str | None = None,
        table: str | None = None,
        query: str | None = None,
        max_gap: int | str | timedelta | None = None,
        edges: bool = True,
        bounds: Bounds | None = None,
        circular: Names = None,
        interval: float | None = None,
        flags: bool = False,
        clean: bool = False,
        gap_lengths: bool = False,
        add_rows: bool | None = None,
        relations: Names = None,
        every_blank: bool = False,
        start: Any = None,
        end: Any = None,
        exclude: Any = None,
        reject: Names = None,
        fill: Mapping[Hashable, float | str] | None = None,
        holidays: Any = None,
        reasons: bool = False,
        previous: Any = None,
        highlight: bool = False,
    ) -> None:
        self.method, self.seed, self.effort = method, seed, effort
        self.time, self.series, self.columns = time, series, columns
        self.ignore, self.kinds, self.missing, self.real = ignore, kinds, missing, real
        self.timezone, self.time_format, self.step = timezone, time_format, step
        self.tag, self.value, self.hold = tag, value, hold
        self.resample, self.others = resample, others
        self.delimiter, self.decimal, self.encoding = delimiter, decimal, encoding
        self.header_row, self.skip_rows, self.sheet = header_row, skip_rows, sheet
        self.table, self.query = table, query
        self.max_gap, self.edges, self.bounds, self.circular = max_gap, edges, bounds, circular
        self.interval, self.flags, self.clean, self.add_rows = interval, flags, clean, add_rows
        self.gap_lengths, self.relations, self.every_blank = gap_lengths, relations, every_blank
        self.start, self.end, self.exclude, self.reject = start, end, exclude, reject
        self.fill, self.holidays, self.reasons, self.previous = fill, holidays, reasons, previous
        self.highlight = highlight

    def keywords(self) -> dict[str, Any]:
        """Each setting, under the keyword that gives it."""
        return {name: getattr(self, name) for name in KEYWORDS}

    def read_options(self, model: Predictor | None = None) -> ReadOptions:
        """The settings that say how to read a table, for this `model` if there is one."""
        others = () if self.others is None else self.others
        return ReadOptions(
            time=as_names(self.time),
            series=",".join(as_names(self.series)) or None,
            columns=as_names(self.columns),
            ignore=as_names(self.ignore),
            kinds=_by_name(self.kinds),
            missing=_codes(self.missing),
            real=_codes(self.real),
            timezone=self.timezone,
            time_format=self.time_format,
            step=_length(self.step),
            start=_text(self.start),
            end=_text(self.end),
            circular=as_names(self.circular),
            bounds=_bounds(self.bounds),
            **{name: getattr(self, name) for name in _FILE_SETTINGS},
            tag=as_names(self.tag),
            value=_text(self.value),
            hold=as_names(self.hold),
            resample=_length(self.resample),
            others=tuple(others if isinstance(others, list | tuple) else [others]),
            **(model.metadata.reading if model else {}),
        )

    def rules(self) -> Rules:
        """The settings that say which gaps to fill, and with what."""
        return Rules(
            max_gap=_length(self.max_gap),
            edges=self.edges,
            bounds=_bounds(self.bounds),
            circular=as_names(self.circular),
            interval=self.interval,
            # Readings are replaced, or tomorrow's run must be able to tell the fills.
            flags=self.flags
            or any(one is not None for one in (self.exclude, self.previous))
            or bool(self.reject),
            holidays=self.holidays,
            clean=self.clean,
            gap_lengths=self.gap_lengths,
            relations=as_names(self.relations),
            every_blank=self.every_blank,
            kinds=_by_name(self.kinds),
        )


KEYWORDS = tuple(inspect.signature(Settings).parameters)


def as_names(names: Any) -> tuple[str, ...]:
    if names is None:
        return ()
    return tuple(map(str, names if pd.api.types.is_list_like(names) else [names]))


def _text(value: Any) -> str | None:
    return None if value is None else str(value)


def _by_name(settings: Mapping[Any, Any] | None) -> dict[str, Any]:
    return {str(column): value for column, value in (settings or {}).items()}


def _bounds(bounds: Bounds | None) -> dict[str, Any]:
    """Each is a pair, or text as on the command line, since TOML has no value for an open end."""
    found = _by_name(bounds)
    for column, text in ((name, one) for name, one in found.items() if isinstance(one, str)):
        try:
            low, high = (float(end) if end.strip() else None for end in text.split(":"))
        except ValueError:
            given = Setting("bounds", {column: text})
            raise UsageError(given, " is not like humidity=0:100 or rain=0:") from None
        found[column] = low, high
    return found


def _codes(codes: Codes) -> tuple[str, ...]:
    if isinstance(codes, Mapping):
        return tuple(f"{column}={code}" for column in codes for code in as_names(codes[column]))
    return as_names(codes)


def _length(length: Any) -> Any:
    return f"{length.total_seconds():f}s" if isinstance(length, timedelta) else length
