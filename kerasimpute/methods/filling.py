"""From a panel and a predictor to fills: the one path that every interface takes."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from copy import copy
from dataclasses import replace
from itertools import compress

import numpy as np

from kerasimpute.backtest.fallback import backtested
from kerasimpute.columns.blanks import with_counters_due, with_learnt_blanks
from kerasimpute.columns.judging import judged, reconciled
from kerasimpute.core.panel import Fills, Panel
from kerasimpute.core.parallel import one_blas_thread
from kerasimpute.core.predictor import Predictor, Progress
from kerasimpute.core.profile import Kind
from kerasimpute.core.rows import with_width
from kerasimpute.core.rules import Rules
from kerasimpute.draws.known_sums import keep_known_sums, keeping_known_sums
from kerasimpute.draws.sampler import Drawn, DrawStore, drawing
from kerasimpute.draws.totals import PeriodTotals, Totals, TotalsBuilder
from kerasimpute.methods.cross_series import with_other_series
from kerasimpute.methods.cross_series.shared_errors import shared_errors
from kerasimpute.methods.holidays import with_holidays
from kerasimpute.methods.holidays.dates import parse_holidays
from kerasimpute.pipeline.batches import Mapper, Watch, fill_windows
from kerasimpute.pipeline.counts import FillCounts
from kerasimpute.pipeline.filler import Filler
from kerasimpute.pipeline.rounding import round_with_carry


class FilledPanel:
    """A panel's fills, and what follows from them.

    A model is treated alike whether it was just fitted or was saved: it is reconciled with the
    panel's columns, is helped by the other series, and is backtested. The windows are filled on
    first use, so that a job that wants draws or totals gets them from the same pass.

    Args:
        mapper: Fills the windows, in place of this machine's threads.
        counted: A mask of the cells to count, if those are fewer than the cells that are due.
        given: Fills that overrule the method's, wherever their outcomes are not 0.
        decimals: Those that each column's fills are written with, or -1 if they are not rounded.

    Attributes:
        panel: The panel, with the profiles and faults that the fills go by.
        counted: The same, in which only the cells that are counted are due.
        informed: The columns whose fills the other series inform.
        backtest: The model's errors on readings that were hidden from it, by column.
    """

    @one_blas_thread
    def __init__(
        self,
        panel: Panel,
        predictor: Predictor,
        rules: Rules,
        mapper: Mapper | None = None,
        counted: np.ndarray | None = None,
        given: Fills | None = None,
        decimals: Sequence[int] = (),
    ) -> None:
        self.predictor, self.rules, self._mapper = predictor, rules, mapper
        self._decimals = dict(zip(panel.columns, decimals, strict=False))
        learnt = self._filler(panel, predictor).profiles
        self.panel = with_learnt_blanks(reconciled(judged(panel, rules), learnt), learnt, rules)
        seasonal, notes = with_holidays(self.panel, predictor, parse_holidays(rules.holidays))
        self.panel = replace(self.panel, notes=(*self.panel.notes, *notes))
        self.counted = self.panel if counted is None else replace(self.panel, due=counted)
        self._wider, helped = with_other_series(self.counted, seasonal)
        self._given = given
        if given and self._wider is not self.counted:
            self._given = given.map(lambda rows: with_width(rows, len(self._wider.columns)))
        self.informed: tuple[str, ...] = getattr(helped, "informed", ())
        filler = self._filler(self._wider, helped).with_profiles(self._wider.profiles)
        filler, errors = backtested(filler, self._wider)
        self.filler = filler.with_relations(self.panel.relations)
        self.backtest = {name: errors[name] for name in panel.columns if name in errors}
        self._filled: tuple[Fills, FillCounts] | None = None

    @property
    def fills(self) -> Fills:
        return self.fill()[0]

    @property
    def counts(self) -> FillCounts:
        return self.fill()[1]

    def fill(self, progress: Progress | None = None) -> tuple[Fills, FillCounts]:
        return self._filled or self._run(progress)

    def draw(
        self, count: int, seed: int, use: Callable[[Drawn], None], progress: Progress | None = None
    ) -> None:
        """Hand each window's `count` draws to `use`, on any thread."""
        self._run(progress, self._drawing(count, seed, use))

    def draws(self, count: int, seed: int, progress: Progress | None = None) -> Iterator[Fills]:
        """The fills with each draw in turn in their place. Each is overwritten by the next."""
        store = DrawStore()
        self.draw(count, seed, store.add, progress)
        return store.draws(self.fills, count)

    def totals(self, wanted: Totals, seed: int, progress: Progress | None = None) -> PeriodTotals:
        builder = TotalsBuilder(self.panel, wanted, self.predictor.metadata.columns)
        filled = self
        # A counter rises between its due rows too, and a period may end there.
        if (wider := with_counters_due(self._wider)) is not self._wider:
            filled = copy(self)
            filled._wider, filled._filled = wider, None
        watch = filled._drawing(wanted.draw_count, seed, builder.add)
        filled._run(progress, watch, builder.add_unrounded)
        return builder.finish(filled.fills, self._decimals)

    @one_blas_thread
    def _drawing(self, count: int, seed: int, use: Callable[[Drawn], None]) -> Watch:
        use = keeping_known_sums(self.panel, use)
        drivers = getattr(self.filler.predictor, "drivers", {})
        shared = shared_errors(self.panel, {name: drivers[name] for name in self.informed})
        return drawing(self._wider, self.filler, count, seed, use, shared)

    def _filler(self, panel: Panel, predictor: Predictor) -> Filler:
        return Filler(predictor, self.rules, panel.columns, panel.step, panel.context)

    def _carried_decimals(self) -> dict[str, int]:
        """Those of the columns that users add up: amounts, and others that are as skewed."""
        skewed = [*compress(self.filler.metadata.columns, self.filler.columns.skewed)]
        return {
            name: self._decimals[name]
            for name, profile in zip(self.panel.columns, self.panel.profiles, strict=True)
            if name in self._decimals and (name in skewed or profile.kind == Kind.AMOUNT)
        }

    @one_blas_thread
    def _run(
        self,
        progress: Progress | None,
        watch: Watch | None = None,
        before_rounding: Callable[[Fills], None] | None = None,
    ) -> tuple[Fills, FillCounts]:
        fills, counts = fill_windows(
            self._wider, self.filler, progress, watch, self._mapper, self._given
        )
        keep_known_sums(self.panel, fills)
        if before_rounding:
            before_rounding(fills)
        round_with_carry(self.counted, fills, self._carried_decimals())
        if self._wider is not self.counted:
            fills = fills.first_columns(len(self.panel.columns))
        self._filled = self._filled or (fills, counts)
        return self._filled
