"""A variable's missing data and packing (CF 2.5.1 and 8.1).

xarray ignores the valid range and the default fill value, and neither it nor netCDF4 keeps a value
that is written from landing on a missing code.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from kerasimpute.errors import DataError

# What netCDF puts in cells that were never written. Bytes have too few values to spare one.
_DEFAULT_FILLS = {
    "i2": -(2**15) + 1,
    "u2": 2**16 - 1,
    "i4": -(2**31) + 1,
    "u4": 2**32 - 1,
    "i8": -(2**63) + 2,
    "u8": 2**64 - 2,
    "f4": 9.969209968386869e36,
    "f8": 9.969209968386869e36,
}
_MOST_CODES = 10  # more distinct values than this outside the valid range are not just codes


class Packing:
    """Converts between an xarray variable's cells and readings, whether xarray has decoded it."""

    def __init__(self, variable: Any) -> None:
        self._variable, declared = variable, variable.encoding | variable.attrs
        self._scale = declared.get("scale_factor", np.float32(1))
        self._offset = declared.get("add_offset", np.float32(0))
        self._is_decoded = bool({"scale_factor", "add_offset", "_Unsigned"} & {*variable.encoding})
        self._on_disk = self._type = np.dtype(declared.get("dtype", variable.dtype))
        if str(declared.get("_Unsigned")).lower() == "true" and self._type.kind == "i":
            self._type = np.dtype(f"u{self._type.itemsize}")
        default = _DEFAULT_FILLS.get(self._on_disk.str[1:]) if "dtype" in declared else None
        codes = declared.get("_FillValue", default), declared.get("missing_value")
        self._codes = [code for some in codes for code in self._as_stored(some)]
        ends = declared.get("valid_min"), declared.get("valid_max")
        if np.size(declared.get("valid_range")) == 2:
            ends = tuple(declared["valid_range"])
        self._low, self._high = self._end(ends[0], -np.inf), self._end(ends[1], np.inf)

    def readings(self) -> np.ndarray:
        """The variable's values as floats, with NaN wherever CF calls them missing."""
        cells = self._variable.values
        stored = self._stored(cells) if self._is_decoded else cells
        stored = stored.astype(self._type) if stored.dtype.kind == "i" else stored
        missing = np.isin(stored, self._codes) | np.isnan(stored)
        invalid = ~missing & ((stored < self._low) | (stored > self._high))
        if (count := len(np.unique(stored[invalid]))) > _MOST_CODES and count > len(
            np.unique(stored[~missing & ~invalid])
        ):
            raise DataError(
                f"most values of {self._variable.name} are outside its valid range, so its "
                "valid_range, valid_min or valid_max may be in other units; correct or remove it"
            )
        kind = np.result_type(stored.dtype, np.float32)
        values = np.where(missing | invalid, np.nan, cells if self._is_decoded else stored)
        return values if self._is_decoded else self._unpacked(values.astype(kind))

    def clipped(self, values: np.ndarray) -> np.ndarray:
        """These values, within the valid range."""
        return values.clip(*np.sort(self._unpacked(np.array([self._low, self._high]))))

    def cells(self, fills: np.ndarray) -> np.ndarray:
        """For each fill, the nearest value that the variable can hold and that is not missing."""
        dtype = self._variable.dtype
        if self._is_decoded or dtype.kind != self._on_disk.kind:
            return self.clipped(fills).astype(dtype)
        exact = (fills - self._offset) / self._scale
        is_whole = self._type.kind != "f"
        info: Any = np.iinfo(self._type) if is_whole else np.finfo(self._type)
        low, high = max(self._low, info.min), min(self._high, info.max)
        nearest = (np.rint(exact) if is_whole else exact).clip(low, high).astype(self._type)
        for code in self._codes:
            if (hits := nearest == code).any():
                free = self._free_around(code, low, high)
                nearest[hits] = free[np.abs(exact[hits, None] - free).argmin(axis=1)]
        return nearest.astype(dtype)

    def _free_around(self, code: Any, low: float, high: float) -> np.ndarray:
        """The valid stored values next to a missing code."""
        step = abs(np.spacing(code)) if self._type.kind == "f" else 1
        near = [code.item() + n * step for n in range(-len(self._codes), len(self._codes) + 1)]
        free = [one for one in near if low <= one <= high and one not in self._codes]
        return np.array(free, self._type)

    def _stored(self, values: Any) -> Any:
        exact = (np.asarray(values, float) - self._offset) / self._scale
        return exact if self._type.kind == "f" else np.rint(exact)

    def _unpacked(self, stored: np.ndarray) -> np.ndarray:
        return stored * self._scale + self._offset

    def _as_stored(self, attribute: Any) -> np.ndarray:
        """An attribute's numbers in the variable's own type, less any that it cannot hold."""
        given = np.ravel(attribute)
        if given.dtype.kind not in "fiu":
            return np.empty(0, self._type)
        with np.errstate(invalid="ignore", over="ignore"):
            own = given.astype(self._type)
        wraps = given.dtype.kind == "i" and self._type != self._on_disk  # _Unsigned
        return own if wraps or self._type.kind == "f" else own[own == given]

    def _end(self, attribute: Any, default: float) -> Any:
        """An end of the valid range, as stored. Reanalyses give a packed variable's unpacked."""
        if self._type.kind != "f" and np.asarray(attribute).dtype.kind == "f":
            return self._stored(attribute)
        return next(iter(self._as_stored(attribute)), default)
