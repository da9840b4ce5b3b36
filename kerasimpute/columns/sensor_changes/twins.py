"""Finds where one of two sensors that otherwise agree goes its own way."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from kerasimpute.columns.scales import MAD_TO_DEVIATION
from kerasimpute.columns.sensor_changes.comparison import (
    Comparison,
    block_medians,
    median,
)
from kerasimpute.columns.sensor_changes.level_steps import LevelStep
from kerasimpute.columns.series import quantile, runs_of

TWIN_R2 = 0.85  # within a part of the series; looser partners differ for real reasons
WITNESS_R2 = 0.7  # enough to tell which of two twins has left the other
PARTED_READINGS = 12  # a shorter difference is a cloud over one sensor, or a spike
BLOCK_ROWS = 8  # so short that a parting is most of one block
APART = 4  # deviations of the twins' difference: where a parting begins and ends
FAR_APART = 8  # the same, for its median
LEAST_SIZE = 0.5  # deviations of the column itself; a smaller error does the fills no harm
UNUSUAL_SIZE = 2  # times the largest lasting difference elsewhere
MOST_PARTINGS = 3  # more are the pair's habit
LONGEST_SHARE = 0.4  # of the readings; with more apart, it is unclear which stretch is the odd one
EXTREME_SHARE = 0.03  # of the twin's readings, at each end: in a smog or a jam, twins may well part
RESTING_SHARE = 0.5  # of a parting's readings at one value: a machine that is off, or is stuck


class Parting(NamedTuple):
    """The panel's `rows` in which a column is apart from its twin, and if it is at fault."""

    column: int
    twin: int
    rows: range
    is_to_blame: bool


def find_partings(comparison: Comparison, steps: Sequence[LevelStep]) -> Iterator[Parting]:
    """A twin whose level `steps` is left out: which of its levels is the right one is unknown."""
    stepped = np.isin(comparison.columns, [step.column for step in steps])
    twins = (comparison.r2[:, 0] >= TWIN_R2) & ~stepped & ~stepped[comparison.partners[:, 0]]
    if not len(columns := np.flatnonzero(twins)):
        return
    # Array operations screen all columns, and spare most of them a closer look.
    blocks = block_medians(comparison.residuals(columns), BLOCK_ROWS)
    blocks = np.abs(blocks - median(blocks, axis=1)[:, None])
    least = LEAST_SIZE * np.nanstd(comparison.table[columns], axis=1)
    least = np.maximum(least, FAR_APART * MAD_TO_DEVIATION * median(blocks, axis=1))
    for column in columns[(blocks > least[:, None]).any(axis=1)].tolist():
        yield from _Pair(comparison, column).partings()


class _Pair:
    """A column and its twin, in the rows where both are read."""

    def __init__(self, comparison: Comparison, column: int) -> None:
        self._comparison, self._column = comparison, column
        self._twin = comparison.partners[column, 0]
        residuals = comparison.residuals(column)
        self._shared = np.flatnonzero(~np.isnan(residuals))
        self._usual = quantile(residuals[self._shared], 0.5)
        self._differences = residuals[self._shared] - self._usual
        self._own = comparison.table[column, self._shared]
        # Twins that rest together half of the time, as at night, agree exactly then.
        moves = np.diff(self._own, prepend=np.nan) != 0
        self._noise = MAD_TO_DEVIATION * quantile(np.abs(self._differences[moves]), 0.5)
        self._least = max(FAR_APART * self._noise, LEAST_SIZE * self._own.std())
        self._apart = max(APART * self._noise, self._least / 4)

    def partings(self) -> Iterator[Parting]:
        stretches = self._stretches()
        together = np.ones(len(self._shared), bool)
        for stretch in stretches:
            together[stretch] = False
        if not 0 < len(stretches) <= MOST_PARTINGS or 1 - together.mean() > LONGEST_SHARE:
            return
        lasting = block_medians(np.abs(self._differences[together]), BLOCK_ROWS).max(initial=0)
        column, twin = self._comparison.columns[[self._column, self._twin]].tolist()
        theirs = self._comparison.table[self._twin, self._shared]
        low, high = np.quantile(theirs[together], [EXTREME_SHARE, 1 - EXTREME_SHARE])
        for stretch in stretches:
            if self._size(stretch) > UNUSUAL_SIZE * lasting and not self._rests(stretch):
                is_usual = low <= quantile(theirs[stretch], 0.5) <= high
                is_to_blame = bool(is_usual) and self._is_to_blame(stretch)
                yield Parting(column, twin, self._rows(stretch), is_to_blame)

    def _stretches(self) -> list[slice]:
        """Where the two are far apart. A moment's agreement, as when they cross, ends none."""
        apart = np.flatnonzero(np.abs(self._differences) > self._apart)
        parts = np.split(apart, np.flatnonzero(np.diff(apart) > PARTED_READINGS) + 1)
        found = [self._trimmed(part) for part in parts if len(part) >= PARTED_READINGS]
        sizes = [self._size(stretch) for stretch in found]
        least = max(self._least, max(sizes, default=0) / (2 * UNUSUAL_SIZE))
        return [stretch for stretch, size in zip(found, sizes, strict=True) if size > least]

    @staticmethod
    def _trimmed(apart: np.ndarray) -> slice:
        """Without the stray readings that happen to be apart just before or after."""
        solid = np.flatnonzero(apart[2:] - apart[:-2] == 2)
        first, last = (apart[solid[0]], apart[solid[-1] + 2]) if len(solid) else apart[[0, -1]]
        return slice(first, last + 1)

    def _size(self, stretch: slice) -> float:
        """The upper quartile of the difference, which a drift reaches too."""
        return quantile(np.abs(self._differences[stretch]), 0.75)

    def _rests(self, stretch: slice) -> bool:
        pair = (
            self._comparison.table[at, self._shared[stretch]] for at in (self._column, self._twin)
        )
        return any(runs_of(np.sort(one))[1].max() > RESTING_SHARE * len(one) for one in pair)

    def _is_to_blame(self, stretch: slice) -> bool:
        """Whether the column leaves a third one too. With no such witness, whether it leapt."""
        comparison, column = self._comparison, self._column
        ends = {stretch.start, stretch.stop} - {0, len(self._own)}
        if len(ends) == 1 and np.diff(self._shared)[min(ends) - 1] > 1:
            return False  # a new datum after a gap: either level may be the right one
        if comparison.r2.shape[1] > 1 and comparison.r2[column, 1] >= WITNESS_R2:
            residuals = comparison.residuals(column, rank=1)
            others = (residuals - median(residuals))[self._shared[stretch]]
            if (known := ~np.isnan(others)).sum() >= PARTED_READINGS:
                own = self._differences[stretch][known]
                return bool(np.abs(others[known] - own).mean() < np.abs(own).mean() / 2)
        leaps = []
        for end in ends:
            own, both = (
                np.diff(one[end - 1 : end + 1])[0] for one in (self._own, self._differences)
            )
            if abs(both) > self._least:
                leaps.append(abs(both - own) < abs(own) / 2)  # the rest is the twin's move
        return bool(leaps) and all(leaps)

    def _rows(self, stretch: slice) -> range:
        """In the panel. In a thinned series, the rows beside each end are looked at too."""
        comparison = self._comparison
        whole, stride = comparison.series.rows, len(comparison.series.chunks)
        first, last = comparison.rows[self._shared[stretch][[0, -1]]].tolist()
        ends = []
        for beside, end in (
            (range(max(first - stride + 1, whole.start), first + 1), 0),
            (range(last, min(last + stride, whole.stop)), -1),
        ):
            residuals = comparison.residuals(self._column, table=comparison.read(beside))
            ends.append(beside[np.flatnonzero(np.abs(residuals - self._usual) > self._apart)[end]])
        return range(ends[0], ends[1] + 1)
