"""The inferred rules. Each proposes fills, and `apply_rule` weighs the evidence against them."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from kerasimpute.columns.calendar import is_surely_idle, is_usually_idle, twilight_ceiling
from kerasimpute.columns.series import Gaps
from kerasimpute.columns.states import could_hide_event, is_held
from kerasimpute.core.outcomes import Outcome
from kerasimpute.core.profile import Profile
from kerasimpute.pipeline.evidence import Proposal, apply_rule
from kerasimpute.pipeline.model_columns import Rule
from kerasimpute.pipeline.window_gaps import Postprocessed, WindowGaps


def keep_above_floor(window: WindowGaps, output: Postprocessed) -> None:
    """Keep a column that has never been negative from being so, in a series that has not."""
    gaps, columns = window.gaps, window.columns
    cells = np.flatnonzero(columns.soft_floors[gaps.column])
    if (output.fills[cells] < 0).any():
        gaps = gaps[cells]
        lowest = np.fmin.reduce([window.by_column.extent[0][gaps.series], gaps.before, gaps.after])
        apply_rule(window, output, Proposal(Rule.FLOOR, cells, 0.0, np.inf, lowest < 0))


def hold_constant_runs(window: WindowGaps, output: Postprocessed) -> None:
    """Give a gap the value that stands for long on both its sides, in place of a model's.

    A night is constant too, so a missing day between two nights rests on the model's objection.
    """
    columns, gaps = window.columns, window.known_ends(window.gaps)
    held = is_held(window.by_column, gaps) & ~columns.counters[gaps.column]
    if not columns.learnt:  # a simple fill stays what it is, but may be certain
        held &= output.fills == gaps.before
    cells = np.flatnonzero(held)
    if not len(cells):
        return
    level = gaps.before[cells]
    applied, unopposed = apply_rule(window, output, Proposal(Rule.HELD, cells, level, level))
    if columns.learnt:
        output.outcomes[applied] = Outcome.HELD_VALUE
    output.certain[unopposed] = ~could_hide_event(window.by_column, gaps[unopposed])


def cap_twilight(window: WindowGaps, output: Postprocessed) -> None:
    """Keep dawn and dusk no brighter than on the nearest days, in a column that is idle daily."""
    for at, profile, cells, gaps in _idle_columns(window):
        is_daily = 1 in profile.calendar.idle_periods and profile.extent[0] == profile.calendar.idle
        # At night the cap is the idle value, so it must not outlive that rule.
        if is_daily and window.columns.record.in_force[Rule.IDLE, at]:
            values = window.by_column.values[..., at]
            ceiling = twilight_ceiling(profile, values, gaps, window.day)
            cells, ceiling = cells[ceiling < np.inf], ceiling[ceiling < np.inf]
            broken = _beside_exception(window, at, cells, ceiling)
            apply_rule(window, output, Proposal(Rule.TWILIGHT, cells, -np.inf, ceiling, broken))


def set_idle_values(window: WindowGaps, output: Postprocessed) -> None:
    """Give a column the value that it always has at that time, such as 0 at night."""
    for at, profile, cells, gaps in _idle_columns(window):
        cells = cells[window.is_idle(at, window.by_column.values[..., at], gaps.batch, gaps.row)]
        idle = profile.calendar.idle
        proposal = Proposal(
            Rule.IDLE, cells, idle, idle, _beside_exception(window, at, cells, idle)
        )
        applied, unopposed = apply_rule(window, output, proposal)
        output.outcomes[applied], output.certain[applied] = Outcome.IDLE_VALUE, False
        spread = _idle_spread(window, at, unopposed)
        output.spread[unopposed] = np.minimum(output.spread[unopposed], spread)
        output.certain[unopposed] = spread == 0


def _idle_spread(window: WindowGaps, column: int, cells: np.ndarray) -> np.ndarray:
    """Where nothing speaks against an idle value, it errs as it has before, which may be never."""
    assert window.clock is not None
    calendar, gaps = window.columns.profiles[column].calendar, window.gaps[cells]
    error = max(calendar.error, window.columns.record.error[Rule.IDLE, column])
    values = window.by_column.values[..., column]
    is_sure = is_surely_idle(calendar, values, gaps, window.clock, window.day)
    return np.maximum(error, np.where(is_sure, 0, window.tolerance[gaps.series]))


def _beside_exception(
    window: WindowGaps, column: int, cells: np.ndarray, allowed: np.ndarray | float
) -> np.ndarray:
    """Whether each cell is next to a reading far from what is `allowed`, at a time that is
    usually idle. A night shift is such a reading, but the last hour of a working day is not.
    """
    calendar, values = window.columns.profiles[column].calendar, window.by_column.values
    gaps = window.known_ends(window.gaps[cells])
    broken = np.zeros(len(cells), bool)
    for reading, row in ((gaps.before, gaps.before_row), (gaps.after, gaps.after_row)):
        is_next = (np.abs(row - gaps.row) == 1) & (row >= 0) & (row < window.by_column.length)
        far = np.flatnonzero(is_next & (np.abs(reading - allowed) > window.tolerance[gaps.series]))
        broken[far] |= is_usually_idle(
            calendar, values[..., column], gaps.batch[far], row[far].astype(int), window.day
        )
    return broken


def _idle_columns(window: WindowGaps) -> Iterator[tuple[int, Profile, np.ndarray, Gaps]]:
    return window.each(window.columns.idles & ~window.columns.counters & (window.day > 0))
