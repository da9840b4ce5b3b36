"""Change-only logs (report by exception), in which each reading holds until the next."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from kerasimpute.core.rows import new_rows, put, slices, take
from kerasimpute.core.steps import SECOND
from kerasimpute.core.wording import listed
from kerasimpute.errors import Message, Setting
from kerasimpute.tables.inference.time.grid import POSITION
from kerasimpute.tables.inference.time.keys import INSTANT, OFFSET, SERIES
from kerasimpute.tables.options import ReadOptions, find_columns
from kerasimpute.tables.table import Signal, Table

JUDGED_ROWS = 20_000  # the first rows of a signal, which bound the cost of the test
_SOON_FACTOR = 1.5  # times the lower quartile of the waits: the next sample, with none skipped
_DEADBAND_FACTOR = 1.9  # times the smallest change: one deadband, and not two
# The smallest changes must be common enough to show a deadband, and not only chance.
_FEWEST_SMALL_CHANGES = 12
_SMALL_CHANGE_SHARE = 0.15
_MOST_REPEATS = 0.02  # per smallest change; a historian may log a value again as a heartbeat
_RAMP_BIAS = 0.7  # the mean sign of the changes of a counter or ramp, which never repeats anyway
_REGULAR_SHARE = 0.6  # with more of the waits short, the rows are sampled at a regular step
_VISITS_PER_VALUE = 3  # a setpoint or a state returns to each of its values


def stated_logs(options: ReadOptions, names: Sequence[str]) -> Collection[str] | None:
    """The readings that `hold` names, or None if it says nothing."""
    if options.hold in (("all",), ("none",)) and options.hold[0] not in names:
        return names if options.hold == ("all",) else ()
    return [names[at] for at in find_columns(options.hold, names, "hold")] or None


def logs_changes(signal: Signal) -> bool:
    """Whether a signal is logged only when it changes.

    A sampled signal that often changes by one unit would also often repeat its value. A
    change-only log almost never does.
    """
    jumps, moves = signal.jumps()[:JUDGED_ROWS], np.diff(signal.values[: JUDGED_ROWS + 1])
    known = (jumps > 0) & ~np.isnan(moves)
    jumps, moves = jumps[known], moves[known]
    if not moves.any():
        return False
    soon = jumps < _SOON_FACTOR * np.quantile(jumps, 0.25, method="lower")
    small = (moves != 0) & (np.abs(moves) < _DEADBAND_FACTOR * np.abs(moves[moves != 0]).min())
    # With a deadband, small changes follow long waits too. After an outage they would be rare.
    if all(
        small[waits].sum() >= max(_FEWEST_SMALL_CHANGES, _SMALL_CHANGE_SHARE * waits.sum())
        for waits in (soon, ~soon)
    ):
        ramp = abs(np.sign(moves[small]).mean()) > _RAMP_BIAS and soon.mean() > _REGULAR_SHARE
        return not ramp and np.sum(moves[soon] == 0) <= _MOST_REPEATS * small[soon].sum()
    # A setpoint or a state comes back to the same few values, at uneven times.
    distinct = len(np.unique(signal.values[:JUDGED_ROWS]))
    few = distinct <= len(moves) / _VISITS_PER_VALUE or bool(signal.labels)
    return bool(few and moves.all() and soon.mean() < _REGULAR_SHARE)


def note_on(names: Sequence[str]) -> Message:
    return Message(
        f"only changes are logged of {listed(names)}, so each reading is held until the next; "
        "if the time between them is a gap, give ",
        Setting("hold", "none"),
    )


def logs_of(signals: Iterable[Signal]) -> dict[str, np.ndarray]:
    """`Panel.logs`, for a table with dates."""
    logs = {}
    for signal in signals:
        if signal.held and not signal.labels:
            series, clock = signal.keys[SERIES], signal.keys[INSTANT] + signal.keys[OFFSET]
            # The wall clock stands still through the hour that repeats in autumn.
            clock = pd.Series(clock).groupby(series).cummax().to_numpy()
            logs[signal.name] = np.array([series, clock / SECOND, signal.values])
    return logs


class HeldTable(Table):
    """A wide table in which the named columns are forward-filled into the absent rows."""

    def __init__(self, inner: Table, names: Collection[str]) -> None:
        self.wraps(inner)
        self._names, panel = names, inner.panel
        self.description = replace(self.description, held=tuple(names))
        values = new_rows(len(panel.values), len(panel.columns))
        for rows in slices(len(values), len(panel.columns)):
            values[rows] = panel.values[rows]
        absent = np.sort(inner.added[POSITION])
        before = np.maximum.accumulate(np.where(np.diff(absent, prepend=-1) > 1, absent - 1, 0))
        held = np.isin(panel.columns, list(names))
        for rows in slices(len(absent), len(held)):
            put(values, absent[rows], np.where(held, take(values, before[rows]), np.nan))
        # Rows at a regular step are weighted by time as they are.
        is_uneven = panel.clock is not None and panel.step is None
        self.panel = replace(
            panel, values=values, logs=logs_of(self.signals() if is_uneven else ())
        )

    def signals(self) -> Iterator[Signal]:
        return (replace(one, held=one.name in self._names) for one in self.inner.signals())
