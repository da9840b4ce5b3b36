"""Print the tables of docs/accuracy.md from the saved results."""

from __future__ import annotations

import argparse
from pathlib import Path

import numpy as np
import pandas as pd

HERE = Path(__file__).parent
CASE = ["table", "pattern"]
NEURAL = ["SAITS", "BRITS", "HELIX"]


def show(table: pd.DataFrame) -> None:
    cells = table.map(lambda cell: f"{cell:.3f}" if isinstance(cell, float) else cell).replace(
        "nan", ""
    )
    rows = [["Case", *table.columns], ["---"] * (table.shape[1] + 1)]
    rows += [
        [" ".join(case), *row] for case, row in zip(table.index, cells.to_numpy(), strict=True)
    ]
    print("\n".join(f"| {' | '.join(row)} |" for row in rows), end="\n\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scoreboard", type=Path, required=True, help="the folder of peers.csv")
    peers = pd.read_csv(parser.parse_args().scoreboard / "peers.csv", index_col=CASE)
    # Each neural peer gets the better of our run and the scoreboard's own.
    trained = pd.read_csv(HERE.parent / "peers/results.csv")
    trained = trained.pivot(index=CASE, columns="model", values="rmse").reindex(peers.index)
    peers = np.fmin(
        *(part.reindex(columns=peers.columns.union(NEURAL)) for part in (peers, trained))
    )
    results = pd.read_csv(HERE / "results.csv", index_col=CASE)
    ours = results.query("method == 'bridge' and effort == 1").reindex(peers.index)

    classic = peers.drop(columns=[*NEURAL, "linear"])
    ratios = {
        "to linear": ours["rmse"] / peers["linear"],
        "to best neural": ours["rmse"] / peers[NEURAL].min(axis=1),
        "to best": ours["rmse"] / peers.min(axis=1),
    }
    columns = {
        "Bridge": ours["rmse"],
        "linear": peers["linear"],
        "best classic": classic.min(axis=1),
    }
    columns |= {"which": classic.idxmin(axis=1), **peers[NEURAL], "to best": ratios["to best"]}
    columns |= {"short gaps": ours["short_coverage"], "long gaps": ours["long_coverage"]}
    show(pd.DataFrame(columns))
    for name, ratio in ratios.items():
        mean, wins = np.exp(np.log(ratio).mean()), (ratio < 0.99).sum()
        print(f"{name}: {mean:.3f}, ahead on {wins} of {ratio.count()}")
    print(ours.describe().loc[["min", "50%", "mean", "max"]].round(3).T, end="\n\n")
    others = results.pivot(columns=["method", "effort"], values="rmse").dropna(thresh=2)
    show(others.set_axis([f"{method} {effort:g}" for method, effort in others], axis=1))


if __name__ == "__main__":
    main()
