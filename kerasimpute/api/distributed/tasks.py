"""What the workers do. Each method is a pure function, so a lost task can simply be run again."""

from __future__ import annotations

import re
import shutil
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from kerasimpute.api.distributed.codes import NO_TIME, as_they_come
from kerasimpute.api.distributed.shares import Share, divide, touched
from kerasimpute.backtest.fallback import as_sample, review_rows
from kerasimpute.core.predictor import Predictor
from kerasimpute.core.rules import Rules
from kerasimpute.pipeline.batches import fill_batches, whole_series
from kerasimpute.pipeline.counts import FillCounts
from kerasimpute.pipeline.filler import Filler
from kerasimpute.pipeline.windows import Stretch, Window, plan_windows, stretches, window_rows
from kerasimpute.tables import Fills, Panel, ReadOptions, Table, read_table
from kerasimpute.tables.inference.cells.roles import words_of
from kerasimpute.tables.inference.time.grid import POSITION
from kerasimpute.tables.inference.time.series import SERIES_NAME
from kerasimpute.tables.options import split_names

_MARKER = "kerasimpute marker"
# Where some rows go, and their values.
Piece = tuple[np.ndarray, np.ndarray]


@dataclass(frozen=True)
class Layout:
    """Each partition's `positions` in the panel, and for each the shares that it `touches`.

    No partition has the `absent` rows.
    """

    positions: list[np.ndarray]
    edges: np.ndarray
    clock: np.ndarray | None
    shares: list[Share]
    touches: list[list[int]]
    absent: np.ndarray

    def clock_of(self, rows: range) -> np.ndarray | None:
        return None if self.clock is None else self.clock[rows.start : rows.stop].copy()

    def absent_of(self, rows: range) -> np.ndarray:
        return self.absent[_among(self.absent, rows)] - rows.start


class Job:
    """A model and its settings. `sample` is the first rows, which show the time's columns."""

    def __init__(
        self, sample: pd.DataFrame, predictor: Predictor, rules: Rules, reading: ReadOptions
    ) -> None:
        self.metadata, reading = predictor.metadata, replace(reading, tag=("none",), hold=("none",))
        table = read_table(sample, replace(reading, step="none"), self.metadata.columns)
        self.description = table.description
        self.reading = replace(reading, time=self.description.time or NO_TIME)
        self.filler = Filler(
            predictor, rules, self.metadata.columns, self.metadata.step, table.panel.context
        )
        self.as_they_come = as_they_come(reading)
        names = [str(label) for label in sample.columns]
        ids = {name for name in names if re.fullmatch(SERIES_NAME, words_of(name))}
        ids -= {*self.metadata.columns, *split_names(reading.ignore, names)}
        self._keys = {*ids, *self.reading.time, *split_names([reading.series or ""], names)}
        self.window = window_rows(self.metadata)
        self.meta = self.write(sample).iloc[:0]

    def keys(self, part: pd.DataFrame) -> pd.DataFrame:
        """Only the time, any ids, and a digest that tells blank and repeated rows."""
        readings = pd.DataFrame(self.readings(part))
        digest = pd.util.hash_pandas_object(readings, index=False).to_numpy() / 2.0**64
        marker = np.where(readings.isna().all(axis=1), np.nan, digest)
        return part.loc[:, part.columns.astype(str).isin(self._keys)].assign(**{_MARKER: marker})

    def lay_out(self, *keys: pd.DataFrame) -> Layout:
        """The time grid is worked out on all rows at once, as the step and closures need."""
        options = replace(self.reading, columns=(), missing=(), real=(), ignore=(), kinds={})
        table = read_table(pd.concat(keys), options, [_MARKER], self.metadata.step)
        positions = np.split(
            table.grid.positions(slice(None)), np.cumsum([len(part) for part in keys])[:-1]
        )
        shares = list(divide(table.panel.edges, self.window, len(keys)))
        clock = None if table.panel.clock is None else table.panel.clock[:]
        return Layout(
            positions,
            table.panel.edges,
            clock,
            shares,
            [touched(part, shares) for part in positions],
            table.added[POSITION],
        )

    def readings(self, part: pd.DataFrame) -> np.ndarray:
        if not len(part):
            return np.empty((0, len(self.metadata.columns)))
        return read_table(part, self.as_they_come, self.metadata.columns).panel.values[:]

    def send(self, readings: np.ndarray, positions: np.ndarray, share: Share) -> Piece:
        rows = _among(positions, share.needs)
        return positions[rows] - share.needs.start, readings[rows]

    def gather(self, share: Share, *pieces: Piece) -> np.ndarray:
        return _assemble((len(share.needs), len(self.metadata.columns)), pieces)

    def sampled(self, layout: Layout) -> list[int]:
        """The partitions that have any of the rows that the model is checked on."""
        rows = np.concatenate(review_rows(layout.edges, len(self.metadata.columns)))
        return [at for at, places in enumerate(layout.positions) if np.isin(places, rows).any()]

    def sample(self, part: pd.DataFrame, positions: np.ndarray, edges: np.ndarray) -> Piece:
        rows = np.concatenate(review_rows(edges, len(self.metadata.columns)))
        own = np.isin(positions, rows)
        return np.searchsorted(rows, positions[own]), self.readings(part)[own]

    def review(self, layout: Layout, *pieces: Piece) -> Filler:
        parts = review_rows(layout.edges, len(self.metadata.columns))
        rows = np.concatenate(parts)
        values = _assemble((len(rows), len(self.metadata.columns)), pieces)
        clock = None if layout.clock is None else layout.clock[rows]
        return self.filler.reviewed(as_sample(parts, layout.edges, values, clock))

    def survey(self, share: Share, values: np.ndarray) -> list[Stretch]:
        own = values[share.rows.start - share.needs.start :][: len(share.rows)]
        return list(
            stretches(own, range(len(own)), self.window, share.rows.start - int(share.edges[0]))
        )

    def plan(self, *surveys: list[Stretch]) -> list[Window]:
        return list(
            plan_windows([stretch for survey in surveys for stretch in survey], self.metadata)
        )

    def fill(
        self,
        filler: Filler,
        share: Share,
        values: np.ndarray,
        clock: np.ndarray | None,
        absent: np.ndarray,
        windows: list[Window],
    ) -> tuple[np.ndarray, FillCounts]:
        """`[row, output, column]` for the rows that the share needs; only its own are set."""
        edges = share.edges - share.needs.start
        panel = Panel(self.metadata.columns, values, edges, range(len(edges) - 1), clock)
        own = (
            (one, [edges[0]]) for one in windows if share.edges[0] + one.core.start in share.rows
        )
        batches = own if share.splits else whole_series(panel, filler)
        outputs, count = fill_batches(panel.without_due(absent), filler, batches, threads=1)
        return np.stack([output[:] for output in outputs], axis=1), count

    def send_back(self, filled: np.ndarray, positions: np.ndarray, share: Share) -> Piece:
        rows = _among(positions, share.rows)
        return rows, filled[positions[rows] - share.needs.start]

    def write(self, part: pd.DataFrame, *pieces: Piece) -> pd.DataFrame:
        if not len(part):
            return self.meta
        table = read_table(part, self.as_they_come, self.metadata.columns)
        return pd.DataFrame(table.to_frame(self._fills(table, pieces), self.filler.rules.flags))

    def write_file(self, source: Path, target: Path, *pieces: Piece) -> None:
        """Written from the file itself and not from its DataFrame, so that it keeps its types."""
        target.parent.mkdir(parents=True, exist_ok=True)
        if not pieces:
            shutil.copyfile(source, target)
            return
        table = read_table(source, self.as_they_come, self.metadata.columns)
        with target.open("wb") as out:
            table.write(self._fills(table, pieces), out, self.filler.rules.flags)

    def _fills(self, table: Table, pieces: Sequence[Piece]) -> Fills:
        shape = len(table.panel.values), self.filler.outputs, len(self.metadata.columns)
        return self.filler.as_fills(list(_assemble(shape, pieces).swapaxes(0, 1)))


def _among(positions: np.ndarray, rows: range) -> np.ndarray:
    return np.flatnonzero((positions >= rows.start) & (positions < rows.stop))


def _assemble(shape: tuple[int, ...], pieces: Sequence[Piece]) -> np.ndarray:
    whole = np.full(shape, np.nan)
    for rows, values in pieces:
        whole[rows] = values
    return whole
