"""Readings with their gaps squeezed out, so that one array operation serves every series."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, fields
from functools import cached_property

import numpy as np

from kerasimpute.core.gaps import straight_line, walk_length
from kerasimpute.core.limits import shortest_way

FEWEST_READINGS = 20  # to know how a series usually moves
TOLERANCE = 0.25  # standard deviations: a smaller departure from a rule is noise, and no exception
HELD_ROWS = 5  # equal readings; fewer are common wherever a value is rounded


class SeriesByColumn:
    """The readings of `values[batch, time, column]`, as one flat array.

    Here a series is univariate: series `batch * width + column`, or `i`, has
    `readings[edges[i] : edges[i + 1]]`.
    """

    def __init__(self, values: np.ndarray) -> None:
        self.values = values
        batch, self.length, self.width = values.shape
        flat = values.swapaxes(1, 2).ravel()
        self._cells = np.flatnonzero(flat == flat)
        self.readings = flat[self._cells]
        self.edges = np.searchsorted(self._cells, np.arange(batch * self.width + 1) * self.length)
        self.counts = np.diff(self.edges)

    @cached_property
    def jumps(self) -> np.ndarray:
        """How far each reading is from the one before; NaN at the start of a series."""
        jumps = np.empty_like(self.readings)
        np.subtract(self.readings[1:], self.readings[:-1], out=jumps[1:])
        jumps[self.edges[:-1][self.counts > 0]] = np.nan
        return np.abs(jumps, out=jumps)

    @cached_property
    def extent(self) -> tuple[np.ndarray, np.ndarray]:
        """Each series' lowest and highest reading."""
        return self.reduce(np.minimum, self.readings), self.reduce(np.maximum, self.readings)

    @cached_property
    def changes(self) -> np.ndarray:
        """Where each run of equal readings starts, and where the last one stops."""
        return np.append(np.flatnonzero(self.jumps != 0), len(self.jumps))

    @cached_property
    def dwell(self) -> np.ndarray:
        """The mean length of each series' runs."""
        return self.counts / np.diff(np.searchsorted(self.changes, self.edges)).clip(1)

    @cached_property
    def mean(self) -> np.ndarray:
        return self.reduce(np.add, self.readings) / self.counts

    @cached_property
    def deviation(self) -> np.ndarray:
        squares = (self.readings - self.mean.repeat(self.counts)) ** 2
        return np.sqrt(self.reduce(np.add, squares) / self.counts)

    @cached_property
    def briefest_event(self) -> np.ndarray:
        """The fewest readings in which each series has left a value that it held and settled again.

        It is infinite for a series that has never done so.
        """
        starts, stops = self.changes[:-1], self.changes[1:]
        is_long = stops - starts >= HELD_ROWS
        starts, stops = starts[is_long], stops[is_long]
        series = np.searchsorted(self.edges, starts, "right") - 1
        briefest = np.full(len(self.counts), np.inf)
        between = starts[1:] - stops[:-1]
        unsettled = (series[1:] == series[:-1]) & (between > 0)
        np.minimum.at(briefest, series[1:][unsettled], between[unsettled])
        inner = (starts > self.edges[series]) & (stops < self.edges[series + 1])
        np.minimum.at(briefest, series[inner], (stops - starts)[inner])
        return briefest

    def reduce(self, function: np.ufunc, by_reading: np.ndarray) -> np.ndarray:
        """One number a series; NaN for a series with no reading."""
        reduced, filled = np.full(len(self.counts), np.nan), self.counts > 0
        reduced[filled] = function.reduceat(by_reading, self.edges[:-1][filled])
        return reduced

    def each(self, chosen: np.ndarray) -> Iterator[tuple[int, slice]]:
        """The chosen by_column, each with its place among the readings."""
        for series in np.flatnonzero(chosen).tolist():
            yield series, slice(self.edges[series], self.edges[series + 1])

    def rows(self, readings: np.ndarray | slice) -> np.ndarray:
        return self._cells[readings] % self.length

    def drift(self, turns: np.ndarray) -> np.ndarray:
        """Each series' move a row, as a random walk. `turns` has each column's `Limits.turn`."""
        jumps = np.fmax(self.jumps, 0)
        for at, own in self.each(np.resize(turns, len(self.counts))):
            jumps[own] = shortest_way(jumps[own], turns[at % self.width])
        squares = jumps**2 / np.diff(self._cells, prepend=-1)
        return np.sqrt(
            self.reduce(np.add, squares) / np.where(self.counts > 1, self.counts - 1, np.nan)
        )

    def around(self, series: np.ndarray, row: np.ndarray) -> Gaps:
        """These empty cells, with the readings on either side."""
        following = np.searchsorted(self._cells, series * self.length + row)
        ends = []
        for at, found, never in (
            (following - 1, following > self.edges[series], -np.inf),
            (following, following < self.edges[series + 1], np.inf),
        ):
            value, end_row = np.full(len(row), np.nan), np.full(len(row), never)
            value[found], end_row[found] = self.readings[at[found]], self.rows(at[found])
            ends += [value, end_row]
        batch, column = np.divmod(series, self.width)
        return Gaps(batch, row, column, series, following, *ends)


@dataclass(frozen=True)
class Gaps:
    """Empty cells, series by series, and the reading `before` and `after` each, with its row.

    Where there is none, the reading is NaN and its row infinite. `following` is the place of the
    next reading in its `SeriesByColumn`.
    """

    batch: np.ndarray
    row: np.ndarray
    column: np.ndarray
    series: np.ndarray
    following: np.ndarray
    before: np.ndarray
    before_row: np.ndarray
    after: np.ndarray
    after_row: np.ndarray

    def __getitem__(self, cells: np.ndarray) -> Gaps:
        return Gaps(*(getattr(self, field.name)[cells] for field in fields(self)))

    @property
    def cells(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        return self.batch, self.row, self.column

    @property
    def length(self) -> np.ndarray:
        """The rows of each cell's gap; infinite at the edge of a series."""
        return self.after_row - self.before_row - 1

    @property
    def number(self) -> np.ndarray:
        """Which gap each cell is in, counting from 0."""
        return np.cumsum(np.diff(self.following + self.series, prepend=-1) > 0) - 1

    def line(self, turns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The straight line, and the length of a free walk that would be as uncertain."""
        since, until = self.row - self.before_row, self.after_row - self.row
        line = straight_line(self.before, self.after, since, until, turns[self.column])
        return line, walk_length(since, until)


def quantile(values: np.ndarray, share: float) -> float:
    """Without the overhead of NumPy's, which is most of its time on a few thousand values."""
    return np.partition(values, rank := int(share * (len(values) - 1)))[rank]


def runs_of(readings: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The start and the length of each run of equal readings."""
    edges = np.flatnonzero(np.concatenate([[True], readings[1:] != readings[:-1], [True]]))
    return edges[:-1], edges[1:] - edges[:-1]
