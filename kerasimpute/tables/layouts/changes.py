"""Logs that record only changes: each reading stands until the next."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

import numpy as np

from kerasimpute.core.rows import new_rows, put, slices, take
from kerasimpute.core.wording import listed
from kerasimpute.errors import Message, Setting
from kerasimpute.tables.inference.time.grid import POSITION
from kerasimpute.tables.options import ReadOptions, find_columns
from kerasimpute.tables.table import Signal, Table

JUDGED_ROWS = 20_000


def stated_logs(options: ReadOptions, names: Sequence[str]) -> Collection[str] | None:
    """The readings that `hold` names, or None if it says nothing."""
    if options.hold in (("all",), ("none",)) and options.hold[0] not in names:
        return names if options.hold == ("all",) else ()
    return [names[at] for at in find_columns(options.hold, names, "hold")] or None


def logs_changes(signal: Signal) -> bool:
    """Whether readings that soon follow each other are never equal, though many would be."""
    jumps, moves = signal.jumps()[:JUDGED_ROWS], np.diff(signal.values[: JUDGED_ROWS + 1])
    known = (jumps > 0) & ~np.isnan(moves)
    jumps, moves = jumps[known], moves[known]
    if not moves.any():
        return False
    soon = jumps < 1.5 * np.quantile(jumps, 0.25, method="lower")
    # The least change is as common after a long wait, which it would not be after an outage.
    least = (moves != 0) & (np.abs(moves) < 1.9 * np.abs(moves[moves != 0]).min())
    if all(least[at].sum() >= max(12, 0.15 * at.sum()) for at in (soon, ~soon)):
        ramp = abs(np.sign(moves[least]).mean()) > 0.7 and soon.mean() > 0.6
        return not ramp and np.sum(moves[soon] == 0) <= 0.02 * least[soon].sum()
    # A setting or a state comes back to the same few values, at uneven times.
    _, counts = np.unique(signal.values[:JUDGED_ROWS], return_counts=True)
    few = len(counts) <= len(moves) / 3 or bool(signal.labels)
    return bool(few and moves.all() and soon.mean() < 0.6)


def note_on(names: Sequence[str]) -> Message:
    return Message(
        f"only changes are logged of {listed(names)}, so each reading is held until the next; "
        "if the time between them is a gap, give ",
        Setting("hold", "none"),
    )


class HeldTable(Table):
    """A wide table whose absent rows repeat the row before them, in these columns."""

    def __init__(self, inner: Table, names: Collection[str]) -> None:
        self.wraps(inner)
        self._names, panel = names, inner.panel
        values = new_rows(len(panel.values), len(panel.columns))
        for rows in slices(len(values), len(panel.columns)):
            values[rows] = panel.values[rows]
        absent = np.sort(inner.added[POSITION])
        before = np.maximum.accumulate(np.where(np.diff(absent, prepend=-1) > 1, absent - 1, 0))
        held = np.isin(panel.columns, list(names))
        for rows in slices(len(absent), len(held)):
            put(values, absent[rows], np.where(held, take(values, before[rows]), np.nan))
        self.panel = replace(panel, values=values)

    def signals(self) -> Iterator[Signal]:
        return (replace(one, held=one.name in self._names) for one in self.inner.signals())
