"""Readings on their time grid: what tables hand to the models, and what they get back."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Protocol

import numpy as np

from kerasimpute.core.limits import Limits


class Rows(Protocol):
    """An array, or rows kept on disk that are read and written a slice at a time."""

    def __len__(self) -> int: ...

    def __getitem__(self, rows: slice, /) -> np.ndarray: ...

    def __setitem__(self, rows: slice, values: np.ndarray, /) -> None: ...


@dataclass(frozen=True)
class Panel:
    """Every series, one after another, each oldest first and with its absent rows put in.

    Attributes:
        columns: The readings' names.
        values: float64 `[row, column]`, finite, or NaN in a gap.
        edges: Series `i` has rows `edges[i]` to `edges[i + 1]`.
        series: Each series' id; `[None]` for a table of one series.
        clock: float64 `[row]`, local wall time in seconds since 1970, if the table has dates.
        step: An ISO 8601 duration (`PT10M`, `P1M`), a number for step numbers, or None.
        context: Columns that inform the fills, but are not filled themselves.
        labels: For a column of words, such as on and off, the sorted words that its values index.
        due: bool `[row, column]`, if columns have their own steps: where a reading was due. An
            empty cell elsewhere is no gap.
    """

    columns: tuple[str, ...]
    values: Rows
    edges: np.ndarray
    series: Sequence[Hashable]
    clock: Rows | None = None
    step: str | None = None
    context: tuple[str, ...] = ()
    labels: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    due: np.ndarray | None = None

    def without_due(self, rows: np.ndarray) -> Panel:
        """The same, but nothing was due in these rows. They are absent, and will not be added."""
        if not len(rows):
            return self
        due = np.ones((len(self.values), len(self.columns)), bool)
        due[rows] = False
        return replace(self, due=due)

    def split(self, rows: Rows) -> list[np.ndarray]:
        """The `values` or the `clock`, in memory, as an array for each series."""
        return np.split(rows[:], self.edges[1:-1])


@dataclass(frozen=True)
class Fills:
    """A panel's values after filling, NaN where a gap stays empty, and any interval's ends.

    With each column's `limits`, rounding to a file's precision stays within them. If it
    `replaces`, a value that differs from the panel's reading is a fill too. `gap_lengths` has
    the rows of the gap that each fill is in, and 0 elsewhere.
    """

    values: Rows
    lower: Rows | None = None
    upper: Rows | None = None
    limits: Sequence[Limits] | None = None
    replaces: bool = False
    gap_lengths: Rows | None = None
