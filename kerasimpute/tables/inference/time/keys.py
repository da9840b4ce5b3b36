"""Each row's series and time, and the walk through the rows in time order."""

from __future__ import annotations

import re
from collections.abc import Hashable, Iterator

import numpy as np
import pyarrow as pa

from kerasimpute.core.rows import SpooledRows, slices
from kerasimpute.core.steps import DAY
from kerasimpute.errors import DataError, Setting
from kerasimpute.tables.inference.cells.numbers import means_missing
from kerasimpute.tables.inference.time.columns import TimeColumns
from kerasimpute.tables.inference.time.parts import Times, numbers_in
from kerasimpute.tables.inference.time.zones import Localizer
from kerasimpute.tables.options import ReadOptions, find_columns
from kerasimpute.tables.source import Chunk, Source, as_text, by_distinct

# A row's keys, which index an int64 array.
INSTANT = 0  # the time in ticks; in UTC if the offset is known
OFFSET = 1  # from UTC
SERIES = 2  # the number of the row's series
PLACE = 3  # the line or row number that the user sees
ROW = 4  # the index among the table's rows; only `walk` adds it, so it is also the count of keys
NO_SERIES = -1  # of a row that is no part of the data, such as a footer
_FOOTER_ROWS = 50  # more rows with no time are damaged data, not totals or notes
_DATED = re.compile(r"\d:\d\d|\d[-/.]\w{1,3}[-/.]\d|\d{4}-\d\d")
_KEY = re.compile(rf"^\W?\d|{_DATED.pattern}")
_SUM = re.compile(r"(?i)(grand |sub)?(tota+l[es]?|sum(me)?|gesamt|mean|average|avg|min|max)\b")
Keys = SpooledRows | np.ndarray  # `[row, key]`


def series_columns(source: Source, options: ReadOptions) -> list[int]:
    if not options.series or (options.series == "none" and "none" not in source.names):
        return []
    return find_columns([options.series], source.names, "series")


class KeyReader:
    """Gives each row its `INSTANT`, `OFFSET` from UTC, `SERIES` number and `PLACE` in the file.

    Attributes:
        series_columns: The columns that `SERIES` numbers. Long form adds its tags to the
            `stated_series`, which are those of the options.
        reading_columns: The columns whose numbers would be lost if a row were left out.
        skipped: The places of empty rows at times that the zone's clocks skipped.
    """

    def __init__(
        self, source: Source, sample: Chunk, time: TimeColumns | None, options: ReadOptions
    ) -> None:
        self.source, self.time = source, time
        self.series_columns = self.stated_series = series_columns(source, options)
        self.ids: dict[Hashable, int] = {} if self.series_columns else {None: 0}
        self.zone: str | None = None
        self.has_offsets = False
        self.footer: list[tuple[int, str]] = []
        self.reading_columns: list[int] = []
        self.skipped: list[int] = []
        self._rows = 0
        self._localizer = None
        self._latest = np.empty(0, np.int64)
        if time and not time.per_unit:
            times = time.read(sample)
            self.has_offsets = times.offset is not None
            rises = np.diff(times.micros[times.valid])
            self._newest_first = np.sum(rises < 0) > np.sum(rises > 0)
            # Rows that are added across a change of clocks need the zone, and not only its offsets.
            self.zone = getattr(source.types.get(min(time.parts)), "tz", None)
            if options.timezone and time.is_dateless:
                raise DataError("a time zone needs dates beside the times of day; leave it out")
            if options.timezone:
                localizer = Localizer(options.timezone, self._newest_first)
                self.zone = options.timezone
                self._localizer = None if self.has_offsets or time.is_epoch else localizer

    @property
    def is_naive(self) -> bool:
        """Whether the times are dates and times of day in an unknown zone."""
        time = self.time
        return bool(time and not (time.per_unit or time.is_epoch or self.zone or self.has_offsets))

    def read(self, chunk: Chunk, times: Times | None = None) -> np.ndarray:
        """The keys, `[row, key]`. A row with no time has `NO_SERIES`.

        The chunk's `times` may have been read beforehand, on another thread.
        """
        keys = np.zeros((len(chunk.places), ROW), np.int64)
        keys[:, PLACE] = chunk.places
        if self.time:
            times = times or self.time.read(chunk)
            valid, keys[:, INSTANT] = times.valid, times.micros
            self._check_footer(chunk, valid)
            if self.time.is_dateless and valid.any():
                keys[valid, INSTANT] = self._count_days(times.micros[valid])
            if times.offset is not None:
                keys[:, OFFSET] = times.offset
        else:
            valid, keys[:, INSTANT] = self._above_footer(chunk), self._rows + np.arange(len(keys))
        self._rows += len(keys)
        keys[~valid, SERIES] = NO_SERIES
        if self.series_columns:
            keys[valid, SERIES] = self._series_of(chunk, valid)
        if self._localizer:
            self._set_offsets(self._localizer, chunk, keys, valid)
        keys[:, INSTANT] -= keys[:, OFFSET]
        return keys

    def roles(self, times: list[TimeColumns]) -> dict[int, str | None]:
        """The time and series columns, with None, and further time columns, with "a time"."""
        roles: dict[int, str | None] = {at: "a time" for other in times[1:] for at in other.parts}
        return roles | dict.fromkeys(
            [*self.series_columns, *(self.time.parts if self.time else ())]
        )

    def refuse_timeless(self, chunk: Chunk, keys: np.ndarray) -> None:
        """Stop at a row among the others that has readings, and no time."""
        footer = self.footer[0][0] if self.footer else np.inf
        rows = np.flatnonzero((keys[:, SERIES] == NO_SERIES) & (chunk.places < footer))
        for first in self._with_numbers(chunk, rows)[:1]:
            if (keys[first:, SERIES] != NO_SERIES).any():
                raise DataError(
                    f"{self.source.where(chunk.places[first])} has readings but no "
                    "time; give it one, or, if the rows are at even steps, give ",
                    Setting("time", "none"),
                )
            self.footer.insert(0, (int(chunk.places[first]), ""))  # totals, as no rows follow

    def _set_offsets(
        self, localizer: Localizer, chunk: Chunk, keys: np.ndarray, valid: np.ndarray
    ) -> None:
        """Give wall-clock times their zone's offsets.

        Some exports keep an empty row for the hour that spring skips. It is no part of the data.
        """
        keys[valid, OFFSET], skipped = localizer.offsets(keys[valid, INSTANT], keys[valid, SERIES])
        rows = np.flatnonzero(valid)[skipped]
        for row in self._with_numbers(chunk, rows)[:1]:
            raise DataError(
                f"{self.source.where(chunk.places[row])}: the clocks in {self.zone} skipped "
                f"{self._time_text(chunk, [row])[0]!r}. If the row is only a placeholder, remove "
                "it; if the logger ignores summer time, give ",
                Setting("timezone", "UTC"),
            )
        keys[rows, SERIES] = NO_SERIES
        self.skipped += chunk.places[rows].tolist()

    def _with_numbers(self, chunk: Chunk, rows: np.ndarray) -> np.ndarray:
        """Those of these rows that have a number in any of the `reading_columns`."""
        found = np.zeros(len(rows), bool)
        for column in self.reading_columns if len(rows) else ():
            found |= np.isfinite(numbers_in(chunk.column(column).take(rows), self.source.decimal))
        return rows[found]

    def _count_days(self, clocks: np.ndarray) -> np.ndarray:
        """Times of day as times that run on past midnight."""
        latest = self._latest if len(self._latest) else clocks[:1]
        sign = -1 if self._newest_first else 1
        midnights = sign * np.diff(clocks, prepend=latest % DAY) < -DAY / 2
        times = clocks + (latest // DAY + sign * np.cumsum(midnights)) * DAY
        self._latest = times[-1:]
        return times

    def _series_of(self, chunk: Chunk, valid: np.ndarray) -> np.ndarray:
        ids: list[tuple] = [()]
        which = np.zeros(valid.sum(), np.int64)
        for column in self.series_columns:
            distinct, codes = by_distinct(chunk.column(column).filter(valid))
            labels = distinct.to_pylist()
            pairs, which = by_distinct(pa.array(which.astype(np.int64) * len(labels) + codes))
            ids = [(*ids[at // len(labels)], labels[at % len(labels)]) for at in pairs.to_pylist()]
        flat = [parts[0] if len(parts) == 1 else parts for parts in ids]
        return np.array([self.ids.setdefault(id, len(self.ids)) for id in flat], np.int64)[which]

    def _check_footer(self, chunk: Chunk, valid: np.ndarray) -> None:
        """Allow unreadable times only at the very end, where totals and cut-off lines are."""
        rows = np.flatnonzero(~valid)
        texts = self._time_text(chunk, rows) if len(rows) else []
        self.footer += [(int(chunk.places[r]), t) for r, t in zip(rows, texts, strict=True) if t]
        if not self.footer:
            return
        place, text = self.footer[0]
        garbled = text[:1].isdigit() and len(self.footer) > 1
        if garbled or len(self.footer) > _FOOTER_ROWS or (chunk.places[valid] > place).any():
            raise DataError(
                f"{self.source.where(place)}: {text!r} is not a time like the others; "
                "correct it, or remove its row"
            )

    def _above_footer(self, chunk: Chunk) -> np.ndarray:
        """In a table with no time, which rows are above the footer.

        A footer begins where a first column of dates or numbers ends in a word, such as `Total`.
        """
        valid = np.ones(len(chunk.places), bool)
        if not self.source.is_page or 0 in self.series_columns:
            return valid
        cells = as_text(chunk.column(0)[-_FOOTER_ROWS:]).to_pylist()
        data_rows = [
            at for at, cell in enumerate(cells) if _KEY.search(cell) and not _SUM.match(cell)
        ]
        for at in (
            range(data_rows[-1] + 1, len(cells)) if 2 * len(data_rows) >= len(cells) > 0 else ()
        ):
            dated = _DATED.search(cells[data_rows[-1]])
            if _SUM.match(cells[at]) or (dated and not means_missing(cells[at])):
                valid[data_rows[-1] + 1 - len(cells) :] = False
                self.footer.append((int(chunk.places[at - len(cells)]), cells[at]))
                break
        return valid

    def _time_text(self, chunk: Chunk, rows: np.ndarray | list[int]) -> list[str]:
        assert self.time
        columns = [as_text(chunk.column(at).take(rows)).to_pylist() for at in self.time.parts]
        return [" ".join(cells).strip() for cells in zip(*columns, strict=True)]


def walk(keys: Keys, series: int, direction: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Rows grouped by series, as `[key, row]`, and beside each the row before it in its series.

    Before a series' first row, `ROW` is -1. `direction` is 1 for file order, -1 for its reverse,
    and 0 to sort by time, which alone needs all the keys in memory.
    """
    last = np.full((ROW + 1, series), -1)
    for span in list(slices(len(keys), 4))[::direction] if direction else [slice(0, len(keys))]:
        rows = np.empty((ROW + 1, span.stop - span.start), np.int64)
        rows[:ROW], rows[ROW] = keys[span].T, np.arange(span.start, span.stop)
        rows = rows[:, :: direction or 1]
        if (rows[SERIES] == NO_SERIES).any():
            rows = rows[:, rows[SERIES] != NO_SERIES]
        if not direction:
            rows = rows[:, np.lexsort((rows[INSTANT], rows[SERIES]))]
        elif series > 1:
            rows = rows[:, np.argsort(rows[SERIES], kind="stable")]
        if rows.size:
            yield rows, pair_up(rows, last)


def pair_up(rows: np.ndarray, last: np.ndarray) -> np.ndarray:
    """The row before each of `rows`, which are grouped by series. Updates each series' `last`."""
    before = np.roll(rows, 1, axis=1)
    firsts = np.flatnonzero(np.diff(rows[SERIES], prepend=-1))
    before[:, firsts] = last[:, rows[SERIES, firsts]]
    lasts = np.roll(firsts, -1) - 1
    last[:, rows[SERIES, lasts]] = rows[:, lasts]
    return before
