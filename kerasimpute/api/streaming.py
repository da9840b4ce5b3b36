"""Fills live rows as they arrive, with a fixed delay and flat memory."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field, replace
from operator import itemgetter
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from kerasimpute.backtest.fallback import FEWEST_ROWS, backtested
from kerasimpute.columns.faults import Fault, find_faults
from kerasimpute.columns.judging import judged, reconciled
from kerasimpute.columns.relations import found_relations
from kerasimpute.columns.relations.measuring import measure
from kerasimpute.columns.relations.parsing import parse_relations
from kerasimpute.core.outcomes import Outcome
from kerasimpute.core.panel import Fills, Panel
from kerasimpute.core.relations import Register, Relation
from kerasimpute.errors import DataError, Setting
from kerasimpute.pipeline.counts import FillCounts
from kerasimpute.pipeline.filler import Filler, Part, Plan
from kerasimpute.pipeline.live_batches import fill_together
from kerasimpute.pipeline.relations.registers import find_anchors
from kerasimpute.pipeline.windows import Nearest, Stretch, Window

Row = TypeVar("Row")
KEPT_ROWS = 256  # of each series: enough to tell a suspect reading by, and to backtest on
BACKTEST_EVERY = 512  # rows; a backtest costs as much as filling many of them
BACKTEST_GAPPY_ROWS = 128  # and so many must have had a gap, or testing outweighs filling
ENOUGH_ROWS_AHEAD = 64  # after a gap's end; with a longer delay, rows are filled in blocks
CELLS_AT_ONCE = 1_000_000  # in the windows that wait for the model, which bounds the memory


@dataclass
class _Series(Generic[Row]):
    """The last rows of one series, from row `start`. Those at the end are still `waiting`."""

    before: Nearest
    filler: Filler
    start: int = 0
    next_backtest: int = FEWEST_ROWS
    gappy: int = 0  # rows since the last backtest
    found: list[Relation] = field(default_factory=list)
    values: list[np.ndarray] = field(default_factory=list)
    clock: list[float | None] = field(default_factory=list)
    waiting: list[Row] = field(default_factory=list)

    def append(self, row: Row, values: np.ndarray, clock: float | None) -> None:
        self.values.append(values)
        self.clock.append(clock)
        self.waiting.append(row)


class _Released(NamedTuple, Generic[Row]):
    """Rows that wait no longer: some whose fill is `planned`, or one that was `whole`."""

    rows: list[Row]
    planned: tuple[Filler, Plan] | None = None
    whole: Fills | None = None


class Stream(Generic[Row]):
    """Gives each row back with what `Filler.fill` makes of it, in order within its series.

    A row comes back at most `delay` rows later. By default that is all the model looks ahead,
    which is 0 for RATAI. A max gap raises it, since a gap's length is known only at its end.
    Under a long delay, rows come back in blocks, with one call of the model for each.
    """

    def __init__(self, filler: Filler, delay: int | None = None) -> None:
        if delay is not None and delay < 0:
            raise DataError(Setting("delay"), f" is a number of rows, 0 or more, not {delay}")
        if filler.rules.gap_lengths:
            raise DataError(
                Setting("gap_lengths"),
                " cannot be known while a gap lasts; leave it out of a stream",
            )
        self.filler, self.counts = filler, FillCounts()
        self.delay = filler.metadata.rows_after if delay is None else delay
        if filler.longest_gap < math.inf:
            self.delay = max(self.delay, int(filler.longest_gap))
        elif not filler.rules.edges:
            raise DataError(
                "in a stream, ",
                Setting("edges", False),
                " needs a limit such as ",
                Setting("max_gap", 6),
                ", or a gap would wait for ever for its end",
            )
        self._stated = parse_relations(filler.rules.relations, filler.metadata.columns)
        self._width = len(filler.metadata.columns)
        # One row more than the model needs, to stand in for readings that are long gone.
        self._kept_rows = max(filler.metadata.rows_before, KEPT_ROWS) + 1
        self._at_once = max(CELLS_AT_ONCE // ((self._kept_rows + self.delay) * self._width), 1)
        # These outlast a call that is interrupted, so that `close` still gives their rows back.
        self._released: list[_Released[Row]] = []
        self._ready: list[tuple[Row, Fills]] = []
        self._series: dict[Hashable, _Series[Row]] = defaultdict(
            lambda: _Series(Nearest.none(self._width, -np.inf), filler)
        )

    def push(
        self, row: Row, values: np.ndarray, clock: float | None = None, series: Hashable = None
    ) -> list[tuple[Row, Fills]]:
        """Take a row and its readings, and return the rows that are now ready."""
        return self.push_many([(row, values, clock, series)])

    def push_many(
        self, rows: Iterable[tuple[Row, np.ndarray, float | None, Hashable]]
    ) -> list[tuple[Row, Fills]]:
        """As `push` does for each in turn, but they share the model's calls."""
        return self._filled(self._take(*row) for row in rows)

    def close(self) -> list[tuple[Row, Fills]]:
        """Return the rows that were still waiting for later ones."""
        return self._filled(self._release(one, len(one.waiting)) for one in self._series.values())

    def _take(
        self, row: Row, values: np.ndarray, clock: float | None, series: Hashable
    ) -> _Released[Row] | None:
        recent = self._series[series]
        recent.append(row, values, clock)
        waiting = len(recent.waiting)
        if waiting == 1 and self._is_whole(values):
            return _Released(self._let_go(recent, values[None]), whole=self.filler.unfilled(values))
        ready = max(waiting - self.delay, 0)
        if ready:
            ready = max(ready, self._settled(recent))
        while ready < waiting and self._is_whole(recent.values[ready - waiting]):
            ready += 1
        return self._release(recent, ready)

    def _is_whole(self, values: np.ndarray) -> bool:
        """Whether a row has nothing to fill, and so nothing to wait for."""
        return not self.filler.rules.clean and not np.count_nonzero(
            np.isnan(values) & self.filler.fillable
        )

    def _settled(self, recent: _Series[Row]) -> int:
        """How many waiting rows would gain nothing by waiting: their gaps ended long ago.

        A sensor that is silent in all the rows kept is not waited for.
        """
        ahead = max(self.delay // 2, ENOUGH_ROWS_AHEAD)
        if len(recent.waiting) <= ahead or self.filler.rules.clean:
            return 0
        values = np.array(recent.values)
        awaited = self.filler.fillable & ~np.isnan(values).all(axis=0)
        older = values[-len(recent.waiting) : -ahead, awaited]
        return int(Stretch.of(older, 0).last.rows.min(initial=len(older)).clip(0))

    def _filled(self, releases: Iterable[_Released[Row] | None]) -> list[tuple[Row, Fills]]:
        for released in filter(None, releases):
            self._released.append(released)
            if len(self._released) >= self._at_once:
                self._fill_released()
        self._fill_released()
        ready, self._ready = self._ready, []
        return ready

    def _fill_released(self) -> None:
        filled = iter(fill_together([one.planned for one in self._released if one.planned]))
        group, self._released = self._released, []
        for rows, _, whole in group:
            if whole:
                self._ready.append((rows[0], whole))
                continue
            fills, counts = next(filled)
            self.counts.add(counts)
            self._ready += [(row, fills.map(itemgetter((0, at)))) for at, row in enumerate(rows)]

    def _release(self, recent: _Series[Row], count: int) -> _Released[Row] | None:
        """The first waiting rows of a series, with the plan to fill them."""
        if not count:
            return None
        values, length = np.array(recent.values), recent.start + len(recent.values)
        core = range(length - len(recent.waiting), length)[:count]
        modelled = values[core.start - recent.start :, self.filler.places]
        after = Nearest.none(self._width, np.inf)
        if count < len(modelled):
            after = Stretch.of(modelled[count:], core.stop).first
        window = Window(range(recent.start, length), core, length, recent.before, after, live=True)
        clock = None if recent.clock[-1] is None else np.array(recent.clock, float)
        faults = None
        gappy = np.isnan(modelled[:count]).any(axis=1) | self.filler.rules.clean
        recent.gappy += int(gappy.sum())
        if gappy.any():
            faults = self._remember_suspect_ends(recent, self._judge(recent, values, clock))
        batched = [None if rows is None else rows[None] for rows in (clock, faults)]
        part = Part(window, values[None], batched[0], batched[1], blanks=self._blanks(values))
        if any(isinstance(one, Register) for one in recent.filler.relations):
            valid = values if faults is None else np.where(faults, np.nan, values)
            stretches = np.split(valid, [window.kept.start, window.kept.stop])
            anchors = find_anchors(recent.filler.relations, self.filler.metadata.columns, stretches)
            part = part._replace(anchors=anchors[1])
        planned = recent.filler, recent.filler.plan(part)
        return _Released(self._let_go(recent, values[window.kept]), planned)

    def _let_go(self, recent: _Series[Row], values: np.ndarray) -> list[Row]:
        """Take the first waiting rows, which have these `values`, and forget the oldest ones."""
        start, count = recent.start + len(recent.values) - len(recent.waiting), len(values)
        rows, recent.waiting = recent.waiting[:count], recent.waiting[count:]
        modelled = values[:, self.filler.places]
        if np.count_nonzero(np.isnan(modelled[-1])):
            recent.before = recent.before.replaced_by(Stretch.of(modelled, start).last)
        else:
            recent.before = Nearest(np.full(self._width, start + count - 1.0), modelled[-1])
        stale = max(start + count - self._kept_rows - recent.start, 0)
        del recent.values[:stale], recent.clock[:stale]
        recent.start += stale
        return rows

    def _blanks(self, values: np.ndarray) -> np.ndarray | None:
        """`Part.blanks`. Of the deliberate ones, only marks of events are known row by row."""
        profiles = self.filler.metadata.known_profiles
        marks = np.array([Outcome.NO_EVENT in profile.blanks for profile in profiles])
        if self.filler.rules.every_blank or not marks.any():
            return None
        blanks = np.zeros((1, *values.shape), np.int8)
        blanks[..., self.filler.places] = marks * Outcome.NO_EVENT
        return blanks

    def _remember_suspect_ends(
        self, recent: _Series[Row], faults: np.ndarray | None
    ) -> np.ndarray | None:
        """Keep the reading before a long gap suspect, after the rows that showed it are dropped."""
        places, before = self.filler.places, recent.before
        is_end = recent.start + np.arange(len(recent.values))[:, None] == before.rows
        if (remembered := is_end & np.isnan(before.values)).any():
            if faults is None:
                faults = np.zeros((len(recent.values), len(recent.values[0])), np.int8)
            own = faults[:, places]
            faults[:, places] = np.where(remembered & (own == 0), Fault.OUTLIER, own)
        if faults is not None:
            suspect = (is_end & (faults[:, places] > 0)).any(axis=0)
            recent.before = Nearest(before.rows, np.where(suspect, np.nan, before.values))
        return faults

    def _judge(
        self, recent: _Series[Row], values: np.ndarray, clock: np.ndarray | None
    ) -> np.ndarray | None:
        """The faults in a series' last rows. It also checks the relations on them, and now and
        then tests the model.
        """
        filler, metadata = self.filler, self.filler.metadata
        panel = Panel(
            metadata.columns,
            values,
            np.array([0, len(values)]),
            [None],
            clock,
            filler.columns.step,
            labels=metadata.reading["labels"],
        )
        length = recent.start + len(values)
        is_worth_it = recent.next_backtest <= BACKTEST_EVERY or recent.gappy >= BACKTEST_GAPPY_ROWS
        if length >= recent.next_backtest and is_worth_it:
            recent.next_backtest, recent.gappy = length + min(length, BACKTEST_EVERY), 0
            # A stream goes on even if its readings come to break a relation that was stated.
            rules = replace(filler.rules, relations=("none",))
            panel = reconciled(judged(panel, rules), filler.profiles)
            recent.filler, _ = backtested(filler.with_profiles(panel.profiles), panel)
            recent.found = list({*recent.found, *found_relations(panel, self._stated)})
            recent.found.sort(key=str)
        else:
            panel = replace(panel, faults=find_faults(panel, recent.filler.columns.profiles))
        # Even one reading overrules a relation that was only found.
        recent.found = [one.relation for one in measure(recent.found, panel) if not one.broken]
        stated = [one.relation for one in measure(self._stated.kept, panel)]
        recent.filler = recent.filler.with_relations([*stated, *recent.found])
        return None if panel.faults is None else panel.faults[:]
