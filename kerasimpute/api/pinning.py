"""The settings that a run was given and those that it guessed, as values for TOML or JSON."""

from __future__ import annotations

import inspect
import os
from collections.abc import Mapping
from datetime import timedelta
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from kerasimpute.api.config import PATHS
from kerasimpute.api.job import Job
from kerasimpute.api.outputs import Output, check_outputs, path_of, writing
from kerasimpute.api.settings import Settings
from kerasimpute.core.steps import Step
from kerasimpute.tables.database.address import Database, TableAddress
from kerasimpute.tables.inference.cells.roles import Role
from kerasimpute.tables.inference.time.columns import TimeColumns
from kerasimpute.tables.inference.time.parts import Date, Stamp, TimeOfDay


def write_config(job: Job, output: Output) -> None:
    """Write the job's settings with all that was guessed, so that another file is read alike."""
    import tomli_w

    check_outputs([output], job.inputs)
    folder = (path_of(output) or Path("-")).parent
    given, guesses = given_settings(job, folder), guessed_settings(job)
    for name in ("kinds", "ignore", "missing"):  # what was given does not cover every column
        if name in given and name in guesses and type(given[name]) is type(guesses[name]):
            both = guesses[name] | given[name] if name == "kinds" else given[name] + guesses[name]
            given[name] = both if name == "kinds" else list(dict.fromkeys(both))
    with writing(output) as file:
        file.write(tomli_w.dumps(guesses | given).encode())


def given_settings(job: Job, folder: Path, **more: Any) -> dict[str, Any]:
    """Those that are not at their defaults, with paths relative to `folder`."""
    defaults, found = inspect.signature(Settings).parameters, {}
    resolved = {"model": job.model_source, "previous": job.overrides.previous}
    for name, value in (job.settings.keywords() | resolved | more).items():
        default = defaults[name].default if name in defaults else None
        value = _plain(value, folder if name in PATHS else None)
        if value not in (default, None, [], {}) and (name in defaults or value is not False):
            found[name] = value
    if "holidays" in found and not Path(str(job.settings.holidays)).is_file():
        found["holidays"] = _plain(job.settings.holidays, None)
    if "bounds" in found:
        ends = job.rules.bounds.items()
        found["bounds"] = {name: ":".join(map(_end, pair)) for name, pair in ends}
    return found


def guessed_settings(job: Job) -> dict[str, Any]:
    """How the table was read and what its columns are, in settings that would say the same."""
    about, panel = job.table.description, job.panel
    kinds = dict(zip(panel.columns, (str(profile.kind) for profile in panel.profiles), strict=True))
    found: dict[str, Any] = {
        "kinds": {name: kinds[name] for name in about.readings if name not in about.empty},
        "relations": list(map(str, panel.relations)),
    }
    if not job.settings.resample:  # the table at hand is a new one, and not the file
        found = _reading(job) | found
    return {name: value for name, value in found.items() if value not in (None, [], {})}


def _reading(job: Job) -> dict[str, Any]:
    about, reader = job.table.description, job.table.grid.reader
    own = [name for name in about.readings if name not in job.table.panel.context]
    carried = (Role.FLAG, Role.ID, Role.ROW_NUMBER, Role.TEXT, Role.FORMULAS)
    return reader.source.form() | {
        "time": list(about.time) or ["none"],
        "time_format": reader.time and _time_format(reader.time),
        "step": Step.parse(about.step).typed() if about.step and not about.value else None,
        "series": about.series,
        "tag": list(about.tag) or ["none"],
        "value": about.value,
        "hold": list(about.held) or ["none"],
        "columns": [name for name in own if name not in about.absent],
        "ignore": [
            name for name, role in about.ignored.items() if role in carried and not about.value
        ],
        "missing": [f"{name}={code}" for name, codes in about.codes.items() for code in codes],
    }


def _time_format(time: TimeColumns) -> str | None:
    """Only for dates that another file could leave in doubt, such as 01/02/2024."""
    formats = []
    for part in time.parts.values():
        if isinstance(part, Date):
            formats.append(part.format)
        elif isinstance(part, Stamp):
            formats.append(
                part.date.format + part.gap + _clock_format(part.clock) + "%z" * bool(part.zone)
            )
        elif isinstance(part, TimeOfDay):
            formats.append(_clock_format(part))
        else:
            return None
    return " ".join(formats) if formats[0].startswith(("%d", "%m", "%y")) else None


def _clock_format(clock: TimeOfDay) -> str:
    mark = next((one for one in ":." if one in clock.example), "")
    fields = 1 + min(clock.example.count(mark), 2) if mark else len(clock.example) // 2
    text = mark.join(("%H", "%M", "%S")[:fields])
    return text.replace("%H", "%I") + " %p" if clock.example[-1] in "mM" else text


def _plain(value: Any, folder: Path | None) -> Any:
    if isinstance(value, TableAddress):
        return value.name
    if isinstance(value, Database):  # it prints without its password
        return _plain(value.path, folder) if value.path else str(value)
    if isinstance(value, str | os.PathLike):
        is_path = folder is not None and str(value) != "-"
        return Path(os.path.relpath(value, folder)).as_posix() if is_path else str(value)
    if value is None or isinstance(value, bool | int | float):
        return value
    if isinstance(value, np.generic) and not isinstance(value, np.datetime64):
        return value.item()
    if isinstance(value, timedelta):
        return f"{value.total_seconds():f}s"
    if isinstance(value, Mapping):
        return {str(key): _plain(one, None) for key, one in value.items()}
    if isinstance(value, list | tuple | set | pd.Index):
        return [_plain(one, folder) for one in value]
    # A frame or a network in memory cannot be written down.
    is_in_memory = hasattr(value, "shape") or callable(value) or hasattr(value, "metadata")
    return f"<{type(value).__name__} in memory>" if is_in_memory else str(value)


def _end(bound: float | None) -> str:
    return "" if bound is None else repr(float(bound))
