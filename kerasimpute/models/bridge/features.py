"""The inputs of Bridge's refiner."""

from __future__ import annotations

from typing import Any

import keras
import numpy as np
from keras import ops

from kerasimpute.layers.fitted import FittedLayer
from kerasimpute.layers.gap_features import FEATURES, OFFSETS, GapFeatures, row_names, squash
from kerasimpute.layers.missing_cells import MissingCells
from kerasimpute.layers.time_ops import GapEdges, Tensor, take
from kerasimpute.statistics.relatives import RELATED, change_correlations, fit_relatives
from kerasimpute.statistics.weights import Relatives

DAY = 86_400  # seconds
CLOCK_FEATURES = 9  # cosines and sines of three daily harmonics and of the year, and a weekend flag
OFFSET_COUNT = len(row_names(OFFSETS))
FEATURE_COUNT = OFFSET_COUNT + len(row_names(FEATURES))


@keras.saving.register_keras_serializable(package="kerasimpute")
class BridgeFeatures(FittedLayer):
    """Describes every row, and gives each missing cell its `GapFeatures`.

    Args:
        channels: How many there are.
        span: Unless 0, a row's place among the first `span` of its series serves as time of day.
    """

    def __init__(self, channels: int, span: int, **kwargs: Any) -> None:
        super().__init__(**{"name": "features"} | kwargs)
        self.channels, self.span = channels, span
        self.build()

    def build(self, smooth_shape: tuple | None = None) -> None:
        if not self.weights:
            self.step = self.add_fitted("step", (self.channels,), "ones")
            self.correlation = self.add_fitted("correlation", (RELATED, self.channels))
            self.related = self.add_fitted("related", (RELATED, self.channels), dtype="int32")
            self.seasons = self.add_fitted("seasons", (CLOCK_FEATURES,))

    def adapt(self, series: np.ndarray, clock: np.ndarray) -> None:
        """Take each channel's usual step and its closest relatives from the training data."""
        # A season seen less than twice cannot be told from drift.
        days = np.nan_to_num(clock.max() - clock.min()) / DAY
        seasons = np.repeat([days > 2 or self.span > 0, days > 730, days > 4], [6, 2, 1])
        self.set_weights([*fit_relatives(series, change_correlations(series)), seasons])

    def clock_features(self, clock: Tensor, known: Tensor) -> Tensor:
        """For each row of `known`, harmonics of the day and the year, and a weekend flag.

        All are zero with no clock.
        """
        absent = ops.isnan(clock)
        if self.span:
            place = ops.arange(ops.shape(known)[1], dtype="int32")[None]
            clock, absent = ops.minimum(place, self.span) * DAY // self.span, place >= self.span
        seconds = ops.cast(ops.where(absent, ops.zeros_like(clock), clock), "int64")
        periods = np.reshape([DAY, DAY // 2, DAY // 3, 31_556_952, 7 * DAY], (-1, 1, 1))
        phases = ops.cast(seconds % periods, "float32") * (2 * np.pi / periods).astype("float32")
        shifts = np.reshape([0, 0.5] * 4 + [6 / 7], (-1, 1, 1)) * np.pi
        waves = ops.cos(take(phases, np.arange(9) // 2, axis=0) - shifts.astype("float32"))
        # The week's wave peaks at Saturday midnight, three days after the epoch's Thursday.
        weekend = ops.cast(waves[-1:] > np.cos(2 * np.pi / 7).item(), "float32")
        present = self.seasons[:, None, None] * (1 - ops.cast(absent, "float32"))
        features = ops.transpose(ops.concatenate([waves[:-1], weekend]) * present, (1, 2, 0))
        return ops.broadcast_to(features, (*ops.shape(known)[:2], CLOCK_FEATURES))

    def call(
        self, smooth: Tensor, residual: Tensor, known: Tensor, edges: GapEdges, positions: Tensor
    ) -> dict[str, Tensor]:
        """Describe every row, and the cells at these flat `positions`."""
        cells = MissingCells(positions, edges)
        relatives = Relatives(self.step, self.correlation, self.related)
        series = GapFeatures(smooth, residual, known, relatives)
        seen = series.of(cells)
        reach = seen.step * ops.exp(seen.depth * 2.8)
        rows = [2 * ops.tanh(smooth / 2), squash(series.change), known - 0.5]
        readings = [known, smooth * known, ops.clip(residual, -5.0, 5.0) * known]
        features = ops.concatenate([squash(seen.offsets / seen.step), seen.features])
        return {
            "rows": ops.concatenate(rows, axis=2),
            "readings": ops.concatenate(readings, axis=2),
            "features": ops.transpose(features),
            "offsets": ops.transpose(seen.offsets),
            "reach": reach / (1 + reach),  # about how wrong a fill this deep in a gap can be
            "share": cells.share,
            "channel": cells.channel,
            "at": ops.transpose(cells.row + ops.pad(cells.to_ends, [(1, 0), (0, 0)])),
            "fill": seen.fill,
        }

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"channels": self.channels, "span": self.span}
