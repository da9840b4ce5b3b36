"""`kerasimpute impute --stream`."""

from __future__ import annotations

import sys
from contextlib import ExitStack
from pathlib import Path

import click
import numpy as np

from kerasimpute.api.live import open_stream
from kerasimpute.core.predictor import Predictor
from kerasimpute.core.rules import Rules
from kerasimpute.core.wording import counted
from kerasimpute.tables import ReadOptions
from kerasimpute.tables.formats.text.live import LiveText
from kerasimpute.tables.live import LiveRow
from kerasimpute_cli.console import say
from kerasimpute_cli.files import STANDARD
from kerasimpute_cli.spelling import worded
from kerasimpute_cli.summary import what_was_filled


def fill_live(
    data: Path,
    output: Path,
    predictor: Predictor,
    rules: Rules,
    reading: ReadOptions,
    delay: int | None,
) -> None:
    """Rows are written as they are ready, so the output cannot replace a file atomically."""
    if output != STANDARD and output.is_file() and output.stat().st_size:
        raise click.ClickException(f"--stream will not write over {output}; choose another name")
    metadata, stream = predictor.metadata, open_stream(predictor, rules, reading, delay)
    wait = f"a delay of at most {counted(stream.delay, 'row')}" if stream.delay else "no delay"
    say(f"Filling rows as they arrive, with {wait}.")
    with ExitStack() as files:
        source = sys.stdin.buffer if data == STANDARD else files.enter_context(data.open("rb"))
        out = sys.stdout.buffer if output == STANDARD else files.enter_context(output.open("wb"))
        table = LiveText(
            source, out, reading, metadata.columns, metadata.step, rules.flags, bool(rules.interval)
        )

        def keep(ready: list[tuple[LiveRow, list[np.ndarray]]]) -> None:
            for row, outputs in ready:
                row.outputs = outputs

        try:
            for rows in table:
                for row in rows:
                    keep(stream.push(row, row.values, row.clock, row.series))
                table.flush(stream.filler.limits)
        finally:  # after Ctrl-C or a bad row too, so that no row that came in is lost
            keep(stream.close())
            table.flush(stream.filler.limits)
            notes = table.parser.notes if table.parser else []
            say(
                *(f"  note: {worded(note)}" for note in notes),
                *what_was_filled(stream.counts, rules.clean),
            )
