"""What the filling pipeline asks of a method."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from kerasimpute.core.metadata import Metadata
from kerasimpute.errors import DataError

Outputs = dict[str, np.ndarray]
Progress = Callable[[float], None]  # is told the share of some work that is done
NO_CLOCK = np.full((1, 1), np.nan)  # what a graph is given for a table with no dates


class Predictor:
    """A fitted method: a Keras model, a graph in onnxruntime, or a baseline."""

    metadata: Metadata
    learns = True  # False for a simple fill, such as the straight line

    def infer(self, readings: np.ndarray, clock: np.ndarray | None = None) -> Outputs:
        """Arrays shaped as `readings`, by name: at least `filled`, and `spread`, 0 at a reading.

        Args:
            readings: float64 `[batch, time, column]` in the columns' own units, NaN in gaps.
            clock: float64 `[batch, time]`, local wall time in seconds since 1970.
        """
        raise NotImplementedError

    def fill(
        self, readings: np.ndarray, clock: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """The filled readings and their spread, from `infer`."""
        outputs = self.infer(readings, clock)
        return outputs["filled"], outputs["spread"]


def check_shape(shape: tuple, metadata: Metadata) -> None:
    """Refuse readings that this model cannot fill."""
    if 0 in shape:
        raise DataError(f"There are no readings to fill: their shape is {tuple(shape)}.")
    columns = len(metadata.columns)
    if len(shape) != 3 or shape[2] != columns:
        raise DataError(f"The readings must be shaped [batch, time, {columns}], not {list(shape)}.")
