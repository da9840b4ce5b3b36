"""Offsets from UTC and time zones. Times and offsets are whole microseconds."""

from __future__ import annotations

import math
import re
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import numpy as np
import pandas as pd

from kerasimpute.core.steps import DAY, HOUR, MINUTE
from kerasimpute.errors import DataError

# An abbreviation may mean several zones, but a grid needs only the hour between winter and summer.
_HOURS = {
    **{"Z": 0, "UTC": 0, "GMT": 0, "BST": 1, "WET": 0, "WEST": 1, "CET": 1, "CEST": 2, "MEZ": 1},
    **{"MESZ": 2, "EET": 2, "EEST": 3, "MSK": 3, "IST": 1, "JST": 9, "KST": 9, "AWST": 8},
    **{"ACST": 9.5, "ACDT": 10.5, "AEST": 10, "AEDT": 11, "NZST": 12, "NZDT": 13, "AST": -4},
    **{"ADT": -3, "EST": -5, "EDT": -4, "CST": -6, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8},
    **{"PDT": -7, "AKST": -9, "AKDT": -8, "HST": -10},
}
# One zone for each of the common rules of summer time.
_ZONES = """Europe/Berlin Europe/London Europe/Helsinki America/New_York Australia/Sydney
    Pacific/Auckland America/Santiago Asia/Jerusalem""".split()  # noqa: SIM905
_LATEST = 5e15  # the year 2128; a later time is a mistake, and may overflow `datetime`
OFFSET = r"(?:UTC|GMT)?[-+]\d\d?:?(?:\d\d)?|" + "|".join(_HOURS)


def offset_of(label: str) -> float:
    """`+02:00` or `CEST` as an offset; NaN for anything else."""
    if match := re.fullmatch(r"(?:UTC|GMT)?([-+])(\d\d?):?(\d\d)?", label.strip()):
        return int(f"{match[1]}1") * (int(match[2]) * HOUR + int(match[3] or 0) * MINUTE)
    return _HOURS.get(label.strip(), math.nan) * HOUR


def spell_offset(offset: int) -> str:
    return f"{'-' if offset < 0 else '+'}{abs(offset) // HOUR:02}:{abs(offset) % HOUR // MINUTE:02}"


def to_wall(instants: np.ndarray, zone: str) -> np.ndarray:
    local = pd.DatetimeIndex(instants.view("M8[us]"), tz="UTC").tz_convert(zone)
    return local.tz_localize(None).to_numpy().view(np.int64)


def zone_changing_at(wall: int, skips: bool = False) -> str | None:
    """A zone whose clocks repeat this wall time, or skip it."""
    weekday = (wall // DAY + 3) % 7  # Monday is 0; 1 January 1970 was a Thursday
    if weekday < 4 or wall // HOUR % 24 in range(4, 23) or not 0 < wall < _LATEST:
        return None  # clocks change in the night, from Friday to Sunday
    time = datetime(1970, 1, 1) + timedelta(microseconds=int(wall))
    for zone in map(ZoneInfo, _ZONES):
        first, second = (time.replace(tzinfo=zone, fold=fold).timestamp() for fold in (0, 1))
        if first != second and (first > second) == skips:
            return zone.key
    return None


class Localizer:
    """Finds the UTC offsets of a zone's wall-clock times.

    In the hour that is repeated when summer time ends, the file's order tells the two apart.
    """

    def __init__(self, zone: str, newest_first: bool) -> None:
        try:
            self._zone = ZoneInfo(zone)
        except (ZoneInfoNotFoundError, ValueError, OSError):
            raise DataError(
                f"there is no time zone {zone!r}; name one like Europe/Berlin or UTC"
            ) from None
        self._direction = -1 if newest_first else 1
        self._repeats: dict[tuple[int, int], tuple[int, bool]] = {}

    def offsets(self, wall: np.ndarray, series: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each time's offset, and whether the zone's clocks skipped that time."""
        index = pd.DatetimeIndex(wall.view("M8[us]"))
        earlier, later = np.sort(
            [
                index.tz_localize(self._zone, np.full(len(wall), summer), "NaT").asi8
                for summer in (True, False)
            ],
            axis=0,
        )
        first, second = (earlier, later)[:: self._direction]
        for row in np.flatnonzero(earlier != later):
            night = int(series[row]), int(wall[row] // DAY)
            last, turned = self._repeats.get(night, (wall[row] - self._direction, False))
            turned = turned or (wall[row] - last) * self._direction <= 0
            self._repeats[night] = wall[row], turned
            if turned:
                first[row] = second[row]
        skipped = np.isnat(first.view("M8[us]"))
        return np.where(skipped, 0, wall - first), skipped
