"""`kerasimpute impute`."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import click
from click.core import ParameterSource

from kerasimpute_cli import options
from kerasimpute_cli.console import say
from kerasimpute_cli.files import STANDARD, check_outputs, read_data
from kerasimpute_cli.summary import kinds_of, what_was_read

if TYPE_CHECKING:
    from kerasimpute.pipeline.rules import Rules
    from kerasimpute.tables import ReadOptions


@click.command()
@click.argument(
    "data", type=click.Path(exists=True, allow_dash=True, path_type=Path), required=False
)
@click.option(
    "-o",
    "--output",
    type=click.Path(allow_dash=True, readable=False, path_type=Path),
    metavar="OUT",
    help="The filled file, in DATA's format.",
)
@click.option(
    "--model",
    type=options.MODEL_FILE,
    help="Fill with this .onnx or .keras model, and learn nothing.",
)
@click.option(
    "--report",
    type=options.OUTPUT_FILE,
    help="Also write an HTML page on the gaps, the fills and their error.",
)
@options.method_option
@options.seed_option
@options.effort_option
@options.rule_options
@options.reading_options
@click.option("--stream", is_flag=True, help="Fill rows from stdin as they arrive, with --model.")
@click.option(
    "--delay",
    type=click.IntRange(0),
    metavar="ROWS",
    help="The most later rows that --stream waits for. By default, all that the model looks at.",
)
@click.option(
    "--scheduler",
    metavar="ADDRESS",
    help="The Dask cluster to fill a folder on. By default, this machine.",
)
def impute(
    data: Path | None,
    output: Path | None,
    model: Path | None,
    report: Path | None,
    method: str,
    seed: int,
    effort: float,
    rules: Rules,
    reading: ReadOptions,
    stream: bool,
    delay: int | None,
    scheduler: str | None,
) -> None:
    """Fill the gaps in DATA.

    It first learns from DATA, unless it is given a --model. DATA is a text, Excel or Parquet file,
    or a folder of Parquet files. `-` means stdin or stdout.
    """
    from kerasimpute.methods.loading import load_predictor
    from kerasimpute_cli.jobs import Training, check_fit, fill_file, report_on

    if stream:
        data, output = data or STANDARD, output or STANDARD
    if data is None or output is None:
        raise click.UsageError("name the file to fill and the one to write: impute DATA -o OUT")
    is_folder = data != STANDARD and data.is_dir()
    _check_combination(is_folder)
    if not is_folder:
        check_outputs([output, report], [data, model])
    predictor = load_predictor(model) if model else None
    if predictor:
        reading = replace(reading, **predictor.metadata.reading)
    if predictor and is_folder:
        from kerasimpute_cli.folder import fill_folder

        return fill_folder(data, output, predictor, rules, reading, scheduler)
    if predictor and stream:
        from kerasimpute_cli.live import fill_live

        return fill_live(data, output, predictor, rules, reading, delay)

    table = read_data(data, reading, predictor)
    check_fit(table, rules, output)
    say(*what_was_read(table.description))
    if predictor:
        say(*kinds_of(predictor.metadata))
    training = Training(method, seed, effort)
    predictor = predictor or training.run(table, rules, only_for_gaps=True)
    fill_file(table, predictor, rules, output, just_fitted=not model)
    if report:
        title = "stdin" if data == STANDARD else data.name
        report_on(table, predictor, rules, model or training, report, title)


def _check_combination(is_folder: bool) -> None:
    """An option that would have no effect is refused, rather than ignored."""
    context = click.get_current_context()
    given = {
        f"--{name}"
        for name in context.params
        if context.get_parameter_source(name) is ParameterSource.COMMANDLINE
    }
    folder = "a folder as DATA"
    given |= {folder} if is_folder else set()
    needs = {"--stream": "--model", folder: "--model", "--delay": "--stream", "--scheduler": folder}
    for option, needed in needs.items():
        if option in given and needed not in given:
            raise click.UsageError(f"{option} needs {needed}")
    for one, others in (
        ("--model", ("--method", "--effort")),
        ("--stream", ("--report", folder)),
        (folder, ("--report",)),
    ):
        if one in given and (clashes := given.intersection(others)):
            raise click.UsageError(f"{min(clashes)} does not go with {one}; leave one out")
    if context.params["report"] == STANDARD:
        raise click.UsageError("--report needs a file's name, such as report.html")
