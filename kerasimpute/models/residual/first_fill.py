"""A first fill from the other columns, by imputation units that are fitted in closed form."""

from __future__ import annotations

from typing import Any, NamedTuple

import keras
import numpy as np
from keras import ops

from kerasimpute.layers import ImputationUnit
from kerasimpute.layers.fitted import FittedLayer
from kerasimpute.layers.missing_cells import MissingCells
from kerasimpute.layers.time_ops import GapEdges, Tensor
from kerasimpute.statistics.relatives import change_correlations, closest

ROUNDS = 3  # a round reads the last one's fills, which matters where related columns have gaps too
INPUT_SCALE = 0.02  # keeps a unit's tanh all but linear, as least squares takes it to be
REGRESSORS = 24  # for each channel, so that a wide table is neither slow nor overfitted
RELATIVES = 4  # the closest of them, by which two rows are compared
LEAST_RIDGE = 0.03  # of a regressor's variance; relations drift, however many rows show them
READINGS_A_REGRESSOR = 3.0  # with only this many, the ridge equals the variance
RIDGE_FACTORS = np.array([1, 3, 10, 30, 100, 1000])  # tried on each channel's least ridge
FOLDS = 4  # stretches of time, each scored by a fit to the others
TOLERANCE = 1.01  # a stronger ridge is preferred unless its squared error is this much higher
DEPTH_POWER = 0.75  # a cell's weight falls with its depth, as the cells of one gap err together


class Fills(NamedTuple):
    """`[batch, time, channel]` tensors.

    Attributes:
        rounds: The series with its gaps filled: first by the line, and then by each unit.
        from_others: The last unit's estimate of every cell, from the rest of its row.
        support: The share of that estimate's weight that lies on readings, and not on fills.
    """

    rounds: list[Tensor]
    from_others: Tensor
    support: Tensor


@keras.saving.register_keras_serializable(package="kerasimpute")
class FirstFill(FittedLayer):
    """Bends the line across each gap as the other columns bend there.

    With `u` an `ImputationUnit`'s estimate of a column, its fill is `line(x) + u − line(u)`, both
    lines being drawn between the gap's ends. So the fill meets the readings, whatever the level.

    Args:
        imputation_unit: If False, an ablation: the units estimate 0, and the fill is the line.
    """

    def __init__(self, *, imputation_unit: bool = True, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.imputation_unit = imputation_unit

    def build(self, line_shape: tuple) -> None:
        channels = line_shape[-1]
        self.step = self.add_fitted("step", (channels,), "ones")
        self.relatives = self.add_fitted("relatives", (RELATIVES, channels), dtype="int32")
        self.units = [
            ImputationUnit(return_estimates=True, dtype="float32", trainable=False)
            for _ in range(ROUNDS)
        ]
        for unit in self.units:
            unit.build((None, channels), (None, 1))
            unit.set_weights([np.zeros(weight.shape) for weight in unit.weights])

    def call(self, line: Tensor, known: Tensor, edges: GapEdges) -> Fills:
        rounds = [line]
        for unit in self.units:
            fill, from_others = _bend(unit, rounds[-1], line, edges)
            rounds.append(fill)
        weights = ops.abs(self.units[-1].cross_kernel)
        support = ops.matmul(known, weights / (ops.sum(weights, axis=0) + 1e-6))
        return Fills(rounds, from_others, support)

    def describe(self, line: np.ndarray, known: np.ndarray) -> None:
        """Note each channel's usual step and its relatives, from windows filled by the `line`."""
        steps = np.square(np.diff(line, axis=1)) * known[:, 1:]
        self.step.assign(np.sqrt((steps.sum(axis=(0, 1)) + 1e-4) / (known.sum(axis=(0, 1)) + 1)))
        self.relatives.assign(closest(change_correlations(line), RELATIVES).T)

    def adapt(
        self,
        line: np.ndarray,
        edges: GapEdges,
        truth: np.ndarray,
        hidden: np.ndarray,
        readings: np.ndarray,
    ) -> None:
        """Fit each unit in turn, by ridge regression, to the `truth` of the `hidden` cells.

        Args:
            readings: How many each channel has. Windows overlap, so their cells would overcount.
        """
        channels = line.shape[2]
        if not self.imputation_unit or channels == 1:
            return
        regressors = closest(change_correlations(line), min(REGRESSORS, channels - 1)).T
        ridges = LEAST_RIDGE + READINGS_A_REGRESSOR * len(regressors) / (readings + 1)
        positions = np.flatnonzero(hidden * (1 - np.asarray(edges.stranded())))
        cells = MissingCells(ops.convert_to_tensor(positions, "int32"), edges)
        rows = np.stack([positions, *np.asarray(cells.ends)]) // channels
        share, targets = np.asarray(cells.share), (truth - line).ravel()[positions]
        weights = np.asarray(cells.at(edges.variance())) ** -DEPTH_POWER
        by_channel = [np.flatnonzero(positions % channels == at) for at in range(channels)]

        fill = line
        for unit in self.units:
            kernel, table = np.zeros((channels, channels)), np.reshape(fill, (-1, channels))
            for channel, own in enumerate(by_channel):
                others = regressors[:, channel]
                here, first, last = table[:, others][rows[:, own]]
                bends = here - first - (last - first) * share[own, None]
                examples = np.column_stack([bends, targets[own]]) * np.sqrt(weights[own, None])
                kernel[others, channel] = _ridge_regression(examples, ridges[channel])
            unit.cross_kernel.assign(kernel)
            fill = _bend(unit, fill, line, edges)[0]

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"imputation_unit": self.imputation_unit}


def _bend(
    unit: ImputationUnit, fill: Tensor, line: Tensor, edges: GapEdges
) -> tuple[Tensor, Tensor]:
    """The next fill, and the unit's estimate. `fill` has no gaps, so the unit needs no state."""
    ones = ops.ones_like(fill[..., :1])
    estimate = unit(fill * INPUT_SCALE, ones, ones)[2] / INPUT_SCALE
    return line + (estimate - edges.interpolate(estimate)), estimate


def _ridge_regression(examples: np.ndarray, least_ridge: float) -> np.ndarray:
    """The last column on the others, with a cross-validated ridge. Rows are in the order of time.

    Slow columns correlate by chance for days on end, so the number of rows says too little.
    """
    grams = np.array([fold.T @ fold for fold in np.array_split(examples.astype(float), FOLDS)])
    total = grams.sum(axis=0)
    fitted = np.array([*(total - grams), total])
    penalties = np.multiply.outer(least_ridge * RIDGE_FACTORS, fitted[:, :-1, :-1]) + 1e-3
    matrices = fitted[:, :-1, :-1] + penalties * np.eye(len(total) - 1)
    slopes = np.linalg.solve(matrices, fitted[None, :, :-1, -1:])[..., 0]  # [ridge, fit, regressor]
    to_errors = np.pad(slopes[:, :-1], [(0, 0), (0, 0), (0, 1)], constant_values=-1)
    errors = np.einsum("rfi,fij,rfj->r", to_errors, grams, to_errors).clip(0)
    return slopes[np.flatnonzero(errors <= TOLERANCE * errors.min())[-1], -1]
