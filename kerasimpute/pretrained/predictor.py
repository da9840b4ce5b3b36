"""The pretrained model, fitted to a table, on onnxruntime."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from kerasimpute.core.metadata import Metadata
from kerasimpute.core.predictor import NO_CLOCK, Outputs, Predictor, check_shape
from kerasimpute.pretrained.fits.weights import TableFit
from kerasimpute.pretrained.graphs import MODEL, Arrays, run

OUTPUTS = ("filled", "spread")


@dataclass
class FittedPretrained(Predictor):
    """The shipped graph, and the arrays that it takes beside the readings."""

    metadata: Metadata
    fit: TableFit
    network: Arrays

    def infer(self, readings: np.ndarray, clock: np.ndarray | None = None) -> Outputs:
        check_shape(np.shape(readings), self.metadata)
        inputs = {"readings": readings, "clock": NO_CLOCK if clock is None else clock}
        inputs = {name: np.ascontiguousarray(array, "float64") for name, array in inputs.items()}
        return run(MODEL, self.fit, OUTPUTS, **inputs, **self.network)

    def __repr__(self) -> str:
        return f"<the pretrained model, fitted to {', '.join(self.metadata.columns)}>"
