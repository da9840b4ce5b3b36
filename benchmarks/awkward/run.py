"""Score each awkward column beside the plain rule for its kind: the line, or the last value.

    python benchmarks/awkward/run.py [METHOD] > benchmarks/awkward/results.csv

The error is the RMSE, each series in its own deviation, or a state's share of wrong fills. The
exit status is 1 if a column misses a target.
"""

import sys
import warnings

import numpy as np
import pandas as pd
from tables import CASES

from kerasimpute import Imputer, impute
from kerasimpute.core.limits import wrap
from kerasimpute.evaluation.scores import covers
from kerasimpute.methods.registry import DEFAULT_METHOD

MOST_RATIO, LEAST_COVERAGE = 1.1, 0.8
SCORED_ROWS = 12_000  # over as many seeds as it takes


def hide(shape, rng):
    """Single cells, runs in one column, and outages of all."""
    hidden, longest = rng.random(shape) < 0.05, min(48, shape[0] // 20)
    for column in [*range(shape[1])] * (shape[0] // 150) + [slice(None)] * (shape[0] // 500):
        hidden[rng.integers(shape[0]) :, column][: rng.integers(3, longest)] = True
    return hidden


def plain_fill(column, is_state, is_angle):
    if is_state:
        return column.ffill().bfill()
    if is_angle:
        column = column.copy()
        column[column.notna()] = np.unwrap(column.dropna(), period=360)
    return column.interpolate(limit_direction="both")


def score(make, method, seed):
    rng = np.random.default_rng(seed)
    case = make(rng)
    names = case.truth.columns.drop("series", errors="ignore")
    series = case.truth.get("series", pd.Series(0, case.truth.index)).to_numpy()
    gappy, hidden = case.truth.copy(), hide(case.truth[names].shape, rng)
    for name, faults in case.faults.items():
        gappy[name] = gappy[name].mask(~np.isnan(faults), faults)
    gappy[names] = gappy[names].mask(hidden)
    settings = {"series": "series" if "series" in gappy else None, "interval": 0.9}
    if case.train is None:
        filled = impute(gappy, method, **settings)
    else:
        filled = Imputer(method, **settings).fit(case.train).transform(gappy)

    for at, name in enumerate(names):
        truth, is_state, is_angle = case.truth[name], name in case.states, name in case.angles
        # The plain rule is told which readings are faulty. Inside a fault no truth is asked for.
        sound = np.isnan(case.faults.get(name, truth.to_numpy() * np.nan))
        plain = gappy[name].where(sound).groupby(series).transform(plain_fill, is_state, is_angle)
        cells, deviation = hidden[:, at] & sound, truth.groupby(series).transform("std").to_numpy()
        errors = np.array([filled[name], plain]) - truth.to_numpy()
        errors = (
            errors != 0 if is_state else ((wrap(errors) if is_angle else errors) / deviation) ** 2
        )
        ends = (filled[f"{name}_{end}"].to_numpy() for end in ("lower", "upper"))
        covered = covers(*ends, truth.to_numpy(), np.array(360.0 * is_angle))
        yield make.__name__, name, is_state, *errors[:, cells].mean(axis=1), covered[cells].mean()


def main(method=DEFAULT_METHOD):
    warnings.simplefilter("ignore", UserWarning)
    rows = []
    for make in CASES:
        seeds = round(SCORED_ROWS / len(make(np.random.default_rng(0)).truth))
        rows += [row for seed in range(min(seeds, 20)) for row in score(make, method, seed)]
    scores = pd.DataFrame(rows, columns=["table", "column", "state", "ours", "plain", "coverage"])
    scores = scores.groupby(["table", "column"], sort=False).mean()
    scores["ratio"] = (scores["ours"] / scores["plain"]) ** np.where(scores["state"], 1, 0.5)
    scores["met"] = (scores["ratio"] <= MOST_RATIO) & (scores["coverage"] >= LEAST_COVERAGE)
    scores[["ratio", "coverage", "met"]].round(2).to_csv(sys.stdout)
    return not scores["met"].all()


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
