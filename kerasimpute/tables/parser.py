"""From any source's cells to a panel: the one place where a table is given its meaning."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import chain

import numpy as np

from kerasimpute.core.panel import Panel, Rows
from kerasimpute.core.parallel import in_parallel
from kerasimpute.core.rows import CHUNK_CELLS, SpooledRows, new_rows, put, slices
from kerasimpute.core.steps import SECOND
from kerasimpute.errors import DataError, Message, Setting
from kerasimpute.tables.description import Description
from kerasimpute.tables.inference.cells.codes import Declared, listed, spell_code
from kerasimpute.tables.inference.cells.profile import ColumnProfile, Parsed, stand_in
from kerasimpute.tables.inference.cells.roles import Role, candidates, why_carried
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
from kerasimpute.tables.patches import context_of
from kerasimpute.tables.source import Chunk, Source


class Parser:
    """Reads chunks of rows, by what the first of them shows. Files and live rows share it."""

    def __init__(
        self, source: Source, sample: Chunk, options: ReadOptions, model_columns: Sequence[str] = ()
    ) -> None:
        self.source, self.sample, self._for_model = source, sample, bool(model_columns)
        self._wanted = wanted = [*model_columns] or [
            source.names[column]
            for column in find_columns(options.columns, source.names, "columns")
        ]
        self.times = find_times(source, sample, options, wanted)
        self.reader = KeyReader(source, sample, self.times[0] if self.times else None, options)
        possible, self.ignored = candidates(
            source, sample, self.reader.roles(self.times), wanted, self._for_model
        )
        self.profile = ColumnProfile(source, possible, Declared(options, source.names))

    def read(self, chunk: Chunk, parsed: Parsed | None = None) -> tuple[np.ndarray, np.ndarray]:
        """The chunk's keys, and its numbers as `[row, slot]`, with any codes still in them."""
        keys = self.reader.read(chunk)
        self.reader.refuse_timeless(chunk, keys, self.profile.columns)
        parsed = parsed or self.profile.parse(chunk)
        return keys, self.profile.read(chunk, parsed, keys[:, SERIES] != NO_SERIES)


class TableParser(Parser):
    """A whole source, read. `columns` has each panel column's place in it, or -1 if absent."""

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
        possible, wanted = self.profile.columns, self._wanted
        self._keys, self._raw = SpooledRows(ROW, np.int64), SpooledRows(len(possible))
        every = chain([sample], chunks)
        for chunk, parsed in in_parallel(lambda one: (one, self.profile.parse(one)), every):
            keys, values = self.read(chunk, parsed)
            self._keys.append(keys)
            self._raw.append(values)

        if not self.profile.rows:
            raise DataError("the table has no rows with a time")
        self._slots = self._choose_readings(sample, wanted)
        found = {source.names[possible[slot]]: possible[slot] for slot in self._slots}
        names = tuple(model_columns or found)
        self.columns = np.array([found.get(name, -1) for name in names])
        self._notes: list[Message | str] = [
            *source.notes,
            *(self.times[0].notes if self.times else ()),
        ]
        self._codes = self._judge_codes()
        self.grid = Grid(self._keys, self.reader, options, model_step, self._chosen)
        self.panel = self._lay_out(names, options)
        self.description = self._describe()
        del self._raw

    def number_codes(self) -> dict[int, list[float]]:
        return {self.profile.columns[slot]: codes for slot, codes in self._codes.items()}

    def gap_marks(self) -> dict[int, str]:
        """For each reading's column, the table's own commonest way to mark a gap in it."""
        marks = {}
        for slot in self._slots:
            counts = self._gap_counts(slot)
            blanks = self.profile.rows - self.profile.numbers[slot] - self.profile.kept[slot]
            counts[""] = blanks - self.profile.gap_words[slot].counts.total()
            if any(counts.values()):
                marks[self.profile.columns[slot]] = max(counts, key=counts.__getitem__)
        return marks

    def _choose_readings(self, sample: Chunk, wanted: Sequence[str]) -> list[int]:
        profile, reasons = self.profile, {}
        if not wanted:
            keys = self._keys[: len(sample.places)]
            rows = np.flatnonzero(keys[:, SERIES] != NO_SERIES)[:5000]
            rows = rows[np.argsort(keys[rows, SERIES], kind="stable")]
            for slot, values in enumerate(self._raw[rows].T):
                if why := why_carried(
                    profile, slot, sample, values, keys[rows][:, [SERIES, PLACE]]
                ):
                    reasons[slot] = why
        slots = [slot for slot in range(len(profile.columns)) if slot not in reasons]
        if not profile.numbers[slots].any():  # then a column that counts up is a reading after all
            slots += [slot for slot, why in reasons.items() if why is Role.COUNTER]
        self.ignored |= {profile.columns[at]: why for at, why in reasons.items() if at not in slots}
        for slot in slots:
            profile.refuse_strays(slot)
        return sorted(slots)

    def _judge_codes(self) -> dict[int, list[float]]:
        raw, width = self._raw, len(self.profile.columns)
        spans = list(slices(len(raw), width))
        share = max(1, 4 * CHUNK_CELLS // (len(spans) * width))
        sample = np.concatenate([raw[at.start : min(at.stop, at.start + share)] for at in spans])
        codes, notes = self.profile.judge_codes(self._slots, sample)
        self._notes += notes
        return codes

    def _readings(self, rows: slice | np.ndarray) -> np.ndarray:
        values = self._raw[rows]
        for slot, codes in self._codes.items():
            values[np.isin(values[:, slot], codes), slot] = np.nan
        return values

    def _chosen(self, rows: np.ndarray) -> np.ndarray:
        return self._readings(rows)[:, self._slots]

    def _lay_out(self, names: tuple[str, ...], options: ReadOptions) -> Panel:
        grid, time = self.grid, self.reader.time
        values = new_rows(int(grid.edges[-1]), len(names))
        clock: Rows | None = new_rows(len(values), None) if time and not time.per_unit else None
        for span in slices(len(self._raw), max(len(names), len(self.profile.columns))):
            positions, keys, readings = grid.positions(span), self._keys[span], self._readings(span)
            if self.profile.kept.any():
                readings = stand_in(readings, keys[:, SERIES])
            readings = self.profile.arrange(readings, self.columns)
            used = positions >= 0 if positions.min() < 0 else slice(None)
            put(values, positions[used], readings[used])
            if clock is not None:
                put(clock, positions[used], (keys[:, INSTANT] + keys[:, OFFSET])[used] / SECOND)
        if clock is not None:
            put(clock, grid.added[POSITION], (grid.added[INSTANT] + grid.added[OFFSET]) / SECOND)
        context = context_of(options, names)
        step = grid.frequency.step.iso() if grid.frequency else None
        return Panel(names, values, grid.edges, list(self.reader.ids), clock, step, context)

    def _gap_counts(self, slot: int) -> dict[str, int]:
        counts = self.profile.suspects[slot].counts
        codes = {spell_code(code): counts[code] for code in self._codes.get(slot, [])}
        return codes | self.profile.gap_words[slot].counts

    def _describe(self) -> Description:
        profile, reader, names = self.profile, self.reader, self.source.names
        empty = [
            names[profile.columns[slot]]
            for slot in self._slots
            if profile.numbers[slot]
            == sum(profile.suspects[slot].counts[code] for code in self._codes.get(slot, []))
        ]
        ignored = {names[column]: why for column, why in sorted(self.ignored.items())}
        if len(empty) == len(self._slots) and not self._for_model:
            others = [f"{name} ({why})" for name, why in ignored.items()]
            raise DataError(
                "the table has no readings to fill from"
                + (f": there is no number in {listed(empty)}" if empty else ""),
                Message(f"; it has {listed(others)}; choose among them with ", Setting("columns"))
                if others
                else "",
            )
        notes = self._notes + self.grid.notes
        if reader.footer:
            place, text = reader.footer[0]
            notes.append(
                f"{self.source.place} {place} ({text!r}) has no time, and is left as it is"
            )
        time, survey = reader.time, self.grid.survey
        notes += [] if time else unread_times(self.source, self.sample, sorted(self.ignored))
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
            codes={
                names[profile.columns[slot]]: counts
                for slot in self._slots
                if (counts := self._gap_counts(slot))
            },
            empty=tuple(empty),
            absent=tuple(np.array(self.panel.columns)[self.columns < 0].tolist()),
            notes=tuple(map(Message, notes)),
        )
