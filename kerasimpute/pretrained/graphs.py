"""The graphs that work for any table, because they take what was fitted to it as inputs."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from kerasimpute.statistics.weights import flatten

if TYPE_CHECKING:
    from kerasimpute.core.onnx_session import SessionPool

FOLDER = Path(__file__).parent / "data"
SMOOTHER, FEATURES, MODEL, NETWORK = (
    FOLDER / name
    for name in ("smoother.onnx", "features.onnx", "pretrained.onnx", "pretrained.npz")
)
# What the model's graph gives for each missing cell, for calibration; see `keras.filling.fill`.
CELL_OUTPUTS = ("positions", "estimates", "scales", "units", "offsets", "terms")
Arrays = dict[str, np.ndarray]


@cache
def session(path: Path) -> SessionPool:
    from kerasimpute.core.onnx_session import SessionPool  # `describe` needs no onnxruntime

    return SessionPool(path.read_bytes())


def run(path: Path, weights: tuple, outputs: Sequence[str] = (), **inputs: np.ndarray) -> Arrays:
    """The graph's `outputs`, or all of them, by name."""
    graph, arrays = session(path), flatten(weights) | inputs
    return graph.run(outputs, {one.name: arrays[one.name] for one in graph.first.get_inputs()})


def solve(weights: tuple, path: Path = SMOOTHER, **inputs: np.ndarray) -> np.ndarray:
    """The smoother's fill."""
    return run(path, weights, (), **inputs)["filled"]


def network_inputs(weights: Iterable[np.ndarray]) -> Arrays:
    """A `FillMixer`'s weights, under the names that the model's graph has for them."""
    return {f"network_{at}": array for at, array in enumerate(weights)}


def load_network(path: Path = NETWORK) -> Arrays:
    with np.load(path) as arrays:
        return network_inputs(arrays.values())
