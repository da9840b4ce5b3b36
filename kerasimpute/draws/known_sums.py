"""Holds the fills and draws of amounts to the sums that were read.

A catch-up reading gives the sum of its whole gap, and a resampled step that was read in part gives
some of its own. Either can reach beyond a window, so this works on the finished fills.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator

import numpy as np

from kerasimpute.columns.catch_ups import cells_of
from kerasimpute.core.outcomes import is_fill
from kerasimpute.core.panel import Fills, Panel, Rows
from kerasimpute.core.rows import put, take
from kerasimpute.draws.sampler import Drawn
from kerasimpute.pipeline.rounding import MOST_DECIMALS

NEARBY_ROWS = 500  # on each side of a gap, whose readings show the decimals of their column


def keep_known_sums(panel: Panel, fills: Fills) -> None:
    """Change the fills, and their intervals, in place."""
    ends = [end for end in (fills.lower, fills.upper) if end is not None]
    for name, (read, unread) in panel.part_sums.items():
        rows = np.flatnonzero(~np.isnan(read))
        columns = np.full(len(rows), panel.columns.index(name))
        whole = _get(fills.values, rows, columns)
        for array in (*ends, fills.values):
            rest = _unread_part(_get(array, rows, columns), whole, unread[rows])
            _set(array, rows, columns, read[rows] + rest)
    if panel.catch_ups is None or fills.outcomes is None:
        return
    columns, rows, gap = cells_of(panel.catch_ups)
    filled = is_fill(_get(fills.outcomes, rows, columns))
    # A gap's last cell is its reading, which is refilled only if the user asked.
    filled &= filled[np.diff(gap, append=-1) != 0][gap]
    filled &= True if panel.due is None else panel.due[rows, columns]
    columns, rows, gap = columns[filled], rows[filled], gap[filled]
    total, before = _readings(panel)[gap], _get(fills.values, rows, columns)
    after = total * _shares(before[:, None], gap)[:, 0]
    for column in np.unique(columns):
        own, first = columns == column, rows[columns == column][0]
        nearby = panel.values[max(first - NEARBY_ROWS, 0) : first + NEARBY_ROWS][:, column]
        after[own] = _rounded_like(after[own], np.append(nearby, total[own]))
    _set(fills.values, rows, columns, after)
    for end in ends:
        _set(end, rows, columns, (_get(end, rows, columns) + after - before).clip(0, total))


def keeping_known_sums(panel: Panel, use: Callable[[Drawn], None]) -> Callable[[Drawn], None]:
    """`use`, for draws that keep the known sums."""
    if panel.catch_ups is None and not panel.part_sums:
        return use
    gaps = np.empty((0, 3), int) if panel.catch_ups is None else panel.catch_ups
    columns, rows, gap_of = cells_of(gaps)
    if panel.due is not None:
        due = panel.due[rows, columns]
        columns, rows, gap_of = columns[due], rows[due], gap_of[due]
    keys, lengths = columns * len(panel.values) + rows, np.bincount(gap_of)
    per_cell = _readings(panel) / lengths if len(gaps) else np.empty(0)

    def kept(drawn: Drawn) -> None:
        own_keys = drawn.columns * len(panel.values) + drawn.rows
        _, caught, places = np.intersect1d(own_keys, keys, return_indices=True)
        gap = gap_of[places]
        # A gap that two windows share is split between them by its cells.
        totals = (per_cell[gap] * np.bincount(gap)[gap])[:, None]
        read, unread = np.full((2, len(drawn.rows)), np.nan)
        for name, sums in panel.part_sums.items():
            own = drawn.columns == panel.columns.index(name)
            read[own], unread[own] = sums[:, drawn.rows[own]]
        part = ~np.isnan(read)

        def adjusted(values: np.ndarray) -> np.ndarray:
            values, whole = values.copy(), drawn.fills[part, None]
            values[caught] = totals * _shares(values[caught], gap)
            values[part] = read[part, None] + _unread_part(values[part], whole, unread[part, None])
            return values

        draws: Iterator[np.ndarray] = map(adjusted, drawn.draws)
        fills = adjusted(drawn.fills[:, None])[:, 0]
        use(drawn._replace(fills=fills, draws=draws))

    return kept


def _rounded_like(values: np.ndarray, readings: np.ndarray) -> np.ndarray:
    """With the decimals of the `readings`, so that the sums hold in a file of those decimals."""
    for decimals in range(MOST_DECIMALS + 1):
        if np.array_equal(readings.round(decimals), readings, equal_nan=True):
            return np.diff(values.cumsum().round(decimals), prepend=0).round(decimals)
    return values


def _unread_part(values: np.ndarray, fills: np.ndarray, share: np.ndarray) -> np.ndarray:
    """From `values` about the `fills` of whole steps, those of the `share` that was not read.

    The error of a part of a sum shrinks only with the square root of its share.
    """
    part = share * fills + np.sqrt(share) * (values - fills)
    return np.where(values >= 0, part.clip(0), part)


def _shares(values: np.ndarray, gap: np.ndarray) -> np.ndarray:
    """Each of `values[cell, draw]` as a share of its gap's sum; equal shares of a sum of 0."""
    values, sums = values.clip(0), np.zeros((gap.max(initial=0) + 1, values.shape[1]))
    np.add.at(sums, gap, values)
    equal = np.ones(values.shape) / np.bincount(gap)[gap, None]
    return np.divide(values, sums[gap], out=equal, where=sums[gap] > 0)


def _readings(panel: Panel) -> np.ndarray:
    assert panel.catch_ups is not None
    return _get(panel.values, panel.catch_ups[:, 2], panel.catch_ups[:, 0])


def _get(array: Rows, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    return take(array, rows)[np.arange(len(rows)), columns]


def _set(array: Rows, rows: np.ndarray, columns: np.ndarray, values: np.ndarray) -> None:
    touched, places = np.unique(rows, return_inverse=True)
    part = take(array, touched)
    part[places, columns] = values
    put(array, touched, part)
