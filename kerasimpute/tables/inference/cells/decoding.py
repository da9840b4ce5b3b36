"""What the model sees in place of a code, a censored cell or a state's word."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping, Sequence

import numpy as np
import pandas as pd

from kerasimpute.errors import DataError, Message, Setting
from kerasimpute.tables.inference.cells.codes import CodeJudge, spell_code
from kerasimpute.tables.inference.cells.numbers import is_misread_number, parse_number, split_unit
from kerasimpute.tables.inference.cells.profile import ColumnProfile

_NEAREST = np.finfo(float).max  # a cell that is kept, and says nothing of its value
_BELOW = r"[<≤].*|low?|under|below|bdl|bld|lo[dq]|n\.?d\.?|t|tr|trace|calm"
_ABOVE = r"[>≥].*|hi|high|over|above"


class Decoder:
    """Settles what the cells of these slots mean, given a `sample` of the profile's rows.

    `labels` are the words of the columns of words. In `context` columns, which are never written,
    whatever is in doubt counts as a gap.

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
        judge = CodeJudge(profile.declared, profile.source.names, profile.source.place)
        for slot in slots:
            if slot not in context and slot not in labels:
                self._refuse_strays(slot)
            codes, marks = {}, profile.suspects[slot]
            if marks.counts:
                codes = judge.codes(
                    profile.columns[slot], marks, sample[:, slot], slot not in context
                )
            if codes or profile.words[slot].counts:
                self._settle(slot, codes, sample[:, slot], labels.get(slot))
        self.notes = judge.conclude()

    def decode(self, raw: np.ndarray, series: np.ndarray | None = None) -> np.ndarray:
        """Turn the profile's rows into readings, in place. Stand-ins need the rows' `series`."""
        for slot, (keys, values) in self.tables.items():
            column = raw[:, slot]
            rows = np.flatnonzero(np.isnan(column) | np.isin(column, keys.view(float)))
            bits = (column[rows]).view(np.int64)
            at = np.searchsorted(keys, bits).clip(max=len(keys) - 1)
            column[rows] = np.where(keys[at] == bits, values[at], np.nan)
            if series is not None and _NEAREST in values:
                known = pd.Series(np.where(kept := column == _NEAREST, np.nan, column))
                column[kept] = known.groupby(series).ffill().groupby(series).bfill().fillna(0)[kept]
        return raw

    def _settle(
        self, slot: int, codes: dict[float, bool], sample: np.ndarray, labels: Sequence[str] | None
    ) -> None:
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
                if meanings[word] != _NEAREST:
                    self.censored[slot] = self.censored.get(slot, 0) + counts[word]
        table = {profile.boxes[word]: value for word, value in meanings.items()}
        for code, is_gap in codes.items():
            table[bits := int(np.array(code).view(np.int64))] = np.nan if is_gap else _NEAREST
            if not is_gap:
                self.kept.setdefault(slot, []).append(bits)
        if table:
            keys = sorted(table)
            self.tables[slot] = np.array(keys), np.array([table[key] for key in keys])

    def _stand_in(self, slot: int, word: str, sample: np.ndarray, codes: list[float]) -> float:
        """One unit of the last digit beyond the word's limit, but at most half the limit."""
        profile = self._profile
        declared = profile.declared.limit(profile.columns[slot], word)
        text, decimal = (declared, ".") if declared else (word.lower(), profile.source.decimal)
        side = -1 if re.fullmatch(_BELOW, text) else 1 if re.fullmatch(_ABOVE, text) else 0
        limit = parse_number(text.lstrip("<>≤≥="), decimal)
        places = len(text.partition(decimal or ".")[2])
        if not np.isfinite(limit):  # the limit is taken to be the farthest reading
            readings = sample[np.isfinite(sample) & ~np.isin(sample, codes)]
            if side < 0 and readings.any() and readings.min() == 0:  # a trace is more than none
                readings = readings[readings > 0]
            if not (side and len(readings)):
                return _NEAREST
            limit, places = side * (side * readings).max(), max(profile.style(slot).most, 0)
        return round(limit + side * min(10.0**-places, abs(limit) / 2 or 10.0**-places), 15)

    def _refuse_strays(self, slot: int) -> None:
        """Stop at a column's first unknown word."""
        profile, source = self._profile, self._profile.source
        for word in profile.words_that(slot, None) if profile.strays[slot] else ():
            name, marks = source.names[profile.columns[slot]], profile.words[slot]
            times = f" ({marks.counts[word]:,} times)" if marks.counts[word] > 1 else ""
            shown = word if len(word) < 40 else word[:40] + "…"
            keep = Message("to keep it as it is give ", Setting("real", {name: word}))
            leave = Message("Correct it, or leave the column out with ", Setting("ignore", name))
            if is_misread_number(word):
                other = Setting("decimal", "." if source.decimal == "," else ",")
                cure = Message("For its decimal mark, give ", other)
                if any(profile.style(at).most > 0 for at in range(len(profile.columns))):
                    cure = Message("Its decimal mark is not that of the others. ", leave)
            elif profile.strays[slot] > 3 * marks.counts[word] or shown != word or "=" in word:
                cure = leave
            elif split_unit(word):  # a reading, so never to be filled
                cure = Message("Write it in the unit of the others, or ", keep)
            else:
                cure = Message(
                    "If it marks a gap give ", Setting("missing", {name: word}), "; ", keep
                )
            raise DataError(
                f"{source.place} {marks.firsts[word]}: {shown!r} among the numbers of "
                f"{name}{times} is no number. ",
                cure,
            )
