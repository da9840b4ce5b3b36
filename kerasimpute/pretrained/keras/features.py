"""The pretrained network's inputs for each missing cell.

The constants in the formulas centre and scale the features. The shipped weights depend on them,
and on the order of the names, so a change here needs a new run of the recipe.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from keras import ops

from kerasimpute.layers import gap_features as shared
from kerasimpute.layers.gap_features import ENDS, ONE, Names, row_names, squash, stacked
from kerasimpute.layers.missing_cells import MissingCells, shifts
from kerasimpute.layers.smoother.gaussian_smoother import smooth
from kerasimpute.layers.time_ops import GapEdges, Tensor, pick, take
from kerasimpute.pretrained.fits.summaries import DEPTHS, SUMMARIES, VALUES
from kerasimpute.pretrained.fits.weights import TableFit
from kerasimpute.pretrained.keras.local_errors import DRIVERS, ERRORS, LOCAL, LocalErrors, Sums
from kerasimpute.pretrained.keras.predictions import (
    PREDICTIONS,
    by_channel,
    predictions,
    seasonal_profile,
)

CYCLES = (-1, 1, -7, 7)  # periods away: for a daily cycle, a day and a week each way
LARGEST_FEATURE = 5.0  # features are about 1 in size, and the network has seen few beyond this
LEEWAY = 1.5  # standard deviations that a fill may go beyond the training range and the line

# Each prediction is offered as it is, and shifted by its errors near the gap in three ways.
OFFSETS: Names = {
    "to_value": VALUES,
    "to_prediction": ERRORS,
    "to_wide_shifted": ERRORS,
    "to_near_shifted": ERRORS,
    "to_bridged": PREDICTIONS,
    "error_rise": ERRORS,
    "error_beyond": tuple(
        f"{name}_{end}_{rows}" for end in ENDS for rows in (1, 3) for name in PREDICTIONS[:2]
    ),
    "local_gain": DRIVERS,
    "to_cycle": CYCLES[:2],
    "to_bridged_cycle": CYCLES,
}
FEATURES: Names = {
    "near": tuple(row_names(LOCAL)),
    "wide": tuple(row_names(LOCAL)),
    "summary": SUMMARIES[len(VALUES) :],
    "unit": ONE,
    "long_depth": ONE,
    "gap_share": ONE,
    "lacks_end": ENDS,
    "local_correlation": DRIVERS,
    "cycle_known": CYCLES,
    "log_size": ("rise", "over_lowest_before", "over_lowest_after", "slope_before", "slope_after"),
    "fine": ("to_line", "to_bridged_levels", "to_bridged_changes"),
}
OFFSET_NAMES = row_names(shared.OFFSETS) + row_names(OFFSETS)
FEATURE_NAMES = OFFSET_NAMES + row_names(shared.FEATURES) + row_names(FEATURES)


class CellFeatures(NamedTuple):
    """What the network needs to fill each of a list of missing cells.

    Attributes:
        features: `[feature, cell]`. The first are the offsets, squashed.
        offsets: `[offset, cell]` differences that the fill might be shifted by, in `unit`s.
        fill: The smoother's fill.
        unit: About how far a straight line is from the truth at such a cell.
        entry: The cell's row in a `TableFit`'s tables by channel and depth.
    """

    features: Tensor
    offsets: Tensor
    fill: Tensor
    unit: Tensor
    entry: Tensor


class Describer:
    """Runs the closed-form fills over `[batch, time, channel]` series, to describe their gaps."""

    def __init__(
        self, fit: TableFit, line: Tensor, known: Tensor, edges: GapEdges, clock: Tensor
    ) -> None:
        self.fit, self.known, self.edges = fit, known, edges
        profile, first_waves = seasonal_profile(line, clock, fit.seasons)
        cycles = ops.reshape(ops.transpose(profile), ops.shape(line)) * fit.settings.deseasoned
        anomalies = line - edges.interpolate(cycles * known)
        anomalies, residual = smooth(fit.smoother, anomalies, known, settings=fit.settings)
        lowest, highest = (fit.summaries[:, 0, VALUES.index(end)] for end in ("lowest", "highest"))
        # A channel may go as far as its twin has, to follow it into a first frost.
        twin = take(line * known, fit.relatives.related[0], axis=2) * fit.relatives.correlation[0]
        lowest, highest = ops.minimum(twin, lowest), ops.maximum(twin, highest)
        self._range = ops.minimum(line, lowest) - LEEWAY, ops.maximum(line, highest) + LEEWAY
        self.filled = filled = self.in_range(anomalies + cycles)
        self._shared = shared.GapFeatures(filled, residual, known, fit.relatives)

        predicted = predictions(filled, profile, first_waves, fit.seasons, fit.regression)
        values = by_channel(filled)
        errors = ops.concatenate([values[None], values - predicted])
        drivers = ops.concatenate([predicted[1:3], take(values, fit.relatives.related, axis=0)])
        self._local = LocalErrors(
            errors, drivers, by_channel(known), by_channel(residual), ops.shape(known)[1]
        )
        self._rows = ops.shape(values)[1]
        self._errors = ops.reshape(errors, (len(ERRORS), -1))
        self._drivers = ops.reshape(drivers, (len(DRIVERS), -1))

    def in_range(self, estimates: Tensor) -> Tensor:
        return ops.minimum(ops.maximum(estimates, self._range[0]), self._range[1])

    def describe(self, positions: Tensor) -> CellFeatures:
        """The cells at these flat positions."""
        cells = MissingCells(positions, self.edges)
        seen = self._shared.of(cells)
        log_depth, entry = _depth(cells)
        values, line_error, summaries = ops.split(
            look_up(self.fit.summaries, entry, len(SUMMARIES)), [len(VALUES), len(VALUES) + 1]
        )
        to_ends, lacks_end = _gap_ends(cells)
        before, after, near, wide = self._local.around(cells, to_ends)

        # Scale the table's typical error by local volatility, less so the deeper the cell lies.
        steps = (near.step[:1] + 0.3 * seen.step) / (near.count + 0.45) / seen.step
        log_unit = line_error + ops.log(1.5 * steps + 0.05) * 0.7 / (1 + 0.3 * log_depth)
        unit, cycles = ops.exp(log_unit), shifts(*CYCLES) * self.fit.seasons.period
        own = self._offsets(
            cells, to_ends, cycles, cells.line(before.mean_error, after.mean_error), wide
        )
        own["to_value"] = values - seen.fill
        offsets = ops.concatenate([seen.offsets, stacked(OFFSETS, own)]) / unit

        fine = "to_line", "to_bridged_level_regression", "to_bridged_change_regression"
        inside = ops.cast(cells.within(cycles) == cycles, "float32")
        squares = (wide.driver_square + 1e-4) * (wide.change_square + 1e-6)
        features = {
            "near": near.features(seen.step, log_unit),
            "wide": wide.features(seen.step, log_unit),
            "summary": ops.concatenate([line_error / 2 + 1, summaries]),
            "unit": log_unit / 2 + 1,
            "long_depth": log_depth / 2 - 1,
            "gap_share": 2 * cells.share - 1,
            "lacks_end": lacks_end,
            "local_correlation": 3 * wide.change_by_driver / ops.sqrt(squares),
            "cycle_known": (2 * pick(self.known, cells.later(cycles)) - 1) * inside,
            "log_size": _log_sizes(offsets, lacks_end),
            "fine": ops.tanh(6 * select(offsets, *fine)),
        }
        every = ops.concatenate([squash(offsets), seen.features, stacked(FEATURES, features)])
        every = ops.clip(every, -LARGEST_FEATURE, LARGEST_FEATURE)
        return CellFeatures(every, offsets, seen.fill, unit[0], entry)

    def _offsets(
        self, cells: MissingCells, to_ends: Tensor, cycles: Tensor, near_error: Tensor, wide: Sums
    ) -> dict[str, Tensor]:
        """The `OFFSETS` that come from the predictions and from other cycles."""
        place, points = cells.channel * self._rows + cells.row, (0, to_ends[0], to_ends[1])

        def at(table: Tensor, rows: Tensor) -> Tensor:
            return take(table, place + rows, axis=1)

        here, before, after = (at(self._errors, rows) for rows in points)
        driver, *driver_ends = (at(self._drivers, rows) for rows in points)
        cycle = pick(self.filled, cells.later(cycles))
        cycle_ends = [pick(self.filled, cells.later(cycles + rows)) for rows in points[1:]]
        beyond = [
            (at(self._errors, cells.within(to_ends[end] + (2 * end - 1) * rows)) - at_end)[1:3]
            for end, at_end in enumerate((before, after))
            for rows in (1, 3)
        ]
        gain = wide.change_by_driver / (wide.driver_square + 1e-4)
        bridged = cells.line(before, after) - here
        return {
            "to_prediction": -here,
            "to_wide_shifted": wide.mean_error - here,
            "to_near_shifted": near_error - here,
            "to_bridged": bridged[1:],
            "error_rise": after - before,
            "error_beyond": ops.concatenate(beyond),
            "local_gain": gain * (driver - cells.line(*driver_ends)),
            "to_cycle": cycle[:2] - here[:1],
            "to_bridged_cycle": cycle - cells.line(*cycle_ends) + bridged[:1],
        }


def _depth(cells: MissingCells) -> tuple[Tensor, Tensor]:
    """Each cell's log depth in its gap, and its row in the tables by channel and nearest depth."""
    since, until = (ops.minimum(side, 1e4) for side in (cells.since, cells.until))
    log_depth = ops.log(ops.maximum(2 * since * until / ops.maximum(since + until, 1.0), 1.0))
    nearest = ops.cast(log_depth * float(1 / np.log(DEPTHS[1])) + 0.5, "int32")
    return log_depth, cells.channel * len(DEPTHS) + ops.minimum(nearest, len(DEPTHS) - 1)


def _gap_ends(cells: MissingCells) -> tuple[Tensor, Tensor]:
    """`[2, cell]` rows to the gap's ends, and 1 for an absent end, which the other replaces."""
    lacks_end = ops.cast(cells.to_ends == 0, "int32")
    to_ends = cells.to_ends + take(cells.to_ends, np.array([1, 0]), axis=0) * lacks_end
    return to_ends, ops.cast(lacks_end, "float32")


def _log_sizes(offsets: Tensor, lacks_end: Tensor) -> Tensor:
    """Differences on a log scale, where an exact 0 stands out: a held value, or one at a floor."""
    differences = [
        select(offsets, "error_rise_zero") + 1e3 * ops.maximum(lacks_end[:1], lacks_end[1:]),
        select(offsets, "to_end_before", "to_end_after") - select(offsets, "to_value_lowest"),
        select(offsets, "slope_before_1", "slope_after_1"),
    ]
    return ops.log(ops.abs(ops.concatenate(differences)) + 0.003) / 3


def look_up(table: Tensor, entry: Tensor, width: int) -> Tensor:
    """`[width, cell]`, from a table by channel and depth."""
    return take(ops.transpose(ops.reshape(table, (-1, width))), entry, axis=1)


def select(offsets: Tensor, *names: str) -> Tensor:
    return take(offsets, np.array([OFFSET_NAMES.index(name) for name in names]), axis=0)
