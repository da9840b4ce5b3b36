"""Decides a panel's kinds and faults. Everything after reads them from the panel."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from kerasimpute.columns.blanks import with_blanks
from kerasimpute.columns.calendar import UNREAD_SHARE
from kerasimpute.columns.catch_ups import with_catch_up_faults, with_catch_ups
from kerasimpute.columns.faults import find_faults, same_faults
from kerasimpute.columns.kind_doubts import notes_on_kinds
from kerasimpute.columns.profiling import profile_panel
from kerasimpute.columns.relations import with_relations
from kerasimpute.columns.scales import in_another_scale
from kerasimpute.columns.sensor_changes import with_sensor_changes
from kerasimpute.columns.survey import surveyed
from kerasimpute.core.panel import Panel
from kerasimpute.core.profile import Kind, Profile
from kerasimpute.core.rules import Rules
from kerasimpute.core.sampling import sample_panel

SURE_COUNTER_READINGS = 100  # to overrule a model: any quantity rises for a while
KNOWN_LEVELS_SHARE = 0.9  # of a state's readings; with fewer at its learnt levels, it is no state


def judged(panel: Panel, rules: Rules) -> Panel:
    """The panel with its `profiles` and `faults`, unless it has them already."""
    if panel.profiles:
        return panel
    rules.check(panel.columns, panel.step)
    panel = _profiled(panel, rules)
    panel = replace(panel, notes=(*panel.notes, *notes_on_kinds(panel, panel.profiles)))
    panel = with_sensor_changes(panel)
    return with_relations(with_catch_ups(with_blanks(panel, rules), rules), rules)


def _profiled(panel: Panel, rules: Rules) -> Panel:
    sample = sample_panel(panel)
    profiles, faults = profile_panel(sample, rules)
    if len(sample.values) == len(panel.values) and len(sample.series) == len(panel.series):
        return replace(panel, profiles=profiles, faults=faults)
    panel = replace(panel, profiles=profiles, faults=find_faults(panel, profiles))
    return _with_profiles(panel, surveyed(panel))


def reconciled(panel: Panel, learnt: Mapping[str, Profile]) -> Panel:
    """A judged panel with a model's profiles, where its own readings do not speak against them."""
    columns = zip(panel.columns, panel.profiles, sample_panel(panel).valid().T, strict=True)
    profiles = tuple(
        _updated(learnt[name], seen, column, name in panel.part_sums) if name in learnt else seen
        for name, seen, column in columns
    )
    if same_faults(profiles, panel.profiles):
        return replace(panel, profiles=profiles)
    return with_sensor_changes(_with_profiles(panel, profiles))


def _with_profiles(panel: Panel, profiles: tuple[Profile, ...]) -> Panel:
    """The faults are sought again only if the new profiles could change them."""
    if same_faults(profiles, panel.profiles):
        return replace(panel, profiles=profiles)
    faults = find_faults(panel, profiles)
    return with_catch_up_faults(replace(panel, profiles=profiles, faults=faults))


def _updated(learnt: Profile, seen: Profile, column: np.ndarray, resampled: bool) -> Profile:
    """One column's profile, from the model's, this table's, and this table's valid readings."""
    readings = column[~np.isnan(column)]
    if not len(readings):
        return learnt
    if not learnt.extent or learnt.extent[0] == learnt.extent[1]:
        return _newly_seen(learnt, seen, len(readings))
    # A model takes an amount as any quantity. A daily counter that was resampled is one too.
    is_open = learnt.kind.is_quantity and not learnt.stated
    if seen.kind == Kind.AMOUNT and (is_open or (resampled and not learnt.differenced)):
        learnt = replace(learnt, kind=Kind.AMOUNT)
    if learnt.kind == Kind.STATE and not learnt.stated and seen.kind != Kind.STATE:
        known_share = np.isin(readings, learnt.levels).mean()
        if learnt.levels and known_share < KNOWN_LEVELS_SHARE:
            return replace(learnt, kind=Kind.QUANTITY)
    if learnt.kind == Kind.COUNTER and not learnt.stated and _often_falls(readings):
        limits = learnt.limits if learnt.limits.stated else seen.limits
        return replace(learnt, kind=Kind.QUANTITY, calendar=seen.calendar, limits=limits)
    if seen.kind != learnt.kind and not (seen.kind.is_quantity and learnt.kind.is_quantity):
        return learnt
    calendar = seen.calendar
    if not (calendar.idle_periods or calendar.idle_hours):
        calendar = replace(learnt.calendar, unread_hours=calendar.unread_hours)
    # A table may be too short to show its unread hours, but it has room for the model's.
    if 1 - len(readings) / len(column) > UNREAD_SHARE and not calendar.unread_hours:
        calendar = replace(calendar, unread_hours=learnt.calendar.unread_hours)
    scaled = learnt.scaled or seen.scaled or in_another_scale(learnt, seen)
    return replace(learnt, calendar=calendar, scaled=scaled and learnt.deviation > 0)


def _newly_seen(learnt: Profile, seen: Profile, readings: int) -> Profile:
    """For a column that was constant in training, or whose model was trained on bare arrays."""
    low, high = learnt.extent or (learnt.limits.low, learnt.limits.high)
    is_unsure = seen.kind == Kind.COUNTER and readings < SURE_COUNTER_READINGS
    # Only a model that learnt an angle can fill one.
    keeps_kind = learnt.stated or is_unsure or Kind.ANGLE in (learnt.kind, seen.kind)
    keeps_limits = keeps_kind or learnt.limits.stated or low != high
    return replace(
        seen,
        kind=learnt.kind if keeps_kind else seen.kind,
        limits=learnt.limits if keeps_limits else seen.limits,
        scaled=False,
    )


def _often_falls(readings: np.ndarray) -> bool:
    """Whether falls are too many to be resets: it was just on the rise during training."""
    moves = np.diff(readings)
    return bool(np.sum(moves < 0) > max(5, np.sum(moves > 0) / 2))
