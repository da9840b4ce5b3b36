"""`kerasimpute impute`."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import click

from kerasimpute.core.urls import is_url
from kerasimpute_cli import options


@click.command()
@click.argument("data", type=options.DATA, nargs=-1)
@click.option(
    "-o",
    "--output",
    type=options.PathOrUrl(allow_dash=True, readable=False, path_type=Path),
    metavar="OUT",
    help="The filled file, in DATA's format; a folder for several files; .csv or .parquet for a "
    "database.",
)
@click.option("--into", metavar="TABLE", help="The table to replace, if DATA is a database.")
@click.option(
    "--model",
    type=options.INPUT_FILE,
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
@click.option(
    "--record",
    type=options.OUTPUT_FILE,
    metavar="RUN.json",
    help="Also write what went in, what was guessed and what came out. --config runs it again.",
)
@click.option(
    "--fail-if",
    metavar="CONDITION",
    multiple=True,
    help="Exit with 3, and leave OUT as it was, if this holds: such as 'vs_linear>1', "
    "'temp:coverage<0.8', 'filled>0.2' or 'longest_gap>6h'.",
)
@options.method_option
@options.seed_option
@options.effort_option
@options.fill_settings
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
    help="The Dask cluster to fill on. By default, this machine.",
)
def impute(
    data: tuple[options.Data, ...],
    output: Path | None,
    into: str | None,
    model: Path | None,
    report: Path | None,
    report_series: tuple[str, ...],
    draws: int | None,
    record: Path | None,
    fail_if: tuple[str, ...],
    settings: dict[str, Any],
    stream: bool,
    delay: int | None,
    scheduler: str | None,
) -> None:
    """Fill the gaps in DATA.

    It learns from DATA, unless it is given a --model. DATA is a text, Excel, Parquet or NetCDF
    file. A folder, or several files, are filled as one record. `-` means stdin or stdout.
    DATA may also be a database's URL or a SQLite file, with --table and --into.
    """
    from kerasimpute.api.cluster import cluster
    from kerasimpute.api.config import read_config
    from kerasimpute.api.databases import target_of
    from kerasimpute.api.impute import fill_files
    from kerasimpute.api.settings import as_names
    from kerasimpute_cli.terminal import as_output, new_job

    configured = read_config(settings["config"]) if "config" in settings else {}
    data = data or tuple(
        one if is_url(one) else Path(one) for one in as_names(configured.get("data"))
    )
    if output is None and into is None:
        output, into = configured.get("output"), configured.get("into")
        output = options.STANDARD if output == "-" else output
    if stream:
        data, output = data or (options.STANDARD,), output or options.STANDARD
    if not data or (output is None and into is None):
        raise click.UsageError(
            "name the file to fill and the one to write: impute DATA -o OUT; or for a database, "
            "impute URL --table NAME --into NAME"
        )
    if stream and is_url(data[0]):
        raise click.UsageError("a database does not go with --stream; leave one out")
    _check_combination(several=len(data) > 1 or Path(data[0]).is_dir())
    job = new_job(data, settings, model)
    if stream and output:
        from kerasimpute_cli.live import fill_live

        return fill_live(job, Path(data[0]), output, delay)
    with cluster(scheduler) as mapper:
        fill_files(
            job,
            target_of(job.data, output and as_output(output), into),
            draws=draws or configured.get("draws"),
            report=report or configured.get("report"),
            record=record or configured.get("record"),
            fail_if=fail_if or configured.get("fail_if"),
            report_series=list(report_series),
            mapper=mapper,
        )


def _check_combination(several: bool) -> None:
    """An option that would have no effect is refused, rather than ignored."""
    options.refuse_with_model()
    folder = "a folder as DATA"
    given = options.given() | ({folder} if several else set())
    for option, needed in (("--stream", "--model"), ("--delay", "--stream")):
        if option in given and needed not in given:
            raise click.UsageError(f"{option} needs {needed}")
    for one, others in (
        (
            "--stream",
            {
                "--report",
                "--report-series",
                "--draws",
                "--scheduler",
                "--record",
                "--fail-if",
                "--into",
                folder,
            },
        ),
        ("--scheduler", {"--draws"}),
    ):
        if one in given and (clashes := given & others):
            raise click.UsageError(f"{min(clashes)} does not go with {one}; leave one out")
    if click.get_current_context().params["report"] == options.STANDARD:
        raise click.UsageError("--report needs a file's name, such as report.html")
