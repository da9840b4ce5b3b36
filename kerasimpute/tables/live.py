"""Rows that arrive one by one, as text or as Python objects, read by the parser of whole files."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from kerasimpute.core.panel import Fills
from kerasimpute.core.steps import SECOND
from kerasimpute.errors import DataError, Message, Setting
from kerasimpute.tables.inference.time.frequency import (
    Frequency,
    check_step,
    frequency_of,
    infer_step,
)
from kerasimpute.tables.inference.time.grid import (
    ADD_NO_ROWS,
    MAX_HOLE_ROWS,
    absent_rows,
    stated_step,
)
from kerasimpute.tables.inference.time.keys import INSTANT, OFFSET, PLACE, ROW, SERIES, pair_up
from kerasimpute.tables.options import ReadOptions
from kerasimpute.tables.parser import Parser
from kerasimpute.tables.patches import Patcher
from kerasimpute.tables.source import Chunk, Source

_JUMPS_FOR_A_STEP = 5  # few, so that a wrong step is refused soon; yet one hole cannot mislead


@dataclass(eq=False)
class LiveRow:
    """A row's readings in the model's order, its `Panel.clock`, and later its `fills`.

    An absent row has `is_added` set, and takes the `ROW` of the next row of its series.
    """

    series: Hashable
    values: np.ndarray
    clock: float | None
    keys: np.ndarray
    is_added: bool
    fills: Fills | None = None


@dataclass
class LiveSource(Source):
    """Rows of which only the `first` chunk can be looked at beforehand."""

    first: Sequence[Chunk] = ()

    def chunks(self) -> Iterator[Chunk]:
        return iter(self.first)


class LiveParser(Parser):
    """Reads chunks of rows for a model, judging by those that have come so far."""

    def __init__(
        self, source: LiveSource, options: ReadOptions, columns: Sequence[str], step: str | None
    ) -> None:
        super().__init__(source, source.first[0], options, columns)
        self.notes += [f"{name} is absent, and is estimated" for name in self.absent]
        self._learnt, stated = stated_step(step), stated_step(options.step)
        check_step(stated, self._learnt)
        self._step = None if options.step == "none" else stated or self._learnt
        self._frequency: Frequency | None = None
        self._step_is_checked = stated is not None
        self._jumps: list[int] = []  # the first differences between times, to check the step by
        self._last = np.empty((ROW + 1, 0), np.int64)  # the keys of each series' latest row

    def rows(self, chunk: Chunk) -> list[LiveRow]:
        """The chunk's rows that have a time, with the absent ones among them."""
        keys, values = self.read_live(chunk)
        own = np.flatnonzero(keys[:, SERIES] >= 0)
        rows = np.vstack([keys[own].T, own])
        added = self._absent(rows)
        rows, count = np.hstack([added, rows]), added.shape[1]
        values = np.concatenate([np.full((count, values.shape[1]), np.nan), values[own]])
        ids, time = list(self.reader.ids), self.reader.time
        walls = (rows[INSTANT] + rows[OFFSET]) / SECOND
        clocks = walls.tolist() if time and not time.per_unit else [None] * len(walls)
        return [
            LiveRow(ids[rows[SERIES, at]], values[at], clocks[at], rows[:, at], at < count)
            for at in np.argsort(rows[ROW], kind="stable").tolist()
        ]

    def _absent(self, rows: np.ndarray) -> np.ndarray:
        """The keys of the rows that the time step calls for before these, `[key, row]`."""
        time = self.reader.time
        if not time or not rows.size:
            return rows[:, :0]
        if new := len(self.reader.ids) - self._last.shape[1]:
            self._last = np.pad(self._last, ((0, 0), (0, new)), constant_values=-1)
        rows = rows[:, np.argsort(rows[SERIES], kind="stable")]
        before = pair_up(rows, self._last)
        rows, before = rows[:, before[ROW] >= 0], before[:, before[ROW] >= 0]
        jumps = rows[INSTANT] - before[INSTANT]
        self._refuse(
            rows[:, jumps <= 0],
            "is not later than the row before it; live rows must come oldest first. Name the "
            "column of several series with ",
            Setting("series"),
            ", and the zone of local times with ",
            Setting("timezone"),
        )
        if not self._step or not len(jumps):
            return rows[:, :0]
        if not self._step_is_checked:
            self._jumps += jumps.tolist()
            if len(self._jumps) >= _JUMPS_FOR_A_STEP:
                check_step(infer_step(np.array(self._jumps), time, self._learnt), self._learnt)
                self._step_is_checked = True
        first = before[[INSTANT, OFFSET], :1]
        self._frequency = self._frequency or frequency_of(self._step, time, first)
        self._refuse(
            rows[:, jumps > MAX_HOLE_ROWS * self._frequency.length],
            f"lies more than {MAX_HOLE_ROWS:,} steps after the row before it; correct it, or, ",
            ADD_NO_ROWS,
        )
        if jumps.max() <= self._frequency.length and not self._frequency.follows_wall:
            return rows[:, :0]
        added, pair = absent_rows(self._frequency, rows, before, self.reader)
        added[ROW] = rows[ROW, pair]
        return added

    def _refuse(self, rows: np.ndarray, *reason: str | Setting | Message) -> None:
        """Raise for the first of these rows, if there are any."""
        if rows.size and (time := self.reader.time):
            row = rows[:, rows[PLACE].argmin()]
            spelt = time.spell(row[INSTANT] + row[OFFSET])
            raise DataError(f"{self.source.where(row[PLACE])}: {spelt} ", *reason)


def patch_of(patcher: Patcher, rows: Sequence[LiveRow]) -> np.ndarray:
    """What to write into these rows, which have their fills, `[row, Patcher.columns]`."""
    fills = [row.fills for row in rows if row.fills]
    stacked = {name: np.array([one.arrays[name] for one in fills]) for name in fills[0].arrays}
    together = replace(fills[0], **stacked)  # type: ignore[arg-type]
    return patcher.patch(np.array([row.values for row in rows]), together).values
