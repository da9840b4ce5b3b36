"""Features of a missing cell that mean the same in every column, for Bridge and the default.

Saved weights depend on the order of the names, and on the constants that centre and scale them.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from keras import ops

from kerasimpute.layers.missing_cells import MissingCells, shifts
from kerasimpute.layers.time_ops import FAR, GapEdges, Tensor, pick, running_totals
from kerasimpute.statistics.relatives import RELATED
from kerasimpute.statistics.weights import Relatives

NEIGHBOURS = (-1, 1, -2, 2, -3, 3, -6, 6, -12, 12)  # rows away, sparser with distance
# Half-widths of the two windows that measure the local level and volatility.
NEAR = 5
WIDE = 32

# A table of names: each entry stands for a tensor, with one row for each of its labels.
Names = Mapping[str, tuple[object, ...]]
ONE = ("",)
ENDS = ("before", "after")
WINDOWS = ("near", "wide")
RANKS = tuple(range(RELATED))

# Differences that a fill might be shifted by.
OFFSETS: Names = {
    "to_line": ONE,
    "to_end": ENDS,
    "to_neighbour": NEIGHBOURS,
    "slope": ("before_1", "before_3", "after_1", "after_3"),
    "to_mean": WINDOWS,
    "residual": ENDS,
    "relative_off_line": RANKS,
    "relative_rise": RANKS,
}
# Further inputs, from which a network decides how to weigh the offsets.
FEATURES: Names = {
    "value": ("fill", "line"),
    "to_relative": RANKS,
    "relative_residual": RANKS,
    "log_distance": (*ENDS, "first_row", "last_row"),
    "closeness": ENDS,
    "depth": ONE,
    "row_residual": ONE,
    "row_known": ONE,
    "neighbour_known": (-2, 2),
    "relative_known": RANKS,
    "mean_residual": WINDOWS,
    "mean_step": WINDOWS,
    "share_known": WINDOWS,
    "volatility": ENDS,
    "relative_volatility": RANKS,
    "relative_correlation": RANKS,
}


class CellFeatures(NamedTuple):
    """`[name, cell]` offsets and features, and each cell's own values."""

    offsets: Tensor
    features: Tensor
    fill: Tensor
    line: Tensor
    step: Tensor
    depth: Tensor


class GapFeatures:
    """Describes any missing cells of a series, around the smoother's fill."""

    def __init__(
        self, smooth: Tensor, residual: Tensor, known: Tensor, relatives: Relatives
    ) -> None:
        self._series = smooth, residual, known, relatives
        self.change = first_differences(smooth) / relatives.step
        # Sums over the readings nearby: of the values, the residuals and the steps.
        terms = (known, smooth * known, ops.abs(residual) * known, ops.abs(self.change) * known)
        self._totals = [running_totals(term, WIDE + 1, WIDE) for term in terms]
        self._row_sums = [ops.sum(terms[term], axis=2) for term in (0, 2)]

    def of(self, cells: MissingCells) -> CellFeatures:
        smooth, residual, known, relatives = self._series
        channels = ops.convert_to_tensor(cells.channels, "int32")
        fill, step = cells.at(smooth), pick(relatives.step, cells.channel)
        sides = pick(smooth, cells.ends)
        line, depth = cells.line(sides[0], sides[1]), GapEdges(cells.since, cells.until).depth()
        beyond = cells.later(ops.repeat(cells.to_ends, 2, axis=0) + shifts(-1, -3, 1, 3))

        # Windows are summed only where they are needed, from the totals at their two ends.
        padding = (cells.row // cells.length * (2 * WIDE + 1) + WIDE + 1) * channels

        def sums(where: Tensor, reach: np.ndarray, totals: Sequence[Tensor]) -> list[Tensor]:
            last, first = (where + padding + rows * channels for rows in (reach, -reach - 1))
            return [ops.cast(pick(one, last) - pick(one, first), "float32") for one in totals]

        counts, levels, residuals, steps = sums(cells.positions, shifts(NEAR, WIDE), self._totals)

        def volatility(where: Tensor) -> Tensor:
            count, total = sums(where, shifts(NEAR), self._totals[::3])
            return ops.log(total / (count + 0.1) + 0.05)

        # The same row and the same gap's ends, in each of the channel's relatives.
        ties = cells.channel + shifts(*RANKS) * channels
        relative, correlation = pick(relatives.related, ties), pick(relatives.correlation, ties)
        sign, to_relative = ops.sign(correlation), relative - cells.channel
        theirs = cells.positions + to_relative
        their_fill = pick(smooth, theirs)
        their_first, their_last = (pick(smooth, cells.ends[end] + to_relative) for end in (0, 1))
        gain = sign * step / pick(relatives.step, relative)

        offsets = {
            "to_line": line - fill,
            "to_end": sides - fill,
            "to_neighbour": pick(smooth, cells.later(shifts(*NEIGHBOURS))) - fill,
            "slope": ops.repeat(sides, 2, axis=0) - pick(smooth, beyond),
            "to_mean": (levels - fill * counts) / (counts + 1e-3),
            "residual": pick(residual, cells.ends) * (step / 3),
            "relative_off_line": (their_fill - cells.line(their_first, their_last)) * gain,
            "relative_rise": (their_last - their_first) * gain,
        }
        place = ops.cast(ops.stack([cells.time + 1, cells.length - cells.time]), "float32")
        distances = ops.concatenate([ops.stack([cells.since, cells.until]), place])
        row_known, row_residual = (pick(sums, cells.row) for sums in self._row_sums)
        features = {
            "value": squash(ops.stack([fill, line])),
            "to_relative": squash(sign * their_fill - fill),
            "relative_residual": squash(sign * pick(residual, theirs)),
            "log_distance": ops.log(ops.clip(distances, 1.0, FAR)) / 2 - 1,
            "closeness": 2 / ops.maximum(distances[:2], 1.0) - 1,
            "depth": 4 * depth - 1,
            "row_residual": ops.log((row_residual + 0.5) / (row_known + 0.5)),
            "row_known": row_known * (4 / ops.cast(channels, "float32")) - 2,
            "neighbour_known": 2 * pick(known, cells.later(shifts(-2, 2))) - 1,
            "relative_known": 2 * pick(known, theirs) - 1,
            "mean_residual": ops.log((residuals + 0.3) / (counts + 0.5)),
            "mean_step": ops.log((steps + 0.3) / (counts + 0.5)),
            "share_known": counts * np.array([[2 / NEAR], [2 / WIDE]], "float32") - 2,
            "volatility": volatility(cells.ends),
            "relative_volatility": volatility(theirs),
            "relative_correlation": 2 * ops.abs(correlation) - 1,
        }
        named = stacked(OFFSETS, offsets), stacked(FEATURES, features)
        return CellFeatures(*named, fill, line, step, depth)


def row_names(names: Names) -> list[str]:
    """One name for each row of `stacked`, such as `to_end_before`."""
    return [f"{name}_{label}".rstrip("_") for name, labels in names.items() for label in labels]


def stacked(names: Names, tensors: Mapping[str, Tensor]) -> Tensor:
    return ops.concatenate(
        [ops.reshape(tensors[name], (len(labels), -1)) for name, labels in names.items()]
    )


def first_differences(x: Tensor) -> Tensor:
    return x - ops.concatenate([x[:, :1], x[:, :-1]], axis=1)


def squash(x: Tensor) -> Tensor:
    """Linear near zero and like a square root beyond, so that a spike does not swamp the rest."""
    return x / ops.sqrt(1 + ops.abs(x))
