"""Draws the gaps of a panel, a window at a time."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace
from numbers import Integral
from statistics import NormalDist
from threading import Lock
from typing import NamedTuple

import numpy as np

from kerasimpute.core.metadata import COVERAGE
from kerasimpute.core.panel import Fills, Panel
from kerasimpute.core.rows import SpooledRows, put, take, with_width
from kerasimpute.draws.error_sizes import error_sizes
from kerasimpute.draws.innovations import SharedErrors
from kerasimpute.draws.simulation import ENSEMBLE_DRAWS, Simulator
from kerasimpute.draws.variation import Variation
from kerasimpute.errors import DataError, Setting
from kerasimpute.pipeline.batches import Watch
from kerasimpute.pipeline.filler import Estimate, Filler
from kerasimpute.pipeline.windows import Batch

MOST_DRAWS = 1000  # each may be a whole file, and more would not sharpen an interval
VALUES_AT_ONCE = 1_000_000  # cells times draws, which bounds a window's memory


class Drawn(NamedTuple):
    """A window's filled cells: their `rows` and `columns` in the panel, their `fills`, and
    `draws[cell, draw]`, a few at a time.
    """

    rows: np.ndarray
    columns: np.ndarray
    fills: np.ndarray
    draws: Iterator[np.ndarray]


def check_draws(count: int, name: str = "draws", fewest: int = 1) -> None:
    if not (isinstance(count, Integral) and fewest <= count <= MOST_DRAWS):
        raise DataError(
            Setting(name), f" must be a whole number from {fewest} to {MOST_DRAWS}, not {count}"
        )


def drawing(
    panel: Panel,
    filler: Filler,
    count: int,
    seed: int,
    use: Callable[[Drawn], None],
    shared: SharedErrors | None = None,
) -> Watch:
    """A watcher for `fill_windows`, which hands each window's draws to `use`, on any thread."""
    simulator = Simulator(panel, filler, seed, shared)
    places = np.arange(len(panel.columns))[filler.places]
    rng = np.random.default_rng(seed)
    weights = np.vstack([_combinations(simulator.members, rng) for _ in ("quick", "slow")])
    factor = filler.metadata.interval_factor(COVERAGE) / NormalDist().inv_cdf((1 + COVERAGE) / 2)

    def draw(batch: Batch, estimate: Estimate) -> None:
        (window, starts), (transform, output, wanted, fills, constraints) = batch, estimate
        gaps = transform.gaps
        rows = np.array(starts)[gaps.batch] + gaps.row + window.seen.start
        step = max(VALUES_AT_ONCE // len(rows), 10)

        def draws() -> Iterator[np.ndarray]:
            for number, done in enumerate(range(0, count, ENSEMBLE_DRAWS)):
                ensemble = simulator.ensemble(transform, starts, number)
                sizes = error_sizes(transform, output, factor, ensemble.deviation, simulator.usual)
                variation = Variation(transform, output, ensemble, sizes)
                for at in range(0, min(count - done, ENSEMBLE_DRAWS), step):
                    varied = variation.draws(weights[:, at : at + step])[:, : count - done - at]
                    yield (constraints.kept(varied) if constraints else varied)[wanted]

        use(Drawn(rows[wanted], places[gaps.column[wanted]], fills[wanted], draws()))

    return draw


def _combinations(members: int, rng: np.random.Generator) -> np.ndarray:
    """`[member, draw]` weights of unit norm, orthogonal as far as there is room.

    Such a mix of simulated errors is one too, and costs far less than solving for another.
    """
    normal = rng.standard_normal((-(-ENSEMBLE_DRAWS // members), members, members))
    left, _, right = np.linalg.svd(normal)
    return np.hstack([*left @ right], dtype="float32")[:, :ENSEMBLE_DRAWS]


class DrawStore:
    """Keeps each window's draws, on disk once they are large."""

    def __init__(self) -> None:
        self._spool, self._lock = SpooledRows(None), Lock()
        self._windows: list[tuple[int, int]] = []  # where each starts, and its number of cells

    def add(self, drawn: Drawn) -> None:
        parts = [drawn.rows, drawn.columns, *(part.T.ravel() for part in drawn.draws)]
        with self._lock:
            self._windows.append((len(self._spool), len(drawn.rows)))
            for part in parts:
                self._spool.append(part)

    def draws(self, fills: Fills, count: int) -> Iterator[Fills]:
        """`fills` with each draw in turn in its gaps. Each is overwritten by the next."""
        values = with_width(fills.values, fills.values[:0].shape[1])
        for draw in range(count):
            for start, size in self._windows:
                rows, columns = self._spool[start : start + 2 * size].astype(int).reshape(2, -1)
                touched, rows = np.unique(rows, return_inverse=True)
                part, first = take(values, touched), start + (2 + draw) * size
                part[rows, columns] = self._spool[first : first + size]
                put(values, touched, part)
            yield replace(fills, values=values, lower=None, upper=None)
