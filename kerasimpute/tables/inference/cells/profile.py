"""One pass over the columns that may be readings: their numbers, words, codes and style."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from kerasimpute.tables.inference.cells.codes import HUGE, SUSPECTS, Declared, Marks
from kerasimpute.tables.inference.cells.numbers import (
    MOST_DECIMALS,
    UNROUNDED,
    Style,
    Words,
    decimals_of,
    group_mark,
    parse_numbers,
    split_unit,
    strip_unit,
    useful_decimals,
)
from kerasimpute.tables.source import Chunk, Source, interleave

MOST_WORDS = 100  # distinct unknown words tracked in a column, so free text takes bounded memory
_NAN_BITS = 0x7FF8 << 48  # a quiet NaN, whose low bits are free to number a word
# Leaves a float64's sign, exponent and first 8 bits, which index a table that rules out most
# numbers as codes without a search.
_HASH_SHIFT = 44
# A column's precision shows early, so of each later chunk only a part is examined:
_STYLE_THINNING = 16  # one in so many of its rows,
_STYLE_CELLS = 20_000  # but at least so many cells
_NOISY_DECIMALS = 6  # with more, the last digits may be float noise, so the magnitude is recorded
_UNIT_CELLS = 500  # enough to show a column's usual unit
_MOST_HUGE_CODES = 3  # a column with more distinct huge numbers holds readings of that size
Units = dict[int, tuple[str, str]]  # by slot, the text before and after each number
# A chunk's text cells, their numbers, the words among them, and the units that were removed.
Parsed = tuple[pa.Array, np.ndarray, Words, Units]


class ColumnProfile:
    """Parses the numbers in `columns`, and counts what else they hold. Slot `i` is `columns[i]`.

    What a word means is known only once its whole column has been read. Until then it is stored
    as a NaN whose payload identifies the word (NaN-boxing).

    Attributes:
        numbers: For each slot, how many cells are numbers.
        strays: For each slot, how many cells are unknown words: no gap mark and no censored value.
        suspects: For each slot, the numbers that may be missing codes.
        words: For each slot, its words.
        boxes: The bit pattern of each word's NaN.
    """

    def __init__(self, source: Source, columns: Sequence[int], declared: Declared) -> None:
        self.source, self.columns, self.declared = source, list(columns), declared
        self.rows = 0
        self.numbers = np.zeros(len(columns), int)
        self.strays = np.zeros(len(columns), int)
        self.suspects = [Marks() for _ in columns]
        self.words = [Marks() for _ in columns]
        self.boxes: dict[str, int] = {}
        self.units: Units = {}
        self._groups: dict[int, str] = {}
        self._distinct_strays = np.zeros(len(columns), int)
        self._most = np.full(len(columns), UNROUNDED)
        self._least = np.full(len(columns), MOST_DECIMALS)
        self._size = np.zeros(len(columns))
        self._codes = np.array(sorted(SUSPECTS | declared.numbers | {HUGE}))
        self._may_be_code = np.zeros((2, 1 << 63 - _HASH_SHIFT), bool)
        self._may_be_code[:, _hashed(np.array(HUGE)) : _hashed(np.array(np.inf)) + 1] = True
        self._may_be_code[:, _hashed(np.abs(self._codes))] = True
        typed = np.array([source.holds_numbers(column) for column in columns], bool)
        self._typed, self._text = np.flatnonzero(typed), np.flatnonzero(~typed)

    def parse(self, chunk: Chunk) -> Parsed | None:
        """Parse a chunk's text columns. This changes no state, so it can run in any thread."""
        if not len(self._text):
            return None
        if units := self.units:
            bare = (
                strip_unit(chunk.cells([self.columns[at]]), units.get(at))
                for at in self._text.tolist()
            )
            cells = interleave(list(bare))
        else:
            cells = chunk.cells([self.columns[slot] for slot in self._text])
        return cells, *parse_numbers(cells, self.source.decimal), units

    def read(self, chunk: Chunk, parsed: Parsed | None, counted: np.ndarray) -> np.ndarray:
        """The chunk's raw values, `[row, slot]`. Rows that are not `counted` are all NaN."""
        values = self._read_text(chunk, parsed, counted) if len(self._text) else np.empty(0)
        if len(self._typed):
            text, values = values, np.empty((len(counted), len(self.columns)))
            values[:, self._text] = text
            for slot in self._typed:
                values[:, slot] = chunk.column(self.columns[slot]).to_numpy(zero_copy_only=False)
        values[~counted] = np.nan
        self.rows += int(counted.sum())
        self.numbers += len(values) - np.bincount(
            np.flatnonzero(np.isnan(values)) % values.shape[1], minlength=values.shape[1]
        )
        self._count_suspects(values, chunk.places)
        return values

    def words_that(self, slot: int, gap: bool | None, among_words: bool = False) -> list[str]:
        """A column's words that mark a gap (True), are kept (False), or are unknown (None)."""
        is_gap, column = self.declared.is_gap, self.columns[slot]
        return [
            word for word in self.words[slot].counts if is_gap(column, word, among_words) is gap
        ]

    def style(self, slot: int) -> Style:
        """How a column's readings are written."""
        whole = self.source.holds_integers(self.columns[slot])
        most = 0 if whole else useful_decimals(self._most[slot], self._size[slot])
        least = max(min(self._least[slot], most), 0)
        return Style(most, least, *self.units.get(slot, ("", "")), self._groups.get(slot, ""))

    def _read_text(self, chunk: Chunk, parsed: Parsed | None, counted: np.ndarray) -> np.ndarray:
        if not parsed or parsed[3] is not self.units:
            parsed = self.parse(chunk)
        assert parsed
        cells, flat, words, _ = parsed
        values = flat.reshape(len(counted), len(self._text))
        if units := self._find_units(words, values):
            self.units = self.units | units  # a new dict, as other threads are reading the old one
            return self._read_text(chunk, None, counted)
        self._record_style(cells, values, counted)
        self._count_words(words, flat, chunk.places, counted)
        return values

    def _record_style(self, cells: pa.Array, values: np.ndarray, counted: np.ndarray) -> None:
        """Update each text column's decimals, magnitude and thousands separator."""
        seen = values
        if self.rows:
            seen = values[: max(len(values) // _STYLE_THINNING, _STYLE_CELLS // values.shape[1], 1)]
        real = ~np.isnan(seen) & ~self._is_suspect(seen) & counted[: len(seen), None]
        places = decimals_of(cells[: seen.size], self.source.decimal).reshape(seen.shape)
        most = np.where(real, places, UNROUNDED).max(0)
        least = np.where(real, places, MOST_DECIMALS).min(0)
        self._most[self._text] = np.maximum(self._most[self._text], most)
        self._least[self._text] = np.minimum(self._least[self._text], least)
        for at in np.flatnonzero((most > _NOISY_DECIMALS) & (self._size[self._text] == 0)):
            sizes = np.abs(seen[real[:, at], at])
            self._size[self._text[at]] = np.median(sizes[sizes > 0]) if sizes.any() else 0
        thousands = real & (np.abs(seen) >= 1000)
        for at in np.flatnonzero(thousands.any(0)):
            if (slot := self._text[at]) not in self._groups:
                largest = np.where(thousands[:, at], np.abs(seen[:, at]), 0).argmax()
                text = cells[largest * seen.shape[1] + at].as_py()
                self._groups[slot] = group_mark(text, self.source.decimal)

    def _find_units(self, words: Words, values: np.ndarray) -> Units:
        """For each column with no number so far, the unit that most cells have, as in `45%`."""
        units: Units = {}
        if self.numbers[self._text].all() or not any(map(split_unit, words.texts)):
            return units
        columns = words.cells % len(self._text)
        for at in np.unique(columns):
            slot = int(self._text[at])
            if not (self.numbers[slot] or self.strays[slot] > MOST_WORDS or slot in self.units):
                texts = [words.texts[which] for which in words.which[columns == at][:_UNIT_CELLS]]
                unknown = [t for t in texts if not self.declared.is_gap(self.columns[slot], t)]
                for unit, count in Counter(map(split_unit, unknown)).most_common(1):
                    bare = int(np.count_nonzero(np.nan_to_num(values[:_UNIT_CELLS, at])))
                    if unit and count > max(len(unknown) / 2, bare):
                        units[slot] = unit
        return units

    def _count_words(
        self, words: Words, flat: np.ndarray, places: np.ndarray, counted: np.ndarray
    ) -> None:
        """Count each column's words, and write their NaN boxes into the values `flat`."""
        rows, columns = np.divmod(words.cells, len(self._text))
        keep = counted[rows]
        rows, pairs = rows[keep], columns[keep] * len(words.texts) + words.which[keep]
        distinct, firsts, which, counts = np.unique(pairs, True, True, True)
        boxes = np.full(len(distinct), _NAN_BITS)
        for at in np.argsort(firsts):
            column, text = divmod(int(distinct[at]), len(words.texts))
            slot, word = self._text[column], words.texts[text]
            if self.declared.is_gap(self.columns[slot], word) is None:
                self.strays[slot] += counts[at]
                self._distinct_strays[slot] += word not in self.words[slot].counts
                if self._distinct_strays[slot] > MOST_WORDS + 1:
                    continue
            if word:
                self.words[slot].add(word, counts[at], places[rows[firsts[at]]])
                boxes[at] = self.boxes.setdefault(word, _NAN_BITS + len(self.boxes) + 1)
        flat.view(np.int64)[words.cells[keep]] = boxes[which]

    def _is_suspect(self, values: np.ndarray) -> np.ndarray:
        found = self._may_be_code.take(_hashed(values))
        few = values[found]
        listed = self._codes.take(np.searchsorted(self._codes, few), mode="clip") == few
        found[found] = listed | (np.abs(few) >= HUGE)
        return found

    def _count_suspects(self, values: np.ndarray, places: np.ndarray) -> None:
        rows, slots = np.divmod(np.flatnonzero(self._is_suspect(values)), values.shape[1])
        if not len(rows):
            return
        codes, which = np.unique(values[rows, slots], return_inverse=True)
        _, firsts, counts = np.unique(slots * len(codes) + which, True, False, True)
        slots, codes = slots[firsts], codes[which[firsts]]
        huge = np.isfinite(codes) & (np.abs(codes) > HUGE)
        many = np.bincount(slots[huge], minlength=values.shape[1]) > _MOST_HUGE_CODES
        for at in np.flatnonzero(~(huge & many[slots]) | np.isin(codes, self._codes)):
            self.suspects[slots[at]].add(float(codes[at]), counts[at], places[rows[firsts[at]]])


def _hashed(values: np.ndarray) -> np.ndarray:
    return (values.view(np.uint64) >> _HASH_SHIFT).view(np.int64)
