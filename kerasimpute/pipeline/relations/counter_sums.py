"""Keeps counters that add up, such as two tariffs and their total, from falling in a gap."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from kerasimpute.core.relations import Register, Relation, Sum
from kerasimpute.pipeline.relations.balances import Balance
from kerasimpute.pipeline.relations.projection import Cells

TIGHTENINGS = 4  # each passes the bounds once across the columns and once along the rows


def with_implied_registers(
    readings: np.ndarray, relations: Sequence[Relation], columns: Sequence[str]
) -> np.ndarray:
    """`readings[..., column]`, with each register's value wherever a sum of readings gives it."""
    registers = {one.register for one in relations if isinstance(one, Register)}
    for one in relations:
        if isinstance(one, Sum) and not registers.isdisjoint(one.columns):
            places, signs = [columns.index(name) for name in one.columns], np.array(one.signs)
            own, readings = readings[..., places], readings.copy()
            lone = np.isnan(own) & (np.isnan(own).sum(axis=-1, keepdims=True) == 1)
            implied = -(np.nan_to_num(own) @ signs)[..., None] * signs
            lone &= np.isin(one.columns, list(registers))
            readings[..., places] = np.where(lone, implied, own)
    return readings


def without_falls(
    values: np.ndarray, balance: Balance, cells: Cells, fixed: np.ndarray
) -> np.ndarray:
    """`values[cell, draw]` that keep a sum row by row, moved so that its counters only rise.

    Each row in turn is solved again, between the row before it and what the later rows allow.
    """
    rising = balance.cells[cells.follows[balance.cells]]
    if not (values[rising] < values[rising - 1]).any():
        return values
    low, high = _reachable(values, balance, cells, fixed)
    for row in balance.each_group():
        own = row.cells
        least = np.where(cells.follows[own, None], values[own - 1], -np.inf)
        least = least.clip(low[own], high[own])
        if ((values[own] < least) | (values[own] > high[own])).any():
            solved = row.solved(
                values[own].clip(least, high[own]), cells.spread[own], least, high[own]
            )
            if np.isfinite(scale := cells.scale[own].max()):
                solved = row.rounded(solved, np.ones(len(own), bool), scale)
            values[own] = solved.clip(least, high[own])
    return values


def _reachable(
    values: np.ndarray, balance: Balance, cells: Cells, fixed: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The least and most that each cell can be, given the sum in every row of its gap."""
    own, far = balance.cells, 2 * np.abs(values[balance.cells]).max() + 1
    low, high = np.where(fixed[:, None], values, cells.usual.clip(-far, far)[..., None])
    ordered = np.sort(own)
    gaps = np.split(ordered, np.flatnonzero(~cells.follows[ordered]))
    for _ in range(TIGHTENINGS):
        least, most = balance.implied(low[own], high[own])
        low[own] = least.clip(low[own], high[own])
        high[own] = most.clip(low[own], high[own])
        for gap in (one for one in gaps if len(one) > 1):
            low[gap] = np.minimum(np.maximum.accumulate(low[gap]), high[gap])
            high[gap] = np.maximum(np.minimum.accumulate(high[gap][::-1])[::-1], low[gap])
    return low, high
