"""Finds a lasting step in a column's level across a gap, such as a logger's new datum."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from kerasimpute.columns.sensor_changes.comparison import Comparison, block_medians
from kerasimpute.columns.series import SeriesByColumn, quantile

PARTNER_R2 = 0.5  # from here on, a step stands out more clearly in what the partner leaves
LEAP = 5  # mean moves between readings; a smaller jump across a gap is not looked at
MOST_STEPS = 4  # the largest jumps of each column that are looked at
LEVEL_READINGS = 12  # whose median is the level on each side
LASTING_READINGS = 240  # over which the new level must hold; a flood or a heat wave passes
UNUSUAL_SIZE = 2  # times the largest change over as long a time elsewhere
FEWEST_CHANGES = 8  # elsewhere, to know the largest by
LEAST_SIZE = 0.3  # deviations of the column; a smaller step is not worth a note


class LevelStep(NamedTuple):
    """A column of the panel, the rows of the gap, and the step in the column's units."""

    column: int
    gap: range
    size: float


def find_steps(comparison: Comparison) -> Iterator[LevelStep]:
    """A column with a partner is judged by what that leaves, so a step in both is explained."""
    signals = comparison.table.copy()
    partnered = np.flatnonzero(comparison.r2[:, 0] >= PARTNER_R2)
    signals[partnered] = comparison.residuals(partnered)
    by_column = SeriesByColumn(signals.T[None])
    jumps = np.fmax(by_column.jumps, 0)
    least = LEAP * by_column.reduce(np.add, jumps) / by_column.counts.clip(1)
    leaps = np.flatnonzero(jumps > least.repeat(by_column.counts))
    if len(comparison.series.chunks) == 1:  # else a gap may lie between any two thinned rows
        leaps = leaps[by_column.rows(leaps) - by_column.rows(leaps - 1) > 1]
    owners = np.searchsorted(by_column.edges, leaps, "right") - 1
    for column, own in by_column.each(np.bincount(owners, minlength=len(signals)) > 0):
        found = leaps[slice(*np.searchsorted(owners, [column, column + 1]))]
        largest = np.sort(found[np.argsort(jumps[found])[-MOST_STEPS:]]) - own.start
        yield from _steps(comparison, column, by_column.rows(own), by_column.readings[own], largest)


def _steps(
    comparison: Comparison, column: int, rows: np.ndarray, signal: np.ndarray, leaps: np.ndarray
) -> Iterator[LevelStep]:
    """Those of the `leaps`, each the place of the reading after one, that are steps."""
    sizes = {at: size for at in leaps.tolist() if (size := _lasting_step(signal, at))}
    if not sizes:
        return
    on_grid = np.full(len(comparison.rows), np.nan)
    on_grid[rows] = signal
    levels = [block_medians(part, LEVEL_READINGS) for part in np.split(on_grid, rows[[*sizes]])]
    for at, size in sizes.items():
        before, after = rows[at - 1], rows[at]
        lag = 1 + (after - before + LEVEL_READINGS // 2) // LEVEL_READINGS
        changes = np.concatenate([np.abs(level[lag:] - level[:-lag]) for level in levels])
        changes = changes[~np.isnan(changes)]
        if len(changes) < FEWEST_CHANGES or abs(size) <= UNUSUAL_SIZE * changes.max():
            continue
        is_large = abs(size) > LEAST_SIZE * np.nanstd(comparison.table[column])
        if is_large and _is_own(comparison, column, slice(before, after + 1), size):
            between = range(comparison.rows[before], comparison.rows[after] + 1)
            if gap := _gap_at_jump(comparison, column, between):
                yield LevelStep(int(comparison.columns[column]), gap, size)


def _is_own(comparison: Comparison, column: int, across: slice, size: float) -> bool:
    """Whether a step is the column's and not its partner's: it alone has the gap, or it jumps."""
    own, theirs = comparison.table[[column, comparison.partners[column, 0]], across]
    blank, their_blank = np.isnan(own).sum(), np.isnan(theirs).sum()
    if comparison.r2[column, 0] >= PARTNER_R2 and max(blank, their_blank) > 2 * min(
        blank, their_blank
    ):
        return bool(blank > their_blank)
    return bool((own[-1] - own[0]) / size > 0.5)


def _lasting_step(signal: np.ndarray, at: int) -> float:
    """The change in level at this reading, or 0 if most of it does not last on both sides."""
    if not LEVEL_READINGS <= at <= len(signal) - LEVEL_READINGS:
        return 0
    size, lasting = (
        quantile(signal[at : at + reach], 0.5) - quantile(signal[max(at - reach, 0) : at], 0.5)
        for reach in (LEVEL_READINGS, LASTING_READINGS)
    )
    return float(size) if size * lasting > size**2 / 2 else 0


def _gap_at_jump(comparison: Comparison, column: int, between: range) -> range:
    """The empty rows, if any, in the column's longest and highest jump between these rows."""
    rows, readings = [], []
    for chunk in comparison.series.part(between.start, between.stop).chunks:
        own = comparison.read(chunk)[column]
        rows.append(chunk.start + np.flatnonzero(~np.isnan(own)))
        readings.append(own[~np.isnan(own)])
    read = np.concatenate(rows)
    at = int(np.argmax(np.abs(np.diff(np.concatenate(readings))) * np.diff(read)))
    return range(read[at] + 1, read[at + 1])
