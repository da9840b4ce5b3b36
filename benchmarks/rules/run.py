"""Hide cells where the inferred rules are most tempted, and fill them with and without the rules.

    python -m benchmarks.rules.run [FILE]... > benchmarks/rules/results.csv

Without files, it takes the generated tables, with three seeds each. A file is a CSV of readings,
with any dates in a column `time`. A column's error is its RMSE
over all the masks, in its standard deviations. A cell is `sure` if its 90% interval has no width,
and `wrong` if it is also off by a quarter of a standard deviation. The exit status is 1 if a
target is missed.
"""

import sys
import warnings
import zlib
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.rules.tables import TABLES
from kerasimpute.api.job import Job
from kerasimpute.api.settings import Settings
from kerasimpute.backtest.fallback import backtested
from kerasimpute.core.gaps import runs
from kerasimpute.core.limits import wrap
from kerasimpute.methods.filling import FilledPanel
from kerasimpute.pipeline.model_columns import RuleRecord

MOST_RATIO = 1.05
MOST_WRONG = 0.001
FAR_OFF = 0.25  # standard deviations
SMALLEST_ERROR = 0.01  # standard deviations; a smaller error is no better
SEEDS = 3
MOST_EVENTS = 20  # hidden in each column


def hide_events(tempting, rng):
    """Up to half of the runs of `tempting` cells: some with the rows around them, some in part."""
    hidden = np.zeros(len(tempting), bool)
    _, starts, lengths = runs(tempting[:, None])
    is_brief = lengths < len(tempting) / 50
    starts, lengths = starts[is_brief], lengths[is_brief]
    for at in rng.permutation(len(starts))[: min(len(starts) // 2, MOST_EVENTS)]:
        before, after = rng.integers(-(lengths[at] // 3), 2 * lengths[at] + 3, size=2)
        hidden[max(starts[at] - before, 0) : starts[at] + lengths[at] + after] = True
    return hidden


def rare_events(column, day, rng):
    """Departures from the commonest value."""
    return hide_events((column - column.mode()[0]).abs().gt(FAR_OFF * column.std()).to_numpy(), rng)


def exceptions(column, day, rng):
    """Departures from the commonest value, at times that have it in most weeks around."""
    is_idle = column == column.mode()[0]
    idle_weeks = sum(is_idle.shift(7 * day * weeks, fill_value=False) for weeks in (-2, -1, 1, 2))
    return hide_events((column.notna() & ~is_idle & (idle_weeks >= 3)).to_numpy(), rng)


def new_extreme(column, day, rng):
    """The rows around the lowest reading or the highest."""
    row = column.argmin() if rng.random() < 0.5 else column.argmax()
    before, after = rng.integers(6, 30, size=2)
    return np.isin(np.arange(len(column)), range(row - before, row + after))


def long_gaps(column, day, rng):
    """Gaps in which a season can turn."""
    hidden, longest = np.zeros(len(column), bool), min(1000, len(column) // 8)
    while hidden.mean() < 0.15:
        hidden[rng.integers(len(column)) :][: rng.integers(longest // 10, longest)] = True
    return hidden


def without_rules(filled):
    """The same model on the same panel, backtested afresh."""
    record = RuleRecord.untested(len(filled.filler.columns.profiles))
    record.in_force[:] = False

    def unruled(filler):
        fallback = np.tile(~np.isnan(filler.columns.constants), (2, 1))
        return filler.with_columns(replace(filler.columns, record=record, fallback=fallback))

    tested, _ = backtested(unruled(filled.filler), filled._wider)
    filled.filler = tested.with_columns(replace(tested.columns, record=record))
    filled._filled = None
    return filled.fills


def score(name, truth, mask, rng):
    """A row for each column. Some ordinary short gaps are hidden too."""
    step = truth.index[1] - truth.index[0]
    day = max(pd.Timedelta("1D") // step, 1) if isinstance(step, pd.Timedelta) else 1
    hidden = np.column_stack([mask(truth[column], day, rng) for column in truth])
    hidden |= (rng.random((len(truth) // 6 + 1, truth.shape[1])) < 0.02).repeat(6, 0)[: len(truth)]
    job = Job(truth.mask(hidden), Settings(interval=0.9))
    filled = FilledPanel(job.panel, job.predictor, job.rules)
    ours, plain = filled.fills, without_rules(filled)
    for at, column in enumerate(job.panel.columns):
        readings = truth[column].to_numpy()
        errors = np.array([ours.values[:][:, at], plain.values[:][:, at]]) - readings
        errors = (wrap(errors) if ours.limits[at].circular else errors) / np.nanstd(readings)
        cells = hidden[:, truth.columns.get_loc(column)] & np.isfinite(errors).all(axis=0)
        sure = cells & (ours.lower[:][:, at] == ours.upper[:][:, at])
        wrong = sure & (np.abs(errors[0]) > FAR_OFF)
        yield name, column, cells.sum(), sure.sum(), wrong.sum(), *(errors[:, cells] ** 2).sum(1)


def tables(files):
    for path in map(Path, files):
        table = pd.read_csv(path)
        if "time" in table:
            table.index = pd.to_datetime(table.pop("time"))
        yield path.name.split(".")[0], 0, table
    for make in () if files else TABLES:
        for seed in range(SEEDS):
            yield make.__name__, seed, make(np.random.default_rng(seed))


def main(*files):
    warnings.simplefilter("ignore", UserWarning)
    rows = []
    for name, seed, truth in tables(files):
        rng = np.random.default_rng([zlib.crc32(name.encode()), seed])
        for mask in (rare_events, exceptions, new_extreme, long_gaps):
            rows += score(name, truth.astype(float), mask, rng)
    names = ["table", "column", "cells", "sure", "wrong", "error", "without_rules"]
    scores = pd.DataFrame(rows, columns=names).groupby(names[:2], sort=False).sum()
    errors = scores[names[-2:]].div(scores["cells"], axis=0) ** 0.5
    scores[names[-2:]] = errors.clip(SMALLEST_ERROR)
    scores["ratio"] = scores["error"] / scores["without_rules"]
    scores.round(3).to_csv(sys.stdout)
    too_sure = scores["wrong"].sum() > MOST_WRONG * scores["sure"].sum()
    return bool(too_sure or scores["ratio"].max() > MOST_RATIO)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
