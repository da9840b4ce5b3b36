"""`kerasimpute describe`."""

from __future__ import annotations

import json
from pathlib import Path
from typing import TYPE_CHECKING

import click

from kerasimpute_cli import options
from kerasimpute_cli.spelling import worded

if TYPE_CHECKING:
    from kerasimpute.api.settings import Settings


@click.command()
@options.data_argument
@click.option("--json", "as_json", is_flag=True, help="Print JSON, for scripts.")
@options.column_settings
def describe(data: tuple[Path, ...], as_json: bool, settings: Settings) -> None:
    """Show how DATA is read, and count its gaps.

    It names the time, the step, the series, the readings and the ignored columns. It gives each
    column's kind, and counts its suspect readings and its gaps. Absent rows count as gaps.
    """
    from kerasimpute.api.evaluation import overview
    from kerasimpute_cli.terminal import new_job

    found = overview(new_job(data, settings, quiet=True))
    if as_json:
        click.echo(json.dumps(found.to_dict(worded), indent=2, allow_nan=False))
    else:
        click.echo(found.text(worded))
