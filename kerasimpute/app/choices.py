"""What the user has chosen so far, and the job that follows from it."""

from __future__ import annotations

import csv
import os
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import astuple, dataclass, field, replace
from pathlib import Path
from typing import Any

from kerasimpute.api.job import Job, job_for
from kerasimpute.api.observer import Observer
from kerasimpute.errors import DataError
from kerasimpute.overrides import exclusion_log

LOG = "exclusions.csv"
CONFIG = "kerasimpute.toml"
OUTPUT_SETTINGS = ("flags", "reasons", "interval")  # they add columns, and change no fill
GAP_SETTINGS = ("max_gap", "edges", "every_blank", "clean")  # they say which cells are filled


@dataclass(frozen=True)
class Exclusion:
    """A line of the exclusion log."""

    column: str
    start: str
    end: str
    reason: str
    series: str = ""


@dataclass(frozen=True)
class Choices:
    """One step of the work. Undoing goes back to the one before.

    Attributes:
        label: What this step changed.
        kept: The runs of suspect readings that were looked at and are to stay, by their ids.
        fills: Whether the table is to be filled, or so far only read.
    """

    label: str = field(default="", compare=False)
    files: tuple[Path, ...] = ()
    drivers: tuple[Path, ...] = ()
    settings: Mapping[str, Any] = field(default_factory=dict)
    exclusions: tuple[Exclusion, ...] = ()
    kept: frozenset[str] = field(default=frozenset(), compare=False)
    fills: bool = False

    def has_same_fills(self, other: Choices) -> bool:
        return self._without(OUTPUT_SETTINGS) == other._without(OUTPUT_SETTINGS)

    def has_same_columns(self, other: Choices) -> bool:
        """Whether a model of one can fill the other."""
        ours, theirs = (one._without(OUTPUT_SETTINGS + GAP_SETTINGS) for one in (self, other))
        return replace(ours, exclusions=()) == replace(theirs, exclusions=())

    def _without(self, names: tuple[str, ...]) -> Choices:
        settings = {name: value for name, value in self.settings.items() if name not in names}
        return replace(self, settings=settings)

    def job(self, folder: Path, observer: Observer) -> Job:
        """The job, with its files side by side in `folder` as the command line will want them."""
        for path in (*self.files, *self.drivers):
            os.link(path, folder / path.name)
        with (folder / LOG).open("w", encoding="utf-8", newline="") as file:
            log = csv.writer(file, quoting=csv.QUOTE_ALL)
            log.writerow(exclusion_log.FIELDS)
            log.writerows(map(_as_text, astuple(one)) for one in self.exclusions)
        settings = dict(self.settings)
        if self.drivers:
            settings["others"] = [folder / path.name for path in self.drivers]
        if self.exclusions:
            settings["exclude"] = folder / LOG
        job = job_for([folder / path.name for path in self.files], None, settings, observer)
        table = job.table
        with suppress(DataError):
            table.check_highlight()
            job.settings.highlight = True
        return job


def _as_text(cell: str) -> str:
    """A leading space keeps a spreadsheet from running a formula. The log's reader strips it."""
    return f" {cell}" if cell.startswith(("=", "+", "-", "@")) else cell
