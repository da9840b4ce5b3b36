"""`kerasimpute train`."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import click

from kerasimpute_cli import options
from kerasimpute_cli.console import say
from kerasimpute_cli.files import check_outputs, read_data
from kerasimpute_cli.summary import what_was_read

if TYPE_CHECKING:
    from kerasimpute.core.rules import Rules
    from kerasimpute.tables import ReadOptions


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
@options.column_rule_options
@options.reading_options
def train(
    data: tuple[Path, ...],
    output: Path,
    method: str,
    seed: int,
    effort: float,
    rules: Rules,
    reading: ReadOptions,
) -> None:
    """Learn from DATA, and save the model.

    DATA may have gaps, and `-` reads it from stdin. Fill files with `kerasimpute impute --model`.
    """
    from kerasimpute.methods.loading import model_format
    from kerasimpute.methods.registry import BASELINES
    from kerasimpute_cli.jobs import Training, save_model

    if method in BASELINES:
        raise click.UsageError(f"--method {method} has no model to save; give it to `impute`")
    model_format(output)
    check_outputs([output], data)
    table = read_data(data, reading)
    say(*what_was_read(table.description))
    save_model(Training(method, seed, effort).run(table, rules, always_train=True), output)
