"""Conditional simulation: the errors that a vector autoregression allows, given the readings.

The smoother is linear, so its errors depend only on which cells are known. They are what it gives
for readings of 0 when it is handed noise.
"""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from kerasimpute.columns.scales import moments
from kerasimpute.core.panel import Panel
from kerasimpute.core.parallel import CELLS_AT_ONCE
from kerasimpute.core.profile import Kind
from kerasimpute.core.sampling import sample_panel
from kerasimpute.draws.error_sizes import Usual
from kerasimpute.draws.innovations import SharedErrors, innovations
from kerasimpute.pipeline.filler import Filler
from kerasimpute.pipeline.transform import Transform, encode
from kerasimpute.pipeline.windows import window_rows
from kerasimpute.pretrained.fits.blocks import cut_into_blocks
from kerasimpute.pretrained.fits.seasons import place_span
from kerasimpute.pretrained.fits.table_fit import fit_autoregression
from kerasimpute.pretrained.graphs import SMOOTHER, session, solve
from kerasimpute.statistics.autoregression import FIRST_ROWS, smoother_weights
from kerasimpute.statistics.scaling import fit_scaling, standardise

SAMPLE_CELLS = 60_000  # about one window, so the fit costs little beside the simulation
FEWEST_ROWS = 2000  # in that sample however wide it is, as the regressions need rows
ENSEMBLE_DRAWS = 25  # are mixed from one ensemble, so that a few draws need only a few solves
ENSEMBLE_CELLS = 750_000  # members times cells, which take about a sixth of a second
# Each takes a tenth of a fill's time. With fewer, an interval of 100 draws would vary with the seed
# by over a seventh of its width.
FEWEST_MEMBERS = 6
LEAST_GAPPY = 0.05  # of the rows count as near a gap, in case the sample has missed the gaps
# The solver stops at a tolerance that suits fills. It is in units of the noise, so dividing the
# noise loosens it. A gap is solved that much more loosely for each so many rows, as an error of its
# own size hides what is left; and a series with fewer empty cells more finely, or it could pass
# before the first step.
LOOSE_ROWS, LOOSEST, FEW_CELLS = 64, 16, 100
NUGGET = 0.2  # of a smooth channel's steps; it makes them only 4% larger


class Ensemble(NamedTuple):
    """Simulated `[cell, member]` errors, each cell's of unit variance.

    Attributes:
        quick: As they were simulated, and `deviation` their size in the readings' units.
        slow: The same, averaged over about the length of the gap.
    """

    quick: np.ndarray
    slow: np.ndarray
    deviation: np.ndarray


class Simulator:
    """An autoregression that is fitted to a sample of the panel, as the default's is."""

    def __init__(
        self, panel: Panel, filler: Filler, seed: int, shared: SharedErrors | None
    ) -> None:
        self._seed, self._shared = seed, shared
        self._profiles = [
            replace(one, differenced=one.differenced or one.kind == Kind.COUNTER)
            for one in filler.columns.profiles
        ]
        sample = sample_panel(panel, max(SAMPLE_CELLS, FEWEST_ROWS * len(panel.columns)))
        clock = None if sample.clock is None else sample.clock[:]
        blocks = cut_into_blocks(sample.valid()[:, filler.places], clock, sample.edges)
        values = encode(blocks.values, self._profiles)[0]
        self.usual = Usual.of(values, filler.columns)
        # A window sees twice this far into a gap beyond its edge.
        self._reach = window_rows(filler.metadata) // 4
        self._scaling = fit_scaling(values[blocks.inside], [one.limits for one in self._profiles])
        names = filler.metadata.columns
        self._channels = [*names, *(names[at] for at in self._scaling.angles)]

        rng = np.random.default_rng(0)
        blocks = blocks._replace(values=_roughened(standardise(values, self._scaling), rng))
        span = place_span(np.diff(panel.edges), clock is not None)
        session(SMOOTHER)  # or each thread would open one
        model = fit_autoregression(blocks, span, solve, rng).model
        kernel, bias = model.weights()
        self._weights = smoother_weights(model.structure, kernel, 0 * bias, drift_share=0.0)
        self._longest_lag = max(model.structure.lags)

        near = self._near_gaps(np.isnan(values) & blocks.inside[..., None])
        cells = max(len(near) / values.shape[1], LEAST_GAPPY) * len(panel.values) * len(names)
        self.members = int(np.clip(ENSEMBLE_CELLS / cells, FEWEST_MEMBERS, ENSEMBLE_DRAWS))

    def ensemble(self, transform: Transform, starts: list[int], number: int) -> Ensemble:
        """The ensemble of that `number`, for a window of the series that begin at `starts`."""
        gaps, lengths = transform.gaps, transform.lengths()
        empty = np.isnan(encode(transform.by_column.values, self._profiles)[0])
        rows = self._near_gaps(empty)
        known = ~np.concatenate([empty, empty[..., self._scaling.angles]], axis=2)[:, rows]
        in_panel = np.array(starts)[:, None] + transform.window.seen.start + rows
        key, order = (self._seed, number), self._weights.places
        fields = innovations(key, in_panel, self.members, self._channels, order, self._shared)

        looseness = np.ones(len(known))
        np.maximum.at(looseness, gaps.batch, np.minimum(lengths / LOOSE_ROWS, LOOSEST))
        looseness *= empty.sum(axis=(1, 2)).clip(1, FEW_CELLS) / FEW_CELLS
        place = np.searchsorted(rows, gaps.row)
        reach = np.minimum(lengths // 2, self._reach)
        back = np.minimum(reach, gaps.row - gaps.before_row.clip(-1) - 1).astype(int)
        ahead = np.minimum(reach + 1, gaps.after_row.clip(0, empty.shape[1]) - gaps.row).astype(int)
        errors, sums = [], []
        step = max(CELLS_AT_ONCE // known.size, 1)
        for noise in np.split(fields, range(step, self.members, step)):
            solved = self._solve(known, noise, looseness.astype("float32")[:, None, None])
            totals = np.pad(solved.cumsum(axis=2), [(0, 0), (0, 0), (1, 0), (0, 0)])
            errors.append(solved[:, gaps.batch, place, gaps.column])
            sums.append(totals[:, gaps.batch, place + ahead, gaps.column])
            sums[-1] -= totals[:, gaps.batch, place - back, gaps.column]
        unit = self._scaling.scale[gaps.column] / transform.gain[gaps.series]
        quick, slow = np.vstack(errors).T, np.vstack(sums).T
        size = _root_mean_square(quick)
        return Ensemble(quick / size, slow / _root_mean_square(slow), size[:, 0] * unit)

    def _solve(self, known: np.ndarray, noise: np.ndarray, looseness: np.ndarray) -> np.ndarray:
        known = np.tile(known.astype("float32"), (len(noise), 1, 1))
        zeros, scaled = np.zeros_like(known), (noise / looseness).reshape(known.shape)
        solved = solve(self._weights, line=zeros, known=known, noise=scaled, start=zeros)
        return solved.reshape(noise.shape) * looseness

    def _near_gaps(self, empty: np.ndarray) -> np.ndarray:
        """The rows whose equations have an `empty` cell. The others can be left out exactly."""
        rows = np.arange(empty.shape[1])
        latest = np.maximum.accumulate(np.where(empty.any(axis=(0, 2)), rows, -np.inf))
        return rows[(rows - latest <= self._longest_lag) | (rows < FIRST_ROWS)]


def _root_mean_square(members: np.ndarray) -> np.ndarray:
    return np.sqrt(np.mean(members**2, axis=1, keepdims=True)).clip(1e-30)


def _roughened(channels: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """With a little white noise in the channels whose steps change more slowly than they do.

    The solver cannot converge for one that is smoother still, and its errors would be too smooth.
    """
    steps, bends = (
        moments(np.diff(channels, order, axis=1).reshape(-1, channels.shape[2]).T)[2]
        for order in (1, 2)
    )
    nugget = (NUGGET * (steps - bends).clip(0)).astype("float32")
    return channels + nugget * rng.standard_normal(channels.shape, "float32")
