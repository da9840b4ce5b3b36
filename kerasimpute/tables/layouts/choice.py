"""Which layout a source has."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from kerasimpute.errors import Message, Setting
from kerasimpute.tables.layouts import changes
from kerasimpute.tables.layouts.form import find_form
from kerasimpute.tables.layouts.long import LongTable
from kerasimpute.tables.layouts.tags import NotLong
from kerasimpute.tables.options import ReadOptions
from kerasimpute.tables.source import Source
from kerasimpute.tables.table import Table, WideTable


def table_of(
    source: Source, options: ReadOptions, model_columns: Sequence[str], model_step: str | None
) -> Table:
    """With a model's columns and step, the panel has just those, and another step is refused."""
    options = replace(options, **source.settings)
    if form := find_form(source, options, model_columns):
        with suppress(NotLong):
            return LongTable(source, form, options, model_columns, model_step)
    table = WideTable(source, options, model_columns, model_step)
    if len(table.panel.series) > 1 and len(table.panel.columns) == 1 and not model_columns:
        form = find_form(source, replace(options, series=None), ())
        if form and source.names[form.tags[0]] == options.series:
            said = "the series are taken as one quantity; if they are several, leave out "
            _remark(table, Message(said, Setting("series", options.series)))
    logs = changes.stated_logs(options, table.panel.columns)
    notes = []
    matters = logs is None and (table.added.size or options.resample)
    if matters and all(map(changes.logs_changes, table.signals(changes.JUDGED_ROWS))):
        logs, notes = table.panel.columns, [changes.note_on(table.panel.columns)]
    if not logs:
        table.grid.check_share()
        return table
    if table.grid.frequency and not options.step:  # no pattern of rows is to be made of its pauses
        options = replace(options, step=table.grid.frequency.step.typed())
        table = WideTable(source, options, model_columns, model_step)
    _remark(table, *notes)
    return changes.HeldTable(table, logs)


def _remark(table: Table, *notes: Message) -> None:
    table.description = replace(table.description, notes=(*table.description.notes, *notes))
