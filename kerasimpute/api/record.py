"""The record of a run: what went in, what was guessed, and what came out."""

from __future__ import annotations

import hashlib
import json
import os
from collections.abc import Iterable, Sequence
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path
from typing import Any

from kerasimpute.api.checks import Finding
from kerasimpute.api.job import Job
from kerasimpute.api.outputs import Target, path_of, writing
from kerasimpute.api.pinning import given_settings, guessed_settings
from kerasimpute.api.result import Result
from kerasimpute.evaluation.scores import records
from kerasimpute.tables.database.address import TableAddress
from kerasimpute.tables.opening import paths_in


class Record:
    """It is begun before the output is written, which may replace the previous one.

    Args:
        job_settings: The settings of the job that are no `Settings`, such as its output.
    """

    def __init__(self, job: Job, path: Path, **job_settings: Any) -> None:
        self._job, self._path = job, path
        previous = None if job.overrides.is_first_run else job.overrides.previous
        tables = [one for one in (job.data, previous) if isinstance(one, TableAddress)]
        read = [*tables, *job.read_files, *paths_in(previous)]
        data = job.data.database if isinstance(job.data, TableAddress) else paths_in(job.data)
        model = list(map(Path, paths_in(job.model_source)))
        self._fields: dict[str, Any] = {
            "version": version("kerasimpute"),
            "settings": given_settings(job, path.parent, data=data, **job_settings),
            "guesses": guessed_settings(job),
            "inputs": self._digests(one for one in read if one not in model),
            "model": self._digests(model),
        }

    def write(self, result: Result, findings: Sequence[Finding], written: Sequence[Target]) -> None:
        spell, metadata = self._job.observer.spell, result.model.metadata
        counts = [
            {"column": column, "reason": reason, "outcome": outcome.label, "cells": cells}
            for (column, reason, outcome), cells in sorted(result.reasons.counts().items())
        ]
        changes = []
        if len(result.changes):
            changes = records(result.changes.astype({"time": str}).set_index("column"))
        fields = self._fields | {
            "model": {"method": metadata.method, "files": self._fields["model"]},
            "notes": list(map(spell, result.describe().table.notes)),
            "counts": counts,
            "error": {
                "held_out": metadata.held_out and asdict(metadata.held_out),
                "backtest": records(result.backtest),
            },
            "changed_fills": changes,
            "checks": list(map(asdict, findings)),
            "outputs": self._digests(written),
        }
        with writing(self._path) as file:
            file.write(json.dumps(fields, indent=2, ensure_ascii=False).encode() + b"\n")

    def _digests(self, places: Iterable[Any]) -> dict[str, str]:
        """The sha256 of each file by its path from the record, and of each table's rows."""
        found = {}
        for place in places:
            if isinstance(place, TableAddress):
                found[place.label] = place.snapshot.sha256()
            given = path_of(place)
            for path in filter(Path.is_file, [given, *sorted(given.rglob("*"))] if given else []):
                with path.open("rb") as file:
                    name = Path(os.path.relpath(path, self._path.parent)).as_posix()
                    found[name] = hashlib.file_digest(file, "sha256").hexdigest()
        return found
