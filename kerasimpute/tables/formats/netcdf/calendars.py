"""Time coordinates in CF's units and calendars (4.4), as NumPy's dates."""

from __future__ import annotations

import re
import warnings
from typing import Any

import numpy as np
import pandas as pd

from kerasimpute.errors import DataError
from kerasimpute.tables.formats.netcdf.packing import Packing

_SHORTEST_MONTH = np.timedelta64(28, "D")
_MONTHS = re.compile(r"\s*(month|year)s? since (\d{1,4})-(\d\d?)", re.IGNORECASE)
# Leap seconds move a time by too little to matter to a fill.
_SYNONYMS = {"utc": "standard", "tai": "standard", "360": "360_day"}


def is_dated(variable: Any) -> bool:
    """Whether it holds dates: NumPy's, cftime's, or numbers in units such as `days since 2000`."""
    if variable.dtype == object:
        return any(hasattr(cell, "calendar") for cell in variable.values.flat[:1])
    return variable.dtype.kind == "M" or " since " in str(variable.attrs.get("units"))


class TimeCoordinate:
    """A time coordinate's values, on a scale in which the time between them is true.

    Attributes:
        times: Flattened, with NaT or NaN where they are missing.
        origin: cftime's first date, if the calendar has other days than the real one. `times`
            then start at that date and drift away from the calendar's own; see `own_clock`.
    """

    def __init__(self, variable: Any) -> None:
        self.origin: Any = None
        self.notes: list[str] = []
        values = variable.values.ravel()
        if values.dtype.kind in "Mm":
            self.times = values
        elif is_dated(variable):
            self.times = self._dates(variable)
        elif values.dtype.kind == "f":
            self.times = Packing(variable).readings().ravel()
        elif values.dtype.kind in "iu":
            self.times = values
        else:
            dates = pd.to_datetime(values, errors="coerce", format="ISO8601", utc=True)
            self.times = np.arange(len(values)) if dates.hasnans else dates.values

    def own_clock(self, clock: np.ndarray) -> np.ndarray:
        """`times` in seconds since 1970, moved to the dates that they have in their calendar."""
        distinct, which = np.unique(clock, return_inverse=True)
        elapsed = np.rint(distinct * 1e6).astype("M8[us]") - _real(np.array([self.origin]))
        return _real(self.origin + elapsed.astype(object)).astype(np.int64)[which] / 1e6

    def _dates(self, variable: Any) -> np.ndarray:
        values = variable.values.ravel()
        if values.dtype == object:
            present = pd.notna(values)
        else:
            numbers = Packing(variable).readings().ravel()
            present = ~np.isnan(numbers)
            # Whole numbers stay whole, as a float would round nanoseconds since 1970.
            values = numbers if {"scale_factor", "add_offset"} & {*variable.attrs} else values
        distinct, which = np.unique(values[present], return_inverse=True)
        dates = distinct if distinct.dtype == object else _decoded(distinct, variable, self.notes)
        if dates.dtype == object:
            dates = self._from_calendar(dates)
        times = np.full(len(values), "NaT", dates.dtype)
        times[present] = dates[which]
        return times

    def _from_calendar(self, dates: np.ndarray) -> np.ndarray:
        """cftime's sorted dates as real ones if that keeps their steps, else as time elapsed."""
        real, elapsed = _real(dates), (dates - dates[0]).astype("m8[us]")
        months = real.astype("M8[M]")
        is_monthly = (np.diff(elapsed) >= _SHORTEST_MONTH).all() and (np.diff(months) > 0).all()
        if is_monthly or (real - real[0] == elapsed).all():
            return real
        self.origin = dates[0]
        self.notes.append(
            f"the calendar is {self.origin.calendar}; where a time is shown, it is "
            f"{self.origin} plus the time since, in the real calendar"
        )
        return real[0] + elapsed


def _real(dates: np.ndarray) -> np.ndarray:
    """cftime's dates as NumPy's. A day that its month lacks, such as 30 February, is the last."""
    fields = [(at.year, at.month, at.day, at.hour, at.minute, at.second) for at in dates]
    year, month, day, hour, minute, second = np.array(fields).T
    months = np.datetime64("0000-01") + 12 * year + month - 1
    days = np.minimum(months.astype("M8[D]") + day - 1, (months + 1).astype("M8[D]") - 1)
    seconds = days.astype("M8[s]") + 3600 * hour + 60 * minute + second
    return seconds.astype("M8[us]") + [at.microsecond for at in dates]


def _decoded(numbers: np.ndarray, variable: Any, notes: list[str]) -> np.ndarray:
    import xarray

    units = variable.attrs["units"]
    calendar = str(variable.attrs.get("calendar", "standard")).lower()
    if match := _MONTHS.match(units):
        months = numbers * (12 if match[1].lower() == "year" else 1)
        counts = np.floor(months[:1]) + np.rint(months - months[:1])
        if np.allclose(np.diff(months), np.diff(counts), atol=0.1):  # months differ by a tenth
            notes.append(f"{variable.name} is in {units}, which are read as calendar months")
            origin = np.datetime64(f"{match[2]:0>4}-{match[3]:0>2}")
            return (origin + counts.astype(int)).astype("M8[us]")
    attributes = {"units": units, "calendar": _SYNONYMS.get(calendar, calendar)}
    try:
        with warnings.catch_warnings(action="ignore", category=xarray.SerializationWarning):
            coded = xarray.Dataset({"times": ("row", numbers, attributes)})
            return xarray.decode_cf(coded)["times"].values
    except (ValueError, OverflowError):
        raise DataError(
            f"{variable.name} is in {units!r} with the calendar {calendar!r}, which give no "
            "dates; correct these attributes, or remove the units to read it as plain numbers"
        ) from None
