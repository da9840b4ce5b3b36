"""The two corrections that every model takes from its errors on held-out cells."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import keras
import numpy as np
from keras import ops

from kerasimpute.core.metadata import COVERAGE, NORMAL_FACTOR
from kerasimpute.layers.time_ops import GapEdges, Tensor

SHORT, LONG = 0.1, 0.4  # depths: in a gap of two rows, and in the middle of one of about thirty
CELLS_THAT_ERR_TOGETHER = (3, 12)  # in short gaps and in long ones
# Deep in a gap a fill leans on relations between columns, and those drift after training.
DRIFT = 0.3
PRIOR_SLOPE, PRIOR_SAMPLES = 0.7, 20.0


@keras.saving.register_keras_serializable(package="kerasimpute")
class Shrinkage(keras.layers.Layer):
    """Shrinks estimates towards a baseline, in channels where they do not beat it.

    Each channel keeps a share, from 0 to 1, of the estimates' offset from the baseline: one for
    short gaps and one for long. It follows the slope of the truth's offset on the estimates' in
    held-out cells, which is 1 if they are its best guess, and under 0.5 if the baseline is better.

    Args:
        channels: How many there are.
        slopes: The slopes at which the share kept reaches 0 and 1.
    """

    def __init__(self, channels: int, slopes: Sequence[float] = (0, 1), **kwargs: Any) -> None:
        super().__init__(**kwargs | {"dtype": "float32"})
        self.channels, self.slopes = channels, tuple(slopes)

    def build(self, input_shape: tuple | None = None) -> None:
        self.kept = self.add_weight((2, self.channels), "ones", trainable=False)

    def call(self, estimates: Tensor, baseline: Tensor, edges: GapEdges) -> Tensor:
        kept = self.kept[0] + (self.kept[1] - self.kept[0]) * _long_gap_weight(edges.depth())
        return baseline + (estimates - baseline) * ops.maximum(kept, edges.stranded())

    def adapt(
        self,
        channel: np.ndarray,
        depth: np.ndarray,
        scale: np.ndarray,
        offset: np.ndarray,
        true_offset: np.ndarray,
    ) -> None:
        """Learn from held-out cells' offsets from the baseline, and their errors' `scale`."""
        long = np.asarray(_long_gap_weight(depth), float)
        kept = []
        for weight, together in zip((1 - long, long), CELLS_THAT_ERR_TOGETHER, strict=True):
            # A mix of squared and relative error, or a few deep cells would decide for all.
            weighted = weight * offset / (scale + 1e-9)
            variance, covariance, squares = (
                np.bincount(channel, term, self.channels) + 1e-30
                for term in (weighted * offset, weighted * true_offset, (weighted * offset) ** 2)
            )
            # The effective sample size: cells in a gap err together, and spikes can dominate.
            samples = variance**2 / squares / together
            slopes = np.clip(covariance / variance, -0.2, 1.2)
            pooled = np.average([*slopes, PRIOR_SLOPE], weights=[*samples, PRIOR_SAMPLES / 2])
            slopes = (slopes * samples + pooled * PRIOR_SAMPLES) / (samples + PRIOR_SAMPLES)
            kept.append(np.interp(slopes, self.slopes, (0, 1)))
        self.kept.assign(np.array(kept))

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"channels": self.channels, "slopes": self.slopes}


def _long_gap_weight(depth: Tensor) -> Tensor:
    return ops.clip((depth - SHORT) * (1 / (LONG - SHORT)), 0.0, 1.0)


@keras.saving.register_keras_serializable(package="kerasimpute")
class Spread(keras.layers.Layer):
    """Scales a model's predicted error so that 1.645 spreads cover 90% of true values.

    The logarithm of the factor is a curve in the gap's depth, plus a term for how much of the
    row is missing, plus a level and a slope in depth for each column.
    """

    def __init__(self, columns: int, **kwargs: Any) -> None:
        super().__init__(**kwargs | {"dtype": "float32"})
        self.columns = columns

    def build(self, input_shape: tuple | None = None) -> None:
        self.shared = self.add_weight((4,), "zeros", trainable=False)
        self.own = self.add_weight((2, self.columns), "zeros", trainable=False)

    def call(self, depth: Tensor, missing_share: Tensor) -> Tensor:
        """Each cell's factor, from its depth and its row's `[batch, time]` share of gaps."""
        return self._factors(self.own, depth, missing_share[..., None])

    def of_cells(self, column: np.ndarray, depth: Tensor, missing_share: Tensor) -> np.ndarray:
        """The same for a list of cells, each with its column."""
        return np.asarray(self._factors(self.own.numpy()[:, column], depth, missing_share))

    def _factors(self, own: Tensor, depth: Tensor, missing_share: Tensor) -> Tensor:
        level, slope = self.shared[0] + own[0], self.shared[1] + own[1]
        curve = level + depth * (slope + depth * self.shared[2])
        return ops.exp(curve + missing_share * self.shared[3]) * (1 / NORMAL_FACTOR)

    def adapt(
        self, column: np.ndarray, depth: np.ndarray, missing_share: np.ndarray, errors: np.ndarray
    ) -> np.ndarray:
        """Quantile regression on `errors` over their scales. Returns them in spreads."""
        columns = self.columns
        target = np.log(np.maximum(errors, 1e-6))
        means = np.array([0, depth.mean(), (depth**2).mean(), missing_share.mean()])
        basis = np.column_stack([np.ones_like(depth), depth, depth**2, missing_share]) - means
        project = np.linalg.solve(basis.T @ basis + np.diag([0, 1, 10, 1]), basis.T)
        own_basis = basis[:, :2].T
        own_size = np.array([np.bincount(column, term**2, columns) for term in own_basis])
        prior = np.array([[15.0], [15.0]])
        shared, own = np.array([np.quantile(target, COVERAGE), 0, 0, 0]), np.zeros((2, columns))
        for rate in np.linspace(3.0, 0.3, 40):
            fitted = basis @ shared + (own_basis * own[:, column]).sum(0)
            outside = (target > fitted) - (1 - COVERAGE)
            shared += rate * project @ outside
            gradient = np.array(
                [np.bincount(column, term * outside, columns) for term in own_basis]
            )
            own += rate * (gradient - 0.25 * prior * own) / (2 * own_size + prior)
        shared[0] -= shared @ means
        shared[:2] += DRIFT * np.array([-SHORT, 1])
        own[0] -= own[1] * means[1]
        self.shared.assign(shared)
        self.own.assign(own)
        return np.exp(target - fitted) * NORMAL_FACTOR

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"columns": self.columns}
