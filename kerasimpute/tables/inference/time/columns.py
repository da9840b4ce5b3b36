"""A table's time, put together from one column or several."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from kerasimpute.core.steps import DAY
from kerasimpute.tables.inference.time.parts import (
    Count,
    Part,
    TimeOfDay,
    Times,
)
from kerasimpute.tables.source import Chunk


@dataclass(frozen=True)
class TimeColumns:
    """The columns that together give each row's time.

    Attributes:
        parts: What each column holds, by its place in the table.
        per_unit: For plain numbers, how many ticks make 1. None for dates, in microseconds.
        ends_day: Whether midnight is written as hour 24 of the day before.
        notes: What was decided on the way.
    """

    parts: dict[int, Part]
    per_unit: float | None = None
    ends_day: bool = False
    notes: tuple[str, ...] = ()

    @property
    def is_epoch(self) -> bool:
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
        return times

    def write(self, wall: np.ndarray, offset: np.ndarray) -> dict[int, pa.Array]:
        day = (wall - self.ends_day) // DAY * DAY
        return {column: part.write(day, wall - day, offset) for column, part in self.parts.items()}

    def spell(self, wall: int) -> str:
        if self.per_unit:
            return f"{wall / self.per_unit:.15g}"
        text = str(np.datetime64(int(wall), "us")).replace("T", " ")
        text = text.partition(" ")[2] if self.is_dateless else text
        return text.removesuffix("000").removesuffix(".000").removesuffix(":00")
