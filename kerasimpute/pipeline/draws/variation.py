"""From noise to draws that are as valid as the fills that they vary."""

from __future__ import annotations

import numpy as np

from kerasimpute.core.limits import wrap
from kerasimpute.pipeline.columns.bounded import beside_limit
from kerasimpute.pipeline.columns.states import is_held, nearest_level
from kerasimpute.pipeline.transform import Settled, Transform

MARGIN = 0.25  # of the range that was read
SMOOTHINGS = 6


def doubt(transform: Transform, settled: Settled) -> np.ndarray:
    """The fills' spreads, but none where the readings stand still on both sides."""
    gaps, number = transform.sight(transform.gaps), transform.gaps.number
    held = is_held(transform.tracks, gaps, settled.fills, settled.spread)
    spread = np.where(held & (settled.fills == gaps.before), 0, settled.spread)
    # A spread's jitter would make a slow deviation rough.
    inner = np.flatnonzero((number[2:] == number[:-2]) & (spread[1:-1] > 0)) + 1
    for _ in range(SMOOTHINGS):
        spread[inner] = (spread[inner - 1] + 2 * spread[inner] + spread[inner + 1]) / 4
    return spread


class Variation:
    """The draws of one window's gaps.

    Args:
        size: For each cell, its error's standard deviation over its `doubt`.
        bursts: `[mean or deviation, cell]` of its bursts, in the model's scale.

    Attributes:
        wet: The cells that can have a burst.
    """

    def __init__(
        self, transform: Transform, settled: Settled, size: np.ndarray, bursts: np.ndarray
    ) -> None:
        columns, gaps, fills = transform.columns, transform.gaps, settled.fills
        self._settled, spread = settled, doubt(transform, settled) * size
        self._angles = np.flatnonzero(columns.circular[gaps.column])
        self._turns = columns.limits[0, gaps.column[self._angles], None]
        least, most = _bounds(transform, fills, spread)
        least[self._angles], most[self._angles] = -np.inf, np.inf
        self._bounds = least[:, None], most[:, None]

        room = np.minimum(fills - least, most - fills)
        near = np.flatnonzero(np.isfinite(room) & ~columns.states[gaps.column])
        shifted, spread[near] = beside_limit(room[near], spread[near])
        self._centre, self._spread = fills.copy(), spread
        self._centre[near] += (shifted - room[near]) * np.where(room == fills - least, 1, -1)[near]

        self.wet = np.flatnonzero((bursts[0] > 0) & (settled.spread > 0))
        mean, deviation = bursts[:, self.wet] / transform.gain[gaps.track[self.wet]]
        self._onset, self._height = beside_limit(mean, deviation, stretch=np.inf)

        self._states = []
        for at, _, cells, own in transform.each(columns.states):
            # A state keeps its deviation for as long as it usually lasts, or it would flicker.
            dwell = transform.tracks.dwell[own.track].clip(1)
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
        draws[self.wet] += np.maximum(self._onset[:, None] + wet_noise * self._height[:, None], 0)
        draws.clip(*self._bounds, out=draws)
        draws[self._angles] = wrap(draws[self._angles], self._turns)
        for cells, firsts, levels in self._states:
            moved = self._centre[cells, None] + noise[firsts] * self._spread[cells, None]
            draws[cells] = nearest_level(levels, moved)
        for cells, counting in self._settled.countings:
            draws[cells] = np.transpose([counting(one)[0] for one in noise[cells].T])
        return draws


def _bounds(
    transform: Transform, fills: np.ndarray, spread: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The least and most that each draw can be: within its limits, and near what was read."""
    columns, gaps = transform.columns, transform.gaps
    low, high = (end[gaps.track] for end in transform.extent())
    margin = np.where(high > low, MARGIN * (high - low) + spread, np.inf)
    least, most = columns.limits[:, gaps.column]
    least, most = np.fmax(least, low - margin), np.fmin(most, high + margin)
    # A limit that was only seen in training gives way to the readings around a gap.
    stated = np.array([its.limits.stated for its in columns.profiles])[gaps.column]
    ends = [fills, *np.where(stated, fills, [gaps.before, gaps.after])]
    return np.fmin.reduce([least, *ends]), np.fmax.reduce([most, *ends])
