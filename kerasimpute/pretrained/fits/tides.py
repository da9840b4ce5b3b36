"""The frequencies of the tide, for tables that show it: sea level, estuaries, coastal wells."""

from __future__ import annotations

from itertools import combinations_with_replacement

import numpy as np

# Degrees an hour, as tide tables list them, with the usually larger first.
MAIN_SPEEDS = {
    "M2": 28.9841042,
    "S2": 30.0,
    "N2": 28.4397295,
    "K1": 15.0410686,
    "O1": 13.9430356,
    "K2": 30.0821373,
}
MINOR_SPEEDS = {
    "P1": 14.9589314,
    "Q1": 13.3986609,
    "MU2": 27.9682084,
    "L2": 29.5284789,
    "NU2": 28.5125831,
    "2N2": 27.8953548,
    "LAMBDA2": 29.4556253,
    "T2": 29.9589333,
    "J1": 15.5854433,
    "M1": 14.4966939,
    "OO1": 16.1391017,
    "M3": 43.4761563,
}
CYCLES_A_SECOND = 1 / (360 * 3600)  # in a degree an hour
LUNAR = MAIN_SPEEDS["M2"] * CYCLES_A_SECOND, MAIN_SPEEDS["O1"] * CYCLES_A_SECOND
# Rayleigh's criterion: two waves are told apart once one has gained about a cycle on the other.
LEAST_SEPARATION = 0.8  # cycles over the table's duration


def tidal_frequencies(step: float, duration: float, taken: np.ndarray) -> np.ndarray:
    """Cycles a second of the constituents that can be told from each other and those `taken`."""
    kept = list(taken)
    for frequency in _speeds() * CYCLES_A_SECOND:
        nearest = np.abs(np.subtract(kept, frequency)).min(initial=frequency)
        if frequency * step < 0.5 and nearest * duration > LEAST_SEPARATION:
            kept.append(frequency)
    return np.array(kept[len(taken) :])


def _speeds() -> np.ndarray:
    """The astronomical constituents, then the sums and differences that shallow water makes."""
    m2, s2, n2, _, _, k2 = main = list(MAIN_SPEEDS.values())
    pairs = [one + other for one, other in combinations_with_replacement((m2, s2, n2, k2), 2)]
    overtides = [times * m2 + one for times in (1, 2, 3) for one in main]
    overtides += [times * m2 + pair for times in (0, 1, 2, 3) for pair in pairs[:6]]
    differences = [
        times * m2 + pair - one for times in (0, 1, 2) for pair in pairs[:5] for one in (m2, s2, n2)
    ]
    return np.array([*main, *MINOR_SPEEDS.values(), *overtides, *differences])
