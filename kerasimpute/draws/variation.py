"""From simulated errors to draws that are as valid as the fills that they vary."""

from __future__ import annotations

import numpy as np

from kerasimpute.columns.bounded import MOST_STRETCH, beside_limit
from kerasimpute.columns.states import nearest_level
from kerasimpute.core.limits import wrap
from kerasimpute.draws.error_sizes import Sizes
from kerasimpute.draws.simulation import Ensemble
from kerasimpute.pipeline.intervals import open_limits
from kerasimpute.pipeline.transform import Postprocessed, Transform

MARGIN = 0.25  # of the range that was read: a draw may set a record, but not a wild one
# Below a skewed column, as a share of its mean height above its lowest reading. Its range is that
# of its floods, and says nothing of how far it can fall. With less, too many readings lie lower.
SKEWED_MARGIN = 0.1
WIDEST = 3.0  # spread over height; a wider log-normal has its mean in draws too rare to see


class Variation:
    """The draws of one window's gaps."""

    def __init__(
        self, transform: Transform, output: Postprocessed, ensemble: Ensemble, sizes: Sizes
    ) -> None:
        columns, gaps, fills = transform.columns, transform.gaps, output.fills
        centre, spread, quick, is_sparse = sizes
        self._output, self._centre, self._spread = output, centre, spread
        self._angles = np.flatnonzero(columns.circular[gaps.column])
        self._starts = columns.limits[0, gaps.column[self._angles], None]
        self._turns = columns.turns[gaps.column[self._angles], None]
        least, most = _bounds(transform, fills, spread)
        least[self._angles], most[self._angles] = -np.inf, np.inf
        least[is_sparse] = np.maximum(least, transform.extent()[0][gaps.series])[is_sparse]
        self._bounds, heights = (least[:, None], most[:, None]), centre - least

        # A skewed column is drawn from a log-normal, which has its long tail and needs no cut-off.
        # A sparse one is drawn from a normal that is cut off, so that it can be dry.
        is_raised = np.isfinite(least) & (heights > 0) & (spread > 0)
        is_raised &= columns.skewed[gaps.column] | is_sparse
        variation = np.divide(spread, heights, out=np.zeros_like(spread), where=is_raised)
        is_skewed = is_raised & ~is_sparse
        self._skewed, self._heights = np.flatnonzero(is_skewed), heights[is_skewed, None]
        self._log_spread = np.sqrt(np.log1p(variation[is_skewed, None].clip(0, WIDEST) ** 2))
        # Either is less correlated than its normal, so that is made slower to about make up for it.
        quick = quick / np.sqrt(np.hypot(1, variation))
        shares = np.sqrt([quick, (1 - quick).clip(0)], dtype="float32")[..., None]
        self._members = np.hstack([ensemble.quick * shares[0], ensemble.slow * shares[1]])

        room = np.minimum(heights, most - centre)
        near = np.flatnonzero(np.isfinite(room) & ~columns.states[gaps.column] & ~is_skewed)
        inwards = np.where(room == heights, 1, -1)[near]
        stretch = np.where(is_sparse[near] & (inwards > 0), np.inf, MOST_STRETCH)
        shifted, spread[near] = beside_limit(room[near], spread[near], stretch)
        centre[near] += (shifted - room[near]) * inwards

        self._states = []
        for at, _, cells, own in transform.each(columns.states):
            # A state keeps its deviation for as long as it usually lasts, or it would flicker.
            dwell = transform.by_column.dwell[own.series].clip(1)
            spell = (own.row + transform.window.seen.start) // dwell
            opens = (np.diff(own.number, prepend=-1) > 0) | (np.diff(spell, prepend=-1) != 0)
            run = np.cumsum(opens) - 1
            spread[cells] = (np.bincount(run, spread[cells]) / np.bincount(run))[run]
            if len(levels := transform.levels(at)):
                self._states.append((cells, cells[opens][run], levels))

    def draws(self, weights: np.ndarray) -> np.ndarray:
        """`[cell, draw]`, from the `[member, draw]` weights of the quick errors, then the slow."""
        noise = self._members @ weights
        draws = noise * self._spread[:, None]
        growth = np.expm1(self._log_spread * noise[self._skewed] - self._log_spread**2 / 2)
        draws[self._skewed] = self._heights * growth
        draws += self._centre[:, None]
        draws.clip(*self._bounds, out=draws)
        draws[self._angles] = wrap(draws[self._angles], self._starts, self._turns)
        for cells, firsts, levels in self._states:
            moved = self._centre[cells, None] + noise[firsts] * self._spread[cells, None]
            draws[cells] = nearest_level(levels, moved)
        for cells, counting in self._output.countings:
            draws[cells] = np.transpose([counting(one)[0] for one in noise[cells].T])
        return draws


def _bounds(
    transform: Transform, fills: np.ndarray, spread: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The least and most that each draw can be: within its limits, and near what was read."""
    columns, gaps = transform.columns, transform.gaps
    low, high = (end[gaps.series] for end in transform.extent())
    margin = np.where(high > low, MARGIN * (high - low) + spread, np.inf)
    least, most = open_limits(transform, fills)
    least, most = np.fmax(least, low - margin), np.fmin(most, high + margin)
    height = transform.by_column.mean[gaps.series] - low
    floor = np.fmin(low, fills) - SKEWED_MARGIN * np.where(height > 0, height, np.nan)
    least = np.where(columns.skewed[gaps.column], np.fmax(least, floor), least)
    # A limit that was only inferred is relaxed to take in the readings around a gap.
    stated = np.array([profile.limits.stated for profile in columns.profiles])[gaps.column]
    ends = [fills, *np.where(stated, fills, [gaps.before, gaps.after])]
    return np.fmin.reduce([least, *ends]), np.fmax.reduce([most, *ends])
