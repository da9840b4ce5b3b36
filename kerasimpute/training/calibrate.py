"""Judge a trained model on held-out cells, and set its fallback and its spread from them."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from kerasimpute.core.gaps import interpolate
from kerasimpute.core.metadata import INTERVAL_LEVELS, HeldOutError, Metadata
from kerasimpute.layers.calibration import COVERAGE, NORMAL_FACTOR
from kerasimpute.layers.time_ops import BLIND_ROWS, FAR, GapEdges, Tensor
from kerasimpute.training.compiled import in_pieces
from kerasimpute.training.training_set import TrainingSet, Windows

if TYPE_CHECKING:
    from kerasimpute.models.base import ImputationModel

FEWEST_CELLS, BLIND_CELLS = 10, 200_000
CONSTANT_SHARE = 0.85


class Draft(NamedTuple):
    """A model's standardised estimates, its guess at their errors, and the straight line."""

    estimates: Tensor
    sizes: Tensor
    line: Tensor
    edges: GapEdges


def calibrate(model: ImputationModel, corpus: TrainingSet, held: Windows) -> Metadata:
    """Adapt the model's fallback and spread, and return its metadata with what was measured."""
    shown = held.known - held.hidden
    scaling, columns = model.scaling, corpus.columns
    readings = np.asarray(scaling.to_columns(held.values), float) * scaling.scale.numpy()
    readings = np.where(shown[..., :columns] > 0, readings + scaling.centre.numpy(), np.nan)
    estimates, sizes, line, edges = in_pieces(model.draft, readings, held.clock)
    depth = np.asarray(edges.depth())
    scored = (held.hidden > 0) & (np.asarray(edges.stranded()) == 0)

    if model.falls_back:
        moves = (estimates - line)[scored], (held.values - line)[scored]
        model.fallback.adapt(np.nonzero(scored)[2], depth[scored], sizes[scored], *moves)
        model.fallback.hedge_short_gaps(_mostly_constant(corpus))
    varies = np.ma.array(corpus.values, mask=~corpus.known).std(axis=0).filled(0) > 0
    model.fallback.trust.assign(
        model.fallback.trust * (varies & (corpus.honest or not model.falls_back))
    )

    errors = _errors(model, model.fallback.blend(estimates, line, edges), held.values)
    hidden, scored = held.hidden[..., :columns] > 0, scored[..., :columns]
    if scored.sum() < FEWEST_CELLS:
        return model.metadata
    emptiness = np.broadcast_to(1 - shown.mean(axis=2, keepdims=True), hidden.shape)
    misses = errors / np.maximum(scaling.sizes_to_columns(sizes), 1e-12)
    # A constant column never misses, and would only narrow the others' intervals.
    hidden &= varies[:columns] | ~varies.any()
    in_spreads = model.spread.adapt(
        np.nonzero(hidden)[2], depth[..., :columns][hidden], emptiness[hidden], misses[hidden]
    )
    factors = (0.0, *np.quantile(in_spreads, INTERVAL_LEVELS[1:]).tolist())

    linear = np.nan_to_num(interpolate(np.where(shown > 0, held.values, np.nan)))
    rmse = (
        float(np.sqrt(np.mean(error[scored] ** 2)))
        for error in (errors, _errors(model, linear, held.values))
    )
    held_out = HeldOutError(int(scored.sum()), *rmse) if corpus.honest else None
    return replace(model.metadata, interval_factors=factors, held_out=held_out)


def blind_spreads(corpus: TrainingSet, rng: np.random.Generator) -> np.ndarray:
    """Each channel's spread about a straight line across a gap of a few hundred rows."""
    count = max(BLIND_CELLS // corpus.values.shape[1], 1)
    middle = rng.integers(len(corpus.values), size=count)
    reach = rng.integers(BLIND_ROWS[1], int(FAR) + 1, count)
    rows = middle + np.outer([-1, 0, 1], reach)
    series = np.searchsorted(corpus.edges, rows, side="right")
    rows = rows[:, series[0] == series[2]]
    first, truth, last = corpus.values[rows]
    errors, known = np.abs(truth - (first + last) / 2), corpus.known[rows].all(axis=0)
    quantiles = [
        np.quantile(error[cells], COVERAGE) if cells.sum() >= FEWEST_CELLS else 0.0
        for error, cells in zip(errors.T, known.T, strict=True)
    ]
    return np.array(quantiles, "float32") / NORMAL_FACTOR


def _mostly_constant(corpus: TrainingSet) -> np.ndarray:
    """Channels such as rain. Their error lies in a few events, too few to learn or to check."""
    counts = (
        np.unique(values[known], return_counts=True)[1]
        for values, known in zip(corpus.values.T, corpus.known.T, strict=True)
    )
    return np.array([count.max(initial=0) > CONSTANT_SHARE * count.sum() for count in counts])


def _errors(model: ImputationModel, estimates: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """Absolute errors by column, the short way round for angles."""
    scaling = model.scaling
    errors = np.abs(np.asarray(scaling.to_columns(estimates) - scaling.to_columns(truth)))
    turns = errors[..., scaling.angles]
    errors[..., scaling.angles] = np.minimum(turns, np.abs(2 * np.pi - turns))
    return errors
