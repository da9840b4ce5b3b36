"""From noise to draws that are as valid as the fills that they vary."""

from __future__ import annotations

import numpy as np

from kerasimpute.columns.bounded import beside_limit
from kerasimpute.columns.series import SeriesByColumn
from kerasimpute.columns.states import nearest_level
from kerasimpute.core.limits import wrap
from kerasimpute.pipeline.intervals import open_limits
from kerasimpute.pipeline.transform import Postprocessed, Transform

MARGIN = 0.25  # of the range that was read: a draw may set a record, but not a wild one
SMOOTHINGS = 6  # passes of a 1-2-1 filter, which average the spread over about five rows
PRIOR_READINGS = 200  # a series needs this many to count as much as the pooled measurement


def doubt(transform: Transform, output: Postprocessed) -> np.ndarray:
    """The fills' spreads, but none where a rule is certain."""
    number, spread = transform.gaps.number, np.where(output.certain, 0, output.spread)
    # Draws are smooth noise times the spread, so a jittery spread would make them rough.
    inner = np.flatnonzero((number[2:] == number[:-2]) & (spread[1:-1] > 0)) + 1
    for _ in range(SMOOTHINGS):
        spread[inner] = (spread[inner - 1] + 2 * spread[inner] + spread[inner + 1]) / 4
    return spread


class Variation:
    """The draws of one window's gaps.

    Args:
        size: For each cell, its error's standard deviation over its `doubt`.
        bursts: For each cell, as measured in the model's scale: the deviation and the mean of its
            bursts, and its column's mean height above the floor.

    Attributes:
        wet: The cells that can have a burst.
    """

    def __init__(
        self,
        transform: Transform,
        output: Postprocessed,
        size: np.ndarray,
        bursts: np.ndarray,
    ) -> None:
        columns, gaps, fills = transform.columns, transform.gaps, output.fills
        self._output, spread = output, doubt(transform, output) * size
        self._angles = np.flatnonzero(columns.circular[gaps.column])
        self._starts = columns.limits[0, gaps.column[self._angles], None]
        self._turns = columns.turns[gaps.column[self._angles], None]
        least, most = _bounds(transform, fills, spread)
        least[self._angles], most[self._angles] = -np.inf, np.inf
        self._bounds = least[:, None], most[:, None]

        self.wet = np.flatnonzero(
            (bursts[1] > 0) & (output.spread > 0) & ~columns.states[gaps.column]
        )
        series = gaps.series[self.wet]
        deviation, mean, height = bursts[:, self.wet] / transform.gain[series]
        wetness = _wetness(transform.by_column, series, height)
        mean, deviation = mean * wetness, deviation * np.sqrt(wetness)
        self._onset, self._height = beside_limit(mean, deviation, stretch=np.inf)
        # The shift to the mean stands for the bursts, so they are added to the typical value.
        fills = fills.copy()
        fills[self.wet] -= output.shift[self.wet].clip(0)

        room = np.minimum(fills - least, most - fills)
        near = np.flatnonzero(np.isfinite(room) & ~columns.states[gaps.column])
        shifted, spread[near] = beside_limit(room[near], spread[near])
        self._centre, self._spread = fills.copy(), spread
        self._centre[near] += (shifted - room[near]) * np.where(room == fills - least, 1, -1)[near]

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

    def draws(self, noise: np.ndarray, wet_noise: np.ndarray) -> np.ndarray:
        """`[cell, draw]`, from noise of unit variance for all the cells, and for the `wet`."""
        draws = noise * self._spread[:, None]
        draws += self._centre[:, None]
        # Clip to the floor before adding bursts, or negative noise would cancel much of them.
        bursts = np.maximum(self._onset[:, None] + wet_noise * self._height[:, None], 0)
        draws[self.wet] = np.maximum(draws[self.wet], self._bounds[0][self.wet]) + bursts
        draws.clip(*self._bounds, out=draws)
        draws[self._angles] = wrap(draws[self._angles], self._starts, self._turns)
        for cells, firsts, levels in self._states:
            moved = self._centre[cells, None] + noise[firsts] * self._spread[cells, None]
            draws[cells] = nearest_level(levels, moved)
        for cells, counting in self._output.countings:
            draws[cells] = np.transpose([counting(one)[0] for one in noise[cells].T])
        return draws


def _wetness(by_column: SeriesByColumn, series: np.ndarray, height: np.ndarray) -> np.ndarray:
    """The mean height of each cell's own series and season, over that in the hidden gaps."""
    if not len(series):
        return height
    counts = by_column.counts[series]
    own = np.nan_to_num(
        by_column.reduce(np.add, by_column.readings) - by_column.counts * by_column.extent[0]
    )
    return (own[series] / height + PRIOR_READINGS) / (counts + PRIOR_READINGS)


def _bounds(
    transform: Transform, fills: np.ndarray, spread: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The least and most that each draw can be: within its limits, and near what was read."""
    columns, gaps = transform.columns, transform.gaps
    low, high = (end[gaps.series] for end in transform.extent())
    margin = np.where(high > low, MARGIN * (high - low) + spread, np.inf)
    least, most = open_limits(transform, fills)
    least, most = np.fmax(least, low - margin), np.fmin(most, high + margin)
    # A limit that was only inferred is relaxed to take in the readings around a gap.
    stated = np.array([profile.limits.stated for profile in columns.profiles])[gaps.column]
    ends = [fills, *np.where(stated, fills, [gaps.before, gaps.after])]
    return np.fmin.reduce([least, *ends]), np.fmax.reduce([most, *ends])
