"""Bridge, the default model: an exact linear smoother, and a network that corrects it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Self

import keras
import numpy as np
from keras import ops

from kerasimpute.core.migrations import upgrade_bridge_config
from kerasimpute.core.parallel import in_parallel
from kerasimpute.layers.calibration import Fallback
from kerasimpute.layers.gap_features import GapFeatures
from kerasimpute.layers.smoother.gaussian_smoother import GaussianSmoother
from kerasimpute.layers.time_ops import GapEdges, Tensor, gap_edges, pick
from kerasimpute.models.base import CONTEXT_ROWS, ImputationModel
from kerasimpute.models.bridge.autoregression import fit_autoregression
from kerasimpute.models.bridge.examples import Examples, out_of_fold_windows
from kerasimpute.models.bridge.level import Level
from kerasimpute.models.bridge.optimizer import JointAdamW
from kerasimpute.models.bridge.refiner import Refiner, RefinerSize
from kerasimpute.statistics.structure import Structure, change_correlations
from kerasimpute.training.compiled import Batches, compiled, split
from kerasimpute.training.training_set import TrainingSet

OUTLIER = 6.0  # errors beyond this many times their expected size count linearly
BULKY = ("rows", "readings", "clues", "moves")


@keras.saving.register_keras_serializable(package="kerasimpute")
class Bridge(ImputationModel):
    """Fills each gap from both of its sides, from related columns, and from the clock.

    A `GaussianSmoother` gives the best linear fill; it is fitted in closed form. A `Refiner` is
    then trained, on cells hidden from the smoother, to correct it and to say how sure it is.
    Where held-out cells favour linear interpolation, the model falls back to that.

    Args:
        groups: Which channels the smoother relates. `fit` chooses them; saved models carry them.
        lags: Which earlier rows it uses, likewise.
        span: The length of many short series that have no clock, or 0; likewise. A row's
            place in its series then serves as the clock.
        refiner_size: The refiner's widths and dilations, as a `RefinerSize`.
        spread_power: The spread follows the refiner's guess at its error to this power. Under 1,
            intervals are narrower on average, and cover less where the guess is largest.
        **kwargs: See `ImputationModel`.

    Example:
        >>> model = Bridge(seed=0)
        >>> model.fit(readings)  # [time, column], with NaN
        >>> filled = model.predict(readings)
    """

    method = "bridge"
    rows_before = rows_after = 256
    training_rows = 192
    falls_back = True
    batch_size, steps_per_epoch, epochs, patience = 6, 100, 8, 2
    settling = 0.5  # the spread is still learning when the fills no longer gain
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

    def build_network(self, channels: int) -> None:
        self.level = Level(channels)
        self.smoother = GaussianSmoother(**self._structure)
        self.surroundings = GapFeatures(channels, self.span)
        self.refiner = Refiner(channels, RefinerSize(*self.refiner_size))
        self.caution = Fallback(channels, doubted=0.0, trusted=1.0, name="caution")

    def estimate_with_size(
        self, values: Tensor, known: Tensor, clock: Tensor, line: Tensor, edges: GapEdges
    ) -> tuple[Tensor, Tensor]:
        excess = self.level(line)
        smooth, surprise = self.smoother(line - excess, known)
        missing = ops.reshape(1 - known, [-1])
        # The first cell always goes along, as runtimes differ over empty tensors.
        cells = ops.nonzero(ops.concatenate([ops.ones(1), missing[1:]]))[0]
        seen = self.surroundings(smooth, surprise, known, edges, cells)
        clock = self.surroundings.clock_features(clock, known)
        fills, log_sizes = self.refiner(seen, clock)
        fills, sizes = (
            ops.reshape(ops.scatter(cells[:, None], part, ops.shape(missing)), ops.shape(known))
            for part in (fills, ops.exp(log_sizes * self.spread_power))
        )
        return self.caution.blend(fills, smooth, edges) + excess, sizes

    def training_loss(self, **batch: Tensor) -> Tensor:  # type: ignore[override]
        seen = {name: field[0] for name, field in batch.items()}
        fills, log_sizes = self.refiner(seen, seen["clock"])
        errors, first_errors = fills - seen["truth"], seen["fill"] - seen["truth"]
        usual = ops.mean(ops.abs(first_errors)) + 1e-4
        # Dividing by the expected error stops long gaps and spikes from drowning out the rest.
        sizes = ops.stop_gradient(ops.exp(log_sizes)) + 0.03 * usual
        misses = ops.stop_gradient(ops.abs(errors)) + 0.005 * usual
        laplace = log_sizes + misses * ops.exp(-log_sizes)
        objective = ops.mean(_huber(errors / sizes) * sizes / usual + 0.3 * laplace)
        # Those weights move as the network learns. Early stopping needs a fixed yardstick, so the
        # value returned is the error beside the smoother's, with the objective's gradient.
        error, first_error = (ops.mean(_huber(e / usual)) for e in (errors, first_errors))
        return objective + ops.stop_gradient(error / (first_error + 1e-6) - objective)

    def default_optimizer(self, steps: int) -> keras.optimizers.Optimizer:
        # An average of the weights stands in for a decaying rate, so any epoch can be the last.
        return JointAdamW(5e-3, weight_decay=0.15, ema_momentum=steps / (steps + 10))

    def feed(
        self, corpus: TrainingSet, batch_size: int, rng: np.random.Generator
    ) -> tuple[Batches, dict[str, np.ndarray]]:
        linear = fit_autoregression(
            corpus, rng, Structure(**self._structure) if self.built else None
        )
        if not self.built:
            self._structure = linear.structure._asdict()
            self.span = corpus.span
            self._build_seeded()
            self.level.adapt(linear.series)
            self.surroundings.adapt(linear.series, change_correlations(linear.series), corpus.clock)
        describe = compiled(self._describe)
        parts: list[dict[str, np.ndarray]] = []
        for weights, batches in out_of_fold_windows(corpus, linear, self.effort, rng):
            self.smoother.assign(*weights)
            parts += in_parallel(lambda windows: describe(*windows), batches)
        self.smoother.assign(*linear.weights)
        pieces = split(*corpus.sample_held(self.validation_cells, CONTEXT_ROWS, rng))
        held = Examples(list(in_parallel(lambda windows: describe(*windows), pieces)))
        return Examples(parts).batches(batch_size, self.training_rows, rng), held.everything()

    def review(self, validation: dict[str, np.ndarray]) -> None:
        seen = {name: field[0] for name, field in validation.items()}
        fills, log_sizes = map(ops.convert_to_numpy, self.refiner(seen, seen["clock"]))
        departures = fills - seen["fill"], seen["truth"] - seen["fill"]
        self.caution.adapt(seen["channel"], seen["depth"], np.exp(log_sizes), *departures)

    def _describe(
        self, values: Tensor, known: Tensor, hidden: Tensor, clock: Tensor
    ) -> dict[str, Tensor]:
        shown = known - hidden
        edges = gap_edges(shown)
        smooth, surprise = self.smoother(edges.interpolate(values * shown), shown)
        cells = ops.nonzero(ops.reshape(hidden, [-1]))[0]
        seen = self.surroundings(smooth, surprise, shown, edges, cells)
        # Half precision halves the memory that the examples take.
        seen |= {name: ops.cast(seen[name], "float16") for name in BULKY}
        truth = pick(values, cells)
        return seen | {"clock": self.surroundings.clock_features(clock, known), "truth": truth}

    def get_config(self) -> dict[str, Any]:
        own = {name: getattr(self, name) for name in ("span", "refiner_size", "spread_power")}
        return super().get_config() | self._structure | own

    @classmethod
    def from_config(cls, config: dict[str, Any], custom_objects: Any = None) -> Self:
        return super().from_config(upgrade_bridge_config(config), custom_objects)


def _huber(errors: Tensor) -> Tensor:
    return OUTLIER**2 * (ops.sqrt(1 + ops.square(errors / OUTLIER)) - 1)
