"""The two corrections that every model takes from its errors on held-out cells."""

from __future__ import annotations

import keras
import numpy as np
from keras import ops

from kerasimpute.layers.time_ops import GapEdges, Tensor

COVERAGE, NORMAL_FACTOR = 0.9, 1.645
SHORT, LONG = 0.1, 0.5  # depths: a gap of one row, and the middle of one of about sixty


class Fallback(keras.layers.Layer):
    """Moves estimates towards linear interpolation in channels where they do not beat it.

    Each channel has one trust, from 0 to 1, for short gaps and one for long ones.
    """

    def __init__(self, channels: int) -> None:
        super().__init__(name="fallback")
        self.trust = self.add_weight((2, channels), "ones", trainable=False)
        self.built = True

    def blend(self, estimates: Tensor, line: Tensor, edges: GapEdges) -> Tensor:
        trust = self.trust[0] + (self.trust[1] - self.trust[0]) * self.longness(edges.depth())
        return line + (estimates - line) * ops.maximum(trust, edges.stranded())

    def adapt(
        self, channel: np.ndarray, depth: np.ndarray, move: np.ndarray, needed: np.ndarray
    ) -> None:
        """Learn from held-out cells: how far the model left the line, and how far the truth did."""
        channels = self.trust.shape[1]
        longness = np.asarray(self.longness(depth))
        trusts = []
        for weight in (1 - longness, longness):
            cells, moved, agreed = (
                np.bincount(channel, weight * term, channels)
                for term in (1, move * move, move * needed)
            )
            # The best share of the move: 1 if the model is right, under 0.5 if the line is better.
            share = np.clip(agreed / np.maximum(moved, 1e-20), 0, 1.2)
            pooled = np.average(share, weights=cells + 1e-9)
            # A long gap's cells err together, so a channel needs many of them to speak for itself.
            prior = 30 if weight is not longness else 300
            share = (share * cells + pooled * prior) / (cells + prior)
            trusts.append(np.clip((share - 0.35) / 0.45, 0, 1))
        self.trust.assign(np.array(trusts))

    @staticmethod
    def longness(depth: Tensor) -> Tensor:
        return ops.clip((depth - SHORT) * (1 / (LONG - SHORT)), 0.0, 1.0)


class Spread(keras.layers.Layer):
    """Scales a model's own guess at its error so that 1.645 spreads cover 90% of true values.

    The logarithm of the factor is a curve in the gap's depth, plus a term for how much of the
    row is missing, plus a level and a slope in depth for each column.
    """

    def __init__(self, columns: int) -> None:
        super().__init__(name="spread")
        self.shared = self.add_weight((4,), "zeros", trainable=False)
        self.own = self.add_weight((2, columns), "zeros", trainable=False)
        self.built = True

    def factor(self, depth: Tensor, emptiness: Tensor) -> Tensor:
        level, slope = self.shared[0] + self.own[0], self.shared[1] + self.own[1]
        curve = level + depth * (slope + depth * self.shared[2])
        return ops.exp(curve + emptiness * self.shared[3]) * (1 / NORMAL_FACTOR)

    def adapt(
        self, column: np.ndarray, depth: np.ndarray, emptiness: np.ndarray, misses: np.ndarray
    ) -> np.ndarray:
        """Quantile regression on `misses`, errors over the model's guess. Returns them in spreads."""
        columns = self.own.shape[1]
        target = np.log(np.maximum(misses, 1e-6))
        means = np.array([0, depth.mean(), (depth**2).mean(), emptiness.mean()])
        basis = np.column_stack([np.ones_like(depth), depth, depth**2, emptiness]) - means
        project = np.linalg.solve(basis.T @ basis + np.diag([0, 1, 10, 1]), basis.T)
        own_basis = basis[:, :2].T
        own_size = np.array([np.bincount(column, term**2, columns) for term in own_basis])
        prior = np.array([[15.0], [15.0]])
        shared, own = np.array([np.quantile(target, COVERAGE), 0, 0, 0]), np.zeros((2, columns))
        for rate in np.linspace(3.0, 0.3, 40):
            fitted = basis @ shared + (own_basis * own[:, column]).sum(0)
            outside = (target > fitted) - (1 - COVERAGE)
            shared += rate * project @ outside
            pull = np.array([np.bincount(column, term * outside, columns) for term in own_basis])
            own += rate * (pull - 0.25 * prior * own) / (2 * own_size + prior)
        shared[0] -= shared @ means
        own[0] -= own[1] * means[1]
        self.shared.assign(shared)
        self.own.assign(own)
        return np.exp(target - fitted) * NORMAL_FACTOR
