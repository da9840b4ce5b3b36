"""Score a trained network on held-out cells, and set its shrinkage and its spread from them."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from keras import ops

from kerasimpute.backtest.calibration import inflation_powers, interval_factors
from kerasimpute.backtest.masks.calibration import outage_mask
from kerasimpute.backtest.residuals import Residuals, residuals
from kerasimpute.core.gaps import interpolate
from kerasimpute.core.limits import FULL_TURN
from kerasimpute.core.metadata import COVERAGE, NORMAL_FACTOR, HeldOutError
from kerasimpute.core.parallel import in_pieces
from kerasimpute.layers.calibration import Shrinkage, Spread
from kerasimpute.layers.inflation import VarianceInflation, inflation_terms
from kerasimpute.layers.missing_cells import MissingCells
from kerasimpute.layers.scaling import Scaling
from kerasimpute.layers.time_ops import BLIND_ROWS, FAR, GapEdges, Tensor
from kerasimpute.statistics.inflation import fit_inflation
from kerasimpute.statistics.relatives import change_correlations
from kerasimpute.statistics.weights import Inflation
from kerasimpute.training.training_set import TrainingSet, Windows

FEWEST_CELLS = 10  # fewer have no 90% quantile
BLIND_CELLS = 200_000  # sampled for `blind_spreads`, which bounds its time
OUTAGE_CELLS = 100_000  # only four powers are fitted to outages, so a sample will do
CONSTANT_SHARE = 0.85  # of the readings at one value, as in hourly rain
ROUNDS = 3  # the spread and its inflation each move the other a little, so they are fitted in turn
KEPT_IF_CONSTANT = [[0.25], [1.0]]  # of an offset from the line, in short gaps and in long ones


class Uncalibrated(NamedTuple):
    """A network's standardised estimates, their errors' predicted scales, and the straight line."""

    estimates: Tensor
    scales: Tensor
    line: Tensor
    edges: GapEdges


class _Backtest(NamedTuple):
    """Residuals by column, and the `[term, cell]` terms of their variance inflation."""

    table: Residuals
    terms: np.ndarray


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
        outputs = self._run(network, held_out)
        varies = np.ma.array(data.values, mask=~data.known).std(axis=0).filled(0) > 0
        self._adapt_shrinkage(outputs, held_out, data, varies)

        table = self._residuals(outputs, held_out)
        # A column that is wholly hidden in a window has no line to compare with.
        comparable = table[np.isfinite(table.depth)]
        if len(comparable) < FEWEST_CELLS:
            return {}
        inflation = _inflation(data, rng)
        outages = data.sample_held_out(
            OUTAGE_CELLS,
            rng,
            lambda gaps, rng: outage_mask(gaps.shape, inflation, self.scaling.angles, rng),
        )

        def backtest(outputs: Uncalibrated, windows: Windows) -> _Backtest:
            table = self._residuals(outputs, windows)
            # A constant column has no error, and would only narrow the others' intervals.
            table = table[varies[table.column] | ~varies.any()]
            return _Backtest(table, _inflation_terms(table, inflation, outputs.edges, windows))

        ratios = self._adapt_spread(
            backtest(outputs, held_out), backtest(self._run(network, outages), outages), inflation
        )
        error = HeldOutError(len(comparable), *comparable.rmse()) if data.is_split else None
        return {"interval_factors": interval_factors(ratios), "held_out": error}

    def _run(self, network: Callable[..., Uncalibrated], windows: Windows) -> Uncalibrated:
        scaling, shown = self.scaling, windows.shown[..., : self.scaling.columns]
        readings = np.asarray(scaling.to_columns(windows.values), float) * scaling.scale.numpy()
        readings = np.where(shown, readings + scaling.centre.numpy(), np.nan)
        return in_pieces(network, readings, windows.clock)

    def _adapt_shrinkage(
        self, outputs: Uncalibrated, held_out: Windows, data: TrainingSet, varies: np.ndarray
    ) -> None:
        kept = self.shrinkage.kept
        if self.shrinks:
            table = held_out.residuals(outputs.estimates, outputs.scales, outputs.line)
            self.shrinkage.adapt(table[np.isfinite(table.depth)])
            kept.assign(kept * np.where(_mostly_constant(data), KEPT_IF_CONSTANT, 1.0))
        # With no rows held out, nothing shows that the network beats the line.
        kept.assign(kept * (varies & (data.is_split or not self.shrinks)))

    def _residuals(self, outputs: Uncalibrated, windows: Windows) -> Residuals:
        """Of the shrunk estimates, by column: standardised, but angles are in degrees."""
        scaling, columns = self.scaling, self.scaling.columns
        circular = np.isin(np.arange(columns), scaling.angles)
        units = np.where(circular, np.degrees(1), 1)
        fills = self.shrinkage(outputs.estimates, outputs.line, outputs.edges)
        table = residuals(
            np.asarray(scaling.to_columns(windows.values)) * units,
            windows.shown[..., :columns],
            np.asarray(scaling.to_columns(fills)) * units,
            np.asarray(scaling.sizes_to_columns(outputs.scales)) * units,
            scored=windows.hidden[..., :columns] > 0,
            turns=FULL_TURN * circular,
            looks_ahead=scaling.look_ahead,
        )
        # The model counts an angle's two channels in a row's missing share.
        missing_share = 1 - windows.shown.mean(axis=2)[table.batch, table.row]
        return replace(table, missing_share=missing_share, gain=1 / units[table.column])

    def _adapt_spread(
        self, gaps: _Backtest, outages: _Backtest, inflation: Inflation
    ) -> np.ndarray:
        """Fit the spread to the usual `gaps` and its inflation to `outages`, each given the other.

        Returns the residuals in `gaps` over their calibrated scales.
        """

        def adapt() -> np.ndarray:
            inflated = gaps.table.scale * np.exp(inflation.powers @ gaps.terms)
            return self.spread.adapt(replace(gaps.table, scale=inflated))

        for _ in range(ROUNDS):
            adapt()
            calibrated = replace(outages.table, scale=self.spread.half_widths(outages.table))
            inflation.powers[:] = inflation_powers(calibrated, outages.terms)
        self.inflation.set_weights(list(inflation))
        return adapt()


def _inflation_terms(
    table: Residuals, inflation: Inflation, edges: GapEdges, windows: Windows
) -> np.ndarray:
    positions = np.ravel_multi_index(table.cells, windows.values.shape)
    cells = MissingCells(ops.convert_to_tensor(positions, "int32"), edges)
    return np.asarray(inflation_terms(inflation, cells, edges, windows.shown.astype("float32")))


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
