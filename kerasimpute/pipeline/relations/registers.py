"""Ties a register and its amounts together, in the spans between the register's readings."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from kerasimpute.core.relations import Register, Relation
from kerasimpute.pipeline.relations.balances import Balance
from kerasimpute.pipeline.relations.counter_sums import with_implied_registers
from kerasimpute.pipeline.relations.projection import on_grid
from kerasimpute.pipeline.windows import Window

# Times the largest amount ever read. A rise of more than this in each missing row is a new meter.
MOST_PLAUSIBLE = 3


class Anchor(NamedTuple):
    """A register's nearest reading beyond one edge of some rows.

    Attributes:
        level: The reading, carried to the edge by the amounts that were read; NaN if none.
        missing: How many amounts are missing on the way.
    """

    level: float = np.nan
    missing: int = 0


class Anchors(NamedTuple):
    """A register beyond both edges of a window's core, and its series' mean rise in a row."""

    before: Anchor = Anchor()
    after: Anchor = Anchor()
    mean: float = 0.0


class _Stretch(NamedTuple):
    """Some rows: their anchors as seen from before and after them, and their amounts."""

    first: Anchor
    last: Anchor
    known: float
    missing: int
    rows: int

    @classmethod
    def of(cls, relation: Register, register: np.ndarray, amounts: np.ndarray) -> _Stretch:
        known = np.append(0, np.nancumsum(amounts)) * relation.factor
        missing = np.append(0, np.cumsum(np.isnan(amounts)))
        first = last = Anchor()
        if len(rows := np.flatnonzero(~np.isnan(register))):
            start, stop = rows[[0, -1]] + 1 - relation.leads
            first = Anchor(register[rows[0]] - known[start], missing[start])
            last = Anchor(register[rows[-1]] + known[-1] - known[stop], missing[-1] - missing[stop])
        return cls(first, last, known[-1], missing[-1], len(amounts))


def find_anchors(
    relations: Sequence[Relation], columns: Sequence[str], stretches: Iterable[np.ndarray]
) -> list[dict[Register, Anchors]]:
    """For each of a series' consecutive stretches of valid readings, `[row, column]`."""
    registers = [one for one in relations if isinstance(one, Register)]
    places = {one: [columns.index(name) for name in one.columns] for one in registers}
    parts = [
        {one: _Stretch.of(one, *values[:, places[one]].T) for one in registers}
        for values in (with_implied_registers(rows, relations, columns) for rows in stretches)
    ]
    anchors: list[dict[Register, Anchors]] = [{} for _ in parts]
    for relation in registers:
        own = [part[relation] for part in parts]
        befores = accumulate(own[:-1], _onward, initial=Anchor())
        afters = list(accumulate(own[:0:-1], _backward, initial=Anchor()))[::-1]
        read = sum(one.rows - one.missing for one in own)
        mean = sum(one.known for one in own) / max(read, 1)
        for found, before, after in zip(anchors, befores, afters, strict=True):
            found[relation] = Anchors(before, after, mean)
    return anchors


def _onward(anchor: Anchor, rows: _Stretch) -> Anchor:
    carried = Anchor(anchor.level + rows.known, anchor.missing + rows.missing)
    return carried if np.isnan(rows.last.level) else rows.last


def _backward(anchor: Anchor, rows: _Stretch) -> Anchor:
    carried = Anchor(anchor.level - rows.known, anchor.missing + rows.missing)
    return carried if np.isnan(rows.first.level) else rows.first


class Spans:
    """One register in a window's core.

    A span that reaches into other windows shares its rise among them by their missing amounts, so
    that its parts add up wherever they are filled.

    Args:
        readings: `[register or amount, batch, time]`, with NaN in the gaps.
        cells: Shaped likewise: each gap's cell, and -1 where there is none.

    Attributes:
        balance: What the missing amounts of each span add up to.
        cells: The register's cells that follow from the amounts.
    """

    def __init__(
        self,
        relation: Register,
        window: Window,
        readings: np.ndarray,
        cells: np.ndarray,
        anchors: Anchors,
    ) -> None:
        self._relation = relation
        before, after = anchors.before, anchors.after
        padded = np.pad(readings[0], [(0, 0), (1, 1)], constant_values=(before.level, after.level))
        cuts = ~np.isnan(padded)
        cuts[:, [0, -1]] = True
        start, end = padded[:, :-1][cuts[:, :-1]], padded[:, 1:][cuts[:, 1:]]
        numbers = np.cumsum(cuts[:, :-1]).reshape(len(cuts), -1) - 1
        span = (numbers[:, 1:] if relation.leads else numbers[:, :-1]).ravel()
        bounds = np.searchsorted(span, np.arange(len(start) + 1))

        amounts, amount_cells = readings[1].ravel() * relation.factor, cells[1].ravel()
        known = np.append(0, np.nancumsum(amounts))
        missing = np.append(0, np.cumsum(np.isnan(amounts)))
        inside, earlier, later = np.diff(missing[bounds]), *np.zeros((2, len(start)))
        earlier[0], later[-1] = before.missing, after.missing
        count = inside + earlier + later
        unexplained = end - start - np.diff(known[bounds])
        slack = relation.tolerance + 1e-9 * np.abs(end)
        most = MOST_PLAUSIBLE * relation.largest * relation.factor * count
        is_closed = (-slack <= unexplained) & (unexplained <= most + slack)
        is_open = np.isnan(start) != np.isnan(end)
        unfilled = np.bincount(span, np.isnan(amounts) & (amount_cells < 0), len(start)) > 0
        # With no reading at one end, only the mean amount is the same in every window. A live
        # register counts none, or it could overshoot the reading that comes later.
        each = np.where(is_closed, unexplained.clip(0) / count.clip(1), anchors.mean)
        each[is_open & window.live] = 0
        crosses = np.zeros(len(start), bool)
        crosses[0] = window.core.start > 0
        crosses[-1] |= window.core.stop < window.length or window.live
        # In live rows, the earlier fills of a span are gone, and the later ones not yet known.
        is_even = unfilled | (is_open & crosses) | (window.live & (count > inside))

        # The shares of the other windows, in whole units so that all parts add up when rounded.
        decimals = relation.decimals[1]
        scale = np.inf if decimals is None else 10.0**decimals / relation.factor
        past, through = on_grid(np.rint, each * [earlier, earlier + inside], scale)

        tied = is_closed & ~is_even & (inside > 0)
        terms = np.isnan(amounts) & tied[span]
        self.balance = Balance(
            amount_cells[terms],
            np.ones(terms.sum()),
            (np.cumsum(tied) - 1)[span[terms]],
            (through - past)[tied] / relation.factor,
            relation.tolerance / relation.factor,
            scales_down=True,
        )
        self._open_cells = amount_cells[np.isnan(amounts) & (is_open & ~is_even)[span]]
        self.shared_cells = amount_cells[terms & (count > inside)[span]]

        rows = np.flatnonzero((cells[0] >= 0) & (is_closed | is_open)[numbers[:, :-1]])
        self.cells, own = cells[0].ravel()[rows], numbers[:, :-1].ravel()[rows]
        at = np.array([bounds[own], rows + 1 - relation.leads, bounds[own + 1]])
        self._amount_cells, self._at = amount_cells[np.isnan(amounts)], missing[at]
        # What each cell lies between, if all that is missing came after it or before it.
        self._least = (start[own] + known[at[1]] - known[at[0]])[:, None]
        self._most = (end[own] - known[at[2]] + known[at[1]])[:, None]
        self._ends = start[own, None], end[own, None]
        self._each, self._is_even = each[own, None], is_even[own, None]
        self._outside = np.array([past, each * later])[:, own, None]
        self._is_partial = (count > inside)[own, None]

    def round_open_spans(self, values: np.ndarray) -> None:
        """Round in place the amounts that no rise fixes, so the register counts what is written."""
        if (decimals := self._relation.decimals[1]) is not None:
            units = np.rint(np.cumsum(values[self._open_cells] * 10**decimals, axis=0))
            values[self._open_cells] = np.diff(units, axis=0, prepend=0) / 10**decimals

    def levels(self, values: np.ndarray) -> np.ndarray:
        """The register's `cells`, from `values[cell, draw]` whose amounts are final."""
        counts = np.diff(self._at, axis=0)[..., None]
        amounts = np.where(self._is_even, self._each * counts, self._sums(values))
        so_far, to_come = amounts + self._outside
        onward, backward = self._least + so_far, self._most - to_come
        # They differ only by rounding.
        level = np.where(np.isnan(onward), backward.clip(np.minimum(self._ends[1], 0)), onward)
        return np.fmin(level, self._ends[1])

    def intervals(self, fills: np.ndarray, lower: np.ndarray, upper: np.ndarray) -> None:
        """Set the register's intervals in place, from those of the amounts."""
        half = ((upper - lower) / 2)[:, None]
        # Where the missing amounts are not all at hand, the counter's own interval stands.
        own = self._is_even & (np.diff(self._at, axis=0).sum(axis=0)[:, None] > 0)
        own |= self._is_partial
        sides = np.where(np.isnan(self._ends), np.inf, self._sums(half))
        half = np.where(own, half[self.cells], sides.min(axis=0))
        level, tolerance = fills[self.cells, None], self._relation.tolerance
        low = np.fmax(np.fmax(level - half, self._least) - tolerance, self._ends[0])
        high = np.fmin(np.fmin(level + half, self._most) + tolerance, self._ends[1])
        lower[self.cells] = np.minimum(low.clip(np.minimum(level, 0)), level)[:, 0]
        upper[self.cells] = np.maximum(high, level)[:, 0]

    def _sums(self, values: np.ndarray) -> np.ndarray:
        """`[before or after, register's cell, draw]`: the sum of its span's missing amounts."""
        amounts = np.where(self._amount_cells[:, None] >= 0, values[self._amount_cells], 0)
        running = np.cumsum(amounts, axis=0) * self._relation.factor
        return np.diff(np.insert(running, 0, 0, axis=0)[self._at], axis=0)
