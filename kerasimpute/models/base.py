"""The contract that every model keeps: raw readings with NaN in, filled readings out."""

from __future__ import annotations

import math
import random
from collections.abc import Sequence
from statistics import NormalDist
from typing import Any, Self

import keras
import numpy as np
from keras import ops

from kerasimpute.core.limits import Limits, infer_limits
from kerasimpute.core.metadata import INTERVAL_LEVELS, Metadata
from kerasimpute.core.predictor import Outputs, Predictor
from kerasimpute.core.rows import slices
from kerasimpute.errors import DataError, ModelError
from kerasimpute.layers.calibration import Fallback, Spread
from kerasimpute.layers.scaling import WILD_WINDOW, Scaling
from kerasimpute.layers.time_ops import FAR, GapEdges, Tensor, gap_edges
from kerasimpute.models.bridge.optimizer import JointAdamW, ShowAverage
from kerasimpute.training.calibrate import Draft, blind_spreads, calibrate
from kerasimpute.training.compiled import Batches, compiled, dataset, graphs_as_written
from kerasimpute.training.inputs import join_series
from kerasimpute.training.training_set import TrainingSet

NO_CLOCK = np.full((1, 1), np.nan)
NORMAL_FACTORS = tuple(NormalDist().inv_cdf((1 + level) / 2) for level in INTERVAL_LEVELS)
CONTEXT_ROWS = 96  # around a held-out block
STEPS_AT_ONCE = 50  # going through Keras for each would take a third of the time


class ImputationModel(keras.Model, Predictor):
    """Scaling, gaps, limits, training and intervals, around one method's network.

    Call it on `[batch, time, column]` readings with NaN in the gaps, and it returns them filled,
    as float64. A method defines `build_network`, `estimate` and `training_loss`. These see
    standardised float32 `[batch, time, channel]` values with 0 in gaps, and 0/1 masks.

    Args:
        columns: The columns' names. By default, their positions.
        step: The time step of the data, which filling a table checks.
        limits: What each column's fills may be. By default, what the training data shows.
        seed: Fixes the first weights and the cells hidden in training.
        effort: Multiplies the training time.
    """

    method: str
    rows_before: int  # context that an estimate needs
    rows_after: int
    training_rows: int  # in one training window
    falls_back = False  # to linear interpolation, where held-out cells favour it
    batch_size, steps_per_epoch, epochs, patience = 64, 100, 40, 5
    settling = 0.0  # the share of the epochs that are too early to stop at
    validation_cells, calibration_cells = 40_000, 200_000
    # On a CPU, XLA takes longer to compile these small steps than it saves. JAX has no other way.
    uses_xla = keras.config.backend() == "jax"

    def __init__(
        self,
        *,
        columns: Sequence[str] | None = None,
        step: str | None = None,
        limits: Sequence[Limits] | None = None,
        seed: int = 0,
        effort: float = 1.0,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs, autocast=False)
        if not 0 < effort < np.inf:
            raise DataError(f"The effort must be a number above 0, not {effort}.")
        self.columns = None if columns is None else tuple(columns)
        self.limits = None if limits is None else tuple(limits)
        self.step, self.seed, self.effort = step, seed, effort
        self._metadata: Metadata | None = None
        self._own_optimizer = True
        self._run = compiled(self._fill_with_draft)

    # What a method defines.

    def build_network(self, channels: int) -> None:
        """Create and build the layers. They are seeded only if they are created here."""
        raise NotImplementedError

    def adapt_network(self, values: np.ndarray, known: np.ndarray) -> None:
        """Take statistics from the `[row, channel]` training data, before the first step."""

    def estimate(self, values: Tensor, known: Tensor, clock: Tensor) -> Tensor:
        """An estimate of every cell, for any batch and length."""
        raise NotImplementedError

    def training_loss(self, values: Tensor, known: Tensor, hidden: Tensor, clock: Tensor) -> Tensor:
        """The loss on one batch. `hidden` offers some `known` cells to hide and score."""
        raise NotImplementedError

    def estimate_with_size(
        self, values: Tensor, known: Tensor, clock: Tensor, line: Tensor, edges: GapEdges
    ) -> tuple[Tensor, Tensor]:
        """The estimates and a guess at the size of their errors, which `Spread` calibrates."""
        return self.estimate(values, known, clock), ops.ones_like(values)

    def default_optimizer(self, steps: int) -> keras.optimizers.Optimizer:
        rate = keras.optimizers.schedules.CosineDecay(5e-3, steps, alpha=0.02)
        return keras.optimizers.Adam(rate, global_clipnorm=1.0)

    def feed(
        self, corpus: TrainingSet, batch_size: int, rng: np.random.Generator
    ) -> tuple[Batches, dict[str, np.ndarray]]:
        """Build the network if it is new. Return its training batches and its validation batch."""
        if not self.built:
            self._build_seeded()
            self.adapt_network(corpus.values, corpus.known)
        return self.batches(corpus, batch_size, rng), self.validation_batch(corpus, rng)

    def batches(self, corpus: TrainingSet, batch_size: int, rng: np.random.Generator) -> Batches:
        """Endless arguments for `training_loss`."""
        while True:
            yield corpus.sample(batch_size, self.training_rows, rng)._asdict()

    def validation_batch(
        self, corpus: TrainingSet, rng: np.random.Generator
    ) -> dict[str, np.ndarray]:
        """Arguments for `training_loss` from the held-out rows."""
        count = np.clip(self.validation_cells // (self.training_rows * corpus.columns), 8, 512)
        return corpus.sample(count, self.training_rows, rng, corpus.held)._asdict()

    def review(self, validation: dict[str, np.ndarray]) -> None:
        """Take statistics from the validation batch, after the last step."""

    # Filling.

    @property
    def metadata(self) -> Metadata:  # type: ignore[override]
        if self._metadata is None:
            raise ModelError("This model has not been trained. Call `fit` first.")
        return self._metadata

    def call(self, readings: Tensor, clock: Tensor = None, training: bool | None = None) -> Tensor:
        if isinstance(readings, dict):  # Keras' train step hands a batch to `call`
            return self.training_loss(**readings)
        return self.fill_with_spread(readings, clock)[0]

    def fill_with_spread(self, readings: Tensor, clock: Tensor = None) -> tuple[Tensor, Tensor]:
        """The filled readings and their spread. `clock` is `[batch, time]` seconds, or NaN."""
        return self._fill_with_draft(readings, clock)[:2]

    def _fill_with_draft(self, readings: Tensor, clock: Tensor) -> tuple[Tensor, Tensor, Draft]:
        columns = len(self.metadata.columns)
        if len(readings.shape) != 3 or readings.shape[2] != columns:
            raise DataError(
                f"The readings must be shaped [batch, time, {columns}], not {list(readings.shape)}."
            )
        readings = ops.cast(readings, "float64")
        values, known = self.scaling.encode(readings)
        clock = ops.cast(ops.convert_to_tensor(NO_CLOCK if clock is None else clock), "float64")
        edges = gap_edges(known, look_ahead=self.rows_after > 0)
        line = edges.interpolate(values)
        estimates, sizes = self.estimate_with_size(values, known, clock, line, edges)
        fills = self.scaling.decode(self.fallback.blend(estimates, line, edges), line)
        emptiness = 1 - ops.mean(known, axis=2)
        factor = self.spread.factor(edges.depth()[:, :, :columns], emptiness)
        gaps = ops.isnan(readings)
        spread = self.scaling.sizes_to_columns(sizes) * factor
        if least := self.metadata.blind_spreads:
            spread = ops.maximum(spread, edges.blindness()[..., None] * np.array(least, "float32"))
        spread = ops.cast(spread * ops.cast(gaps, "float32"), "float64") * self.scaling.scale
        return ops.where(gaps, fills, readings), spread, Draft(estimates, sizes, line, edges)

    def infer(self, readings: np.ndarray, clock: np.ndarray | None = None) -> Outputs:
        """`fill_with_spread` for NumPy arrays, compiled once for every batch and length."""
        if not np.size(readings):
            raise DataError(f"There are no readings to fill: their shape is {np.shape(readings)}.")
        clock = NO_CLOCK if clock is None else clock
        filled, spread, _ = self._run(np.asarray(readings, "float64"), np.asarray(clock, "float64"))
        return {"filled": filled, "spread": spread}

    def draft(self, readings: np.ndarray, clock: np.ndarray) -> Draft:
        """What `fill` has before it is calibrated. They share one graph, as tracing is slow."""
        return self._run(readings, clock)[2]

    def predict(self, x: Any, batch_size: int | None = None, *_: Any, **__: Any) -> np.ndarray:
        """The filled readings. Keras' own `predict` would round them to float32 on the way in."""
        x = np.asarray(x, "float64")
        if x.ndim == 2:
            return self.predict(x[None])[0]
        size = batch_size or 32
        return np.concatenate([self.fill(x[at : at + size])[0] for at in range(0, len(x), size)])

    # Training.

    def compile(self, optimizer: Any = None, loss: None = None, **kwargs: Any) -> None:
        """As in Keras. With no optimizer, `fit` uses the method's own."""
        if loss is not None:
            raise DataError(f"{type(self).__name__} has its own loss. Compile it without one.")
        self._own_optimizer = optimizer is None
        kwargs.setdefault("jit_compile", self.uses_xla)
        super().compile(optimizer or "adam", **kwargs)

    def drop_optimizer(self) -> None:
        """Forget the optimizer, whose state would be most of a saved file."""
        super().compile(optimizer=None, jit_compile=self.uses_xla)
        self.compiled, self._own_optimizer = False, True

    def compile_from_config(self, config: dict[str, Any]) -> None:
        self.compile(**keras.saving.deserialize_keras_object(config))
        self.optimizer.build(self.trainable_variables)

    def compute_loss(self, x: Any, y: Any, y_pred: Any, *_: Any, **__: Any) -> Tensor:
        if not isinstance(x, dict):
            raise DataError("Fills are scored on hidden readings: use `kerasimpute.evaluate`.")
        return sum(self.losses, y_pred)

    @graphs_as_written()
    def fit(
        self,
        x: Any,
        *,
        clock: Any = None,
        batch_size: int | None = None,
        epochs: int | None = None,
        steps_per_epoch: int | None = None,
        callbacks: Sequence[keras.callbacks.Callback] | None = None,
        **kwargs: Any,
    ) -> keras.callbacks.History:
        """Learn from gappy readings alone, stop early, and calibrate on rows held out from `x`.

        Args:
            x: `[time, column]`, `[batch, time, column]`, or a list of series of any lengths.
            clock: For each row of `x`, local wall time in seconds since 1970.
            batch_size, epochs, steps_per_epoch, callbacks, **kwargs: As in Keras.
        """
        if given := {"y", "validation_data", "validation_split"} & kwargs.keys():
            raise DataError(
                f"`fit` takes its targets and validation from x. Leave out {min(given)}."
            )
        corpus = self._corpus(*join_series(x, clock))
        rng = np.random.default_rng(self.seed)
        steps_per_epoch = steps_per_epoch or self.steps_per_epoch
        epochs = epochs or max(1, round(self.epochs * self.effort))
        if self._own_optimizer:
            super().compile(
                self.default_optimizer(epochs * steps_per_epoch),
                jit_compile=self.jit_compile if self.compiled else self.uses_xla,
                steps_per_execution=math.gcd(steps_per_epoch, STEPS_AT_ONCE),
            )
        patience = round(self.patience * max(1, self.effort))
        stop = keras.callbacks.EarlyStopping(
            patience=patience,
            restore_best_weights=True,
            start_from_epoch=int(self.settling * epochs),
        )
        own_callbacks = [stop]
        if isinstance(self.optimizer, JointAdamW):
            own_callbacks.append(ShowAverage())
        batches, validation = self.feed(corpus, batch_size or self.batch_size, rng)
        if not self.optimizer.built:  # or TensorFlow would trace the training step twice
            self.optimizer.build(self.trainable_variables)
        held = corpus.sample_held(self.calibration_cells, CONTEXT_ROWS, rng)
        history = super().fit(
            dataset(batches),
            epochs=epochs,
            steps_per_epoch=steps_per_epoch,
            validation_data=(validation,),
            validation_batch_size=len(keras.tree.flatten(validation)[0]),
            callbacks=[*own_callbacks, *(callbacks or [])],
            shuffle=False,
            **kwargs,
        )
        batches.close()  # lets go of the examples
        self.review(validation)
        self._metadata = calibrate(self, corpus, held)
        return history

    def _corpus(self, readings: np.ndarray, clock: np.ndarray, lengths: list[int]) -> TrainingSet:
        columns = self.columns = self.columns or tuple(map(str, range(readings.shape[1])))
        if readings.shape[1] != len(columns):
            raise DataError(f"The model has {len(columns)} columns and x has {readings.shape[1]}.")
        untrained = self._metadata is None
        if untrained:
            self.limits = self.limits or tuple(infer_limits(column) for column in readings.T)
            self._build_scaling(self.limits)
            self.scaling.adapt(readings)
        # In pieces, as TensorFlow keeps all the memory that it has ever used.
        pieces = [self.scaling.encode(readings[None, rows]) for rows in slices(*readings.shape)]
        values, known = (np.concatenate(parts, axis=1)[0] for parts in zip(*pieces, strict=True))
        corpus = TrainingSet(values, known > 0, clock, lengths, self.scaling.angles)
        if untrained:
            # The spread looks as far as `FAR` for the gap's edges, whatever the network does.
            reach = int(FAR) + WILD_WINDOW
            before = max(self.rows_before, reach)
            after = max(self.rows_after, reach) if self.rows_after else 0
            # Not left to `calibrate`, which traces the graph that holds them as constants.
            blind = blind_spreads(corpus, np.random.default_rng(self.seed))
            blind = np.ravel(self.scaling.sizes_to_columns(blind[None, None]))
            self._metadata = Metadata(
                self.method,
                columns,
                self.limits or (),
                self.step,
                before,
                after,
                NORMAL_FACTORS,
                blind_spreads=tuple(blind.tolist()),
            )
        return corpus

    # Building and saving.

    def _build_scaling(self, limits: Sequence[Limits]) -> None:
        self.scaling = Scaling(limits, look_ahead=self.rows_after > 0)
        self.fallback = Fallback(self.scaling.channels, doubted=0.3, trusted=0.7, name="fallback")
        self.spread = Spread(self.scaling.columns)

    def _build_seeded(self) -> None:
        # Keras seeds new initializers from Python's generator, which is the caller's to keep.
        state = random.getstate()
        random.seed(self.seed)
        try:
            self.build_network(self.scaling.channels)
        finally:
            random.setstate(state)
        self.built = True

    def get_config(self) -> dict[str, Any]:
        config = {"name": self.name, "seed": self.seed, "effort": self.effort}
        return config | {"card": self._metadata and self._metadata.to_strings()}

    @classmethod
    def from_config(cls, config: dict[str, Any], custom_objects: Any = None) -> Self:
        config = dict(config)
        metadata = config.pop("card")
        if metadata is None:
            return cls(**config)
        metadata = Metadata.from_strings(metadata)
        model = cls(columns=metadata.columns, step=metadata.step, limits=metadata.limits, **config)
        model._metadata = metadata
        model._build_scaling(metadata.limits)
        model._build_seeded()
        return model
