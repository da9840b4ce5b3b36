"""From seeds to examples: synthetic tables, fitted and described just as a user's would be."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

from kerasimpute.core.atomic import replacing
from kerasimpute.core.limits import Limits
from kerasimpute.pretrained.examples import Examples, weighted_examples
from kerasimpute.pretrained.fits.blocks import cut_into_blocks
from kerasimpute.pretrained.fits.seasons import place_span
from kerasimpute.pretrained.fits.table_fit import fit_table
from kerasimpute.pretrained.graphs import FEATURES, SMOOTHER, run, solve
from kerasimpute.pretrained.recipe.gaps import synthetic_gaps
from kerasimpute.pretrained.recipe.random import Random
from kerasimpute.pretrained.recipe.tables import synthetic_table
from kerasimpute.statistics.scaling import fit_scaling, standardise

TABLES_A_SHARD = 50  # a shard is one file, and the work that a stopped run can lose
# A cap on each table's examples, so that large tables do not outweigh small ones.
OWN_CELLS = 700  # from the rows that were fitted to, as in `impute`
LATER_CELLS = 150  # for each mask of the later rows, as a saved model meets them
LATER_MASKS = 6  # a mask costs little beside the fit, and a few long gaps could be learnt by heart
FARTHEST = 60.0  # standard deviations; a table with a true value beyond would dominate the loss


def write_shard(folder: Path, number: int) -> None:
    """Shuffled examples, as one array of records, unless the file is there already."""
    path = shard_path(folder, number)
    if path.exists():
        return
    seeds = range(number * TABLES_A_SHARD, (number + 1) * TABLES_A_SHARD)
    examples = [part for seed in seeds for part in table_examples(folder, seed)]
    fields = dict(
        zip(Examples._fields, map(np.concatenate, zip(*examples, strict=True)), strict=True)
    )
    kinds = [(name, field.dtype, field.shape[1:]) for name, field in fields.items()]
    records = np.rec.fromarrays(list(fields.values()), kinds)
    with replacing(path) as draft:
        np.save(draft, records[Random(number).permutation(len(records))])


def shard_path(folder: Path, number: int) -> Path:
    return folder / f"examples-{number}.npy"


def table_examples(folder: Path, seed: int) -> Iterator[Examples]:
    """From the gaps in the rows fitted to; and in a long table, from gaps in later rows too."""
    rng = Random(seed)
    table = truth, clock, edges = synthetic_table(rng)
    cut = _fitted_rows(rng, edges)
    first, later = np.r_[edges[edges < cut], cut], np.r_[cut, edges[edges > cut]]
    missing = synthetic_gaps(rng, table)
    present = ~missing[:cut].all(axis=0)
    if not present.any():
        return
    readings = np.where(missing, np.nan, truth)[:cut, present]
    scaling = fit_scaling(readings, [Limits()] * present.sum())
    truth = standardise(truth[:, present], scaling)
    if np.abs(truth).max() > FARTHEST:
        return
    blocks = cut_into_blocks(standardise(readings, scaling), clock, first)
    span = place_span(np.diff(first), clock is not None)
    fit = fit_table(blocks, scaling, span, partial(solve, path=folder / SMOOTHER.name), rng)

    for turn in range(1 + LATER_MASKS * (cut < len(truth))):
        if turn:
            missing = synthetic_gaps(rng, table)
            missing[:, int(rng.integers(missing.shape[1]))] |= rng.chance(0.03)  # a sensor has gone
        gappy, part = np.where(missing[:, present], np.nan, truth), later if turn else first
        blocks = cut_into_blocks(gappy, clock, part)
        complete = cut_into_blocks(truth, clock, part).values
        gaps = np.flatnonzero(np.isnan(blocks.values) & ~np.isnan(complete))
        if len(gaps):
            cells = np.sort(rng.permutation(gaps)[: LATER_CELLS if turn else OWN_CELLS])
            inputs = {
                "values": blocks.values,
                "clock": blocks.clock,
                "cells": cells.astype("int32"),
            }
            seen = run(folder / FEATURES.name, fit, (), **inputs)
            yield weighted_examples(seen, complete.ravel()[cells], cells % truth.shape[1])


def _fitted_rows(rng: Random, edges: np.ndarray) -> int:
    """How many rows to fit to: all of a short table, or 60 to 80% of its series or its rows."""
    rows = int(edges[-1])
    if rows <= 500:
        return rows
    cuts = edges if len(edges) > 2 else np.linspace(0, rows, 11).astype(int)
    return cuts[round(rng.uniform(0.6, 0.8) * (len(cuts) - 1))]
