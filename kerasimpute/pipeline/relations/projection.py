"""Moves fills as little as their spreads allow, until they keep some orders and sums."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from kerasimpute.pipeline.relations.balances import Balance

ROUNDS = 20  # of alternating projection, which only shares the moves out; the last steps are exact


@dataclass(frozen=True)
class Cells:
    """What is known of each cell of a window's gaps.

    Attributes:
        spread: The scale of its fill's error, above 0.
        scale: 10 to the power of its column's decimals; infinite if those are not rounded.
        usual: `[low or high, cell]`: the limits that were inferred, which a relation overrules.
        firm: Likewise, those that the user stated, or that an order with a reading sets.
        follows: Whether it is a counter's, and cannot be below the cell before it.
    """

    spread: np.ndarray
    scale: np.ndarray
    usual: np.ndarray
    firm: np.ndarray
    follows: np.ndarray


class Pairs(NamedTuple):
    """Each cell of `low` is at most the one of `high`."""

    low: np.ndarray
    high: np.ndarray


class Projection:
    """Orders and balances on cells, of which the `fixed` are not to move.

    The fills of a sum are rounded here to their columns' decimals, as are those of an order that
    lie close together. So any writer can round each column on its own.
    """

    def __init__(
        self, cells: Cells, pairs: Sequence[Pairs], balances: Sequence[Balance], fixed: np.ndarray
    ) -> None:
        self._cells, self._fixed = cells, fixed
        self._pairs = [one for one in pairs if len(one.low)]
        self._balances = [one for one in balances if len(one.cells)]
        self._firm, self._usual = cells.firm[..., None].copy(), cells.usual.copy()
        self._pass_bounds_on(*self._firm)
        for one in self._balances:
            bounds = self._usual[:, one.cells].clip(*self._firm[:, one.cells, 0])
            self._usual[:, one.cells[one.is_out_of_reach(*bounds)]] = [[-np.inf], [np.inf]]
        uses = np.zeros(len(fixed), int)
        for one in self._balances:
            uses[one.cells] += 1
        self._steps = list(_in_solving_order(self._balances, uses > 1, ~fixed))
        self._held = fixed | (uses > 0)
        for pair in self._pairs:
            uses[np.concatenate(pair)] += 1
        self._shared = [one for one in self._balances if (uses[one.cells] > 1).any()]

    def values(self, values: np.ndarray) -> np.ndarray:
        """`values[cell, draw]`, moved."""
        low = np.minimum(self._usual[0, :, None], values).clip(*self._firm)
        high = np.maximum(self._usual[1, :, None], values).clip(*self._firm)
        low[self._fixed] = high[self._fixed] = values[self._fixed]
        values = values.clip(low, high)
        for one in self._shared:
            lone = one.of_groups(one.sums(np.ones(len(one.cells))) == 1)
            self._solve(lone, values, low, high)
            low[lone.cells] = high[lone.cells] = values[lone.cells]
        for _ in range(ROUNDS):
            for one in self._shared:
                self._solve(one, values, low, high)
            moved = [self._meet(pair, values, low, high) for pair in self._pairs]
            if not (self._shared or any(moved)):
                break
        for pair in self._pairs:
            self._separate(pair, values, low, high)
        for one, free in self._steps:
            # The coarsest columns first, so that finer ones can make up for their rounding.
            scales = self._cells.scale[one.cells]
            for scale in np.unique(scales[free]):
                self._solve(one, values, low, high)
                cells = one.cells[chosen := free & (scales == scale)]
                if np.isfinite(scale):
                    rounded = one.rounded(values[one.cells], chosen, scale)[chosen]
                    values[cells] = rounded.clip(*self._firm[:, cells])
                low[cells] = high[cells] = values[cells]
        return self._in_order(values)

    def intervals(self, fills: np.ndarray, lower: np.ndarray, upper: np.ndarray) -> None:
        """Narrow, in place, intervals that lie around `fills` that were moved."""
        lower[:] = np.maximum(lower, self._firm[0, :, 0]).clip(None, fills)
        upper[:] = np.minimum(upper, self._firm[1, :, 0]).clip(fills)
        # Only what the other intervals rule out is cut, since the errors may well be correlated.
        for one in [*(step for step, _ in self._steps), *self._shared]:
            cells = one.cells
            least, most = np.squeeze(one.implied(lower[cells, None], upper[cells, None]), -1)
            lower[cells] = least.clip(lower[cells], fills[cells])
            upper[cells] = most.clip(fills[cells], upper[cells])
        self._order_ends(lower, upper, fills)

    def _order_ends(self, lower: np.ndarray, upper: np.ndarray, fills: np.ndarray) -> None:
        """Put the intervals' ends in order too, so that rounding them outwards keeps it."""

        def narrow(low: np.ndarray, high: np.ndarray) -> None:
            lower[high] = lower[low].clip(lower[high], fills[high])
            upper[low] = upper[high].clip(fills[low], upper[low])

        def make_room(low: np.ndarray, high: np.ndarray) -> None:
            lower[low] = np.minimum(lower[low], on_grid(np.floor, lower[high], scale[high]))
            upper[high] = np.maximum(upper[high], on_grid(np.ceil, upper[low], scale[low]))

        scale = 10 * self._cells.scale  # ends are written with more decimals than fills
        self._until_settled(narrow, lower, upper)
        self._until_settled(make_room, lower, upper)

    def _solve(self, one: Balance, values: np.ndarray, low: np.ndarray, high: np.ndarray) -> None:
        cells = one.cells
        least = low[cells]
        if one.scales_down:
            least = np.maximum(least, np.minimum(values[cells], 0))
        values[cells] = one.solved(values[cells], self._cells.spread[cells], least, high[cells])

    def _meet(self, pair: Pairs, values: np.ndarray, low: np.ndarray, high: np.ndarray) -> bool:
        """Move fills that are out of order to their mean, weighted by precision, if any are."""
        broken = (values[pair.low] > values[pair.high]).any(axis=1)
        if not broken.any():
            return False
        under, over = pair.low[broken], pair.high[broken]
        share = 1 / (1 + (self._cells.spread[over] / self._cells.spread[under])[:, None] ** 2)
        mean = values[under] - (values[under] - values[over]) * share
        values[under] = np.minimum(values[under], mean).clip(low[under], high[under])
        values[over] = np.maximum(values[over], mean).clip(low[over], high[over])
        return True

    def _separate(self, pair: Pairs, values: np.ndarray, low: np.ndarray, high: np.ndarray) -> None:
        """Put a round bound between fills of sums, so that rounding cannot swap their order."""
        under, over = np.array(pair)[:, self._held[pair.low] & self._held[pair.high]]
        scale = np.minimum(self._cells.scale[under], self._cells.scale[over])[:, None]
        bound = on_grid(np.rint, (values[under] + values[over]) / 2, scale)
        bound = bound.clip(low[under], high[over])
        high[under], low[over] = (
            bound.clip(low[under], high[under]),
            bound.clip(low[over], high[over]),
        )
        for cells in (under, over):
            values[cells] = values[cells].clip(low[cells], high[cells])

    def _in_order(self, values: np.ndarray) -> np.ndarray:
        """Exactly in order, before rounding and after it."""
        if not self._pairs:
            return values
        held, scale = self._held[:, None], self._cells.scale[:, None]
        least, most = np.where(held, values, self._firm)
        self._pass_bounds_on(least, most)
        values = np.where(held, values, values.clip(least, most).clip(*self._firm))

        def round_if_near(low: np.ndarray, high: np.ndarray) -> None:
            near = values[high] - values[low] < 1 / np.minimum(scale[low], scale[high])
            under = np.where(held[low], values[low], on_grid(np.rint, values[low], scale[low]))
            over = on_grid(np.rint, values[high], scale[high])
            over = np.maximum(over, on_grid(np.ceil, under, scale[high]))
            for cells, rounded in ((low, under), (high, over)):
                rounded = rounded.clip(*self._firm[:, cells])
                values[cells] = np.where(near & ~held[cells], rounded, values[cells])

        self._until_settled(round_if_near, values)
        return values

    def _pass_bounds_on(self, least: np.ndarray, most: np.ndarray) -> None:
        """Along each chain of orders, in place: a minimum is below whatever the mean is below."""
        scale = self._cells.scale[:, None]

        def tighten(low: np.ndarray, high: np.ndarray) -> None:
            least[high] = on_grid(np.ceil, least[low], scale[high]).clip(least[high], most[high])
            most[low] = on_grid(np.floor, most[high], scale[low]).clip(least[low], most[low])

        self._until_settled(tighten, least, most)

    def _until_settled(
        self, step: Callable[[np.ndarray, np.ndarray], None], *arrays: np.ndarray
    ) -> None:
        """Apply a step to each order until it changes the arrays no more, as chains need."""
        for _ in range(len(self._pairs) + 1):
            before = np.array(arrays)
            for pair in self._pairs:
                step(*pair)
            if np.array_equal(before, arrays, equal_nan=True):
                break


@np.errstate(invalid="ignore", over="ignore")
def on_grid(rounding: np.ufunc, values: np.ndarray, scale: np.ndarray | float) -> np.ndarray:
    """Rounded to units of `1 / scale`. A value within a float's error of a unit stays as it is."""
    units = values * scale
    is_off = np.abs(units - np.rint(units)) > 1e-6
    return np.where(is_off, rounding(units) / scale + 0.0, values)


def _in_solving_order(
    balances: Sequence[Balance], shared: np.ndarray, free: np.ndarray
) -> Iterator[tuple[Balance, np.ndarray]]:
    """Parts of the balances, each with the terms that no earlier part has fixed.

    Where balances share cells, the groups with one free term go first, as those have no choice.
    """
    free, waiting = free.copy(), []

    def step(part: Balance) -> tuple[Balance, np.ndarray]:
        terms = free[part.cells]
        free[part.cells] = False
        return part, terms

    for one in balances:
        if shared[one.cells].any():
            waiting.append(one)
        else:
            yield step(one)
    while waiting:
        count = free.sum()
        for one in waiting:
            if (single := one.sums(free[one.cells].astype(int)) == 1).any():
                yield step(one.of_groups(single))
        if free.sum() == count:
            yield step(waiting.pop(0))
