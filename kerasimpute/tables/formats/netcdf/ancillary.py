"""The variables that a run adds beside a filled one: flags, intervals, gap lengths and reasons."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from kerasimpute.tables.formats.netcdf.packing import Packing
from kerasimpute.tables.patches import ADDED_SUFFIXES, FLAG, GAP_LENGTH, LOWER, REASON, UPPER

_LONG_NAMES = {
    FLAG: "whether {} was filled",
    LOWER: "lower end of the prediction interval of {}",
    UPPER: "upper end of the prediction interval of {}",
    GAP_LENGTH: "time steps in the gap of {} that was filled",
    REASON: "why {} was filled or left, and by what",
}
_NO_REASON = "reading"


def added_earlier(data: Any, key: Any) -> list[str]:
    """The suffixes of the variables that an earlier run added beside this one."""
    found = [
        suffix
        for suffix in ADDED_SUFFIXES
        if (one := data.data_vars.get(f"{key}{suffix}")) is not None
        and one.attrs.get("long_name") == _LONG_NAMES[suffix].format(key)
        and {*one.dims} == {*data[key].dims}
    ]
    return found if FLAG in found else []


def encoded(
    own: Any, suffix: str, cells: np.ndarray, reasons: Sequence[str]
) -> tuple[np.ndarray, dict[str, Any]]:
    """The values and CF attributes of a variable to add beside `own`, from a patch's cells."""
    attributes = {"long_name": _LONG_NAMES[suffix].format(own.name)}
    attributes |= {name: own.attrs[name] for name in ("units", "grid_mapping") if name in own.attrs}
    if suffix == GAP_LENGTH:
        return cells, attributes | {"units": "1"}
    if suffix in (LOWER, UPPER):
        return Packing(own).clipped(cells), attributes
    attributes.pop("units", None)
    if suffix == FLAG:
        values, meanings, kind = cells == 1, ["not_filled", "filled"], "i1"
    else:
        # CF allows only these characters in a flag's meaning.
        words = [re.sub(r"[^A-Za-z0-9.+@-]+", "_", text) for text in (_NO_REASON, *reasons)]
        meanings, kind = [*dict.fromkeys(words)], "i4"
        codes = np.array([*map(meanings.index, words)], kind)
        values = codes[np.nan_to_num(cells + 1).astype(int)]
    return values, attributes | {
        "flag_values": np.arange(len(meanings), dtype=kind),
        "flag_meanings": " ".join(meanings),
        "standard_name": "status_flag",
    }


def decoded(added: Any, suffix: str) -> np.ndarray:
    """The cells of an added variable, as they would stand in a table."""
    if suffix != REASON:
        return added.values
    return np.array(["", *added.attrs["flag_meanings"].split()[1:]])[added.values]
