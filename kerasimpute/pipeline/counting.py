"""Turns estimates of a counter's increments into totals that meet the ends of each gap."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from kerasimpute.columns.bounded import beside_limit
from kerasimpute.columns.counters import Increments, accumulate
from kerasimpute.columns.rises import Pace, differences
from kerasimpute.columns.scales import moments
from kerasimpute.columns.series import Gaps
from kerasimpute.pipeline.window_gaps import Counting, WindowGaps
from kerasimpute.pipeline.windows import Window

IDLE_SPREAD = 1e-6  # of the usual; not 0, so that a gap that is all idle can still take a rise


def counting(
    window: WindowGaps,
    column: int,
    gaps: Gaps,
    rows: np.ndarray,
    estimated: tuple[np.ndarray, np.ndarray],
    fallback: np.ndarray,
) -> Counting:
    """The function that gives the totals in one counter's `gaps`.

    Args:
        rows: `[2, cell]`: each cell's row, and the next.
        estimated: The model's increments into those rows, and their spreads.
        fallback: The cells that take the mean increment in place of the model's.
    """
    columns, profile = window.columns, window.columns.profiles[column]
    if not columns.learnt:  # a simple fill that never looks ahead holds the last total
        ends = np.where(np.isnan(gaps.before), gaps.after, window.known_ends(gaps).after)
        gaps = replace(gaps, after=ends)
    steps = differences(window.by_column.values[..., column])
    _, mean, deviation = (part[gaps.batch] for part in moments(steps))
    pace = Pace.along(steps).take(gaps.batch)
    modelled = profile.differenced & ~fallback
    size = np.where(modelled, estimated[0].clip(0), mean)
    spread = np.where(modelled, estimated[1], deviation)
    if columns.idles[column] and window.day:
        idle = window.is_idle(column, steps, np.tile(gaps.batch, 2), rows.ravel()).reshape(2, -1)
        size[idle], spread[idle] = profile.calendar.idle, IDLE_SPREAD * spread[idle]
    whole = _inside_core(window.window, gaps)
    centre, width = beside_limit(size, spread)

    def totals(noise: np.ndarray | None) -> tuple[np.ndarray, ...]:
        sizes = size if noise is None else np.maximum(centre + width * noise, 0)
        increments = Increments(sizes, spread, mean, deviation)
        return accumulate(profile, gaps, increments, pace, whole, window.clock, window.day)

    return totals


def _inside_core(window: Window, gaps: Gaps) -> np.ndarray:
    """Whether each cell's whole gap lies in this window's core."""
    series_stop = np.inf if window.live else window.length - window.seen.start
    first = np.where(np.isinf(gaps.before_row), -window.seen.start, gaps.before_row + 1)
    stop = np.where(np.isinf(gaps.after_row), series_stop, gaps.after_row)
    return (first >= window.kept.start) & (stop <= window.kept.stop)
