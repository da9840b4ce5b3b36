"""Draws the gaps of a panel, a window at a time."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace
from numbers import Integral
from threading import Lock
from typing import NamedTuple

import numpy as np

from kerasimpute.core.limits import shortest_way
from kerasimpute.core.panel import Fills, Panel
from kerasimpute.core.rows import SpooledRows, put, take, with_width
from kerasimpute.core.sampling import sample_panel
from kerasimpute.draws.noise import SLOW_ROWS, SPACINGS, Noise, SharedErrors
from kerasimpute.draws.spectrum import long_gap, measure_spectrum
from kerasimpute.draws.variation import Variation
from kerasimpute.errors import DataError, Setting
from kerasimpute.pipeline.batches import Watch
from kerasimpute.pipeline.filler import Estimate, Filler
from kerasimpute.pipeline.model_columns import Columns
from kerasimpute.pipeline.windows import Batch

MOST_DRAWS = 1000  # each may be a whole file, and more would not sharpen an interval
VALUES_AT_ONCE = 1_000_000  # cells times draws, which bounds a window's memory
FEWEST_DAYS = 20  # to correlate the columns' changes from day to day
CORRELATED_ROWS = 5000  # give a correlation to within about 0.015
PRIOR_PAIRS = 5  # shrinks a correlation of few pairs of readings towards 0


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
    sample = sample_panel(panel)
    spectrum, bursts = measure_spectrum(
        panel, filler, int(min(long_gap(sample), filler.longest_gap))
    )
    noise = _noise(sample, filler, count, seed)
    places = np.arange(len(panel.columns))[filler.places]

    def draw(batch: Batch, estimate: Estimate) -> None:
        (window, starts), (transform, output, wanted, fills, constraints) = batch, estimate
        gaps = transform.gaps
        first, rows = np.array(starts)[gaps.batch], gaps.row + window.seen.start
        # A gap with one open end errs like the first half of one twice as long.
        lengths = transform.lengths() * (1 + np.isinf(gaps.length))
        variances, size = _shares(spectrum.at(lengths, gaps.column))
        of_bursts, deviation = _shares(bursts.at(lengths, gaps.column))
        means = bursts.means_at(lengths, gaps.column)
        variation = Variation(transform, output, size, np.vstack([deviation, means]))
        variances = variation.latent_shares(variances)
        wet, step = variation.wet, max(VALUES_AT_ONCE // len(rows), 10)

        times, shares = _shared_at(shared, filler.metadata.columns, first + rows, gaps.column)

        def noise_in(
            cells: np.ndarray | slice, variances: np.ndarray, stream: int, some: slice
        ) -> np.ndarray:
            own, common = noise.split(variances[cells], shares[cells])
            series, columns = first[cells], gaps.column[cells]
            # Each series and stream has a key of its own, and the common noise has the last ones.
            drawn = noise.at(~series if stream else series, rows[cells], columns, own, some)
            if common.any():
                everyone = np.full(len(series), len(panel.values) + stream)
                drawn += noise.at(everyone, times[cells], columns, common, some)
            return drawn

        def draws() -> Iterator[np.ndarray]:
            for some in (slice(at, at + step) for at in range(0, count, step)):
                varied = variation.draws(
                    noise_in(slice(None), variances, 0, some), noise_in(wet, of_bursts, 1, some)
                )
                yield (constraints.kept(varied) if constraints else varied)[wanted]

        use(Drawn((first + rows)[wanted], places[gaps.column[wanted]], fills[wanted], draws()))

    return draw


def _noise(sample: Panel, filler: Filler, count: int, seed: int) -> Noise:
    """Noise that is correlated between columns as their changes are, row to row and day to day."""
    day, values = filler.columns.day, sample.values[:][:, filler.places]
    lag = day if 1 < day <= len(values) / FEWEST_DAYS else SLOW_ROWS
    mixings = [_mixing(values, sample.edges, filler.columns, rows) for rows in (1, lag)]
    return Noise(np.array(mixings), int(np.searchsorted(SPACINGS, lag / 8)), count, seed)


def _shared_at(
    shared: SharedErrors | None, names: tuple[str, ...], rows: np.ndarray, columns: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each cell's place on the common clock, and `[cell, fast or slow]` shares of common noise."""
    shares = np.zeros((len(rows), 2))
    if shared is None:
        return rows, shares
    by_row = take(shared.shares, rows).reshape(len(rows), -1, 2)
    for at, name in enumerate(shared.columns):
        own = columns == names.index(name)
        shares[own] = np.nan_to_num(by_row[own, at])
    return take(shared.times, rows).astype(int), shares


def _shares(variances: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each scale's share of a cell's variance, and the cell's standard deviation."""
    total = variances.sum(axis=1)
    return variances / total.clip(1e-300)[:, None], np.sqrt(total)


def _mixing(values: np.ndarray, edges: np.ndarray, columns: Columns, lag: int) -> np.ndarray:
    """A square root of the correlation between the columns' changes over `lag` rows."""
    rows = np.unique(np.linspace(0, len(values) - 1, CORRELATED_ROWS).astype(int))
    rows = rows[rows + lag < edges[np.searchsorted(edges, rows, "right")]]
    changes = values[rows + lag] - values[rows]
    changes = shortest_way(changes, columns.turns)
    known = ~np.isnan(changes)
    changes = np.where(known, changes, 0)
    if len(rows):  # one spike must not decide the correlation
        most = np.quantile(np.abs(changes), 0.98, axis=0)
        changes = changes.clip(-most, most)
    changes = (changes - changes.sum(axis=0) / known.sum(axis=0).clip(1)) * known
    squares = (changes**2).T @ known
    correlation = changes.T @ changes / np.sqrt(squares * squares.T).clip(1e-300)
    pairs = known.T.astype(float) @ known
    correlation *= pairs / (pairs + PRIOR_PAIRS)
    np.fill_diagonal(correlation, 1)
    eigenvalues, axes = np.linalg.eigh(correlation)
    root = axes * np.sqrt(eigenvalues.clip(1e-6)) @ axes.T
    return root / np.linalg.norm(root, axis=1, keepdims=True)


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
