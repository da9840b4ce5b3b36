"""Jobs as the commands start them: `-` is stdin or stdout, and the summary goes to stderr."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

import click

from kerasimpute.api.job import Job, job_for
from kerasimpute.api.observer import Observer
from kerasimpute.api.outputs import Output
from kerasimpute.core.predictor import Progress
from kerasimpute.errors import Message
from kerasimpute.evaluation.summary import Line
from kerasimpute_cli import console
from kerasimpute_cli.options import STANDARD, Data
from kerasimpute_cli.spelling import worded


class Terminal(Observer):
    """A `quiet` one shows progress, but no summary."""

    def __init__(self, quiet: bool = False) -> None:
        self._quiet = quiet

    def step(self, label: str) -> AbstractContextManager[Progress]:
        return console.step(label)

    def tell(self, lines: Iterable[Line]) -> None:
        if not self._quiet:
            console.say(*(line.message for line in lines))

    def spell(self, message: Message) -> str:
        return worded(message)


def new_job(
    data: Sequence[Data],
    settings: dict[str, Any],
    model: Path | None = None,
    quiet: bool = False,
    learns: bool = False,
) -> Job:
    if STANDARD in data and len(data) > 1:
        raise click.UsageError("stdin does not go with other files; leave one out")
    return job_for(
        sys.stdin.buffer if STANDARD in data else data, model, settings, Terminal(quiet), learns
    )


def as_output(path: Path) -> Output:
    return sys.stdout.buffer if path == STANDARD else path
