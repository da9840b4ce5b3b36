"""A driver column for each quantity: a weighted mean of the other series, each standardised."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from kerasimpute.columns.calendar import rows_a_day
from kerasimpute.core.gaps import gap_lengths, interpolate
from kerasimpute.core.panel import Panel
from kerasimpute.core.parallel import in_parallel
from kerasimpute.core.rows import slices, with_width
from kerasimpute.methods.cross_series.groups import Group, find_groups

SAMPLE_CELLS = 4_000_000  # of a group, to weigh its series by: 32 MB
SAMPLE_SPANS = 4  # one for each season of a year's record
FEWEST_SAMPLE_ROWS = 1200  # however wide the group, so that correlations stay steady
FEWEST_PAIRS = 12  # of readings at the same times; fewer can correlate by chance
CHANGE_ROWS = 4  # changes over one row are mostly a sensor's own noise
TEST_BLOCK_ROWS = 12  # longer than a change, so that few test rows overlap the others
FEWEST_DAYS = 8  # with fewer, hardly any test rows have others three days before them
LEAST_CORRELATION = 0.1  # of changes; a weaker driver is not worth the time of a backtest
STANDARD_ERRORS = 3.0  # by which that correlation must also beat chance
BRIDGED_ROWS = 2  # a neighbour's gap this short is interpolated, or the blend would jump there
NEARNESS = 3  # the power of a pair's likeness, so that the few nearest series dominate
TAIL = 0.02  # of the readings at each end, which must not set a series' mean and deviation
FARTHEST = 30.0  # standard deviations; no neighbour should inherit a reading so extreme
CELLS_PER_CHUNK_CELL = 8  # larger chunks than usual, as each costs a read of every series


@dataclass(frozen=True)
class Blend:
    """One column of a group: each series' moments, and `weights[other series, series]`."""

    mean: np.ndarray
    deviation: np.ndarray
    weights: np.ndarray

    def driver(self, table: np.ndarray) -> np.ndarray:
        """What the other series of `table[time, series]` say of each, in its own scale."""
        levels = (table - self.mean) / self.deviation
        levels[np.abs(levels) > FARTHEST] = np.nan
        known = ~np.isnan(levels)
        levels = np.where(gap_lengths(known) <= BRIDGED_ROWS, interpolate(levels), np.nan)
        driver = self.mean + self.deviation * _weighted_mean(levels, self.weights)
        return np.where(known @ self.weights > 0, driver, np.nan)


def with_drivers(panel: Panel, columns: Sequence[str]) -> tuple[Panel, dict[str, str]]:
    """The panel with a driver for each of `columns` that moves with the other series, and the
    drivers' names by column. A driver is empty where no other series has a valid reading.
    """
    places = [panel.columns.index(name) for name in columns]
    groups = find_groups(panel) if places else []
    blends, moments = [], np.zeros((len(places), 4))
    for group in groups:
        tables = aligned_sample(panel, group, places)
        fitted = list(in_parallel(partial(_fit_blend, day=rows_a_day(panel.step)), tables))
        blends.append([blend for blend, _ in fitted])
        moments += [sums for _, sums in fitted]
    related = np.flatnonzero(_correlated(*moments.T)).tolist()
    if not related:
        return panel, {}

    places, width = [places[at] for at in related], len(panel.columns) + len(related)
    values = with_width(panel.values, width)
    for group, own in zip(groups, blends, strict=True):
        for span in slices(group.length, len(related) * len(group.starts) // CELLS_PER_CHUNK_CELL):
            tables = group.aligned(panel, span, places)
            pairs = zip((own[at] for at in related), tables, strict=True)
            drivers = np.array(list(in_parallel(lambda pair: Blend.driver(*pair), pairs)))
            for at, (rows, slots) in enumerate(group.pieces(span)):
                values[rows] = np.hstack([panel.values[rows], drivers[:, slots, at].T])
    names = {columns[at]: f"{columns[at]} in the other series" for at in related}
    wider = replace(
        panel,
        columns=(*panel.columns, *names.values()),
        values=values,
        context=(*panel.context, *names.values()),
        profiles=panel.profiles and (*panel.profiles, *(panel.profiles[at] for at in places)),
        faults=None if panel.faults is None else with_width(panel.faults, width),
        blanks=None if panel.blanks is None else with_width(panel.blanks, width),
        due=None if panel.due is None else np.pad(panel.due, [(0, 0), (0, len(related))]),
    )
    return wider, names


def aligned_sample(panel: Panel, group: Group, places: Sequence[int]) -> np.ndarray:
    """`[column, time, series]`: all of the group's clock, or evenly spaced spans of a long one."""
    rows = max(SAMPLE_CELLS // len(places) // len(group.starts), FEWEST_SAMPLE_ROWS)
    if group.length <= rows:
        return group.aligned(panel, slice(0, group.length), places)
    size = rows // SAMPLE_SPANS
    starts = np.linspace(0, group.length - size, SAMPLE_SPANS).astype(int)
    return np.hstack([group.aligned(panel, slice(at, at + size), places) for at in starts])


def _fit_blend(table: np.ndarray, day: int) -> tuple[Blend, list[float]]:
    """The blend of `table[time, series]`, and the sums that `_correlated` judges it by.

    Those are from a third of the rows, blended with weights that the other rows set.
    """
    levels, mean, deviation = _standardised(table)
    changes = _changes(levels, CHANGE_ROWS)
    # A shared daily cycle is taken out, since each series shows that by itself. The lag is three
    # blocks of whole days, so that it leads from one test row to another.
    daily = 1 < day < len(table) / FEWEST_DAYS
    block = day * -(-TEST_BLOCK_ROWS // day) if daily else TEST_BLOCK_ROWS
    test = np.arange(len(table)) // block % 3 == 1
    own = (_changes(changes, 3 * block) if daily else changes)[test]
    blended = _weighted_mean(own, _weights(levels[~test], changes[~test]))
    both = ~np.isnan(own + blended)
    own, blended = own[both], blended[both]
    sums = [len(own), own @ own, blended @ blended, own @ blended]
    return Blend(mean, deviation, _weights(levels, changes)), sums


def _correlated(
    count: np.ndarray, own_squares: np.ndarray, blend_squares: np.ndarray, products: np.ndarray
) -> np.ndarray:
    """Whether each column's changes go with its blend's."""
    correlation = products / np.sqrt(own_squares * blend_squares).clip(1e-300)
    independent = (count / CHANGE_ROWS).clip(1)  # changes in neighbouring rows overlap
    return correlation > np.maximum(LEAST_CORRELATION, STANDARD_ERRORS / np.sqrt(independent))


def _standardised(table: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Winsorised z-scores, with each series' mean and deviation (NaN if it is constant)."""
    known = ~np.isnan(table)
    ranked, counts = np.sort(table, axis=0), known.sum(axis=0)
    ranks = np.outer([TAIL, 1 - TAIL], counts - 1).round().astype(int)
    low, high = np.nan_to_num(np.take_along_axis(ranked, ranks, axis=0))
    clipped = np.where(known, table.clip(2 * low - high, 2 * high - low), 0)
    mean = clipped.sum(axis=0) / counts.clip(1)
    centred = (clipped - mean) * known
    deviation = np.sqrt(np.sum(centred**2, axis=0) / counts.clip(1))
    deviation[deviation <= 1e-9 * np.abs(mean)] = np.nan
    return np.where(known, centred, np.nan) / deviation, mean, deviation


def _changes(table: np.ndarray, lag: int) -> np.ndarray:
    return np.vstack([table[:lag] * np.nan, table[lag:] - table[:-lag]])


def _weighted_mean(table: np.ndarray, weights: np.ndarray) -> np.ndarray:
    total = ~np.isnan(table) @ weights
    return np.nan_to_num(table) @ weights / np.where(total > 0, total, np.nan)


def _weights(*tables: np.ndarray) -> np.ndarray:
    """The more a pair of series differ in these tables, the less each counts for the other."""
    odds = 1 - np.eye(tables[0].shape[1], dtype="float32")
    for table in tables:
        is_read = ~np.isnan(table)
        known, table = is_read.astype("float32"), np.where(is_read, table, 0).astype("float32")
        squares, pairs = (table**2).T @ known, known.T @ known
        alike = table.T @ table / np.sqrt(squares * squares.T).clip(1e-12) * pairs / (pairs + 1)
        alike = alike.clip(0, 0.9999) * (pairs >= FEWEST_PAIRS)
        odds *= alike / (1 - alike)
    # A power of 0 is slow.
    return np.maximum(odds, 1e-20) ** (NEARNESS / len(tables)) * (odds > 0).astype(float)
