"""Finds where a sensor parts from its twin, or its level steps."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from kerasimpute.columns.digest import Digest
from kerasimpute.columns.faults import Fault
from kerasimpute.columns.partners import groups
from kerasimpute.columns.sensor_changes.comparison import Comparison
from kerasimpute.columns.sensor_changes.level_steps import LevelStep, find_steps
from kerasimpute.columns.sensor_changes.twins import Parting, find_partings
from kerasimpute.core.panel import Panel, Rows
from kerasimpute.core.places import place
from kerasimpute.core.profile import Kind
from kerasimpute.core.rows import new_rows, slices
from kerasimpute.core.wording import listed
from kerasimpute.errors import Message

FEWEST_ROWS = 200  # in a series, to know how far its columns usually stray
NAMED_CHANGES = 5  # of each sort; a note with more is not read


def with_sensor_changes(panel: Panel) -> Panel:
    """The panel with a fault wherever a sensor parts from its twin, and notes on other changes."""
    measured = np.flatnonzero([profile.kind == Kind.QUANTITY for profile in panel.profiles])
    steps: list[LevelStep] = []
    partings: list[Parting] = []
    for at in np.flatnonzero(np.diff(panel.edges) >= FEWEST_ROWS):
        series = Digest(panel.valid, range(*panel.edges[at : at + 2]), len(panel.columns))
        for columns in groups(measured):
            comparison = Comparison(series, columns)
            own_steps = list(find_steps(comparison))
            steps += own_steps
            partings += find_partings(comparison, own_steps)
    faults = panel.faults
    for parting in partings:
        if parting.is_to_blame:
            faults = _marked(panel, faults, parting)
    notes = [*_step_note(panel, steps), *_parting_note(panel, partings)]
    return replace(panel, faults=faults, notes=tuple(dict.fromkeys((*panel.notes, *notes))))


def _marked(panel: Panel, faults: Rows | None, parting: Parting) -> Rows:
    width, column = len(panel.columns), parting.column
    if faults is None:
        faults = new_rows(len(panel.values), width, np.int8)
    for part in slices(len(parting.rows), width):
        rows = slice(parting.rows.start + part.start, parting.rows.start + part.stop)
        codes = faults[rows]
        is_new = ~np.isnan(panel.values[rows][:, column]) & (codes[:, column] == 0)
        if panel.kept is not None:
            is_new &= ~panel.kept[rows][:, column]
        codes[is_new, column] = Fault.PARTED
        faults[rows] = codes
    return faults


def _step_note(panel: Panel, steps: list[LevelStep]) -> list[Message]:
    found = [
        f"{panel.columns[step.column]} by {step.size:+.3g} ({place(panel, step.gap)})"
        for step in steps
    ]
    text = "the level steps across a gap, as with a new datum, and is not corrected: "
    return [Message(text + listed(found, NAMED_CHANGES))] if found else []


def _parting_note(panel: Panel, partings: list[Parting]) -> list[Message]:
    """On the partings for which neither twin is to blame."""
    blamed = {parting.column for parting in partings if parting.is_to_blame}
    found = {
        frozenset((one.column, one.twin)): (
            f"{panel.columns[one.column]} and {panel.columns[one.twin]} ({place(panel, one.rows)})"
        )
        for one in reversed(partings)
        if not blamed & {one.column, one.twin}
    }
    text = "sensors that agree elsewhere part, and nothing shows which is wrong: "
    return [Message(text + listed([*found.values()][::-1], NAMED_CHANGES))] if found else []
