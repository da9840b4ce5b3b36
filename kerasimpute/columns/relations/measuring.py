"""Holds relations against every valid reading, allowing for the readings' rounding."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from kerasimpute.core.panel import Panel
from kerasimpute.core.relations import Order, Register, Relation, Sum
from kerasimpute.core.rows import slices

MOST_DECIMALS = 9  # readings with more are taken to be unrounded
SINGLE_PRECISION = 2.0**-23  # the relative error of a reading that was once a float32
DOUBLE_PRECISION = 1e-13  # the same for float64, after some arithmetic
LARGEST_STEP = 10  # a sensor may count in steps of 2, 5 or 10 of its last decimal
PRECISION_READINGS = 1000  # enough to show a column's last decimal
ROUNDING_DEVIATIONS = 5  # that the rounding errors of many amounts may add up to


@dataclass
class Measurement:
    """A relation as the readings show it, and in how many places they break it."""

    relation: Relation
    compared: int = 0
    broken: int = 0
    example: str = ""


class Precision(NamedTuple):
    """A column's decimals, and the most that rounding has moved a reading."""

    decimals: int | None
    error: float


class RunningTotals:
    """The sums of `amounts[row, ...]` between any rows, and how many of those are missing."""

    def __init__(self, amounts: np.ndarray) -> None:
        parts = np.nan_to_num(amounts), np.isnan(amounts)
        self._totals = [np.insert(np.cumsum(part, axis=0), 0, 0, axis=0) for part in parts]

    def between(self, first: np.ndarray, last: np.ndarray, leads: bool) -> tuple[np.ndarray, ...]:
        """Of the steps from a register's reading in row `first` to its reading in row `last`."""
        return tuple(total[last + 1 - leads] - total[first + 1 - leads] for total in self._totals)


def spans(register: np.ndarray, edges: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The rows of each reading and of the next in its series, and the rise between them."""
    rows = np.flatnonzero(~np.isnan(register))
    same = np.diff(np.searchsorted(edges, rows, "right")) == 0
    first, last = rows[:-1][same], rows[1:][same]
    return first, last, register[last] - register[first]


def measure(relations: Sequence[Relation], panel: Panel) -> list[Measurement]:
    if not relations:
        return []
    names = {name for relation in relations for name in relation.columns}
    precisions = _precisions(panel, names)
    # The readings tell which way a register's amounts are labelled.
    ways = [
        [Measurement(replace(one, leads=leads, largest=0)) for leads in (False, True)]
        if isinstance(one, Register)
        else [Measurement(one)]
        for one in relations
    ]
    for columns, edges in _chunks(panel, names):
        for measured in (way for options in ways for way in options):
            own = measured.relation.columns
            _add(
                measured, [columns[name] for name in own], [precisions[name] for name in own], edges
            )
    best = [min(options, key=lambda way: (way.broken, way.relation.tolerance)) for options in ways]
    for measured in best:
        decimals = tuple(precisions[name].decimals for name in measured.relation.columns)
        measured.relation = replace(measured.relation, decimals=decimals)
    return best


def _chunks(panel: Panel, names: set[str]) -> Iterator[tuple[dict[str, np.ndarray], np.ndarray]]:
    """These columns' valid readings, some rows at a time, with the series' edges in those rows."""
    places = {name: at for at, name in enumerate(panel.columns) if name in names}
    # As many rows as would fit of a hundred columns, or a wide table's chunks would be a few rows.
    for span in slices(len(panel.values), min(len(names), 100)):
        parts = [
            panel.valid(slice(span.start + rows.start, span.start + rows.stop))[
                :, [*places.values()]
            ]
            for rows in slices(span.stop - span.start, len(panel.columns))
        ]
        yield dict(zip(places, np.vstack(parts).T, strict=True)), panel.edges - span.start


def _precisions(panel: Panel, names: set[str]) -> dict[str, Precision]:
    readings = {name: np.empty(0) for name in names}
    for columns, _ in _chunks(panel, names):
        for name, column in columns.items():
            distinct = np.union1d(readings[name], column[~np.isnan(column)])
            readings[name] = distinct[:: len(distinct) // PRECISION_READINGS + 1]
    return {name: _precision(distinct) for name, distinct in readings.items()}


def _precision(readings: np.ndarray) -> Precision:
    size = np.abs(readings).max(initial=0)
    if not 0 < size < 1e15:
        return Precision(None, size * DOUBLE_PRECISION)
    single = (readings.astype(np.float32) == readings).all()
    noise = size * (SINGLE_PRECISION if single else DOUBLE_PRECISION)
    for decimals in range(MOST_DECIMALS + 1):
        if noise * 10**decimals > 0.1 and decimals:
            break  # any number would pass for one of so many decimals
        if (np.abs(readings.round(decimals) - readings) <= min(noise, 0.1)).all():
            units = np.rint(readings * 10**decimals).astype(np.int64)
            step = int(np.gcd.reduce(units, initial=LARGEST_STEP)) if len(units) > 10 else 1
            return Precision(decimals, step / 10**decimals / 2 + noise)
    return Precision(None, size * SINGLE_PRECISION)


def _add(
    measured: Measurement,
    columns: list[np.ndarray],
    precisions: list[Precision],
    edges: np.ndarray,
) -> None:
    """Count the places in some rows, and raise the tolerance to what rounding made of them."""
    relation, errors = measured.relation, [one.error for one in precisions]
    allowed: np.ndarray | float
    if isinstance(relation, Order):
        misses, allowed = (columns[0] - columns[1]).clip(0), 0.0
    elif isinstance(relation, Sum):
        misses = np.abs(np.array(relation.signs) @ np.array(columns))
        allowed = 2 * (sum(errors) - min(errors))  # some loggers cut digits off, and do not round
    else:
        first, last, rises = spans(columns[0], edges)
        sums, missing = RunningTotals(columns[1]).between(first, last, relation.leads)
        excess = sums * relation.factor - rises
        # Where amounts are missing, the rest must not pass the rise. A fall is a new start.
        misses = np.where(rises < 0, np.nan, np.where(missing, excess.clip(0), np.abs(excess)))
        terms = np.minimum(last - first, ROUNDING_DEVIATIONS * np.sqrt((last - first) / 3))
        allowed = 2 * errors[0] + terms * errors[1] * relation.factor
        relation = replace(relation, largest=np.fmax.reduce(columns[1], initial=relation.largest))
    broken = np.flatnonzero(misses > allowed)
    if len(broken) and not measured.broken:
        at = broken[0]
        if isinstance(relation, Register):
            measured.example = f"a rise of {rises[at]:g} for amounts of {sums[at]:g}"
        else:
            cells = zip(relation.columns, columns, strict=True)
            measured.example = ", ".join(f"{name} {column[at]:g}" for name, column in cells)
    measured.compared += int(np.count_nonzero(~np.isnan(misses)))
    measured.broken += len(broken)
    tolerance = misses.max(initial=relation.tolerance, where=misses <= allowed)
    measured.relation = replace(relation, tolerance=float(tolerance))
