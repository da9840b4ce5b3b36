"""Bridge: an exact linear smoother, and a network that corrects it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import keras
import numpy as np
from keras import ops

from kerasimpute.core.parallel import in_parallel, split
from kerasimpute.layers.calibration import Shrinkage
from kerasimpute.layers.missing_cells import missing_positions, scattered
from kerasimpute.layers.smoother.gaussian_smoother import GaussianSmoother
from kerasimpute.layers.time_ops import GapEdges, Tensor, gap_edges, pick
from kerasimpute.models.bridge.autoregression import fit_autoregression
from kerasimpute.models.bridge.examples import MaskedWindows, out_of_fold_windows
from kerasimpute.models.bridge.features import BridgeFeatures
from kerasimpute.models.bridge.level import Level
from kerasimpute.models.bridge.refiner import Refiner, RefinerSize
from kerasimpute.models.network import NetworkModel
from kerasimpute.statistics.structure import Structure
from kerasimpute.training.compiled import Batch, Batches, compiled
from kerasimpute.training.optimizer import JointAdamW
from kerasimpute.training.training_set import TrainingSet, Windows

OUTLIER = 6.0  # errors beyond this many times their expected size count linearly
BULKY = ("rows", "readings", "features", "offsets")  # the features that take most of the memory


@keras.saving.register_keras_serializable(package="kerasimpute")
class Bridge(NetworkModel):
    """Fills each gap from both of its sides, from related columns, and from the clock.

    A `GaussianSmoother` gives the best linear fill; it is fitted in closed form. A `Refiner` is
    then trained, on cells masked from the smoother, to correct it and to say how sure it is.
    Where held-out cells favour linear interpolation, the fills shrink towards that.

    Args:
        groups: Which channels the smoother relates. `fit` chooses them; saved models carry them.
        lags: Which earlier rows it uses, likewise.
        span: The length of many short series that have no clock, or 0; likewise. A row's
            place in its series then serves as the clock.
        refiner_size: The refiner's widths and dilations, as a `RefinerSize`.
        spread_power: The spread follows the refiner's predicted error to this power. Under 1,
            intervals are narrower on average, and cover less where that is largest.
        **kwargs: See `ImputationModel`.

    Example:
        >>> model = Bridge(seed=0)
        >>> model.fit(readings)  # [time, column], with NaN
        >>> filled = model.predict(readings)
    """

    method = "bridge"
    rows_before = rows_after = 256
    training_rows = 192
    shrinks = True
    batch_size, steps_per_epoch, epochs, patience = 6, 100, 8, 2
    warm_up = 0.5  # the spread is still learning when the fills no longer gain
    # The loss weighs cells by scales that move as the network learns, so it is no fixed yardstick.
    monitor = "val_relative_error"
    validation_cells = 150_000

    def __init__(
        self,
        *,
        groups: Sequence[Sequence[int]] = (),
        lags: Sequence[int] = (),
        span: int = 0,
        refiner_size: Sequence[Any] = RefinerSize(),
        spread_power: float = 0.85,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self._structure: dict[str, Any] = {"groups": groups, "lags": lags}
        self.span, self.refiner_size, self.spread_power = span, tuple(refiner_size), spread_power
        self.relative_error = keras.metrics.Mean(name="relative_error")  # over the smoother's

    def build_network(self, channels: int) -> None:
        self.level = Level(name="level", dtype=self.dtype)
        self.smoother = GaussianSmoother(**self._structure)
        self.gap_features = BridgeFeatures(channels, self.span)
        self.refiner = Refiner(channels, self.refiner_size, name="refiner", dtype=self.dtype)
        self.refiner_shrinkage = Shrinkage(channels, name="refiner_shrinkage")
        for layer in (self.level, self.refiner, self.refiner_shrinkage):
            layer.build((None, None, channels))

    def estimate_with_scale(
        self, values: Tensor, known: Tensor, clock: Tensor, line: Tensor, edges: GapEdges
    ) -> tuple[Tensor, Tensor]:
        excess = self.level(line)
        smooth, residuals = self.smoother(line - excess, known)
        cells = missing_positions(known)
        features = self.gap_features(smooth, residuals, known, edges, cells)
        clock = self.gap_features.clock_features(clock, known)
        fills, log_scales = self.refiner(features, clock)
        fills, scales = (
            scattered(part, cells, known)
            for part in (fills, ops.exp(log_scales * self.spread_power))
        )
        return self.refiner_shrinkage(fills, smooth, edges) + excess, scales

    def training_loss(self, batch: Batch, training: bool = False) -> Tensor:
        features = {name: field[0] for name, field in batch.items()}
        fills, log_scales = self.refiner(features, features["clock"], training=training)
        errors, first_errors = fills - features["truth"], features["fill"] - features["truth"]
        usual = ops.mean(ops.abs(first_errors)) + 1e-4
        # Dividing by the expected error stops long gaps and spikes from drowning out the rest.
        scales = ops.stop_gradient(ops.exp(log_scales)) + 0.03 * usual
        distances = ops.stop_gradient(ops.abs(errors)) + 0.005 * usual
        laplace = log_scales + distances * ops.exp(-log_scales)
        error, first_error = (ops.mean(_huber(e / usual)) for e in (errors, first_errors))
        self.relative_error.update_state(error / (first_error + 1e-6))
        return ops.mean(_huber(errors / scales) * scales / usual + 0.3 * laplace)

    def default_optimizer(self, steps: int) -> keras.optimizers.Optimizer:
        # An average of the weights stands in for a decaying rate, so any epoch can be the last.
        return JointAdamW(5e-3, weight_decay=0.15, ema_momentum=steps / (steps + 10))

    def prepare(
        self, data: TrainingSet, batch_size: int, rng: np.random.Generator
    ) -> tuple[Batches, Batch]:
        linear = fit_autoregression(data, rng, Structure(**self._structure) if self.built else None)
        if not self.built:
            self._structure = linear.structure._asdict()
            self.span = data.span
            self.build()
            self.level.adapt(linear.series)
            self.gap_features.adapt(linear.series, data.clock)
        featurise = compiled(self._featurise)
        parts: list[Batch] = []
        for weights, batches in out_of_fold_windows(data, linear, self.effort, rng):
            self.smoother.assign(*weights)
            parts += in_parallel(lambda windows: featurise(*windows), batches)
        self.smoother.assign(*linear.weights)
        windows = data.sample_held_out(self.validation_cells, rng)
        held_out = MaskedWindows(
            list(in_parallel(lambda piece: featurise(*piece), split(*windows)))
        )
        # The loss reads only the features. `after_training` needs the windows they came from.
        sources = {f"window_{name}": array[None] for name, array in windows._asdict().items()}
        training = MaskedWindows(parts).batches(batch_size, self.training_rows, rng)
        return training, held_out.everything() | sources

    def after_training(self, validation: Batch) -> None:
        """Keep as much of the refiner's corrections to the smoother as proved right."""
        features = {name: field[0] for name, field in validation.items()}
        windows = Windows(*(features[f"window_{name}"] for name in Windows._fields))
        fills, log_scales = map(ops.convert_to_numpy, self.refiner(features, features["clock"]))
        grids = np.zeros((3, *windows.values.shape))
        grids[:, windows.hidden > 0] = fills, np.exp(log_scales), features["fill"]
        self.refiner_shrinkage.adapt(windows.residuals(*grids))

    def _featurise(
        self, values: Tensor, known: Tensor, hidden: Tensor, clock: Tensor
    ) -> dict[str, Tensor]:
        shown = known - hidden
        edges = gap_edges(shown)
        smooth, residuals = self.smoother(edges.interpolate(values * shown), shown)
        cells = ops.nonzero(ops.reshape(hidden, [-1]))[0]
        features = self.gap_features(smooth, residuals, shown, edges, cells)
        # Half precision halves the memory that the examples take.
        features |= {name: ops.cast(features[name], "float16") for name in BULKY}
        truth = pick(values, cells)
        return features | {"clock": self.gap_features.clock_features(clock, known), "truth": truth}

    def get_config(self) -> dict[str, Any]:
        own = {name: getattr(self, name) for name in ("span", "refiner_size", "spread_power")}
        return super().get_config() | self._structure | own


def _huber(errors: Tensor) -> Tensor:
    return OUTLIER**2 * (ops.sqrt(1 + ops.square(errors / OUTLIER)) - 1)
