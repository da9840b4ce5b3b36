"""Times that the user writes, such as the ends of a period, on a table's own scale."""

from __future__ import annotations

import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime

import numpy as np
import pandas as pd
import pyarrow as pa

from kerasimpute.core.steps import DAY
from kerasimpute.errors import DataError
from kerasimpute.tables.inference.time.keys import KeyReader
from kerasimpute.tables.source import ArrowChunk


@dataclass(frozen=True)
class Moment:
    """A time in the table's ticks: its wall-clock time, or UTC if it was given with an offset.

    A date with no time of day lasts from `first` to `last`. Otherwise the two are equal.
    """

    first: int
    last: int
    is_utc: bool = False


def parse_moment(text: str, reader: KeyReader) -> Moment:
    """From ISO 8601, or from the table's own spelling. With no time column, it is a row number."""
    time, text = reader.time, text.strip()
    if time is None or time.is_number:
        try:
            ticks = round(float(text) * ((time and time.per_unit) or 1))
        except (ValueError, OverflowError):
            raise DataError(f"{text!r} is no number, and the table has no dates") from None
        return Moment(ticks, ticks)
    if (found := _as_iso(text, reader) or _as_table(text, reader)) is None:
        raise DataError(f"{text!r} is no time; write it like 2024-03-01 or 2024-03-01 14:30")
    if found.is_utc and reader.is_naive:
        raise DataError(f"{text!r} has a zone, and the table's times have none; leave it out")
    return found


def _as_iso(text: str, reader: KeyReader) -> Moment | None:
    if not re.match(r"\d{4}-\d\d-\d\d", text) or (reader.time and reader.time.per_unit):
        return None
    try:
        stamp = pd.Timestamp(datetime.fromisoformat(text)).as_unit("us")
    except ValueError:
        return None
    return _moment(int(stamp.asm8.view("i8")), text, is_utc=stamp.tz is not None)


def _as_table(text: str, reader: KeyReader) -> Moment | None:
    """The table's own readers settle what a user's `01/02/2024` means."""
    assert reader.time
    parts = reader.time.parts
    cells = [text] if len(parts) == 1 else text.split()
    if len(cells) == len(parts):
        columns = [pa.array([""])] * (max(parts) + 1)
        for column, cell in zip(parts, cells, strict=True):
            columns[column] = pa.array([cell])
        with suppress(pa.ArrowException, ValueError, TypeError, AttributeError):
            times = reader.time.read(ArrowChunk(columns, np.zeros(1, int)))
            if times.valid[0]:
                offset = 0 if times.offset is None else int(times.offset[0])
                return _moment(int(times.micros[0]) - offset, text, times.offset is not None)
    return None


def _moment(ticks: int, text: str, is_utc: bool) -> Moment:
    is_date = ticks % DAY == 0 and ":" not in text and not is_utc
    return Moment(ticks, ticks + (DAY - 1) * is_date, is_utc)
