"""Replaces missing codes, censored cells and category words with the numbers a model sees."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping, Sequence

import numpy as np
import pandas as pd

from kerasimpute.errors import DataError, Message, Setting
from kerasimpute.tables.inference.cells.codes import CodeJudge, spell_code
from kerasimpute.tables.inference.cells.numbers import is_misread_number, parse_number, split_unit
from kerasimpute.tables.inference.cells.profile import ColumnProfile

# Marks a cell that is kept but gives no value. The model sees the reading before it, or after.
_USE_NEIGHBOUR = np.finfo(float).max
# Words for a value below, or above, what the instrument can measure.
_BELOW = r"[<≤].*|low?|under|below|bdl|bld|lo[dq]|n\.?d\.?|t|tr|trace|calm"
_ABOVE = r"[>≥].*|hi|high|over|above"
_SHOWN_CHARACTERS = 40  # of a word in a message; a longer one is prose, and no code
_FREE_TEXT_FACTOR = 3  # a word that is under a third of the unknown cells is not the only problem


class Decoder:
    """Decides what the raw cells of these slots mean, given a `sample` of the profile's rows.

    `labels` are the categories of each categorical slot. In `context` slots, which are never
    written, an ambiguous code counts as a gap. Cells are matched by their float64 bit patterns,
    since each word is stored as a NaN with a payload of its own (see `ColumnProfile`).

    Attributes:
        codes: For each slot, the numbers that are gaps.
        gaps: For each slot, the numbers and words that are gaps, with their counts.
        censored: For each slot, how many cells give a limit and no value.
        kept: For each slot, the bits of the cells that hold no reading, and must stay as they are.
        tables: For each slot that needs any decoding, the cells' sorted bits and their values.
    """

    def __init__(
        self,
        profile: ColumnProfile,
        slots: Sequence[int],
        sample: np.ndarray,
        labels: Mapping[int, Sequence[str]],
        context: Collection[int],
    ) -> None:
        self._profile = profile
        self.codes: dict[int, list[float]] = {}
        self.gaps: dict[int, dict[str, int]] = {}
        self.censored: dict[int, int] = {}
        self.kept: dict[int, list[int]] = {}
        self.tables: dict[int, tuple[np.ndarray, np.ndarray]] = {}
        judge = CodeJudge(profile.declared, profile.source.names, profile.source.where)
        for slot in slots:
            if slot not in context and slot not in labels:
                self._refuse_unknown_words(slot)
            codes, marks = {}, profile.suspects[slot]
            if marks.counts:
                codes = judge.codes(
                    profile.columns[slot], marks, sample[:, slot], slot not in context
                )
            if codes or profile.words[slot].counts:
                self._build_table(slot, codes, sample[:, slot], labels.get(slot))
        self.notes = judge.conclude()

    def decode(self, raw: np.ndarray, series: np.ndarray | None = None) -> np.ndarray:
        """Turn raw rows into readings, in place.

        A kept cell with no value takes a neighbour's, if the rows' `series` are given.
        """
        for slot, (keys, values) in self.tables.items():
            column = raw[:, slot]
            rows = np.flatnonzero(np.isnan(column) | np.isin(column, keys.view(float)))
            bits = (column[rows]).view(np.int64)
            at = np.searchsorted(keys, bits).clip(max=len(keys) - 1)
            column[rows] = np.where(keys[at] == bits, values[at], np.nan)
            if series is not None and _USE_NEIGHBOUR in values:
                known = pd.Series(np.where(kept := column == _USE_NEIGHBOUR, np.nan, column))
                column[kept] = known.groupby(series).ffill().groupby(series).bfill().fillna(0)[kept]
        return raw

    def _build_table(
        self, slot: int, codes: dict[float, bool], sample: np.ndarray, labels: Sequence[str] | None
    ) -> None:
        """Record what each of one slot's codes and words decodes to."""
        profile, counts = self._profile, self._profile.words[slot].counts
        self.codes[slot] = [code for code, is_gap in codes.items() if is_gap]
        self.gaps[slot] = {
            spell_code(c): profile.suspects[slot].counts[c] for c in self.codes[slot]
        }
        self.gaps[slot] |= {
            w: counts[w] for w in profile.words_that(slot, True, labels is not None)
        }
        meanings = {word: float(index) for index, word in enumerate(labels or ()) if word in counts}
        for word in profile.words_that(slot, False):
            if word not in meanings:
                meanings[word] = self._stand_in(slot, word, sample, list(codes))
                self.kept.setdefault(slot, []).append(profile.boxes[word])
                if meanings[word] != _USE_NEIGHBOUR:
                    self.censored[slot] = self.censored.get(slot, 0) + counts[word]
        table = {profile.boxes[word]: value for word, value in meanings.items()}
        for code, is_gap in codes.items():
            table[bits := int(np.array(code).view(np.int64))] = np.nan if is_gap else _USE_NEIGHBOUR
            if not is_gap:
                self.kept.setdefault(slot, []).append(bits)
        if table:
            keys = sorted(table)
            self.tables[slot] = np.array(keys), np.array([table[key] for key in keys])

    def _stand_in(self, slot: int, word: str, sample: np.ndarray, codes: list[float]) -> float:
        """The value that replaces a censored cell: 0.04 for `<0.05`.

        It is beyond the limit by one unit of the limit's last digit, and by at most half of it.
        """
        profile = self._profile
        declared = profile.declared.limit(profile.columns[slot], word)
        text, decimal = (declared, ".") if declared else (word.lower(), profile.source.decimal)
        side = -1 if re.fullmatch(_BELOW, text) else 1 if re.fullmatch(_ABOVE, text) else 0
        limit = parse_number(text.lstrip("<>≤≥="), decimal)
        places = len(text.partition(decimal or ".")[2])
        if not np.isfinite(limit):  # no limit is given, so take the most extreme reading
            readings = sample[np.isfinite(sample) & ~np.isin(sample, codes)]
            if side < 0 and readings.any() and readings.min() == 0:  # "trace" is above zero
                readings = readings[readings > 0]
            if not (side and len(readings)):
                return _USE_NEIGHBOUR
            limit, places = side * (side * readings).max(), max(profile.style(slot).most, 0)
        return round(limit + side * min(10.0**-places, abs(limit) / 2 or 10.0**-places), 15)

    def _refuse_unknown_words(self, slot: int) -> None:
        """Raise at the first unknown word among a column's numbers, with the likeliest cure."""
        profile, source = self._profile, self._profile.source
        for word in profile.words_that(slot, None) if profile.strays[slot] else ():
            name, marks = source.names[profile.columns[slot]], profile.words[slot]
            times = f" ({marks.counts[word]:,} times)" if marks.counts[word] > 1 else ""
            shown = word if len(word) < _SHOWN_CHARACTERS else word[:_SHOWN_CHARACTERS] + "…"
            keep = Message("to keep it as it is give ", Setting("real", {name: word}))
            leave = Message("Correct it, or leave the column out with ", Setting("ignore", name))
            if is_misread_number(word):
                other = Setting("decimal", "." if source.decimal == "," else ",")
                cure = Message("For its decimal mark, give ", other)
                if any(profile.style(at).most > 0 for at in range(len(profile.columns))):
                    cure = Message("Its decimal mark is not that of the others. ", leave)
            elif (
                profile.strays[slot] > _FREE_TEXT_FACTOR * marks.counts[word]
                or shown != word
                or "=" in word
            ):
                cure = leave
            elif split_unit(word):  # a reading in another unit, so do not offer to fill it
                cure = Message("Write it in the unit of the others, or ", keep)
            else:
                cure = Message(
                    "If it marks a gap give ", Setting("missing", {name: word}), "; ", keep
                )
            raise DataError(
                f"{source.where(marks.firsts[word])}: {shown!r} among the numbers of "
                f"{name}{times} is no number. ",
                cure,
            )
