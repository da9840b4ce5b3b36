"""`kerasimpute impute --stream`."""

from __future__ import annotations

import sys
from contextlib import ExitStack
from pathlib import Path

import click
import numpy as np

from kerasimpute.core.predictor import Predictor
from kerasimpute.pipeline.filler import Filler
from kerasimpute.pipeline.rules import Rules
from kerasimpute.pipeline.streaming import Stream
from kerasimpute.tables import ReadOptions
from kerasimpute.tables.live import LiveRow, LiveTable
from kerasimpute.tables.patches import context_of
from kerasimpute_cli.console import say
from kerasimpute_cli.files import STANDARD
from kerasimpute_cli.summary import count, what_was_filled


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
    metadata = predictor.metadata
    context = context_of(reading, metadata.columns)
    stream: Stream[LiveRow] = Stream(
        Filler(predictor, rules, metadata.columns, metadata.step, context), delay
    )
    wait = f"a delay of at most {count(stream.delay, 'row')}" if stream.delay else "no delay"
    say(f"Filling rows as they arrive, with {wait}.")
    with ExitStack() as files:
        source = sys.stdin.buffer if data == STANDARD else files.enter_context(data.open("rb"))
        out = sys.stdout.buffer if output == STANDARD else files.enter_context(output.open("wb"))
        table = LiveTable(
            source, out, reading, metadata.columns, metadata.step, rules.flags, bool(rules.interval)
        )

        def write(rows: list[tuple[LiveRow, list[np.ndarray]]]) -> None:
            for row, (values, *ends) in rows:
                lower, upper = ends or (None, None)
                table.write(row, values, lower, upper, stream.filler.limits)

        try:
            for row in table:
                write(stream.push(row, row.values, row.clock, row.series))
        finally:  # after Ctrl-C or a bad row too, so that no row that came in is lost
            write(stream.close())
            say(*(f"  note: {note}" for note in table.notes), *what_was_filled(stream.tally))
