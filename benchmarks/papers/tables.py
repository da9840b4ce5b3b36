"""Print the saved results as the Markdown tables of docs/papers.md."""

from __future__ import annotations

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from run import PAPERS, RESULTS

ONE_WAY = {"BRITS": "BRITS, past only", "SAITS": "SAITS, past only", "linear": "last value"}


def errors(results: pd.DataFrame, paper: str) -> pd.DataFrame:
    """RMSE, with a row for each case and a column for each method."""
    tables, _, methods = PAPERS[paper]
    cases = results[results["paper"] == paper].set_index(["table", "missing", "method"])
    both_ways = cases["rmse"].unstack().filter(list(methods))
    one_way = cases["one_way_rmse"].unstack().filter(list(ONE_WAY) if paper == "ratai" else [])
    return both_ways.join(one_way.rename(columns=ONE_WAY)).reindex(tables, level="table")


def markdown(table: pd.DataFrame) -> str:
    """The last row compares each method with the first, on the cases that both ran."""
    ratios = np.exp(np.log(table.div(table.iloc[:, 0], axis=0)).mean())
    rows = [
        ["Case", *table],
        ["---"] * (1 + len(table.columns)),
        *(
            [f"{name} {missing}%", *("" if np.isnan(error) else f"{error:.3f}" for error in row)]
            for (name, missing), row in table.iterrows()
        ),
        [f"Ratio to {table.columns[0]}", *(f"{ratio:.2f}" for ratio in ratios)],
    ]
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path, nargs="?", default=RESULTS)
    results = pd.read_csv(parser.parse_args().results)
    print(*(markdown(errors(results, paper)) for paper in results["paper"].unique()), sep="\n\n")


if __name__ == "__main__":
    main()
