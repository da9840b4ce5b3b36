"""Groups of fills whose sum the readings fix."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import numpy as np

MOST_PASSES = 50  # each stops at least one more fill at its limit, and usually many
NEGLIGIBLE = 1e-12  # of the numbers in a sum


@dataclass(frozen=True)
class Balance:
    """In each group, the `cells` times their `signs` add up to the group's target.

    Attributes:
        cells, signs, groups: For each term. The groups count up from 0, and none is empty.
        targets: For each group.
        tolerance: The most that rounded readings miss a target by.
        scales_down: Whether the cells are amounts. Too much of those is taken off in proportion,
            which keeps their shape, where equal cuts would leave a few peaks among zeros.
    """

    cells: np.ndarray
    signs: np.ndarray
    groups: np.ndarray
    targets: np.ndarray
    tolerance: float
    scales_down: bool = False

    @cached_property
    def _starts(self) -> np.ndarray:
        return np.flatnonzero(np.diff(self.groups, prepend=-1))

    def sums(self, terms: np.ndarray) -> np.ndarray:
        return np.add.reduceat(terms, self._starts)

    def of_groups(self, chosen: np.ndarray) -> Balance:
        terms = chosen[self.groups]
        return replace(
            self,
            cells=self.cells[terms],
            signs=self.signs[terms],
            groups=(np.cumsum(chosen) - 1)[self.groups[terms]],
            targets=self.targets[chosen],
        )

    def each_group(self) -> Iterator[Balance]:
        for group, (start, stop) in enumerate(pairwise([*self._starts, len(self.cells)])):
            cells, signs, target = (
                self.cells[start:stop],
                self.signs[start:stop],
                self.targets[group],
            )
            yield Balance(cells, signs, np.zeros_like(cells), np.array([target]), self.tolerance)

    def solved(
        self, values: np.ndarray, spread: np.ndarray, low: np.ndarray, high: np.ndarray
    ) -> np.ndarray:
        """The nearest `values[term, draw]` that meet the targets, as far as their bounds allow.

        Each takes a share of the miss by its variance. The readings' rounding takes one too.
        """
        signs, spread = self.signs[:, None], spread[:, None]
        miss = self.targets[:, None] - self.sums(values * signs)
        noise = self.tolerance**2 / 3
        left = miss * noise / (noise + self.sums(spread**2 * (low < high))).clip(1e-300)
        targets = self.targets[:, None] - left.clip(-self.tolerance, self.tolerance)
        negligible = NEGLIGIBLE * (self.sums(np.abs(values)) + np.abs(targets))
        for _ in range(MOST_PASSES):
            miss = targets - self.sums(values * signs)
            push = miss[self.groups] * signs
            # An amount's errors are alike from row to row, so they add as deviations do.
            weights = np.where(push < 0, values - low, spread) if self.scales_down else spread**2
            weights = weights * np.where(push < 0, values > low, values < high)
            total = self.sums(weights)
            if not ((np.abs(miss) > negligible) & (total > 0)).any():
                break
            values = (values + push * (weights / total.clip(1e-300)[self.groups])).clip(low, high)
        return values

    def rounded(self, values: np.ndarray, chosen: np.ndarray, scale: float) -> np.ndarray:
        """With the `chosen` terms in whole units of `1 / scale`, and each group's sum kept.

        Each term's rounding error is carried on to the next.
        """
        units = (values * self.signs[:, None] * scale).round(6)
        whole = np.floor(units)
        fractions = (units - whole) * chosen[:, None]
        carried = np.cumsum(fractions, axis=0)
        carried = np.rint(carried - (carried - fractions)[self._starts][self.groups])
        earlier = np.roll(carried, 1, axis=0)
        earlier[self._starts] = 0
        units = (whole + carried - earlier) * self.signs[:, None]
        return np.where(chosen[:, None], units / scale + 0.0, values)

    def implied(self, lower: np.ndarray, upper: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The range of each `[term, draw]`, if the rest of its group lie within these ends."""
        signs, targets = self.signs[:, None], self.targets[self.groups, None]
        least, most = np.sort([lower * signs, upper * signs], axis=0)
        ends = [
            targets - (self.sums(most)[self.groups] - most) - self.tolerance,
            targets - (self.sums(least)[self.groups] - least) + self.tolerance,
        ]
        low, high = np.sort(np.array(ends) * signs, axis=0)
        return low, high

    def is_out_of_reach(self, low: np.ndarray, high: np.ndarray) -> np.ndarray:
        """For each term, whether no values within these bounds meet its group's target."""
        least, most = map(self.sums, np.sort([low * self.signs, high * self.signs], axis=0))
        reached = (least - self.tolerance <= self.targets) & (self.targets <= most + self.tolerance)
        return ~reached[self.groups]
