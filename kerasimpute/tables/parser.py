"""Parses a source's cells into a panel: its time, series, readings and missing codes.

A column is an index into the source's columns. A slot is an index into only those that may be
readings (see `ColumnProfile`).
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import Any

import numpy as np

from kerasimpute.core.panel import Panel, Rows
from kerasimpute.core.parallel import in_parallel
from kerasimpute.core.rows import CHUNK_CELLS, SpooledRows, new_rows, put, slices
from kerasimpute.core.steps import SECOND
from kerasimpute.core.wording import listed
from kerasimpute.errors import DataError, Message, Setting
from kerasimpute.tables.description import Description
from kerasimpute.tables.inference.cells import roles
from kerasimpute.tables.inference.cells.codes import Declared
from kerasimpute.tables.inference.cells.decoding import Decoder
from kerasimpute.tables.inference.cells.numbers import Style, find_decimal_mark
from kerasimpute.tables.inference.cells.profile import MOST_WORDS, ColumnProfile
from kerasimpute.tables.inference.cells.roles import Role
from kerasimpute.tables.inference.time.finding import find_times, unread_times
from kerasimpute.tables.inference.time.grid import POSITION, Grid
from kerasimpute.tables.inference.time.keys import (
    INSTANT,
    NO_SERIES,
    OFFSET,
    PLACE,
    ROW,
    SERIES,
    KeyReader,
)
from kerasimpute.tables.options import ReadOptions, find_columns
from kerasimpute.tables.patches import Patcher, context_of
from kerasimpute.tables.source import Chunk, Source

_RECENT_ROWS = 500  # live rows kept as the sample against which missing codes are judged
_ROLE_ROWS = 5000  # enough to show that a column is an id or counts the rows


class Parser:
    """Reads chunks of a file or a live stream, in the format inferred from the first chunk.

    Attributes:
        names: The readings' names, and `columns` their places in the source, or -1 if absent.
        context: The readings that inform the fills but are never filled themselves.
        labels: The words of each column of words, which its values index.
        ignored: The columns that are copied unchanged, each with the reason.
    """

    decoder: Decoder

    def __init__(
        self, source: Source, sample: Chunk, options: ReadOptions, model_columns: Sequence[str] = ()
    ) -> None:
        self.source, self.sample = source, sample
        self._options, self._model_columns = options, tuple(model_columns)
        known = list(dict.fromkeys([*source.names, *model_columns]))
        chosen = find_columns(options.columns, known, "columns")
        stated = _stated_roles(options, known)
        for column in set(chosen) & set(stated):
            raise DataError(f"{known[column]} is both to be filled and left out; choose one")
        self._wanted = {*model_columns, *options.kinds, *(known[column] for column in chosen)}
        stated = {column: role for column, role in stated.items() if column < len(source.names)}

        self.times = find_times(source, sample, options, list(self._wanted))
        self.reader = KeyReader(source, sample, self.times[0] if self.times else None, options)
        possible, self.ignored = roles.candidates(
            source, sample, self.reader.roles(self.times), stated, self._wanted, model_columns
        )
        self.profile = ColumnProfile(source, possible, Declared(options, known))
        self.reader.reading_columns = self.profile.columns
        self.labels = {name: tuple(words) for name, words in options.labels.items()}
        self.notes: list[Message | str] = []
        self._recent: tuple[np.ndarray, ...] = np.empty((0, len(possible))), np.empty(0, np.int64)
        if model_columns:
            self._choose(range(len(possible)))

    def parse(self, chunk: Chunk) -> tuple:
        """Parse a chunk's times and numbers. This changes no state, so it can run in any thread."""
        time = self.reader.time
        return chunk, time.read(chunk) if time else None, self.profile.parse(chunk)

    def read(self, chunk: Chunk, *parsed: Any) -> tuple[np.ndarray, np.ndarray]:
        """The chunk's keys, and its raw cells as `[row, slot]`, codes and words not yet decoded."""
        times, cells = parsed or (None, None)
        keys = self.reader.read(chunk, times)
        self.reader.refuse_timeless(chunk, keys)
        return keys, self.profile.read(chunk, cells, keys[:, SERIES] != NO_SERIES)

    def read_live(self, chunk: Chunk) -> tuple[np.ndarray, np.ndarray]:
        """The chunk's keys and decoded readings. Codes are judged against the latest rows."""
        source, columns = self.source, self.profile.columns
        if source.decimal is None and (text := [at for at in columns if at not in source.types]):
            cells = zip(
                np.repeat(chunk.places, len(text)), chunk.cells(text).to_pylist(), strict=True
            )
            source.decimal = find_decimal_mark(cells, self._options.delimiter == ";")
        keys, raw = self.read(chunk)
        raw, series = map(np.concatenate, zip(self._recent, (raw, keys[:, SERIES]), strict=True))
        self._recent = raw[-_RECENT_ROWS:].copy(), series[-_RECENT_ROWS:]
        self.judge(raw)
        return keys, self._in_model_order(self.decoder.decode(raw, series))[len(raw) - len(keys) :]

    def judge(self, sample: np.ndarray) -> None:
        """Build the `decoder` for the codes and words seen so far, from a sample of raw rows."""
        labels = {}
        for name, slot in self._slots.items():
            if name in self.labels:
                self._require_words(name, slot)
                words = [*self.labels[name], *roles.labels_of(self.profile, slot)]
                self.labels[name] = labels[slot] = tuple(dict.fromkeys(words))
        context = {self._slots.get(name, -1) for name in self.context}
        self.decoder = Decoder(self.profile, [*self._slots.values()], sample, labels, context)
        self.notes += [note for note in self.decoder.notes if note not in self.notes]

    def _require_words(self, name: str, slot: int) -> None:
        """Raise if a categorical column has numbers, or more words than the profile tracks."""
        profile = self.profile
        if profile.numbers[slot] or profile.strays[slot] > profile.words[slot].counts.total():
            raise DataError(
                f"{name} should hold a few words, such as {self.labels[name][0]!r}; ",
                "correct it, or give ",
                Setting("ignore", name),
            )

    def patcher(
        self,
        flags: bool,
        interval: bool,
        gap_lengths: bool = False,
        reasons: Sequence[str] | None = None,
    ) -> Patcher:
        """A `Patcher` that formats fills in the style of the cells read so far."""
        return Patcher(
            self.source.names,
            self.names,
            self.context,
            flags,
            interval,
            self.labels,
            self.styles(),
            gap_lengths,
            reasons,
            self._options.flagged,
        )

    def styles(self) -> list[Style]:
        slots = map(self._slots.get, self.names)
        return [Style() if slot is None else self.profile.style(slot) for slot in slots]

    def _choose(self, slots: Iterable[int]) -> None:
        """Make these slots the readings, in the model's order if there is a model."""
        places = self.profile.columns
        self._slots = {self.source.names[places[slot]]: slot for slot in slots}
        self.names = self._model_columns or tuple(self._slots)
        self._order = np.array([self._slots.get(name, -1) for name in self.names], int)
        self.columns = np.append(places, -1)[self._order]
        absent = [name for name in self.names if name not in self._slots]
        self.context = context_of(self._options, self.names, absent)
        self.absent = tuple(name for name in absent if name not in self.context)
        if lacked := [
            name for name in absent if name in self.context and name not in self.source.names
        ]:
            self.notes.append(f"the fills are made without the model's {listed(lacked)}")

    def _in_model_order(self, values: np.ndarray) -> np.ndarray:
        """Reorder `[row, slot]` to `[row, reading]`, with NaN for readings the table lacks."""
        if np.array_equal(self._order, np.arange(values.shape[1])):
            return values
        return np.where(self._order < 0, np.nan, values[:, self._order])


class TableParser(Parser):
    """A whole source, read onto its `grid` as a `panel`."""

    def __init__(
        self,
        source: Source,
        options: ReadOptions,
        model_columns: Sequence[str] = (),
        model_step: str | None = None,
    ) -> None:
        chunks = source.chunks()
        sample = next(chunks, None)
        if sample is None:
            raise DataError("the table has no rows")
        super().__init__(source, sample, options, model_columns)
        self._keys, self._raw = SpooledRows(ROW, np.int64), SpooledRows(len(self.profile.columns))
        for parsed in in_parallel(self.parse, chain([sample], chunks)):
            keys, values = self.read(*parsed)
            self._keys.append(keys)
            self._raw.append(values)
        if not self.profile.rows:
            raise DataError("the table has no rows with a time")

        stretches = spread_rows(len(self._raw), len(self.profile.columns))
        raw = np.concatenate([self._raw[rows] for rows in stretches])
        if not model_columns:
            self._choose_readings(
                raw, np.concatenate([self._keys[at][:, SERIES] for at in stretches])
            )
        if source.decimal != "," and not options.decimal:
            for slot in self._slots.values():
                style = self.profile.style(slot)
                if style.most == 3 and not style.least:  # such as 1.050 beside 987
                    roles.refuse_thousands_dots(source, sample, self.profile.columns[slot])
        self.judge(raw)
        self.grid = Grid(self._keys, self.reader, options, model_step, self._readings)
        self.panel = self._lay_out()
        self.description = self._describe()
        if not self.decoder.kept:
            del self._raw

    def number_codes(self) -> dict[int, list[float]]:
        """The numbers that mark gaps, by column."""
        return {self.profile.columns[slot]: codes for slot, codes in self.decoder.codes.items()}

    def gap_marks(self) -> dict[int, str]:
        """For each reading's column, the table's own commonest way to mark a gap in it."""
        profile, marks = self.profile, {}
        for slot in self._slots.values():
            blanks = profile.rows - profile.numbers[slot] - profile.words[slot].counts.total()
            counts = self.decoder.gaps.get(slot, {}) | {"": blanks}
            if any(counts.values()):
                marks[profile.columns[slot]] = max(counts, key=counts.__getitem__)
        return marks

    def kept(self, rows: slice) -> Iterator[tuple[np.ndarray, int]]:
        """For each column, the `rows` with a cell that must not be overwritten, such as `<0.05`."""
        bits = self._raw[rows].view(np.int64) if self.decoder.kept else np.empty(0)
        for slot, kept in self.decoder.kept.items():
            yield np.flatnonzero(np.isin(bits[:, slot], kept)), self.profile.columns[slot]

    def _choose_readings(self, sample: np.ndarray, series: np.ndarray) -> None:
        """Decide which slots are readings, from raw rows all over the table and their series."""
        profile, reasons = self.profile, {}
        keys = self._keys[: len(self.sample.places)]
        rows = np.flatnonzero(keys[:, SERIES] != NO_SERIES)[:_ROLE_ROWS]
        rows = rows[np.argsort(keys[rows, SERIES], kind="stable")]
        keys, order = keys[rows][:, [SERIES, PLACE]], np.argsort(series, kind="stable")
        for slot, values in enumerate(self._raw[rows].T):
            name = self.source.names[profile.columns[slot]]
            if roles.holds_words(profile, slot):
                labels = tuple(sorted(roles.labels_of(profile, slot)))
                if name in self._wanted:
                    may_be_state = self._options.kinds.get(name, "state") == "state"
                    if may_be_state and len(labels) <= MOST_WORDS:
                        self.labels[name] = labels
                elif roles.is_state(profile, slot, sample[order, slot], series[order]):
                    self.labels[name] = labels
                else:
                    reasons[slot] = Role.TEXT
            elif name not in self._wanted and (
                why := roles.why_carried(profile, slot, self.sample, values, keys)
            ):
                reasons[slot] = why
        slots = [slot for slot in range(len(profile.columns)) if slot not in reasons]
        if not profile.numbers[slots].any():
            # With no other numbers in the table, a column that counts up must be the reading.
            slots += [slot for slot, why in reasons.items() if why is Role.ROW_NUMBER]
        self.ignored |= {profile.columns[at]: why for at, why in reasons.items() if at not in slots}
        self._choose(sorted(slots))

    def _readings(self, rows: slice | np.ndarray, series: np.ndarray | None = None) -> np.ndarray:
        return self._in_model_order(self.decoder.decode(self._raw[rows], series))

    def _lay_out(self) -> Panel:
        """Decode the readings, and put each row at its position on the time grid."""
        grid, time = self.grid, self.reader.time
        values = new_rows(int(grid.edges[-1]), len(self.names))
        clock: Rows | None = new_rows(len(values), None) if time and not time.per_unit else None
        spans = list(slices(len(self._raw), max(len(self.names), len(self.profile.columns))))
        # A large table that needs no reordering or decoding is used as it is, without a copy.
        if (
            isinstance(values, SpooledRows)
            and len(values) == len(self._raw)
            and self.columns.tolist() == self.profile.columns
            and not self.decoder.tables
            and all((grid.positions(at) == np.arange(at.start, at.stop)).all() for at in spans)
        ):
            values = self._raw
        for span in spans:
            positions, keys = grid.positions(span), self._keys[span]
            used = positions >= 0 if positions.min() < 0 else slice(None)
            if values is not self._raw:
                put(values, positions[used], self._readings(span, keys[:, SERIES])[used])
            if clock is not None:
                put(clock, positions[used], (keys[:, INSTANT] + keys[:, OFFSET])[used] / SECOND)
        if clock is not None:
            put(clock, grid.added[POSITION], (grid.added[INSTANT] + grid.added[OFFSET]) / SECOND)
        step, ids = grid.frequency.step.iso() if grid.frequency else None, list(self.reader.ids)
        return Panel(self.names, values, grid.edges, ids, clock, step, self.context, self.labels)

    def _empty_readings(self) -> list[str]:
        """The numeric readings in which every cell is a gap."""
        empty = []
        for name, slot in self._slots.items():
            if name in self.labels or slot in self.decoder.censored:
                continue
            counts = self.profile.suspects[slot].counts
            coded = sum(counts[code] for code in self.decoder.codes.get(slot, ()))
            if self.profile.numbers[slot] == coded:
                empty.append(name)
        return empty

    def _all_notes(self) -> list[Message | str]:
        """The guesses made by each stage of reading, to be shown to the user."""
        notes = [*self.source.notes, *(self.times[0].notes if self.times else ())]
        notes += self.notes + self.grid.notes
        if self.grid.added.size and not self.source.adds_rows:
            notes.append("absent times count towards a gap's length, but are not added")
        if self.reader.footer:
            place, text = self.reader.footer[0]
            notes.append(f"{self.source.where(place)} ({text!r}) has no time, and is left as it is")
        if not self.reader.time:
            notes += unread_times(self.source, self.sample, sorted(self.ignored))
        return notes

    def _describe(self) -> Description:
        profile, reader, names = self.profile, self.reader, self.source.names
        decoder, slots, empty = self.decoder, self._slots.items(), self._empty_readings()
        ignored = {names[column]: why for column, why in sorted(self.ignored.items())}
        if len(empty) == len(slots) and not self._model_columns:
            others = listed([f"{name} ({why})" for name, why in ignored.items()])
            choose = Message(f"; it has {others}; choose among them with ", Setting("columns"))
            raise DataError(
                "the table has no readings to fill from",
                f": there is no number in {listed(empty)}" if empty else "",
                choose if others else "",
            )
        time, survey = reader.time, self.grid.survey
        return Description(
            format=self.source.format,
            rows=profile.rows,
            readings=self.panel.columns,
            time=tuple(names[column] for column in time.parts) if time else (),
            start=time.spell(survey.first) if time else None,
            end=time.spell(survey.last) if time else None,
            step=self.panel.step,
            series=",".join(names[column] for column in reader.series_columns) or None,
            series_count=len(reader.ids),
            added_rows=self.grid.added.shape[1],
            ignored=ignored,
            codes={name: gaps for name, slot in slots if (gaps := decoder.gaps.get(slot))},
            censored={name: count for name, slot in slots if (count := decoder.censored.get(slot))},
            empty=tuple(empty),
            absent=self.absent,
            notes=tuple(map(Message, self._all_notes())),
        )


def _stated_roles(options: ReadOptions, names: Sequence[str]) -> dict[int, Role]:
    """The columns that the options ignore or call flags. Unknown names raise."""
    stated = dict.fromkeys(find_columns(options.ignore, names, "ignore"), Role.IGNORED)
    for name, kind in options.kinds.items():
        columns = find_columns([name], names, "kinds")
        if kind == "flag":
            stated |= dict.fromkeys(columns, Role.FLAG)
    return stated


def spread_rows(length: int, width: int) -> list[slice]:
    """Evenly spaced slices of a table's rows, small enough to be in memory together."""
    spans = list(slices(length, width))
    share = max(1, 4 * CHUNK_CELLS // (len(spans) * width))
    return [slice(at.start, min(at.stop, at.start + share)) for at in spans]
