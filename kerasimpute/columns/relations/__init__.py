"""Finds the relations that the columns always keep.

`orders`, `sums` and `registers` each propose some from a sample, and `measuring` holds them against
every reading. `parsing` reads the user's. The pipeline keeps them, in `pipeline.relations`.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from kerasimpute.columns.relations.measuring import Measurement, measure
from kerasimpute.columns.relations.neighbours import most_correlated
from kerasimpute.columns.relations.orders import find_orders, without_implied
from kerasimpute.columns.relations.parsing import Stated, parse_relations
from kerasimpute.columns.relations.registers import find_registers
from kerasimpute.columns.relations.sums import find_sums, independent
from kerasimpute.core.panel import Panel
from kerasimpute.core.profile import Kind
from kerasimpute.core.relations import Order, Register, Relation, Sum
from kerasimpute.core.rules import Rules
from kerasimpute.core.sampling import sample_panel
from kerasimpute.errors import DataError, Message, Setting

# Of the readings, that may break a stated relation: a few bad readings do not make it false.
MOST_BROKEN_SHARE = 0.01


def with_relations(panel: Panel, rules: Rules) -> Panel:
    """A profiled panel with the relations that the user stated, and those that were found."""
    stated = parse_relations(rules.relations, panel.columns)
    for relation in stated.kept:
        _check_kinds(relation, panel)
    measured = measure(stated.kept, panel)
    notes = [_contradiction(one) for one in measured if one.broken]
    relations = (*(one.relation for one in measured), *found_relations(panel, stated))
    return replace(panel, relations=relations, notes=(*panel.notes, *notes))


def found_relations(panel: Panel, stated: Stated) -> list[Relation]:
    """Those that every valid reading of a profiled panel keeps, other than the user's."""
    usable = np.array([_is_usable(panel, at) for at in range(len(panel.columns))])
    if not stated.search or usable.sum() < 2:
        return []
    sample = sample_panel(panel)
    values, names = sample.valid()[:, usable], np.array(panel.columns, object)[usable].tolist()
    kinds = np.array([profile.kind for profile in panel.profiles])[usable]
    daily = np.array([profile.daily_reset is not None for profile in panel.profiles])[usable]
    neighbours = most_correlated(values)
    proposed: list[Relation] = [
        *find_registers(values, names, sample.edges, panel.step, ~daily),
        *find_sums(values, names, neighbours),
        *find_orders(values, names, neighbours, ~np.isin(kinds, [Kind.COUNTER, Kind.STATE])),
    ]
    proposed = [one for one in proposed if not stated.mentions(one)]
    held = [one.relation for one in measure(proposed, panel) if not one.broken]
    sums = independent([one for one in held if isinstance(one, Sum)])
    lowest = np.fmin.reduce(values, axis=0)
    never_negative = {name for name, low in zip(names, lowest, strict=True) if low >= 0}
    orders = without_implied([one for one in held if isinstance(one, Order)], sums, never_negative)
    return [*(one for one in held if isinstance(one, Register)), *sums, *orders]


def _is_usable(panel: Panel, at: int) -> bool:
    """Whether a column holds numbers that vary, and that can be compared and added."""
    profile = panel.profiles[at]
    varies = bool(profile.extent) and profile.extent[0] < profile.extent[1]
    return varies and profile.kind != Kind.ANGLE and panel.columns[at] not in panel.labels


def _check_kinds(relation: Relation, panel: Panel) -> None:
    for name in relation.columns:
        profile = panel.profiles[panel.columns.index(name)]
        if name in panel.labels:
            problem = "holds words"
        elif profile.kind == Kind.ANGLE:
            problem = "is an angle"
        elif isinstance(relation, Register) and profile.daily_reset is not None:
            problem = "starts again each day"
        elif isinstance(relation, Register) and min(profile.extent, default=0) < 0:
            problem = "has negative readings"
        else:
            continue
        raise DataError(
            Setting("relations", str(relation)), f" cannot be kept: {name} {problem}; leave it out"
        )


def _contradiction(measured: Measurement) -> Message:
    """A note on the few readings that break a stated relation. More of them are an error."""
    where = f"{measured.broken:,} of {measured.compared:,} places, such as {measured.example}"
    if measured.broken > MOST_BROKEN_SHARE * measured.compared:
        raise DataError(
            Setting("relations", str(measured.relation)),
            f" is broken by the readings in {where}; correct it or leave it out",
        )
    return Message(f"the readings break {measured.relation} in {where}; they are left as they are")
