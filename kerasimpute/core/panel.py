"""Readings on their time grid: what tables hand to the models, and what they get back."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Protocol

import numpy as np

from kerasimpute.core.limits import Limits
from kerasimpute.core.profile import Kind, Profile
from kerasimpute.core.relations import Relation
from kerasimpute.errors import Message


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
        profiles: Each column's kind and habits, once `columns.judging` has decided them.
        faults: int8 `[row, column]`, decided with them: a suspect reading's `Fault`, and 0
            elsewhere. None if all readings are valid.
        kept: bool `[row, column]`, if there are cells that are never overwritten, such as `<0.05`.
        kinds: For a resampled table, the kinds that were found on its raw readings.
        blanks: int8 `[row, column]`, if some empty cells are meant to be empty: the `Outcome` that
            says why, and 0 elsewhere.
        relations: What the columns always keep among each other, such as an order or a sum.
        logs: For each log of changes, its readings at their own times, which the rows only sample:
            `[series or clock or value, reading]`, in order.
        catch_ups: `[gap, column or first row or last row]`: the gaps in amounts whose last row, a
            reading, holds the sum of them all.
        part_sums: For each resampled amount, `[sum that was read or share that was not, row]` in
            the steps that were read in part, and NaN elsewhere.
        notes: What was guessed about the columns. One that names a setting is in doubt.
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
    profiles: tuple[Profile, ...] = ()
    faults: Rows | None = None
    kept: Rows | None = None
    kinds: Mapping[str, Kind] = field(default_factory=dict)
    blanks: Rows | None = None
    relations: tuple[Relation, ...] = ()
    logs: Mapping[str, np.ndarray] = field(default_factory=dict)
    catch_ups: np.ndarray | None = None
    part_sums: Mapping[str, np.ndarray] = field(default_factory=dict)
    notes: tuple[Message, ...] = ()

    def valid(self, rows: slice = slice(None)) -> np.ndarray:
        """These rows' values, with NaN in place of suspect readings."""
        values = self.values[rows]
        return values if self.faults is None else np.where(self.faults[rows], np.nan, values)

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
    """A panel's values after filling, and what goes with them. Each array is shaped like them.

    Attributes:
        values: NaN where a gap stays empty.
        lower, upper: The ends of the intervals, if any were asked for.
        limits: Each column's, so that rounding to a file's precision stays within them.
        outcomes: int8, each cell's `Outcome`. Without them, only gaps are taken to be filled.
        gap_lengths: The rows of the gap that each fill is in, and 0 elsewhere, if asked for.
        reasons: int32, if asked for: 1 plus the place of a cell's account in `reason_texts`, or 0.
    """

    values: Rows
    lower: Rows | None = None
    upper: Rows | None = None
    limits: Sequence[Limits] | None = None
    outcomes: Rows | None = None
    gap_lengths: Rows | None = None
    reasons: Rows | None = None
    reason_texts: Sequence[str] | None = None

    @property
    def arrays(self) -> dict[str, Any]:
        """The arrays that it has, by name."""
        names = ("values", "lower", "upper", "outcomes", "gap_lengths", "reasons")
        return {name: rows for name in names if (rows := getattr(self, name)) is not None}

    def map(self, function: Callable[[Any], Any]) -> Fills:
        """With `function` applied to each array."""
        return replace(self, **{name: function(rows) for name, rows in self.arrays.items()})

    def first_columns(self, width: int) -> Fills:
        """A view without the later columns, which are drivers that were added for the model."""
        limits = self.limits and self.limits[:width]
        return replace(self.map(lambda rows: _FirstColumns(rows, width)), limits=limits)


@dataclass(frozen=True)
class _FirstColumns:
    rows: Rows
    width: int

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, rows: slice) -> np.ndarray:
        return self.rows[rows][:, : self.width]
