"""Finds the columns that are never above another, though they often come close to it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence

import numpy as np

from kerasimpute.columns.relations.neighbours import screened_rows
from kerasimpute.core.relations import Order, Sum

FEWEST_ROWS = 100  # an order that is false in 1 row of 20 survives these less than once in 100
# An approach is a fall of the difference from above its mean to below a share of that mean. Slow
# columns can stay apart by chance, so an order needs many approaches, or a few close ones.
NEAR = 0.5
FEWEST_APPROACHES = 20
CLOSE = 0.25  # twins with a steady offset never come this close
FEWEST_CLOSE_APPROACHES = 8
LEAST_OVERLAP = 0.05  # the share of readings from different rows that would break the order


def find_orders(
    values: np.ndarray, names: Sequence[str], neighbours: np.ndarray, allowed: np.ndarray
) -> Iterator[Order]:
    """Orders between each `allowed` column of `values[row, column]` and its neighbours."""
    screened, pairs = values[screened_rows(values)].T.copy(), set()
    for at in np.flatnonzero(allowed).tolist():
        others = neighbours[at][allowed[neighbours[at]]]
        above = (screened[others] > screened[at]).any(axis=1)
        below = (screened[others] < screened[at]).any(axis=1)
        pairs |= {(at, other) for other in others[above & ~below].tolist()}
        pairs |= {(other, at) for other in others[below & ~above].tolist()}
    columns = values.T.copy() if pairs else values.T
    for low, high in sorted(pairs):
        if _is_order(columns[low], columns[high]):
            yield Order(names[low], names[high])


def _is_order(low: np.ndarray, high: np.ndarray) -> bool:
    """Whether the order holds, and neither by chance nor for ranges that hardly meet."""
    # Columns that are both off, as at night, are equal whatever their relation.
    compared = ~np.isnan(low + high) & ((low != 0) | (high != 0))
    low, high = low[compared], high[compared]
    difference = high - low
    if len(difference) < FEWEST_ROWS or not 0 <= difference.min() <= CLOSE * difference.mean():
        return False
    if np.searchsorted(np.sort(high), low).mean() < LEAST_OVERLAP * len(high):
        return False

    def approaches(share: float) -> int:
        # A dry hour's rain beside a calm hour's wind is none: each is just at its own floor.
        near = (difference <= share * difference.mean()) & (low > high.min())
        turns = near[near | (difference > difference.mean())]
        return int(np.count_nonzero(turns[1:] & ~turns[:-1]))

    return approaches(NEAR) >= FEWEST_APPROACHES or approaches(CLOSE) >= FEWEST_CLOSE_APPROACHES


def without_implied(
    orders: Sequence[Order], sums: Sequence[Sum], never_negative: Collection[str]
) -> list[Order]:
    """Less those that follow from two others, or from a sum of parts that are never negative."""
    implied = {
        Order(part, one.left[0])
        for one in sums
        if len(one.left) == 1 and all(part in never_negative for part in one.right)
        for part in one.right
    }
    above = defaultdict(set)
    for order in [*orders, *implied]:
        above[order.low].add(order.high)
    return [
        order
        for order in orders
        if order not in implied
        if not any(order.high in above[middle] for middle in above[order.low])
    ]
