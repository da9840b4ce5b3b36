"""The tables of docs/papers.md, which ../docs.py writes into it."""

from __future__ import annotations

from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.papers.run import PAPERS, RESULTS, Job
from benchmarks.results import geometric_mean

HERE = Path(__file__).parent
EARLIER = "†"  # marks a figure of release 0.3
ABLATIONS = ["RATAI", "no unit", "no attention"]
ONE_WAY = {"BRITS": "BRITS, past only", "SAITS": "SAITS, past only", "linear": "last value"}


def results(paper: str, methods: list[str]) -> pd.DataFrame:
    """The latest run of each method on each case."""
    runs = pd.read_csv(HERE / "release-0.3.csv").assign(mark=EARLIER)
    latest = pd.read_csv(RESULTS).assign(mark="")
    # RATAI had limits in release 0.3, so its ablations of then are compared with it as it was.
    if methods != ABLATIONS or set(methods) <= set(latest["method"]):
        runs = pd.concat([runs, latest])
    runs = runs.drop_duplicates(list(Job._fields), keep="last").query("paper == @paper")
    one_way = runs.assign(method=runs["method"].map(ONE_WAY), rmse=runs["one_way_rmse"])
    return pd.concat([runs, one_way.dropna(subset="method")])


def errors(paper: str, methods: list[str]) -> pd.DataFrame:
    """The cases of the second method. The last row compares each with the first, where both ran."""
    runs = results(paper, methods).pivot(index=["table", "missing"], columns="method")
    rmse = runs["rmse"].reindex(columns=methods).reindex(PAPERS[paper][0], level="table")
    rmse = rmse.dropna(subset=methods[1])
    marks = runs["mark"].reindex_like(rmse).fillna("")
    cells = rmse.map(lambda error: "" if np.isnan(error) else f"{error:.3f}") + marks
    cells.index = [f"{name} {missing}%" for name, missing in rmse.index]
    ratios = rmse.div(rmse[methods[0]], axis=0).apply(geometric_mean)
    cells.loc[f"Ratio to {methods[0]}"] = ratios.map("{:.2f}".format)
    return cells.reset_index(names="Case")


def attention() -> pd.DataFrame:
    weights = np.loadtxt(HERE / "attention.csv", delimiter=",")
    apart = np.abs(np.subtract(*np.indices(weights.shape)))
    rows = [
        [name, f"{weights[near].sum() / len(weights):.0%}", f"{near.mean():.0%}"]
        for name, near in {"on the diagonal": apart == 0, "within one step": apart <= 1}.items()
    ]
    return pd.DataFrame(rows, columns=["Attention", "Measured", "An even spread"])


MICE = ["MICE linear", "MICE ridge", "MICE lasso"]
TABLES = {
    "ratai": partial(errors, "ratai", ["RATAI", "BRITS", "SAITS", "linear", *ONE_WAY.values()]),
    "rivals": partial(errors, "ratai", ["RATAI", "GRU-D", "US-GAN", "M-RNN"]),
    "ablations": partial(errors, "ratai", ABLATIONS),
    "attention": attention,
    "cda": partial(errors, "cda", ["CDA", *MICE, "MLP", "linear", "CDA 90%", "paper's recipe"]),
}
