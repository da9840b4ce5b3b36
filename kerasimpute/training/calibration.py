"""Score a trained network on held-out cells, and set its shrinkage and its spread from them."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np

from kerasimpute.core.gaps import interpolate
from kerasimpute.core.metadata import INTERVAL_LEVELS, HeldOutError
from kerasimpute.core.parallel import in_pieces
from kerasimpute.layers.calibration import COVERAGE, NORMAL_FACTOR, Shrinkage, Spread
from kerasimpute.layers.scaling import Scaling
from kerasimpute.layers.time_ops import BLIND_ROWS, FAR, GapEdges, Tensor
from kerasimpute.training.training_set import TrainingSet, Windows

NORMAL_FACTORS = tuple(NormalDist().inv_cdf((1 + level) / 2) for level in INTERVAL_LEVELS)
FEWEST_CELLS, BLIND_CELLS = 10, 200_000
CONSTANT_SHARE = 0.85
KEPT_IF_CONSTANT = [[0.25], [1.0]]  # of an offset from the line, in short gaps and in long ones


class Uncalibrated(NamedTuple):
    """A network's standardised estimates, their errors' predicted scales, and the straight line."""

    estimates: Tensor
    scales: Tensor
    line: Tensor
    edges: GapEdges


@dataclass(frozen=True)
class Calibrator:
    """The layers around a network. Unless it `shrinks`, only constant channels keep to the line."""

    scaling: Scaling
    shrinkage: Shrinkage
    spread: Spread
    shrinks: bool

    def adapt(
        self, network: Callable[..., Uncalibrated], data: TrainingSet, held_out: Windows
    ) -> dict[str, Any]:
        """Adapt the shrinkage and the spread. Returns what it measured, as fields of `Metadata`.

        Args:
            network: A function of raw readings and their clock.
        """
        scaling, columns, truth = self.scaling, data.columns, held_out.values
        shown, masked = held_out.known - held_out.hidden, held_out.hidden > 0
        readings = np.asarray(scaling.to_columns(truth), float) * scaling.scale.numpy()
        readings = np.where(shown[..., :columns] > 0, readings + scaling.centre.numpy(), np.nan)
        estimates, scales, line, edges = in_pieces(network, readings, held_out.clock)
        depth = np.asarray(edges.depth())
        scored = masked & (np.asarray(edges.stranded()) == 0)

        kept = self.shrinkage.kept
        varies = np.ma.array(data.values, mask=~data.known).std(axis=0).filled(0) > 0
        if self.shrinks:
            offsets = (estimates - line)[scored], (truth - line)[scored]
            self.shrinkage.adapt(np.nonzero(scored)[2], depth[scored], scales[scored], *offsets)
            kept.assign(kept * np.where(_mostly_constant(data), KEPT_IF_CONSTANT, 1.0))
        kept.assign(kept * (varies & (data.is_split or not self.shrinks)))

        errors = self._errors(self.shrinkage(estimates, line, edges), truth)
        masked, scored = masked[..., :columns], scored[..., :columns]
        if scored.sum() < FEWEST_CELLS:
            return {}
        missing_share = np.broadcast_to(1 - shown.mean(axis=2, keepdims=True), masked.shape)
        scaled = errors / np.maximum(scaling.sizes_to_columns(scales), 1e-12)
        # A constant column has no error, and would only narrow the others' intervals.
        masked = masked & (varies[:columns] | ~varies.any())
        in_spreads = self.spread.adapt(
            np.nonzero(masked)[2],
            *(field[masked] for field in (depth[..., :columns], missing_share, scaled)),
        )

        linear = np.nan_to_num(interpolate(np.where(shown > 0, truth, np.nan)))
        rmse = (
            float(np.sqrt(np.mean(error[scored] ** 2)))
            for error in (errors, self._errors(linear, truth))
        )
        return {
            "interval_factors": (0.0, *np.quantile(in_spreads, INTERVAL_LEVELS[1:]).tolist()),
            "held_out": HeldOutError(int(scored.sum()), *rmse) if data.is_split else None,
        }

    def _errors(self, estimates: np.ndarray, truth: np.ndarray) -> np.ndarray:
        """Absolute errors by column, the short way round for angles."""
        scaling = self.scaling
        errors = np.abs(np.asarray(scaling.to_columns(estimates) - scaling.to_columns(truth)))
        turns = errors[..., scaling.angles]
        errors[..., scaling.angles] = np.minimum(turns, np.abs(2 * np.pi - turns))
        return errors


def blind_spreads(data: TrainingSet, rng: np.random.Generator) -> np.ndarray:
    """Each channel's spread about a straight line across a gap of a few hundred rows."""
    count = max(BLIND_CELLS // data.values.shape[1], 1)
    middle = rng.integers(len(data.values), size=count)
    reach = rng.integers(BLIND_ROWS[1], int(FAR) + 1, count)
    rows = middle + np.outer([-1, 0, 1], reach)
    series = np.searchsorted(data.edges, rows, side="right")
    rows = rows[:, series[0] == series[2]]
    first, truth, last = data.values[rows]
    errors, known = np.abs(truth - (first + last) / 2), data.known[rows].all(axis=0)
    quantiles = [
        np.quantile(error[cells], COVERAGE) if cells.sum() >= FEWEST_CELLS else 0.0
        for error, cells in zip(errors.T, known.T, strict=True)
    ]
    return np.array(quantiles, "float32") / NORMAL_FACTOR


def _mostly_constant(data: TrainingSet) -> np.ndarray:
    """Channels such as rain. Their error lies in a few events, too few to learn or to check."""
    counts = (
        np.unique(values[known], return_counts=True)[1]
        for values, known in zip(data.values.T, data.known.T, strict=True)
    )
    return np.array([count.max(initial=0) > CONSTANT_SHARE * count.sum() for count in counts])
