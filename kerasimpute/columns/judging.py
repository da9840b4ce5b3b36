"""Decides a panel's kinds and faults. Everything after reads them from the panel."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from kerasimpute.columns.profiling import faults_in, profile_panel
from kerasimpute.columns.scales import in_another_scale
from kerasimpute.core.panel import Panel, Rows
from kerasimpute.core.profile import Kind, Profile
from kerasimpute.core.rows import new_rows
from kerasimpute.core.rules import Rules
from kerasimpute.core.sampling import sample_panel
from kerasimpute.pipeline.windows import scatter


def judged(panel: Panel, rules: Rules) -> Panel:
    """The panel with its `profiles` and `faults`, unless it has them already."""
    if panel.profiles:
        return panel
    rules.check(panel.columns, panel.step)
    profiles, _ = profile_panel(sample_panel(panel), rules)
    return replace(panel, profiles=profiles, faults=find_faults(panel, profiles))


def reconciled(panel: Panel, learnt: Mapping[str, Profile]) -> Panel:
    """A judged panel with a model's profiles, where its own readings do not speak against them."""
    columns = zip(panel.columns, panel.profiles, sample_panel(panel).valid().T, strict=True)
    profiles = tuple(
        _updated(learnt[name], seen, column) if name in learnt else seen
        for name, seen, column in columns
    )
    if [*map(_fault_settings, profiles)] == [*map(_fault_settings, panel.profiles)]:
        return replace(panel, profiles=profiles)
    return replace(panel, profiles=profiles, faults=find_faults(panel, profiles))


def find_faults(panel: Panel, profiles: Sequence[Profile]) -> Rows | None:
    """`Panel.faults`, for columns of these profiles."""
    faults = None
    for batch, by_column, found in faults_in(panel, profiles):
        if found.any():
            if faults is None:
                faults = new_rows(len(panel.values), len(profiles), np.int8)
            codes = sum(by_column.mask(found == code) * code for code in np.unique(found))
            scatter(faults, batch, np.asarray(codes))
    return faults


def _fault_settings(profile: Profile) -> tuple:
    """All that the search for faults takes from a profile."""
    return profile.kind, profile.limits.stated and profile.limits, profile.daily_reset


def _updated(learnt: Profile, seen: Profile, column: np.ndarray) -> Profile:
    readings = column[~np.isnan(column)]
    if not len(readings):
        return learnt
    low, high = learnt.extent or (learnt.limits.low, learnt.limits.high)
    constant = low == high
    if not learnt.extent or constant:  # training showed nothing
        # Any quantity rises for a while, and only a model that learnt an angle can fill one.
        unsure = seen.kind == Kind.COUNTER and len(readings) < 100
        keeps = learnt.stated or unsure or Kind.ANGLE in (learnt.kind, seen.kind)
        limits = seen.limits if constant and not (keeps or learnt.limits.stated) else learnt.limits
        return replace(seen, kind=learnt.kind if keeps else seen.kind, limits=limits, scaled=False)
    if learnt.kind == Kind.STATE:
        foreign = learnt.levels and np.isin(readings, learnt.levels).mean() < 0.9
        if foreign and seen.kind != Kind.STATE and not learnt.stated:
            return replace(learnt, kind=Kind.QUANTITY)
    if learnt.kind == Kind.COUNTER and not learnt.stated:  # it may just have been on the rise
        moves = np.diff(readings)
        if np.sum(moves < 0) > max(5, np.sum(moves > 0) / 2):
            return replace(
                learnt,
                kind=Kind.QUANTITY,
                calendar=seen.calendar,
                limits=learnt.limits if learnt.limits.stated else seen.limits,
            )
    if seen.kind != learnt.kind:
        return learnt
    calendar = seen.calendar
    if not (calendar.idle_periods or calendar.idle_hours):
        calendar = replace(learnt.calendar, unread_hours=calendar.unread_hours)
    if len(readings) < len(column) * 7 / 8 and not calendar.unread_hours:
        calendar = replace(calendar, unread_hours=learnt.calendar.unread_hours)
    scaled = learnt.scaled or seen.scaled or in_another_scale(learnt, seen)
    return replace(learnt, calendar=calendar, scaled=scaled and learnt.deviation > 0)
