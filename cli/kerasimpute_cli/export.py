"""`kerasimpute export`."""

from __future__ import annotations

from pathlib import Path

import click

from kerasimpute_cli import options
from kerasimpute_cli.console import say, step


@click.command()
@click.argument("model", type=options.INPUT_FILE)
@click.option("-o", "--output", type=options.OUTPUT_FILE, required=True, help="The .onnx file.")
def export(model: Path, output: Path) -> None:
    """Turn a .keras MODEL into one .onnx file.

    The file is kept only if onnxruntime gives what Keras gives. MODEL may be one of your own, built
    from kerasimpute's layers.
    """
    import kerasimpute_export
    from kerasimpute.api.outputs import check_outputs
    from kerasimpute.methods.loading import load_keras_model

    if model.suffix != ".keras" or output.suffix != ".onnx":
        raise click.UsageError("export turns a .keras file into an .onnx file; name them so")
    check_outputs([output], [model])
    with step("Exporting"):
        kerasimpute_export.export(load_keras_model(model), output)
    say(f"Wrote {output}, which agrees with {model}.")
