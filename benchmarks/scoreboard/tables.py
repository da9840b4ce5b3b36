"""The tables of docs/accuracy.md, which ../docs.py writes into it."""

from __future__ import annotations

from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.data.fetch import MANIFEST
from benchmarks.results import geometric_mean
from benchmarks.scoreboard.cases import SPLIT_CASES, WHOLE_CASES
from benchmarks.scoreboard.classic import PEERS

ROOT = Path(__file__).parents[1]
CASE = ["kind", "case"]
METHOD, SEEDS = "pretrained", [0]
NEURAL = ["SAITS", "BRITS", "HELIX"]
AHEAD = 0.99  # a ratio above this is no win
GROUPS = {
    "Scattered cells (`points`)": "points",
    "Sensor outages (`outages`)": "outages",
    "Gaps of weeks (`weeks`)": "weeks",
    "200 rows (`short`)": "short",
    "One column (`single`)": "single",
}


def _read(name: str) -> pd.DataFrame:
    return pd.read_csv(ROOT / f"{name}.csv")


def board() -> pd.DataFrame:
    """A row for each case: our mean over the seeds, our worst seed, and each rival's best run."""
    results = _read("scoreboard/results").query("effort == 1")
    ours = results[(results["method"] == METHOD) & results["seed"].isin(SEEDS)].groupby(CASE)
    trained = _read("peers/results").rename(
        columns={"model": "method", "pattern": "kind", "table": "case"}
    )
    others = results[results["method"].isin([*PEERS, "bridge"])]
    runs = pd.concat([others, trained, _read("scoreboard/independent")])
    rivals = runs.pivot_table("rmse", CASE, "method", "min").reindex(SPLIT_CASES + WHOLE_CASES)
    peers = rivals[[*PEERS, *NEURAL]]
    return rivals.assign(
        **ours[["rmse", "mae", "coverage"]].mean(),
        worst=ours["rmse"].max().where(ours.size() == len(SEEDS)),
        best=peers.min(axis=1),
        which=peers.idxmin(axis=1),
    )


def summary() -> pd.DataFrame:
    def row(name: str, cases: pd.DataFrame) -> dict[str, object]:
        def against(rival: str) -> str:
            ratio = geometric_mean(cases["rmse"] / cases[rival])
            wins = (cases["worst"] < AHEAD * cases[rival]).sum()
            return f"{abs(1 - ratio):.0%} {'less' if ratio <= 1 else 'more'}; wins {wins}"

        return {
            "Gaps": name,
            "Cases": len(cases),
            "Error beside a straight line's": against("line"),
            "Beside the best peer's": against("best"),
            "Beside Bridge's": against("bridge"),
        }

    cases = board()
    groups = {name: cases.loc[kind] for name, kind in GROUPS.items()} | {"All": cases}
    return pd.DataFrame([row(*group) for group in groups.items()])


def intervals() -> pd.DataFrame:
    coverage = (100 * board()["coverage"]).round()
    bands = ["under 83%", "83 to 86%", "87 to 93%", "over 93%"]
    counts = pd.cut(coverage, [0, 82, 86, 93, 100], labels=bands).value_counts(sort=False)
    return pd.DataFrame([{"True values inside": "Cases", **counts}])


def errors(chosen: list[tuple[str, str]]) -> pd.DataFrame:
    cases = board().loc[chosen]
    ratio = cases["worst"] / cases["best"]
    verdict = np.select(
        [ratio < AHEAD, cases["rmse"] * AHEAD > cases["best"]], ["win", "loss"], "tie"
    )
    return pd.DataFrame(
        {
            "Case": [f"{name} {kind}" for kind, name in cases.index],
            "RMSE": cases["rmse"],
            "Line": cases["line"],
            "Bridge": cases["bridge"],
            "Best peer": cases["best"],
            "Which": cases["which"],
            "Result": verdict,
            "Coverage": cases["coverage"].map("{:.0%}".format),
        }
    )


def neural() -> pd.DataFrame:
    cases = board()
    rows = [
        {
            "Peer": name,
            "Cases run": run.count(),
            "Our error over its": f"{geometric_mean(cases['rmse'] / run):.2f}",
            "Our wins": (cases["worst"] < AHEAD * run).sum(),
        }
        for name, run in cases[NEURAL].items()
    ]
    return pd.DataFrame(rows)


def full_size() -> pd.DataFrame:
    """HELIX as it trained on a GPU."""
    helix = _read("scoreboard/independent").query("method == 'HELIX'").set_index(CASE)["rmse"]
    cases = board().loc[helix.index]
    names = [f"{name} {kind}" for kind, name in helix.index]
    return pd.DataFrame({"Case": names, "Ours": cases["rmse"], "HELIX at full size": helix})


def agreement() -> pd.DataFrame:
    """The classic peers of this folder, beside another implementation's figures."""
    other = _read("scoreboard/independent").set_index(["method", *CASE])["rmse"]
    ours = _read("scoreboard/results").groupby(["method", *CASE])["rmse"].mean()
    rows = []
    for peer in PEERS:
        ratios = (ours[peer] / other[peer]).dropna()
        rows.append(
            {
                "Peer": peer,
                "Cases": len(ratios),
                "Within 5%": ratios.between(0.95, 1.05).sum(),
                "This code's error over the other's": f"{geometric_mean(ratios):.2f} "
                f"({ratios.min():.2f} to {ratios.max():.2f})",
            }
        )
    return pd.DataFrame(rows)


def records() -> pd.DataFrame:
    published = _read("records/published").set_index("pattern")
    ours = _read("records/results").pivot_table("mae", "pattern", "method").reindex(published.index)
    return pd.DataFrame(
        {
            "Hidden": published["hidden"],
            "MAE": ours[METHOD],
            "Bridge": ours["bridge"],
            "HELIX": published["HELIX"],
            "Best in TSI-Bench": published["TSI-Bench"],
            "Line, published": published["linear"],
            "Line, our run": ours["linear"],
        }
    )


def sources() -> pd.DataFrame:
    rows = [
        [f"`{name}`", one["what"], f"{one['rows']:,} × {one['readings']}", one["publisher"]]
        for name, one in MANIFEST.items()
    ]
    return pd.DataFrame(rows, columns=["Table", "What it is", "Rows × readings", "Published by"])


TABLES = {
    "summary": summary,
    "intervals": intervals,
    "split": partial(errors, SPLIT_CASES),
    "whole": partial(errors, WHOLE_CASES),
    "neural": neural,
    "helix": full_size,
    "agreement": agreement,
    "records": records,
    "sources": sources,
}
