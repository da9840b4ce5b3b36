"""`kerasimpute demo`."""

from __future__ import annotations

import gzip
from pathlib import Path

import click

from kerasimpute_cli import options
from kerasimpute_cli.console import say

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

    It learns from a year of hourly weather at New York's three airports, fills the file's real
    gaps, writes a report, and exports the model to ONNX.
    """
    from kerasimpute.api.impute import fill_files
    from kerasimpute.api.outputs import check_outputs, writing
    from kerasimpute.api.saving import save_predictor
    from kerasimpute.datasets import weather_path
    from kerasimpute_cli.terminal import new_job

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

    say(f"Wrote {data}")
    job = new_job([data], {"time": "time_hour", "series": "origin", "seed": seed, "effort": effort})
    save_predictor(fill_files(job, filled, report=report).model, model)
    say(f"Wrote {model}")
    say(f"Open {report} in a browser, then try your own file: kerasimpute impute DATA -o OUT")
