"""Masked cells with their gap features, worked out once and then dealt into batches."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from kerasimpute.core.parallel import CELLS_AT_ONCE
from kerasimpute.models.bridge.autoregression import FittedSmoother, fold_of
from kerasimpute.training.compiled import Batch, Batches
from kerasimpute.training.training_set import TrainingSet, Windows

MOST_CELLS = 1_600_000  # in all the windows, at an effort of 1; their features stay in memory
MOST_COPIES = 60  # of a small table, each with other masks; more would teach little
LONGEST_WINDOW = 512  # rows: twice the context that a fill takes on one side
USUALLY_KNOWN = 0.5  # a table with a smaller share of readings gets up to twice the cells
CELLS_A_STEP = 1536  # masked cells in each batch: a fixed number, so the step is traced once
PER_ROW = ("rows", "readings", "clock")  # the other fields have an entry for each masked cell
WITHOUT_CLOCK = 0.1  # the share of windows that teach the model to do without one


def out_of_fold_windows(
    data: TrainingSet, linear: FittedSmoother, effort: float, rng: np.random.Generator
) -> Iterator[tuple[list[np.ndarray], Iterator[Windows]]]:
    """Each fold's batches of windows, with the weights of a smoother fitted on the other folds."""
    channels = data.values.shape[1]
    # Only readings can be masked, so a sparse table needs more cells to give as many examples.
    sparsity = np.clip(USUALLY_KNOWN / (data.known.mean() + 1e-9), 1, 2)
    cells = min(MOST_CELLS * sparsity, MOST_COPIES * data.values.size) * min(effort, 4)
    rows = min(data.longest, int(np.clip(cells // (24 * channels), 64, LONGEST_WINDOW)))
    rows = data.span or rows
    starts, stops = data.places(max(8, int(cells // (rows * channels))), rows, rng)
    folds = fold_of((starts + np.minimum(starts + rows, stops)) // 2, data)
    size = max(1, CELLS_AT_ONCE // (rows * channels))
    for fold, weights in enumerate(linear.without_fold):
        chosen = np.flatnonzero(folds == fold)
        batches = (chosen[first : first + size] for first in range(0, len(chosen), size))
        yield weights, (data.windows(starts[some], stops[some], rows, rng) for some in batches)


class MaskedWindows:
    """`BridgeFeatures` of many equally long windows, with the true value of each masked cell."""

    def __init__(self, parts: Sequence[Batch]) -> None:
        self.length = parts[0]["rows"].shape[1]
        first_rows = np.cumsum([0, *(len(part["rows"]) * self.length for part in parts)])
        for part, first_row in zip(parts, first_rows, strict=False):
            part["at"] = part["at"] + np.int32(first_row)
        names = list(parts[0])
        self.fields = {name: np.concatenate([part.pop(name) for part in parts]) for name in names}
        self.row = np.ascontiguousarray(self.fields["at"][:, 0])
        self.cells_per_row = len(self.row) / first_rows[-1]

    def everything(self) -> Batch:
        """All the examples as one item of a batch."""
        return {name: field[None] for name, field in self.fields.items()}

    def batches(self, windows: int, rows: int, rng: np.random.Generator) -> Batches:
        """Endless batches of about `windows * rows` rows; fewer if the table is wide."""
        total = min(windows * rows, 2 * CELLS_A_STEP / self.cells_per_row)
        rows = min(rows, self.length)
        while True:
            yield self._batch(max(2, int(total // rows)), rows, CELLS_A_STEP, rng)

    def _batch(self, windows: int, rows: int, cells: int, rng: np.random.Generator) -> Batch:
        """`cells` masked cells from random stretches of `rows` rows, as one item of a batch."""
        # Centring each stretch on a masked cell means that none is empty.
        centres = self.row[rng.integers(len(self.row), size=windows)]
        window, starts = np.divmod(centres, self.length)
        starts = (starts - rng.integers(rows, size=windows)).clip(0, self.length - rows)
        first_rows = window * self.length + starts
        bounds = np.array([first_rows, first_rows + rows], self.row.dtype)
        firsts, ends = np.searchsorted(self.row, bounds)
        totals = np.cumsum(ends - firsts)
        picks = ((rng.random() + np.arange(cells)) * (totals[-1] / cells)).astype(int)
        owner = np.searchsorted(totals, picks, side="right")
        chosen = ends[owner] - (totals[owner] - picks)
        spans = window[:, None], starts[:, None] + np.arange(rows)
        batch = {
            name: field[spans] if name in PER_ROW else field.take(chosen, axis=0)
            for name, field in self.fields.items()
        }
        within = (batch["at"] - first_rows[owner, None]).clip(0, rows - 1)
        batch["at"] = (within + owner[:, None] * rows).astype("int32")
        batch["clock"] *= rng.random((windows, 1, 1)) > WITHOUT_CLOCK
        return {name: field[None] for name, field in batch.items()}
