"""Draw RATAI's attention map on PTB with 10% removed, in the paper's window of 7 rows."""

from __future__ import annotations

import argparse
from pathlib import Path

import numpy as np

from benchmarks.papers import protocol
from benchmarks.papers.keras_methods import train_ratai
from kerasimpute.plots import plot_attention


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder of tables")
    parser.add_argument("--output", type=Path, default=Path(__file__).with_name("attention.png"))
    parser.add_argument("--effort", type=float, default=1.0, help="multiplies the training steps")
    options = parser.parse_args()
    case = protocol.load(options.data, "ptb", "10")
    model = train_ratai(case, options.effort)
    weights = model.attention_map(case.test[0])
    np.savetxt(options.output.with_suffix(".csv"), weights, "%.4f", ",")
    plot_attention(model, case.test[0]).savefig(options.output, dpi=90)


if __name__ == "__main__":
    main()
