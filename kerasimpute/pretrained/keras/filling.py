"""The pretrained model from readings to fills, as a function of its weights."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from keras import ops

from kerasimpute.core.metadata import NORMAL_FACTOR
from kerasimpute.layers.blocks import replace_rows
from kerasimpute.layers.inflation import inflation_factors, inflation_terms
from kerasimpute.layers.missing_cells import MissingCells, missing_positions, scattered, shifts
from kerasimpute.layers.scaling import Standardiser
from kerasimpute.layers.time_ops import Tensor, gap_edges, pick
from kerasimpute.pretrained.fits.corrections import (
    CANDIDATES,
    CORRECTIONS,
    STACKED,
    WIDEST_INFLATED,
)
from kerasimpute.pretrained.fits.weights import TableFit
from kerasimpute.pretrained.graphs import CELL_OUTPUTS
from kerasimpute.pretrained.keras.features import Describer, look_up, select

CELLS_AT_ONCE = 2048  # their features then fit the processor's cache
PARTIAL_OUTAGE = 0.2, 0.5  # a row's missing share where a partial outage starts, and is complete
SMOOTHED_OVER = (-4, -2, -1, 1, 2, 4)  # the rows, from a cell, that `to_smoothed` averages


class _Advice(NamedTuple):
    """What the network says of each missing cell. All but `entry` are `[…, cell]` and standardised.

    Attributes:
        entry: The cell's row in the table of corrections.
        shift: From the smoother's fill to the network's.
        scale: The half-width of the 90% interval, before calibration.
        unit: The size of error that the network's inputs are measured in.
        to_line, to_candidates: From the smoother's fill to the line, and to the `CANDIDATES`.
    """

    entry: Tensor
    shift: Tensor
    scale: Tensor
    unit: Tensor
    to_line: Tensor
    to_candidates: Tensor


def fill(
    fit: TableFit, mix: Callable[[Tensor, Tensor], Tensor], readings: Tensor, clock: Tensor
) -> tuple[dict[str, Tensor], dict[str, Tensor]]:
    """The model's outputs, and what calibration needs of each missing cell.

    That is its flat position among the channels, its standardised estimate, the half-width of its
    90% interval before calibration, its unit, its offsets to the `STACKED` fills, and the terms
    of its variance inflation.

    Args:
        mix: A `FillMixer`.
    """
    standardiser = Standardiser(fit.scaling)
    values, known = standardiser.encode(readings)
    edges = gap_edges(known)
    line, positions = edges.interpolate(values), missing_positions(known)
    describer = Describer(fit, line, known, edges, clock)
    advice, missing = _advise(describer, mix, positions), MissingCells(positions, edges)

    corrections = look_up(fit.corrections, advice.entry, len(CORRECTIONS))
    log_factors, weights = ops.split(corrections, [CORRECTIONS.index("to_smoother")])
    offsets = _offsets(advice, missing, known)
    shift = advice.shift[0] + ops.sum(weights * offsets, axis=0)
    estimates = describer.in_range(describer.filled + scattered(shift, positions, known))

    disagreement = fit.settings.disagreement * advice.shift
    own_scale = ops.sqrt(advice.scale * advice.scale + disagreement * disagreement)
    scale = own_scale * _calibration_factor(log_factors, missing, known)
    terms = inflation_terms(fit.inflation, missing, edges, known)
    inflated = scale * inflation_factors(fit.inflation, terms)
    scale = ops.maximum(scale, ops.minimum(inflated, WIDEST_INFLATED * advice.unit))[0]

    gaps = ops.isnan(readings)
    spread = scattered(scale * (1 / NORMAL_FACTOR), positions, known)
    spread = standardiser.sizes_to_columns(spread) * ops.cast(gaps, "float32")
    outputs = {
        "filled": ops.where(gaps, standardiser.decode(estimates, line), readings),
        "spread": ops.cast(spread, "float64") * fit.scaling.scale,
    }
    stacked = [CORRECTIONS.index(name) - CORRECTIONS.index("to_smoother") for name in STACKED]
    stacked = ops.stack([offsets[at] for at in stacked])
    by_cell = positions, pick(estimates, positions), own_scale, advice.unit, stacked, terms
    return outputs, dict(zip(CELL_OUTPUTS, by_cell, strict=True))


def _advise(
    describer: Describer, mix: Callable[[Tensor, Tensor], Tensor], positions: Tensor
) -> _Advice:
    """Run the network on the missing cells, a block at a time."""

    def network(chosen: Tensor) -> Tensor:
        seen = describer.describe(pick(positions, chosen))
        shift, log_scale = ops.split(mix(seen.features, seen.offsets), 2)
        offsets = select(seen.offsets, "to_line", *CANDIDATES)
        in_units = ops.concatenate([shift, ops.exp(log_scale), ops.ones_like(shift), offsets])
        entry = ops.cast(seen.entry, "float32")[None]
        return ops.transpose(ops.concatenate([entry, in_units * seen.unit]))

    count = ops.shape(positions)[0]
    results = ops.zeros((count, 5 + len(CANDIDATES)), "float32")
    results = replace_rows(results, ops.arange(count, dtype="int32"), network, CELLS_AT_ONCE)
    entry, *others = ops.split(ops.transpose(results), [1, 2, 3, 4, 5])
    return _Advice(ops.cast(entry[0], "int32"), *others)


def _offsets(advice: _Advice, missing: MissingCells, known: Tensor) -> Tensor:
    """`[fill, cell]`: from the network's fill to each other, in the order of `CORRECTIONS`."""
    shift, limit = advice.shift, 2 * advice.scale
    nearby = missing.later(shifts(*SMOOTHED_OVER))
    around = pick(scattered(shift[0], missing.positions, known), nearby)
    smoothed = (ops.sum(around, axis=0, keepdims=True) + shift) / (len(SMOOTHED_OVER) + 1)
    plain = ops.concatenate([ops.zeros_like(shift), advice.to_line, smoothed]) - shift
    # A candidate can be far off, so its pull is limited to about the interval's width.
    return ops.concatenate([plain, limit * ops.tanh((advice.to_candidates - shift) / limit)])


def _calibration_factor(log_factors: Tensor, missing: MissingCells, known: Tensor) -> Tensor:
    """Each cell's factor on the network's scale, by how much of its row is missing."""
    in_any_row, in_partial_outage, in_outage = ops.split(log_factors, 3)
    missing_share = 1 - pick(ops.mean(known, axis=2), missing.row)
    outage = 1 - pick(ops.max(known, axis=2), missing.row)
    start, complete = PARTIAL_OUTAGE
    partial = ops.clip((missing_share - start) / (complete - start), 0.0, 1.0) * (1 - outage)
    return ops.exp(in_any_row + in_partial_outage * partial + in_outage * outage)
