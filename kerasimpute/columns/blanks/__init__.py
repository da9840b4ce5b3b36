"""Tells blanks that are meant to be empty from gaps."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np

from kerasimpute.columns.blanks.long_gaps import long_blanks
from kerasimpute.columns.blanks.schedules import unscheduled
from kerasimpute.columns.blanks.spans import Spans
from kerasimpute.core.outcomes import Outcome
from kerasimpute.core.panel import Panel, Rows
from kerasimpute.core.profile import Kind, Profile
from kerasimpute.core.rows import new_rows, slices
from kerasimpute.core.rules import Rules

DELIBERATE = {
    Outcome.NO_EVENT: "between the marks of events",
    Outcome.NOT_DUE: "in rows where no value is due",
    Outcome.OFF_SEASON: "in a season that is never read",
    Outcome.BEYOND_RECORD: "at an edge longer than the column's own record",
}
MARKED_SHARE = 0.6  # of a well-read column's rows; a 1 in more of them is a constant with gaps
WELL_READ_SHARE = 0.5  # of the rows; in a table that is sparse throughout, a blank is just a gap


def with_blanks(panel: Panel, rules: Rules) -> Panel:
    """The panel with its `blanks`. Each column's profile records the reasons for them."""
    if rules.every_blank:
        return replace(panel, blanks=None)
    blanks: Rows | None = None
    if panel.blanks is not None:  # keep the table's own, such as the land in a map of the sea
        everywhere = np.ones(len(panel.columns), bool)
        blanks = _blanks_without(panel, dict.fromkeys(DELIBERATE, everywhere))
    reasons: list[set[int]] = [set() for _ in panel.columns]
    for spans in _deliberate_spans(panel):
        if len(spans.columns):
            if blanks is None:
                blanks = new_rows(len(panel.values), len(panel.columns), np.int8)
            spans.write(blanks, panel)
            for column in np.unique(spans.columns).tolist():
                reasons[column].add(int(spans.outcome))
    if blanks is None:
        return panel
    profiles = tuple(
        replace(profile, blanks=tuple(sorted(own)))
        for profile, own in zip(panel.profiles, reasons, strict=True)
    )
    return replace(panel, blanks=blanks, profiles=profiles)


def with_learnt_blanks(panel: Panel, learnt: Mapping[str, Profile], rules: Rules) -> Panel:
    """The panel with only those deliberate blanks that a model's training data had too.

    A model that saw a column read throughout can fill it in a short or sparse table. One that saw
    only marks of events in it knows them for marks, even in a table that has none.
    """
    known = [learnt[name].blanks if name in learnt else (*DELIBERATE,) for name in panel.columns]
    marks = np.array(
        [
            name in learnt and Outcome.NO_EVENT in own and profile.extent in ((), (1, 1))
            for name, own, profile in zip(panel.columns, known, panel.profiles, strict=True)
        ]
    )
    if rules.every_blank or (panel.blanks is None and not marks.any()):
        return panel
    unknown = {outcome: np.array([outcome not in own for own in known]) for outcome in DELIBERATE}
    blanks = _blanks_without(panel, unknown)
    if marks.any():
        Spans.whole(Outcome.NO_EVENT, np.flatnonzero(marks), len(blanks)).write(blanks, panel)
    return replace(panel, blanks=blanks)


def with_counters_due(panel: Panel) -> Panel:
    """The panel with its counters due in every row; the same one if it has no blanks to drop."""
    counters = np.array([profile.kind == Kind.COUNTER for profile in panel.profiles])
    if panel.blanks is None or not counters.any():
        return panel
    return replace(panel, blanks=_blanks_without(panel, {Outcome.NOT_DUE: counters}))


def _blanks_without(panel: Panel, dropped: Mapping[Outcome, np.ndarray]) -> Rows:
    """A copy of the `blanks`, less each outcome in its mask of columns."""
    blanks = new_rows(len(panel.values), len(panel.columns), np.int8)
    if panel.blanks is not None:
        for rows in slices(len(blanks), len(panel.columns)):
            codes = panel.blanks[rows]
            for outcome, columns in dropped.items():
                codes = np.where((codes == outcome) & columns, np.int8(0), codes)
            blanks[rows] = codes
    return blanks


def _deliberate_spans(panel: Panel) -> Iterator[Spans]:
    """A cell that is in several keeps the first one's reason."""
    length, counts = len(panel.values), np.zeros(len(panel.columns), int)
    for rows in slices(length, len(counts)):
        counts += np.ascontiguousarray(~np.isnan(panel.values[rows]).T).sum(axis=1)
    counts[np.isin(panel.columns, panel.context)] = 0  # these are never filled anyway
    marks = _event_marks(panel, counts)
    yield Spans.whole(Outcome.NO_EVENT, np.flatnonzero(marks), length)
    counts[marks] = 0
    yield from unscheduled(panel, counts)
    yield from long_blanks(panel, (counts > 0) & (counts < length))


def _event_marks(panel: Panel, counts: np.ndarray) -> np.ndarray:
    """The columns that are 1, or one word, now and then, beside columns that are well read."""
    is_mark = np.array([profile.extent == (1, 1) for profile in panel.profiles])
    is_mark |= [len(panel.labels.get(name, ())) == 1 for name in panel.columns]
    others = counts[~is_mark & (counts > 0)]
    usual = np.quantile(others, 0.75) if len(others) else len(panel.values)
    is_exception = usual >= WELL_READ_SHARE * len(panel.values)
    return is_mark & is_exception & (counts > 0) & (counts < MARKED_SHARE * usual)
