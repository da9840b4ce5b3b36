"""Tells a stuck sensor from a calm, a dry spell, a machine at rest and a coarse reading."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from kerasimpute.columns.series import FEWEST_READINGS, SeriesByColumn, quantile, runs_of

STUCK_ROWS = 12
COMPARED_ROWS = 128


def stuck_runs(by_column: SeriesByColumn, judged: np.ndarray) -> Iterator[slice]:
    """The places of the `judged` series' stuck runs, among `by_column.readings`."""
    still, reach = np.flatnonzero(by_column.jumps == 0), STUCK_ROWS - 2
    starts = still[:-reach][still[reach:] - still[:-reach] == reach]
    # Where most readings repeat the last, a long run is no news.
    repeats = np.diff(np.searchsorted(still, by_column.edges))
    judged = judged & (
        by_column.counts - repeats >= np.maximum(FEWEST_READINGS, by_column.counts / 10)
    )
    for series, own in by_column.each(
        judged & (np.diff(np.searchsorted(starts, by_column.edges)) > 0)
    ):
        sister = None
        for start, stop, may_rest in _odd_runs(by_column.readings[own]):
            run = slice(own.start + start, own.start + stop)
            rows, level = by_column.rows(run), by_column.readings[run.start]
            if may_rest:
                sister = sister or _Sister(by_column, series, level)
            if (
                sister.disagrees(rows, level)
                if sister and may_rest
                else _others_move(by_column, series, rows)
            ):
                yield run


def _odd_runs(readings: np.ndarray) -> Iterator[tuple[int, int, bool]]:
    """The runs that are far longer than this column's and no habit, and if each may be real."""
    starts, lengths = runs_of(readings)
    long = np.flatnonzero(lengths >= STUCK_ROWS)
    plateaus = len(long) > 2 and lengths[long].sum() > 0.3 * len(readings)
    long = long[lengths[long] >= 10 * quantile(lengths, 0.95)]
    levels, usual_step = readings[starts], None
    for level in np.unique(levels[long]):
        same, own = levels == level, long[levels[long] == level]
        alike = np.sort(lengths[same])
        own = own[len(alike) - np.searchsorted(alike, lengths[own] / 4) <= 3]
        if not len(own):
            continue
        others = levels[~same]
        low, high = others.min(), others.max()
        usual_step = usual_step or quantile(np.abs(np.diff(levels)), 0.5)
        at_an_end = 0 <= max(low - level, level - high) <= high - low
        for run in own.tolist():
            gentle = np.abs(levels[max(run - 1, 0) : run + 2] - level).max() <= 1.01 * usual_step
            yield (
                starts[run],
                starts[run] + lengths[run],
                level == 0 or at_an_end or gentle or plateaus,
            )


def _others_move(by_column: SeriesByColumn, series: int, rows: np.ndarray) -> bool:
    """False where every one of several columns stands still: the thing itself is at rest."""
    batch = series // by_column.width
    table = by_column.values[batch, rows[1:-1]]
    low, high = (end.reshape(-1, by_column.width)[batch] for end in by_column.extent)
    moves = np.fmax.reduce(table) - np.fmin.reduce(table)
    return np.count_nonzero(moves == moves) == 1 or bool((moves > 0.1 * (high - low)).any())


class _Sister:
    """The column that best keeps step with a series, where that is not at `level`."""

    def __init__(self, by_column: SeriesByColumn, series: int, level: float) -> None:
        batch, column = divmod(series, by_column.width)
        table = by_column.values[batch]
        sample = table[:: len(table) // COMPARED_ROWS + 1]
        sample = sample[np.abs(sample[:, column] - level) > 0]
        known = sample == sample
        counts = known.sum(axis=0)
        pair = np.where(known, [np.broadcast_to(sample[:, [column]], sample.shape), sample], 0)
        means = pair.sum(axis=1) / counts.clip(1)
        own, theirs = (pair - means[:, None]) * known
        covariance, variance, own_variance = np.sum([own * theirs, theirs**2, own**2], axis=1)
        explained = covariance**2 / (variance * own_variance).clip(1e-300)
        explained[counts < FEWEST_READINGS] = explained[column] = 0
        best = int(explained.argmax())
        self._expected = None
        if explained[best] >= 0.8:
            slope = covariance[best] / variance[best]
            self._expected = means[0, best] + slope * (table[:, best] - means[1, best])
            self._noise = np.sqrt(
                own_variance[best] / counts[best] * max(1 - explained[best], 0.0025)
            )

    def disagrees(self, rows: np.ndarray, level: float) -> bool:
        """Whether it keeps moving in these rows, far from `level`."""
        if self._expected is None:
            return False
        expected = self._expected[rows][~np.isnan(self._expected[rows])]
        return len(expected) >= STUCK_ROWS and bool(
            quantile(np.abs(expected - level), 0.5) > 4 * self._noise
            and expected.std() > self._noise
        )
