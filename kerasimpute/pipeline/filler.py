"""Fills one window: asks the predictor, then applies the rules. Only this writes into gaps."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable, Sequence
from copy import copy
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from kerasimpute.backtest.fallback import reviewed
from kerasimpute.core.gaps import neighbours
from kerasimpute.core.limits import Limits
from kerasimpute.core.panel import Fills, Panel, Rows
from kerasimpute.core.predictor import Predictor
from kerasimpute.core.profile import Kind
from kerasimpute.core.rules import Rules
from kerasimpute.core.steps import Step, spell_step
from kerasimpute.errors import DataError, ModelError, Setting
from kerasimpute.pipeline.counts import FillCounts
from kerasimpute.pipeline.model_columns import Columns
from kerasimpute.pipeline.transform import Postprocessed, Transform
from kerasimpute.pipeline.windows import Window


class Estimate(NamedTuple):
    """A window's gaps, their fills, and which of those are `wanted` by the rules."""

    transform: Transform
    output: Postprocessed
    wanted: np.ndarray


class Filler:
    """A predictor and rules, checked against a table's columns and time step.

    The predictor reads the `context` columns, but their gaps are left as they are.
    """

    def __init__(
        self,
        predictor: Predictor,
        rules: Rules,
        columns: Sequence[str],
        step: str | None,
        context: Sequence[str] = (),
    ) -> None:
        self.predictor, self.rules, self.metadata = predictor, rules, predictor.metadata
        self._check(columns, step)
        place = {name: index for index, name in enumerate(columns)}
        places = [place[name] for name in self.metadata.columns]
        self.places = slice(None) if places == list(range(len(columns))) else places
        self.outputs = 1 + 2 * bool(rules.interval) + rules.gap_lengths
        self.longest_gap = rules.longest_gap(step)
        self.fillable = np.isin(columns, self.metadata.columns) & ~np.isin(columns, context)
        self._writes = self.fillable[self.places]
        self.unmodelled = tuple(name for name in columns if name not in self.metadata.columns)
        self.columns = Columns.of(predictor, rules, step or self.metadata.step)
        limits = {
            name: its.limits
            for name, its in zip(self.metadata.columns, self.columns.profiles, strict=True)
        }
        self.limits = [limits.get(name, Limits()) for name in columns]

    def reviewed(self, sample: Panel) -> Filler:
        """A filler that has checked its model against `review_sample` of the table at hand."""
        sample = replace(
            sample,
            columns=self.metadata.columns,
            values=sample.values[:][:, self.places],
            step=self.columns.step,
            labels=self.metadata.reading["labels"],
        )
        filler = copy(self)
        filler.columns = reviewed(self.columns, self.predictor, sample, self.rules)
        return filler

    def _check(self, columns: Sequence[str], step: str | None) -> None:
        metadata = self.metadata
        self.rules.check(columns, step)
        if absent := sorted(set(metadata.columns) - set(columns)):
            raise DataError(
                f"the model needs columns that are absent: {', '.join(absent)}; rename yours"
            )
        if metadata.step and step and not Step.parse(metadata.step).matches(Step.parse(step)):
            raise DataError(
                f"the model learnt a time step of {spell_step(metadata.step)}, but the data's is "
                f"{spell_step(step)}; train a model on data at this step"
            )
        for name, profile in zip(metadata.columns, metadata.known_profiles, strict=True):
            kind = self.rules.kinds.get(name, Kind.ANGLE if name in self.rules.circular else None)
            built_in = Kind.ANGLE in (kind, profile.kind) or profile.differenced
            if kind not in (None, profile.kind) and built_in:
                cure = (
                    Setting("kinds", {name: str(kind)})
                    if name in self.rules.kinds
                    else Setting("circular", name)
                )
                raise DataError(
                    f"the model learnt {name!r} as another kind ({profile.kind}); train it with ",
                    cure,
                )

    def fill(
        self,
        window: Window,
        values: np.ndarray,
        clock: np.ndarray | None,
        watch: Callable[[Estimate], None] | None = None,
        due: np.ndarray | None = None,
    ) -> tuple[list[np.ndarray], FillCounts]:
        """The core of `values[batch, time, column]` filled, then any interval's two ends, then
        any gap lengths. With a mask of the cells that are `due`, no others are counted.
        """
        readings, clean = values[..., self.places], self.rules.clean
        core = readings[:, window.kept]
        outputs, counts = [core.copy() for _ in range(self.outputs)], FillCounts()
        empty = np.isnan(core)
        due = np.ones(core.shape, bool) if due is None else due[:, window.kept][..., self.places]
        if self.rules.gap_lengths:
            outputs[-1][:] = 0
        if clean or not window.live or (empty & self._writes).any():
            transform = Transform(self.columns, window, readings, clock, clean)
            if transform.faulty is not None:
                faulty = transform.faulty[:, window.kept] & self._writes
                empty |= faulty & clean
                counts.faulty = self._by_column(np.nonzero(faulty & (not window.live))[2])
            gaps = transform.gaps
            cells = gaps.batch, gaps.row - window.kept.start, gaps.column
            wanted = self._allowed(window, empty, due, counts)[cells] & self._writes[gaps.column]
            counted = due[cells]
            for left, count in (
                (transform.unread(), counts.unread),
                (transform.unanchored(), counts.unanchored),
            ):
                count += self._by_column(gaps.column[wanted & counted & left])
                counts.empty += count
                wanted &= ~left
            counts.filled = self._by_column(gaps.column[wanted & counted])
            if wanted.any():
                parts, output = self._estimate(transform, clock)
                if not np.isfinite(parts[0][wanted]).all():
                    raise ModelError("the model gave a fill that is not a number; train it again")
                for array, part in zip(outputs, parts, strict=True):
                    array[tuple(index[wanted] for index in cells)] = part[wanted]
                counts.fallback = self._by_column(gaps.column[wanted & counted & output.fallback])
                if watch:
                    watch(Estimate(transform, output, wanted))
        return [self._among(values[:, window.kept], output) for output in outputs], counts

    def _estimate(
        self, transform: Transform, clock: np.ndarray | None
    ) -> tuple[list[np.ndarray], Postprocessed]:
        """The fills of the transform's gaps, as `fill` lists them."""
        inferred, share = self.predictor.infer(transform.inputs, clock), self.rules.interval
        output = transform.postprocess(inferred["filled"], inferred["spread"])
        ends = transform.interval(output, self.metadata.interval_factor(share)) if share else ()
        lengths = [transform.lengths()] if self.rules.gap_lengths else []
        return [output.fills, *ends, *lengths], output

    def as_fills(self, outputs: Sequence[Rows]) -> Fills:
        """What `fill` returns, for a table to write."""
        lower, upper = outputs[1:3] if self.rules.interval else (None, None)
        lengths = outputs[-1] if self.rules.gap_lengths else None
        return Fills(outputs[0], lower, upper, self.limits, self.rules.clean, lengths)

    def _among(self, table: np.ndarray, modelled: np.ndarray) -> np.ndarray:
        if isinstance(self.places, slice):
            return modelled
        table = table.copy()
        table[..., self.places] = modelled
        return table

    def _allowed(
        self, window: Window, gaps: np.ndarray, due: np.ndarray, counts: FillCounts
    ) -> np.ndarray:
        """The gap cells that are neither in too long a gap nor at a forbidden edge."""
        if self.longest_gap == math.inf and self.rules.edges:
            return gaps
        start, rows, gaps = window.core.start, len(window.core), gaps & self._writes
        before, after = neighbours(~gaps)
        before = np.where(before < 0, window.before.rows - start, before)
        after = np.where(after == rows, window.after.rows - start, after)
        at_edge = (np.isinf(before) | np.isinf(after)) & (not self.rules.edges)
        before, after = np.maximum(before, -1 - start), np.minimum(after, window.length - start)
        too_long = (after - before - 1 > self.longest_gap) & ~at_edge
        counts.long_gaps = int(np.sum(too_long & (before + 1 == np.arange(rows)[:, None])))
        counts.long_cells, counts.edge_cells = int(too_long[due].sum()), int(at_edge[due].sum())
        counts.empty = self._by_column(np.nonzero((too_long | at_edge) & due)[2])
        return gaps & ~(too_long | at_edge)

    def _by_column(self, columns: np.ndarray) -> Counter[str]:
        sums = np.bincount(columns)
        return Counter({self.metadata.columns[at]: int(sums[at]) for at in np.flatnonzero(sums)})
