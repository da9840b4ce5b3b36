"""`kerasimpute demo`."""

from __future__ import annotations

import gzip
from pathlib import Path

import click

from kerasimpute.methods.registry import DEFAULT_METHOD
from kerasimpute_cli import options
from kerasimpute_cli.console import say
from kerasimpute_cli.files import check_outputs, read_data, writing
from kerasimpute_cli.summary import what_was_read

FILES = ("weather.csv", "weather.onnx", "weather-filled.csv", "report.html")


@click.command()
@click.option(
    "-o",
    "--output",
    type=click.Path(file_okay=False, path_type=Path),
    default="kerasimpute-demo",
    show_default=True,
    help="The folder for the data, the model, the filled file and the report.",
)
@options.seed_option
@options.effort_option
def demo(output: Path, seed: int, effort: float) -> None:
    """Do the whole job on an embedded weather file.

    It learns from a year of hourly weather at New York's three airports, exports the model to ONNX,
    fills the file's real gaps with it, and writes a report.
    """
    from kerasimpute.core.rules import Rules
    from kerasimpute.datasets import weather_path
    from kerasimpute.methods.loading import load_predictor
    from kerasimpute.tables import ReadOptions
    from kerasimpute_cli.jobs import Training, fill_file, report_on, save_model

    data, model, filled, report = paths = [output / name for name in FILES]
    weather = gzip.decompress(weather_path().read_bytes())
    if any(path.exists() for path in paths) and not (
        data.is_file() and data.read_bytes() == weather
    ):
        raise click.ClickException(
            f"{output} has files that the demo would overwrite; choose another folder with -o"
        )
    output.mkdir(parents=True, exist_ok=True)
    check_outputs(paths, [])
    with writing(data) as file:
        file.write(weather)

    table = read_data([data], ReadOptions(time=("time_hour",), series="origin"))
    say(f"Wrote {data}", *what_was_read(table.description))
    training, rules = Training(DEFAULT_METHOD, seed, effort), Rules()
    save_model(training.run(table, rules), model)
    predictor = load_predictor(model)
    fill_file(table, predictor, rules, filled, just_fitted=True)
    report_on(table, predictor, rules, training, report, data.name)
    say(f"Open {report} in a browser, then try your own file: kerasimpute impute DATA -o OUT")
