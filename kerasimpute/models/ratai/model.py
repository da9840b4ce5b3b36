"""RATAI: a recurrent autoencoder with imputation units and temporal attention."""

from __future__ import annotations

from typing import Any

import keras
import numpy as np
from keras import ops

from kerasimpute.errors import DataError, ModelError
from kerasimpute.layers.time_ops import Tensor, take
from kerasimpute.models.network import NetworkModel
from kerasimpute.models.ratai.network import RataiNetwork
from kerasimpute.models.sliding import masked_mse, slide
from kerasimpute.training.compiled import Batch

WINDOWS_AT_ONCE = 512  # bounds the memory of a fill
MAP_WINDOWS = 2048  # the attention map is a mean, so a sample of windows will do


@keras.saving.register_keras_serializable(package="kerasimpute")
class RATAI(NetworkModel):
    """The model of doi 10.1007/s10462-024-11039-z. `ResidualRATAI` fills far better.

    An LSTM encoder reads a window, with an `ImputationUnit` filling each row as it comes. An LSTM
    decoder rebuilds the window through `TemporalAttention`, and its last output fills the last row.

    Args:
        window: How many rows a fill is made from, its own included.
        units: The width of the LSTMs. By default it grows with the number of columns.
        imputation_unit: If False, the paper's ablation: the encoder reads column means in gaps.
        attention: If False, the paper's ablation: every step gets one summary of the window.
        two_way: For archives, and not in the paper. A second network reads the following rows
            backwards, and a gate weighs the two fills by where the column's readings lie.
        **kwargs: As for `ImputationModel`.

    Example:

    >>> model = RATAI()
    >>> history = model.fit(readings)  # doctest: +SKIP
    >>> filled = model.predict(readings)  # doctest: +SKIP
    """

    method = "ratai-paper"
    steps_per_epoch = 250
    epochs = 32
    patience = 8
    calibration_cells = 100_000

    def __init__(
        self,
        *,
        window: int = 7,
        units: int | None = None,
        imputation_unit: bool = True,
        attention: bool = True,
        two_way: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        if window < 2 or (units is not None and units < 1):
            raise DataError(f"RATAI needs 2 or more rows and 1 or more units: {window=}, {units=}.")
        self.window, self.units, self.two_way = window, units, two_way
        self.imputation_unit, self.attention = imputation_unit, attention
        self.rows_before, self.rows_after = window - 1, (window - 1) * two_way
        self.training_rows = window + self.rows_after
        self.shrinks = two_way

    def build_network(self, channels: int) -> None:
        self.units = self.units or min(160, 16 * (3 + channels // 12))
        parts = {"imputation_unit": self.imputation_unit, "attention": self.attention}
        self.networks = [
            RataiNetwork(self.units, **parts, dtype=self.dtype) for _ in range(1 + self.two_way)
        ]
        for network in self.networks:
            network.build((None, self.window, channels))
        if self.two_way:
            self.gate = keras.layers.Dense(
                1, "sigmoid", kernel_initializer="zeros", dtype=self.dtype
            )
            self.gate.build((None, channels, self.training_rows))

    def estimate(self, values: Tensor, known: Tensor, clock: Tensor) -> Tensor:
        def network(values: Tensor, known: Tensor) -> Tensor:
            return self._fill_row(self._read(values, known), known)

        before, after = self.rows_before, self.rows_after
        return slide(network, values, known, before=before, after=after, block=WINDOWS_AT_ONCE)

    def training_loss(self, batch: Batch, training: bool = False) -> Tensor:
        values, known, hidden = batch["values"], batch["known"], batch["hidden"]
        # The published loss masks nothing. Only the gate needs gaps whose truth is known.
        row = self.window - 1
        if self.two_way:
            known = known - hidden * np.eye(self.training_rows, dtype="float32")[:, row, None]
        results = self._read(values * known, known)
        loss = sum(
            masked_mse(estimate, truth, mask)
            for result, truth, mask in zip(results, *map(self._sides, (values, known)), strict=True)
            for estimate in (ops.stack(result["outputs"], axis=1), *result["estimates"])
        )
        if self.two_way:
            loss += masked_mse(self._fill_row(results, known), values[:, row], hidden[:, row])
        return loss

    def attention_map(self, readings: np.ndarray) -> np.ndarray:
        """The mean weight that each decoder step (rows) gives each encoder step (columns).

        Args:
            readings: `[time, column]`, with NaN in the gaps and at least `window` rows.
        """
        columns, readings = len(self.metadata.columns), np.asarray(readings, "float64")
        if not self.attention:
            raise ModelError("This RATAI was made with attention=False, so it has no map.")
        if readings.shape[1:] != (columns,) or len(readings) < self.window:
            raise DataError(
                f"The map needs readings shaped [{self.window} or more, {columns}], "
                f"not {list(readings.shape)}."
            )
        starts = np.unique(np.linspace(0, len(readings) - self.window, MAP_WINDOWS, dtype=int))
        windows = self.scaling.encode(readings[starts[:, None] + np.arange(self.window)])
        weights = self.networks[0](*windows)["attention"]
        return ops.convert_to_numpy(ops.mean(ops.stack(weights), axis=1))

    def attention_labels(self) -> tuple[list[str], list[str]]:
        """The names of the attention map's rows, and of its columns."""
        steps = [f"t{row:+}" if row else "t" for row in range(1 - self.window, 1)]
        return steps, steps

    def get_config(self) -> dict[str, Any]:
        options = ("window", "units", "imputation_unit", "attention", "two_way")
        return super().get_config() | {name: getattr(self, name) for name in options}

    def _sides(self, windows: Tensor) -> list[Tensor]:
        """What each network reads. Both sides end with the row to fill."""
        if not self.two_way:
            return [windows]
        backwards = np.arange(self.training_rows - 1, self.window - 2, -1)
        return [windows[:, : self.window], take(windows, backwards, axis=1)]

    def _read(self, values: Tensor, known: Tensor) -> list[dict[str, list[Tensor]]]:
        sides = zip(self.networks, self._sides(values), self._sides(known), strict=True)
        return [network(rows, mask) for network, rows, mask in sides]

    def _fill_row(self, results: list[dict[str, list[Tensor]]], known: Tensor) -> Tensor:
        fills = [result["outputs"][-1] for result in results]
        if not self.two_way:
            return fills[0]
        share = self.gate(ops.transpose(known, (0, 2, 1)))[:, :, 0]
        return share * fills[0] + (1 - share) * fills[1]
