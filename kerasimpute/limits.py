"""Which values a column can take, and which of its readings cannot be believed."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

FULL_TURN = 360.0
WILD_RANGES = 50.0


@dataclass(frozen=True)
class Limits:
    """What a fill may be: within `low` and `high`, 0 or 1 if `binary`, degrees if `circular`."""

    low: float = -math.inf
    high: float = math.inf
    binary: bool = False
    circular: bool = False


def infer_limits(column: np.ndarray) -> Limits:
    """The limits that one column's readings show. They are in time order, with NaN in gaps."""
    readings = column[np.isfinite(column) & ~wild_readings(column)]
    if not len(readings):
        return Limits()
    if _wraps(readings):
        return Limits(0.0, FULL_TURN, circular=True)
    levels, counts = np.unique(readings, return_counts=True)
    if levels.tolist() == [0, 1]:
        return Limits(0.0, 1.0, binary=True)
    low = float(levels[0]) if _piles_up(counts) else 0.0 if levels[0] >= 0 else -math.inf
    return Limits(low, float(levels[-1]) if _piles_up(counts[::-1]) else math.inf)


def wild_readings(column: np.ndarray) -> np.ndarray:
    """Which readings of one column lie absurdly far from all the others."""
    readings = column[np.isfinite(column)]
    levels = np.unique(readings)
    if len(levels) < 3:
        return np.zeros(len(column), bool)
    # Distinct values, so that rain is judged beside other rain and not beside its zeros.
    trim = max(1, len(levels) // 100)
    low, high = levels[trim], levels[-1 - trim]
    if low == high:
        usual = np.diff(levels).min() * WILD_RANGES
    else:
        usual = high - low
    wild = (column < low - WILD_RANGES * usual) | (column > high + WILD_RANGES * usual)
    return wild & (wild.sum() <= max(1, len(readings) // 100))


def _piles_up(counts: np.ndarray) -> bool:
    """Whether the first level is far commoner than the next ones, as at a sensor's end stop."""
    return len(counts) > 5 and counts[0] >= max(5, 0.005 * counts.sum(), 3 * counts[1:6].mean())


def _wraps(readings: np.ndarray) -> bool:
    """Whether the readings fill 0 to 360, and cross north rather than sweep back through south."""
    if readings.min() < 0 or readings.max() > FULL_TURN:
        return False
    if readings.min() > 20 or readings.max() < FULL_TURN - 25:
        return False
    jumps = np.abs(np.diff(readings))
    across_north = np.count_nonzero(jumps > 300)
    half_turns = np.count_nonzero((jumps > 150) & (jumps <= 210))
    return across_north > half_turns / 2
