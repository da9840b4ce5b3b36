"""`kerasimpute evaluate`."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

import click

from kerasimpute.methods.registry import DEFAULT_METHOD, METHODS
from kerasimpute_cli import options


@click.command()
@options.data_argument
@click.option(
    "--method",
    "methods",
    type=click.Choice(list(METHODS)),
    multiple=True,
    help="A model to learn; repeat it to compare. 'linear' scores only the simple fills.  "
    f"[default: {DEFAULT_METHOD}, unless there is a --model]",
)
@click.option(
    "--model", type=options.INPUT_FILE, help="A trained model. Score it on data it has not seen."
)
@click.option(
    "--rate",
    type=float,
    metavar="SHARE",
    help="Hide this share of the readings at random, such as 0.2, instead of copying DATA's gaps.",
)
@click.option("--json", "as_json", is_flag=True, help="Print JSON, for scripts.")
@click.option("--report", type=options.OUTPUT_FILE, help="Also write an offline HTML report.")
@options.report_series_option
@click.option(
    "--interval", type=float, metavar="SHARE", help="The interval to check.  [default: 0.9]"
)
@click.option("--max-gap", metavar="LENGTH", help="Score only gaps up to this long: 6 or 3h.")
@options.seed_option
@options.effort_option
@options.column_settings
def evaluate(
    data: tuple[options.Data, ...],
    methods: tuple[str, ...],
    model: Path | None,
    rate: float | None,
    as_json: bool,
    report: Path | None,
    report_series: tuple[str, ...],
    settings: dict[str, Any],
) -> None:
    """Measure how well the gaps in DATA can be filled.

    It hides known readings in gaps shaped like DATA's own, learns without them, fills them, and
    scores the fills beside linear interpolation, the last value and the mean.
    """
    from kerasimpute.api.evaluation import score
    from kerasimpute_cli.terminal import new_job

    scores = score(new_job(data, settings, model), methods, rate, report, list(report_series))
    click.echo(json.dumps(scores.to_dict(), indent=2, allow_nan=False) if as_json else scores)
