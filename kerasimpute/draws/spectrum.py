"""How the errors of fills are shared among time scales, measured in gaps made for the purpose.

An error that lasts for days hardly shows in one fill's interval, but it decides that of a sum.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from kerasimpute.columns.series import SeriesByColumn
from kerasimpute.core.gaps import runs
from kerasimpute.core.limits import wrap
from kerasimpute.core.panel import Panel
from kerasimpute.core.parallel import in_parallel
from kerasimpute.draws.noise import SPACINGS, correlations, slowest_scale
from kerasimpute.draws.variation import doubt
from kerasimpute.pipeline.filler import Filler
from kerasimpute.pipeline.transform import Transform
from kerasimpute.pipeline.windows import Window, gather, short_series

SHORTEST, LONGEST = 4, 1500  # rows of a hidden gap
ROOM, FEWEST_ROWS = 5, 600  # a hidden gap's lengths for each gap, and rows for a model to go by
SHORT_CELLS, LONG_CELLS, MOST_PASSES = 30_000, 300_000, 3
WILDEST = 4.0  # spreads; or one storm would decide
BURST_MEMORY = 0.6
LEAST_SHORTFALL = 0.15  # of the mean height; less may be luck
POOLED_WORTH = 3.0  # of a column's own measurements
# A model has learnt from the hidden readings. That flatters it most at slow scales, and in a table
# with few rows for each column. The share of variance that is added there:
FLATTERY, FLATTERY_ROWS, MOST_FLATTERY = 0.6, 150, 2.0


@dataclass(frozen=True)
class Spectrum:
    """`variances[length, column, scale]` and any `means[length, column, :]`, by gaps' `lengths`."""

    lengths: np.ndarray
    variances: np.ndarray
    means: np.ndarray

    def at(self, lengths: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """`[cell, scale]`, with none in scales that are too slow to tell apart in its gap."""
        variances = self._between(self.variances, lengths, columns)
        slowest, slower = slowest_scale(lengths), variances[:, ::-1].cumsum(axis=1)[:, ::-1]
        beyond = np.arange(len(SPACINGS)) - slowest[:, None]
        return np.where(beyond == 0, slower, variances * (beyond < 0))

    def means_at(self, lengths: np.ndarray, columns: np.ndarray) -> np.ndarray:
        return self._between(self.means, lengths, columns).T

    def _between(self, table: np.ndarray, lengths: np.ndarray, columns: np.ndarray) -> np.ndarray:
        place = np.interp(np.log(lengths), np.log(self.lengths), np.arange(len(self.lengths)))
        below = place.astype(int)
        low, high = (table[at, columns] for at in (below, np.ceil(place).astype(int)))
        return low + (high - low) * (place - below)[:, None]


def measure_spectrum(panel: Panel, filler: Filler, longest: int) -> tuple[Spectrum, Spectrum]:
    """From gaps of up to `longest` rows, hidden in the panel: of errors over their `doubt`, and
    of bursts. Those are what no spread foretells in a column that is mostly at its floor, such as
    rain, in the model's scale.
    """
    sizes = np.sort(np.diff(panel.edges))
    usual = int(sizes[np.searchsorted(sizes.cumsum(), sizes.sum() / 2)])
    longest = max(min(max(longest, SHORTEST), LONGEST, usual // ROOM), 1)
    count = 1 + (longest > 2 * SHORTEST) + (longest > 12 * SHORTEST)
    lengths = np.geomspace(longest, SHORTEST, count).round().astype(int)[::-1]
    variances, bursts = [], []
    for length in lengths.tolist():
        cells = min(
            LONG_CELLS if length == longest > 12 * SHORTEST else SHORT_CELLS,
            MOST_PASSES * len(panel.values) * len(filler.metadata.columns),
        )
        rows = min(max(ROOM * length, FEWEST_ROWS), usual)
        parts = zip(*_hidden_errors(panel, filler, length, rows, cells), strict=True)
        errors, spreads, truth = map(np.concatenate, parts)
        variances.append(_fitted(errors, spreads))
        bursts.append(_bursts(errors, spreads, truth, filler.predictor.learns))
    flattery = FLATTERY + FLATTERY_ROWS * len(variances[0]) / len(panel.values)
    more = 1 + min(flattery, MOST_FLATTERY) * np.log(SPACINGS) / np.log(LONGEST)
    means, of_bursts = map(np.array, zip(*bursts, strict=True))
    return Spectrum(lengths, variances * more, 0 * means), Spectrum(lengths, of_bursts, means)


def long_gap(panel: Panel) -> int:
    """The rows of a gap that few of the empty cells are in a longer one than."""
    empty = np.isnan(panel.values[:])
    empty = np.insert(empty & ~empty.all(axis=0), panel.edges[1:-1], False, axis=0)
    lengths = np.sort(runs(empty)[2])
    # Long gaps weigh in a sum's error by the square of their length.
    weights = np.cumsum(lengths.astype(float) ** 2)
    return int(lengths[np.searchsorted(weights, weights[-1] / 2)]) if len(lengths) else 1


def _hidden_errors(
    panel: Panel, filler: Filler, length: int, rows: int, cells: int
) -> Iterator[np.ndarray]:
    """`[error, spread or height above the floor, gap, row, column]` in gaps of one `length`, in
    the model's scale; NaN where there is nothing to measure.
    """
    columns, width = filler.columns, len(filler.metadata.columns)
    room = (np.diff(panel.edges) - rows + 1).clip(0)
    count = max(cells // (rows * width), 1)
    weights = (np.diff(panel.edges) * (room > 0)).cumsum()
    places = (np.arange(count) + 0.5) / count * weights[-1]
    series = np.searchsorted(weights, places)
    share = 1 - (weights[series] - places) / np.diff(panel.edges)[series]
    starts = (panel.edges[series] + share * (room[series] - 1)).astype(int).tolist()
    slots = max(rows // (ROOM * length), 1)

    def measured(piece: tuple[int, tuple[Window, list[int]]]) -> np.ndarray:
        number, batch = piece
        by_column = SeriesByColumn(gather(panel.values, batch)[..., filler.places])
        clock = None if panel.clock is None else gather(panel.clock, batch)
        truth = by_column.values
        if panel.faults is not None:
            truth = np.where(gather(panel.faults, batch)[..., filler.places], np.nan, truth)
        rng, slot = np.random.default_rng([length, number]), rows // slots
        first = rng.integers(max(slot - length, 1), size=(len(truth), slots, 1, width))
        hidden = first + slot * np.arange(slots)[:, None, None] + np.arange(length)[:, None]
        hidden = hidden.reshape(len(truth), -1, width)
        shown = truth.copy()
        np.put_along_axis(shown, hidden, np.nan, axis=1)
        transform = Transform(columns, batch[0], shown, clock)
        inferred, gaps = filler.predictor.infer(transform.inputs, clock), transform.gaps
        output = transform.postprocess(inferred["filled"], inferred["spread"])
        found = np.full((3, *truth.shape), np.nan)
        errors = truth[gaps.cells] - output.fills
        errors = np.where(columns.circular[gaps.column], wrap(errors), errors)
        heights = truth[gaps.cells] - by_column.extent[0][gaps.series]
        gain = np.where(output.spread > 0, transform.gain[gaps.series], np.nan)
        found[:, *gaps.cells] = np.array([errors, doubt(transform, output), heights]) * gain
        found = np.take_along_axis(found, hidden[None], axis=2).reshape(3, -1, length, width)
        # A counter's draws vary its increments, of which its own errors say little.
        return np.where(np.isfinite(found).all(axis=0) & ~columns.counters, found, np.nan)

    return in_parallel(measured, enumerate(short_series(starts, rows, 50_000 // width, width)))


def _bursts(
    errors: np.ndarray, spreads: np.ndarray, heights: np.ndarray, learns: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Each column's mean burst, shortfall and height; and its bursts' variances.

    A model's fill is a typical value, which for rain is below the mean by the shortfall.
    """
    known = np.isfinite(errors)
    cells = known.sum(axis=(0, 1)).clip(1)
    room = WILDEST * spreads * (heights > errors)  # a fill at the floor has none
    errors = np.minimum(errors, heights)  # a fill below the floor misses no burst
    bursts = np.fmax(errors - room, 0) * (np.sum(heights == 0, axis=(0, 1)) > cells / 2)
    mean, variances = bursts.sum(axis=(0, 1)) / cells, np.zeros((len(cells), len(SPACINGS)))
    if (wet := mean > 0).any():
        bursts, known = (bursts - mean)[..., wet], known[..., wet]
        deviation = np.sqrt(np.sum(bursts**2 * known, axis=(0, 1)) / cells[wet])
        # Noise that is cut off at a floor forgets sooner, so it is given a longer memory.
        shares = _fitted(bursts * known, deviation * known) * SPACINGS**BURST_MEMORY
        variances[wet] = shares / shares.sum(axis=1, keepdims=True) * deviation[:, None] ** 2
    height, error = (np.nansum(part, axis=(0, 1)) / cells for part in (heights, errors))
    shortfall = error * (wet & learns & (error > LEAST_SHORTFALL * height))
    return np.column_stack([mean, shortfall, height]), variances


def _fitted(errors: np.ndarray, spreads: np.ndarray) -> np.ndarray:
    """`[column, scale]`: the variances that would give errors like these."""
    length, errors, spreads = errors.shape[1], np.nan_to_num(errors), np.nan_to_num(spreads)
    # Each gap in its own size, so that the largest series does not speak for all.
    size = spreads.sum(axis=1, keepdims=True) / (spreads > 0).sum(axis=1, keepdims=True).clip(1)
    size[size == 0] = 1
    errors, spreads = errors.clip(-WILDEST * spreads, WILDEST * spreads) / size, spreads / size
    sums = np.pad([errors, spreads, spreads > 0], [(0, 0), (0, 0), (1, 0), (0, 0)]).cumsum(axis=2)
    blocks = [*(2 ** np.arange((length // 2).bit_length())).tolist(), length]
    energies, counts, gains = map(np.array, zip(*(_contrast(sums, at) for at in blocks)))  # noqa: B905

    gains = gains[:, : slowest_scale(length) + 1]
    flat = gains.mean(axis=1, keepdims=True)  # what is expected with nothing to go by
    logs = np.log(energies.clip(1e-8))
    pooled = (logs * counts**0.5).sum(axis=1, keepdims=True) + np.log(flat)
    pooled /= (counts**0.5).sum(axis=1, keepdims=True) + 1
    # The logarithm of a mean of few squares falls short by about one over their number.
    pooled += (counts > 0).sum(axis=1, keepdims=True) / (counts.sum(axis=1, keepdims=True) + 3)
    energies = (counts * energies + POOLED_WORTH * np.exp(pooled)) / (counts + POOLED_WORTH)
    own = np.exp((counts * logs + POOLED_WORTH * pooled) / (counts + POOLED_WORTH))
    energies = np.where(counts > 10 * POOLED_WORTH, own, energies)

    variances = np.full((gains.shape[1], errors.shape[2]), 1 / gains.shape[1])
    for _ in range(60):  # multiplicative updates for the relative misfit, which stay above 0
        expected = gains @ variances
        variances *= (gains.T @ (energies / expected**2)) / (gains.T @ (1 / expected))
    return np.pad(variances.T, [(0, 0), (0, len(SPACINGS) - len(variances))])


def _contrast(sums: np.ndarray, block: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The mean square of the step between the mean errors of adjacent blocks, or of a whole gap's
    mean error; how many independent ones were seen; and what each scale's noise would give.
    """
    errors, spreads, known = sums[:, :, block:] - sums[:, :, :-block]
    usable = known >= block / 3
    means = errors / np.where(usable, spreads, 1)
    weights, shape = usable * spreads**2, np.full(block, 1 / block)
    if block < sums.shape[2] - 1:
        means, shape = means[:, block:] - means[:, :-block], np.append(shape, -shape)
        weights = np.minimum(weights[:, block:], weights[:, :-block])
    energy = (weights * means**2).sum(axis=(0, 1)) / weights.sum(axis=(0, 1)).clip(1e-12)
    count = (weights > 0).mean(axis=1).sum(axis=0) * (1 + (means.shape[1] - 1) / block)
    lags = np.arange(1 - len(shape), len(shape))
    return energy, count, np.correlate(shape, shape, "full") @ correlations(lags)
