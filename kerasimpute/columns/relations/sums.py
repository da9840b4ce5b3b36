"""Finds the columns that add up to another, by regressing each on its neighbours."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from fractions import Fraction
from itertools import combinations

import numpy as np

from kerasimpute.columns.relations.neighbours import screened_rows
from kerasimpute.core.relations import Sum

MOST_PARTS = 48  # a regression's cost grows with the square of this
MOST_PAIRED_COLUMNS = 20  # have about a thousand triples, which are all tried
SCREENED_CELLS = 2_000_000  # a narrow table is screened on more rows, to find complete ones
MOST_ROWS = 2_000
CELLS_AT_ONCE = 1_000_000  # in the regressions that are solved together
SPARE_ROWS = 20  # complete rows beyond a regression's terms, so that no fit is exact by chance
COLLINEAR = 1e-4  # of a neighbour's variance: with less of its own, it repeats others
MOST_UNEXPLAINED = 0.01  # of a total's variance, which leaves room for coarse rounding
NEAR_WHOLE = 0.2  # how far rounding may take a coefficient from 0 or 1
FEWEST_VALUES = 8  # distinct values of a total; a few on/off columns can add up by chance

Sides = tuple[tuple[int, ...], tuple[int, ...]]  # the columns on each side of a sum


def find_sums(values: np.ndarray, names: Sequence[str], neighbours: np.ndarray) -> list[Sum]:
    """Sums that nearly hold in `values[row, column]`, the shortest first."""
    rows = screened_rows(values, min(SCREENED_CELLS // len(names), MOST_ROWS))
    screened = values[rows].T.copy()
    found: set[Sides] = set()
    for groups in _groups(neighbours) if len(rows) > SPARE_ROWS else ():
        step = max(CELLS_AT_ONCE // (len(rows) * groups.shape[1]), 1)
        for start in range(0, len(groups), step):
            found.update(_whole_fits(screened, groups[start : start + step]))
    return [
        Sum(tuple(names[at] for at in left), tuple(names[at] for at in right))
        for left, right in sorted(found, key=lambda sides: (len(sides[0] + sides[1]), sides))
    ]


def _groups(neighbours: np.ndarray) -> Iterator[np.ndarray]:
    """`[regression, column]`: some of a column's neighbours, and then the column itself."""
    own, count = np.arange(len(neighbours)), min(neighbours.shape[1], MOST_PARTS)
    # Each further neighbour costs the rows in which it has a gap, so fewer are tried as well.
    while count:
        # The farthest first, or a mean of the parts would explain their total before they did.
        yield np.column_stack([neighbours[:, count - 1 :: -1], own])
        count //= 2
    # Among many mixtures of a few signals, such as an ECG's leads, only the right two show a sum.
    if len(own) <= MOST_PAIRED_COLUMNS and (triples := list(combinations(own, 3))):
        yield np.array(triples)


def _whole_fits(screened: np.ndarray, groups: np.ndarray) -> Iterator[Sides]:
    """The two sides of each group whose last column is the others, each times -1, 0 or 1."""
    terms = screened[groups]
    complete: np.ndarray = np.all(~np.isnan(terms), axis=1)[:, None]
    enough = complete.sum(axis=(1, 2)) >= groups.shape[1] + SPARE_ROWS
    groups, complete = groups[enough], complete[enough]
    terms = np.where(complete, terms[enough], 0)
    terms -= terms.sum(axis=2, keepdims=True) / complete.sum(axis=2, keepdims=True)
    terms *= complete
    with np.errstate(over="ignore", invalid="ignore"):  # absurd readings make no sum
        coefficients, unexplained = _regress(terms @ terms.swapaxes(1, 2))
        whole = coefficients.round().clip(-1, 1)
        fits = (np.abs(coefficients - whole) < NEAR_WHOLE).all(axis=1) & whole.any(axis=1)
    for at in np.flatnonzero(fits & (unexplained < MOST_UNEXPLAINED)):
        if len(np.unique(terms[at, -1])) >= FEWEST_VALUES:
            signs = np.append(whole[at], -1)
            sides = [tuple(sorted(groups[at, signs == sign].tolist())) for sign in (-1, 1)]
            left, right = sorted(sides, key=lambda side: (len(side), side))
            if left:
                yield left, right


def _regress(products: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The last column's coefficients on the others, and the share of it that they leave.

    It is Gauss-Jordan elimination of `[regression, column, column]` cross-products. A column that
    repeats earlier ones gets 0, so that the coefficients stay whole where sums overlap.
    """
    variances = np.diagonal(products, axis1=1, axis2=2).copy()
    count = products.shape[-1] - 1
    used = np.zeros((len(products), count), bool)
    for at in range(count):
        used[:, at] = products[:, at, at] > COLLINEAR * variances[:, at]
        row = products[:, at] / np.where(used[:, at], products[:, at, at], np.inf)[:, None]
        products -= products[:, :, at, None] * row[:, None]
        products[:, at] = row
    return products[:, :-1, -1] * used, products[:, -1, -1] / variances[:, -1].clip(1e-300)


def independent(sums: Sequence[Sum]) -> list[Sum]:
    """Less those that follow from earlier ones."""
    kept: list[Sum] = []
    pivots: dict[str, dict[str, Fraction]] = {}  # a row echelon form, by each row's first column
    for one in sums:
        row = dict(zip(one.columns, map(Fraction, one.signs), strict=True))
        while row and (first := min(row)) in pivots:
            pivot = pivots[first]
            ratio = row[first] / pivot[first]
            row = {name: row.get(name, 0) - ratio * pivot.get(name, 0) for name in row | pivot}
            row = {name: value for name, value in row.items() if value}
        if row:
            pivots[min(row)] = row
            kept.append(one)
    return kept
