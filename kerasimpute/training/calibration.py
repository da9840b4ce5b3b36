"""Score a trained network on held-out cells, and set its shrinkage and its spread from them."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from keras import ops

from kerasimpute.backtest.masks.calibration import outage_mask
from kerasimpute.core.gaps import interpolate
from kerasimpute.core.metadata import COVERAGE, INTERVAL_LEVELS, NORMAL_FACTOR, HeldOutError
from kerasimpute.core.parallel import in_pieces
from kerasimpute.layers.calibration import Shrinkage, Spread
from kerasimpute.layers.inflation import VarianceInflation, inflation_terms
from kerasimpute.layers.missing_cells import MissingCells
from kerasimpute.layers.scaling import Scaling
from kerasimpute.layers.time_ops import BLIND_ROWS, FAR, GapEdges, Tensor, pick
from kerasimpute.statistics.inflation import fit_inflation, fit_powers
from kerasimpute.statistics.relatives import change_correlations
from kerasimpute.statistics.weights import Inflation
from kerasimpute.training.training_set import TrainingSet, Windows

FEWEST_CELLS, BLIND_CELLS, OUTAGE_CELLS = 10, 200_000, 100_000
CONSTANT_SHARE = 0.85
ROUNDS = 3
KEPT_IF_CONSTANT = [[0.25], [1.0]]  # of an offset from the line, in short gaps and in long ones


class Uncalibrated(NamedTuple):
    """A network's standardised estimates, their errors' predicted scales, and the straight line."""

    estimates: Tensor
    scales: Tensor
    line: Tensor
    edges: GapEdges


class _Misses(NamedTuple):
    """Hidden cells: what `Spread.adapt` takes, their inflation's terms, and their depth in rows."""

    column: np.ndarray
    depth: np.ndarray
    missing_share: np.ndarray
    errors: np.ndarray
    terms: np.ndarray
    rows: np.ndarray


@dataclass(frozen=True)
class Calibrator:
    """The layers around a network. Unless it `shrinks`, only constant channels keep to the line."""

    scaling: Scaling
    shrinkage: Shrinkage
    spread: Spread
    inflation: VarianceInflation
    shrinks: bool

    def adapt(
        self,
        network: Callable[..., Uncalibrated],
        data: TrainingSet,
        held_out: Windows,
        rng: np.random.Generator,
    ) -> dict[str, Any]:
        """Adapt the shrinkage and the spread. Returns what it measured, as fields of `Metadata`.

        Args:
            network: A function of raw readings and their clock.
        """
        truth, shown = held_out.values, held_out.known - held_out.hidden
        estimates, scales, line, edges = outputs = self._run(network, held_out)
        scored = (held_out.hidden > 0) & (np.asarray(edges.stranded()) == 0)

        kept = self.shrinkage.kept
        varies = np.ma.array(data.values, mask=~data.known).std(axis=0).filled(0) > 0
        if self.shrinks:
            offsets = (estimates - line)[scored], (truth - line)[scored]
            depth = np.asarray(edges.depth())[scored]
            self.shrinkage.adapt(np.nonzero(scored)[2], depth, scales[scored], *offsets)
            kept.assign(kept * np.where(_mostly_constant(data), KEPT_IF_CONSTANT, 1.0))
        kept.assign(kept * (varies & (data.is_split or not self.shrinks)))

        scored = scored[..., : data.columns]
        if scored.sum() < FEWEST_CELLS:
            return {}
        inflation = _inflation(data, rng)

        def mask(gaps: np.ndarray, rng: np.random.Generator) -> np.ndarray:
            return outage_mask(gaps.shape, inflation, self.scaling.angles, rng)

        # A constant column has no error, and would only narrow the others' intervals.
        counted = varies | ~varies.any()
        outages = data.sample_held_out(OUTAGE_CELLS, rng, mask)
        usual = self._misses(outputs, held_out, counted, inflation)
        together = self._misses(self._run(network, outages), outages, counted, inflation)
        in_spreads = self._adapt_spread(usual, together, inflation)

        linear = np.nan_to_num(interpolate(np.where(shown > 0, truth, np.nan)))
        rmse = (
            float(np.sqrt(np.mean(self._errors(fills, truth)[scored] ** 2)))
            for fills in (self.shrinkage(estimates, line, edges), linear)
        )
        return {
            "interval_factors": (0.0, *np.quantile(in_spreads, INTERVAL_LEVELS[1:]).tolist()),
            "held_out": HeldOutError(int(scored.sum()), *rmse) if data.is_split else None,
        }

    def _run(self, network: Callable[..., Uncalibrated], windows: Windows) -> Uncalibrated:
        scaling, shown = self.scaling, (windows.known - windows.hidden)[..., : self.scaling.columns]
        readings = np.asarray(scaling.to_columns(windows.values), float) * scaling.scale.numpy()
        readings = np.where(shown > 0, readings + scaling.centre.numpy(), np.nan)
        return in_pieces(network, readings, windows.clock)

    def _misses(
        self, outputs: Uncalibrated, windows: Windows, counted: np.ndarray, inflation: Inflation
    ) -> _Misses:
        (estimates, scales, line, edges), columns = outputs, self.scaling.columns
        errors = self._errors(self.shrinkage(estimates, line, edges), windows.values)
        errors = errors / np.maximum(self.scaling.sizes_to_columns(scales), 1e-12)
        shown, hidden = windows.known - windows.hidden, (windows.hidden > 0) & counted
        hidden[..., columns:] = False
        cells = MissingCells(ops.convert_to_tensor(np.flatnonzero(hidden), "int32"), edges)
        fields = (
            cells.channel,
            cells.at(edges.depth()),
            pick(1 - shown.mean(axis=2), cells.row),
            errors[hidden[..., :columns]],
            inflation_terms(inflation, cells, edges, shown),
            2 * cells.at(edges.variance()),
        )
        return _Misses(*map(np.asarray, fields))

    def _adapt_spread(self, usual: _Misses, together: _Misses, inflation: Inflation) -> np.ndarray:
        """Fit the spread to `usual` gaps and its inflation to outages, each given the other.

        Returns the `usual` errors in spreads.
        """

        def adapt() -> np.ndarray:
            return self.spread.adapt(
                *usual[:3], usual.errors / np.exp(inflation.powers @ usual.terms)
            )

        for _ in range(ROUNDS):
            adapt()
            misses = together.errors / (NORMAL_FACTOR * self.spread.of_cells(*together[:3]))
            inflation.powers[:] = fit_powers(together.terms, misses, together.rows)
        self.inflation.set_weights(list(inflation))
        return adapt()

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


def _inflation(data: TrainingSet, rng: np.random.Generator) -> Inflation:
    rows = min(data.longest, 256)
    sample = data.sample(max(OUTAGE_CELLS // (rows * data.values.shape[1]), 8), rows, rng)
    line = np.nan_to_num(interpolate(np.where(sample.known > 0, sample.values, np.nan)))
    return fit_inflation(change_correlations(line), min(len(data.values), len(line) * rows))


def _mostly_constant(data: TrainingSet) -> np.ndarray:
    """Channels such as rain. Their error lies in a few events, too few to learn or to check."""
    counts = (
        np.unique(values[known], return_counts=True)[1]
        for values, known in zip(data.values.T, data.known.T, strict=True)
    )
    return np.array([count.max(initial=0) > CONSTANT_SHARE * count.sum() for count in counts])
