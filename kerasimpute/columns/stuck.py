"""Tells a stuck sensor from a calm, a dry spell, a machine at rest and a coarse reading."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from kerasimpute.columns.digest import Digest
from kerasimpute.columns.runs import Runs, RunSummary
from kerasimpute.columns.series import FEWEST_READINGS, SeriesByColumn, quantile

STUCK_ROWS = 12  # readings; shorter runs are common wherever a value is rounded
FEWEST_STUCK_ROWS = 4  # where a value hardly ever repeats; three may be a logger's hiccup
ENOUGH_READINGS = 100  # to know how seldom a value repeats
SMOOTH_SHARE = 0.15  # of its values are peaks or troughs, at most; two in three of noise's are
CHANCE = 1e-6  # of a run that long somewhere in the series, if its repeats were independent
UNUSUAL_LENGTH = 10  # times the 95th percentile of the column's runs
CLEAR_LENGTH = 2  # times its longest runs but three, for one that is less unusual than that
SMOOTH_LENGTH = 3  # times as long again in a smooth column, which can slow down and stop
SLOW_SHARE = 1 / 3  # of its usual step, into a run and out of it: it did slow down
MOST_READINGS_A_RUN = 10  # on average; where nearly all readings repeat, a long run is normal
LONGEST_PAUSE = 48  # readings, in a column that seldom repeats; interpolated weather has 13 to 25
MOST_LIKE_RUNS = 3  # at one value; more are a habit, such as a sensor's floor
PLATEAU_SHARE = 0.3  # of readings in long runs: the process itself moves in plateaus
MOVING_SHARE = 0.1  # of its range; a column that moves less is only showing noise
COMPARED_ROWS = 128  # enough to tell a close correlation
CLOSE_R2 = 0.8  # a looser partner cannot contradict a reading
LEAST_UNEXPLAINED = 0.0025  # of the variance, so that an exact copy still allows for some noise
CONTRADICTION = 4  # standard deviations of the partner's error


def may_be_stuck(by_column: SeriesByColumn) -> np.ndarray:
    """Which series have a long run, and otherwise move. This spares the rest a closer look."""
    lengths = np.diff(by_column.changes)
    first_runs = np.searchsorted(by_column.changes, by_column.edges)
    longest, read = np.zeros(len(by_column.counts), int), by_column.counts > 0
    longest[read] = np.maximum.reduceat(lengths, first_runs[:-1][read])
    runs = np.diff(first_runs)
    repeats = (by_column.counts - runs - longest + 2) / (by_column.counts - longest + 2)
    is_long = longest >= np.minimum(_beyond_chance(repeats, by_column.counts), STUCK_ROWS)
    return is_long & _moves_otherwise(runs, by_column.counts, longest)


def stuck_runs(series: Digest, column: int, summary: RunSummary) -> Iterator[range]:
    """The rows of each stuck run in one column of a series."""
    if (runs := summary.finish()) is None:
        return
    partner = None
    for run, may_be_real in _unusual_runs(runs, summary):
        rows, level = range(runs.first_row[run], runs.last_row[run] + 1), runs.level[run]
        if may_be_real:
            partner = partner or _Partner(series.thinned, column, level)
            is_stuck = partner.contradicts(series.part(rows.start, rows.stop).thinned, level)
        else:
            is_stuck = _others_move(series, column, rows)
        if is_stuck:
            yield rows


def _moves_otherwise(
    runs: np.ndarray | int, readings: np.ndarray | int, longest: np.ndarray | int
) -> np.ndarray:
    """The longest run is left out of the count, as it may be most of the series."""
    enough = np.maximum(FEWEST_READINGS, (readings - longest) / MOST_READINGS_A_RUN)
    return runs >= enough


def _beyond_chance(repeats: np.ndarray | float, readings: np.ndarray | int) -> np.ndarray:
    """The length that no run reaches by chance, if this share of readings repeat the last one."""
    rarity = np.log(np.clip(repeats, CHANCE, 1 - CHANCE))
    return np.maximum(1 + np.log(CHANCE / np.maximum(readings, 1)) / rarity, FEWEST_STUCK_ROWS)


def _unheard_of_length(summary: RunSummary) -> float:
    """The readings from which a run is beyond both chance and the column's other runs."""
    lengths, counts = np.array(sorted(summary.lengths.items())).T
    readings = lengths @ counts
    if readings < ENOUGH_READINGS:
        return np.inf
    # The longest few runs are the ones on trial, so they must not set the standard.
    longer = counts[::-1].cumsum()[::-1] - counts
    usual = counts - np.where(lengths >= FEWEST_STUCK_ROWS, MOST_LIKE_RUNS - longer, 0).clip(
        0, counts
    )
    repeats = ((lengths - 1) @ usual + 1) / (lengths @ usual + 1)
    # Repeats come in spells, as on a calm night, so the others' lengths must be left behind too.
    clear = CLEAR_LENGTH * lengths[usual > 0].max()
    if _is_smooth(summary):
        clear = max(SMOOTH_LENGTH * clear, STUCK_ROWS)
    return float(max(_beyond_chance(repeats, readings), clear))


def _is_smooth(summary: RunSummary) -> bool:
    return summary.turns < SMOOTH_SHARE * summary.lengths.total()


def _unusual_runs(runs: Runs, summary: RunSummary) -> Iterator[tuple[int, bool]]:
    """The runs that are far longer than this column's and no habit, and if each may be real."""
    readings = sum(length * count for length, count in summary.lengths.items())
    if not _moves_otherwise(summary.lengths.total(), readings, max(summary.lengths)):
        return
    long = np.flatnonzero(runs.length >= STUCK_ROWS)
    has_plateaus = len(long) > 2 and runs.length[long].sum() > PLATEAU_SHARE * readings
    usual_length = summary.length_quantile(0.95)
    unheard_of = _unheard_of_length(summary)
    shortest = min(unheard_of, max(STUCK_ROWS, UNUSUAL_LENGTH * usual_length))
    long = np.flatnonzero(runs.length >= shortest)
    for level in np.unique(runs.level[long]):
        own, lengths = long[runs.level[long] == level], np.sort(runs.length[runs.level == level])
        # A run is like another if it is at least a quarter as long.
        like_runs = len(lengths) - np.searchsorted(lengths, runs.length[own] / 4)
        others = summary.extremes[summary.extremes != level]
        low, high = others[0], others[-1]
        at_floor_or_ceiling = 0 <= max(low - level, level - high) <= high - low
        for run in own[like_runs <= MOST_LIKE_RUNS].tolist():
            step = np.fmax(abs(runs.before[run] - level), abs(runs.after[run] - level))
            slows_down = _is_smooth(summary) and step <= SLOW_SHARE * summary.usual_step
            longest_pause = LONGEST_PAUSE if slows_down else min(unheard_of, LONGEST_PAUSE)
            may_pause = usual_length > 1 or runs.length[run] < longest_pause
            is_slow_drift = may_pause and step <= 1.01 * summary.usual_step  # 1% for rounding
            yield run, level == 0 or at_floor_or_ceiling or is_slow_drift or has_plateaus


def _others_move(series: Digest, column: int, rows: range) -> bool:
    """False where every one of several columns stands still: the thing itself is at rest."""
    table = series.part(rows.start, rows.stop).thinned
    table = table[~np.isnan(table[:, column])][1:-1]  # the others may stop a row later
    if not len(table):
        return False
    low, high = series.extent
    moves = np.fmax.reduce(table) - np.fmin.reduce(table)
    is_alone = np.count_nonzero(~np.isnan(moves)) == 1
    return is_alone or bool((moves > MOVING_SHARE * (high - low)).any())


class _Partner:
    """A regression of a column on the one that predicts it best, where it is not at `level`."""

    def __init__(self, table: np.ndarray, column: int, level: float) -> None:
        rows = np.flatnonzero(np.abs(table[:, column] - level) > 0)
        sample = table[rows[:: len(rows) // COMPARED_ROWS + 1]]
        known = ~np.isnan(sample)
        counts = known.sum(axis=0)
        pair = np.where(known, [np.broadcast_to(sample[:, [column]], sample.shape), sample], 0)
        means = pair.sum(axis=1) / counts.clip(1)
        own, theirs = (pair - means[:, None]) * known
        covariance, variance, own_variance = np.sum([own * theirs, theirs**2, own**2], axis=1)
        r2 = covariance**2 / (variance * own_variance).clip(1e-300)
        r2[counts < FEWEST_READINGS] = r2[column] = 0
        best = int(r2.argmax())
        self._column, self._best, self._is_close = column, best, r2[best] >= CLOSE_R2
        if self._is_close:
            self._slope = covariance[best] / variance[best]
            self._intercept = means[0, best] - self._slope * means[1, best]
            unexplained = max(1 - r2[best], LEAST_UNEXPLAINED)
            self._noise = np.sqrt(own_variance[best] / counts[best] * unexplained)

    def contradicts(self, table: np.ndarray, level: float) -> bool:
        """Whether it keeps moving in the rows of a run, and predicts values far from `level`."""
        if not self._is_close:
            return False
        both_read = ~np.isnan(table[:, self._column] + table[:, self._best])
        expected = self._intercept + self._slope * table[both_read, self._best]
        return len(expected) >= FEWEST_STUCK_ROWS and bool(
            quantile(np.abs(expected - level), 0.5) > CONTRADICTION * self._noise
            and expected.std() > self._noise
        )
