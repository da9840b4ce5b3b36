"""Gradient steps on batches that carry their own targets."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import keras
import numpy as np

from kerasimpute.errors import DataError
from kerasimpute.layers.time_ops import Tensor
from kerasimpute.training.compiled import Batch, Batches, dataset, graphs_as_written
from kerasimpute.training.optimizer import JointAdamW, SwapAverage
from kerasimpute.training.training_set import TrainingSet

STEPS_AT_ONCE = 50  # going through Keras for each would take a third of the time


class Trainer(keras.Model):
    """Self-supervised training, as a part of a model, so that callbacks see the model itself.

    The model defines `training_loss`, and may change the batches, the optimizer and the schedule.
    """

    training_rows: int  # in one window
    batch_size = 64
    steps_per_epoch = 100
    epochs = 40  # at most, at an effort of 1
    patience = 5  # epochs with no gain before training stops
    monitor = "val_loss"  # for early stopping
    warm_up = 0.0  # the share of the epochs that are too early to stop at
    validation_cells = 40_000
    _own_optimizer = True

    def training_loss(self, batch: Batch, training: bool = False) -> Tensor:
        """The loss on one batch, which by default has the fields of `Windows`."""
        raise NotImplementedError

    def default_optimizer(self, steps: int) -> keras.optimizers.Optimizer:
        rate = keras.optimizers.schedules.CosineDecay(5e-3, steps, alpha=0.02)
        return keras.optimizers.Adam(rate, global_clipnorm=1.0)

    def prepare(
        self, data: TrainingSet, batch_size: int, rng: np.random.Generator
    ) -> tuple[Batches, Batch]:
        """Build the model if it is new. Return its training batches and its validation batch."""
        if not self.built:
            self.build()
            self.before_training(data)
        return self.batches(data, batch_size, rng), self.validation_batch(data, rng)

    def batches(self, data: TrainingSet, batch_size: int, rng: np.random.Generator) -> Batches:
        while True:
            yield data.sample(batch_size, self.training_rows, rng)._asdict()

    def validation_batch(self, data: TrainingSet, rng: np.random.Generator) -> Batch:
        count = np.clip(self.validation_cells // (self.training_rows * data.columns), 8, 512)
        return data.sample(count, self.training_rows, rng, data.held_out)._asdict()

    def before_training(self, data: TrainingSet) -> None:
        """Take statistics from the training set, before a new model's first step."""

    def after_training(self, validation: Batch) -> None:
        """Take statistics from the validation batch, after the last step."""

    def compile(self, optimizer: Any = None, loss: None = None, **kwargs: Any) -> None:
        """As in Keras. With no optimizer, `fit` uses the method's own."""
        if loss is not None:
            raise DataError(f"{type(self).__name__} has its own loss. Compile it without one.")
        self._own_optimizer = optimizer is None
        super().compile(optimizer or "adam", **kwargs)

    def compile_from_config(self, config: dict[str, Any]) -> None:
        self.compile(**keras.saving.deserialize_keras_object(config))
        self.optimizer.build(self.trainable_variables)

    def drop_optimizer(self) -> None:
        """Forget the optimizer, whose state would be most of a saved file."""
        super().compile(optimizer=None)
        self.compiled, self._own_optimizer = False, True

    def train_step(self, data: Any) -> dict[str, Tensor]:
        import tensorflow as tf

        with tf.GradientTape() as tape:
            loss = self._tracked_loss(data, training=True)
        weights = self.trainable_weights
        gradients = tape.gradient(loss, weights, self.optimizer.scale_loss(tf.ones_like(loss)))
        self.optimizer.apply(gradients, weights)
        return self.get_metrics_result()

    def test_step(self, data: Any) -> dict[str, Tensor]:
        self._tracked_loss(data, training=False)
        return self.get_metrics_result()

    def _tracked_loss(self, data: Any, training: bool) -> Tensor:
        batch = keras.utils.unpack_x_y_sample_weight(data)[0]
        if not isinstance(batch, dict):
            raise DataError("Fills are scored on masked readings: use `kerasimpute.evaluate`.")
        loss = self.training_loss(batch, training)
        loss = sum(self.losses, loss)
        next(metric for metric in self.metrics if metric.name == "loss").update_state(loss)
        return loss

    def fit_batches(
        self,
        batches: Batches,
        validation: Batch,
        effort: float,
        *,
        epochs: int | None = None,
        steps_per_epoch: int | None = None,
        callbacks: Sequence[keras.callbacks.Callback] | None = None,
        **kwargs: Any,
    ) -> keras.callbacks.History:
        """Keras' `fit`, stopped early and left with the best epoch's weights."""
        steps_per_epoch = steps_per_epoch or self.steps_per_epoch
        epochs = epochs or max(1, round(self.epochs * effort))
        if self._own_optimizer:
            super().compile(
                self.default_optimizer(epochs * steps_per_epoch),
                run_eagerly=self.compiled and self.run_eagerly,
                steps_per_execution=math.gcd(steps_per_epoch, STEPS_AT_ONCE),
            )
        if not self.optimizer.built:  # or TensorFlow would trace the training step twice
            self.optimizer.build(self.trainable_variables)
        stop = keras.callbacks.EarlyStopping(
            self.monitor,
            mode="min",
            patience=round(self.patience * max(1, effort)),
            restore_best_weights=True,
            start_from_epoch=int(self.warm_up * epochs),
        )
        swap = [SwapAverage()] if isinstance(self.optimizer, JointAdamW) else []
        with graphs_as_written():
            history = super().fit(
                dataset(batches),
                epochs=epochs,
                steps_per_epoch=steps_per_epoch,
                validation_data=(validation,),
                validation_batch_size=len(keras.tree.flatten(validation)[0]),
                callbacks=[stop, *swap, *(callbacks or [])],
                shuffle=False,
                **kwargs,
            )
        batches.close()  # lets go of the examples
        self.after_training(validation)
        return history
