"""`kerasimpute totals`."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import click

from kerasimpute_cli import options


@click.command()
@options.data_argument
@click.option(
    "-o",
    "--output",
    type=click.Path(allow_dash=True, dir_okay=False, readable=False, path_type=Path),
    default="-",
    metavar="OUT",
    help="The .csv or .parquet file to write. By default, CSV goes to stdout.",
)
@click.option(
    "--by",
    type=click.Choice(["day", "week", "month", "year", "all"]),
    default="all",
    show_default=True,
    help="The period. Weeks begin on Monday.",
)
@click.option(
    "--sum",
    "sums",
    metavar="A,B",
    multiple=True,
    help="The columns to sum; a counter's sum is its rise. With no --sum or --mean, all.",
)
@click.option("--mean", "means", metavar="A,B", multiple=True, help="The columns to average.")
@click.option(
    "--interval",
    type=float,
    metavar="SHARE",
    help="The share of true totals that the intervals should cover.  [default: 0.9]",
)
@click.option(
    "--draws", type=int, metavar="N", help="How many draws the intervals come from.  [default: 100]"
)
@click.option("--model", type=options.INPUT_FILE, help="Fill with this model, and learn nothing.")
@options.method_option
@options.seed_option
@options.effort_option
@options.total_settings
def totals(
    data: tuple[options.Data, ...],
    output: Path,
    by: str,
    sums: tuple[str, ...],
    means: tuple[str, ...],
    draws: int | None,
    model: Path | None,
    settings: dict[str, Any],
) -> None:
    """Sum or average DATA by period, gaps filled, with error bars.

    Each row has a series and period, and <column>, <column>_lower, <column>_upper and
    <column>_filled, the share that was filled.
    """
    from kerasimpute.api.totals import total
    from kerasimpute_cli.terminal import as_output, new_job

    options.refuse_with_model()
    total(new_job(data, settings, model), by, sums, means, draws, as_output(output))
