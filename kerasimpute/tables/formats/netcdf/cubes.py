"""xarray's arrays and datasets, filled along their time."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from kerasimpute.core.outcomes import Outcome
from kerasimpute.core.panel import Panel
from kerasimpute.core.wording import listed
from kerasimpute.errors import DataError, Message, Setting
from kerasimpute.tables.formats.frames import to_arrow
from kerasimpute.tables.formats.netcdf import ancillary, geometry
from kerasimpute.tables.formats.netcdf.calendars import TimeCoordinate
from kerasimpute.tables.formats.netcdf.packing import Packing
from kerasimpute.tables.options import ReadOptions, find_columns, split_names
from kerasimpute.tables.source import ArrowChunk, Source, chunks_of, own_types
from kerasimpute.tables.table import Edits

MOST_COLUMNS = 100  # a wider cube is a map or a fleet, and its places are read as series
_UNNAMED = "values"


class CubeSource(Source):
    """An xarray object as a table. Dimensions besides the time become columns, or series."""

    adds_rows = False

    def __init__(self, data: Any, options: ReadOptions) -> None:
        self._given, self._is_array = data, not hasattr(data, "data_vars")
        name = _UNNAMED if self._is_array and data.name is None else getattr(data, "name", None)
        self._data = data = data.to_dataset(name=name) if self._is_array else data
        time = geometry.find_time(data, options)
        geometry.refuse_other_features(data, time, options)
        self._time = TimeCoordinate(time)
        along = geometry.element_dimension(data, time, self._time.times)
        stations = geometry.stations_along(data, along, options)
        keys = geometry.quantities(data, time.dims, options)
        self._added = {key: ancillary.added_earlier(data, key) for key in keys}
        added = {f"{key}{suffix}" for key in keys for suffix in self._added[key]}
        keys = [key for key in keys if key not in (time.name, *stations, *added)]
        if not keys:
            raise DataError(f"no variable holds numbers along {along}")
        stated = None if options.series in [*map(str, stations)] else options.series
        series = _series_dimensions(data, keys, time, along, stated)
        self._rows = {dim: data.sizes[dim] for dim in (*series, along)}
        self._variables = {
            key: data[key].transpose(*self._rows, ...)
            for key in keys
            if {*series} <= {*data[key].dims}
        }
        readings, row_keys = self._reading_columns(), self._key_columns(time, stations)
        self._used = self._used_rows([cells for _, cells in readings], row_keys)
        # With no series declared, the search for one needs the columns that could name it.
        labels = {} if len(row_keys) > 1 else geometry.labels_along(data, along)
        others = labels | row_keys
        readings += self._added_columns([name for name, _ in readings])
        self.columns = [pa.array(cells[self._used]) for _, cells in readings]
        self.columns += [to_arrow(pd.Series(cells[self._used])) for cells in others.values()]
        names = [*(name for name, _ in readings), *others]
        super().__init__("xarray", names, own_types([cells.type for cells in self.columns]))
        self.labels = {*range(len(readings), len(names))}
        self.notes += self._time.notes
        self.own_calendar = self._time.origin.calendar if self._time.origin else ""
        self._settle(options, [*row_keys], keys)

    def _settle(self, options: ReadOptions, row_keys: list[str], variables: list[Any]) -> None:
        """Turn the options, which name variables and dimensions, into the table's `settings`."""
        for setting in ("start", "end"):
            if getattr(options, setting):
                raise DataError(
                    Setting(setting), " adds no time steps here; reindex the data with xarray"
                )
        for setting in ("resample", "others", "timezone"):  # these need real dates
            if self.own_calendar and getattr(options, setting):
                raise DataError(
                    Setting(setting),
                    f" is not supported in the calendar {self.own_calendar}; convert it first "
                    "with xarray's convert_calendar",
                )
        time, *series = row_keys
        self.settings = {"tag": ("none",)}
        if options.time != ("none",):
            self.settings["time"] = (time,)
        if series:
            self.settings["series"] = ",".join(series)
        for setting in ("columns", "ignore"):
            asked = split_names(getattr(options, setting), [*self.names, *map(str, variables)])
            self.settings[setting] = tuple(
                column for name in asked for column in self._columns_of(name)
            )
        if left := [str(key) for key in variables if key not in self._variables]:
            said = f"{listed(left)} do not run along {series[0]}, and are left as they are; see "
            self.notes.append(Message(said, Setting("series")))

    def _key_columns(self, time: Any, stations: dict[Any, np.ndarray]) -> dict[str, np.ndarray]:
        """Each row's time, and then whatever tells its series."""
        *series, along = self._rows
        times = time.variable.to_base_variable().copy(data=self._time.times.reshape(time.shape))
        times = times.set_dims(self._rows).values.ravel()
        columns, length = {str(time.name): times}, self._rows[along]
        if series:
            places = np.arange(len(times) // length)
            ids = geometry.station_ids(self._data, series[0]) if len(series) == 1 else places
            columns[" and ".join(map(str, series))] = ids.repeat(length)
        return columns | {str(key): np.resize(ids, len(times)) for key, ids in stations.items()}

    def _reading_columns(self) -> list[tuple[str, np.ndarray]]:
        """A column for each position of a variable along the dimensions that are not rows."""
        columns: list[tuple[str, np.ndarray]] = []
        self._owners = []
        for key, one in self._variables.items():
            if not one.size:
                raise DataError(f"{key} has no values")
            labels = (one[dim].values.tolist() for dim in one.dims[len(self._rows) :])
            own = [" ".join(map(str, (key, *at))) for at in itertools.product(*labels)]
            self._owners += [(key, at) for at in range(len(own))]
            columns += zip(own, Packing(one).readings().reshape(-1, len(own)).T, strict=True)
        return columns

    def _added_columns(self, names: list[str]) -> list[tuple[str, np.ndarray]]:
        """What an earlier run added, so that its fills do not pass for readings."""
        columns: list[tuple[str, np.ndarray]] = []
        for key, one in self._variables.items():
            own = [name for name, owner in zip(names, self._owners, strict=True) if owner[0] == key]
            for suffix in self._added[key]:
                cells = ancillary.decoded(self._data[f"{key}{suffix}"].transpose(*one.dims), suffix)
                added = [name + suffix for name in own]
                columns += zip(added, cells.reshape(-1, len(own)).T, strict=True)
        return columns

    def _used_rows(self, cells: list[np.ndarray], labels: dict[str, np.ndarray]) -> np.ndarray:
        """Which rows are in the table: not the padding, nor a place that has no reading at all."""
        is_read = np.any([~np.isnan(column) for column in cells], axis=0)
        if not is_read.any():
            raise DataError(f"there is no reading in {listed([*map(str, self._variables)])}")
        length = [*self._rows.values()][-1]
        used = is_read.reshape(-1, length).any(axis=1).repeat(length)
        for name, column in labels.items():
            if count := np.sum(pd.isna(column) & is_read):
                raise DataError(
                    f"{name} is missing in {count:,} of the samples that have readings; give "
                    "them one, or remove them"
                )
            used &= pd.notna(column)
        return used

    def _columns_of(self, name: str) -> list[str]:
        """All of a variable's columns; any other name stands for itself."""
        owners = zip(self.names, self._owners, strict=False)  # the key columns have no owner
        return [column for column, (key, _) in owners if str(key) == name] or [name]

    def amended(self, panel: Panel) -> Panel:
        """With the calendar's own dates, and with masks such as the land in a map of the sea."""
        if self._time.origin and panel.clock is not None:
            panel = replace(panel, clock=self._time.own_clock(panel.clock[:]))
        if len(panel.series) == 1:
            return panel
        unread = np.logical_and.reduceat(np.isnan(panel.values[:]), panel.edges[:-1])
        if not unread.any():
            return panel
        blanks = unread * np.int8(Outcome.NO_READINGS)
        return replace(panel, blanks=blanks.repeat(np.diff(panel.edges), axis=0))

    def chunks(self) -> Iterator[ArrowChunk]:
        return chunks_of(self.columns)

    def patches(self, edits: Edits) -> Iterator[tuple[Any, str, np.ndarray]]:
        """For each output: its variable, the suffix of its name, and values with NaN for none."""
        length, found = len(self.columns[0]), {}
        patch = edits.next(length).values[:length]
        places = dict(zip(self.names, self._owners, strict=False))
        for output, (reading, suffix) in enumerate(edits.patcher.outputs):
            if reading in places:
                key, at = places[reading]
                if (key, suffix) not in found:
                    found[key, suffix] = np.full(self._variables[key].shape, np.nan)
                found[key, suffix].reshape(len(self._used), -1)[self._used, at] = patch[:, output]
        for (key, suffix), cells in found.items():
            if suffix not in ("", *self._added[key]) and f"{key}{suffix}" in self._data.variables:
                raise DataError(f"there is already a variable {key}{suffix}; rename or remove it")
            axes = self._variables[key].get_axis_num(self._data[key].dims)
            yield key, suffix, cells.transpose(axes)

    def filled_cells(self, key: Any, fills: np.ndarray) -> np.ndarray:
        """A variable's cells with these fills among them, in its own type and packing."""
        cells, is_fill = self._data[key].values.copy(), ~np.isnan(fills)
        cells[is_fill] = Packing(self._data[key]).cells(fills[is_fill])
        return cells

    def patched(self, edits: Edits) -> Any:
        if edits.added.size:
            raise DataError("rows cannot be added to an xarray object; reindex it along its time")
        filled = self._data.copy()
        for key, suffix, values in self.patches(edits):
            own = self._data[key].variable
            if suffix:
                added = ancillary.encoded(self._data[key], suffix, values, edits.patcher.reasons)
                filled[f"{key}{suffix}"] = own.dims, *added
            else:
                filled[key] = own.copy(data=self.filled_cells(key, values))
        if self._is_array and len(filled) == 1:
            return next(iter(filled.values())).rename(self._given.name)
        return filled


def _series_dimensions(
    data: Any, keys: list[Any], time: Any, along: Any, stated: str | None
) -> list[Any]:
    """The dimensions that tell series apart: those stated, or all if there are many columns.

    So do the other dimensions of the time, since each station then has times of its own.
    """
    series = [dim for dim in time.dims if dim != along]
    if not stated and sum(data[key].size for key in keys) > MOST_COLUMNS * time.size:
        largest = max((data[key] for key in keys), key=lambda one: one.size)
        series += [dim for dim in largest.dims if dim not in (along, "variable")]
    elif stated not in (None, "none"):
        dims = [dim for dim in data.dims if dim != along]
        series += [dims[at] for at in find_columns([stated], [*map(str, dims)], "series")]
    return [*dict.fromkeys(series)]
