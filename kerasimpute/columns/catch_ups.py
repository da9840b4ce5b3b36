"""Catch-up readings: a meter that could not report adds what it missed to its next amount."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from kerasimpute.columns.faults import Fault
from kerasimpute.core.outcomes import Outcome
from kerasimpute.core.panel import Panel, Rows
from kerasimpute.core.profile import Kind
from kerasimpute.core.rows import new_rows, put, slices, take, with_width
from kerasimpute.core.rules import Rules
from kerasimpute.core.sampling import sample_panel
from kerasimpute.core.wording import counted
from kerasimpute.errors import Message, Setting

NEARBY = 48  # readings on each side, which show the usual size: two days of hours
MATCH = 2.5  # the factor by which a gap's sum may miss the usual, as night and day differ
LONE_EXCESS = 2  # times the largest nearby reading, for a catch-up that no other gap bears out
ACTIVE_SHARE = 1 / 3  # of nearby readings above 0; after rarer ones, any shower would match
STEADY_SHARE = 0.9  # of nearby readings above 0, where each gap can be judged by its neighbours
SIGN_DEVIATIONS = 3.5  # which chance passes in about one column of 4,000
HABIT_EXCESS = 1.5  # times the mean, which the readings after gaps must average to be looked at


def find_catch_ups(
    rows: np.ndarray, readings: np.ndarray, series: np.ndarray
) -> tuple[np.ndarray, bool]:
    """The places of the catch-ups among one column's readings, and whether they are its habit.

    Such a reading is larger than any near it, and about what its gap's rows usually add up to. If
    most gaps that could show one do, the smaller ones after short gaps are taken too.
    """
    spans = np.where(np.diff(series, prepend=-1) == 0, np.diff(rows, prepend=0), 1)
    after = np.flatnonzero(spans > 1)
    if not len(after):
        return after, False
    mean, top, active, beside = np.hstack(
        [_nearby(after[part], readings, spans, series) for part in slices(len(after), 2 * NEARBY)]
    )
    found, expected = readings[after], spans[after] * mean
    can_show = (expected > top) & (active >= ACTIVE_SHARE)
    shows = can_show & (found > top) & (found < MATCH * expected) & (found > expected / MATCH)
    is_habit = bool(shows.sum() >= max(2, can_show.sum() / 2))
    if not (is_habit or _add_up_together(found, expected, beside, spans[after])):
        return after[shows & (found > LONE_EXCESS * top)], False
    # On a scale of ratios, it is nearer the sum of the gap than one row's worth.
    nearer = found > np.sqrt(spans[after]) * np.fmin(mean, beside)
    # Rain is too uneven for that, so only an outage that is far too dry for its length is spared.
    nearer |= (active < STEADY_SHARE) & ((expected <= top) | (found > expected / MATCH**2))
    return after[shows | (nearer & (found <= MATCH * spans[after] * top))], True


def _add_up_together(
    found: np.ndarray, expected: np.ndarray, beside: np.ndarray, spans: np.ndarray
) -> bool:
    """Whether the readings after many gaps show a habit, though no one of them could.

    Together they are about what their gaps should hold, and by a sign test they exceed their
    neighbours, which readings in a storm that caused the gap would not.
    """
    higher, lower = np.count_nonzero(found > beside), np.count_nonzero(found < beside)
    return bool(
        higher - lower > SIGN_DEVIATIONS * np.sqrt(higher + lower)
        and np.sum(expected / np.sqrt(spans)) < found.sum() < MATCH * expected.sum()
    )


def _nearby(
    places: np.ndarray, readings: np.ndarray, spans: np.ndarray, series: np.ndarray
) -> np.ndarray:
    """Of the plain readings around each place: mean, maximum, share above 0, and nearest mean."""
    around = (places[:, None] + np.arange(-NEARBY, NEARBY + 1)).clip(0, len(readings) - 1)
    plain = (spans[around] == 1) & (series[around] == series[places, None])
    values, counts = np.where(plain, readings[around], 0), plain.sum(axis=1).clip(1)
    nearest = [NEARBY - 1, NEARBY + 1]
    beside = np.where(plain[:, nearest].all(axis=1), values[:, nearest].mean(axis=1), np.nan)
    active = np.count_nonzero(values > 0, axis=1) / counts
    return np.array([values.sum(axis=1) / counts, values.max(axis=1), active, beside])


def with_catch_ups(panel: Panel, rules: Rules) -> Panel:
    """The catch-ups of amounts, marked; and a doubt for each quantity that has the habit.

    Unless the rules `clean`, the reading stays as it is, so its gap must stay empty.
    """
    notes, gaps = [*_habits(panel)], _gaps(panel)
    if not len(gaps):
        return replace(panel, notes=(*panel.notes, *notes))
    for column, count in zip(*np.unique(gaps[:, 0], return_counts=True), strict=True):
        found = f"{panel.columns[column]} has {counted(int(count), 'catch-up reading')}, which "
        if rules.clean:
            notes.append(Message(found, "will be spread over the gap before each"))
        else:
            left = "each hold the amount of the gap before them. Those gaps stay empty; "
            notes.append(Message(found, left, Setting("clean", True), " would spread them"))
    blanks = panel.blanks
    if not rules.clean:
        columns, rows, _ = cells_of(gaps - [0, 0, 1])
        blanks = _marked(panel, blanks, rows, columns, Outcome.IN_NEXT_READING)
    panel = replace(panel, catch_ups=gaps, blanks=blanks, notes=(*panel.notes, *notes))
    return with_catch_up_faults(panel)


def with_catch_up_faults(panel: Panel) -> Panel:
    """With the `catch_ups` among the faults, where they may have been taken for spikes."""
    if panel.catch_ups is None:
        return panel
    columns, _, rows = panel.catch_ups.T
    return replace(panel, faults=_marked(panel, panel.faults, rows, columns, Fault.CATCH_UP))


def cells_of(gaps: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The column, row and gap of each cell in gaps like `Panel.catch_ups`."""
    lengths = gaps[:, 2] - gaps[:, 1] + 1
    gap = np.arange(len(gaps)).repeat(lengths)
    return (
        gaps[gap, 0],
        gaps[gap, 1] + np.arange(len(gap)) - (np.cumsum(lengths) - lengths)[gap],
        gap,
    )


def _gaps(panel: Panel) -> np.ndarray:
    """`Panel.catch_ups`. Each chunk of rows is judged alone, from the last reading before it."""
    amounts = [
        at
        for at, (name, profile) in enumerate(zip(panel.columns, panel.profiles, strict=True))
        if profile.kind == Kind.AMOUNT and name not in (*panel.context, *panel.part_sums)
    ]
    gaps, latest = [np.empty((0, 3), int)], {at: (np.empty(0, int), np.empty(0)) for at in amounts}
    for span in slices(len(panel.values), len(panel.columns)) if amounts else ():
        values = panel.values[span]
        for at in amounts:
            known = np.flatnonzero(~np.isnan(values[:, at]))
            rows = np.append(latest[at][0], span.start + known)
            readings = np.append(latest[at][1], values[known, at])
            latest[at] = rows[-1:], readings[-1:]
            found, _ = _in_column(panel, at, rows, readings)
            gaps.append(
                np.column_stack([np.full(len(found), at), rows[found - 1] + 1, rows[found]])
            )
    return np.concatenate(gaps)


def _habits(panel: Panel) -> list[Message]:
    sample, notes = sample_panel(panel), []
    values = sample.values[:]
    known = ~np.isnan(values)
    after = known[1:] & ~known[:-1]
    means = np.sum(values, axis=0, where=known) / known.sum(axis=0).clip(1)
    stand_out = np.sum(values[1:], axis=0, where=after) > HABIT_EXCESS * means * after.sum(axis=0)
    for at in np.flatnonzero(stand_out).tolist():
        name, profile, rows = panel.columns[at], panel.profiles[at], np.flatnonzero(known[:, at])
        if profile.kind != Kind.QUANTITY or profile.stated or name in panel.context:
            continue
        if values[rows, at].min() >= 0 and _in_column(sample, at, rows, values[rows, at])[1]:
            notes.append(
                Message(
                    f"after its gaps, {name} reads about as much as the whole gap would add up to. "
                    "If it is a meter that catches up, the fills count that twice; give ",
                    Setting("kinds", {name: "amount"}),
                )
            )
    return notes


def _in_column(
    panel: Panel, column: int, rows: np.ndarray, readings: np.ndarray
) -> tuple[np.ndarray, bool]:
    steps = rows if panel.due is None else np.cumsum(panel.due[:, column])[rows]
    return find_catch_ups(steps, readings, np.searchsorted(panel.edges, rows, "right"))


def _marked(
    panel: Panel, codes: Rows | None, rows: np.ndarray, columns: np.ndarray, code: int
) -> Rows:
    """A copy of `codes` with one more code in these cells."""
    length, width = len(panel.values), len(panel.columns)
    codes = new_rows(length, width, np.int8) if codes is None else with_width(codes, width)
    touched, places = np.unique(rows, return_inverse=True)
    part = take(codes, touched)
    part[places, columns] = code
    put(codes, touched, part)
    return codes
