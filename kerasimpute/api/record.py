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
from kerasimpute.api.outputs import writing
from kerasimpute.api.pinning import given_settings, guessed_settings
from kerasimpute.api.result import Result
from kerasimpute.evaluation.scores import records
from kerasimpute.tables.opening import paths_in


class Record:
    """It is begun before the output is written, which may replace the previous one.

    Args:
        job_settings: The settings of the job that are no `Settings`, such as its output.
    """

    def __init__(self, job: Job, path: Path, **job_settings: Any) -> None:
        self._job, self._path = job, path
        read = [*job.read_files, *filter(os.path.exists, paths_in(job.settings.previous))]
        model = list(map(Path, paths_in(job.model_source)))
        self._fields: dict[str, Any] = {
            "version": version("kerasimpute"),
            "settings": given_settings(job, path.parent, data=paths_in(job.data), **job_settings),
            "guesses": guessed_settings(job),
            "inputs": self._digests(one for one in read if one not in model),
            "model": self._digests(model),
        }

    def write(self, result: Result, findings: Sequence[Finding], written: Sequence[Path]) -> None:
        spell, metadata = self._job.observer.spell, result.model.metadata
        counts = [
            {"column": column, "reason": reason, "outcome": outcome.label, "cells": cells}
            for (column, reason, outcome), cells in sorted(result.reasons.counts().items())
        ]
        changes = result.changes.astype({"time": str}) if len(result.changes) else result.changes
        fields = self._fields | {
            "model": {"method": metadata.method, "files": self._fields["model"]},
            "notes": list(map(spell, result.describe().table.notes)),
            "counts": counts,
            "error": {
                "held_out": metadata.held_out and asdict(metadata.held_out),
                "backtest": records(result.backtest),
            },
            "changed_fills": records(changes.set_index("column")),
            "checks": list(map(asdict, findings)),
            "outputs": self._digests(written),
        }
        with writing(self._path) as file:
            file.write(json.dumps(fields, indent=2, ensure_ascii=False).encode() + b"\n")

    def _digests(self, paths: Iterable[Any]) -> dict[str, str]:
        """The sha256 of each file, a folder's files included, by its path from the record."""
        found = {}
        for given in map(Path, paths):
            for path in filter(Path.is_file, [given, *sorted(given.rglob("*"))]):
                with path.open("rb") as file:
                    name = Path(os.path.relpath(path, self._path.parent)).as_posix()
                    found[name] = hashlib.file_digest(file, "sha256").hexdigest()
        return found
