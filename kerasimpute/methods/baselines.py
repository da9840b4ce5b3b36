"""The simple fills that a model has to beat, as predictors."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from kerasimpute.core.gaps import gap_ends, straight_line, walk_length
from kerasimpute.core.limits import shortest_way, wrap
from kerasimpute.core.metadata import NORMAL_FACTORS, Metadata
from kerasimpute.core.panel import Panel
from kerasimpute.core.predictor import Outputs, Predictor
from kerasimpute.core.training_options import TrainingOptions

# Enough to see past a spike at the edge of a gap, to the valid reading beyond it.
CONTEXT_ROWS = 8


@dataclass
class Baseline(Predictor):
    """Linear interpolation, the last reading, or the column's mean, as `metadata.method` says.

    The mean also stands in where the other two have no reading to go by. Spreads are those of a
    random walk that moves by `drift` a row.
    """

    metadata: Metadata
    mean: np.ndarray
    deviation: np.ndarray
    drift: np.ndarray
    learns = False

    def infer(self, readings: np.ndarray, clock: np.ndarray | None = None) -> Outputs:
        fills, spread = np.broadcast_to(self.mean, readings.shape), self.deviation
        if self.metadata.method != "mean":
            line, rows = self._line(readings)
            alone = np.isnan(line)
            fills = np.where(alone, fills, line)
            spread = np.where(alone, spread, self.drift * np.sqrt(rows))
        known = ~np.isnan(readings)
        return {
            "filled": np.where(known, readings, self._limit(fills)),
            "spread": np.where(known, 0.0, spread),
        }

    def _line(self, readings: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The fills, and the length of a free walk that would be as uncertain as each."""
        before, after, since, until = gap_ends(readings)
        if self.metadata.method == "last":
            return before, walk_length(since, np.full_like(until, np.inf))
        turns = np.array([limits.turn for limits in self.metadata.limits])
        return straight_line(before, after, since, until, turns), walk_length(since, until)

    def _limit(self, fills: np.ndarray) -> np.ndarray:
        """Fills lie between readings, so only stated limits can be passed."""
        fills = fills.copy()
        for column, limits in zip(np.moveaxis(fills, -1, 0), self.metadata.limits, strict=True):
            if limits.circular:
                column[:] = wrap(column, limits.low, limits.turn)
            elif limits.binary:
                np.copyto(column, column.round(), where=(column > 0) & (column < 1))
            elif limits.stated:
                column.clip(limits.low, limits.high, out=column)
        return fills


def fit_baseline(panel: Panel, options: TrainingOptions, method: str) -> Baseline:
    rows_after = CONTEXT_ROWS if method == "linear" else 0
    metadata = Metadata(
        method, panel.columns, options.limits, panel.step, CONTEXT_ROWS, rows_after, NORMAL_FACTORS
    )
    owner = np.repeat(np.arange(len(panel.edges) - 1), np.diff(panel.edges))
    measures = np.array(
        [
            _measure(column, owner, limits.turn)
            for column, limits in zip(panel.values[:].T, options.limits, strict=True)
        ]
    ).T
    return Baseline(metadata, *measures)


def mean_and_deviation(readings: np.ndarray, turn: float) -> tuple[float, float]:
    if not turn:
        return readings.mean(), readings.std()
    mean = np.angle(np.exp(1j * math.tau * readings / turn).sum()) * turn / math.tau
    return mean, np.sqrt(np.mean(shortest_way(readings - mean, turn) ** 2))


def _measure(column: np.ndarray, owner: np.ndarray, turn: float) -> tuple[float, ...]:
    """The mean, the deviation and the drift a row. `owner` is each row's series."""
    rows = np.flatnonzero(~np.isnan(column))
    readings, same_series = column[rows], np.diff(owner[rows]) == 0
    mean, deviation = mean_and_deviation(readings, turn)
    moves = shortest_way(np.diff(readings), turn)
    squares = (moves**2 / np.diff(rows))[same_series]
    drift = np.sqrt(squares.mean()) if len(squares) else deviation
    return mean, deviation, drift
