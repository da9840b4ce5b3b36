"""Plant one fault at a time in real tables, and count how many are found.

A fault is found if half of its readings are suspect, and named if it is found or a note has its
column. Sizes are in standard deviations of the column.
"""

from __future__ import annotations

import zlib
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from benchmarks import results
from benchmarks.faults.tables import PARTING_NOTE, STEP_NOTE, notes, panels
from kerasimpute.columns.judging import judged
from kerasimpute.core.panel import Panel
from kerasimpute.core.profile import Kind
from kerasimpute.core.rules import Rules

TRIALS = 3  # for each table and fault
ROWS = 5000  # the first of each table's first series
FEWEST_ROWS = 1000
TWIN_R2 = 0.95
GAP_ROWS = 12


class Plant(NamedTuple):
    """`change` takes the readings from the fault's first row on, and the column's deviation."""

    rows: int
    change: Callable[[np.ndarray, float], None]
    needs_twin: bool = False
    note: str = PARTING_NOTE


def stuck(rows: int) -> Plant:
    return Plant(rows, lambda readings, _: np.copyto(readings[:rows], readings[0]))


def added(errors: np.ndarray, needs_twin: bool = True) -> Plant:
    def change(readings: np.ndarray, deviation: float) -> None:
        readings[: len(errors)] += errors * deviation

    return Plant(len(errors), change, needs_twin)


def step(size: float, needs_twin: bool) -> Plant:
    def change(readings: np.ndarray, deviation: float) -> None:
        readings += size * deviation
        readings[:GAP_ROWS] = np.nan

    return Plant(2 * GAP_ROWS, change, needs_twin, STEP_NOTE)


PLANTS = {
    "spike of 10": added(np.array([10.0]), needs_twin=False),
    **{f"stuck for {rows} rows": stuck(rows) for rows in (6, 12, 24, 200)},
    **{f"twin off by {size} for 100 rows": added(np.full(100, size)) for size in (1, 3)},
    "twin drifts to 3 in 300 rows": added(np.linspace(0, 3, 300)),
    **{f"step of {size}, with a twin": step(size, needs_twin=True) for size in (1, 3)},
    **{f"step of {size}, any column": step(size, needs_twin=False) for size in (1, 3, 10)},
}


def suspect(panel: Panel) -> np.ndarray:
    return np.zeros(panel.values[:].shape, bool) if panel.faults is None else panel.faults[:] > 0


def trial(
    given: Panel, before: Panel, plant: Plant, columns: np.ndarray, rng: np.random.Generator
) -> dict[str, int]:
    values, column = given.values[:].copy(), rng.choice(columns)
    empty = np.isnan(values[:, column])
    starts = np.arange(len(values) // 10, len(values) * 9 // 10 - plant.rows)
    is_read = pd.Series(empty).rolling(plant.rows).mean().shift(1 - plant.rows) < 0.2
    if not len(starts := starts[is_read[starts] & ~empty[starts]]):
        return {}
    start = rng.choice(starts)
    plant.change(values[start:, column], float(np.nanstd(values[:, column])))
    values[empty, column] = np.nan
    after, planted = judged(replace(given, values=values), Rules()), np.zeros(values.shape, bool)
    planted[start : start + plant.rows, column] = True
    planted &= ~np.isnan(values)
    is_found = plant.note != STEP_NOTE and suspect(after)[planted].mean() >= 0.5
    note = notes(after, plant.note)
    is_noted = note != notes(before, plant.note) and f" {given.columns[column]} " in note
    return {
        "planted": 1,
        "found": int(is_found),
        "named": int(is_found or is_noted),
        "others": int((suspect(after) & ~suspect(before) & ~planted).sum()),
    }


def main() -> None:
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for name, whole in panels(__doc__):
        if (length := min(whole.edges[1], ROWS)) < FEWEST_ROWS:
            continue
        given = Panel(whole.columns, whole.values[:length], np.array([0, length]), [None])
        before = judged(given, Rules())
        measured = np.array([one.kind == Kind.QUANTITY for one in before.profiles])
        r2 = pd.DataFrame(before.valid()).corr() ** 2 - np.eye(len(measured))
        has_twin = (r2.loc[measured] >= TWIN_R2).any().to_numpy()
        for label, plant in PLANTS.items():
            rng = np.random.default_rng(zlib.crc32(f"{name}/{label}".encode()))
            columns = np.flatnonzero(measured & (has_twin | (not plant.needs_twin)))
            for _ in range(TRIALS if len(columns) else 0):
                counts[label].update(trial(given, before, plant, columns, rng))
    rows: list[dict[str, object]] = [
        {
            "Fault": label,
            "Planted": (own := counts[label])["planted"],
            "Suspect": "" if plant.note == STEP_NOTE else f"{own['found'] / own['planted']:.0%}",
            "Suspect or noted": f"{own['named'] / own['planted']:.0%}",
            "Good readings made suspect": own["others"],
        }
        for label, plant in PLANTS.items()
    ]
    results.save(__file__, rows)


if __name__ == "__main__":
    main()
