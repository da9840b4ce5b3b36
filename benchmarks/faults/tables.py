"""The real tables that faults are sought in."""

from __future__ import annotations

import argparse
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from kerasimpute.core.panel import Panel

STEP_NOTE = "the level steps"
PARTING_NOTE = "sensors that agree"


def panels(description: str | None) -> Iterator[tuple[str, Panel]]:
    """Each table in the folders that the command line names, not yet judged."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("folders", nargs="+", type=Path, help="of tables, as .csv.gz")
    for folder in parser.parse_args().folders:
        for path in sorted(folder.glob("*.csv.gz")):
            table = pd.read_csv(path)
            keys = [name for name in ("series", "step", "time") if name in table]
            readings = table.drop(columns=keys)
            sizes = table.groupby("series", sort=False).size() if "series" in keys else [len(table)]
            edges = np.cumsum([0, *sizes])
            ids = list(range(len(sizes))) if "series" in keys else [None]
            yield path.name, Panel(tuple(readings), readings.to_numpy(float), edges, ids)


def notes(panel: Panel, opening: str) -> str:
    return "".join(str(note) for note in panel.notes if str(note).startswith(opening))
