"""`kerasimpute totals`."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import click

from kerasimpute.core.wording import counted
from kerasimpute_cli import options
from kerasimpute_cli.console import progress_bar, say
from kerasimpute_cli.files import STANDARD, check_outputs, read_data, writing
from kerasimpute_cli.summary import what_was_filled, what_was_read

if TYPE_CHECKING:
    from kerasimpute.core.rules import Rules
    from kerasimpute.tables import ReadOptions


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
@click.option("--model", type=options.MODEL_FILE, help="Fill with this model, and learn nothing.")
@options.method_option
@options.seed_option
@options.effort_option
@options.total_rule_options
@options.reading_options
def totals(
    data: tuple[Path, ...],
    output: Path,
    by: str,
    sums: tuple[str, ...],
    means: tuple[str, ...],
    draws: int | None,
    model: Path | None,
    method: str,
    seed: int,
    effort: float,
    rules: Rules,
    reading: ReadOptions,
) -> None:
    """Sum or average DATA by period, gaps filled, with error bars.

    Each row has a series and period, and <column>, <column>_lower, <column>_upper and
    <column>_filled, the share that was filled.
    """
    from kerasimpute.api.totals import plan_totals
    from kerasimpute.methods.loading import load_predictor
    from kerasimpute_cli.jobs import Training

    for option in options.given() & {"--method", "--effort"} if model else ():
        raise click.UsageError(f"{option} does not go with --model; leave one out")
    if output != STANDARD and output.suffix.lower() not in ("", ".csv", ".txt", ".parquet"):
        raise click.UsageError(f"totals are written as .csv or .parquet, not {output.suffix}")
    check_outputs([output], [*data, model])
    predictor = load_predictor(model) if model else None
    table = read_data(data, reading, predictor)
    wanted = plan_totals(table, rules, by, sums, means, draws)
    say(*what_was_read(table.description))
    predictor = predictor or Training(method, seed, effort).run(
        table, rules, only_for_gaps=True, together=True
    )
    with progress_bar("Drawing") as progress:
        frame, counts = wanted.of(
            table.panel, predictor, rules, table.description.series, seed, progress, not model
        )
    with writing(output) as file:
        if output.suffix.lower() == ".parquet":
            frame.to_parquet(file, index=False)
        else:
            frame.to_csv(file, index=False, float_format="%.12g")
    say(*what_was_filled(counts, rules.clean))
    if empty := int(frame.isna().any(axis=1).sum()):
        say(f"Left totals empty in {counted(empty, 'period')}, where a gap was not filled.")
    if output != STANDARD:
        say(f"Wrote {counted(len(frame), 'row')} of totals to {output}")
