"""`kerasimpute impute`."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import click

from kerasimpute.errors import DataError
from kerasimpute_cli import options
from kerasimpute_cli.console import say
from kerasimpute_cli.files import STANDARD, check_outputs, draw_paths, read_data, title_of
from kerasimpute_cli.summary import kinds_of, what_was_read

if TYPE_CHECKING:
    from kerasimpute.core.rules import Rules
    from kerasimpute.tables import ReadOptions


@click.command()
@click.argument("data", type=click.Path(exists=True, allow_dash=True, path_type=Path), nargs=-1)
@click.option(
    "-o",
    "--output",
    type=click.Path(allow_dash=True, readable=False, path_type=Path),
    metavar="OUT",
    help="The filled file, in DATA's format; a folder for several files.",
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
@options.report_series_option
@click.option(
    "--draws",
    type=click.IntRange(1, 1000),
    metavar="N",
    help="Also write N files beside OUT, each with fills that the readings might have been.",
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
    data: tuple[Path, ...],
    output: Path | None,
    model: Path | None,
    report: Path | None,
    report_series: tuple[str, ...],
    draws: int | None,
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

    It learns from DATA, unless it is given a --model. DATA is a text, Excel, Parquet or NetCDF
    file. A folder, or several files, are filled as one record. `-` means stdin or stdout.
    """
    from kerasimpute.api.reading import suits_dask, whole_table_settings
    from kerasimpute.evaluation.series import find_series
    from kerasimpute.methods.loading import load_predictor
    from kerasimpute_cli.jobs import Training, check_fit, fill_file, report_on

    if stream:
        data, output = data or (STANDARD,), output or STANDARD
    if not data or output is None:
        raise click.UsageError("name the file to fill and the one to write: impute DATA -o OUT")
    several = len(data) > 1 or (data[0] != STANDARD and data[0].is_dir())
    _check_combination(several)
    into_folder = several and not reading.resample
    if draws and output == STANDARD:
        raise click.UsageError("--draws writes several files; name one to put them beside, with -o")
    drawn = draw_paths(output, draws or 0)
    check_outputs([*([] if into_folder else [output, *drawn]), report], [*data, model])
    predictor = load_predictor(model) if model else None
    if predictor:
        reading = replace(reading, **predictor.metadata.reading)
    for setting in whole_table_settings(reading) if stream or scheduler else ():
        raise DataError(setting, " needs the whole table in one process; leave it out")
    if scheduler and len(data) > 1:
        raise click.UsageError("--scheduler fills one folder; put the files in one")
    one_folder = several and len(data) == 1 and not (report or draws)
    if (
        predictor
        and one_folder
        and (scheduler or suits_dask(data[0], reading, predictor.metadata.columns))
    ):
        from kerasimpute_cli.folder import fill_folder

        return fill_folder(data[0], output, predictor, rules, reading, scheduler)
    if predictor and stream:
        from kerasimpute_cli.live import fill_live

        return fill_live(data[0], output, predictor, rules, reading, delay)

    table = read_data(data, reading, predictor)
    for path in (output, *drawn):
        check_fit(table, rules, path)
    charted = find_series(table.panel, report_series)
    say(*what_was_read(table.description))
    if predictor:
        say(*kinds_of(predictor, rules))
    training = Training(method, seed, effort)
    predictor = predictor or training.run(table, rules, only_for_gaps=True, together=True)
    fill_file(table, predictor, rules, output, not model, drawn, seed)
    if report:
        report_on(table, predictor, rules, model or training, report, title_of(data), charted)


def _check_combination(several: bool) -> None:
    """An option that would have no effect is refused, rather than ignored."""
    context = click.get_current_context()
    given = options.given()
    folder = "a folder as DATA"
    given |= {folder} if several else set()
    needs = [("--stream", "--model"), ("--delay", "--stream"), ("--report-series", "--report")]
    for option, needed in [*needs, ("--scheduler", folder), ("--scheduler", "--model")]:
        if option in given and needed not in given:
            raise click.UsageError(f"{option} needs {needed}")
    for one, others in (
        ("--model", ("--method", "--effort")),
        ("--stream", ("--report", "--draws", folder)),
        ("--scheduler", ("--report", "--draws")),
    ):
        if one in given and (clashes := given.intersection(others)):
            raise click.UsageError(f"{min(clashes)} does not go with {one}; leave one out")
    if context.params["report"] == STANDARD:
        raise click.UsageError("--report needs a file's name, such as report.html")
