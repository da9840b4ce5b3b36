"""Fills one window: asks the predictor, then applies the rules. Only this writes into gaps."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Sequence

import numpy as np

from kerasimpute.core.gaps import neighbours
from kerasimpute.core.limits import FULL_TURN, Limits, wrap
from kerasimpute.core.panel import Fills, Rows
from kerasimpute.core.predictor import Predictor
from kerasimpute.core.steps import Step, spell_step
from kerasimpute.errors import DataError, ModelError, Setting
from kerasimpute.pipeline.counts import FillCounts
from kerasimpute.pipeline.rules import Rules
from kerasimpute.pipeline.windows import Window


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
        self.outputs = 3 if rules.interval else 1
        self.longest_gap = rules.longest_gap(step)
        self.fillable = np.isin(columns, self.metadata.columns) & ~np.isin(columns, context)
        self._writes = self.fillable[self.places]
        effective = list(map(rules.limits, self.metadata.columns, self.metadata.limits))
        by_name = dict(zip(self.metadata.columns, effective, strict=True))
        self.unmodelled = tuple(name for name in columns if name not in by_name)
        self.limits = [by_name.get(name, Limits()) for name in columns]
        self._low, self._high, self._binary, self._circular, self._stated = (
            np.array([getattr(limits, name) for limits in effective])
            for name in ("low", "high", "binary", "circular", "stated")
        )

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
        for name, limits in zip(metadata.columns, metadata.limits, strict=True):
            if name in self.rules.circular and not limits.circular:
                raise DataError(
                    f"the model did not learn {name!r} as an angle; train it with ",
                    Setting("circular", name),
                )

    def fill(
        self, window: Window, values: np.ndarray, clock: np.ndarray | None
    ) -> tuple[list[np.ndarray], FillCounts]:
        """The core of `values[batch, time, column]` filled, then any interval's two ends."""
        readings = values[..., self.places]
        core = readings[:, window.kept]
        gaps = np.isnan(core) if self._writes.all() else np.isnan(core) & self._writes
        wanted, counts = self._choose(window, gaps)
        outputs = [core] * self.outputs
        if wanted.any():
            if len(readings) == 1:
                readings = window.seeded(readings[0], self._circular, self.metadata.rows_after > 0)[
                    None
                ]
            inferred = self.predictor.infer(readings, clock)
            fills, spread = (inferred[name][:, window.kept] for name in ("filled", "spread"))
            if (wanted & ~np.isfinite(fills)).any():
                raise ModelError("the model gave a fill that is not a number; train it again")
            outputs = [np.where(wanted, part, core) for part in self._bound(fills, spread)]
        return [self._among(values[:, window.kept], output) for output in outputs], counts

    def as_fills(self, outputs: Sequence[Rows]) -> Fills:
        """What `fill` returns, for a table to write."""
        lower, upper = outputs[1:] or (None, None)
        return Fills(outputs[0], lower, upper, self.limits)

    def _among(self, table: np.ndarray, modelled: np.ndarray) -> np.ndarray:
        if isinstance(self.places, slice):
            return modelled
        table = table.copy()
        table[..., self.places] = modelled
        return table

    def _choose(self, window: Window, gaps: np.ndarray) -> tuple[np.ndarray, FillCounts]:
        """Which gap cells the rules let us fill."""
        counts, wanted = FillCounts(), gaps
        if self.longest_gap < math.inf or not self.rules.edges:
            start, rows = window.core.start, len(window.core)
            before, after = neighbours(~gaps)
            before = np.where(before < 0, window.before.rows - start, before)
            after = np.where(after == rows, window.after.rows - start, after)
            at_edge = (np.isinf(before) | np.isinf(after)) & (not self.rules.edges)
            before, after = np.maximum(before, -1 - start), np.minimum(after, window.length - start)
            too_long = (after - before - 1 > self.longest_gap) & ~at_edge
            wanted = gaps & ~(too_long | at_edge)
            counts.long_gaps = int(np.sum(too_long & (before + 1 == np.arange(rows)[:, None])))
            counts.long_cells, counts.edge_cells = int(too_long.sum()), int(at_edge.sum())
            counts.empty = self._by_column(too_long | at_edge)
        counts.filled = self._by_column(wanted)
        return wanted, counts

    def _by_column(self, cells: np.ndarray) -> Counter[str]:
        sums = np.ascontiguousarray(cells.reshape(-1, cells.shape[-1]).T).sum(axis=1)
        return +Counter(dict(zip(self.metadata.columns, sums.tolist(), strict=True)))

    def _bound(self, fills: np.ndarray, spread: np.ndarray) -> list[np.ndarray]:
        """The model keeps to its own limits; these add the user's, and bind the interval's ends."""
        low, high, circular = self._low, self._high, self._circular
        if self.rules.bounds:
            turned = wrap(fills, np.where(circular, low, 0))
            fills = np.where(self._stated, np.where(circular, turned, fills.clip(low, high)), fills)
        if not self.rules.interval:
            return [fills]
        half = spread * self.metadata.interval_factor(self.rules.interval)
        # A fill beyond a limit shows that the limit gave way to the readings around it.
        lower = np.maximum(fills - half, np.where(fills < low, -np.inf, low))
        upper = np.minimum(fills + half, np.where(fills > high, np.inf, high))
        if self._binary.any():
            two_valued = self._binary & ((fills == 0) | (fills == 1))
            lower, upper = (np.where(two_valued, end.round(), end) for end in (lower, upper))
        if circular.any():
            start, angle, arc = low[circular], fills[..., circular], half[..., circular]
            whole = arc >= FULL_TURN / 2
            lower[..., circular] = np.where(whole, start, wrap(angle - arc, start))
            upper[..., circular] = np.where(whole, start + FULL_TURN, wrap(angle + arc, start))
        return [fills, lower, upper]
