"""`kerasimpute impute` on a folder of Parquet files."""

from __future__ import annotations

import sys
from contextlib import ExitStack
from pathlib import Path

import click

from kerasimpute.api import distributed
from kerasimpute.core.predictor import Predictor
from kerasimpute.core.rules import Rules
from kerasimpute.tables import ReadOptions
from kerasimpute_cli.console import say
from kerasimpute_cli.files import STANDARD
from kerasimpute_cli.spelling import worded
from kerasimpute_cli.summary import what_was_filled


def fill_folder(
    data: Path,
    output: Path,
    predictor: Predictor,
    rules: Rules,
    reading: ReadOptions,
    scheduler: str | None,
) -> None:
    if output == STANDARD:
        raise click.UsageError("a folder is filled into a folder; name one with -o")
    with ExitStack() as stack:
        if scheduler:
            from dask.distributed import Client

            try:
                stack.enter_context(Client(scheduler))
            except (OSError, ValueError) as error:
                raise click.ClickException(
                    f"no Dask scheduler answers at {scheduler}: {error}"
                ) from None
        elif sys.stderr.isatty():
            from dask.diagnostics import ProgressBar

            stack.enter_context(ProgressBar(minimum=1, out=sys.stderr))
        counts, absent = distributed.fill_folder(
            data,
            output,
            predictor,
            rules,
            reading,
            tell=lambda note: say(f"  note: {worded(note)}"),
        )
    if absent:
        say(f"The model's columns that are absent, and were estimated: {', '.join(absent)}.")
    say(*what_was_filled(counts, rules.clean), f"Wrote {output}")
