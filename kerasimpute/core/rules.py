"""The user's rules for fills, the same in Python and on the command line."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence, Sized
from dataclasses import dataclass, field, replace
from typing import Any

from kerasimpute.core.limits import Limits
from kerasimpute.core.metadata import INTERVAL_LEVELS
from kerasimpute.core.profile import Kind
from kerasimpute.core.steps import rows_in
from kerasimpute.errors import DataError, Setting

Bounds = Mapping[str, tuple[float | None, float | None]]


@dataclass(frozen=True)
class Rules:
    """Which gaps to fill, and with what.

    Attributes:
        max_gap: A longer gap stays wholly empty. A number of rows, or a time such as `"3h"`.
        edges: Whether to fill before a column's first reading and after its last.
        bounds: `(low, high)` by column. None keeps the limit that the readings show.
        circular: The columns that are angles in degrees.
        kinds: The kind of each column whose kind is not to be inferred.
        interval: The share of true values that `<column>_lower` to `<column>_upper` should cover.
        flags: Whether to add `<column>_filled`.
        clean: Whether to refill the faulty readings too. It sets `flags`.
        gap_lengths: Whether to add `<column>_gap_length`: the rows of the gap that a fill is in.
        relations: Relations between columns to state or to remove, as the user wrote them.
        every_blank: Whether to fill even the blanks that look deliberate.
        holidays: A region's code, a file or list of dates, or `none`. By default they are learnt.
    """

    max_gap: int | str | None = None
    edges: bool = True
    bounds: Bounds = field(default_factory=dict)
    circular: tuple[str, ...] = ()
    interval: float | None = None
    flags: bool = False
    kinds: Mapping[str, str] = field(default_factory=dict)
    clean: bool = False
    gap_lengths: bool = False
    relations: tuple[str, ...] = ()
    every_blank: bool = False
    holidays: Any = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "flags", self.flags or self.clean)
        for column, kind in self.kinds.items():
            if kind not in list(Kind):
                raise DataError(
                    Setting("kinds", {column: kind}),
                    f" is no kind; choose one of {', '.join(Kind)}",
                )
            if column in self.circular and kind != Kind.ANGLE:
                raise DataError(
                    Setting("circular", column),
                    " does not go with ",
                    Setting("kinds", {column: kind}),
                    "; leave one out",
                )
        if self.interval is not None and not 0 < self.interval <= INTERVAL_LEVELS[-1]:
            raise DataError(
                Setting("interval"),
                f" is a share above 0 and up to {INTERVAL_LEVELS[-1]}, such as 0.9, "
                f"not {self.interval}",
            )
        try:
            self.longest_gap("PT1S")  # any step in time will do to try its spelling
        except DataError as error:
            raise DataError(Setting("max_gap"), ": ", error.message) from None
        for column, pair in self.bounds.items():
            if not isinstance(pair, Sized) or len(pair) != 2:
                raise DataError(f"the bounds for {column!r} must be (low, high), not {pair!r}")
            low, high = self.stated_bounds(column)
            if not low <= high or low == math.inf or high == -math.inf:
                raise DataError(
                    Setting("bounds"), f" for {column!r} must be LOW:HIGH, not {low:g}:{high:g}"
                )
            if self.kind(column) == Kind.ANGLE and not math.isclose(high - low, 360):
                raise DataError(
                    Setting("bounds"),
                    f" for the angle {column!r} must span one turn, like 0:360 or -180:180",
                )

    def check(self, columns: Sequence[str], step: str | None) -> None:
        """Refuse rules that do not fit the table. This is quick, so do it before learning."""
        self.longest_gap(step)
        for option, names in (("bounds", self.bounds), ("circular", self.circular)):
            if unknown := [name for name in names if name not in columns]:
                raise DataError(
                    Setting(option),
                    f" names {unknown[0]!r}, which is not among the columns to fill: "
                    + ", ".join(columns),
                )

    def longest_gap(self, step: str | None) -> float:
        """The most rows that a gap may have and still be filled."""
        return math.inf if self.max_gap is None else rows_in(self.max_gap, step)

    def kind(self, column: str) -> Kind | None:
        """The kind that the user gave. Bounds that are open at both ends undo every inference."""
        if column in self.circular:
            return Kind.ANGLE
        if column in self.kinds:
            return Kind(self.kinds[column])
        is_open = tuple(self.bounds.get(column, ())) == (-math.inf, math.inf)
        return Kind.QUANTITY if is_open else None

    def stated_bounds(self, column: str) -> tuple[float, float]:
        low, high = self.bounds.get(column, (None, None))
        return -math.inf if low is None else low, math.inf if high is None else high

    def limits(self, column: str, shown: Limits) -> Limits:
        """The limits that a column's readings show, overruled by any that the user gave."""
        if column not in self.bounds:
            return shown
        given_low, given_high = self.bounds[column]
        low, high = self.stated_bounds(column)
        if given_low is None and shown.low < high:
            low = shown.low
        if given_high is None and shown.high > low:
            high = shown.high
        if (low, high) == (shown.low, shown.high):
            return replace(shown, stated=True)
        return Limits(
            float(low), float(high), circular=self.kind(column) == Kind.ANGLE, stated=True
        )
