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
MOST_VARIATION = 3.0  # spread over height; a wider log-normal has its mean in draws too rare to see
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

        self._centre, self._spread = fills.copy(), spread
        is_bursty = (bursts[1] > 0) & ~columns.states[gaps.column]
        self.wet = np.flatnonzero(is_bursty & (output.spread > 0))
        self._onset, self._height = self._split_off_bursts(transform, bursts[:, self.wet])

        # A skewed column is drawn from a log-normal, which has its long tail and needs no cut-off.
        is_skewed = columns.skewed[gaps.column] & ~is_bursty & np.isfinite(least)
        is_skewed &= (fills > least) & (spread > 0)
        self._skewed = np.flatnonzero(is_skewed)
        self._heights = (fills - least)[self._skewed]
        self._variations = np.minimum(spread[self._skewed] / self._heights, MOST_VARIATION)

        room = np.minimum(self._centre - least, most - self._centre)
        near = np.flatnonzero(np.isfinite(room) & ~columns.states[gaps.column] & ~is_skewed)
        shifted, spread[near] = beside_limit(room[near], spread[near])
        inwards = np.where(room == self._centre - least, 1, -1)[near]
        self._centre[near] += (shifted - room[near]) * inwards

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

    def _split_off_bursts(
        self, transform: Transform, bursts: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The centre and deviation of the `wet` cells' bursts, before they are cut off at 0.

        A fill that is small beside a burst stands for a chance of one, and not for drizzle. It is
        moved from the centre into the bursts, so that a draw can be dry for days.
        """
        wet, series = self.wet, transform.gaps.series[self.wet]
        deviation, mean, height = bursts / transform.gain[series]
        wetness = _wetness(transform.by_column, series, height)
        mean, deviation = mean * wetness, deviation * np.sqrt(wetness)
        # The shift to the mean stands for the bursts, so they are added to the typical value.
        self._centre[wet] -= self._output.shift[wet].clip(0)
        typical = self._centre[wet] - transform.extent()[0][series]
        is_chance = (typical >= 0) & (typical < deviation)
        mean = mean + typical * is_chance
        deviation = np.hypot(deviation, self._spread[wet] * is_chance)
        self._centre[wet] -= typical * is_chance
        self._spread[wet[is_chance]] = 0
        return beside_limit(mean, deviation, stretch=np.inf)

    def latent_shares(self, shares: np.ndarray) -> np.ndarray:
        """The `[cell, scale]` shares of variance that the noise needs, for draws to have `shares`.

        A log-normal is less correlated than the normal that it is made from.
        """
        variances = self._variations[:, None] ** 2 + 1e-12
        slower = shares[self._skewed, ::-1].cumsum(axis=1)
        slower = np.log1p(slower * variances) / np.log1p(variances)
        shares = shares.copy()
        shares[self._skewed] = np.diff(slower, prepend=0)[:, ::-1]
        return shares

    def draws(self, noise: np.ndarray, wet_noise: np.ndarray) -> np.ndarray:
        """`[cell, draw]`, from noise of unit variance for all the cells, and for the `wet`."""
        draws = noise * self._spread[:, None]
        log_spread = np.sqrt(np.log1p(self._variations**2))[:, None]
        growth = np.expm1(log_spread * noise[self._skewed] - log_spread**2 / 2)
        draws[self._skewed] = self._heights[:, None] * growth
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
