"""What the search for relations costs in a wide table, and how many planted ones it finds.

    python -m benchmarks.relations.wide

Each table has 1,000 rows of autocorrelated columns with a common cycle, and a twentieth of its
cells are empty. One column in fifty is a sum, one an upper bound and one a register.
"""

from __future__ import annotations

import time
from dataclasses import replace

import numpy as np
import pandas as pd

from benchmarks.results import save
from kerasimpute.columns.judging import judged
from kerasimpute.columns.relations import with_relations
from kerasimpute.core.panel import Panel
from kerasimpute.core.relations import Order, Register, Relation, Sum
from kerasimpute.core.rules import Rules

ROWS = 1000


def planted(width: int) -> tuple[Panel, set[Relation]]:
    rng, names = np.random.default_rng(0), tuple(f"c{at}" for at in range(width))
    slow = pd.DataFrame(rng.normal(size=(ROWS, width))).ewm(alpha=0.2).mean().to_numpy()
    values = np.exp(slow + 0.3 * np.sin(np.arange(ROWS) * np.pi / 12)[:, None]).round(2)
    relations: set[Relation] = set()
    for at in range(0, width, 50):
        values[:, at] = values[:, at + 1 : at + 4].sum(axis=1)
        values[:, at + 4] = values[:, at + 5] + rng.exponential(0.2, ROWS)
        values[:, at + 6] = values[:, at + 7].cumsum()
        relations |= {
            Sum((names[at],), names[at + 1 : at + 4]),
            Order(names[at + 5], names[at + 4]),
            Register(names[at + 6], names[at + 7]),
        }
    values = np.where(rng.random(values.shape) < 0.05, np.nan, values.round(2))
    return Panel(names, values, np.array([0, ROWS]), [None]), relations


def main() -> None:
    rows: list[dict[str, object]] = []
    for width in (50, 500, 5000):
        panel, relations = planted(width)
        panel = replace(judged(panel, Rules(relations=("none",))), notes=())
        start = time.process_time()
        found = set(with_relations(panel, Rules()).relations)
        rows.append(
            {
                "Columns": width,
                "Planted": len(relations),
                "Found": len(found & relations),
                "Others": len(found - relations),
                "CPU seconds": f"{time.process_time() - start:.2f}",
            }
        )
    save(__file__, rows)


if __name__ == "__main__":
    main()
