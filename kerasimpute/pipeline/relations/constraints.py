"""A window's relations, as constraints on the fills of its gaps."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from kerasimpute.core.relations import Order, Register, Relation, Sum
from kerasimpute.pipeline.relations.balances import Balance
from kerasimpute.pipeline.relations.counter_sums import with_implied_registers, without_falls
from kerasimpute.pipeline.relations.projection import Cells, Pairs, Projection, on_grid
from kerasimpute.pipeline.relations.registers import Anchors, Spans
from kerasimpute.pipeline.transform import Postprocessed, Transform

LEAST_SPREAD = 1e-6  # of the usual: a fill that is sure moves only if no other can


class Constraints:
    """Moves a window's fills, intervals and draws so that they keep the relations.

    A suspect reading binds nothing, and a gap that is left empty counts as its estimate.

    Args:
        columns: The table's, and `readings[batch, time, column]` their valid readings in the core.
        places: Where in `readings`, flattened, each cell of `transform.gaps` lies.
        anchors: For each register, its readings beyond the core.
    """

    def __init__(
        self,
        relations: Sequence[Relation],
        columns: Sequence[str],
        readings: np.ndarray,
        places: np.ndarray,
        anchors: Mapping[Register, Anchors],
        transform: Transform,
        output: Postprocessed,
    ) -> None:
        self._output, self._readings = output, readings
        self._columns = {name: at for at, name in enumerate(columns)}
        self._index = np.full(readings.shape, -1)
        estimated = np.flatnonzero(np.isfinite(output.fills))
        self._index.put(places[estimated], estimated)
        self._cells = _cells(transform, output, self._scales(relations)[places % len(columns)])
        registers = [one for one in relations if isinstance(one, Register)]
        implied = with_implied_registers(readings, relations, columns)
        self._spans = [
            Spans(one, transform.window, *self._of(one, implied), anchors.get(one, Anchors()))
            for one in registers
        ]
        # The registers follow from the amounts, so their other relations have to come last.
        names, fixed = {one.register for one in registers}, np.zeros(len(places), bool)
        first = [one for one in relations if names.isdisjoint(one.columns)]
        self._first = self._projection(first, [one.balance for one in self._spans], fixed)
        fixed = fixed.copy()
        for one in self._spans:
            fixed[one.cells] = True
        last = [one for one in relations if not names.isdisjoint(one.columns)]
        self._last, self._fixed = self._projection(last, [], fixed), fixed
        counters = {columns[at] for at in np.unique(places[self._cells.follows] % len(columns))}
        self._counter_sums = [
            self._sum(one)
            for one in relations
            if isinstance(one, Sum) and not counters.isdisjoint(one.columns)
        ]

    def kept(self, values: np.ndarray) -> np.ndarray:
        """`values[cell, draw]`, moved so that they keep the relations."""
        values = self._first.values(values)
        for one in self._spans:
            one.round_open_spans(values)
            levels, scale = one.levels(values), self._cells.scale[one.cells, None]
            if np.isfinite(scale).all():
                levels = np.rint(levels * scale) / scale
            values[one.cells] = levels.clip(*self._cells.firm[:, one.cells, None])
        if self._spans:
            values = self._last.values(values)
        for balance in self._counter_sums:
            values = without_falls(values, balance, self._cells, self._fixed)
        return values

    def moved(self, fills: np.ndarray) -> np.ndarray:
        """Which of the `kept` fills differ from the method's by more than rounding."""
        return np.abs(fills - self._output.fills) > 1 / self._cells.scale

    def intervals(
        self, fills: np.ndarray, lower: np.ndarray, upper: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The method's intervals, moved with the `kept` fills and cut to what can be."""
        shift, (low, high) = fills - self._output.fills, self._cells.usual
        cells = np.flatnonzero(shift)
        # One end may have been cut off at a limit, and a fill that had to move was not sure.
        half = np.maximum(upper - self._output.fills, self._output.fills - lower)
        half = np.where(self.moved(fills), np.maximum(half, np.abs(shift)), half)
        ends = np.array([lower, upper])
        least, most = np.where(fills < low, -np.inf, low), np.where(fills > high, np.inf, high)
        ends[:, cells] = np.clip([fills - half, fills + half], least, most)[:, cells]
        narrowed = ends.copy()
        self._first.intervals(fills, *narrowed)
        for one in self._spans:
            # Its share of a span that reaches into other windows is only a guess.
            narrowed[:, one.shared_cells] = ends[:, one.shared_cells]
            one.intervals(fills, *narrowed)
        self._last.intervals(fills, *narrowed)
        # A writer rounds the ends outwards, which would turn a float's error into a whole digit.
        narrowed = np.where(np.abs(narrowed - fills) < 1e-6 / self._cells.scale, fills, narrowed)
        # An angle's interval that crosses north has its ends the other way round.
        is_angle = lower > upper
        return np.where(is_angle, lower, narrowed[0]), np.where(is_angle, upper, narrowed[1])

    def _scales(self, relations: Sequence[Relation]) -> np.ndarray:
        scales = np.full(len(self._columns), np.inf)
        for one in relations:
            for name, decimals in zip(one.columns, one.decimals, strict=False):
                scales[self._columns[name]] = np.inf if decimals is None else 10.0**decimals
        return scales

    def _of(self, relation: Relation, readings: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The readings and the cells of its columns, each `[column, batch, time]`."""
        places = [self._columns[name] for name in relation.columns]
        readings = readings[..., places]
        cells = np.where(np.isnan(readings), self._index[..., places], -1)
        return np.moveaxis(readings, -1, 0), np.moveaxis(cells, -1, 0)

    def _projection(
        self, relations: Sequence[Relation], balances: list[Balance], fixed: np.ndarray
    ) -> Projection:
        cells = replace(self._cells, firm=self._cells.firm.copy())
        pairs = [self._order(one, cells) for one in relations if isinstance(one, Order)]
        balances += [self._sum(one) for one in relations if isinstance(one, Sum)]
        return Projection(cells, pairs, balances, fixed)

    def _order(self, relation: Order, cells: Cells) -> Pairs:
        """The rows with both cells empty. Where one is read, it bounds the other in `cells`."""
        readings, index = self._of(relation, self._readings)
        for own, rounding in enumerate([np.floor, np.ceil]):
            rows = (index[own] >= 0) & ~np.isnan(readings[1 - own])
            at = index[own][rows]
            bound = on_grid(rounding, readings[1 - own][rows], cells.scale[at])
            cells.firm[1 - own, at] = bound.clip(*cells.firm[:, at])
        return Pairs(*index[:, (index >= 0).all(axis=0)])

    def _sum(self, relation: Sum) -> Balance:
        readings, index = (
            part.reshape(len(part), -1).T for part in self._of(relation, self._readings)
        )
        empty, signs = index >= 0, np.array(relation.signs, float)
        rows = empty.any(axis=1) & (empty | ~np.isnan(readings)).all(axis=1)
        groups, terms = np.nonzero(empty[rows])
        targets = -np.nan_to_num(readings[rows]) @ signs
        return Balance(
            index[rows][groups, terms], signs[terms], groups, targets, relation.tolerance
        )


def _cells(transform: Transform, output: Postprocessed, scale: np.ndarray) -> Cells:
    columns, column = transform.columns, transform.gaps.column
    limits = np.where(columns.circular, [[-np.inf], [np.inf]], columns.limits)[:, column]
    stated = np.array([profile.limits.stated for profile in columns.profiles])[column]
    usual = np.array([np.fmax(limits[0], output.least), np.fmin(limits[1], output.most)])
    usual = np.array([np.fmin(usual[0], output.fills), np.fmax(usual[1], output.fills)])
    spread = np.nan_to_num(output.spread, posinf=0)
    spread = spread + LEAST_SPREAD * (float(np.median(spread)) or 1.0)
    firm = np.where(stated, limits, [[-np.inf], [np.inf]])
    # A counter that the method lets fall in a gap starts again there.
    number = transform.gaps.number
    follows = columns.counters[column] & (np.diff(number, prepend=-1) == 0)
    follows &= ~np.isin(number, number[follows & (np.diff(output.fills, prepend=0) < -1e-9)])
    return Cells(spread, scale, usual, firm, follows)
