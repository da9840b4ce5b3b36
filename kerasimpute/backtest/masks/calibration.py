"""The masks on which a model's errors are measured. Each is shaped `[batch, time, column]`."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np

from kerasimpute.backtest.masks.runs import LONGEST_RUN, random_runs
from kerasimpute.core.gaps import neighbours
from kerasimpute.statistics.weights import Inflation

HELD_OUT_SHARE = 0.05  # in the table's own gaps, and about as much in others: a fit can spare it
MOST_COPIED_SHARE = 0.25  # of a column's readings, so that a copy of a huge gap leaves a fit enough
SHIFTS = 3  # tried for the copy of the gaps, as one that lands on the gaps themselves hides nothing
FEWEST_READINGS = 4  # a column that would be left with fewer needs them all
# Shares of the rows. They are large because a whole outage is only one observation.
WHOLE_OUTAGE_SHARE = 0.2
FAMILY_OUTAGE_SHARE = 0.4
MOST_FAMILIES = 8  # out at once in a wide table, so that most of a row is still read
LONGEST_OUTAGE = 96  # rows; longer ones would leave a sample too few to count
# The backtest hides little, so that the table stays much like the one that is to be filled.
BACKTEST_RUN_SHARE = 0.1
BACKTEST_POINT_SHARE = 0.05
LONGEST_BACKTEST_RUN = 48  # rows; the test counts gaps, so it needs many


def holdout_mask(known: np.ndarray, inside: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """About a tenth of the `known` cells, in gaps of the table's own shapes and of others.

    `inside` marks the rows that are not padding.
    """
    batch, length, _ = known.shape
    own = np.zeros_like(known)
    readings = known[inside]
    copies = (np.roll(~readings, by, axis=0) for by in rng.integers(len(readings), size=SHIFTS))
    own[inside] = max(copies, key=lambda copy: np.count_nonzero(copy & readings))
    hidden = _sample_gaps(own, min(1, HELD_OUT_SHARE / (own[inside].mean() + 1e-9)), rng) & known
    so_far = np.cumsum(hidden.reshape(batch * length, -1), axis=0).reshape(known.shape)
    hidden &= so_far <= MOST_COPIED_SHARE * known.sum(axis=(0, 1))
    longest = min(LONGEST_RUN, length // 6)
    hidden |= rng.random(known.shape, np.float32) < HELD_OUT_SHARE / 3
    hidden |= random_runs(known.shape, HELD_OUT_SHARE / 2, longest, rng)
    hidden |= random_runs((batch, length, 1), HELD_OUT_SHARE / 8, longest // 2, rng)
    hidden &= known
    return hidden & ((known & ~hidden).sum(axis=(0, 1)) >= FEWEST_READINGS)


def _sample_gaps(missing: np.ndarray, share: float, rng: np.random.Generator) -> np.ndarray:
    """A `share` of the mask's outages: every so many in order of size, from the largest down.

    An outage is all the gaps that start in one row. Picked by chance, the one long outage that
    holds most of a table's missing cells would often be left out.
    """
    batch, length, _ = missing.shape
    outage = neighbours(~missing)[0] + 1 + (length + 1) * np.arange(batch)[:, None, None]
    sizes = np.bincount(outage[missing], minlength=batch * (length + 1))
    order = np.argsort(-(sizes + rng.random(len(sizes))))
    picked = np.zeros(len(sizes), bool)
    picked[order[np.arange(0, len(order), 1 / share).astype(int).clip(max=len(order) - 1)]] = True
    return missing & picked[outage]


def outage_mask(
    shape: tuple[int, ...], inflation: Inflation, angles: Iterable[int], rng: np.random.Generator
) -> np.ndarray:
    """Runs in which all columns are out, or a family of them.

    A family is a column and its closest relatives. Its size is drawn in proportion to the rise in
    variance inflation that each relative brings, so it tends to take all that resemble the column.
    Each of the `angles` has a second channel in `inflation`, after the columns.
    """
    (batch, length, columns), ranks = shape, len(inflation.related)
    column_of_channel = np.array([*range(columns), *angles], int)
    related = column_of_channel[np.vstack([range(columns), inflation.related[:, :columns]])]
    families = min(1 + columns // (2 * ranks), MOST_FAMILIES)
    longest = min(LONGEST_OUTAGE, length // 4)
    whole_rows = random_runs((batch, length, 1), WHOLE_OUTAGE_SHARE, longest, rng)
    hidden = whole_rows.repeat(columns, axis=2)
    runs = random_runs((batch, length, families), FAMILY_OUTAGE_SHARE, longest, rng)
    for rows in runs.transpose(2, 0, 1):
        starts = np.diff(rows, axis=1, prepend=False) & rows
        first = rng.integers(columns, size=starts.sum())
        rises = inflation.log_factors[first]
        relatives = (rises < rng.random((len(first), 1)) * rises[:, -1:]).sum(axis=1)
        members = related[np.minimum(np.arange(ranks + 1)[:, None], relatives), first]
        run = np.cumsum(starts)[rows.ravel()] - 1
        hidden[(*np.nonzero(rows), members[:, run])] = True
    return hidden


def backtest_mask(shape: tuple[int, ...], rng: np.random.Generator) -> np.ndarray:
    """Lone cells and runs, to compare a model with the line in short gaps and in long ones."""
    runs = random_runs(shape, BACKTEST_RUN_SHARE, min(LONGEST_BACKTEST_RUN, shape[1] // 4), rng)
    return runs | (rng.random(shape) < BACKTEST_POINT_SHARE)


def gap_folds(
    shape: tuple[int, ...], lengths: np.ndarray, folds: int, rng: np.random.Generator
) -> np.ndarray:
    """`[batch, time]` fold numbers, in runs whose lengths are drawn from `lengths`.

    The folds take turns, so the gaps of one lie well apart.
    """
    rows = shape[0] * shape[1]
    stops = rng.choice(lengths, rows // lengths.min() + 2).cumsum()
    run = np.searchsorted(stops, np.arange(rows) + rng.integers(stops[0]), "right")
    return ((run + rng.integers(folds)) % folds).reshape(shape)
