"""Results files. Those of long runs grow a row at a time, so that a stopped run can go on."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pandas as pd


def finished(path: Path, keys: list[str]) -> set[tuple]:
    return set(pd.read_csv(path)[keys].itertuples(False, None)) if path.exists() else set()


def append(path: Path, row: Mapping[str, object]) -> None:
    """Save the row, and print it."""
    table, style = pd.DataFrame([row]), {"index": False, "float_format": "%.4g"}
    table.to_csv(path, mode="a", header=not path.exists(), **style)
    print(table.to_csv(header=False, **style), end="", flush=True)


def save(script: str, rows: list[dict[str, object]]) -> None:
    """Print a script's finished table, and keep it beside the script for docs.py."""
    table = pd.DataFrame(rows)
    table.to_csv(Path(script).with_suffix(".csv"), index=False, lineterminator="\n")
    print(table.to_string(index=False))


def geometric_mean(ratios: pd.Series) -> float:
    return float(np.exp(np.log(ratios).mean()))
