"""`kerasimpute evaluate`."""

from __future__ import annotations

import json
from pathlib import Path
from typing import TYPE_CHECKING

import click

from kerasimpute.methods.registry import DEFAULT_METHOD, METHODS
from kerasimpute_cli import options
from kerasimpute_cli.console import progress_bar, say
from kerasimpute_cli.files import check_outputs, read_data, title_of
from kerasimpute_cli.spelling import worded
from kerasimpute_cli.summary import what_was_read

if TYPE_CHECKING:
    from kerasimpute.core.rules import Rules
    from kerasimpute.tables import ReadOptions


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
    "--model", type=options.MODEL_FILE, help="A trained model. Score it on data it has not seen."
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
@options.column_rule_options
@options.seed_option
@options.effort_option
@options.reading_options
def evaluate(
    data: tuple[Path, ...],
    methods: tuple[str, ...],
    model: Path | None,
    rate: float | None,
    as_json: bool,
    report: Path | None,
    report_series: tuple[str, ...],
    rules: Rules,
    seed: int,
    effort: float,
    reading: ReadOptions,
) -> None:
    """Measure how well the gaps in DATA can be filled.

    It hides known readings in gaps shaped like DATA's own, learns without them, fills them, and
    scores the fills beside linear interpolation, the last value and the mean.
    """
    from kerasimpute.evaluation.masked import evaluate_panel
    from kerasimpute.evaluation.series import find_series
    from kerasimpute.methods.loading import load_predictor

    if report_series and not report:
        raise click.UsageError("--report-series needs --report")
    check_outputs([report], [*data, model])
    given = load_predictor(model) if model else None
    methods = methods or (() if model else (DEFAULT_METHOD,))
    table = read_data(data, reading, given)
    charted = find_series(table.panel, report_series)
    say(*what_was_read(table.description))
    with progress_bar("Learning") as progress:
        evaluation = evaluate_panel(
            table.panel,
            rules,
            methods=methods,
            model=given,
            rate=rate,
            seed=seed,
            effort=effort,
            progress=progress,
        ).require_cells()
    click.echo(
        json.dumps(evaluation.to_dict(), indent=2, allow_nan=False) if as_json else evaluation
    )
    if report:
        from kerasimpute.evaluation.report import write_report

        settings = {"Model": model.name} if model else {}
        if methods:
            settings |= {"Method": ", ".join(methods), "Effort": f"{effort:g}"}
        settings["Seed"] = str(seed)
        first = next(iter(evaluation.predictors.values()))
        write_report(
            report,
            table,
            first,
            rules,
            evaluation,
            title=title_of(data),
            settings=settings,
            series=charted,
            spell=worded,
        )
        say(f"Wrote {report}")
