"""Which days are holidays: a region's, a file's, or those that recur in the table."""

from __future__ import annotations

import os
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from kerasimpute.columns.scales import MAD_TO_DEVIATION
from kerasimpute.errors import DataError, Setting, UsageError
from kerasimpute.methods.holidays.weeks import Weeks

DAY_OFF = 0.5  # a day is off if it is nearer to the weekly day off than to its own weekday
UNUSUAL = 3.0  # robust standard deviations of the strength of ordinary days
WORKING_DAY = 0.5  # the least weight of evidence: on a weekend, a holiday does not show
# Public holidays in most countries. On any other date, one year could be a strike or Easter.
WIDELY_KEPT = ("01-01", "05-01", "12-25", "12-26")


@dataclass(frozen=True)
class Holidays:
    """Dates as `2024-12-25`, or as `12-25` for every year; or a region such as `DE-BY`."""

    names: tuple[str, ...] = ()
    region: str | None = None

    def occasions(self, days: np.ndarray) -> np.ndarray:
        """For days since 1970: a name that a holiday has in every year, or "" for any other day."""
        distinct, which = np.unique(days, return_inverse=True)
        dates = distinct.astype("int64").astype("datetime64[D]").tolist()
        if self.region:
            calendar = _calendar(self.region)
            found = [calendar.get(day, "") for day in dates]
        else:
            names = set(self.names)
            found = [text[5:] * bool(names & {text, text[5:]}) for text in map(str, dates)]
        return np.array(found, object)[which].reshape(days.shape)


NO_HOLIDAYS = Holidays()


def parse_holidays(given: Any) -> Holidays | None:
    """From `none`, a region's code, the path of a file of dates, or a list of dates."""
    if given is None:
        return None
    if not isinstance(given, str | os.PathLike):
        return Holidays(_dates((f"item {at}", str(one)[:10]) for at, one in enumerate(given, 1)))
    if given == "none":
        return NO_HOLIDAYS
    if Path(given).is_file():
        lines = Path(given).read_text("utf-8-sig", errors="replace").splitlines()
        # A name may follow each date, and the first line may be a header.
        rows = [
            (at, line.strip(' "')[:10]) for at, line in enumerate(lines, 1) if line.strip(" ,;")
        ]
        rows = [(at, text) for at, text in rows if text[0] != "#" and (at > 1 or text[0].isdigit())]
        return Holidays(_dates((f"{given}, line {at}", text) for at, text in rows))
    _calendar(str(given))
    return Holidays(region=str(given))


def recurring_dates(weeks: Weeks) -> Holidays:
    """The dates that were a day off in every year in which they fell on a working day."""
    strength, weight = weeks.strengths(by_column=False)
    seen = pd.DataFrame({"strength": strength, "day": weeks.days})[weight >= WORKING_DAY]
    by_day = seen.groupby("day")["strength"].median()
    noise = MAD_TO_DEVIATION * (by_day - by_day.median()).abs().median()
    dates = pd.to_datetime(by_day.index, unit="D").strftime("%m-%d")
    years = (by_day > max(DAY_OFF, UNUSUAL * noise)).groupby(dates).agg(["all", "size"])
    recurs = years["all"] & ((years["size"] > 1) | years.index.isin(WIDELY_KEPT))
    return Holidays(tuple(years.index[recurs]))


def _dates(texts: Iterable[tuple[str, str]]) -> tuple[str, ...]:
    found = []
    for place, text in texts:
        try:
            found.append(str(date.fromisoformat(text)))
        except ValueError:
            raise DataError(f"{place}: {text!r} is no date; write it like 2024-12-25") from None
    return tuple(found)


def _calendar(region: str) -> Any:
    import holidays  # slow to import, and seldom needed

    country, _, subdivision = region.partition("-")
    try:
        return holidays.country_holidays(country.upper(), subdiv=subdivision.upper() or None)
    except (NotImplementedError, TypeError):
        raise UsageError(
            Setting("holidays", region),
            " is neither a file nor a known region; give an ISO 3166 code such as US or DE-BY",
        ) from None
