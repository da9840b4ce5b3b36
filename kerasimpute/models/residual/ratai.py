"""RATAI's imputation unit and temporal attention, as a correction to the line or last reading."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import keras
import numpy as np
from keras import ops

from kerasimpute.errors import DataError, ModelError
from kerasimpute.layers import TemporalAttention
from kerasimpute.layers.missing_cells import MissingCells, missing_positions, shifts
from kerasimpute.layers.time_ops import Tensor, gap_edges, pick, take
from kerasimpute.models.residual.first_fill import Fills
from kerasimpute.models.residual.model import CELLS_AT_ONCE, ResidualModel, flat
from kerasimpute.training.compiled import Batch

# Sparser with distance. They include a day of hours, of half and quarter hours and of ten minutes.
LAGS = (1, 2, 3, 4, 6, 8, 12, 16, 20, 24, 32, 40, 48, 60, 72, 96, 120, 144, 168)
HEADS = 2
KEY_WIDTH = 8
OFFSETS = 4  # that each attended row offers; they come first among its values
VALUES = OFFSETS + 3  # with the distances that say how like the cell's own row it is


@keras.saving.register_keras_serializable(package="kerasimpute")
class ResidualRATAI(ResidualModel):
    """The methods `ratai` and `ratai-two-way`: RATAI's layers, without its LSTMs.

    `ImputationUnit`s carry each column's last reading on as the other columns move. Then
    `TemporalAttention` looks for rows that were like this one, and for what the column did there.

    Args:
        two_way: Whether to read later rows too, and so to start from the line across the gap.
        lags: How many rows away the attention looks.
        attention: If False, an ablation: those rows all count alike.
        **kwargs: `units` and `imputation_unit`, and those of `ImputationModel`.

    Example:

    >>> model = ResidualRATAI(two_way=True)
    >>> history = model.fit(readings)  # doctest: +SKIP
    >>> filled = model.predict(readings)  # doctest: +SKIP
    """

    signed = (*ResidualModel.signed, "attended_offsets")

    def __init__(
        self,
        *,
        two_way: bool = False,
        lags: Sequence[int] = LAGS,
        attention: bool = True,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        if min(lags, default=0) < 1:
            raise DataError(f"The lags must be numbers of rows, each 1 or more, not {lags}.")
        self.two_way, self.lags, self.attention = two_way, tuple(sorted(map(int, lags))), attention
        self.method, self.sides = ("ratai-two-way", 2) if two_way else ("ratai", 1)
        self.rows_before = max(self.rows_before, *self.lags)
        self.rows_after = self.rows_before * two_way

    @property
    def attended_rows(self) -> list[int]:
        """Where the attention looks, in rows after the cell."""
        return [-lag for lag in reversed(self.lags)] + list(self.lags) * self.two_way

    def build_encoder(self, segment_rows: int) -> int:
        rows = len(self.attended_rows)
        self.read_segment = self.dense(2 * segment_rows, self.units, use_bias=False)
        self.read_context = self.dense(HEADS * VALUES, self.units, use_bias=False)
        if self.attention:
            self.ask = self.dense(self.units, HEADS * KEY_WIDTH)
            self.lag_keys = self.add_weight((rows, KEY_WIDTH), "zeros", name="lag_keys")
            self.attend = TemporalAttention(KEY_WIDTH, return_weights=True, dtype=self.dtype)
            self.attend.build((None, HEADS, KEY_WIDTH), (None, rows, VALUES))
        return HEADS * OFFSETS

    def inputs(self, fills: Fills, known: Tensor, cells: MissingCells) -> Batch:
        inputs = super().inputs(fills, known, cells)
        filled, fill, scale = fills.rounds[-1], inputs["fill"], inputs["scale"]
        rows = shifts(*self.attended_rows)
        there, first, last = (cells.later(rows + to) for to in (0, *ops.unstack(cells.to_ends, 2)))
        is_read = pick(known, there) * ops.cast(ops.equal(cells.within(rows), rows), "float32")

        # The cell and its gap's ends, moved to each attended row.
        own, others = (
            [pick(grid, at) for at in (there, first, last)] for grid in (filled, fills.from_others)
        )
        own_bend, their_bend = (x[0] - cells.line(x[1], x[2]) for x in (own, others))
        to_others = others[0] - cells.at(fills.from_others)
        offsets = ops.stack(
            [
                own[0] - fill,
                own[0] - fill - to_others,
                own_bend - their_bend,
                own_bend - (fill - cells.at(fills.rounds[0])),
            ]
        )
        ends = pick(filled, cells.ends)
        to_relatives = (take(self.first_fill.relatives, cells.channel, 1) - cells.channel)[:, None]
        apart = pick(filled, there + to_relatives) - pick(filled, cells.positions + to_relatives)
        distances = ops.stack(
            [
                cells.line(ops.abs(own[1] - ends[0]), ops.abs(own[2] - ends[1])),
                ops.abs(to_others),
                ops.mean(ops.abs(apart), axis=0),
            ]
        )
        # Far rows differ by much more than a short gap's errors, so each offset is scaled down.
        sizes = ops.sqrt(ops.mean(offsets * offsets * is_read, 1, keepdims=True) + scale * scale)
        distances = ops.log(distances / (ops.mean(distances, 1, keepdims=True) + 1e-3) + 0.05)
        return inputs | {
            "attended_offsets": ops.transpose(offsets / sizes * is_read),
            "attended_distances": ops.transpose(distances * is_read),
            "is_read": ops.transpose(is_read),
        }

    def encode(self, inputs: Batch, state: Tensor) -> tuple[Tensor, list[Tensor]]:
        state, context, _ = self._attend(inputs, state)
        return state + self.read_context(flat(context)), [2 * flat(context[:, :, :OFFSETS])]

    def attention_map(self, readings: np.ndarray) -> np.ndarray:
        """The mean weight that each head (rows) gives each of the `attended_rows` (columns).

        Args:
            readings: `[time, column]`, with NaN in the gaps. The mean is over the missing cells.
        """
        columns, readings = len(self.metadata.columns), np.asarray(readings, "float64")
        if not self.attention:
            raise ModelError("This model was made with attention=False, so it has no map.")
        if readings.shape[1:] != (columns,) or not np.isnan(readings).any():
            raise DataError(f"The map needs readings shaped [time, {columns}], with a gap.")
        values, known = self.scaling.encode(readings[None])
        edges = gap_edges(known, look_ahead=self.two_way)
        positions = missing_positions(known)
        cells = MissingCells(positions[:: 1 + len(positions) // CELLS_AT_ONCE], edges)
        inputs = self.inputs(self.first_fill(edges.interpolate(values), known, edges), known, cells)
        weights = self._attend(inputs, self.first_state(inputs))[2]
        return ops.convert_to_numpy(ops.mean(weights, axis=0))

    def attention_labels(self) -> tuple[list[str], list[str]]:
        """The names of the attention map's rows, and of its columns."""
        heads = [f"head {head + 1}" for head in range(HEADS)]
        return heads, [f"t{row:+}" for row in self.attended_rows]

    def get_config(self) -> dict[str, Any]:
        options = ("two_way", "lags", "attention")
        return super().get_config() | {name: getattr(self, name) for name in options}

    def _attend(self, inputs: Batch, state: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The state with the segment read, `[cell, head, value]` contexts, and their weights."""
        state = state + self.read_segment(flat(inputs["segment"]))
        values = ops.concatenate([inputs["attended_offsets"], inputs["attended_distances"]], axis=2)
        is_read = inputs["is_read"]
        if not self.attention:
            weights = ops.stack([is_read / (ops.sum(is_read, 1, keepdims=True) + 1e-6)] * HEADS, 1)
            return state, ops.matmul(weights, values), weights
        queries = ops.reshape(self.ask(ops.silu(state)), (-1, HEADS, KEY_WIDTH))
        keys = self.attend.keys(values) + self.lag_keys
        return state, *self.attend(queries, values, keys, values_mask=is_read)
