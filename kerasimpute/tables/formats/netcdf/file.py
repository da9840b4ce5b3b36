"""NetCDF files. The fills are written into a copy, so all else in the file is kept."""

from __future__ import annotations

import shutil
import tempfile
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path, PurePosixPath
from typing import Any, BinaryIO

import numpy as np

from kerasimpute.core.wording import listed
from kerasimpute.errors import DataError, MissingDependencyError
from kerasimpute.tables.formats.netcdf import ancillary, geometry
from kerasimpute.tables.formats.netcdf.comparing import Changes, compare
from kerasimpute.tables.formats.netcdf.cubes import CubeSource
from kerasimpute.tables.formats.netcdf.packing import Packing
from kerasimpute.tables.options import ReadOptions
from kerasimpute.tables.source import Opener
from kerasimpute.tables.table import Edits

try:
    import netCDF4
    import xarray
except ImportError:
    raise MissingDependencyError(
        'a NetCDF file needs more packages: pip install "kerasimpute[netcdf]"'
    ) from None


class NetcdfSource(CubeSource):
    """One group of a file, with its cells as they are stored."""

    def __init__(self, opened: Opener, options: ReadOptions) -> None:
        with opened() as file:
            self._path, is_classic = Path(file.name), file.read(3) == b"CDF"
        try:
            if is_classic:
                _refuse_truncated(self._path)
            self._group, data, others = _load(self._path, options)
        except DataError:
            raise
        except (OSError, RuntimeError, ValueError) as error:
            raise DataError(
                f"this NetCDF file is damaged or cut short, or is other HDF5 ({error}); "
                "fetch or export it again"
            ) from None
        super().__init__(data, options)
        self.format = "NetCDF, to which no time steps are added"
        if others:
            self.notes.append(f"only the root group is filled, and not {listed(others)}")

    def patched(self, edits: Edits) -> Any:
        stored = super().patched(edits)
        decoded = xarray.decode_cf(stored, decode_times=False, decode_timedelta=False)
        for key in self._variables:  # xarray would show some missing cells as numbers
            decoded[key] = decoded[key].copy(data=Packing(stored[key]).readings())
        with suppress(ValueError):  # nor has it dates for months, or for every calendar
            return xarray.decode_cf(decoded, decode_timedelta=False).load()
        return decoded.load()

    def write(self, edits: Edits, out: BinaryIO) -> None:
        self._changes = Changes()
        with tempfile.TemporaryDirectory(prefix="kerasimpute-") as folder:
            draft = shutil.copyfile(self._path, Path(folder, "draft.nc"))
            with netCDF4.Dataset(draft, "r+") as file:
                group = file if self._group == "/" else file[self._group]
                counts = []
                for key, suffix, values in self.patches(edits):
                    if suffix:
                        own, reasons = self._data[key], edits.patcher.reasons
                        self._add(
                            group, key, suffix, *ancillary.encoded(own, suffix, values, reasons)
                        )
                    elif count := np.count_nonzero(~np.isnan(values)):
                        self._fill(group[key], values)
                        counts.append(f"{key} {count}")
                # No time stamp, so that the same run gives the same bytes.
                said = f"kerasimpute {version('kerasimpute')}: cells filled: "
                self._append(file, "history", "\n", said + (", ".join(counts) or "none"))
            with draft.open("rb") as written:
                shutil.copyfileobj(written, out)

    def _fill(self, variable: Any, fills: np.ndarray) -> None:
        cells, is_fill = self.filled_cells(variable.name, fills), ~np.isnan(fills)
        self._changes.cells[self._group, variable.name] = is_fill
        # A cell that is written again keeps its bits, unless the netCDF library quantizes it.
        places = np.argwhere(is_fill)
        boxes = [(places.min(axis=0), places.max(axis=0) + 1)]
        if variable.quantization():
            boxes = [(place, place + 1) for place in places]
        for start, stop in boxes:
            # Assignment would round to `least_significant_digit`, even with scaling turned off.
            box = cells[*map(slice, start, stop)]
            variable._put(box.copy(), start, stop - start, [1] * cells.ndim)
        declared = np.asarray(variable.__dict__.get("actual_range"))
        if declared.size == 2 and declared.dtype.kind in "fiu":
            readings = Packing(self._data[variable.name].copy(data=cells)).readings()[is_fill]
            ends = min(declared[0], readings.min()), max(declared[1], readings.max())
            self._set(variable, "actual_range", np.array(ends, declared.dtype))

    def _add(
        self, group: Any, key: str, suffix: str, values: np.ndarray, attributes: dict[str, Any]
    ) -> None:
        own, name = group[key], key + suffix
        if name in group.variables:  # an earlier run's
            self._changes.cells[self._group, name] = np.ones(values.shape, bool)
        else:
            kind = "i1" if values.dtype == bool else values.dtype
            gap = np.nan if values.dtype == float else None
            is_zipped = (own.filters() or {}).get("zlib", False)
            group.createVariable(name, kind, own.dimensions, zlib=is_zipped, fill_value=gap)
            if "coordinates" in own.ncattrs():
                attributes["coordinates"] = own.coordinates
            self._append(own, "ancillary_variables", " ", name)
        for attribute, value in attributes.items():
            self._set(group[name], attribute, value)
        group[name][:] = values

    def _append(self, owner: Any, name: str, separator: str, text: str) -> None:
        earlier = owner.__dict__.get(name, "")
        if isinstance(earlier, list):  # an array of strings
            self._set(owner, name, [*earlier, text])
        else:
            earlier = str(earlier).removesuffix(separator)
            self._set(owner, name, f"{earlier}{separator}{text}" if earlier else text)

    def _set(self, owner: Any, name: str, value: Any) -> None:
        place = (self._group, owner.name) if isinstance(owner, netCDF4.Variable) else ("/", "")
        self._changes.attributes.setdefault(place, {})[name] = value
        owner.setncattr(name, value)

    def verify(self, draft: Path) -> None:
        with netCDF4.Dataset(self._path) as given, netCDF4.Dataset(draft) as written:
            compare(given, written, self._changes)


def _refuse_truncated(path: Path) -> None:
    """netCDF reads zeros past a classic file's end, but pads a writable one to its full size."""
    with tempfile.TemporaryDirectory(prefix="kerasimpute-") as folder:
        copy = shutil.copyfile(path, Path(folder, "copy.nc"))
        netCDF4.Dataset(copy, "r+").close()
        size, full = path.stat().st_size, copy.stat().st_size
    if size < full:
        raise DataError(
            f"this NetCDF file is cut short: it has {size:,} of the {full:,} bytes that its header "
            "declares; fetch or export it again"
        )


def _load(path: Path, options: ReadOptions) -> tuple[str, Any, list[str]]:
    """The path and data of the group to fill, and the paths of other groups with time series."""
    groups = xarray.open_groups(
        path, engine="netcdf4", mask_and_scale=False, decode_times=False, decode_timedelta=False
    )
    try:
        found = {name: _with_inherited(groups, name) for name in groups}
        timed = [name for name, data in found.items() if _has_series(data, options)]
        if len(timed) > 1 and "/" not in timed:
            raise DataError(
                f"the file has time series in several groups ({listed(timed)}), which is not "
                "supported; save each group as a file of its own"
            )
        name = [*timed, *(name for name in found if found[name].data_vars), "/"][0]
        return name, found[name].load(), timed[1:]
    finally:
        for data in groups.values():
            data.close()


def _with_inherited(groups: dict[str, Any], name: str) -> Any:
    """A group with the coordinates and attributes of the groups above it (CF 2.7)."""
    data = groups[name]
    for parent in (groups[str(path)] for path in PurePosixPath(name).parents):
        inherited = {
            key: one.variable
            for key, one in parent.coords.items()
            if key not in data.variables and one.sizes.items() <= data.sizes.items()
        }
        data = data.assign_coords(inherited).assign_attrs(parent.attrs | data.attrs)
    return data


def _has_series(data: Any, options: ReadOptions) -> bool:
    try:
        time = geometry.find_time(data, options)
    except DataError:
        return False
    return time.name in data.variables and bool(geometry.quantities(data, time.dims, options))
