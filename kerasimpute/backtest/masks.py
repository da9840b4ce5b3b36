"""Which known cells to hide, so that a model has something to learn from and be judged on."""

from __future__ import annotations

import numpy as np

from kerasimpute.core.gaps import neighbours

LONGEST_RUN = 128
BORROWED_SHARE, OUTAGE_SHARE = 0.14, 0.04
HELD_OUT_SHARE, FEWEST_READINGS = 0.05, 4


def random_runs(
    shape: tuple[int, int, int], share: float, longest: int, rng: np.random.Generator
) -> np.ndarray:
    """A `[batch, time, column]` mask with about `share` of its cells in runs of 2 to `longest`."""
    batch, length, columns = shape
    longest = max(3, longest)
    mean_run = (longest - 2) / np.log(longest / 2)
    count = rng.poisson(share * batch * (length + longest) * columns / mean_run)
    starts = rng.integers(-longest, length, count)
    stops = starts + np.exp(rng.uniform(np.log(2), np.log(longest + 1), count)).astype(int)
    window, column = rng.integers(batch, size=count), rng.integers(columns, size=count)
    changes = np.zeros((batch, length + 1, columns), np.int8)
    np.add.at(changes, (window, starts.clip(0, length), column), 1)
    np.add.at(changes, (window, stops.clip(0, length), column), -1)
    return changes.cumsum(axis=1, dtype=np.int8)[:, :-1] > 0


def hide(borrowed: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A mask of the table's own gaps, `borrowed` from other rows, and of every other kind.

    The made-up gaps matter most in a table that has few: its model must still fill long ones.
    """
    batch, length, columns = shape = borrowed.shape
    longest = min(LONGEST_RUN, length // 2)
    few_gaps = max(0.0, 1 - borrowed.mean() / 0.15)
    # Keeping all would teach the model on data far emptier than it will meet.
    hidden = _some_gaps(borrowed, min(0.5, BORROWED_SHARE / (borrowed.mean() + 1e-9)), rng)
    hidden |= rng.random(shape, np.float32) < rng.random((batch, 1, 1)) * (0.08 + 0.25 * few_gaps)
    hidden |= random_runs(shape, 0.03 + 0.06 * few_gaps, longest, rng)
    hidden |= random_runs((batch, length, 1), 0.005 + 0.015 * few_gaps, longest // 4, rng)
    if columns > 1:
        hidden |= rng.random((batch, 1, columns)) < 0.01
        # A logger takes many columns down at once, and with them the relatives a fill leans on.
        outages = random_runs((batch, length, 1), OUTAGE_SHARE, longest, rng)
        hidden |= outages & (rng.random((batch, 1, columns)) < rng.uniform(0.3, 1.2, (batch, 1, 1)))
    return hidden


def hold_out(known: np.ndarray, inside: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """About a tenth of the `known` cells, in gaps of the table's own shapes and of others.

    That is few enough for a fit to do without. `inside` marks the rows that are no padding.
    """
    batch, length, _ = known.shape
    own = np.zeros_like(known)
    own[inside] = np.roll(~known[inside], rng.integers(inside.sum()), axis=0)
    hidden = _some_gaps(own, min(1, HELD_OUT_SHARE / (own[inside].mean() + 1e-9)), rng)
    longest = min(LONGEST_RUN, length // 6)
    hidden |= rng.random(known.shape, np.float32) < HELD_OUT_SHARE / 3
    hidden |= random_runs(known.shape, HELD_OUT_SHARE / 2, longest, rng)
    hidden |= random_runs((batch, length, 1), HELD_OUT_SHARE / 8, longest // 2, rng)
    hidden &= known
    # A column of very few readings needs them all.
    return hidden & ((known & ~hidden).sum(axis=(0, 1)) >= FEWEST_READINGS)


def _some_gaps(missing: np.ndarray, share: float, rng: np.random.Generator) -> np.ndarray:
    """Gaps are kept or dropped whole, and those that start together share one fate."""
    batch, length, _ = missing.shape
    starts = neighbours(~missing)[0] + 1
    draws = rng.random((batch, length + 1))[np.arange(batch)[:, None, None], starts]
    return missing & (draws < share)
