"""The tables of docs/papers.md, which ../docs.py writes into it."""

from __future__ import annotations

from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.papers.run import PAPERS, RESULTS
from benchmarks.results import geometric_mean

HERE = Path(__file__).parent
ONE_WAY = {"BRITS": "BRITS, past only", "SAITS": "SAITS, past only", "linear": "last value"}


def errors(paper: str, methods: list[str]) -> pd.DataFrame:
    """A row for each case. The last ones compare each method with the first."""
    runs = pd.read_csv(RESULTS).query("paper == @paper")
    one_way = runs.assign(method=runs["method"].map(ONE_WAY), rmse=runs["one_way_rmse"])
    rmse = pd.concat([runs, one_way]).pivot_table("rmse", ["table", "missing"], "method")
    rmse = rmse[methods].reindex(PAPERS[paper][0], level="table")
    ratios = rmse.div(rmse[methods[0]], axis=0)
    cells = rmse.astype(object).set_axis([f"{name} {missing}%" for name, missing in rmse.index])
    cells.loc[f"Ratio to {methods[0]}"] = ratios.apply(geometric_mean).map("{:.2f}".format)
    cells.loc[f"Cases better than {methods[0]}"] = (ratios.iloc[:, 1:] < 1).sum().astype(str)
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
RIVALS = ["BRITS", "SAITS", "US-GAN", "GRU-D", "M-RNN"]
TABLES = {
    "ratai": partial(errors, "ratai", ["RATAI", *RIVALS, "linear"]),
    "past": partial(errors, "ratai", ["RATAI", *ONE_WAY.values()]),
    "ablations": partial(errors, "ratai", ["RATAI", "no unit", "no attention", "two-way"]),
    "attention": attention,
    "cda": partial(errors, "cda", ["CDA", *MICE, "MLP", "linear"]),
    "recipe": partial(errors, "cda", ["CDA", "CDA 90%", "paper's recipe", "recipe, longer"]),
}
