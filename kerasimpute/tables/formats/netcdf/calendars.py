"""Time coordinates in CF's units and calendars (4.4), as NumPy's dates or durations."""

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


def times_of(variable: Any, notes: list[Any]) -> np.ndarray:
    """A time coordinate's values, flattened, with NaT or NaN where they are missing."""
    values = variable.values.ravel()
    if not is_dated(variable):
        if values.dtype.kind == "f":
            return Packing(variable).readings().ravel()
        return values if values.dtype.kind in "miu" else np.arange(len(values))
    if values.dtype.kind == "M":
        return values
    if values.dtype == object:
        present = pd.notna(values)
    else:
        numbers = Packing(variable).readings().ravel()
        present = ~np.isnan(numbers)
        # A float would round nanoseconds since 1970.
        values = numbers if {"scale_factor", "add_offset"} & {*variable.attrs} else values
    distinct, which = np.unique(values[present], return_inverse=True)
    dates = distinct if distinct.dtype == object else _decoded(distinct, variable, notes)
    if dates.dtype == object:
        dates = _from_calendar(dates, notes)
    times = np.full(len(values), "NaT", dates.dtype)
    times[present] = dates[which]
    return times


def _decoded(numbers: np.ndarray, variable: Any, notes: list[Any]) -> np.ndarray:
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


def _from_calendar(dates: np.ndarray, notes: list[Any]) -> np.ndarray:
    """cftime's sorted dates as real ones if that keeps their steps, and else as elapsed time."""
    elapsed = (dates - dates[0]).astype("m8[us]")
    fields = [(at.year, at.month, at.day, at.hour, at.minute, at.second) for at in dates]
    year, month, day, hour, minute, second = np.array(fields).T
    months = np.datetime64("0000-01") + 12 * year + month - 1
    days = np.minimum(months.astype("M8[D]") + day - 1, (months + 1).astype("M8[D]") - 1)
    real = days.astype("M8[s]") + 3600 * hour + 60 * minute + second
    real = real.astype("M8[us]") + [at.microsecond for at in dates]
    is_monthly = (np.diff(elapsed) >= _SHORTEST_MONTH).all() and (np.diff(months) > 0).all()
    if year[0] > 0 and (is_monthly or (real - real[0] == elapsed).all()):
        return real
    notes.append(
        f"the {dates[0].calendar} calendar has other days than the real one, so its times are "
        f"read as the time since {dates[0]}"
    )
    return elapsed
