"""Gaps for a synthetic table."""

from __future__ import annotations

import numpy as np

from kerasimpute.pretrained.fits.seasons import DAY
from kerasimpute.pretrained.recipe.random import Random
from kerasimpute.pretrained.recipe.tables import SyntheticTable
from kerasimpute.statistics.relatives import change_correlations
from kerasimpute.statistics.structure import choose_groups

KINDS = {"points": 2, "runs": 3, "both": 1.2, "weeks": 1.6, "sparse": 0.8}  # and their odds
KINDS |= {"loggers": 2.2, "blackouts": 1.2}


def synthetic_gaps(rng: Random, table: SyntheticTable) -> np.ndarray:
    """Which `[row, column]` cells are missing: points, runs, outages, weeks, or most of them."""
    rows, width = shape = table.values.shape
    kind = rng.one_of(KINDS)
    if kind == "loggers":
        largest = min(int(rng.integers(2, 7)), (width + 1) // 2)
        return _logger_outages(rng, table.values, rng.log_uniform(100, 2500), largest)
    if kind == "blackouts":
        return _logger_outages(rng, table.values, rng.log_uniform(40, 600), width)
    share = rng.uniform(0.03, 0.6) if kind in ("points", "both") else rng.uniform(0, 0.1)
    missing = rng.chance(share, shape)
    if kind == "sparse":  # as laboratory values are, of which several are taken at once
        visits = rng.random((rows, rng.integers(1, 6)))
        visits = visits[:, rng.integers(visits.shape[1], size=width)]
        draws = np.where(rng.chance(0.7, width), visits, rng.random(shape))
        missing = rng.chance(rng.uniform(0, 0.4), shape) | (draws > rng.log_uniform(0.03, 1, width))
    longest = rng.log_uniform(12, 250)
    if kind == "weeks":
        longest = rng.log_uniform(200, 2500)
    longest = max(min(longest, rows / 6), 2)
    if kind != "points" and (kind != "sparse" or rng.chance(0.4)):
        for column in missing.T:
            column |= _runs(rng, rows, rng.uniform(0.05, 0.28), longest)
    if kind != "points" and rng.chance(0.3):
        missing |= _runs(rng, rows, rng.uniform(0, 0.1), longest)[:, None] & rng.chance(0.6, width)
    if rng.chance(0.15 if kind == "points" else 0.6):
        blackout = longest * rng.log_uniform(0.1, 1)
        missing |= _runs(rng, rows, rng.uniform(0, 0.06), max(blackout, 2))[:, None]
    if rng.chance(0.2):  # sensors that start late, or stop early
        for at in np.flatnonzero(rng.chance(0.5, width)):
            missing[:: rng.choice([-1, 1]), at][: round(longest * rng.random())] = True
    if rng.chance(0.04):  # a slower sensor
        missing[:, rng.integers(width)] |= np.arange(rows) % rng.integers(2, 13) > 0
    if table.clock is not None and rng.chance(0.04):  # one that is mostly off at night
        night = (table.clock / DAY + rng.random()) % 1 < 0.45
        missing[:, rng.integers(width)] |= night & rng.chance(0.85, rows)
    return missing


def _logger_outages(rng: Random, values: np.ndarray, longest: float, largest: int) -> np.ndarray:
    """Runs in which groups of like columns fail together, and a few lone cells."""
    longest = max(min(longest, len(values) / 6), 2)
    missing = rng.chance(rng.uniform(0, 0.02) * rng.chance(0.4), values.shape)
    for group in choose_groups(change_correlations(values[None]), largest):
        missing[:, group] |= _runs(rng, len(values), rng.uniform(0.05, 0.22), longest)[:, None]
    return missing


def _runs(rng: Random, rows: int, share: float, longest: float) -> np.ndarray:
    missing, covered = np.zeros(rows, bool), 0
    while covered < share * rows:
        start, length = (
            rng.integers(-1, rows),
            round(longest / rng.log_uniform(1, min(longest, 20))),
        )
        missing[max(start, 0) : start + length] = True
        covered += length
    return missing
