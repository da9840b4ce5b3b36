"""Rounds the fills of amounts with a carry, so that a file of few decimals keeps their sum."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from kerasimpute.core.outcomes import Outcome
from kerasimpute.core.panel import Fills, Panel
from kerasimpute.core.relations import Register
from kerasimpute.core.rows import slices

MOST_DECIMALS = 6  # with more, rounding changes no sum that matters
ESTIMATES = (Outcome.METHOD, Outcome.FALLBACK, Outcome.RELATION)  # the other fills are exact


def round_with_carry(panel: Panel, fills: Fills, decimals: Mapping[str, int]) -> None:
    """Round these columns' fills in place. What one loses goes to the next in its series.

    An expected 0.02 mm of rain an hour is then written as 0.1 in every fifth hour, and not as 0.
    A column in a sum or an order is left alone, since those must hold in each row.
    """
    assert fills.outcomes is not None
    assert fills.limits is not None
    in_rows = [one for one in panel.relations if not isinstance(one, Register)]
    bound = {name for relation in in_rows for name in relation.columns}
    scales = {
        panel.columns.index(name): 10.0**places
        for name, places in decimals.items()
        if 0 <= places <= MOST_DECIMALS and name not in bound
    }
    carries = np.zeros((len(panel.columns), len(panel.series)))
    for span in slices(len(panel.values), len(panel.columns)) if scales else ():
        values, outcomes = fills.values[span], fills.outcomes[span]
        for at, scale in scales.items():
            due = True if panel.due is None else panel.due[span, at]
            rows = np.flatnonzero(np.isin(outcomes[:, at], ESTIMATES) & due)
            series = np.searchsorted(panel.edges, span.start + rows, "right") - 1
            exact, limits = values[rows, at], fills.limits[at]
            rounded = _carried(exact * scale, series, carries[at]) / scale
            # The writer rounds such a fill towards the inside of its limits.
            is_outside = (rounded < limits.low) | (rounded > limits.high)
            values[rows, at] = np.where(is_outside, exact, rounded)
        fills.values[span] = values
        for end, widest in ((fills.lower, np.minimum), (fills.upper, np.maximum)):
            if end is not None:
                ends = end[span]
                ends[:, [*scales]] = widest(ends[:, [*scales]], values[:, [*scales]])
                end[span] = ends


def _carried(units: np.ndarray, series: np.ndarray, carries: np.ndarray) -> np.ndarray:
    """Whole numbers whose running sum in each series is within a half of that of the `units`.

    `carries` has what each series was owed before, and is updated.
    """
    whole = np.floor(units)
    fractions = units - whole
    is_first = np.diff(series, prepend=-1) > 0
    running = fractions.cumsum()
    owed = running - (running - fractions)[is_first][is_first.cumsum() - 1] + carries[series]
    paid = np.floor(owed + 0.5)
    is_last = np.diff(series, append=-1) != 0
    carries[series[is_last]] = (owed - paid)[is_last]
    return whole + np.where(is_first, paid, np.diff(paid, prepend=0))
