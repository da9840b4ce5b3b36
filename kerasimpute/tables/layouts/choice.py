"""Chooses how to read a source: in long form, as a wide table, or as a change-only log."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from kerasimpute.errors import Message, Setting
from kerasimpute.tables.layouts import changes
from kerasimpute.tables.layouts.flagged import added_columns
from kerasimpute.tables.layouts.form import find_form
from kerasimpute.tables.layouts.long import LongTable
from kerasimpute.tables.layouts.tags import NotLong
from kerasimpute.tables.options import ReadOptions
from kerasimpute.tables.source import Source
from kerasimpute.tables.table import Table, WideTable


def table_of(
    source: Source, options: ReadOptions, model_columns: Sequence[str], model_step: str | None
) -> Table:
    """Read a source in the layout that it has.

    With `model_columns`, the panel has just those. A step other than `model_step` is an error.
    """
    options = replace(options, **source.settings)
    if not (added := added_columns(source, options)):
        return _in_layout(source, options, model_columns, model_step)
    options = replace(options, ignore=(*options.ignore, *added), flagged=added)
    table = _in_layout(source, options, model_columns, model_step)
    ignored = {name: why for name, why in table.description.ignored.items() if name not in added}
    table.description = replace(table.description, ignored=ignored, flagged=added)
    return table


def _in_layout(
    source: Source, options: ReadOptions, model_columns: Sequence[str], model_step: str | None
) -> Table:
    notes: tuple[Message, ...] = ()
    if form := find_form(source, options, model_columns):
        try:
            return LongTable(source, form, options, model_columns, model_step)
        except NotLong as reason:
            notes = reason.args
    if options.series and not (options.tag or options.value or options.pooled):
        with suppress(NotLong):
            return _series_as_tags(source, options, model_columns, model_step)
    table = _wide_table(source, options, model_columns, model_step)
    _add_notes(table, *notes)
    return table


def _series_as_tags(
    source: Source, options: ReadOptions, model_columns: Sequence[str], model_step: str | None
) -> Table:
    """Read the `series` column as long form's tag, or raise `NotLong`.

    As series, sensors of different quantities would be pooled and modelled as one column.
    """
    without_series = replace(options, series=None)
    form = find_form(source, without_series, model_columns)
    if not (form and form.alone and source.names[form.tags[0]] == options.series):
        raise NotLong
    form = replace(form, as_series=True)
    table = LongTable(source, form, without_series, model_columns, model_step)
    note = f"each {options.series} is read as a column; to pool them as one quantity, add "
    _add_notes(table, Message(note, Setting("tag", "none")))
    return table


def _wide_table(
    source: Source, options: ReadOptions, model_columns: Sequence[str], model_step: str | None
) -> Table:
    """Read a wide table. Columns that log only changes are held across its absent rows."""
    table = WideTable(source, options, model_columns, model_step)
    logs = changes.stated_logs(options, table.panel.columns)
    notes = []
    must_guess = logs is None and (table.added.size or options.resample)
    if must_guess and all(map(changes.logs_changes, table.signals(changes.JUDGED_ROWS))):
        logs, notes = table.panel.columns, [changes.note_on(table.panel.columns)]
    if not logs:
        table.grid.check_share()
        return table
    if table.grid.frequency and not options.step:
        # Read again with the step stated, or quiet periods would pass for pauses between bursts.
        options = replace(options, step=table.grid.frequency.step.typed())
        table = WideTable(source, options, model_columns, model_step)
    _add_notes(table, *notes)
    return changes.HeldTable(table, logs)


def _add_notes(table: Table, *notes: Message) -> None:
    table.description = replace(table.description, notes=(*table.description.notes, *notes))
