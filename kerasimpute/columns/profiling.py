"""Works out each column's profile from a panel in memory."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from kerasimpute.columns.calendar import DAY, infer_calendar, rows_a_day
from kerasimpute.columns.counters import daily_reset, is_counter
from kerasimpute.columns.faults import find_faults, same_faults
from kerasimpute.columns.kind_doubts import is_amount, is_unsure
from kerasimpute.columns.names import names_a_humidity
from kerasimpute.columns.rises import differences
from kerasimpute.columns.scales import infer_scale
from kerasimpute.columns.states import MOST_KEPT_LEVELS, SCHEDULE_LEVELS, is_state
from kerasimpute.core.limits import Limits, angle_limits, humidity_limits, infer_limits
from kerasimpute.core.panel import Panel, Rows
from kerasimpute.core.parallel import mapper_for
from kerasimpute.core.profile import Kind, Profile
from kerasimpute.core.rules import Rules
from kerasimpute.core.steps import Step


def profile_panel(panel: Panel, rules: Rules) -> tuple[tuple[Profile, ...], Rows | None]:
    """Each column's profile, and the panel's faults."""
    values = panel.values[:]
    # A sample's blocks of one series share its id.
    ids = {name: number for number, name in enumerate(dict.fromkeys(panel.series))}
    block = np.arange(len(panel.series)).repeat(np.diff(panel.edges))
    series = np.array([ids[name] for name in panel.series], int)[block]

    # Outliers would hide a column's kind, and its kind says what else is a fault.
    unknown = [Profile(Kind.STATE, limits=rules.limits(name, Limits())) for name in panel.columns]
    plausible = _without(values, find_faults(panel, unknown))
    mapper, places = mapper_for(values.size), range(len(panel.columns))
    kinds = list(
        mapper(lambda at: _kind(panel.columns[at], plausible[:, at], block, panel, rules), places)
    )
    faults = find_faults(panel, kinds)
    valid, first_guess = _without(values, faults), [*kinds]
    for at in np.flatnonzero((np.isnan(valid) != np.isnan(plausible)).any(axis=0)):
        kinds[at] = _kind(panel.columns[at], valid[:, at], block, panel, rules)
    if not same_faults(first_guess, kinds):
        faults = find_faults(panel, kinds)
        valid = _without(values, faults)
    unread = np.isnan(values.T, order="C")
    cells = np.bincount(series, len(unread) - unread.sum(axis=0))
    habits = mapper(
        lambda at: _habits(kinds[at], valid[:, at], unread[at], series, cells, panel), places
    )
    return tuple(habits), faults


def _without(values: np.ndarray, faults: Rows | None) -> np.ndarray:
    valid = np.array(values, order="F")
    if faults is not None:
        valid[faults[:] > 0] = np.nan
    return valid


def _kind(name: str, column: np.ndarray, block: np.ndarray, panel: Panel, rules: Rules) -> Profile:
    known, labels = ~np.isnan(column), panel.labels.get(name, ())
    kind = Kind.STATE if labels else rules.kind(name)
    stated = kind is not None
    found = panel.kinds.get(name)
    if (kind, found) == (Kind.COUNTER, Kind.AMOUNT):  # a daily counter that has been resampled
        kind, stated = None, False
    kind = kind or found
    shown = angle_limits(column) if kind == Kind.ANGLE else infer_limits(column, angles=not kind)
    if names_a_humidity(name) and not shown.circular:
        shown = humidity_limits(column, shown)
    if kind and kind.is_quantity:
        shown = replace(shown, binary=False)
    limits = rules.limits(name, shown)
    if kind is None:
        if limits.circular:
            kind = Kind.ANGLE
        elif known.sum() < 2:
            kind = Kind.QUANTITY
        elif limits.binary or (
            is_state(column[known], block[known]) and not _counts_daily(column, block, panel)
        ):
            kind = Kind.STATE
        elif is_counter(column[known], block[known]):
            kind = Kind.COUNTER
        elif name not in panel.logs and is_amount(name, column[known]):
            kind = Kind.AMOUNT
        else:
            kind = Kind.QUANTITY
    daily = panel.clock is not None and _is_daily(panel.step)
    unsure = not stated and is_unsure(name, kind, column[known], block[known], daily)
    reset = _reset(column, panel) if kind == Kind.COUNTER else None
    return Profile(
        kind,
        stated,
        limits,
        labels=tuple(labels),
        daily_reset=reset,
        driver=name in panel.context,
        unsure=unsure,
    )


def _counts_daily(column: np.ndarray, block: np.ndarray, panel: Panel) -> bool:
    """Whether a column with few values starts from 0 each day, as a dry place's rain does."""
    known = ~np.isnan(column)
    if not is_counter(column[known], block[known]) or column[known].min() != 0:
        return False
    return len(np.unique(column[known])) > SCHEDULE_LEVELS and _reset(column, panel) is not None


def _reset(column: np.ndarray, panel: Panel) -> float | None:
    if panel.clock is None or _is_daily(panel.step):
        return None
    return daily_reset(column, panel.clock[:])


def _is_daily(step: str | None) -> bool:
    """Whether a step in time is a day or longer."""
    return step is not None and Step.parse(step).seconds >= DAY


def _habits(
    profile: Profile,
    column: np.ndarray,
    unread: np.ndarray,
    series: np.ndarray,
    cells: np.ndarray,
    panel: Panel,
) -> Profile:
    readings = column[~np.isnan(column)]
    if not len(readings):
        return profile
    profile = replace(profile, extent=(float(readings.min()), float(readings.max())))
    if profile.kind == Kind.STATE:
        levels = np.unique(readings).tolist()
        profile = replace(profile, levels=tuple(levels if len(levels) <= MOST_KEPT_LEVELS else ()))
    elif profile.kind == Kind.COUNTER:
        column = differences(column)
        column[panel.edges[:-1][np.diff(panel.edges) > 0]] = np.nan
        readings = column[~np.isnan(column)]
        if not len(readings):
            return profile
    scaled, mean, deviation = infer_scale(
        readings, series[~np.isnan(column)] * _has_scale(profile), cells
    )
    profile = replace(profile, scaled=scaled, mean=mean, deviation=deviation)
    if panel.clock is None:
        return profile
    return replace(
        profile, calendar=infer_calendar(column, unread, panel.clock[:], rows_a_day(panel.step))
    )


def _has_scale(profile: Profile) -> bool:
    return profile.kind.is_quantity or profile.kind == Kind.COUNTER
