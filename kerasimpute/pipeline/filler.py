"""Fills one window: asks the predictor, then applies the rules. Only this writes into gaps."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from copy import copy
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from kerasimpute.core.gaps import neighbours
from kerasimpute.core.limits import Limits
from kerasimpute.core.outcomes import Outcome, is_fill
from kerasimpute.core.panel import Fills
from kerasimpute.core.predictor import Outputs, Predictor
from kerasimpute.core.profile import Kind, Profile
from kerasimpute.core.relations import Register, Relation
from kerasimpute.core.rules import Rules
from kerasimpute.core.steps import Step, spell_step
from kerasimpute.errors import DataError, ModelError, Setting
from kerasimpute.pipeline.counts import FillCounts
from kerasimpute.pipeline.model_columns import Columns
from kerasimpute.pipeline.relations.constraints import Constraints
from kerasimpute.pipeline.relations.registers import Anchors
from kerasimpute.pipeline.transform import Postprocessed, Transform
from kerasimpute.pipeline.windows import Window


class Part(NamedTuple):
    """One window of some series: `[batch, time, …]` arrays, each as a `Panel` has it.

    A series that is cut into several windows has `anchors` for its registers.
    `given` has the fills that overrule the method's, wherever its outcomes are not 0.
    """

    window: Window
    values: np.ndarray
    clock: np.ndarray | None = None
    faults: np.ndarray | None = None
    due: np.ndarray | None = None
    blanks: np.ndarray | None = None
    anchors: Mapping[Register, Anchors] = {}
    given: Fills | None = None


class Estimate(NamedTuple):
    """A window's gaps, their fills, and which of those are `wanted` by the rules.

    The `output` is as it was before any `constraints` between columns moved it to the `fills`.
    """

    transform: Transform
    output: Postprocessed
    wanted: np.ndarray
    fills: np.ndarray
    constraints: Constraints | None


class Request(NamedTuple):
    """What a window asks of the model. Each array has an entry for each of `transform.gaps`.

    `cells` are their flat places in the core. A cell that `is_certain` has no draws.
    """

    transform: Transform
    cells: np.ndarray
    wanted: np.ndarray
    is_certain: np.ndarray


class Plan(NamedTuple):
    """A part whose outcomes are decided. It has no `request` if the model has nothing to fill."""

    part: Part
    fills: Fills
    faults: np.ndarray
    long_gaps: int
    given: dict[str, np.ndarray]
    request: Request | None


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
        self.longest_gap = rules.longest_gap(step)
        self._names, self._places = tuple(columns), np.array(places)
        self._modelled = np.isin(columns, self.metadata.columns)
        self._written = ~np.isin(columns, context)
        self.fillable = self._modelled & self._written
        self.columns = Columns.of(predictor, rules, step or self.metadata.step)
        limits = {name: profile.limits for name, profile in self.profiles.items()}
        self.limits = [limits.get(name, Limits()) for name in columns]
        self.relations: Sequence[Relation] = ()

    @property
    def profiles(self) -> dict[str, Profile]:
        """Those of the model's columns, by name."""
        return dict(zip(self.metadata.columns, self.columns.profiles, strict=True))

    def with_columns(self, columns: Columns) -> Filler:
        filler = copy(self)
        filler.columns = columns
        return filler

    def with_relations(self, relations: Sequence[Relation]) -> Filler:
        filler = copy(self)
        filler.relations = relations
        return filler

    def with_profiles(self, profiles: Sequence[Profile]) -> Filler:
        """With those of a panel that was reconciled with the model's."""
        own = [profiles[place] for place in self._places]
        # A model of a counter's increments says nothing of a column that has turned out to fall.
        no_counter = [one.differenced and one.kind != Kind.COUNTER for one in own]
        fallback = self.columns.fallback | no_counter
        return self.with_columns(replace(self.columns, profiles=own, fallback=fallback))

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
        self, part: Part, watch: Callable[[Estimate], None] | None = None
    ) -> tuple[Fills, FillCounts]:
        """The core of the part's window, filled. Only cells that are due are counted."""
        plan = self.plan(part)
        inferred = plan.request and self.predictor.infer(plan.request.transform.inputs, part.clock)
        return self.finish(plan, inferred, watch)

    def plan(self, part: Part) -> Plan:
        """The first half of `fill`, up to the model's call, which many plans can then share."""
        core = part.values[:, part.window.kept]
        faults = np.zeros(core.shape, np.int8)
        if part.faults is not None:
            faults = part.faults[:, part.window.kept] * self._written
        gaps = np.isnan(core) & self._written
        if self.rules.clean:
            gaps |= faults > 0
        outcomes, long_gaps = self._by_rules(part.window, gaps)
        given = _given(part, outcomes)
        if part.blanks is not None:
            blanks = part.blanks[:, part.window.kept]
            outcomes = np.where(gaps & (blanks != 0), blanks, outcomes)
        if given:
            outcomes = np.where(given["outcomes"], given["outcomes"], outcomes)
        fills = self.unfilled(core, outcomes)
        request = self._request(part, outcomes) if is_fill(outcomes).any() else None
        return Plan(part, fills, faults, long_gaps, given, request)

    def finish(
        self, plan: Plan, inferred: Outputs | None, watch: Callable[[Estimate], None] | None = None
    ) -> tuple[Fills, FillCounts]:
        """The second half of `fill`, given the model's outputs for the plan's request."""
        part, arrays, given = plan.part, plan.fills.arrays, plan.given
        if inferred:
            self._estimate(plan, inferred, watch)
        for name, array in given.items():
            is_given = is_fill(given["outcomes"]) & ~np.isnan(array)
            np.copyto(arrays[name], array, where=is_given)
        outcomes = arrays["outcomes"]
        if part.due is not None:
            outcomes = outcomes * part.due[:, part.window.kept]
        return plan.fills, FillCounts.of_cells(self._names, plan.faults, outcomes, plan.long_gaps)

    def unfilled(self, values: np.ndarray, outcomes: np.ndarray | None = None) -> Fills:
        """These rows as they were read, with the arrays that the rules ask for."""
        return Fills(
            values.copy(),
            lower=values.copy() if self.rules.interval else None,
            upper=values.copy() if self.rules.interval else None,
            limits=self.limits,
            outcomes=np.zeros(values.shape, np.int8) if outcomes is None else outcomes,
            gap_lengths=np.zeros(values.shape) if self.rules.gap_lengths else None,
        )

    def _by_rules(self, window: Window, gaps: np.ndarray) -> tuple[np.ndarray, int]:
        """The outcomes that the user's rules decide, and how many gaps are too long."""
        outcomes = gaps * np.where(self._modelled, Outcome.METHOD, Outcome.NO_READINGS).astype("i1")
        if self.longest_gap == math.inf and self.rules.edges:
            return outcomes, 0
        start, rows = window.core.start, len(window.core)
        before, after = neighbours(~gaps[..., self.places])
        before = np.where(before < 0, window.before.rows - start, before)
        after = np.where(after == rows, window.after.rows - start, after)
        at_edge = (np.isinf(before) | np.isinf(after)) & (not self.rules.edges)
        before, after = np.maximum(before, -1 - start), np.minimum(after, window.length - start)
        too_long = (after - before - 1 > self.longest_gap) & ~at_edge
        outcomes[..., self.places] = np.select(
            [at_edge, too_long], [Outcome.EDGE, Outcome.LONG_GAP], outcomes[..., self.places]
        )
        opens_gap = before + 1 == np.arange(rows)[:, None]
        return outcomes, int(np.sum(too_long & opens_gap))

    def _request(self, part: Part, outcomes: np.ndarray) -> Request | None:
        """The fills that are planned in `outcomes`, less those that prove to have no basis."""
        faults = None if part.faults is None else part.faults[..., self.places]
        readings = part.values[..., self.places]
        transform = Transform(
            self.columns, part.window, readings, part.clock, faults, self.rules.clean
        )
        gaps = transform.gaps
        cells = np.ravel_multi_index(
            (gaps.batch, gaps.row - part.window.kept.start, self._places[gaps.column]),
            outcomes.shape,
        )
        wanted = is_fill(outcomes.take(cells))
        is_certain = outcomes.take(cells) == Outcome.USER_VALUE
        for outcome, left in (
            (Outcome.UNREAD_HOUR, transform.unread()),
            (Outcome.NO_ANCHOR, transform.unanchored()),
        ):
            outcomes.put(cells[wanted & left], outcome)
            wanted &= ~left
        return Request(transform, cells, wanted, is_certain) if wanted.any() else None

    def _estimate(
        self, plan: Plan, inferred: Outputs, watch: Callable[[Estimate], None] | None
    ) -> None:
        """Write the fills of the plan's request into its `fills`."""
        assert plan.request
        part, arrays, given = plan.part, plan.fills.arrays, plan.given
        transform, cells, wanted, is_certain = plan.request
        output = transform.postprocess(inferred["filled"], inferred["spread"])
        if not np.isfinite(output.fills[wanted]).all():
            raise ModelError("the model gave a fill that is not a number; train it again")
        found = {"values": output.fills, "outcomes": output.outcomes}
        constrain = partial(self._constraints, part, cells, transform, output)
        if constraints := constrain(given, is_fill):
            found["values"] = constraints.kept(output.fills[:, None])[:, 0]
            moved = constraints.moved(found["values"])
            found["outcomes"] = np.where(moved, Outcome.RELATION, output.outcomes)
        if self.rules.interval:
            factor = self.metadata.interval_factor(self.rules.interval)
            ends = transform.interval(output, factor)
            if constraints:
                ends = constraints.intervals(found["values"], *ends)
            found["lower"], found["upper"] = ends
        if self.rules.gap_lengths:
            found["gap_lengths"] = transform.lengths()
        for name, values in found.items():
            arrays[name].put(cells[wanted], values[wanted])
        if watch and (drawn := wanted & ~is_certain).any():
            if given:  # the other given fills are drawn like any gap
                constraints = constrain(given, lambda outcomes: outcomes == Outcome.USER_VALUE)
            watch(Estimate(transform, output, drawn, found["values"], constraints))

    def _constraints(
        self,
        part: Part,
        cells: np.ndarray,
        transform: Transform,
        output: Postprocessed,
        given: dict[str, np.ndarray],
        binds: Callable[[np.ndarray], np.ndarray],
    ) -> Constraints | None:
        """A `given` fill binds the others as a reading does, if its outcome `binds`."""
        if not self.relations:
            return None
        valid = part.values[:, part.window.kept]
        if part.faults is not None:
            valid = np.where(part.faults[:, part.window.kept], np.nan, valid)
        if given:
            valid = np.where(binds(given["outcomes"]), given["values"], valid)
        return Constraints(
            self.relations, self._names, valid, cells, part.anchors, transform, output
        )


def _given(part: Part, planned: np.ndarray) -> dict[str, np.ndarray]:
    """The core of `part.given`, by name, in the gaps that the user's other rules let be filled."""
    if part.given is None:
        return {}
    arrays = part.given.map(lambda array: array[:, part.window.kept]).arrays
    allowed = is_fill(planned) | (planned == Outcome.NO_READINGS)
    return arrays | {"outcomes": arrays["outcomes"] * allowed}
