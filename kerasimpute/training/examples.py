"""Hidden cells with their surroundings, worked out once and then dealt into batches."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

PER_ROW = ("rows", "clock")
WITHOUT_CLOCK = 0.1  # the share of windows that teach the model to do without one


class Examples:
    """`Surroundings` of many equally long windows, with the true value of each hidden cell."""

    def __init__(self, parts: Sequence[dict[str, np.ndarray]]) -> None:
        self.length = parts[0]["rows"].shape[1]
        first_rows = np.cumsum([0, *(len(part["rows"]) * self.length for part in parts)])
        for part, first_row in zip(parts, first_rows, strict=False):
            part["at"] = part["at"] + np.int32(first_row)
        names = list(parts[0])
        self.fields = {name: np.concatenate([part.pop(name) for part in parts]) for name in names}
        self.row = np.ascontiguousarray(self.fields["at"][:, 0])
        self.cells_per_row = len(self.row) / first_rows[-1]

    def everything(self) -> dict[str, np.ndarray]:
        """All the examples as one item of a batch."""
        return {name: _widen(field)[None] for name, field in self.fields.items()}

    def batch(
        self, windows: int, rows: int, cells: int, rng: np.random.Generator
    ) -> dict[str, np.ndarray]:
        """`cells` hidden cells from random stretches of `rows` rows, as one item of a batch."""
        # Centring each stretch on a hidden cell means that none is empty.
        centres = self.row[rng.integers(len(self.row), size=windows)]
        window, starts = np.divmod(centres, self.length)
        starts = (starts - rng.integers(rows, size=windows)).clip(0, self.length - rows)
        first_rows = window * self.length + starts
        firsts, ends = np.searchsorted(self.row, np.int32([first_rows, first_rows + rows]))
        totals = np.cumsum(ends - firsts)
        picks = ((rng.random() + np.arange(cells)) * (totals[-1] / cells)).astype(int)
        owner = np.searchsorted(totals, picks, side="right")
        chosen = ends[owner] - (totals[owner] - picks)
        spans = window[:, None], starts[:, None] + np.arange(rows)
        batch = {
            name: _widen(field[spans] if name in PER_ROW else field[chosen])
            for name, field in self.fields.items()
        }
        within = (batch["at"] - first_rows[owner, None]).clip(0, rows - 1)
        batch["at"] = (within + owner[:, None] * rows).astype("int32")
        batch["clock"] *= rng.random((windows, 1, 1)) > WITHOUT_CLOCK
        return {name: field[None] for name, field in batch.items()}


def _widen(field: np.ndarray) -> np.ndarray:
    return field.astype("float32") if field.dtype == "float16" else field
