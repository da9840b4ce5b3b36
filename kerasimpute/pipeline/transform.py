"""From readings to what a model is given, and from any estimate back to a valid fill."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from kerasimpute.columns.rises import differences
from kerasimpute.columns.scales import rescaling
from kerasimpute.columns.series import Gaps
from kerasimpute.core.profile import Profile
from kerasimpute.pipeline import adjustments, means, priors, twins
from kerasimpute.pipeline.counting import counting
from kerasimpute.pipeline.intervals import interval
from kerasimpute.pipeline.model_columns import SHORT_GAP, Columns
from kerasimpute.pipeline.window_gaps import Postprocessed, WindowGaps
from kerasimpute.pipeline.windows import Window

__all__ = ["Postprocessed", "Transform", "encode"]


def encode(values: np.ndarray, profiles: Sequence[Profile]) -> tuple[np.ndarray, ...]:
    """`values[batch, time, column]` as a model takes them, and each series' gain and offset."""
    gain, offset = np.ones(values.shape[::2]), np.zeros(values.shape[::2])
    changed = [at for at, profile in enumerate(profiles) if profile.differenced or profile.scaled]
    values = values.copy() if changed else values
    for at in changed:
        if profiles[at].differenced:
            values[..., at] = differences(values[..., at])
        if profiles[at].scaled:
            gain[:, at], offset[:, at] = rescaling(values[..., at], profiles[at])
            values[..., at] = values[..., at] * gain[:, at, None] + offset[:, at, None]
    if (unknown := np.isnan(gain)).any():  # a column that a series lacks is in scale with the rest
        known = ~unknown & [profile.scaled for profile in profiles]
        usual = np.exp(np.log(gain).sum(axis=1, where=known) / known.sum(axis=1).clip(1))
        gain = np.where(unknown, usual[:, None], gain)
    return values, gain.ravel(), offset.ravel()


class Transform(WindowGaps):
    """One window on its way through a model.

    Attributes:
        inputs: What the model is given, and `gain` how much each series was enlarged for it.
    """

    def __init__(
        self,
        columns: Columns,
        window: Window,
        readings: np.ndarray,
        clock: np.ndarray | None,
        faults: np.ndarray | None = None,
        clean: bool = False,
    ) -> None:
        super().__init__(columns, window, readings, clock, faults, clean)
        values = self.by_column.values
        if len(values) == 1:
            values = self.window.seeded(values[0], columns.turns, columns.looks_ahead)[None]
        self.inputs, self.gain, self._offset = encode(values, columns.profiles)
        # A model cannot know what a move means in a column that was constant in training.
        if (constant := ~np.isnan(columns.constants)).any():
            self.inputs = np.where(
                constant & ~np.isnan(self.inputs), columns.constants, self.inputs
            )

    def postprocess(self, estimates: np.ndarray, spreads: np.ndarray) -> Postprocessed:
        """Valid fills for `gaps`, from any estimates of `inputs` and their spreads.

        A later step overrules an earlier one.
        """
        gaps = self.gaps
        is_long = (gaps.length > SHORT_GAP).astype(int)
        fallback = self.columns.fallback[is_long, gaps.column]
        widening = self.columns.widening[is_long, gaps.column]

        by_model = ~fallback & self.columns.learnt
        decoded = self._decode(estimates, spreads, gaps.row, gaps)
        output = Postprocessed.unadjusted(*decoded, by_model)
        adjustments.fall_back(self, output, fallback)
        output.spread[:] *= widening
        adjustments.clip_to_range(self, output, self.gain)
        adjustments.snap_states(self, output)
        output.estimates[:] = output.fills

        priors.keep_above_floor(self, output)
        priors.hold_constant_runs(self, output)
        adjustments.hold_stuck_runs(self, output)
        self._accumulate_counters(output, estimates, spreads, fallback, widening)
        priors.cap_twilight(self, output)
        priors.set_idle_values(self, output)
        means.shift_to_means(self, output)
        twins.follow_twins(self, output)
        adjustments.clip_to_bounds(self, output)
        adjustments.report_fallback(self, output, fallback)
        return output

    def interval(self, output: Postprocessed, factor: float) -> tuple[np.ndarray, np.ndarray]:
        return interval(self, output, factor)

    def _accumulate_counters(
        self,
        output: Postprocessed,
        estimates: np.ndarray,
        spreads: np.ndarray,
        fallback: np.ndarray,
        widening: np.ndarray,
    ) -> None:
        for at, _, cells, gaps in self.each(self.columns.counters):
            rows = np.minimum([gaps.row, gaps.row + 1], self.by_column.length - 1)
            increments = self._decode(estimates, spreads, rows, gaps)
            totals = counting(self, at, gaps, rows, increments, fallback[cells])
            output.countings.append((cells, totals))
            output.fills[cells], spread, output.least[cells], output.most[cells] = totals(None)
            output.spread[cells] = spread * widening[cells]

    def _decode(
        self, estimates: np.ndarray, spreads: np.ndarray, rows: np.ndarray, gaps: Gaps
    ) -> tuple[np.ndarray, np.ndarray]:
        """The estimates and spreads in these rows of the gaps' series, in the readings' units."""
        cells, gain = (gaps.batch, rows, gaps.column), self.gain[gaps.series]
        return (estimates[cells] - self._offset[gaps.series]) / gain, spreads[cells] / gain
