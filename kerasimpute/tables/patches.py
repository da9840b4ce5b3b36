"""Fills made ready to write: rounded to their column's precision, with flags and intervals."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kerasimpute.core.limits import Limits
from kerasimpute.core.outcomes import is_fill
from kerasimpute.core.panel import Fills
from kerasimpute.errors import DataError
from kerasimpute.tables.inference.cells.numbers import UNROUNDED, Style, dress, format_numbers
from kerasimpute.tables.options import ReadOptions, find_columns, left_out

_FINER_ENDS = 2  # more decimals for an interval's ends, which are rounded outwards
_UNKNOWN_DECIMALS = 18  # too many for fixed notation, so such fills get 15 significant digits
_MOST_PLACES = 300  # near the largest power of ten that a float holds

# What each kind of output column adds to its reading's name.
_ESTIMATE = ""
FLAG = "_filled"
LOWER = "_lower"
UPPER = "_upper"
GAP_LENGTH = "_gap_length"
REASON = "_reason"
ADDED_SUFFIXES = (FLAG, LOWER, UPPER, GAP_LENGTH, REASON)


@dataclass
class Patch:
    """What to write into some rows of a table, and into the rows to add among them.

    Attributes:
        values: `[own rows + added rows, Patcher.columns]`; NaN leaves a cell as it is.
        after: For each added row, the own row that it follows; -1 if it comes before them all.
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
        new_names: The new columns' names: a model's absent columns, flags, intervals' ends,
            gap lengths and reasons.
        outputs: For each of `columns`, its reading and the suffix of its name.
        is_flag: Which of `columns` are flags, and `is_whole` which are flags or gap lengths.
        is_text: Which of them must be spelt: words, and numbers with a unit.
        reasons: The texts for which the values of a column of reasons stand.
        most: For each reading, the most decimals that a fill is written with.
    """

    def __init__(
        self,
        names: Sequence[str],
        readings: Sequence[str],
        context: Sequence[str],
        flags: bool,
        interval: bool,
        labels: Mapping[str, Sequence[str]] | None = None,
        styles: Sequence[Style] = (),
        gap_lengths: bool = False,
        reasons: Sequence[str] | None = None,
        flagged: Collection[str] = (),
    ) -> None:
        """`reasons` are `Fills.reason_texts`, and `flagged` is as in `ReadOptions`."""
        self.reasons = reasons or ()
        places, unwritten = {name: place for place, name in enumerate(names)}, set(context)
        written = [at for at, name in enumerate(readings) if name not in unwritten]
        written.sort(key=lambda at: places.get(readings[at], len(names)))
        self._labels = [(labels or {}).get(name) for name in readings]
        self._names = np.array(readings)
        self._styles = styles or [Style()] * len(readings)
        outputs = [(at, _ESTIMATE) for at in written]
        for at in written:
            ends = interval and self._labels[at] is None
            suffixes = [FLAG] * flags + [LOWER, UPPER] * ends + [GAP_LENGTH] * gap_lengths
            outputs += [(at, suffix) for suffix in suffixes + [REASON] * (reasons is not None)]
        for name in {readings[at] + suffix for at, suffix in outputs if suffix} & set(names):
            if name not in flagged:
                raise DataError(f"the table already has a column {name}; rename or remove it")
        outputs.sort(key=lambda output: places.get(readings[output[0]] + output[1], len(names)))
        self.outputs = [(readings[at], suffix) for at, suffix in outputs]
        own = [places[name + suffix] for name, suffix in self.outputs if name + suffix in places]
        self.new_names = [name + suffix for name, suffix in self.outputs[len(own) :]]
        self.columns = np.array([*own, *range(len(names), len(names) + len(self.new_names))], int)
        self._readings = np.array([at for at, _ in outputs], int)
        self._kinds = np.array([suffix for _, suffix in outputs])
        self.is_flag = self._kinds == FLAG
        self.is_whole = self.is_flag | (self._kinds == GAP_LENGTH)
        worded = np.array([words is not None for words in self._labels])
        self.most = np.where(worded, 0, [style.most for style in self._styles])
        self._least = np.array([style.least for style in self._styles])
        dressed = worded | [bool(one.prefix or one.suffix or one.group) for one in self._styles]
        self.is_text = dressed[self._readings] & (self._kinds == _ESTIMATE)
        self.is_text |= self._kinds == REASON

    def spell(self, values: np.ndarray, outputs: np.ndarray, decimal: str | None) -> pa.Array:
        """The text of values that belong to these of `columns`."""
        most, least = self.most[self._readings], self._least[self._readings] * ~self.is_whole
        most = np.where(most == UNROUNDED, _UNKNOWN_DECIMALS, most)
        most = (most + _FINER_ENDS * np.isin(self._kinds, [LOWER, UPPER])) * ~self.is_whole
        texts = format_numbers(values, most[outputs], least[outputs], decimal)
        for output in np.unique(outputs[self.is_text[outputs]]):
            among, at = outputs == output, self._readings[output]
            is_reason = self._kinds[output] == REASON
            if words := self.reasons if is_reason else self._labels[at]:
                cells = pa.array(words).take(values[among].clip(0, len(words) - 1).astype(int))
            else:
                cells = dress(texts.filter(among), self._styles[at])
            texts = pc.replace_with_mask(texts, among, cells)
        return texts

    def patch(self, readings: np.ndarray, filled: Fills) -> Patch:
        """The cells to write, given some rows' readings and the same rows of their fills."""
        fills, lower, upper, outcomes, lengths = map(
            filled.arrays.get, ("values", "lower", "upper", "outcomes", "gap_lengths")
        )
        assert fills is not None
        limits = filled.limits or [Limits()] * len(self.most)
        bounds = np.array([(limit.low, limit.high) for limit in limits])
        gaps = np.flatnonzero(np.isnan(readings) if outcomes is None else is_fill(outcomes))
        values = np.full(fills.shape, np.nan)
        columns = gaps % fills.shape[1]
        values.ravel()[gaps] = _round(fills.ravel()[gaps], self.most[columns], *bounds[columns].T)
        # The usual case needs no copy: the output's columns are just the readings, in order.
        if not self.new_names and np.array_equal(self._readings, np.arange(fills.shape[1])):
            return Patch(values)
        kinds = {_ESTIMATE: values, FLAG: ~np.isnan(values)}
        if (reasons := filled.arrays.get("reasons")) is not None:
            kinds[REASON] = np.where(reasons, reasons - 1, np.nan)
        if lengths is not None:
            kinds[GAP_LENGTH] = np.where(kinds[FLAG], lengths, 0)
        if lower is not None and upper is not None:
            finer = np.where(self.most == UNROUNDED, UNROUNDED, self.most + _FINER_ENDS)
            # Widen the interval to hold the rounded fill. An angle's interval that crosses north
            # has its lower end above its upper one, and is left alone.
            held = np.where(lower <= upper, values, np.nan)
            kinds[LOWER] = -_round_up(-np.fmin(lower, held), finer, -bounds[:, 0])
            kinds[UPPER] = _round_up(np.fmax(upper, held), finer, bounds[:, 1])
        patch = np.empty((len(values), len(self.columns)))
        for kind, cells in kinds.items():
            patch[:, self._kinds == kind] = cells[:, self._readings[self._kinds == kind]]
        return Patch(patch)

    def withdraw(self, patch: Patch, rows: np.ndarray, reading: str) -> None:
        """Leave a reading's cells in these rows as they are, with no interval."""
        outputs = np.flatnonzero(self._names[self._readings] == reading)
        patch.values[np.ix_(rows, outputs)] = np.where(self.is_whole[outputs], 0, np.nan)


def context_of(
    options: ReadOptions, readings: Sequence[str], absent: Collection[str] = ()
) -> tuple[str, ...]:
    """The readings that are never written, among them the drivers that are `absent`."""
    chosen = {readings[at] for at in find_columns(options.columns, readings, "columns")}
    out = left_out(options, readings) | set(options.drivers) & set(absent)
    if chosen:
        return tuple(name for name in readings if name not in chosen)
    return tuple(name for name in readings if name in out)


@np.errstate(over="ignore")
def _round(values: np.ndarray, places: np.ndarray, low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """To the nearest number of so many decimals that does not cross a bound."""
    scale = (10.0 ** np.arange(-1, _MOST_PLACES + 1))[places + 1]
    units = np.rint(values * scale)
    units -= (units / scale > high) & (values <= high)
    units += (units / scale < low) & (values >= low)
    return np.where((places == UNROUNDED) | np.isinf(units), values, units / scale + 0.0)


@np.errstate(over="ignore")
def _round_up(values: np.ndarray, places: np.ndarray, bound: np.ndarray) -> np.ndarray:
    """Up to so many decimals, or down where up would cross the upper `bound`."""
    scale = 10.0**places
    units = np.rint(values * scale)
    units += units / scale < values
    units -= (units / scale > bound) & (values <= bound)
    return np.where((places == UNROUNDED) | np.isinf(units), values, units / scale)
