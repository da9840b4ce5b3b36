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
    if options.series and not (options.tag or options.value or options.pooled):
        unnamed = replace(options, series=None)
        form = find_form(source, unnamed, model_columns)
        if form and form.alone and source.names[form.tags[0]] == options.series:
            with suppress(NotLong):  # as series, unlike sensors would be pooled in one column
                form = replace(form, as_series=True)
                long = LongTable(source, form, unnamed, model_columns, model_step)
                said = f"each {options.series} is read as a column; to pool them as one quantity, "
                _remark(long, Message(said, "add ", Setting("tag", "none")))
                return long
    table = WideTable(source, options, model_columns, model_step)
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
