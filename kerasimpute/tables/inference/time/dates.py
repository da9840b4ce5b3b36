"""Infers the format of a column of dates, including whether the day or the month comes first."""

from __future__ import annotations

import calendar
import re
from collections.abc import Callable, Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kerasimpute.errors import DataError, Setting
from kerasimpute.tables.inference.time.parts import (
    COMPACT_STAMP,
    INTERVAL,
    LONGEST_TIME,
    STAMP,
    Date,
    Interval,
    Part,
    Stamp,
    TimeOfDay,
    Times,
    Zone,
    interval_ends,
)
from kerasimpute.tables.source import Chunk, Source, as_text

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_DATE = (
    r"\d{1,4}(?P<mark>[-/.]) ?\d\d?(?P=mark) ?\d{1,4}|\d{4}[-/]\d\d?|\d\d?[-/]\d{4}"
    r"|\d{4}年\d+月\d+日"
    rf"|(?:\d{{1,4}}\W{{0,2}})?{_MONTH}\W{{0,2}}\d{{1,4}}(?:\W{{1,2}}\d{{2,4}})?"
)
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
# Swapping day and month turns even steps into jumps of a month. One order is chosen without
# asking only if the other's `_roughness` is this many times greater.
_DECISIVE = 5
_ORDER_CELLS = 2000  # of each chunk, to compare the orders along the whole table
_FORMAT_CELLS = 500  # matched one by one in Python, to find the format


class AmbiguousDates(DataError):
    """The dates can be read in more than one order."""


def looks_like_date(text: str) -> bool:
    text = text[:LONGEST_TIME]
    stamp = re.match(STAMP, both["start"] if (both := re.match(INTERVAL, text)) else text)
    dated = stamp and re.fullmatch(f"{_WEEKDAY}(?:{_DATE})", stamp["date"], re.IGNORECASE)
    return bool(dated or re.fullmatch(r"(19|20)\d{6}([ T_:-](\d\d){2,3}Z?|\d\d:\d\d)", text))


def read_alone(part: Part, cells: pa.Array) -> Times:
    """The times that one part reads from these cells, with no other column added."""
    times = Times.zeros(len(cells))
    part.read(cells, times)
    return times


def date_part(
    source: Source, sample: Chunk, column: int, format: str | None, text: Callable = as_text
) -> tuple[Part | None, tuple[str, ...]]:
    """How to read a column of dates (None if they are not dates), and notes on any guess.

    `text` extracts the dates from the cells, as the starts of intervals.
    """
    cells = as_text(sample.column(column))
    both = re.match(INTERVAL, cells[0].as_py()[:LONGEST_TIME])
    if text is as_text and both and looks_like_date(both["end"]):
        if format and len(re.findall("%[Yy]", format)) == 2:
            format = format[: (len(format) - len(both["mark"])) // 2]
        part, notes = date_part(source, sample, column, format, lambda c: interval_ends(c)[0])
        if part:
            start, end = (read_alone(part, ends).micros for ends in interval_ends(cells))
            return Interval(part, both["mark"], int(np.median(end - start))), notes
    forms = _best(list(_forms(cells := text(cells), format)), cells)
    if len(forms) <= 1:
        return (forms[0][1] if forms else None), ()
    return _choose_order(source, sample, column, forms, text)


def _choose_order(
    source: Source, sample: Chunk, column: int, forms: list[tuple[str, Part]], text: Callable
) -> tuple[Part, tuple[str, ...]]:
    """Choose between day-first and month-first `forms` that both read the sample."""
    cells = text(as_text(sample.column(column)))
    # The first rows may all lie in one day, so look along the whole table.
    thinning = 1 + len(cells) // _ORDER_CELLS
    along = pa.concat_arrays([text(chunk.column(column))[::thinning] for chunk in source.chunks()])
    forms = _best(forms, along) or forms
    readings = [read_alone(part, along) for _, part in forms]
    if all(np.array_equal(readings[0].micros, other.micros) for other in readings[1:]) and (
        len(forms) == 1 or len(np.unique(readings[0].micros)) > 1
    ):
        return forms[0][1], ()
    roughness = np.array([_roughness(times) for times in readings])
    best, second = np.argsort(roughness)[:2]
    name = source.names[column]
    if roughness[second] >= _DECISIVE * roughness[best]:
        note = f"{name} is read as {forms[best][0]}, the only order that gives even steps"
        return forms[best][1], (note,)
    row = int(np.argmax(read_alone(forms[0][1], cells).valid))
    cures = [word for format, _ in forms for word in (" or ", Setting("time_format", format))]
    raise AmbiguousDates(
        f"{source.where(sample.places[row])}: {cells[row].as_py()!r} in {name} does not show "
        "whether the day or the month comes first; give ",
        *cures[1:],
    )


def _best(forms: list[tuple[str, Part]], cells: pa.Array) -> list[tuple[str, Part]]:
    """The forms that read the most cells, provided that is at least half of those not empty."""
    counts = [read_alone(part, cells).valid.sum() for _, part in forms]
    written = pc.sum(pc.not_equal(cells, "")).as_py()
    enough = max([*counts, written / 2, 1])
    return [form for form, count in zip(forms, counts, strict=True) if count >= enough]


def _roughness(times: Times) -> float:
    """The longest jump between distinct times over the median one: 1 for even steps."""
    jumps = np.diff(np.unique(times.micros[times.valid]))
    return float(jumps.max() / np.median(jumps)) if len(jumps) else 1.0


def _forms(cells: pa.Array, format: str | None) -> Iterator[tuple[str, Part]]:
    """Each way to read these cells, as the date's `strptime` format and a part."""
    texts = [text[:LONGEST_TIME] for text in cells[:: 1 + len(cells) // _FORMAT_CELLS].to_pylist()]
    texts = [text for text in texts if re.search(r"\d", text)]
    pattern = COMPACT_STAMP if texts and re.match(COMPACT_STAMP, texts[0]) else STAMP
    stamps = [stamp for text in texts if (stamp := re.match(pattern, text))]
    if not stamps:
        return
    timed = min((s for s in stamps if s["clock"]), key=lambda s: len(s["clock"]), default=None)
    if format:
        formats = [re.sub(r"[ T_,:-]*%[HI](?!.*%[dmyYbBj]).*", "", format)]
    else:
        formats = list(_formats(stamps[0]["date"]))
    for date_format in formats:
        part: Part = Date(
            date_format, _unpadded_fields(date_format, [stamp["date"] for stamp in stamps])
        )
        if timed:
            assert isinstance(part, Date)
            clock = TimeOfDay(timed["clock"], optional=True)
            part = Stamp(pattern, part, timed["gap"], clock, Zone({}) if timed["zone"] else None)
        yield (
            date_format,
            Date(format) if format and not _matches_format(part, format, cells) else part,
        )


def _matches_format(part: Part, format: str, cells: pa.Array) -> bool:
    """Whether an inferred part reads the cells as the stated format does.

    If so it is preferred, as it is faster and writes added rows in the cells' own style.
    """
    ours, stated = (
        read_alone(one, cells[:: 1 + len(cells) // _FORMAT_CELLS]) for one in (part, Date(format))
    )
    instants = ours.micros - (0 if ours.offset is None else ours.offset * ("%z" in format))
    return bool((ours.valid & (instants == stated.micros))[stated.valid].all())


def check_format(format: str) -> None:
    try:
        read_alone(Date(format), pa.array(["0"]))
    except (ValueError, re.error) as error:
        raise DataError(f"{format!r} is no time format: {error}") from None


def _formats(date: str) -> Iterator[str]:
    """The `strptime` formats that a date could have, by the lengths of its fields."""
    if date.isdigit():
        yield from {8: ["%Y%m%d"], 6: ["%Y%m"]}.get(len(date), [])
        return
    weekday = re.match(_WEEKDAY, date, re.IGNORECASE)
    lead = re.sub(
        r"\w+", lambda day: "%a" if len(day[0]) == 3 else "%A", weekday[0] if weekday else ""
    )
    date = date[weekday.end() if weekday else 0 :]
    fields = re.findall(r"[0-9]+|[A-Za-z]+", date)
    template = lead + re.sub(r"[0-9]+|[A-Za-z]+", "%{}", re.sub("[%{}]", r"\g<0>\g<0>", date))
    for order in {3: ("dmy", "mdy", "ymd"), 2: ("my", "ym")}.get(len(fields), ()):
        letters = [_directive(meaning, field) for meaning, field in zip(order, fields, strict=True)]
        # Nobody writes a short year first beside a month's name.
        if all(letters) and not (letters[0] == "y" and letters[1] in "bB"):
            yield template.format(*letters)


def _directive(meaning: str, field: str) -> str:
    """The `strptime` letter for a field taken as `d`, `m` or `y`; "" if it cannot be that."""
    if field.isalpha():
        long = len(field) > 3 and field.title() in calendar.month_name
        return "" if meaning != "m" else "B" if long else "b"
    if meaning == "y":
        return {4: "Y", 2: "y"}.get(len(field), "")
    return meaning if len(field) <= 2 else ""


def _unpadded_fields(format: str, dates: list[str]) -> str:
    """Which of the day and the month are written without a leading zero."""
    letters = re.findall(r"%([dmyY])", format)
    fields = [
        pair for date in dates for pair in zip(letters, re.findall(r"\d+", date), strict=False)
    ]
    if not any(len(field) == 1 for _, field in fields):
        return ""
    return "".join({"d", "m"} - {letter for letter, field in fields if field.startswith("0")})
