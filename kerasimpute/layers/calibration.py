"""The two corrections that every model takes from its errors on held-out cells."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import keras
import numpy as np
from keras import ops

from kerasimpute.backtest.calibration import ColumnEffects, quantile_regression
from kerasimpute.backtest.residuals import Residuals
from kerasimpute.core.metadata import COVERAGE, NORMAL_FACTOR
from kerasimpute.layers.time_ops import FAR, GapEdges, Tensor

SHORT = 0.1  # the `GapEdges.depth` in a gap of two rows
LONG = 0.4  # and in the middle of one of about thirty
CELLS_THAT_ERR_TOGETHER = (3, 12)  # in short gaps and in long ones
# Deep in a gap a fill leans on relations between columns, and those drift after training.
DRIFT = 0.3  # the rise in the spread's logarithm, from a short gap to the deepest
PRIOR_SLOPE = 0.7  # without evidence, estimates are taken to be better than the baseline
PRIOR_SAMPLES = 20.0  # a channel with fewer independent samples mostly follows the others
SLOPE_RANGE = (-0.2, 1.2)  # a slope further out would sway the other channels through their mean
SPREAD_PRIOR_CELLS = 20.0  # a column with fewer held-out cells mostly takes the shared spread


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

    def adapt(self, table: Residuals) -> None:
        """Learn from held-out cells' residuals by channel, and those of the baseline."""
        channel, scale = table.column, table.scale
        true_offset, offset = table.baseline_residual, table.baseline_residual - table.residual
        long = np.asarray(_long_gap_weight(_relative_depth(table)), float)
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
            slopes = np.clip(covariance / variance, *SLOPE_RANGE)
            pooled = np.average([*slopes, PRIOR_SLOPE], weights=[*samples, PRIOR_SAMPLES / 2])
            slopes = (slopes * samples + pooled * PRIOR_SAMPLES) / (samples + PRIOR_SAMPLES)
            kept.append(np.interp(slopes, self.slopes, (0, 1)))
        self.kept.assign(np.array(kept))

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"channels": self.channels, "slopes": self.slopes}


def _relative_depth(table: Residuals) -> np.ndarray:
    """Each cell's `GapEdges.depth`, from its depth in rows."""
    return np.log1p(np.minimum(table.depth / 2, FAR)) / np.log1p(FAR)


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

    def half_widths(self, table: Residuals) -> np.ndarray:
        """The table's scales as half-widths of the 90% interval."""
        depth, missing_share = np.array([_relative_depth(table), table.missing_share], "float32")
        factors = self._factors(self.own.numpy()[:, table.column], depth, missing_share)
        return table.scale * np.asarray(factors) * NORMAL_FACTOR

    def _factors(self, own: Tensor, depth: Tensor, missing_share: Tensor) -> Tensor:
        level, slope = self.shared[0] + own[0], self.shared[1] + own[1]
        curve = level + depth * (slope + depth * self.shared[2])
        return ops.exp(curve + missing_share * self.shared[3]) * (1 / NORMAL_FACTOR)

    def adapt(self, table: Residuals) -> np.ndarray:
        """Fit the factors to held-out cells. Returns their residuals over the fitted 90% width."""
        depth, ratios = _relative_depth(table), table.standardised
        features = np.array([np.ones_like(depth), depth, depth**2, table.missing_share])
        means = np.array([0, *features[1:].mean(axis=1)])
        features -= means[:, None]
        # A model's scales may be off by any factor, so the prior is a weak one at their quantile.
        prior = np.array([np.log(np.quantile(ratios, COVERAGE) + 1e-6), 0, 0, 0])
        effects = ColumnEffects(features[:2], table.column, self.columns, SPREAD_PRIOR_CELLS)
        shared, own = quantile_regression(ratios, features, np.ones(len(table)), prior, 1, effects)
        fitted = shared @ features + (own[:, table.column] * effects.features).sum(axis=0)
        # The layer's features are not centred.
        shared[0] -= shared @ means
        own[0] -= own[1] * means[1]
        shared[:2] += DRIFT * np.array([-SHORT, 1])
        self.shared.assign(shared)
        self.own.assign(own)
        return ratios / np.exp(fitted)

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"columns": self.columns}
