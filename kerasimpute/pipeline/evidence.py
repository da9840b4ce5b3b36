"""The one test that an inferred rule must pass before it changes an estimate.

A rule is a prior. Three things can speak against it: the readings at the ends of the gap, a model
that is sure of another value, and the rule's record in the backtest.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from kerasimpute.columns.series import TOLERANCE
from kerasimpute.core.limits import shortest_way
from kerasimpute.pipeline.model_columns import Rule
from kerasimpute.pipeline.window_gaps import Postprocessed, WindowGaps

SURE_SPREADS = 3.0  # a model this far from a value is sure that it is wrong
DOUBTFUL_SPREADS = 2.0  # and this far, it has left the value out of its 95% interval


class Proposal(NamedTuple):
    """What a rule says of some of a window's gaps. Each array has an entry for each of `cells`.

    Attributes:
        cells: Rising places in `WindowGaps.gaps`.
        low, high: The rule wants each fill between these. For an exact value they are equal.
        broken: True where the cell is beside a reading that breaks the rule.
    """

    rule: Rule
    cells: np.ndarray
    low: np.ndarray | float
    high: np.ndarray | float
    broken: np.ndarray | bool = False


class Verdict(NamedTuple):
    """The cells that a rule was `applied` to, and those of them that nothing speaks against."""

    applied: np.ndarray
    unopposed: np.ndarray


def apply_rule(window: WindowGaps, output: Postprocessed, proposal: Proposal) -> Verdict:
    """Change the fills as proposed, except where the evidence speaks against it.

    Evidence counts for a whole spell: the consecutive cells of one gap that the rule covers.
    """
    rule, cells, low, high, broken = proposal
    gaps, record = window.gaps[cells], window.columns.record
    follows = (np.diff(gaps.series, prepend=-1) == 0) & (np.diff(gaps.row, prepend=-1) == 1)
    spell = np.cumsum(~follows)

    def excess_of(values: np.ndarray) -> np.ndarray:
        excess = values - values.clip(low, high)
        return np.abs(shortest_way(excess, window.columns.turns[gaps.column]))

    # The spread is not widened, so that this is the very test whose record the backtest took.
    excess, spread = excess_of(output.estimates[cells]), output.model_spread[cells]
    tolerance = window.tolerance[gaps.series]
    is_outage = window.outages[gaps.batch, gaps.row].astype(int)
    matters = output.by_model[cells] & record.model_may_overrule[rule, gaps.column, is_outage]
    matters &= excess > tolerance
    # A model that knows nothing gives the mean. One that goes a whole deviation further has seen
    # something, even if the event is too rare for it to have learnt a narrow spread.
    is_bold = excess > excess_of(window.by_column.mean[gaps.series]) + tolerance / TOLERANCE
    contested = _anywhere(spell, matters & (is_bold | (excess > SURE_SPREADS * spread)))
    doubted = contested | _anywhere(spell, matters & (excess > DOUBTFUL_SPREADS * spread))
    # An exact value stays where the model comes near it: a pump is off before and after its run.
    is_near = np.equal(low, high) & (excess <= np.minimum(spread, tolerance))

    in_force = record.in_force[rule, gaps.column] & ~_anywhere(spell, broken)
    applied = in_force & (~contested | is_near)
    proposed = output.fills[cells].clip(low, high)
    output.fills[cells[applied]] = proposed[applied]
    tested = in_force & (np.equal(low, high) | (excess > 0))
    output.rule[cells[tested]], output.proposed[cells[tested]] = rule, proposed[tested]
    output.overruled[cells[tested]] = ~applied[tested]
    return Verdict(cells[applied], cells[applied & ~doubted])


def _anywhere(spell: np.ndarray, found: np.ndarray | bool) -> np.ndarray:
    """Whether each cell's spell has a cell that is `found`."""
    return np.bincount(spell, np.broadcast_to(found, spell.shape))[spell] > 0
