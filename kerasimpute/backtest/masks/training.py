"""The mask that a network learns from."""

from __future__ import annotations

import numpy as np

from kerasimpute.backtest.masks.runs import LONGEST_RUN, random_runs, some_gaps

# Of the cells. Hiding every borrowed gap would teach on data far emptier than the model will meet.
BORROWED_SHARE = 0.14
GAPPY_SHARE = 0.15  # a table that lacks this much has enough gaps of its own to learn from
OUTAGE_SHARE = 0.04  # of the rows: a logger's outages are rare, but must be seen in training
ABSENT_SHARE = 0.01  # of a window's columns, as a series may lack one altogether


def training_mask(borrowed: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A mask of the table's own gaps, `borrowed` from other rows, and of every other kind.

    The fewer gaps a table has, the more are made up: its model must still fill long ones.
    """
    batch, length, columns = shape = borrowed.shape
    longest = min(LONGEST_RUN, length // 2)
    few_gaps = max(0.0, 1 - borrowed.mean() / GAPPY_SHARE)
    own = some_gaps(borrowed, min(0.5, BORROWED_SHARE / (borrowed.mean() + 1e-9)), rng)
    points = rng.random(shape, np.float32) < rng.random((batch, 1, 1)) * (0.08 + 0.25 * few_gaps)
    runs = random_runs(shape, 0.03 + 0.06 * few_gaps, longest, rng)
    whole_rows = random_runs((batch, length, 1), 0.005 + 0.015 * few_gaps, longest // 4, rng)
    hidden = own | points | runs | whole_rows
    if columns > 1:
        hidden |= rng.random((batch, 1, columns)) < ABSENT_SHARE
        # A logger takes many columns down at once, and with them the relatives a fill leans on.
        outages = random_runs((batch, length, 1), OUTAGE_SHARE, longest, rng)
        hidden |= outages & (rng.random((batch, 1, columns)) < rng.uniform(0.3, 1.2, (batch, 1, 1)))
    return hidden
