"""Adjustments that every estimate gets. Each is one step of `Transform.postprocess`."""

from __future__ import annotations

import numpy as np

from kerasimpute.columns.series import SeriesByColumn
from kerasimpute.columns.states import choose_states
from kerasimpute.core.limits import wrap
from kerasimpute.core.outcomes import Outcome
from kerasimpute.pipeline.window_gaps import Postprocessed, WindowGaps

OUTAGE_MARGIN = 0.05  # of the range that was read: room for a peak, but not for a runaway trend


def fall_back(window: WindowGaps, output: Postprocessed, chosen: np.ndarray) -> None:
    """Fill the `chosen` cells by the straight line, with a random walk's spread."""
    if not chosen.any():
        return
    columns, gaps = window.columns, window.gaps
    line, walk = window.known_ends(gaps).line(columns.turns)
    angles = columns.circular[gaps.column]
    own = gaps.column[angles]
    line[angles] = wrap(line[angles], columns.limits[0, own], columns.turns[own])
    drift = window.by_column.drift(columns.turns)[gaps.series]
    chosen = chosen & ~np.isnan(line)
    np.copyto(output.fills, line, where=chosen)
    np.copyto(output.spread, drift * np.sqrt(walk), where=chosen & ~np.isnan(drift))


def clip_to_range(window: WindowGaps, output: Postprocessed, gain: np.ndarray) -> None:
    """In an outage of all columns, keep fills near the range that was read.

    Also keep a rescaled series (`gain` is not 1) within its limits, which the model cannot know.
    """
    columns, gaps, fills = window.columns, window.gaps, output.fills
    low, high = window.extent()
    cells = np.flatnonzero((fills < low[gaps.series]) | (fills > high[gaps.series]))
    cells = cells[~(columns.circular | columns.counters)[gaps.column[cells]]]
    if not len(cells):
        return
    gaps = gaps[cells]
    low = np.fmin.reduce([low[gaps.series], gaps.before, gaps.after])
    high = np.fmax.reduce([high[gaps.series], gaps.before, gaps.after])
    is_outage = window.outages[gaps.batch, gaps.row]
    margin = np.where(is_outage, OUTAGE_MARGIN * (high - low), np.inf)
    is_rescaled = gain[gaps.series] != 1
    least, most = np.where(is_rescaled, columns.limits[:, gaps.column], [[-np.inf], [np.inf]])
    least[columns.soft_floors[gaps.column]] = -np.inf
    fills[cells] = fills[cells].clip(
        np.maximum(low - margin, np.minimum(least, low)),
        np.minimum(high + margin, np.maximum(most, high)),
    )


def hold_stuck_runs(window: WindowGaps, output: Postprocessed) -> None:
    """Fill a gap inside a stuck run that stays in the table as its sensor would have read."""
    if window.stuck is None:
        return
    gaps = window.gaps
    with_stuck = SeriesByColumn(np.where(window.stuck, window.readings, window.by_column.values))
    ends = with_stuck.around(gaps.series, gaps.row)
    follows_stuck = window.stuck[gaps.batch, ends.before_row.clip(0).astype(int), gaps.column]
    inside = follows_stuck & ~np.isnan(ends.before)
    inside &= (ends.after == ends.before) | np.isnan(ends.after)
    output.fills[inside], output.outcomes[inside] = ends.before[inside], Outcome.HELD_VALUE


def snap_states(window: WindowGaps, output: Postprocessed) -> None:
    """Give each state one of its own values. Only a model can overrule the gap's ends."""
    for at, _, cells, gaps in window.each(window.columns.states):
        if len(levels := window.levels(at)):
            output.fills[cells] = choose_states(
                levels,
                window.known_ends(gaps),
                output.fills[cells],
                np.where(output.by_model[cells], output.spread[cells], np.inf),
                window.by_column.dwell[gaps.series],
            )


def clip_to_bounds(window: WindowGaps, output: Postprocessed) -> None:
    """Apply the user's bounds, which may be narrower than the limits that a model learnt."""
    stated = [profile.limits.stated for profile in window.columns.profiles]
    for _, profile, cells, _ in window.each(stated):
        limits, fills = profile.limits, output.fills[cells]
        output.fills[cells] = (
            wrap(fills, limits.low, limits.turn)
            if limits.circular
            else fills.clip(limits.low, limits.high)
        )


def report_fallback(window: WindowGaps, output: Postprocessed, fallback: np.ndarray) -> None:
    """Not for states, counters or constants: the simple fill is their normal method."""
    columns, column = window.columns, window.gaps.column
    reported = fallback & ~(columns.states | columns.counters)[column]
    reported &= output.fills != columns.constants[column]
    output.outcomes[reported & (output.outcomes == Outcome.METHOD)] = Outcome.FALLBACK
