"""Count a panel's gaps, a chunk at a time."""

from __future__ import annotations

import numpy as np
import pandas as pd

from kerasimpute.core.panel import Panel
from kerasimpute.core.panel_gaps import due_before, find_gaps

# Each class's longest gap, in rows. Errors grow with the logarithm of the length, so each is about
# four times the last.
LENGTH_CLASSES = {"1": 1, "2-3": 3, "4-12": 12, "13-48": 48, "49-200": 200, "201+": np.inf}


def length_class(lengths: np.ndarray) -> np.ndarray:
    """The position in `LENGTH_CLASSES` of each gap length."""
    return np.searchsorted(list(LENGTH_CLASSES.values()), lengths)


def count_gaps(panel: Panel) -> tuple[pd.DataFrame, pd.DataFrame]:
    """For each column: its totals, and its number of gaps in each class of length."""
    width = len(panel.columns)
    by_length = np.zeros((width, len(LENGTH_CLASSES)), int)
    missing, longest = np.zeros(width, int), np.zeros(width, int)
    due = due_before(panel)
    rows = np.full(width, len(panel.values)) if due is None else due[-1]
    for columns, starts, lengths in find_gaps(panel):
        if due is not None:
            lengths = due[starts + lengths, columns] - due[starts, columns]
        np.add.at(by_length, (columns, length_class(lengths)), 1)
        np.add.at(missing, columns, lengths)
        np.maximum.at(longest, columns, lengths)
    index = pd.Index(panel.columns, name="column")
    totals = {
        "readings": rows - missing,
        "missing": missing,
        "missing_share": missing / np.maximum(1, rows),
        "gaps": by_length.sum(axis=1),
        "longest": longest,
    }
    return pd.DataFrame(totals, index), pd.DataFrame(by_length, index, list(LENGTH_CLASSES))
