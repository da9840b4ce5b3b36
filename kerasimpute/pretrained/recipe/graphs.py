"""Exports the Keras code as graphs for any table: every axis is free, and the fit is an input."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from keras import ops

from kerasimpute.core.limits import Limits
from kerasimpute.layers.smoother.gaussian_smoother import smooth
from kerasimpute.layers.time_ops import Tensor, gap_edges
from kerasimpute.pretrained.fits.blocks import cut_into_blocks
from kerasimpute.pretrained.fits.table_fit import SETTINGS, fit_table
from kerasimpute.pretrained.fits.weights import TableFit
from kerasimpute.pretrained.graphs import FEATURES, MODEL, NETWORK, SMOOTHER, load_network
from kerasimpute.pretrained.keras.features import Describer
from kerasimpute.pretrained.keras.filling import fill
from kerasimpute.pretrained.keras.network import FillMixer
from kerasimpute.statistics.scaling import fit_scaling
from kerasimpute.statistics.weights import SmootherWeights, flatten, unflatten
from kerasimpute_export.unbound import convert_function

CELLS, CLOCK = np.zeros((1, 1, 1), "float32"), np.zeros((1, 1))


def write_example_graphs(folder: Path) -> None:
    def solve(weights: SmootherWeights, **inputs: Tensor) -> dict[str, Tensor]:
        return {"filled": smooth(weights, **inputs, settings=SETTINGS)[0]}

    def features(fit: TableFit, values: Tensor, clock: Tensor, cells: Tensor) -> dict[str, Tensor]:
        known = 1 - ops.cast(ops.isnan(values), "float32")
        edges = gap_edges(known)
        line = edges.interpolate(ops.where(ops.isnan(values), 0.0, values))
        return Describer(fit, line, known, edges, clock).describe(cells)._asdict()

    fit, cells = _any_fit(), np.zeros(1, "int32")
    inputs = dict.fromkeys(("line", "known", "noise", "start"), CELLS)
    _write(folder / SMOOTHER.name, solve, fit.smoother, inputs)
    _write(folder / FEATURES.name, features, fit, {"values": CELLS, "clock": CLOCK, "cells": cells})


def write_model_graph(folder: Path) -> None:
    mixer, network = FillMixer(), load_network(folder / NETWORK.name)
    mixer.build()

    def model(
        fit: TableFit, readings: Tensor, clock: Tensor, **weights: Tensor
    ) -> dict[str, Tensor]:
        shaped = [ops.reshape(weights[name], array.shape) for name, array in network.items()]

        def mix(*inputs: Tensor) -> Tensor:
            return mixer.stateless_call(shaped, [], *inputs)[0]

        outputs, cells = fill(fit, mix, readings, clock)
        return outputs | cells

    inputs = {"readings": CELLS.astype(float), "clock": CLOCK, **network}
    _write(folder / MODEL.name, model, _any_fit(), inputs)


def _write(
    path: Path, function: Callable[..., Any], weights: tuple, inputs: Mapping[str, np.ndarray]
) -> None:
    def call(tensors: Mapping[str, Tensor]) -> dict[str, Tensor]:
        return function(
            unflatten(type(weights), tensors), **{name: tensors[name] for name in inputs}
        )

    path.write_bytes(convert_function(call, {**inputs, **flatten(weights)}))


def _any_fit() -> TableFit:
    """Only the types and ranks of its arrays matter."""
    values = np.random.default_rng(0).standard_normal((50, 2), "float32")
    blocks = cut_into_blocks(values, None, np.array([0, len(values)]))
    scaling = fit_scaling(values.astype(float), [Limits()] * 2)
    return fit_table(blocks, scaling, 0, lambda _, line, **__: line, np.random.default_rng(0))
