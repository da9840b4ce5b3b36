"""One pass over the columns that may be readings: their numbers, words, codes and precision."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
import pyarrow as pa

from kerasimpute.errors import DataError, Message, Setting
from kerasimpute.tables.inference.cells.codes import SUSPECTS, CodeJudge, Declared
from kerasimpute.tables.inference.cells.numbers import (
    Words,
    decimals_of,
    is_misread_number,
    parse_numbers,
    useful_decimals,
)
from kerasimpute.tables.source import Chunk, Source

KEPT = np.finfo(float).max  # stands in for a word that `real` says is no gap
UNROUNDED = -1
_MOST_WORDS = 50
# A chunk's text cells, their numbers, and the words among them.
Parsed = tuple[pa.Array, np.ndarray, Words]


@dataclass
class Marks:
    """How often each word or number stands in one column, and in which row it first does."""

    counts: Counter = field(default_factory=Counter)
    firsts: dict = field(default_factory=dict)

    def add(self, mark: str | float, count: int, place: int) -> None:
        self.counts[mark] += int(count)
        self.firsts.setdefault(mark, int(place))


class ColumnProfile:
    """Reads the numbers of `columns`, and counts what it meets. Slot `i` is `columns[i]`."""

    def __init__(self, source: Source, columns: Sequence[int], declared: Declared) -> None:
        self.source, self.columns, self.declared = source, list(columns), declared
        self.rows = 0
        self.kept = np.zeros(len(columns), int)
        self.numbers = np.zeros(len(columns), int)
        self.words = np.zeros(len(columns), int)
        self.suspects = [Marks() for _ in columns]
        self.gap_words = [Marks() for _ in columns]
        self.strays = [Marks() for _ in columns]
        self._most = np.full(len(columns), UNROUNDED)
        self._least = np.full(len(columns), 300)
        self._size = np.zeros(len(columns))
        self._codes = np.union1d(SUSPECTS, declared.numbers)
        typed = np.array([source.holds_numbers(column) for column in columns], bool)
        self._typed, self._text = np.flatnonzero(typed), np.flatnonzero(~typed)

    def parse(self, chunk: Chunk) -> Parsed | None:
        """The slow part of reading a chunk's text. It counts nothing, so any thread may do it."""
        if not len(self._text):
            return None
        cells = chunk.cells([self.columns[slot] for slot in self._text])
        return cells, *parse_numbers(cells, self.source.decimal)

    def read(self, chunk: Chunk, parsed: Parsed | None, counted: np.ndarray) -> np.ndarray:
        """The chunk's numbers, `[row, slot]`. Rows that are not `counted` give none."""
        values = np.empty((len(counted), len(self.columns)))
        for slot in self._typed:
            values[:, slot] = chunk.column(self.columns[slot]).to_numpy(zero_copy_only=False)
        if parsed:
            slots = self._text if len(self._typed) else slice(None)
            values[:, slots] = self._read_text(chunk, parsed, counted)
        values[~counted] = np.nan
        self.rows += int(counted.sum())
        self.numbers += len(values) - np.bincount(
            np.flatnonzero(np.isnan(values)) % values.shape[1], minlength=values.shape[1]
        )
        self._count_suspects(values, chunk.places)
        return values

    def arrange(self, values: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """`[row, slot]` as these of the source's columns; column -1 is absent, so all gaps."""
        if np.array_equal(columns, self.columns):
            return values
        return np.where(columns < 0, np.nan, values[:, np.searchsorted(self.columns, columns)])

    def precision(self, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The most and the fewest decimals that these columns' readings are written with."""
        slots = np.searchsorted(self.columns, columns)
        most = np.where(columns < 0, UNROUNDED, useful_decimals(self._most, self._size)[slots])
        most[[self.source.holds_integers(column) for column in columns]] = 0
        return most, np.minimum(self._least[slots], most).clip(0)

    def judge_codes(
        self, slots: Sequence[int], sample: np.ndarray
    ) -> tuple[dict[int, list[float]], list[Message]]:
        """The numbers that are gaps in each slot, and remarks on odd ones that are not."""
        judge = CodeJudge(self.declared, self.source.names, self.source.place)
        codes = {}
        for slot in slots:
            if (marks := self.suspects[slot]).counts:
                seen = sample[sample[:, slot] != KEPT, slot]
                codes[slot] = judge.gaps(self.columns[slot], marks.counts, marks.firsts, seen)
        return {slot: found for slot, found in codes.items() if found}, judge.conclude()

    def refuse_strays(self, slot: int) -> None:
        """Stop at a column's first unknown word."""
        for word, place in self.strays[slot].firsts.items():
            name, count = self.source.names[self.columns[slot]], self.strays[slot].counts[word]
            other = Setting("decimal", "." if self.source.decimal == "," else ",")
            raise DataError(
                f"{self.source.place} {place}: {word!r} among the numbers of {name}"
                f"{f' ({count:,} times)' if count > 1 else ''} is no number. "
                "If it marks a gap give ",
                Setting("missing", {name: word}),
                "; to keep it as it is give ",
                Setting("real", {name: word}),
                Message("; if it is a number, give ", other) if is_misread_number(word) else "",
            )

    def _read_text(self, chunk: Chunk, parsed: Parsed, counted: np.ndarray) -> np.ndarray:
        cells, flat, words = parsed
        values = flat.reshape(len(counted), len(self._text))
        # A column's precision shows early, so later chunks are only sampled.
        seen = values[: max(len(values) // 16, 20_000 // values.shape[1], 1) if self.rows else None]
        real = ~np.isnan(seen) & ~np.isin(seen, self._codes) & counted[: len(seen), None]
        places = decimals_of(cells[: seen.size], self.source.decimal).reshape(seen.shape)
        most, least = np.where(real, places, UNROUNDED).max(0), np.where(real, places, 300).min(0)
        self._most[self._text] = np.maximum(self._most[self._text], most)
        self._least[self._text] = np.minimum(self._least[self._text], least)
        for at in np.flatnonzero((most > 6) & (self._size[self._text] == 0)):
            sizes = np.abs(seen[real[:, at], at])
            self._size[self._text[at]] = np.median(sizes[sizes > 0]) if sizes.any() else 0
        self._count_words(words, flat, chunk.places, counted)
        return values

    def _count_words(
        self, words: Words, flat: np.ndarray, places: np.ndarray, counted: np.ndarray
    ) -> None:
        rows, columns = np.divmod(words.cells, len(self._text))
        keep = counted[rows]
        cells, rows, pairs = words.cells[keep], rows[keep], columns[keep] * len(words.texts)
        pairs += words.which[keep]
        distinct, firsts, counts = np.unique(pairs, return_index=True, return_counts=True)
        for at in np.argsort(firsts):
            column, which = divmod(distinct[at], len(words.texts))
            slot, word = self._text[column], words.texts[which]
            gap = self.declared.is_gap(self.columns[slot], word)
            if gap is None:
                self.words[slot] += counts[at]
            elif not gap:
                flat[cells[pairs == distinct[at]]] = KEPT
                self.numbers[slot] -= counts[at]
                self.kept[slot] += counts[at]
                continue
            marks = (self.gap_words if gap else self.strays)[slot]
            if word and (word in marks.counts or len(marks.counts) < _MOST_WORDS):
                marks.add(word, counts[at], places[rows[firsts[at]]])

    def _count_suspects(self, values: np.ndarray, places: np.ndarray) -> None:
        flat = values.ravel()
        low, high = np.fmin.reduce(flat, initial=np.inf), np.fmax.reduce(flat, initial=-np.inf)
        hits = np.flatnonzero(
            np.isin(flat, self._codes[(low <= self._codes) & (self._codes <= high)])
        )
        rows, slots = np.divmod(hits, values.shape[1])
        pairs = slots * len(self._codes) + np.searchsorted(self._codes, flat[hits])
        distinct, firsts, counts = np.unique(pairs, return_index=True, return_counts=True)
        for pair, first, count in zip(distinct, firsts, counts, strict=True):
            slot, code = divmod(pair, len(self._codes))
            self.suspects[slot].add(float(self._codes[code]), count, places[rows[first]])


def stand_in(readings: np.ndarray, series: np.ndarray) -> np.ndarray:
    """Show the model a kept word as the nearest reading of its series, so that it is no gap."""
    kept = readings == KEPT
    known = pd.DataFrame(np.where(kept, np.nan, readings))
    nearest = known.groupby(series).ffill().groupby(series).bfill().fillna(0.0)
    return np.where(kept, nearest.to_numpy(), readings)
