"""Checks the profiles that a sample gave against every reading of a long table."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from kerasimpute.columns.counters import Moves
from kerasimpute.columns.states import MOST_KEPT_LEVELS, MOST_LEVELS, SETPOINT_HOLDS
from kerasimpute.core.limits import Limits
from kerasimpute.core.panel import Panel
from kerasimpute.core.profile import Kind, Profile
from kerasimpute.core.rows import slices


@dataclass
class _Survey:
    """What all of a column's valid readings show. `levels` stops growing once it is too long."""

    low: float = np.inf
    high: float = -np.inf
    levels: np.ndarray = field(default_factory=lambda: np.empty(0))
    moves: Moves = field(default_factory=Moves)


def surveyed(panel: Panel) -> tuple[Profile, ...]:
    """The panel's profiles, corrected by the readings that their sample missed."""
    surveys = [_Survey() for _ in panel.profiles]
    for at, readings, series in _readings(panel):
        survey, kind = surveys[at], panel.profiles[at].kind
        survey.low, survey.high = min(survey.low, readings.min()), max(survey.high, readings.max())
        if kind in (Kind.STATE, Kind.COUNTER):
            survey.moves += Moves.of(readings, series)
        if kind == Kind.STATE and len(survey.levels) <= MOST_KEPT_LEVELS:
            survey.levels = np.union1d(survey.levels, readings)
    return tuple(map(_corrected, panel.profiles, surveys))


def _readings(panel: Panel) -> Iterator[tuple[int, np.ndarray, np.ndarray]]:
    """Chunk by chunk: a column's place, its valid readings, and the series of each."""
    for rows in slices(len(panel.values), len(panel.columns)):
        series = np.searchsorted(panel.edges, np.arange(rows.start, rows.stop), "right")
        for at, column in enumerate(np.ascontiguousarray(panel.valid(rows).T)):
            if (known := ~np.isnan(column)).any():
                yield at, column[known], series[known]


def _corrected(profile: Profile, survey: _Survey) -> Profile:
    if survey.low > survey.high:
        return profile
    profile = replace(profile, extent=(float(survey.low), float(survey.high)))
    if not profile.stated and _contradicts_kind(profile, survey):
        limits = replace(profile.limits, binary=False, circular=False)
        profile = replace(profile, kind=Kind.QUANTITY, limits=limits, levels=(), daily_reset=None)
    if profile.kind == Kind.STATE:
        levels = survey.levels if len(survey.levels) <= MOST_KEPT_LEVELS else np.empty(0)
        profile = replace(profile, levels=tuple(levels.tolist()))
    limits = profile.limits
    if limits.stated or limits.circular:
        return profile
    return replace(
        profile,
        limits=Limits(
            limits.low if survey.low >= limits.low else 0.0 if survey.low >= 0 else -np.inf,
            limits.high if survey.high <= limits.high else np.inf,
            binary=limits.binary and survey.levels.tolist() == [0, 1],
        ),
    )


def _contradicts_kind(profile: Profile, survey: _Survey) -> bool:
    if profile.kind == Kind.ANGLE:
        return survey.low < profile.limits.low or survey.high > profile.limits.high
    if profile.kind == Kind.COUNTER:
        return survey.low < 0 or not survey.moves.are_a_counters()
    if profile.kind == Kind.STATE and len(survey.levels) > MOST_LEVELS:
        # A setpoint may take any value, but changes seldom and then holds it.
        changes = survey.moves.rises + survey.moves.falls
        return survey.moves.repeated_changes > (1 - SETPOINT_HOLDS) * changes
    return False
