"""A table's time, put together from one column or several."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kerasimpute.core.steps import DAY, SECOND
from kerasimpute.tables.inference.time.parts import Count, Date, Nanoseconds, Part, TimeOfDay, Times
from kerasimpute.tables.source import Chunk, as_text


@dataclass(frozen=True)
class TimeColumns:
    """The columns that together give each row's time, as an integer number of ticks.

    Attributes:
        parts: How to read and write each column, by its index in the table.
        per_unit: The ticks in 1 of a plain number, or in a second of `Nanoseconds`. It is None
            for all other times, whose ticks are microseconds.
        ends_day: Whether midnight is written as hour 24 of the day before.
        wraps: Whether that midnight is written as hour 0, yet with the date of the day before.
        notes: The guesses that were made, for the user.
    """

    parts: dict[int, Part]
    per_unit: float | None = None
    ends_day: bool = False
    wraps: bool = False
    notes: tuple[str, ...] = ()

    @property
    def _nanoseconds(self) -> Nanoseconds | None:
        return next((part for part in self.parts.values() if isinstance(part, Nanoseconds)), None)

    @property
    def is_number(self) -> bool:
        return bool(self.per_unit) and not self._nanoseconds

    @property
    def is_epoch(self) -> bool:
        """Whether the time is counted from an epoch, as Unix times are."""
        return not self.per_unit and any(isinstance(part, Count) for part in self.parts.values())

    @property
    def is_dateless(self) -> bool:
        return all(isinstance(part, TimeOfDay) for part in self.parts.values())

    def read(self, chunk: Chunk) -> Times:
        times = Times.zeros(len(chunk.places))
        for column, part in self.parts.items():
            part.read(chunk.column(column), times)
        if times.months.any():
            times.micros += times.months.view("M8[M]").astype("M8[us]").view(np.int64)
        if self.wraps:
            times.micros += DAY * (times.micros % DAY == 0)
        return times

    def write(self, wall: np.ndarray, offset: np.ndarray) -> dict[int, pa.Array]:
        """Each time column's cells for these wall-clock times and UTC offsets."""
        day = (wall - self.ends_day) // DAY * DAY
        since = (wall - day) % DAY if self.wraps else wall - day
        ms = [at for at, part in self.parts.items() if getattr(part, "name", "") == "ms"]
        own = {at: since if at in ms or not ms else since - since % SECOND for at in self.parts}
        return {at: part.write(day, own[at], offset) for at, part in self.parts.items()}

    def spell(self, wall: int) -> str:
        """A wall-clock time for a message, less any zero seconds at its end."""
        if self._nanoseconds:
            return str(np.datetime64(int(wall) + self._nanoseconds.origin, "ns")).replace("T", " ")
        if self.per_unit:
            return f"{wall / self.per_unit:.15g}"
        text = str(np.datetime64(int(wall), "us")).replace("T", " ")
        text = text.partition(" ")[2] if self.is_dateless else text
        return text.removesuffix("000").removesuffix(".000").removesuffix(":00")


@dataclass(frozen=True)
class JoinedColumns(TimeColumns):
    """Time columns that one stated format reads once their cells are joined by spaces.

    Each column's part is its own piece of that format. `bare` columns lack leading zeros.
    """

    bare: tuple[int, ...] = ()

    def _formats(self) -> dict[int, str]:
        return {at: part.format for at, part in self.parts.items() if isinstance(part, Date)}

    def read(self, chunk: Chunk) -> Times:
        times, formats = Times.zeros(len(chunk.places)), self._formats()
        cells = [
            pc.utf8_lpad(as_text(chunk.column(at)), len(format) * (at in self.bare), "0")
            for at, format in formats.items()
        ]
        Date(" ".join(formats.values())).read(pc.binary_join_element_wise(*cells, " "), times)
        return times

    def write(self, wall: np.ndarray, offset: np.ndarray) -> dict[int, pa.Array]:
        day = (wall - self.ends_day) // DAY * DAY
        formats = self._formats()
        texts = Date("\n".join(formats.values())).write(day, wall - day, offset)
        pieces = pc.split_pattern(texts, "\n")
        cells = {at: pc.list_element(pieces, nth) for nth, at in enumerate(formats)}
        return cells | {
            at: pc.replace_substring_regex(cells[at], r"^0+(.)", r"\1") for at in self.bare
        }
