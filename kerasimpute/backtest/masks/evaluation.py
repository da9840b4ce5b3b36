"""The readings that an evaluation hides: filling them must be as hard as filling real gaps."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from kerasimpute.columns.calendar import HOUR
from kerasimpute.core.outcomes import Outcome
from kerasimpute.core.panel import Panel
from kerasimpute.core.panel_gaps import find_gaps, length_at_each_cell

SCORED_SHARE = 0.1  # of each column's readings; hiding more would make the table a harder one
MOST_HIDDEN_SHARE = 0.4  # with those hidden to complete outages; a model must learn from the rest
MOST_GAPS = 50_000  # they are placed one by one, so this bounds the time
FEWEST_TRIES = 100  # for each column, however wide the table
# For a table with no gaps to copy: mostly lone cells, and a few runs of up to a day of hours.
STATED_LENGTHS = (1,) * 12 + (2, 2, 3, 3, 6, 6, 12, 24)
BORROWED_GAPS = 200  # drawn for a column with none of its own, enough to show the others' lengths
LONGEST_SHARE = 0.2  # of the rows; a longer gap is cut short, or it would be the whole test
ALIKE = 1.5  # gaps that overlap, and whose lengths are within this ratio, are one outage
CANDIDATE_PLACES = 8  # tried for each gap, as one that touches a real gap is longer than was meant


@dataclass(frozen=True)
class Holdout:
    """`[row, column]` masks. A cell hidden only to complete an outage is not `scored`."""

    hidden: np.ndarray
    scored: np.ndarray
    pattern: str


def hide_at_random(panel: Panel, rate: float, rng: np.random.Generator) -> Holdout:
    """Hide this share of each column's readings, one by one, and always leave one."""
    hidden = np.zeros((len(panel.values), len(panel.columns)), bool)
    for column, readings in enumerate(panel.values[:].T):
        rows = np.flatnonzero(~np.isnan(readings))
        count = min(round(rate * len(rows)), max(len(rows) - 1, 0))
        hidden[rng.choice(rows, count, replace=False), column] = True
    return Holdout(hidden, hidden, f"at random, {rate * 100:g}% of the readings")


def hide_like_own_gaps(panel: Panel, longest: float, rng: np.random.Generator) -> Holdout:
    """Copy the panel's gaps of up to `longest` rows onto about a tenth of each column's readings.

    Columns that fail together are hidden together. A column without gaps borrows the others'.
    """
    known = ~np.isnan(panel.values[:])
    readings, width = known.sum(axis=0), known.shape[1]
    panel = _without_blanks(panel)
    gaps, pattern = _gaps_to_copy(panel, readings > 0, longest, rng)
    hidden, scored = np.zeros_like(known), np.zeros_like(known)
    to_score = np.ceil(SCORED_SHARE * readings)
    spare = np.floor(MOST_HIDDEN_SHARE * readings)
    tries = np.where(readings > 0, max(FEWEST_TRIES, MOST_GAPS // width), 0)
    wanting = readings > 0

    for columns, length in _outages(gaps, length_at_each_cell(panel), wanting, rng):
        rows = _clearest_place(known, panel.edges, columns, length, rng)
        taken = known[rows, columns]
        counts = taken.sum(axis=0)
        affordable = counts <= spare[columns]
        taken, counts = taken & affordable, counts * affordable
        known[rows, columns] &= ~taken
        hidden[rows, columns] |= taken
        scored[rows, columns] |= taken & wanting[columns]
        spare[columns] -= counts
        to_score[columns] -= counts
        tries[columns] -= 1
        wanting &= (to_score > 0) & (tries > 0) & (spare > 0)
    return Holdout(hidden, scored, pattern)


def _without_blanks(panel: Panel) -> Panel:
    """The panel as `find_gaps` should see it: cells that are meant to be empty are no gaps."""
    values = panel.values[:]
    blanks = np.zeros(values.shape, np.int8) if panel.blanks is None else panel.blanks[:]
    # These may lie between two missed readings, and are then part of one gap.
    between = blanks == Outcome.NOT_DUE
    for at, profile in enumerate(panel.profiles):
        if profile.calendar.unread_hours and panel.clock is not None:
            between[:, at] |= np.isin(panel.clock[:] // HOUR % 24, profile.calendar.unread_hours)
    if not blanks.any() and not between.any():
        return panel
    due = ~between if panel.due is None else panel.due & ~between
    return replace(panel, values=np.where((blanks != 0) & ~between, 0, values), due=due)


def _gaps_to_copy(
    panel: Panel, has_readings: np.ndarray, longest: float, rng: np.random.Generator
) -> tuple[np.ndarray, str]:
    """Rows of (column, middle row, length), with -1 as the middle of a borrowed gap."""
    columns, starts, lengths = np.hstack([np.stack(found) for found in find_gaps(panel)])
    own = np.column_stack([columns, starts + lengths // 2, lengths])
    own = own[has_readings[columns] & (lengths <= longest)]
    if len(own):
        pool, pattern = own[:, 2], "in gaps shaped like the table's own"
    else:
        pool = np.minimum(STATED_LENGTHS, max(1, longest)).astype(int)
        pattern = f"in gaps of 1 to {pool.max()} rows, as the table has no gaps to copy"
    borrowers = np.setdiff1d(np.flatnonzero(has_readings), own[:, 0]).repeat(BORROWED_GAPS)
    borrowed = [borrowers, np.full_like(borrowers, -1), rng.choice(pool, len(borrowers))]
    return np.vstack([own, np.column_stack(borrowed)]), pattern


def _outages(
    gaps: np.ndarray, lengths: np.ndarray, wanting: np.ndarray, rng: np.random.Generator
) -> Iterator[tuple[np.ndarray, int]]:
    """The columns and length of outages in random order, until the caller clears `wanting`."""
    while wanting.any():
        gaps = gaps[wanting[gaps[:, 0]]]
        for column, middle, length in rng.permutation(gaps)[:MOST_GAPS].tolist():
            if not wanting[column]:
                continue
            if middle < 0:
                yield np.array([column]), length
                continue
            beside = lengths[middle]
            columns = np.flatnonzero((beside * ALIKE >= length) & (beside <= length * ALIKE))
            # An outage is listed once for each of its columns, but must not be drawn more often.
            if rng.random() * wanting[columns].sum() < 1:
                yield columns, length


def _clearest_place(
    known: np.ndarray, edges: np.ndarray, columns: np.ndarray, length: int, rng: np.random.Generator
) -> slice:
    """Of a few random places within one series, the first that runs into the fewest gaps."""
    length = min(length, max(1, int(len(known) * LONGEST_SHARE)))
    rows = rng.integers(len(known), size=CANDIDATE_PLACES)
    series = edges.searchsorted(rows, side="right")
    first, end = edges[series - 1], edges[series]
    starts = first + (rng.random(len(rows)) * np.maximum(end - first - length + 1, 1)).astype(int)
    stops = np.minimum(starts + length, end)
    spans = np.minimum(np.maximum(starts + np.arange(-1, length + 1)[:, None], first), end - 1)
    best = known[spans[..., None], columns].sum(axis=(0, 2)).argmax()
    return slice(starts[best], stops[best])
