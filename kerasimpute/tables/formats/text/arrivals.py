"""The times, absent rows and codes of live data, judged by what has come so far."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from kerasimpute.errors import DataError
from kerasimpute.tables.formats.text.blocks import Block
from kerasimpute.tables.formats.text.layout import Layout
from kerasimpute.tables.inference.time.frequency import (
    Frequency,
    check_step,
    frequency_of,
    infer_step,
)
from kerasimpute.tables.inference.time.grid import MAX_HOLE_ROWS, absent_rows, stated_step
from kerasimpute.tables.inference.time.keys import (
    INSTANT,
    OFFSET,
    PLACE,
    ROW,
    SERIES,
    pair_up,
)
from kerasimpute.tables.options import ReadOptions
from kerasimpute.tables.parser import Parser
from kerasimpute.tables.source import Source

_JUMPS_FOR_A_STEP = 5


@dataclass(frozen=True)
class Arrival:
    """A block's rows with the absent ones among them; an absent row has the next one's `ROW`."""

    keys: np.ndarray
    values: np.ndarray
    is_added: np.ndarray

    @classmethod
    def empty(cls) -> Arrival:
        return cls(np.empty((ROW + 1, 0), np.int64), np.empty((0, 0)), np.empty(0, bool))

    @property
    def series(self) -> list[int]:
        return self.keys[SERIES].tolist()


class _FirstRows(Source):
    def __init__(self, layout: Layout, first: Block) -> None:
        super().__init__(str(layout), layout.header.names, place="line", decimal=layout.decimal)
        self._first = first

    def chunks(self) -> Iterator[Block]:
        yield self._first


class LiveReading(Parser):
    """Reads blocks of rows for a model. `columns` has each of its columns' place, or -1."""

    def __init__(
        self,
        layout: Layout,
        first: Block,
        options: ReadOptions,
        names: Sequence[str],
        step: str | None,
    ) -> None:
        options = replace(options, delimiter=layout.dialect.delimiter)
        super().__init__(_FirstRows(layout, first), first, options, names)
        self.notes += [f"{name} is absent, and is estimated" for name in self.absent]
        self._learnt, self._stated = stated_step(step), stated_step(options.step)
        check_step(self._stated, self._learnt)
        self._step = self._stated or self._learnt if self.times and options.step != "none" else None
        self._frequency: Frequency | None = None
        self._jumps = np.empty(0, np.int64)
        self._last = np.empty((ROW + 1, 0), np.int64)

    def arrive(self, block: Block) -> Arrival:
        keys, values = self.read_live(block)
        own = np.flatnonzero(keys[:, SERIES] >= 0)
        values = values[own]
        rows = np.vstack([keys[own].T, own])
        added = self._absent(rows)
        order = np.argsort(np.concatenate([added[ROW], own]), kind="stable")
        values = np.concatenate([np.full((added.shape[1], len(self.columns)), np.nan), values])
        return Arrival(np.hstack([added, rows])[:, order], values[order], order < added.shape[1])

    def key_cells(self, block: Block, added: np.ndarray) -> dict[int, pa.Array]:
        """Absent rows' times and series."""
        assert self.reader.time
        ids = {at: block.column(at).take(added[ROW]) for at in self.reader.series_columns}
        return ids | self.reader.time.write(added[INSTANT] + added[OFFSET], added[OFFSET])

    def _absent(self, rows: np.ndarray) -> np.ndarray:
        time = self.reader.time
        if not time or not rows.size:
            return rows[:, :0]
        new = len(self.reader.ids) - self._last.shape[1]
        self._last = np.pad(self._last, ((0, 0), (0, new)), constant_values=-1)
        rows = rows[:, np.argsort(rows[SERIES], kind="stable")]
        before = pair_up(rows, self._last)
        rows, before = rows[:, before[ROW] >= 0], before[:, before[ROW] >= 0]
        jumps = rows[INSTANT] - before[INSTANT]
        self._refuse(
            rows[:, jumps <= 0],
            "is not later than the row before it; live rows must come oldest first. Many series "
            "need --series, and local times need --timezone",
        )
        if not self._step or not len(jumps):
            return rows[:, :0]
        if not self._stated and len(self._jumps) < _JUMPS_FOR_A_STEP:
            self._jumps = np.concatenate([self._jumps, jumps])
            if len(self._jumps) >= _JUMPS_FOR_A_STEP:
                check_step(infer_step(self._jumps, time, self._learnt), self._learnt)
        self._frequency = self._frequency or frequency_of(
            self._step, time, before[[INSTANT, OFFSET], :1]
        )
        self._refuse(
            rows[:, jumps > MAX_HOLE_ROWS * self._frequency.length],
            f"lies more than {MAX_HOLE_ROWS:,} steps after the row before it; correct it, or say "
            "--step none to add no rows",
        )
        added, pair = absent_rows(self._frequency, rows, before, self.reader)
        added[ROW] = rows[ROW, pair]
        return added

    def _refuse(self, rows: np.ndarray, reason: str) -> None:
        if rows.size:
            assert self.reader.time
            row = rows[:, rows[PLACE].argmin()]
            time = self.reader.time.spell(row[INSTANT] + row[OFFSET])
            raise DataError(f"line {row[PLACE]}: {time} {reason}")
