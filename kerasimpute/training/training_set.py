"""Standardised training data, split into rows to learn from and rows held out."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from kerasimpute.backtest.masks.training import training_mask
from kerasimpute.backtest.residuals import Residuals, residuals

HELD_OUT_SHARE = 0.12  # of the rows: enough to calibrate on, and little missed in training
FEWEST_ROWS_TO_SPLIT = 30  # of fewer, the held-out share would be three rows or less
SHORTEST_BLOCK = 48  # rows; a held-out block must have room for a long gap
MOST_BLOCKS = 8  # spread over the seasons; each more cuts the rows to learn from again
LONGEST_BLOCK = 512  # a longer one is cut up, so that a sample of blocks has a bounded size
LONGEST_TILE = 2048  # rows; long beside the smoother's lags, so few rows are lost at the cuts
FEWEST_ROWS_TO_TILE = 2048  # however wide the table, as a regression needs rows
CONTEXT_ROWS = 96  # shown around a held-out block, as a real gap has readings around it
MOST_MASKS = 24  # of each held-out block; by then every reading has been hidden several times
LONGEST_SPAN = 256  # within the margin of a window, so the cut of a long series is not its start

# From a `[batch, time, column]` mask of the table's own gaps elsewhere, to the cells to hide.
Masker = Callable[[np.ndarray, np.random.Generator], np.ndarray]


class Windows(NamedTuple):
    """`[batch, time, channel]` arrays, 0 where nothing is known, and the `[batch, time]` clock.

    `known` includes the `hidden` cells, which are masked from the model and scored.
    """

    values: np.ndarray
    known: np.ndarray
    hidden: np.ndarray
    clock: np.ndarray

    @property
    def shown(self) -> np.ndarray:
        """A mask of the cells that the model is given."""
        return self.known > self.hidden

    def residuals(self, fills: np.ndarray, scale: np.ndarray, baseline: np.ndarray) -> Residuals:
        """Those of the hidden cells, by channel."""
        return residuals(
            self.values, self.shown, fills, scale, scored=self.hidden > 0, baseline=baseline
        )


class TrainingSet:
    """All series end to end, as `[row, channel]` arrays.

    Whole blocks of rows are held out, not scattered cells. A model has then never seen the
    hours around a held-out cell, just as it has not in the next file that it fills.

    Attributes:
        training: The first row and the end of each stretch to learn from.
        held_out: The same for each held-out block.
        is_split: False if the table is too small to split, so that `held_out` is learnt from too.
    """

    def __init__(
        self,
        values: np.ndarray,
        known: np.ndarray,
        clock: np.ndarray,
        lengths: Sequence[int],
        angles: Sequence[int],
    ) -> None:
        self.values, self.known, self.clock = values, known, clock
        self.edges = np.cumsum([0, *lengths])
        self.columns = values.shape[1] - len(angles)
        self._column_of_channel = np.array([*range(self.columns), *angles])
        held = self._held_out_rows()
        self.is_split = bool(known[held].any() and known[~held].any())
        self.held_out = self._stretches(held | (not self.is_split), LONGEST_BLOCK)
        self.training = self._stretches(~held | (not self.is_split), len(values))

    @property
    def longest(self) -> int:
        return int(np.diff(self.training).max())

    @property
    def span(self) -> int:
        """The longest series' length, if there are many short ones and no clock; otherwise 0."""
        longest = int(np.diff(self.edges).max())
        fits = longest <= LONGEST_SPAN and self._has_many_series() and np.isnan(self.clock).all()
        return longest if fits else 0

    def sample(
        self, count: int, rows: int, rng: np.random.Generator, stretches: np.ndarray | None = None
    ) -> Windows:
        """Random windows, by default of the rows to learn from, with fresh cells masked."""
        return self.windows(*self.places(count, rows, rng, stretches), rows, rng)

    def places(
        self, count: int, rows: int, rng: np.random.Generator, stretches: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """The first row of each of `count` random windows, and the end of its stretch."""
        stretches = self.training if stretches is None else stretches
        stretch_rows = np.diff(stretches)[:, 0]
        first, end = stretches[
            rng.choice(len(stretch_rows), count, p=stretch_rows / stretch_rows.sum())
        ].T
        # Starts overhang the stretch and are pushed back in, so that its ends are seen as often.
        starts = rng.integers(first - rows // 2, np.maximum(end - rows // 2, first + 1))
        return np.maximum(np.minimum(starts, end - rows), first), end

    def tiles(self, cells: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """The first rows and lengths of windows that cover the rows to learn from once.

        Past `cells` cells, a random share of them.
        """
        stretch_rows = np.diff(self.training)[:, 0]
        most_rows = max(cells // self.values.shape[1], FEWEST_ROWS_TO_TILE)
        # One long series among many short ones must not make every window long.
        rows = int(min(2 * stretch_rows.mean(), LONGEST_TILE, most_rows // 4))
        tiles = [
            tile
            for (first, end), size in zip(self.training, stretch_rows, strict=True)
            for tile in np.array_split(np.arange(first, end), -(-size // rows))
        ]
        starts, lengths = np.array([(tile[0], len(tile)) for tile in tiles]).T
        order = rng.permutation(len(tiles))
        kept = np.sort(order[np.cumsum(lengths[order]) <= most_rows])
        return starts[kept], lengths[kept]

    def sample_held_out(
        self, cells: int, rng: np.random.Generator, mask: Masker = training_mask
    ) -> Windows:
        """About `cells` cells of held-out blocks and their context. Only the blocks score."""
        first, end = self.held_out.T
        series = np.searchsorted(self.edges, first, side="right")
        starts = np.maximum(first - CONTEXT_ROWS, self.edges[series - 1])
        stops = np.minimum(end + CONTEXT_ROWS, self.edges[series])
        rows = int((stops - starts).max())
        count = min(max(1, cells // (rows * self.values.shape[1])), MOST_MASKS * len(first))
        chosen = np.resize(rng.permutation(len(first)), count)
        stops = self.edges[series][chosen]
        starts = np.maximum(
            np.minimum(starts[chosen], stops - rows), self.edges[series - 1][chosen]
        )
        values, known, hidden, clock = self.windows(starts, stops, rows, rng, mask)
        at = starts[:, None] + np.arange(rows)
        inside = ((at >= first[chosen, None]) & (at < end[chosen, None]))[..., None]
        known = known * (1 - hidden * ~inside)
        return Windows(values * known, known, hidden * inside, clock)

    def windows(
        self,
        starts: np.ndarray,
        stops: np.ndarray,
        rows: int,
        rng: np.random.Generator,
        mask: Masker = training_mask,
    ) -> Windows:
        """`rows` rows from each start. Those at or past its stop are unknown."""
        at = starts[:, None] + np.arange(rows)
        inside = at < stops[:, None]
        at = np.minimum(at, stops[:, None] - 1)
        known = self.known[at] & inside[..., None]
        elsewhere = rng.integers(len(self.known), size=(len(starts), 1)) + np.arange(rows)
        borrowed = ~self.known[elsewhere % len(self.known), : self.columns]
        hidden = known & mask(borrowed, rng)[..., self._column_of_channel]
        if not hidden.any():  # in a tiny table; a loss needs at least one cell
            hidden.flat[np.argmax(known)] = known.any()
        masks = known.astype("float32"), hidden.astype("float32")
        return Windows(self.values[at] * known, *masks, self.clock[at])

    def _held_out_rows(self) -> np.ndarray:
        """Evenly spaced blocks that end with the last rows; whole series if there are many."""
        rows, lengths = len(self.values), np.diff(self.edges)
        if rows < FEWEST_ROWS_TO_SPLIT:
            return np.zeros(rows, bool)
        if self._has_many_series():
            return np.repeat(
                np.arange(len(lengths)) * HELD_OUT_SHARE % 1 >= 1 - HELD_OUT_SHARE, lengths
            )
        blocks = np.clip(int(rows * HELD_OUT_SHARE / SHORTEST_BLOCK), 1, MOST_BLOCKS)
        return np.arange(rows) * blocks % rows >= rows * (1 - HELD_OUT_SHARE)

    def _has_many_series(self) -> bool:
        return np.diff(self.edges).max() <= len(self.values) * HELD_OUT_SHARE / 3

    def _stretches(self, chosen: np.ndarray, longest: int) -> np.ndarray:
        cuts = np.union1d(self.edges, np.flatnonzero(np.diff(chosen)) + 1)
        return np.array(
            [
                (start, min(start + longest, end))
                for first, end in pairwise(cuts)
                if chosen[first]
                for start in range(first, end, longest)
            ]
        )
