"""The pretrained model from readings to fills, as a function of its weights."""

from __future__ import annotations

from collections.abc import Callable

from keras import ops

from kerasimpute.core.metadata import NORMAL_FACTOR
from kerasimpute.layers.blocks import replace_rows
from kerasimpute.layers.inflation import inflation_factors, inflation_terms
from kerasimpute.layers.missing_cells import MissingCells, missing_positions, scattered, shifts
from kerasimpute.layers.scaling import Standardiser
from kerasimpute.layers.time_ops import Tensor, gap_edges, pick
from kerasimpute.pretrained.fits.corrections import CANDIDATES, CORRECTIONS
from kerasimpute.pretrained.fits.weights import TableFit
from kerasimpute.pretrained.keras.features import Describer, look_up, select

CELLS_AT_ONCE = 2048
PARTLY = 0.2, 0.5  # the shares of a row that are missing where it starts to be partly out, and is
WIDEST_INFLATED = 2.5  # units: about a straight line's interval, which needs no relatives
SMOOTHED_OVER = (-4, -2, -1, 1, 2, 4)


def fill(
    fit: TableFit, mix: Callable[[Tensor, Tensor], Tensor], readings: Tensor, clock: Tensor
) -> tuple[dict[str, Tensor], dict[str, Tensor]]:
    """The model's outputs; and for each missing cell, what `corrections` are fitted to.

    Args:
        mix: A `FillMixer`.
    """
    standardiser = Standardiser(fit.scaling)
    values, known = standardiser.encode(readings)
    edges = gap_edges(known)
    line, positions = edges.interpolate(values), missing_positions(known)
    describer = Describer(fit, line, known, edges, clock)

    def network(chosen: Tensor) -> Tensor:
        seen = describer.describe(pick(positions, chosen))
        shift, log_size = ops.split(
            ops.transpose(mix(seen.features, ops.transpose(seen.offsets))), 2
        )
        rows = [
            shift,
            ops.exp(log_size),
            ops.ones_like(shift),
            select(seen.offsets, "to_line", *CANDIDATES),
        ]
        entry = ops.cast(seen.entry, "float32")[None]
        return ops.transpose(ops.concatenate([entry, ops.concatenate(rows) * seen.unit]))

    count = ops.shape(positions)[0]
    results = ops.zeros((count, 5 + len(CANDIDATES)), "float32")
    results = replace_rows(results, ops.arange(count, dtype="int32"), network, CELLS_AT_ONCE)
    entry, shift, size, unit, to_line, candidates = ops.split(
        ops.transpose(results), [1, 2, 3, 4, 5]
    )
    entry = ops.cast(entry[0], "int32")

    # The network takes one cell at a time, so its shifts can be rougher than a smooth series is.
    missing = MissingCells(positions, edges)
    nearby = missing.later(shifts(*SMOOTHED_OVER))
    around = ops.sum(pick(scattered(shift[0], positions, known), nearby), axis=0, keepdims=True)
    smoothed = (around + shift) / (len(SMOOTHED_OVER) + 1)
    ways = [ops.zeros_like(shift), to_line, smoothed]
    ways = ops.concatenate(
        [ops.concatenate(ways) - shift, 2 * size * ops.tanh((candidates - shift) / (2 * size))]
    )
    corrections = look_up(fit.corrections, entry, len(CORRECTIONS))
    log_factor, log_partly_factor, log_outage_factor, weights = ops.split(corrections, [1, 2, 3])
    share_out = 1 - pick(ops.mean(known, axis=2), missing.row)
    outage = 1 - pick(ops.max(known, axis=2), missing.row)
    partly = ops.clip((share_out - PARTLY[0]) / (PARTLY[1] - PARTLY[0]), 0.0, 1.0) * (1 - outage)
    calibrated = size * ops.exp(
        log_factor + log_partly_factor * partly + log_outage_factor * outage
    )
    terms = inflation_terms(fit.inflation, missing, edges, known)
    inflated = calibrated * inflation_factors(fit.inflation, terms)
    calibrated = ops.maximum(calibrated, ops.minimum(inflated, WIDEST_INFLATED * unit))
    shift = shift[0] + ops.sum(weights * ways, axis=0)

    estimates = describer.in_range(describer.filled + scattered(shift, positions, known))
    sizes = scattered(calibrated[0] * (1 / NORMAL_FACTOR), positions, known)
    gaps = ops.isnan(readings)
    spread = standardiser.sizes_to_columns(sizes) * ops.cast(gaps, "float32")
    outputs = {
        "filled": ops.where(gaps, standardiser.decode(estimates, line), readings),
        "spread": ops.cast(spread, "float64") * fit.scaling.scale,
    }
    cells = {"positions": positions, "entries": entry, "sizes": calibrated[0], "ways": ways}
    cells |= {"partly": partly, "terms": terms, "estimates": pick(estimates, positions)}
    return outputs, cells
