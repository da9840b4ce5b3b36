"""What the models that learn by gradient steps share."""

from __future__ import annotations

import random
from dataclasses import replace
from typing import Any

import keras
import numpy as np
from keras import ops

from kerasimpute.core.metadata import NORMAL_FACTORS, Metadata
from kerasimpute.core.migrations import link_former_paths
from kerasimpute.core.rows import slices
from kerasimpute.errors import DataError
from kerasimpute.layers.calibration import Shrinkage, Spread
from kerasimpute.layers.inflation import VarianceInflation
from kerasimpute.layers.scaling import OUTLIER_WINDOW, Scaling
from kerasimpute.layers.time_ops import FAR, GapEdges, Tensor, gap_edges
from kerasimpute.models.base import ImputationModel
from kerasimpute.training.calibration import Calibrator, Uncalibrated, blind_spreads
from kerasimpute.training.inputs import join_series
from kerasimpute.training.trainer import Trainer
from kerasimpute.training.training_set import TrainingSet


class NetworkModel(ImputationModel, Trainer):
    """Scaling before a network, and shrinkage, limits and a calibrated spread after it.

    A subclass defines `build_network`, `estimate` and `training_loss`. These see standardised
    float32 `[batch, time, channel]` values with 0 in gaps, and 0/1 masks.
    """

    rows_before: int  # context that an estimate needs
    rows_after: int
    shrinks = False  # towards linear interpolation, where held-out cells favour it
    calibration_cells = 200_000

    def build_network(self, channels: int) -> None:
        """Create and build the layers, in float32. They are seeded only if created here."""
        raise NotImplementedError

    def estimate(self, values: Tensor, known: Tensor, clock: Tensor) -> Tensor:
        """An estimate of every cell, for any batch and length."""
        raise NotImplementedError

    def estimate_with_scale(
        self, values: Tensor, known: Tensor, clock: Tensor, line: Tensor, edges: GapEdges
    ) -> tuple[Tensor, Tensor]:
        """The estimates and the predicted scale of their errors, which `Spread` calibrates."""
        return self.estimate(values, known, clock), ops.ones_like(values)

    def build(self, input_shape: tuple | None = None) -> None:
        """Keras' `input_shape` is not used: the columns come from `fit`, or from the file."""
        if not hasattr(self, "scaling"):
            self.scaling = Scaling(self.metadata.limits, look_ahead=self.rows_after > 0)
        self.shrinkage = Shrinkage(self.scaling.channels, (0.3, 0.7), name="shrinkage")
        self.spread = Spread(self.scaling.columns, name="spread")
        self.inflation = VarianceInflation(self.scaling.channels, name="inflation")
        self.shrinkage.build()
        self.spread.build()
        # Keras seeds new initializers from Python's generator, which is the caller's to keep.
        state = random.getstate()
        random.seed(self.seed)
        try:
            self.build_network(self.scaling.channels)
        finally:
            random.setstate(state)
        link_former_paths(self)

    def compute_outputs(self, readings: Tensor, clock: Tensor) -> dict[str, Tensor]:
        return self._compute_all(readings, clock)[0]

    def _compute_all(
        self, readings: Tensor, clock: Tensor
    ) -> tuple[dict[str, Tensor], Uncalibrated]:
        values, known = self.scaling.encode(readings)
        edges = gap_edges(known, look_ahead=self.rows_after > 0)
        line = edges.interpolate(values)
        estimates, scales = self.estimate_with_scale(values, known, clock, line, edges)
        fills = self.scaling.decode(self.shrinkage(estimates, line, edges), line)
        missing_share = 1 - ops.mean(known, axis=2)
        factor = self.spread(edges.depth()[:, :, : self.scaling.columns], missing_share)
        gaps = ops.isnan(readings)
        spread = self.scaling.sizes_to_columns(scales * self.inflation(known, edges)) * factor
        if least := self.metadata.blind_spreads:
            spread = ops.maximum(spread, edges.blindness()[..., None] * np.array(least, "float32"))
        spread = ops.cast(spread * ops.cast(gaps, "float32"), "float64") * self.scaling.scale
        outputs = {"filled": ops.where(gaps, fills, readings), "spread": spread}
        return outputs, Uncalibrated(estimates, scales, line, edges)

    def fit(
        self,
        x: Any,
        *,
        clock: Any = None,
        batch_size: int | None = None,
        calibrate: bool = True,
        **kwargs: Any,
    ) -> keras.callbacks.History:
        """Learn from gappy readings alone, stop early, and calibrate on rows held out from `x`.

        Args:
            x: `[time, column]`, `[batch, time, column]`, or a list of series of any lengths.
            clock: For each row of `x`, local wall time in seconds since 1970.
            calibrate: If False, the fills are the network's alone, with no fallback to the line,
                and the spread means little. For studying a network.
            batch_size, **kwargs: As in Keras, such as `epochs` and `callbacks`.
        """
        if given := {"y", "validation_data", "validation_split"} & kwargs.keys():
            raise DataError(
                f"`fit` takes its targets and validation from x. Leave out {min(given)}."
            )
        data, rng = self._training_set(*join_series(x, clock)), np.random.default_rng(self.seed)
        batches, validation = self.prepare(data, batch_size or self.batch_size, rng)
        held_out = data.sample_held_out(self.calibration_cells, rng)
        history = self.fit_batches(batches, validation, self.effort, **kwargs)
        if not calibrate:
            return history
        calibrator = Calibrator(
            self.scaling, self.shrinkage, self.spread, self.inflation, self.shrinks
        )
        measured = calibrator.adapt(lambda *arrays: self._graph(*arrays)[1], data, held_out, rng)
        self._metadata = replace(self.metadata, **measured)
        return history

    def _training_set(
        self, readings: np.ndarray, clock: np.ndarray, lengths: list[int]
    ) -> TrainingSet:
        """The standardised readings. The first ones also set the scaling and the metadata."""
        columns, limits = self.columns, self.limits = self._columns_of(readings)
        if not self.built:
            self.scaling = Scaling(limits, look_ahead=self.rows_after > 0)
            self.scaling.adapt(readings)
        # In pieces, as TensorFlow keeps all the memory that it has ever used.
        pieces = [self.scaling.encode(readings[None, rows]) for rows in slices(*readings.shape)]
        values, known = (np.concatenate(parts, axis=1)[0] for parts in zip(*pieces, strict=True))
        data = TrainingSet(values, known > 0, clock, lengths, self.scaling.angles)
        if not self.built:
            # The spread looks as far as `FAR` for the gap's edges, whatever the network does.
            reach = int(FAR) + OUTLIER_WINDOW
            # Not left to the calibrator, which traces the graph that holds them as constants.
            blind = blind_spreads(data, np.random.default_rng(self.seed))
            blind = np.ravel(self.scaling.sizes_to_columns(blind[None, None]))
            self._metadata = Metadata(
                method=self.method,
                columns=columns,
                limits=limits,
                step=self.step,
                rows_before=max(self.rows_before, reach),
                rows_after=max(self.rows_after, reach) if self.rows_after else 0,
                interval_factors=NORMAL_FACTORS,
                blind_spreads=tuple(blind.tolist()),
            )
        return data
