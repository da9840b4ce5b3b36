"""Deviations that keep within a column's limits, and still average to nothing."""

from __future__ import annotations

from functools import cache
from statistics import NormalDist

import numpy as np

FAR = 4.0  # spreads from the limit, beyond which the cut changes nothing
FAINTEST = -2.0  # the lowest centre, in deviations: about 2% of draws then leave the limit
MOST_STRETCH = 2.5  # times the spread, so that those few draws stay plausible


def beside_limit(
    room: np.ndarray, spread: np.ndarray, stretch: np.ndarray | float = MOST_STRETCH
) -> tuple[np.ndarray, np.ndarray]:
    """The centre and deviation of a normal value that has the mean `room`, and about this
    `spread`, once it is cut off at 0. Cutting off alone would add rain to every dry hour.
    """
    centres, means, ratios = _cut_normal()
    ratio = room / (spread := spread.clip(1e-150))
    mean = np.interp(ratio, ratios, means)
    deviation = spread * np.minimum(ratio.clip(ratios[0]) / mean, stretch)
    centre, far = deviation * np.interp(room / deviation, means, centres), ratio >= FAR
    return np.where(far, room, centre), np.where(far, spread, deviation)


@cache
def _cut_normal() -> tuple[np.ndarray, ...]:
    """Centres of a unit normal cut off at 0, its means, and those over its deviations."""
    centres, normal = np.linspace(FAINTEST, FAR + 1, 141), NormalDist()
    above, density = (np.array([*map(function, centres)]) for function in (normal.cdf, normal.pdf))
    means = centres * above + density
    return centres, means, means / np.sqrt(centres * means + above - means**2)
