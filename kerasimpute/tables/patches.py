"""Fills made ready to write: rounded to their column's precision, with flags and intervals."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from kerasimpute.core.limits import Limits
from kerasimpute.errors import DataError
from kerasimpute.tables.inference.cells.profile import UNROUNDED
from kerasimpute.tables.options import ReadOptions, find_columns

_FINER_ENDS = 2  # more decimals for an interval's ends, which are rounded outwards
_ESTIMATE, _FLAG, _LOWER, _UPPER = "", "_filled", "_lower", "_upper"


@dataclass
class Patch:
    """What to write into some rows of a table, and into the rows to add among them.

    Attributes:
        values: `[own rows + added rows, Patcher.columns]`; NaN leaves a cell as it is.
        after: For each added row, the own row that it follows.
        keys: The added rows' times and ids, by column.
    """

    values: np.ndarray
    after: np.ndarray = field(default_factory=lambda: np.empty(0, np.int64))
    keys: dict[int, pa.Array] = field(default_factory=dict)

    def order(self) -> np.ndarray:
        """The order in which the rows of `values` are written."""
        own = np.arange(len(self.values) - len(self.after))
        return np.insert(own, self.after + 1, np.arange(len(own), len(self.values)))


class Patcher:
    """Turns a panel's fills into a table's cells.

    Attributes:
        columns: The table's columns that are written, from left to right. Those past the
            table's own are new.
        new_names: The new columns' names: a model's absent columns, flags and intervals' ends.
        is_flag: Which of `columns` are flags.
        most: Each panel column's decimals, and `least` how few of them may be written.
    """

    def __init__(
        self,
        names: Sequence[str],
        readings: Sequence[str],
        context: Sequence[str],
        flags: bool,
        interval: bool,
    ) -> None:
        places, unwritten = {name: place for place, name in enumerate(names)}, set(context)
        written = [at for at, name in enumerate(readings) if name not in unwritten]
        written.sort(key=lambda at: places.get(readings[at], len(names)))
        suffixes = [_FLAG] * flags + [_LOWER, _UPPER] * interval
        outputs = [(at, _ESTIMATE) for at in written]
        outputs += [(at, suffix) for at in written for suffix in suffixes]
        own = [places[readings[at]] for at in written if readings[at] in places]
        self.new_names = [readings[at] + suffix for at, suffix in outputs[len(own) :]]
        for name in set(self.new_names) & set(names):
            raise DataError(f"the table already has a column {name}; rename or remove it")
        self.columns = np.array([*own, *range(len(names), len(names) + len(self.new_names))], int)
        self._readings = np.array([at for at, _ in outputs], int)
        self._kinds = np.array([suffix for _, suffix in outputs])
        self.is_flag = self._kinds == _FLAG
        self.most, self.least = np.full(len(readings), UNROUNDED), np.zeros(len(readings), int)

    def decimals(self) -> tuple[np.ndarray, np.ndarray]:
        """The most and the fewest decimals of each of `columns`."""
        most, least = self.most[self._readings], self.least[self._readings]
        ends = np.isin(self._kinds, [_LOWER, _UPPER]) & (most != UNROUNDED)
        return np.where(self.is_flag, 0, most + _FINER_ENDS * ends), least * ~self.is_flag

    def patch(self, *arrays: np.ndarray | None, limits: Sequence[Limits] | None) -> Patch:
        """The patch for the readings, their fills, and the lower and upper ends, if any."""
        readings, fills, lower, upper = arrays
        assert readings is not None
        assert fills is not None
        bounds = np.array(
            [(limit.low, limit.high) for limit in limits or [Limits()] * len(self.most)]
        )
        gaps = np.flatnonzero(np.isnan(readings))
        values = np.full(fills.shape, np.nan)
        columns = gaps % fills.shape[1]
        values.ravel()[gaps] = _round(fills.ravel()[gaps], self.most[columns], *bounds[columns].T)
        if not self.new_names and np.array_equal(self._readings, np.arange(fills.shape[1])):
            return Patch(values)
        kinds = {_ESTIMATE: values, _FLAG: ~np.isnan(values)}
        if lower is not None and upper is not None:
            finer = np.where(self.most == UNROUNDED, UNROUNDED, self.most + _FINER_ENDS)
            # Rounding may carry a fill past an end, unless the interval crosses north.
            held = np.where(lower <= upper, values, np.nan)
            kinds[_LOWER] = -_round_up(-np.fmin(lower, held), finer, -bounds[:, 0])
            kinds[_UPPER] = _round_up(np.fmax(upper, held), finer, bounds[:, 1])
        patch = np.empty((len(values), len(self.columns)))
        for kind, cells in kinds.items():
            patch[:, self._kinds == kind] = cells[:, self._readings[self._kinds == kind]]
        return Patch(patch)


def context_of(options: ReadOptions, readings: Sequence[str]) -> tuple[str, ...]:
    """The readings that `columns` leaves out."""
    chosen = set(find_columns(options.columns, readings, "columns"))
    return tuple(name for at, name in enumerate(readings) if chosen and at not in chosen)


def _round(values: np.ndarray, places: np.ndarray, low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """To the nearest number of so many decimals that does not cross a bound."""
    scale = (10.0 ** np.arange(-1, 301))[places + 1]
    units = np.rint(values * scale)
    units -= (units / scale > high) & (values <= high)
    units += (units / scale < low) & (values >= low)
    return np.where(places == UNROUNDED, values, units / scale + 0.0)


def _round_up(values: np.ndarray, places: np.ndarray, bound: np.ndarray) -> np.ndarray:
    scale = 10.0**places
    units = np.rint(values * scale)
    units += units / scale < values
    units -= (units / scale > bound) & (values <= bound)
    return np.where(places == UNROUNDED, values, units / scale)
