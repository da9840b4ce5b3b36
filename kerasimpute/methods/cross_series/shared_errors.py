"""How much of a fill's error is shared by the other series that are out at the same time."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from kerasimpute.columns.calendar import rows_a_day
from kerasimpute.core.panel import Panel
from kerasimpute.core.rows import new_rows, slices
from kerasimpute.draws.innovations import SharedErrors
from kerasimpute.methods.cross_series.drivers import aligned_sample
from kerasimpute.methods.cross_series.groups import find_groups

SLOW_ROWS = 24  # changes are taken over a day, or over so many rows where there is none
LARGEST_CHANGE = 4.0  # root mean squares; one spike must not decide the correlation


def shared_errors(panel: Panel, columns: Mapping[str, str]) -> SharedErrors | None:
    """For these columns, which the series inform each other in, and for their drivers.

    All pairs of series are taken to have one correlation `r`. Given `m` series that are read, the
    others then have the partial correlation `r / (1 + m r)`.
    """
    if not columns:
        return None
    places, length = [panel.columns.index(name) for name in columns], len(panel.values)
    times, shares = new_rows(length, None, "int32"), new_rows(length, 2 * len(places), "float32")
    lag = day if (day := rows_a_day(panel.step)) > 1 else SLOW_ROWS
    for group in find_groups(panel):
        # Changes over a day leave out the daily cycle, which the fills have already.
        sample = aligned_sample(panel, group, places)
        alike = _mean_correlation(sample[:, lag:] - sample[:, :-lag])
        for span in slices(group.length, len(places) * len(group.starts)):
            read = np.isfinite(group.aligned(panel, span, places)).sum(axis=2).T
            both = np.dstack(np.broadcast_arrays(alike, alike / (1 + read * alike)))
            both = both.reshape(len(read), -1)
            for rows, slots in group.pieces(span):
                times[rows], shares[rows] = span.start + slots, both[slots]
    by_name = {name: at for at, pair in enumerate(columns.items()) for name in pair}
    return SharedErrors(by_name, times, shares)


def _mean_correlation(changes: np.ndarray) -> np.ndarray:
    """Of all pairs of series in `changes[column, time, series]`, for each column; at least 0."""
    known, changes = ~np.isnan(changes), np.nan_to_num(changes)
    for limit in (LARGEST_CHANGE, np.inf):
        squares = (changes**2).sum(axis=1, keepdims=True) / known.sum(axis=1, keepdims=True).clip(1)
        changes = (changes / np.sqrt(squares).clip(1e-300)).clip(-limit, limit)
    products = changes.sum(axis=2) ** 2 - (changes**2).sum(axis=2)
    counts = known.sum(axis=2)
    return (products.sum(axis=1) / (counts * (counts - 1)).sum(axis=1).clip(1)).clip(0, 1)
