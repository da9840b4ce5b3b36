"""The two corrections that every model takes from its errors on held-out cells."""

from __future__ import annotations

import keras
import numpy as np
from keras import ops

from kerasimpute.layers.time_ops import GapEdges, Tensor

COVERAGE, NORMAL_FACTOR = 0.9, 1.645
SHORT, LONG = 0.1, 0.4  # depths: in a gap of two rows, and in the middle of one of about thirty
CELLS_THAT_ERR_TOGETHER = (3, 12)  # in short gaps and in long ones
# Deep in a gap a fill leans on relations between columns, and those drift after training.
DRIFT = 0.3
HEDGE = 0.25
USUAL_SHARE, PRIOR_EVIDENCE = 0.7, 20.0


class Fallback(keras.layers.Layer):
    """Moves estimates back towards simpler ones, in channels where they do not beat them.

    Each channel has a trust from 0 to 1 for short gaps, and one for long gaps. It follows the
    share of the estimates' departure from the simpler ones that proved right on held-out cells:
    1 if they are the truth's best guess, and under 0.5 if the simpler ones are better.

    Args:
        channels: How many there are.
        doubted, trusted: The shares at which trust reaches 0 and 1.
    """

    def __init__(self, channels: int, doubted: float, trusted: float, name: str) -> None:
        super().__init__(name=name)
        self.doubted, self.trusted = doubted, trusted
        self.trust = self.add_weight((2, channels), "ones", trainable=False)
        self.built = True

    def blend(self, estimates: Tensor, simpler: Tensor, edges: GapEdges) -> Tensor:
        trust = self.trust[0] + (self.trust[1] - self.trust[0]) * self.longness(edges.depth())
        return simpler + (estimates - simpler) * ops.maximum(trust, edges.stranded())

    def adapt(
        self,
        channel: np.ndarray,
        depth: np.ndarray,
        size: np.ndarray,
        departure: np.ndarray,
        needed: np.ndarray,
    ) -> None:
        """Learn from held-out cells how far the estimates departed, and how far the truth did."""
        channels = self.trust.shape[1]
        longness = np.asarray(self.longness(depth), float)
        trusts = []
        for weight, together in zip((1 - longness, longness), CELLS_THAT_ERR_TOGETHER, strict=True):
            # A mix of squared and relative error, or a few deep cells would decide for all.
            say = weight * departure / (size + 1e-9)
            moved, agreed, bunched = (
                np.bincount(channel, term, channels) + 1e-30
                for term in (say * departure, say * needed, (say * departure) ** 2)
            )
            # Cells in a gap err together, and a few spikes can hold all the evidence.
            evidence = moved**2 / bunched / together
            shares = np.clip(agreed / moved, -0.2, 1.2)
            pooled = np.average([*shares, USUAL_SHARE], weights=[*evidence, PRIOR_EVIDENCE / 2])
            shares = (shares * evidence + pooled * PRIOR_EVIDENCE) / (evidence + PRIOR_EVIDENCE)
            trusts.append(np.interp(shares, (self.doubted, self.trusted), (0, 1)))
        self.trust.assign(np.array(trusts))

    def hedge_short_gaps(self, channels: np.ndarray) -> None:
        """Stay near the simpler estimates in these channels' short gaps, whatever was learnt."""
        self.trust.assign(self.trust * np.where(channels, [[HEDGE], [1.0]], 1.0))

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
        """For each cell, from its depth and its row's `[batch, time]` share of gaps."""
        level, slope = self.shared[0] + self.own[0], self.shared[1] + self.own[1]
        curve = level + depth * (slope + depth * self.shared[2])
        return ops.exp(curve + (emptiness * self.shared[3])[..., None]) * (1 / NORMAL_FACTOR)

    def adapt(
        self, column: np.ndarray, depth: np.ndarray, emptiness: np.ndarray, misses: np.ndarray
    ) -> np.ndarray:
        """Quantile regression on `misses`, errors over their sizes. Returns them in spreads."""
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
        shared[:2] += DRIFT * np.array([-SHORT, 1])
        own[0] -= own[1] * means[1]
        self.shared.assign(shared)
        self.own.assign(own)
        return np.exp(target - fitted) * NORMAL_FACTOR
