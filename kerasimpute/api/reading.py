"""Reading a table for a job."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from kerasimpute.api.settings import Settings, as_names
from kerasimpute.core.steps import Step
from kerasimpute.errors import DataError, Setting
from kerasimpute.tables import ReadOptions, read_table
from kerasimpute.tables.database.address import TableAddress
from kerasimpute.tables.inference.time.frequency import ticks_in
from kerasimpute.tables.memory import is_dask
from kerasimpute.tables.opening import paths_in

_WHOLE_TABLE_SETTINGS = (
    *("tag", "value", "hold", "resample", "others", "add_rows", "start", "end"),
    *("exclude", "reject", "fill", "holidays", "reasons", "previous", "highlight"),
    *("table", "query"),
)
_FEW_ROWS = 20  # too few to show a time step of their own


def read_data(
    data: Any, options: ReadOptions, readings: Sequence[str] = (), step: str | None = None
) -> Any:
    """`read_table`, which for a model also takes a frame's rows as scikit-learn picks them."""
    try:
        return read_table(data, options, readings, step)
    except DataError as error:
        table, cures = None, error.message.settings
        if step and not (options.step or options.resample or is_file(data) or is_dask(data)):
            if any(setting.name == "step" for setting in cures):
                table = _read_scattered(data, options, readings, step)
            elif (
                Setting("time", "none") in cures
                and getattr(data, "shape", [np.inf])[0] <= _FEW_ROWS
            ):
                table = read_table(data, replace(options, time=("none",)), readings)
        if not table:
            raise
        return table


def is_file(data: Any) -> bool:
    """Whether it is a path, a list of paths, an open stream, or in a database."""
    return bool(paths_in(data)) or isinstance(data, TableAddress) or hasattr(data, "readinto")


def _read_scattered(data: Any, options: ReadOptions, readings: Sequence[str], step: str) -> Any:
    """Rows picked from a table at the model's step. None if they have a step of their own."""
    table, learnt = read_table(data, replace(options, step="none"), readings), Step.parse(step)
    jumps = table.grid.survey.jumps / ticks_in(learnt, table.grid.reader.time)
    usual = np.median(jumps) if len(jumps) else 1
    # Finer than the model's step, or regular at another: then they are no sample of such a table.
    if usual < 0.75 or (len(jumps) >= _FEW_ROWS and np.mean(jumps == usual) > 0.8):
        return None
    with suppress(DataError):  # or they are too far apart for the time between them to be laid out
        return read_table(data, replace(options, step=learnt.typed()), readings, step)
    return table


def refuse_whole_table_settings(settings: Settings) -> None:
    """Live rows cannot follow the settings that rearrange a table, or that look across it."""
    for name in _WHOLE_TABLE_SETTINGS:
        given = getattr(settings, name)
        is_empty = isinstance(given, list | tuple | dict) and not given
        is_off = given is None or given is False or is_empty
        if not is_off and (name not in ("tag", "hold", "holidays") or as_names(given) != ("none",)):
            raise DataError(Setting(name), " needs a whole table, and not live rows; leave it out")
