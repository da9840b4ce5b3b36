"""The two kinds of gap that masks are made of: random runs, and copies of a table's own."""

from __future__ import annotations

import numpy as np

from kerasimpute.core.gaps import neighbours

LONGEST_RUN = 128  # rows; a longer run would take much of a window from the model


def random_runs(
    shape: tuple[int, ...], share: float, longest: int, rng: np.random.Generator
) -> np.ndarray:
    """A `[batch, time, column]` mask with about `share` of its cells in runs.

    The runs' lengths are log-uniform, from 2 to `longest` rows.
    """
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


def some_gaps(missing: np.ndarray, share: float, rng: np.random.Generator) -> np.ndarray:
    """A random `share` of the mask's gaps. Those that start in one row stay or go together."""
    batch, length, _ = missing.shape
    starts = neighbours(~missing)[0] + 1
    draws = rng.random((batch, length + 1))[np.arange(batch)[:, None, None], starts]
    return missing & (draws < share)
