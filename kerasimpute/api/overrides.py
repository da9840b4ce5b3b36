"""Applies the owner's settings to a job's table: rejected readings, stated and earlier fills."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from kerasimpute.api.settings import Settings, as_names
from kerasimpute.core.panel import Fills, Panel
from kerasimpute.core.rules import Rules
from kerasimpute.evaluation.reasons import GAP
from kerasimpute.overrides.earlier_fills import (
    EarlierFills,
    add_earlier_fills,
    earlier_fills,
    flagged_rows,
)
from kerasimpute.overrides.exclusion_log import excluded_by, read_log
from kerasimpute.overrides.rejection import Cells, Rejected, parse_rule, rejected_by, without
from kerasimpute.overrides.stated_fills import add_stated_fills, blank_fills, parse_choices
from kerasimpute.tables import ReadOptions, Table, read_table
from kerasimpute.tables.database.address import TableAddress
from kerasimpute.tables.layouts.several import blaming
from kerasimpute.tables.opening import paths_in


class Overrides:
    """The log and the rules are parsed at once, and are checked against the table by `take_out`.

    Attributes:
        previous: The previous output: a path, a frame, a `TableAddress`, or None.
        is_first_run: Whether a previous output is named, but has not been written yet.
        rejected: The readings that were taken out, and why.
        earlier: By column, the fills of the earlier run.
    """

    def __init__(self, settings: Settings, previous: Any) -> None:
        self._settings, self.previous = settings, previous
        self._periods = [] if settings.exclude is None else read_log(settings.exclude)
        self._rules = [parse_rule(text) for text in as_names(settings.reject)]
        self.is_first_run = any(not Path(path).exists() for path in paths_in(previous))
        if isinstance(previous, TableAddress):
            self.is_first_run = not previous.exists()
        self.rejected: Rejected | None = None
        self.earlier: list[EarlierFills] = []

    def take_out(self, table: Table, rules: Rules) -> Panel:
        """The table's panel, without the readings that are rejected or are earlier fills."""
        self._table = table
        self._choices = parse_choices(table.panel, self._settings.fill or {}, rules)
        if not (self._periods or self._rules or table.description.flagged):
            return table.panel
        panel, self.rejected = without(table.panel, self._rejections())
        return panel

    def compare(self, panel: Panel, rules: Rules) -> None:
        """Find the `earlier` fills, and which of them stand in the judged panel."""
        if (previous := self._previous) is not None:
            with blaming(self._previous_name):
                self.earlier = list(earlier_fills(previous, self._table, panel, rules.clean))

    def given(self, panel: Panel, rules: Rules) -> Fills | None:
        """The fills that overrule the method's in the judged panel."""
        if not (self._choices or self.earlier):
            return None
        given = blank_fills(panel, rules)
        if self._choices:
            add_stated_fills(given, panel, self._choices, rules)
        for earlier in self.earlier:
            add_earlier_fills(given, earlier)
        return given

    def _rejections(self) -> Iterator[Cells]:
        table = self._table
        for column, name in enumerate(table.panel.columns if table.description.flagged else ()):
            if (flags := flagged_rows(table, name)) is not None:
                yield Cells(np.flatnonzero(flags), [column], GAP)
        yield from excluded_by(self._periods, table)
        for rule in self._rules:
            yield from rejected_by(rule, table)

    @property
    def _previous_name(self) -> str:
        if isinstance(self.previous, TableAddress):
            return str(self.previous)
        return str(next(iter(paths_in(self.previous)), "the previous output"))

    @cached_property
    def _previous(self) -> Any:
        """The previous output, read as today's will be written. A flagged table is its own."""
        table = self._table
        if self.previous is None or self.is_first_run:
            return table if table.description.flagged else None
        options, about = self._settings.read_options(), table.description
        if options.resample:  # the output has a form of its own
            options = ReadOptions(series=options.series, hold=("none",))
        options = replace(options, others=(), start=None, end=None, labels=table.panel.labels)
        with blaming(self._previous_name):
            return read_table(self.previous, options, about.readings, table.panel.step)
