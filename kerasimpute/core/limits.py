"""Which values a column can take, and which of its readings are absurd."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import numpy as np

FULL_TURN = 360.0
TURN_IN_TENS = 36.0  # weather reports give the wind's direction in tens of degrees
PERCENT = 100.0
MOST_HUMID = 105.0  # percent; a wet sensor reads a little over 100
SKEWED = 0.3  # a limit squeezes the readings; wind speed has about twice this skewness
ABSURD = 1e5  # times the range of the other readings: no process does this, however often
OUTLIER_RANGES = 50.0  # the same for lone readings; a heavy tail stays well within it
LONE_SHARE = 0.01  # of the readings; more than this are a regime of their own
FEW_LEVELS = 20  # distinct values, below which their range understates what is usual


@dataclass(frozen=True)
class Limits:
    """What a fill may be: within `low` and `high`, 0 or 1 if `binary`, an angle if `circular`.

    An angle's limits are one turn: 0 to 360, -180 to 180, or 0 to 36. Limits that the user `stated`
    always hold. The others were only seen in training, and give way beside readings that pass them.
    """

    low: float = -math.inf
    high: float = math.inf
    binary: bool = False
    circular: bool = False
    stated: bool = False

    @property
    def turn(self) -> float:
        """A full circle in an angle's own units; 0 for any other column."""
        return self.high - self.low if self.circular else 0.0


def infer_limits(column: np.ndarray, angles: bool = True) -> Limits:
    """The limits that one column's readings show. They are in time order, with NaN in gaps."""
    is_valid = np.isfinite(column) & ~outliers(column)
    readings = column[is_valid]
    if not len(readings):
        return Limits()
    if angles:
        angle, rows = angle_limits(readings), np.flatnonzero(is_valid)
        if angle.turn == TURN_IN_TENS or _wraps(readings, angle) or _crosses(rows, readings, angle):
            return angle
    levels, counts = np.unique(readings, return_counts=True)
    if len(levels) == 1:
        return Limits(float(levels[0]), float(levels[0]))
    if levels.tolist() == [0, 1]:
        return Limits(0.0, 1.0, binary=True)
    low = float(levels[0]) if _piles_up(counts) else 0.0 if levels[0] >= 0 else -math.inf
    if _piles_up(counts[::-1]):
        return Limits(low, float(levels[-1]))
    return Limits(low, PERCENT if _is_percentage(readings) else math.inf)


def humidity_limits(column: np.ndarray, shown: Limits) -> Limits:
    """The `shown` limits with a ceiling of 100%, if the readings can be a relative humidity's."""
    readings = column[np.isfinite(column)]
    # The Dutch weather service's RH is rain, which is mostly 0.
    if not len(readings) or np.median(readings) <= 0 or readings.max() > MOST_HUMID:
        return shown
    return replace(shown, high=min(shown.high, max(PERCENT, float(readings.max()))))


def angle_limits(column: np.ndarray) -> Limits:
    """The turn that a column of angles is written in. A stray negative reading does not count."""
    readings = column[np.isfinite(column)]
    is_in_tens = readings.max(initial=0) in (TURN_IN_TENS - 1, TURN_IN_TENS)
    if is_in_tens and not (readings % 1).any() and _wraps(10 * readings, Limits(0, FULL_TURN)):
        return Limits(0.0, TURN_IN_TENS, circular=True)
    signed = np.count_nonzero(column < 0) > np.count_nonzero(column > FULL_TURN / 2)
    low = -FULL_TURN / 2 if signed else 0.0
    return Limits(low, low + FULL_TURN, circular=True)


def wrap(
    angles: np.ndarray,
    low: np.ndarray | float = -FULL_TURN / 2,
    turn: np.ndarray | float = FULL_TURN,
) -> np.ndarray:
    """The same angles, in the turn that starts at `low`."""
    return (angles - low) % turn + low


def shortest_way(changes: np.ndarray, turns: np.ndarray | float) -> np.ndarray:
    """The changes, the short way round wherever `turns` has an angle's `Limits.turn` and not 0."""
    assert np.asarray(turns).dtype != bool, "a mask of the angles does not give their turns"
    if not np.any(turns):
        return changes
    turns = np.asarray(turns, changes.dtype)
    return np.where(turns, wrap(changes, -turns / 2, np.where(turns, turns, 1)), changes)


def skewness(readings: np.ndarray) -> float:
    """Positive where the upper tail is the longer; 0 for a constant."""
    centred = readings - readings.mean()
    squares = centred * centred  # NumPy's power of 3 takes twenty times as long as a product
    cube = squares.mean() ** 1.5
    return float(np.mean(squares * centred) / cube) if cube else 0.0


def outliers(column: np.ndarray) -> np.ndarray:
    """Which readings of one column, with NaN in its gaps, lie outside its `valid_range`."""
    low, high = valid_range(column[np.isfinite(column)])
    return (column < low) | (column > high)


def valid_range(readings: np.ndarray, lone: bool = True) -> tuple[float, float]:
    """The values beyond which a reading is absurd, going by these readings in any order.

    Any number of readings are absurd if they are orders of magnitude beyond the rest. With `lone`,
    so are a few that are merely very far. Leave that out where the readings' order is going to be
    looked at, which can tell a spike from a flood.
    """
    largest = _largest_magnitude(readings)
    readings = readings[np.abs(readings) <= largest]
    if not lone or len(levels := np.unique(readings)) < 3:
        return -largest, largest
    # Distinct values, so that rain is judged beside other rain and not beside its zeros.
    trim = max(1, int(LONE_SHARE * len(levels)))
    low, high = levels[trim], levels[-1 - trim]
    usual = (high - low or np.diff(levels).min()) * max(1, (FEW_LEVELS / len(levels)) ** 2)
    low, high = low - OUTLIER_RANGES * usual, high + OUTLIER_RANGES * usual
    if np.count_nonzero((readings < low) | (readings > high)) > max(1, LONE_SHARE * len(readings)):
        return -largest, largest
    return max(low, -largest), min(high, largest)


def _largest_magnitude(readings: np.ndarray) -> float:
    """A size within the first gap of several orders of magnitude in the readings, or infinity."""
    sizes = np.unique(np.abs(readings))
    if len(sizes) < 2:
        return math.inf
    spans = np.maximum(sizes[:-1] - sizes[0], 1)
    spans[:2] *= 1e3  # one or two values do not show what a usual change is
    thresholds = np.maximum(1e3 * sizes[:-1], ABSURD * spans)
    for last in np.flatnonzero(sizes[1:] > thresholds):
        # Large values that are both the more varied and the more common are the real ones.
        is_varied, is_common = last + 1 >= FEW_LEVELS, np.mean(abs(readings) <= sizes[last]) > 0.5
        if 2 * (last + 1) >= len(sizes) or (is_varied and is_common):
            return float(thresholds[last])
    return math.inf


def _piles_up(counts: np.ndarray) -> bool:
    """Whether the first level is far commoner than the next ones, as at a sensor's end stop."""
    # Five readings and 0.5% rule out chance; three times the next levels rules out a mere mode.
    return len(counts) > 5 and counts[0] >= max(5, 0.005 * counts.sum(), 3 * counts[1:6].mean())


def _is_percentage(readings: np.ndarray) -> bool:
    """Whether the readings are squeezed against 100, as a humidity's are."""
    if readings.min() < 0 or readings.max() > PERCENT:
        return False
    # Were there no ceiling, some of 20 readings so near to it would pass it.
    near = np.count_nonzero(readings > PERCENT - readings.std() / 2)
    return bool(skewness(readings) < -SKEWED and near >= max(20, 0.02 * len(readings)))


def _crosses(rows: np.ndarray, readings: np.ndarray, angle: Limits) -> bool:
    """Whether a track passes from one end of the turn to the other at its usual speed.

    So does a ship's longitude at the date line, though it covers little of the circle.
    """
    moves = np.diff(readings)
    crossing = np.abs(moves) > 300
    if readings.min() < angle.low or readings.max() > angle.high:
        return False
    upper_half = np.count_nonzero(readings > angle.low + FULL_TURN / 2)
    is_stray = min(upper_half, len(readings) - upper_half) <= 3  # no more than a spike
    if is_stray or not 0 < crossing.sum() < len(moves) / 2:
        return False
    # From 0 to 360, a tank that is emptied looks the same, and so does a machine that is off.
    may_be_a_level = np.any(np.abs(readings - FULL_TURN / 2) < 45) or np.sum(readings == 0) > 1
    if angle.low == 0 and may_be_a_level:
        return False
    speeds = np.abs(wrap(moves)) / np.diff(rows)
    return bool(np.median(speeds[crossing]) <= 2 * np.quantile(speeds[~crossing], 0.9))


def _wraps(readings: np.ndarray, angle: Limits) -> bool:
    """Whether the readings fill this turn, and jump across its ends rather than sweep back."""
    if readings.min() < angle.low or readings.max() > angle.high:
        return False
    levels = np.unique(readings)
    # An angle leaves no wider a space at north than elsewhere. A machine that is on or off does.
    spaces, at_north = np.sort(np.diff(levels))[:-1], FULL_TURN - (levels[-1] - levels[0])
    if at_north > 45 or (len(spaces) > 5 and at_north > 3 * spaces[-1]):
        return False
    # 0 also stands for a calm or for "off", so it counts only among the eight compass points.
    degrees = (readings if len(levels) == 8 else readings[readings != 0]) - angle.low
    moves = np.diff(degrees)
    jumps = np.abs(moves)
    across_north = np.count_nonzero(jumps > 300)
    # A tank fills and is emptied, always the same way round.
    one_way = abs(np.sign(moves[jumps > 300]).sum()) == across_north
    steady = abs(np.sign(moves).sum()) > 0.5 * np.count_nonzero(moves)
    if one_way and (across_north >= 6 or (across_north >= 2 and steady)):
        return False
    half_turns = np.count_nonzero((jumps > 150) & (jumps <= 210))
    last_quarter = np.count_nonzero(degrees > 270)
    if last_quarter < max(0.005 * len(degrees), min(len(degrees) / 10, 3)):  # only a few spikes
        return False
    # Light winds turn about at random, but only an angle stays common right up to 360.
    stops_short = np.count_nonzero(degrees >= 340) >= max(0.01 * len(degrees), 10)
    return bool(across_north > half_turns / (20 if stops_short else 2))
