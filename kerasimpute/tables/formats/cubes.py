"""xarray's arrays and NetCDF files, filled along their time dimension."""

from __future__ import annotations

import itertools
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import pandas as pd
import pyarrow as pa

from kerasimpute.core.wording import listed
from kerasimpute.errors import DataError, Message, MissingDependencyError, Setting
from kerasimpute.tables.formats.frames import to_arrow
from kerasimpute.tables.inference.time.candidate import is_time_name
from kerasimpute.tables.options import ReadOptions, find_columns, split_names
from kerasimpute.tables.source import ArrowChunk, Opener, Source, chunks_of, own_types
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
        time = _time_dimension(data, options)
        variables = _numeric_variables(data, time)
        series = _series_dimensions(data, variables, time, options)
        self._rows = [*series, time]
        self._variables = {
            key: one.transpose(*self._rows, ...)
            for key, one in variables.items()
            if set(series) <= set(one.dims)
        }
        names, self._owners, parts = [], [], []
        for key, one in self._variables.items():
            labels = (one[dim].values.tolist() for dim in one.dims[len(self._rows) :])
            own = [" ".join(map(str, (key, *at))) for at in itertools.product(*labels)]
            names += own
            self._owners += [(key, at) for at in range(len(own))]
            parts.append(one.values.reshape(-1, data.sizes[time], len(own)))
        # A series with no reading at all, such as the sea on a map of soil, is no gap.
        self._read = np.any([~np.isnan(part).all(axis=(1, 2)) for part in parts], axis=0)
        columns = [
            pa.array(cells)
            for part in parts
            for cells in part[self._read].reshape(-1, part.shape[2]).T
        ]
        stamps, count = data[time].values, int(self._read.sum())
        if stamps.dtype.kind not in "Mmfiu":  # a model's calendar of 360 days, say
            stamps = np.arange(len(stamps))
        columns += [to_arrow(pd.Series(np.tile(stamps, count)))]
        columns += [pa.array(np.flatnonzero(self._read).repeat(len(stamps)))] * bool(series)
        keys = [str(time), " and ".join(map(str, series))][: 1 + bool(series)]
        self.columns = columns
        super().__init__("xarray", names + keys, own_types([cells.type for cells in columns]))
        self.settings = {"time": (keys[0],), "series": [*keys, "none"][1], "tag": ("none",)}
        for setting in ("columns", "ignore"):
            asked = split_names(getattr(options, setting), [*names, *map(str, variables)])
            self.settings[setting] = tuple(
                column for name in asked for column in self._columns_of(name)
            )
        if left := [str(key) for key in variables if key not in self._variables]:
            said = f"{listed(left)} do not run along {keys[1]}, and are left as they are; see "
            self.notes.append(Message(said, Setting("series")))

    def _columns_of(self, name: str) -> list[str]:
        """All of a variable's columns; any other name stands for itself."""
        owners = zip(self.names, self._owners, strict=False)  # the key columns have no owner
        return [column for column, (key, _) in owners if str(key) == name] or [name]

    def chunks(self) -> Iterator[ArrowChunk]:
        return chunks_of(self.columns)

    def patches(self, edits: Edits) -> Iterator[tuple[Any, Any, Any]]:
        """For each output: its name, its source variable, and an array with NaN where unfilled."""
        length, patcher = len(self.columns[0]), edits.patcher
        patch, found = edits.next(length).values[:length], {}
        for output, (reading, suffix) in enumerate(patcher.outputs):
            if reading in self.names:
                key, at = self._owners[self.names.index(reading)]
                if (key, suffix) not in found:
                    found[key, suffix] = np.full(self._variables[key].shape, np.nan)
                times = self._data.sizes[self._rows[-1]]
                cells = found[key, suffix].reshape(len(self._read), times, -1)
                cells[self._read, :, at] = patch[:, output].reshape(-1, times)
        for (key, suffix), cells in found.items():
            array = self._variables[key].copy(data=cells).transpose(*self._data[key].dims)
            if suffix == "_filled":
                array = (array == 1).drop_attrs(deep=False)
            yield f"{key}{suffix}" if suffix else key, key, array

    def patched(self, edits: Edits) -> Any:
        if edits.added.size:
            raise DataError("rows cannot be added to an xarray object; reindex it along its time")
        filled = self._data.copy()
        for name, key, array in self.patches(edits):
            if name == key:
                own = self._data[key]
                array = own.copy(data=np.where(array.isnull(), own, array).astype(own.dtype))
            filled[name] = array
        if self._is_array and len(filled) == 1:
            return next(iter(filled.values())).rename(self._given.name)
        return filled


class NetcdfSource(CubeSource):
    """The fills are written into a copy of the file, so all else in it is kept."""

    def __init__(self, opened: Opener, options: ReadOptions) -> None:
        try:
            import netCDF4
            import xarray
        except ImportError:
            raise MissingDependencyError(
                'a NetCDF file needs more packages: pip install "kerasimpute[netcdf]"'
            ) from None
        self._netcdf = netCDF4
        with opened() as file:
            self._path = file.name
        try:
            data = xarray.load_dataset(self._path, engine="netcdf4", decode_timedelta=False)
        except (OSError, ValueError) as error:
            raise DataError(f"this is no NetCDF file that can be read ({error})") from None
        super().__init__(data, options)
        self.format = "NetCDF, to which no time steps are added"

    def write(self, edits: Edits, out: BinaryIO) -> None:
        with tempfile.TemporaryDirectory(prefix="kerasimpute-") as folder:
            draft = shutil.copyfile(self._path, Path(folder, "draft.nc"))
            with self._netcdf.Dataset(draft, "r+") as file:
                for name, key, array in self.patches(edits):
                    if name == key:
                        _write_fills(file[key], array.values)
                        continue
                    if name in file.variables:
                        raise DataError(
                            f"the file already has a variable {name}; rename or remove it"
                        )
                    kind, gap = ("i1", None) if array.dtype == bool else ("f8", np.nan)
                    new = file.createVariable(name, kind, array.dims, fill_value=gap)
                    new.setncatts({at: array.attrs[at] for at in ("units",) if at in array.attrs})
                    new[:] = array.values
            with draft.open("rb") as written:
                shutil.copyfileobj(written, out)


def _write_fills(variable: Any, fills: np.ndarray) -> None:
    """Pack the fills as the variable is packed, and leave its other cells' bits alone."""
    variable.set_auto_maskandscale(False)
    cells, filled = variable[:], ~np.isnan(fills)
    values = (fills[filled] - getattr(variable, "add_offset", 0)) / getattr(
        variable, "scale_factor", 1
    )
    if cells.dtype.kind in "iu":
        unsigned = getattr(variable, "_Unsigned", "") == "true"
        limits = np.iinfo(f"u{cells.itemsize}" if unsigned else cells.dtype)
        # Stay clear of the ends of the integer range, which NetCDF uses as fill values.
        values = (
            np.rint(values)
            .clip(limits.min + 2 * bool(limits.min), limits.max - 1)
            .astype(limits.dtype)
        )
    cells[filled] = values
    variable[:] = cells


def _numeric_variables(data: Any, time: Any) -> dict[Any, Any]:
    """The variables with numbers along the time, other than CF cell bounds and flags."""
    bounds = {one.attrs.get("bounds", one.encoding.get("bounds")) for one in data.coords.values()}
    variables = {
        key: one
        for key, one in data.data_vars.items()
        if time in one.dims and one.dtype.kind in "fiu" and key not in bounds
        if not {"flag_values", "flag_masks"} & {*one.attrs}
    }
    if not variables:
        raise DataError(f"no variable holds numbers along {time}")
    return variables


def _series_dimensions(
    data: Any, variables: dict[Any, Any], time: Any, options: ReadOptions
) -> list[Any]:
    """The dimensions that tell series apart: those stated, or all if there are many columns."""
    width = sum(one.size for one in variables.values()) / max(data.sizes[time], 1)
    if width > MOST_COLUMNS and not options.series:
        largest = max(variables.values(), key=lambda one: one.size)
        return [dim for dim in largest.dims if dim not in (time, "variable")]
    dims = {str(dim): dim for dim in data.dims}
    stated = [] if options.series in (None, "none") else [options.series]
    return [[*dims.values()][at] for at in find_columns(stated, [*dims], "series")]


def _time_dimension(data: Any, options: ReadOptions) -> Any:
    names = [*map(str, data.dims)]
    found = [[*data.dims][at] for at in find_columns(options.time, names, "time")]
    found += [dim for dim in data.dims if data[dim].dtype.kind == "M" and data.sizes[dim] > 1]
    found += [dim for dim in data.dims if is_time_name(str(dim))] or [*data.dims] * (
        len(names) == 1
    )
    if not found:
        raise DataError(
            f"none of the dimensions {listed(names)} is a time; name it with ",
            Setting("time", max(names, key=lambda name: data.sizes.get(name, 0), default=None)),
        )
    return found[0]
