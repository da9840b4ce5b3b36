"""The tables of docs/papers.md, which ../docs.py writes into it."""

from __future__ import annotations

from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.papers.run import CDA_TABLES, RATAI_TABLES, RESULTS
from benchmarks.results import geometric_mean

HERE = Path(__file__).parent
ONE_WAY = {"BRITS": "BRITS, past only", "SAITS": "SAITS, past only", "linear": "last value"}
# Each method's paper, baseline, published form, and the layer that it has beside the unit.
RESIDUAL = {
    "ratai": ("ratai", "last value", "RATAI", "attention"),
    "ratai-two-way": ("ratai", "linear", None, "attention"),
    "cda": ("cda", "linear", "CDA", "gasf"),
}
LAYERS = {"unit": "ImputationUnit", "attention": "TemporalAttention", "gasf": "GASF"}


def scores(paper: str, methods: list[str]) -> pd.DataFrame:
    """The RMSE of each method, in the cases that all of them ran."""
    runs = pd.read_csv(RESULTS, dtype={"missing": str}).query("paper == @paper")
    one_way = runs.assign(method=runs["method"].map(ONE_WAY), rmse=runs["one_way_rmse"])
    rmse = pd.concat([runs, one_way]).pivot_table("rmse", ["table", "missing"], "method")
    tables = {"ratai": RATAI_TABLES, "cda": CDA_TABLES}[paper]
    return rmse.reindex(tables, level="table").reindex(columns=methods).dropna()


def over_baselines() -> pd.DataFrame:
    """Each method's error over its baseline's, and that of the paper's form."""
    rows = []
    for method, (paper, baseline, published, _) in RESIDUAL.items():
        for name, column in ((method, method), (f"{paper}-paper", published)):
            if column is None:
                continue
            rmse = scores(paper, [column, baseline])
            ratios = rmse[column] / rmse[baseline]
            rows.append(
                {"`--method`": f"`{name}`", "Over": baseline}
                | _by_pattern(ratios)
                | {"Worst case": f"{ratios.max():.2f}", "Cases won": _won(ratios)}
            )
    return pd.DataFrame(rows)


def layers() -> pd.DataFrame:
    """The error without a layer, over the error with it."""
    rows = []
    for method, (paper, _, _, own_layer) in RESIDUAL.items():
        for layer in ("unit", own_layer):
            rmse = scores(paper, [f"{method}, no {layer}", method])
            if rmse.empty:
                continue
            without, whole = rmse.iloc[:, 0], rmse.iloc[:, 1]
            rows.append(
                {"`--method`": f"`{method}`", "Without": f"`{LAYERS[layer]}`"}
                | _by_pattern(without / whole)
                | {"Cases that the layer helps": _won(whole / without)}
            )
    return pd.DataFrame(rows)


def _by_pattern(ratios: pd.Series) -> dict[str, str]:
    outages = ratios.index.get_level_values("missing") == "outages"
    parts = {"Scattered": ratios[~outages], "Outages": ratios[outages]}
    return {name: f"{geometric_mean(one):.2f}" if len(one) else "" for name, one in parts.items()}


def _won(ratios: pd.Series) -> str:
    return f"{(ratios < 1).sum()} of {len(ratios)}"


def errors(paper: str, methods: list[str]) -> pd.DataFrame:
    """A row for each case. The last ones compare each method with the first."""
    rmse = scores(paper, methods)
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
    "methods": over_baselines,
    "layers": layers,
    "speed": partial(pd.read_csv, HERE / "speed.csv", dtype=str),
    "ratai": partial(errors, "ratai", ["RATAI", *RIVALS, "linear"]),
    "past": partial(errors, "ratai", ["RATAI", *ONE_WAY.values()]),
    "ablations": partial(errors, "ratai", ["RATAI", "no unit", "no attention", "two-way"]),
    "attention": attention,
    "cda": partial(errors, "cda", ["CDA", *MICE, "MLP", "linear"]),
    "recipe": partial(errors, "cda", ["CDA", "CDA 90%", "paper's recipe", "recipe, longer"]),
}
