"""Finds a dataset's time, its data variables, and the station of each sample (CF 4, 5 and 9)."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from kerasimpute.core.wording import listed
from kerasimpute.errors import DataError, Setting
from kerasimpute.tables.formats.netcdf.calendars import is_dated
from kerasimpute.tables.formats.netcdf.packing import Packing
from kerasimpute.tables.inference.time.candidate import is_time_name
from kerasimpute.tables.options import ReadOptions, find_columns, split_names

_OTHER_FEATURES = ("point", "profile", "trajectoryprofile")
_IDS = ("timeseries_id", "trajectory_id")
# A variable with one of the first is no quantity, nor is one that another names in the second.
_OWN_MARKS = {"flag_values", "flag_masks", "cf_role", "sample_dimension", "instance_dimension"}
_REFERENCES = ("bounds", "climatology", "coordinates", "ancillary_variables")


def find_time(data: Any, options: ReadOptions) -> Any:
    """The time coordinate, as a DataArray. A bare dimension gives its positions."""
    names = [*dict.fromkeys([*data.dims, *(key for key in data.variables if data[key].ndim)])]
    asked = [name for name in options.time if name != "none"]
    stated = [names[at] for at in find_columns(asked, [*map(str, names)], "time")]
    dims = [dim for dim in data.dims if dim in stated or not stated]
    dated = [key for key in names if is_dated(data[key]) and data[key].size > 1]
    marked = [key for key in names if _is_marked_time(data[key]) and data[key].size > 1]
    # A date that does not run along a dimension called time is a station's first day, say.
    along = [dim for dim in dims if stated or dim == "time"] or dims
    auxiliary = [key for key in dated if {*data[key].dims} & {*along}]
    found = [
        *(key for key in stated if key in data.variables and key not in dims),
        *(dim for dim in dims if dim in dated),
        *(key for key in marked if key in auxiliary),
        *(key for key in auxiliary if is_time_name(str(key))),
        *stated,
        *(dim for dim in dims if is_time_name(str(dim))),
        *marked,
        *(key for key in auxiliary if key in data.coords),
        *(dims if len(dims) == 1 else ()),
    ]
    if not found:
        raise DataError(
            f"none of the dimensions {listed([*map(str, dims)])} is a time; name it with ",
            Setting("time", max(dims, key=data.sizes.get, default=None)),
        )
    return data[found[0]]


def _is_marked_time(variable: Any) -> bool:
    return variable.attrs.get("axis") == "T" or variable.attrs.get("standard_name") == "time"


def element_dimension(data: Any, time: Any, times: np.ndarray) -> Any:
    """The dimension that the time runs along. Any others that it has tell stations apart."""
    stations = {dim for one in _having(data, "cf_role", _IDS) for dim in one.dims}
    times = times.reshape(time.shape)

    def rank(dim: Any) -> tuple:
        steps = np.diff(times, axis=time.dims.index(dim))
        return (
            dim not in stations,
            not (steps[pd.notna(steps)].astype(float) <= 0).any(),
            steps.size,
        )

    return max(reversed(time.dims), key=rank)


def refuse_other_features(data: Any, time: Any, options: ReadOptions) -> None:
    """Raise at a discrete sampling geometry whose samples are not series in time."""
    feature = str(data.attrs.get("featureType", ""))
    levels = [one for one in data.coords.values() if one.ndim > 1 and _is_vertical(one)]
    moving = [one for one in levels if {*time.dims} < {*one.dims}]
    if _having(data, "sample_dimension") and _having(data, "instance_dimension"):
        layout = f"a ragged array of profiles (featureType {feature or 'not given'})"
    elif feature.lower() == "timeseriesprofile" and moving:
        layout = f"a {feature} whose levels ({moving[0].name}) change with time"
    elif feature.lower() in _OTHER_FEATURES and not options.time:
        layout = f"of the featureType {feature}"
    else:
        return
    raise DataError(
        f"the data is {layout}, which is not supported; arrange it as a timeSeries for each "
        "station and level"
    )


def _is_vertical(variable: Any) -> bool:
    return variable.attrs.get("axis") == "Z" or "positive" in variable.attrs


def stations_along(data: Any, dim: Any, options: ReadOptions) -> dict[Any, np.ndarray]:
    """If series share a dimension: each sample's series or null, under the name of the series."""
    key = {str(key): key for key in data.variables}.get(options.series or "")
    if key is not None and key != dim and data[key].dims == (dim,):
        return {key: _ids(data[key])}
    for one in _having(data, "sample_dimension", (dim,)):  # a contiguous ragged array
        counts = np.nan_to_num(Packing(one).readings()).astype(int)
        if (counts < 0).any() or counts.sum() > data.sizes[dim]:
            raise DataError(f"the counts in {one.name} do not fit the size of {dim}; correct them")
        ids = station_ids(data, one.dims[0]).repeat(counts)
        return {one.dims[0]: np.append(ids, np.full(data.sizes[dim] - len(ids), None))}
    for one in _having(data, "instance_dimension"):  # an indexed ragged array
        if one.dims == (dim,):
            stations, index = one.attrs["instance_dimension"], Packing(one).readings()
            if stations not in data.dims:  # no variable runs along it
                return {stations: _ids(one)}
            return {stations: pd.Series(station_ids(data, stations)).reindex(index).to_numpy()}
    for one in _having(data, "cf_role", _IDS):  # an id on every row
        if one.dims == (dim,):
            return {one.name: _ids(one)}
    return {}


def labels_along(data: Any, dim: Any) -> dict[str, np.ndarray]:
    """The texts and integer coordinates along a dimension, which may name undeclared series."""
    return {
        str(key): _ids(data[key])
        for key, one in data.variables.items()
        if one.dims == (dim,) and key != dim and not is_dated(one)
        if one.dtype.kind in ("OSUiu" if key in data.coords else "OSU")
    }


def station_ids(data: Any, dim: Any) -> np.ndarray:
    """What to call each position along a dimension: its CF id if all differ, or its index."""
    for one in _having(data, "cf_role", _IDS):
        if one.dims == (dim,) and pd.Series(ids := _ids(one)).nunique() == len(ids):
            return ids
    return np.arange(data.sizes[dim]).astype(object)


def _ids(variable: Any) -> np.ndarray:
    values = variable.values
    if values.dtype.kind in "fiu":
        ids = values.astype(object)
        ids[np.isnan(Packing(variable).readings())] = None
        return ids
    texts = (one.decode(errors="replace") if isinstance(one, bytes) else one for one in values)
    return np.array([None if pd.isna(one) is True else str(one) or None for one in texts], object)


def quantities(data: Any, dims: tuple, options: ReadOptions) -> list[Any]:
    """The variables with numbers along these dimensions, other than those that describe others."""
    described = {
        name
        for one in data.variables.values()
        for reference in _REFERENCES
        for name in str((one.encoding | one.attrs).get(reference, "")).split()
    } - {*split_names(options.columns, data.variables)}
    return [
        key
        for key, one in data.data_vars.items()
        if {*dims} <= {*one.dims} and one.dtype.kind in "fiu"
        if key not in described and not _OWN_MARKS & {*one.attrs} and not is_dated(one)
    ]


def _having(data: Any, attribute: str, values: tuple | None = None) -> list[Any]:
    """The variables that have this attribute, with one of these values if any are given."""
    found = (data[key] for key, one in data.variables.items() if attribute in one.attrs)
    return [one for one in found if values is None or one.attrs[attribute] in values]
