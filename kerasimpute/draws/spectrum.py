"""How the errors of fills are shared among time scales, measured in gaps made for the purpose.

An error that lasts for days hardly shows in one fill's interval, but it decides that of a sum.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from kerasimpute.backtest.masks.calibration import equal_gaps_mask
from kerasimpute.backtest.residuals import pipeline_residuals
from kerasimpute.core.gaps import runs
from kerasimpute.core.panel import Panel
from kerasimpute.core.parallel import CELLS_AT_ONCE, in_parallel
from kerasimpute.draws.noise import SPACINGS, correlations, slowest_scale
from kerasimpute.draws.variation import doubt
from kerasimpute.pipeline.filler import Filler
from kerasimpute.pipeline.transform import Postprocessed, Transform
from kerasimpute.pipeline.windows import Batch, gather, short_series

SHORTEST = 4  # rows of a hidden gap; fewer cannot tell two time scales apart
LONGEST = 1500  # two months of hours; a longer gap is taken to err as this one does
MIDDLE_FROM = 12 * SHORTEST  # beyond it a third length is measured, between the other two
ROOM = 5  # a hidden gap takes a fifth of its rows at most, so that the model has the rest
FEWEST_ROWS = 600  # around the hidden gaps: a model reads a few hundred rows each way
SHORT_CELLS = 30_000  # are filled to measure short gaps, which they hold many of
LONG_CELLS = 300_000  # and for the longest gaps, which they hold few of
MOST_PASSES = 3  # over a small table; further masks would hide the same readings again
WILDEST = 4.0  # spreads; larger errors are clipped, or one storm would decide
LONG_TAIL = 12.0  # the same for a skewed column, whose log-normal draws can keep such errors
# Noise that is cut off at a floor forgets sooner, so each scale of a burst gains this power.
BURST_MEMORY = 0.6
POOLED_SAMPLES = 3.0  # the columns' pooled estimate counts as so many of a column's own samples
FIT_ROUNDS = 60  # of multiplicative updates, which converge slowly but cost little
# A model has learnt from the hidden readings, so its errors on them are optimistic: most at slow
# scales, and in a table with few rows for each column. The share of variance that is added at the
# scale of `LONGEST` rows is this, plus `OPTIMISM_ROWS` over the rows for each column.
OPTIMISM = 0.6
OPTIMISM_ROWS = 150
MOST_OPTIMISM = 2.0  # or a short, wide table would get draws far wider than its readings


@dataclass(frozen=True)
class Spectrum:
    """What was measured in gaps of a few `lengths`, which is interpolated for the others.

    Attributes:
        variances: `[length, column, time scale]`.
        means: `[length, column, 2]`: for bursts, the mean burst and height.
    """

    lengths: np.ndarray
    variances: np.ndarray
    means: np.ndarray

    def at(self, lengths: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """`[cell, scale]`, where scales too slow to tell apart in a gap are merged into one."""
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
        share = (place - below)[:, None]
        # A fast scale's share falls as a power of the length, by orders of magnitude.
        falling = low ** (1 - share) * high**share
        return np.where((high < low) & (high > 0), falling, low + (high - low) * share)


def measure_spectrum(panel: Panel, filler: Filler, longest: int) -> tuple[Spectrum, Spectrum]:
    """Hide gaps of up to `longest` rows in the panel, and measure two spectra.

    The first is of the errors over their `doubt`. The second, in the model's scale, is of bursts:
    errors that no spread foretells, in a column such as rain that is mostly at its floor. Both are
    of the typical fills, before any shift to the mean.
    """
    filler = filler.with_columns(replace(filler.columns, bias=0 * filler.columns.bias))
    series_rows, width = _median_series_rows(panel), len(filler.metadata.columns)
    lengths = _gap_lengths(min(max(longest, SHORTEST), LONGEST, series_rows // ROOM))
    variances, bursts = [], []
    for length in lengths.tolist():
        cells = LONG_CELLS if length == lengths[-1] > MIDDLE_FROM else SHORT_CELLS
        cells = min(cells, MOST_PASSES * len(panel.values) * width)
        rows = min(max(ROOM * length, FEWEST_ROWS), series_rows)
        parts = zip(*_hidden_errors(panel, filler, length, rows, cells), strict=True)
        errors, spreads, heights = map(np.concatenate, parts)
        bursts.append(_bursts(errors, spreads, heights))
        has_tail = filler.columns.skewed & (bursts[-1][0][:, 0] == 0)
        variances.append(_fit_variances(errors, spreads, np.where(has_tail, LONG_TAIL, WILDEST)))
    optimism = min(OPTIMISM + OPTIMISM_ROWS * width / len(panel.values), MOST_OPTIMISM)
    corrected = np.array(variances) * (1 + optimism * np.log(SPACINGS) / np.log(LONGEST))
    means, of_bursts = map(np.array, zip(*bursts, strict=True))
    return Spectrum(lengths, corrected, np.zeros_like(means)), Spectrum(lengths, of_bursts, means)


def long_gap(panel: Panel) -> int:
    """The length, in rows, of the gaps that matter most to the error of a sum."""
    empty = np.isnan(panel.values[:])
    empty = np.insert(empty & ~empty.all(axis=0), panel.edges[1:-1], False, axis=0)
    lengths = np.sort(runs(empty)[2])
    # Long gaps weigh in a sum's error by the square of their length.
    weights = np.cumsum(lengths.astype(float) ** 2)
    return int(lengths[np.searchsorted(weights, weights[-1] / 2)]) if len(lengths) else 1


def _median_series_rows(panel: Panel) -> int:
    """The length of the series that the median row is in, with the series sorted by length."""
    lengths = np.sort(np.diff(panel.edges))
    return int(lengths[np.searchsorted(lengths.cumsum(), lengths.sum() / 2)])


def _gap_lengths(longest: int) -> np.ndarray:
    """One to three lengths of gap to measure, rising in equal ratios to the `longest`."""
    count = 1 + (longest > 2 * SHORTEST) + (longest > MIDDLE_FROM)
    return np.geomspace(max(longest, 1), SHORTEST, count).round().astype(int)[::-1]


def _even_starts(edges: np.ndarray, rows: int, count: int) -> list[int]:
    """The first rows of `count` blocks of `rows` rows, spread over the series that have room."""
    lengths = np.diff(edges)
    room = (lengths - rows + 1).clip(0)
    ends = (lengths * (room > 0)).cumsum()
    places = (np.arange(count) + 0.5) / count * ends[-1]
    series = np.searchsorted(ends, places)
    share = 1 - (ends[series] - places) / lengths[series]
    return (edges[series] + share * (room[series] - 1)).astype(int).tolist()


def _hidden_errors(
    panel: Panel, filler: Filler, length: int, rows: int, cells: int
) -> Iterator[np.ndarray]:
    """The residuals, their spreads, and the truth's height above its lowest, in gaps of one length.

    Each piece is `[one of those three, gap, row, column]`, in the model's scale, and NaN where
    there is nothing to measure. About `cells` cells are filled, in blocks of `rows` rows.
    """
    width, gaps_a_block = len(filler.metadata.columns), max(rows // (ROOM * length), 1)
    starts = _even_starts(panel.edges, rows, max(cells // (rows * width), 1))

    def measure(piece: tuple[int, Batch]) -> np.ndarray:
        number, batch = piece
        truth = gather(panel.values, batch)[..., filler.places]
        if panel.faults is not None:
            truth = np.where(gather(panel.faults, batch)[..., filler.places], np.nan, truth)
        clock = None if panel.clock is None else gather(panel.clock, batch)
        rng = np.random.default_rng([length, number])
        hidden = equal_gaps_mask(truth.shape, length, gaps_a_block, rng)
        table = pipeline_residuals(filler, truth, hidden, clock, _doubt_of_inexact_fills)
        heights = table.truth - np.fmin.reduce(truth, axis=1)[table.batch, table.column]
        found = np.array([table.residual, table.scale, heights]) * table.gain
        # A counter's draws vary its increments, of which its own errors say little.
        usable = np.isfinite(found).all(axis=0) & ~filler.columns.counters[table.column]
        grid = np.full((3, *truth.shape), np.nan)
        grid[:, *table.cells] = np.where(usable, found, np.nan)
        by_column = grid.transpose(0, 3, 1, 2)[:, hidden.transpose(2, 0, 1)]
        return by_column.reshape(3, width, -1, length).transpose(0, 2, 3, 1)

    batches = short_series(starts, rows, CELLS_AT_ONCE // width, width)
    return in_parallel(measure, enumerate(batches))


def _doubt_of_inexact_fills(transform: Transform, output: Postprocessed) -> np.ndarray:
    """NaN for a fill with no spread, such as sunshine at night, which no draw will vary."""
    return np.where(output.spread > 0, doubt(transform, output), np.nan)


def _bursts(
    errors: np.ndarray, spreads: np.ndarray, heights: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each column's mean burst and height, and its bursts' variances."""
    known = np.isfinite(errors)
    cells = known.sum(axis=(0, 1)).clip(1)
    room = WILDEST * spreads * (heights > errors)  # 0 for a fill at the floor
    errors = np.minimum(errors, heights)  # a fill below the floor misses no burst
    bursts = np.fmax(errors - room, 0) * (np.sum(heights == 0, axis=(0, 1)) > cells / 2)
    mean, variances = bursts.sum(axis=(0, 1)) / cells, np.zeros((len(cells), len(SPACINGS)))
    if (wet := mean > 0).any():
        bursts, known = (bursts - mean)[..., wet], known[..., wet]
        deviation = np.sqrt(np.sum(bursts**2 * known, axis=(0, 1)) / cells[wet])
        shares = _fit_variances(bursts * known, deviation * known) * SPACINGS**BURST_MEMORY
        variances[wet] = shares / shares.sum(axis=1, keepdims=True) * deviation[:, None] ** 2
    return np.column_stack([mean, np.nansum(heights, axis=(0, 1)) / cells]), variances


def _fit_variances(
    errors: np.ndarray, spreads: np.ndarray, wildest: np.ndarray | float = WILDEST
) -> np.ndarray:
    """`[column, scale]`: the variances of noise that would give errors like these.

    They are fitted to the errors' Haar wavelet energies, at block sizes that double.
    """
    length, errors, spreads = errors.shape[1], np.nan_to_num(errors), np.nan_to_num(spreads)
    # Each gap is divided by its mean spread, so that the largest series does not speak for all.
    scale = spreads.sum(axis=1, keepdims=True) / (spreads > 0).sum(axis=1, keepdims=True).clip(1)
    scale[scale == 0] = 1
    errors, spreads = errors.clip(-wildest * spreads, wildest * spreads) / scale, spreads / scale
    sums = np.pad([errors, spreads, spreads > 0], [(0, 0), (0, 0), (1, 0), (0, 0)]).cumsum(axis=2)
    blocks = [*(2 ** np.arange((length // 2).bit_length())).tolist(), length]
    contrasts = [_contrast(sums, block) for block in blocks]
    energies, counts, gains = map(np.array, zip(*contrasts, strict=True))
    gains = gains[:, : slowest_scale(length) + 1]
    energies = _shrink_energies(energies, counts, prior=gains.mean(axis=1, keepdims=True))

    variances = np.full((gains.shape[1], errors.shape[2]), 1 / gains.shape[1])
    for _ in range(FIT_ROUNDS):  # they lower the relative misfit, and keep the variances above 0
        expected = gains @ variances
        variances *= (gains.T @ (energies / expected**2)) / (gains.T @ (1 / expected))
    return np.pad(variances.T, [(0, 0), (0, len(SPACINGS) - len(variances))])


def _shrink_energies(energies: np.ndarray, counts: np.ndarray, prior: np.ndarray) -> np.ndarray:
    """Pull `[block size, column]` energies of few samples towards the columns' geometric mean."""
    logs = np.log(energies.clip(1e-8))
    pooled = (logs * counts**0.5).sum(axis=1, keepdims=True) + np.log(prior)
    pooled /= (counts**0.5).sum(axis=1, keepdims=True) + 1
    # The logarithm of a mean of few squares falls short by about one over their number.
    pooled += (counts > 0).sum(axis=1, keepdims=True) / (counts.sum(axis=1, keepdims=True) + 3)
    arithmetic = (counts * energies + POOLED_SAMPLES * np.exp(pooled)) / (counts + POOLED_SAMPLES)
    geometric = np.exp((counts * logs + POOLED_SAMPLES * pooled) / (counts + POOLED_SAMPLES))
    # The geometric mean lets a well-measured column have a far lower energy than the others.
    return np.where(counts > 10 * POOLED_SAMPLES, geometric, arithmetic)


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
