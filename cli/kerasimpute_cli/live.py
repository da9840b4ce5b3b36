"""`kerasimpute impute --stream`."""

from __future__ import annotations

import sys
from contextlib import ExitStack
from pathlib import Path

import click

from kerasimpute.api.job import Job
from kerasimpute.api.live import open_stream
from kerasimpute.api.reading import refuse_whole_table_settings
from kerasimpute.core.panel import Fills
from kerasimpute.core.wording import counted
from kerasimpute.evaluation.summary import notes_on_reading, what_was_filled
from kerasimpute.tables.formats.text.live import LiveText
from kerasimpute.tables.live import LiveRow
from kerasimpute_cli.console import say
from kerasimpute_cli.options import STANDARD
from kerasimpute_cli.terminal import Terminal


def fill_live(job: Job, data: Path, output: Path, delay: int | None) -> None:
    """Rows are written as they are ready, so the output cannot replace a file atomically."""
    if output != STANDARD and output.is_file() and output.stat().st_size:
        raise click.ClickException(f"--stream will not write over {output}; choose another name")
    predictor, settings = job.model, job.settings
    assert predictor
    refuse_whole_table_settings(settings)
    rules, reading = settings.rules(), settings.read_options(predictor)
    metadata, stream = predictor.metadata, open_stream(predictor, rules, reading, delay)
    wait = f"a delay of at most {counted(stream.delay, 'row')}" if stream.delay else "no delay"
    say(f"Filling rows as they arrive, with {wait}.")
    with ExitStack() as files:
        source = sys.stdin.buffer if data == STANDARD else files.enter_context(data.open("rb"))
        out = sys.stdout.buffer if output == STANDARD else files.enter_context(output.open("wb"))
        table = LiveText(
            source, out, reading, metadata.columns, metadata.step, rules.flags, bool(rules.interval)
        )

        def keep(ready: list[tuple[LiveRow, Fills]]) -> None:
            for row, fills in ready:
                row.fills = fills

        try:
            for rows in table:
                keep(stream.push_many((row, row.values, row.clock, row.series) for row in rows))
                table.flush()
        finally:  # after Ctrl-C or a bad row too, so that no row that came in is lost
            keep(stream.close())
            table.flush()
            notes = table.parser.notes if table.parser else []
            Terminal().tell(
                [*notes_on_reading(notes), *what_was_filled(stream.counts, rules.clean)]
            )
