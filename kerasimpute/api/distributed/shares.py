"""Divides a panel's rows into shares of work, cutting only where the pipeline cuts anyway."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np


@dataclass(frozen=True)
class Share:
    """The panel's `rows` that one task fills, and the rows that it `needs` to do so.

    `edges` are those of the series that it touches: several whole ones, or one that it `splits`.
    """

    rows: range
    needs: range
    edges: np.ndarray

    @property
    def splits(self) -> bool:
        return len(self.rows) < self.edges[-1] - self.edges[0]


def divide(edges: np.ndarray, window: int, count: int) -> Iterator[Share]:
    """About `count` shares, each of whole series or of whole windows of one series."""
    size = -(-int(edges[-1]) // (count * window)) * window
    first = 0
    while first < len(edges) - 1:
        last = max(int(np.searchsorted(edges, edges[first] + size, "right")) - 1, first + 1)
        start, stop = int(edges[first]), int(edges[last])
        for cut, end in pairwise([*range(start, stop, size), stop]):
            needs = range(max(cut - window, start), min(end + window, stop))
            yield Share(range(cut, end), needs, edges[first : last + 1])
        first = last


def touched(positions: np.ndarray, shares: Sequence[Share]) -> list[int]:
    """The shares that need any of these rows of the panel."""
    ordered = np.sort(positions)
    spans = np.searchsorted(ordered, [(share.needs.start, share.needs.stop) for share in shares])
    return np.flatnonzero(spans[:, 1] > spans[:, 0]).tolist()
