"""The simple fills that a model has to beat, as predictors."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from kerasimpute.card import INTERVAL_LEVELS, ModelCard
from kerasimpute.gaps import neighbours
from kerasimpute.limits import Limits, wild_readings, wrap

BASELINES = ("linear", "last", "mean")
# Rows enough to see past a wild reading at the edge of a gap.
CONTEXT_ROWS = 8


@dataclass(frozen=True)
class Baseline:
    """Linear interpolation, the last reading, or the column's mean, as `card.method` says.

    The mean also stands in where the other two have no reading to go by. Spreads are those of a
    random walk that moves by `drift` a row. Readings outside `believed` are passed over.
    """

    card: ModelCard
    mean: np.ndarray
    deviation: np.ndarray
    drift: np.ndarray
    believed: np.ndarray

    def fill(
        self, readings: np.ndarray, clock: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        usable = (readings > self.believed[0]) & (readings < self.believed[1])
        fills, spread = np.broadcast_to(self.mean, readings.shape), self.deviation
        if self.card.method != "mean":
            line, rows = self._join(np.where(usable, readings, np.nan))
            alone = np.isnan(line)
            fills = np.where(alone, fills, line)
            spread = np.where(alone, spread, self.drift * np.sqrt(rows))
        known = ~np.isnan(readings)
        return np.where(known, readings, self._limit(fills)), np.where(known, 0.0, spread)

    def _join(self, readings: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The fills, and the length of a free walk that would be as uncertain as each."""
        length = readings.shape[-2]
        before, after = neighbours(~np.isnan(readings))
        if self.card.method == "last":
            after = before
        else:
            before = np.where(before < 0, after, before)
            after = np.where(after == length, before, after)
        first, last = (
            np.take_along_axis(readings, at.clip(0, length - 1), -2) for at in (before, after)
        )
        rise = last - first
        angles = [limits.circular for limits in self.card.limits]
        rise[..., angles] = wrap(rise[..., angles])
        since = np.arange(length)[:, None] - before
        share = np.where(after > before, since / np.maximum(after - before, 1), 0)
        return first + rise * share, np.abs(since) * (1 - share)

    def _limit(self, fills: np.ndarray) -> np.ndarray:
        """Fills lie between readings, so only stated limits can be passed."""
        fills = fills.copy()
        for column, limits in zip(np.moveaxis(fills, -1, 0), self.card.limits, strict=True):
            if limits.circular:
                column[:] = wrap(column, limits.low)
            elif limits.binary:
                np.copyto(column, column.round(), where=(column > 0) & (column < 1))
            elif limits.stated:
                column.clip(limits.low, limits.high, out=column)
        return fills


def fit_baseline(
    method: str,
    series: Sequence[np.ndarray],
    columns: tuple[str, ...],
    limits: Sequence[Limits],
    step: str | None,
) -> Baseline:
    """Measure each column of `series`, which are `[time, column]` with NaN in gaps."""
    factors = tuple(NormalDist().inv_cdf((1 + level) / 2) for level in INTERVAL_LEVELS)
    rows_after = CONTEXT_ROWS if method == "linear" else 0
    card = ModelCard(method, columns, tuple(limits), step, CONTEXT_ROWS, rows_after, factors)
    owner = np.repeat(np.arange(len(series)), [len(one) for one in series])
    measures = np.array(
        [
            _measure(column, owner, its.circular)
            for column, its in zip(np.concatenate(series).T, limits, strict=True)
        ]
    ).T
    return Baseline(card, measures[0], measures[1], measures[2], measures[3:])


def _measure(column: np.ndarray, owner: np.ndarray, circular: bool) -> tuple[float, ...]:
    """The mean, deviation, drift a row, and the nearest wild readings below and above."""
    wild = wild_readings(column)
    rows = np.flatnonzero(~np.isnan(column) & ~wild)
    readings, same_series = column[rows], np.diff(owner[rows]) == 0
    mean, moves = readings.mean(), np.diff(readings)
    residuals = readings - mean
    if circular:
        mean = np.angle(np.exp(1j * np.radians(readings)).sum(), deg=True)
        residuals, moves = wrap(readings - mean), wrap(moves)
    deviation = np.sqrt(np.mean(residuals**2))
    squares = (moves**2 / np.diff(rows))[same_series]
    drift = np.sqrt(squares.mean()) if len(squares) else deviation
    below = column.max(initial=-np.inf, where=wild & (column < readings.min()))
    above = column.min(initial=np.inf, where=wild & (column > readings.max()))
    return mean, deviation, drift, below, above
