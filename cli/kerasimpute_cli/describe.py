"""`kerasimpute describe`."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

import click

from kerasimpute_cli import options
from kerasimpute_cli.spelling import worded


@click.command()
@options.data_argument
@click.option("--json", "as_json", is_flag=True, help="Print JSON, for scripts.")
@click.option(
    "--write-config",
    type=click.Path(allow_dash=True, dir_okay=False, readable=False, path_type=Path),
    metavar="JOB.toml",
    help="Write a configuration that pins all that was guessed.",
)
@options.column_settings
def describe(
    data: tuple[options.Data, ...],
    as_json: bool,
    write_config: Path | None,
    settings: dict[str, Any],
) -> None:
    """Show how DATA is read, and count its gaps.

    It names the time, the step, the series, the readings and the ignored columns. It gives each
    column's kind, and counts its suspect readings and its gaps. Absent rows count as gaps.
    """
    from kerasimpute.api.evaluation import overview
    from kerasimpute_cli.terminal import as_output, new_job

    job = new_job(data, settings, quiet=True)
    if write_config:
        from kerasimpute.api import pinning

        pinning.write_config(job, as_output(write_config))
    if write_config == options.STANDARD:
        return
    found = overview(job)
    if as_json:
        click.echo(json.dumps(found.to_dict(worded), indent=2, allow_nan=False))
    else:
        click.echo(found.text(worded))
