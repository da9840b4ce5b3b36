"""How fast each of the papers' methods fills etth1 with 20% removed, from an ONNX file."""

from __future__ import annotations

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

import kerasimpute
from benchmarks.results import save

METHODS = ("ratai", "ratai-two-way", "cda", "cda-paper")
EFFORT = 0.05  # a fill takes as long however well the model is trained


def cells_a_second(method: str, table: pd.DataFrame) -> float:
    """Of processor time, so that the figure is that of one core. The better of two runs."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.onnx")
        kerasimpute.Imputer(method, effort=EFFORT).fit(table).save(path)
        imputer = kerasimpute.load(path)
    seconds = []
    for _ in range(2):
        start = time.process_time()
        imputer.transform(table)
        seconds.append(time.process_time() - start)
    return table.size / min(seconds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder of tables")
    table = pd.read_csv(parser.parse_args().data / "etth1.csv.gz").drop(columns="time")
    table = table.mask(np.random.default_rng(0).random(table.shape) < 0.2)
    rates = {f"`{method}`": f"{cells_a_second(method, table) / 1e6:.2g}" for method in METHODS}
    save(__file__, [rates])


if __name__ == "__main__":
    main()
