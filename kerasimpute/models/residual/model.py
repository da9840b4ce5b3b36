"""What the residual models share: a first fill, and a network that weighs corrections to it."""

from __future__ import annotations

from typing import Any

import keras
import numpy as np
from keras import ops

from kerasimpute.errors import DataError
from kerasimpute.layers.blocks import replace_rows
from kerasimpute.layers.missing_cells import MissingCells, missing_positions
from kerasimpute.layers.time_ops import GapEdges, Tensor, gap_edges, take
from kerasimpute.models.network import NetworkModel
from kerasimpute.models.residual.first_fill import DEPTH_POWER, Fills, FirstFill
from kerasimpute.models.residual.segments import segment_widths, segments
from kerasimpute.training.compiled import Batch, Batches
from kerasimpute.training.optimizer import JointAdamW
from kerasimpute.training.training_set import TrainingSet, Windows

CELLS_AT_ONCE = 2048  # bounds the memory of a fill
SAMPLED_CELLS = 600_000  # in the training windows, at an effort of 1
EXAMPLES = 50_000  # of their hidden cells, at most; their inputs stay in memory
VALIDATION_EXAMPLES = 8000  # at most; they are scored in one batch
MOST_COPIES = 30  # of a small table, each with other masks; more would teach little
FEWEST_WINDOWS = 16  # however wide the table, so that they cover its seasons
WINDOW_ROWS = 64, 384  # the fewest and the most
OUTLIER = 3.0  # errors beyond this many times their segment's scale count linearly
SPREAD_WEIGHT = 0.03  # in the loss; small, so that the fills decide when training stops
GAIN = 0.3  # scales the head's outputs, as many offsets are summed


class ResidualModel(NetworkModel):
    """Corrects a `FirstFill` by a weighted sum of offsets, such as the slope beside the gap.

    The network gives only the weights. They start at zero, so training starts from a good fill.
    A fill is made of differences between readings, so it follows levels and swings that training
    never saw. A subclass defines `build_encoder` and `encode`, and may add to the `inputs`.

    Args:
        units: The width of the hidden layers.
        imputation_unit: If False, an ablation: the first fill is the line.
        **kwargs: As for `ImputationModel`.
    """

    sides = 2  # of a gap that are read; 1 is the side before it
    signed: tuple[str, ...] = ("truth", "fill", "segment", "offsets")  # flip with the readings
    rows_before = rows_after = 256
    shrinks = True
    batch_size, steps_per_epoch, epochs, patience = 384, 100, 6, 3
    validation_cells = 100_000
    calibration_cells = 100_000

    def __init__(self, *, units: int = 48, imputation_unit: bool = True, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        if units < 1:
            raise DataError(f"{type(self).__name__} needs 1 or more units, not {units}.")
        self.units, self.imputation_unit = units, imputation_unit

    def build_encoder(self, segment_rows: int) -> int:
        """Create and build the subclass' layers. Return how many offsets `encode` adds."""
        raise NotImplementedError

    def encode(self, inputs: Batch, state: Tensor) -> tuple[Tensor, list[Tensor]]:
        """The `[cell, units]` state with what the encoder reads, and any `[cell, n]` offsets."""
        raise NotImplementedError

    def dense(self, inputs: int, units: int, **options: Any) -> keras.layers.Dense:
        layer = keras.layers.Dense(units, dtype=self.dtype, **options)
        layer.build((None, inputs))
        return layer

    def build_network(self, channels: int) -> None:
        rows, offsets, features = segment_widths(self.sides)
        self.first_fill = FirstFill(imputation_unit=self.imputation_unit)
        self.first_fill.build((None, None, channels))
        self.channel_bias = self.add_weight((channels, self.units), "zeros", name="channel_bias")
        self.read_features = self.dense(features + offsets, self.units)
        offsets += 2 * rows + self.build_encoder(rows)
        self.hidden_layer = self.dense(self.units, self.units, activation="silu")
        self.head = self.dense(self.units, offsets + 1, kernel_initializer="zeros")

    def inputs(self, fills: Fills, known: Tensor, cells: MissingCells) -> Batch:
        """What the network reads: arrays with a row for each cell."""
        return segments(fills, known, cells, self.first_fill.step, self.sides)

    def first_state(self, inputs: Batch) -> Tensor:
        features = ops.concatenate([inputs["features"], ops.tanh(inputs["offsets"])], axis=1)
        return self.read_features(features) + take(self.channel_bias, inputs["channel"], axis=0)

    def correct(self, inputs: Batch) -> tuple[Tensor, Tensor]:
        """Each cell's correction, and the logarithm of its error, both in units of its scale."""
        state, further = self.encode(inputs, self.first_state(inputs))
        state = ops.silu(state)
        outputs = self.head(state + self.hidden_layer(state))
        offsets = ops.concatenate([flat(inputs["segment"]), inputs["offsets"], *further], axis=1)
        return GAIN * ops.sum(outputs[:, 1:] * offsets, axis=1), outputs[:, 0]

    def estimate_with_scale(
        self, values: Tensor, known: Tensor, clock: Tensor, line: Tensor, edges: GapEdges
    ) -> tuple[Tensor, Tensor]:
        fills = self.first_fill(line, known, edges)

        def estimate(positions: Tensor) -> Tensor:
            inputs = self.inputs(fills, known, MissingCells(positions, edges))
            correction, log_error = self.correct(inputs)
            scale = inputs["scale"]
            return ops.stack([inputs["fill"] + scale * correction, scale * ops.exp(log_error)], 1)

        both = ops.reshape(ops.stack([line, ops.ones_like(line)], axis=3), (-1, 2))
        both = replace_rows(both, missing_positions(known), estimate, CELLS_AT_ONCE)
        estimates, scales = (ops.reshape(both[:, at], ops.shape(line)) for at in (0, 1))
        return estimates, scales

    def training_loss(self, batch: Batch, training: bool = False) -> Tensor:
        correction, log_error = self.correct(batch)
        scale = batch["scale"]
        errors = correction - (batch["truth"] - batch["fill"]) / scale
        huber = OUTLIER**2 * (ops.sqrt(1 + ops.square(errors / OUTLIER)) - 1)
        laplace = log_error + (ops.stop_gradient(ops.abs(errors)) + 0.01) * ops.exp(-log_error)
        # Between the squared error, which long gaps would rule, and the relative error.
        weights = ops.sqrt(scale)
        return ops.sum(huber * weights) / ops.sum(weights) + SPREAD_WEIGHT * ops.mean(laplace)

    def default_optimizer(self, steps: int) -> keras.optimizers.Optimizer:
        return JointAdamW(5e-3, weight_decay=0.3, ema_momentum=steps / (steps + 10))

    def prepare(
        self, data: TrainingSet, batch_size: int, rng: np.random.Generator
    ) -> tuple[Batches, Batch]:
        if not self.built:
            self.build()
        self.first_fill.trainable = False  # even if the model was frozen and then thawed
        windows, readings = self._training_windows(data, rng), data.known.sum(axis=0)
        self.first_fill.describe(self._line(windows)[0], windows.shown)

        def adapt(windows: Windows, readings: np.ndarray) -> None:
            self.first_fill.adapt(*self._line(windows), windows.values, windows.hidden, readings)

        # The network must learn how far to trust the units on rows that they were not fitted to.
        halves = [
            Windows(*half) for half in zip(*(np.array_split(x, 2) for x in windows), strict=True)
        ]
        parts = []
        for fitted, scored in (halves, halves[::-1]):
            adapt(fitted, readings / 2)
            parts += self._examples(scored, int(EXAMPLES * self._example_factor / 2), rng)
        adapt(windows, readings)
        held_out = data.sample_held_out(self.validation_cells, rng)
        validation = _joined(self._examples(held_out, VALIDATION_EXAMPLES, rng))
        return _batches(_joined(parts), self.signed, batch_size, rng), validation

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"units": self.units, "imputation_unit": self.imputation_unit}

    @property
    def _example_factor(self) -> float:
        """More effort also draws more examples, up to a bound on their memory."""
        return float(np.clip(self.effort, 1, 4))

    def _training_windows(self, data: TrainingSet, rng: np.random.Generator) -> Windows:
        """Masked windows, in the order of time."""
        channels = data.values.shape[1]
        cells = min(SAMPLED_CELLS * self._example_factor, MOST_COPIES * data.values.size)
        rows = int(np.clip(cells // (FEWEST_WINDOWS * channels), *WINDOW_ROWS))
        rows = min(rows, data.longest)
        starts, stops = data.places(max(FEWEST_WINDOWS, int(cells // (rows * channels))), rows, rng)
        order = np.argsort(starts)
        return data.windows(starts[order], stops[order], rows, rng)

    def _line(self, windows: Windows) -> tuple[np.ndarray, GapEdges]:
        shown = windows.shown.astype("float32")
        edges = gap_edges(ops.convert_to_tensor(shown), look_ahead=self.sides == 2)
        return np.asarray(edges.interpolate(windows.values * shown)), edges

    def _examples(self, windows: Windows, most: int, rng: np.random.Generator) -> list[Batch]:
        """The `inputs` and the truth of hidden cells, in pieces."""
        line, edges = self._line(windows)
        shown = ops.convert_to_tensor(windows.shown, "float32")
        fills = self.first_fill(line, shown, edges)
        hidden = np.flatnonzero(windows.hidden)
        # The cells of a long gap are much alike, and all of them would be learnt by heart.
        chance = np.ravel(edges.variance())[hidden].clip(1) ** -DEPTH_POWER
        hidden = rng.permutation(hidden[rng.random(len(hidden)) < chance])[:most]
        if not len(hidden):  # in a tiny table; a loss needs at least one cell
            hidden = np.zeros(1, int)
        pieces = []
        for positions in np.array_split(np.sort(hidden), 1 + len(hidden) // (4 * CELLS_AT_ONCE)):
            cells = MissingCells(ops.convert_to_tensor(positions, "int32"), edges)
            pieces.append(self.inputs(fills, shown, cells) | {"truth": cells.at(windows.values)})
        return pieces


def flat(x: Tensor) -> Tensor:
    """`[cell, ...]` as `[cell, n]`."""
    return ops.reshape(x, (-1, int(np.prod(x.shape[1:]))))


def _joined(pieces: list[Batch]) -> Batch:
    return {name: np.concatenate([piece[name] for piece in pieces]) for name in pieces[0]}


def _batches(
    examples: Batch, signed: tuple[str, ...], size: int, rng: np.random.Generator
) -> Batches:
    while True:
        chosen = rng.integers(len(examples["truth"]), size=size)
        batch = {name: array.take(chosen, axis=0) for name, array in examples.items()}
        # Half are turned upside down, which makes a small table harder to learn by heart.
        for name in signed:
            batch[name][::2] *= -1
        yield batch
