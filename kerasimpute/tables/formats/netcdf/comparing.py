"""Checks that a filled NetCDF file has all that its input had."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from kerasimpute.tables.source import Altered


@dataclass
class Changes:
    """What was changed on purpose, by group and variable. A group's own name is empty."""

    cells: dict[tuple[str, str], np.ndarray] = field(default_factory=dict)
    attributes: dict[tuple[str, str], dict[str, Any]] = field(default_factory=dict)


def compare(given: Any, written: Any, changes: Changes) -> None:
    """Raise `Altered` if a group of netCDF4's, or one below it, has any other change."""
    _compare_attributes(given, written, changes.attributes.get((given.path, ""), {}))
    sizes = [{name: len(dim) for name, dim in one.dimensions.items()} for one in (given, written)]
    if sizes[0] != sizes[1] or given.groups.keys() != written.groups.keys():
        raise Altered.at(f"the dimensions or groups of {given.path}")
    for name, old in given.variables.items():
        new, place = written.variables.get(name), (given.path, name)
        if new is None or (old.dtype, old.dimensions) != (new.dtype, new.dimensions):
            raise Altered.at(f"the variable {name}")
        _compare_attributes(old, new, changes.attributes.get(place, {}))
        differs = _differences(_stored(old), _stored(new)) & ~changes.cells.get(place, np.False_)
        if differs.any():
            raise Altered.at(f"{name}{np.argwhere(differs)[0].tolist()}")
    for name, group in given.groups.items():
        compare(group, written.groups[name], changes)


def _compare_attributes(given: Any, written: Any, changed: dict[str, Any]) -> None:
    expected, found = given.__dict__ | changed, written.__dict__
    for name in expected | found:
        if name not in expected or name not in found or not _same(expected[name], found[name]):
            raise Altered.at(f"the attribute {name} of {given.name}")


def _stored(variable: Any) -> np.ndarray:
    variable.set_auto_maskandscale(False)
    variable.set_auto_chartostring(False)
    return np.asarray(variable[...], object if variable.dtype is str else None)


def _differences(old: np.ndarray, new: np.ndarray) -> np.ndarray:
    """Which cells differ. Floats are compared by their bits, so that NaN equals itself."""
    if old.dtype.kind == "f":
        return old.view(f"u{old.itemsize}") != new.view(f"u{old.itemsize}")
    if old.dtype.names:
        fields = (_differences(old[name], new[name]) for name in old.dtype.names)
        return np.any([one.reshape(*old.shape, -1).any(axis=-1) for one in fields], axis=0)
    if old.dtype == object:  # strings, and arrays of varying length
        return ~np.vectorize(_same, [bool])(old, new)
    return old != new


def _same(old: Any, new: Any) -> bool:
    old, new = np.asarray(old), np.asarray(new)
    return old.dtype == new.dtype and old.tobytes() == new.tobytes()
