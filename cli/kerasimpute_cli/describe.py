"""`kerasimpute describe`."""

from __future__ import annotations

import json
from pathlib import Path
from typing import TYPE_CHECKING

import click

from kerasimpute_cli import options
from kerasimpute_cli.files import read_data
from kerasimpute_cli.spelling import worded

if TYPE_CHECKING:
    from kerasimpute.core.rules import Rules
    from kerasimpute.tables import ReadOptions


@click.command()
@options.data_argument
@click.option("--json", "as_json", is_flag=True, help="Print JSON, for scripts.")
@options.column_rule_options
@options.reading_options
def describe(data: tuple[Path, ...], as_json: bool, rules: Rules, reading: ReadOptions) -> None:
    """Show how DATA is read, and count its gaps.

    It names the time, the step, the series, the readings and the ignored columns. It gives each
    column's kind, and counts its faulty readings and its gaps. Absent rows count as gaps.
    """
    from kerasimpute.evaluation.description import Overview

    overview = Overview.of(read_data(data, reading), rules)
    click.echo(
        json.dumps(overview.to_dict(worded), indent=2, allow_nan=False)
        if as_json
        else overview.text(worded)
    )
