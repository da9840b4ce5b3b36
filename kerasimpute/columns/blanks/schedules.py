"""Columns that are due only every few rows, such as a daily register in an hourly table."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from kerasimpute.columns.blanks.spans import Spans
from kerasimpute.core.outcomes import Outcome
from kerasimpute.core.panel import Panel
from kerasimpute.core.panel_gaps import find_gaps
from kerasimpute.core.sampling import sample_panel

DENSER = 1.5  # times as often as a schedule: another column shows that the table's step is real
SPACING_TOLERANCE = 0.1  # months have 28 to 31 days, and days 23 to 25 hours
FEWEST_SPACINGS = 3  # equal ones, to show a schedule
ON_TIME_SHARE = 0.4  # of the spacings; the others span readings that were missed
OFF_SCHEDULE_SHARE = 0.05  # of the spacings may be no multiple of the usual one: an extra reading


def unscheduled(panel: Panel, counts: np.ndarray) -> Iterator[Spans]:
    """The rows between those in which each such column is due. `counts` are of readings."""
    if panel.kinds:  # resampled: the user asked for every column at this step
        return
    sparse = (counts > 0) & (DENSER * counts <= counts.max())
    if panel.due is not None:  # a column with a step of its own has no gap between its readings
        sparse &= panel.due.sum(axis=0) == panel.due.any(axis=1).sum()
    if not sparse.any():
        return
    spacings = _spacings(panel, sparse, counts)
    yield Spans.whole(Outcome.NOT_DUE, np.flatnonzero(np.isinf(spacings)), len(panel.values))
    regular = np.isfinite(spacings) & (spacings > 0)
    for columns, starts, lengths in find_gaps(panel) if regular.any() else ():
        own = regular[columns]
        yield _between_due_rows(panel, columns[own], starts[own], lengths[own], spacings)


def _spacings(panel: Panel, sparse: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """The rows from one due row to the next: 0 with no schedule, infinite if only one is due."""
    sample = sample_panel(panel)
    known = ~np.isnan(sample.values[:].T)
    series = np.arange(len(sample.series)).repeat(np.diff(sample.edges))
    spacings, few = np.zeros(len(sparse)), {}
    for column in np.flatnonzero(sparse).tolist():
        rows = np.flatnonzero(known[column])
        distances = np.diff(rows)[np.diff(series[rows]) == 0]
        if counts[column] <= FEWEST_SPACINGS:
            few[column] = rows, distances.min() if len(distances) else np.inf
        elif (spacing := _usual_spacing(distances)) * counts.max() >= DENSER * len(panel.values):
            spacings[column] = spacing
    # Too few readings to show a schedule share one if they are all in its rows, as a day's report
    # has values for 6, 12 and 24 hours.
    on_schedule = known[spacings > 0].any(axis=0)
    for column, (rows, spacing) in few.items():
        if on_schedule[rows].all() and spacing > 1:
            spacings[column] = spacing
    return spacings


def _usual_spacing(distances: np.ndarray) -> float:
    """The distance between readings that nearly all others are multiples of, or 0."""
    if len(distances) < FEWEST_SPACINGS:
        return 0
    lengths, counts = np.unique(distances, return_counts=True)
    mode = lengths[counts.argmax()]
    on_time = distances[np.abs(distances - mode) <= SPACING_TOLERANCE * mode]
    if mode == 1 or len(on_time) < max(FEWEST_SPACINGS, ON_TIME_SHARE * len(distances)):
        return 0
    spacing = float(on_time.mean())
    multiples = distances / spacing
    is_off = np.abs(multiples - multiples.round().clip(1)) > SPACING_TOLERANCE
    return spacing if is_off.mean() <= OFF_SCHEDULE_SHARE else 0


def _between_due_rows(
    panel: Panel, columns: np.ndarray, starts: np.ndarray, lengths: np.ndarray, spacings: np.ndarray
) -> Spans:
    """These gaps less their due rows, which are evenly spaced from the readings at their ends."""
    spacing, stops = spacings[columns], starts + lengths
    opens, closes = np.isin(starts, panel.edges), np.isin(stops, panel.edges)
    at_edge = opens | closes
    parts = np.where(at_edge, lengths // spacing + 1, ((lengths + 1) / spacing).round().clip(1))
    spacing = np.where(at_edge, spacing, (lengths + 1) / parts)
    origin = np.where(opens, stops - parts * spacing, starts - 1)
    # A series with no reading of the column does not show which of its rows are due.
    parts = np.where(opens & closes, 0, parts).astype(int)
    gap = np.arange(len(starts)).repeat(parts)
    part = np.arange(len(gap)) - (parts.cumsum() - parts)[gap]
    before, after = ((origin[gap] + at * spacing[gap]).round() for at in (part, part + 1))
    first, stop = np.maximum(before + 1, starts[gap]), np.minimum(after, stops[gap])
    return Spans(Outcome.NOT_DUE, columns[gap], first.astype(int), stop.astype(int))
