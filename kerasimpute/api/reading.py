"""Reading a table for the Python interface, and choosing what fills a folder."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from kerasimpute.core.steps import Step
from kerasimpute.errors import DataError, Setting
from kerasimpute.tables import ReadOptions, read_table
from kerasimpute.tables.files import File, data_files
from kerasimpute.tables.formats.registry import FORMATS
from kerasimpute.tables.inference.time.frequency import ticks_in
from kerasimpute.tables.layouts.form import find_form

_FEW_ROWS = 20


def read_frame(
    data: Any, options: ReadOptions, readings: Sequence[str] = (), step: str | None = None
) -> Any:
    """`read_table`, with a warning for what the command line would say in its summary."""
    try:
        table = read_table(data, options, readings, step)
    except DataError as error:
        table, cures = None, error.message.settings
        if step and not (options.step or options.resample):
            if any(setting.name == "step" for setting in cures):
                table = _read_scattered(data, options, readings, step)
            elif (
                Setting("time", "none") in cures
                and getattr(data, "shape", [np.inf])[0] <= _FEW_ROWS
            ):
                table = read_table(data, replace(options, time=("none",)), readings)
        if not table:
            raise
    warn_of_absent(table.description.absent)
    for note in table.description.notes:
        if note.settings:  # what a setting might have to put right never passes in silence
            warnings.warn(str(note), stacklevel=3)
    return table


def _read_scattered(data: Any, options: ReadOptions, readings: Sequence[str], step: str) -> Any:
    """Rows picked from a table at the model's step. None if they have a step of their own."""
    table, learnt = read_table(data, replace(options, step="none"), readings), Step.parse(step)
    jumps = table.grid.survey.jumps / ticks_in(learnt, table.grid.reader.time)
    usual = np.median(jumps) if len(jumps) else 1
    if usual < 0.75 or (len(jumps) >= _FEW_ROWS and np.mean(jumps == usual) > 0.8):
        return None
    with suppress(DataError):  # or they are too far apart for the time between them to be laid out
        return read_table(data, replace(options, step=learnt.typed()), readings, step)
    return table


def warn_of_absent(columns: Sequence[str]) -> None:
    if columns:
        warnings.warn(f"absent columns are estimated and added: {', '.join(columns)}", stacklevel=4)


def suits_dask(folder: Path, options: ReadOptions, model_columns: Sequence[str]) -> bool:
    """Whether this is a folder of plain, wide Parquet files, and Dask is there to fill it."""
    if not (folder.is_dir() and find_spec("dask")) or whole_table_settings(options):
        return False
    first = data_files(folder)[0]
    if first.suffix not in FORMATS["parquet"].suffixes:
        return False
    with suppress(DataError):  # Dask's reader takes a subfolder for a column
        source, unnamed = File(first).read(options), replace(options, series=None)
        return not any(find_form(source, its, model_columns) for its in (options, unnamed))
    return True


def whole_table_settings(options: ReadOptions) -> list[Setting]:
    """Those that are given, and that neither live rows nor Dask's partitions can follow."""
    names = ("tag", "value", "hold", "resample", "others")
    given = {name: getattr(options, name) for name in names}
    return [
        Setting(name)
        for name, its in given.items()
        if its and (name == "others" or its != ("none",))
    ]
