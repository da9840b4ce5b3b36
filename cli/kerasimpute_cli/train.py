"""`kerasimpute train`."""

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
    type=options.OUTPUT_FILE,
    required=True,
    help="The model to write: .onnx, which fills without TensorFlow, or .keras.",
)
@options.method_option
@options.seed_option
@options.effort_option
@options.column_settings
def train(data: tuple[options.Data, ...], output: Path, settings: dict[str, Any]) -> None:
    """Learn from DATA, and save the model.

    DATA may have gaps, and `-` reads it from stdin. Fill files with `kerasimpute impute --model`.
    """
    from kerasimpute.api import saving
    from kerasimpute_cli.terminal import new_job

    saving.train(new_job(data, settings, learns=True), output)
