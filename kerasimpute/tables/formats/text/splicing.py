"""Writing a patch into a block of text, and leaving every other byte as it is."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kerasimpute.core.rows import slices
from kerasimpute.tables.formats.text.blocks import Block, Dialect, pieces
from kerasimpute.tables.inference.cells.numbers import format_numbers
from kerasimpute.tables.inference.cells.profile import UNROUNDED
from kerasimpute.tables.patches import Patch, Patcher
from kerasimpute.tables.source import as_text, interleave

_UNKNOWN_DECIMALS = 18  # too many for fixed notation, so such fills get 15 significant digits
_ALIGNED_GAP = "NaN"


def spell_patch(
    patcher: Patcher, values: np.ndarray, outputs: np.ndarray, decimal: str | None
) -> pa.Array:
    """The text of values that belong to these of a patch's columns."""
    most, least = patcher.decimals()
    most = np.where(most == UNROUNDED, _UNKNOWN_DECIMALS, most)
    return format_numbers(values, most[outputs], least[outputs], decimal)


class Splicer:
    """Writes patches in one file's dialect. `marks` are the columns' own ways to mark a gap."""

    def __init__(
        self, dialect: Dialect, decimal: str | None, patcher: Patcher, marks: dict[int, str]
    ) -> None:
        self._dialect, self._decimal, self._patcher = dialect, decimal, patcher
        self._width = dialect.width + len(patcher.new_names)
        usual = max(marks.values(), key=list(marks.values()).count, default="")
        self._blank = (usual or _ALIGNED_GAP) if dialect.aligned else ""
        self._marks = [self._blank] * self._width
        for column in patcher.columns[patcher.columns < dialect.width]:
            mark = marks.get(column, usual).replace(".", decimal or ".")
            self._marks[column] = mark or self._blank
        self._rights = np.zeros(self._width, int)
        if dialect.ruler is not None and dialect.padded:
            new = np.cumsum([len(name) + 1 for name in patcher.new_names], dtype=int)
            self._rights = np.concatenate([dialect.ruler[1], dialect.ruler[1, -1] + new])

    def header_line(self, line: str, cells: int, is_names: bool) -> str:
        """A line of the header that has so many cells, with the new columns added."""
        names, delimiter = self._patcher.new_names, self._dialect.delimiter
        text = line.rstrip("\r\n")
        if not is_names:
            names = ["-".rjust(len(name)) if self._dialect.aligned else "" for name in names]
        elif names:
            names = self._quote(pa.array([n.replace('"', '""') for n in names]), text[-1] == '"')
            names = names.to_pylist()  # type: ignore[attr-defined]
        whole = cells >= self._dialect.width - 1
        return delimiter.join([text, *names]) + line[len(text) :] if whole else line

    def splice(self, block: Block, patch: Patch) -> pa.Buffer | bytes:
        own = len(block.places)
        starts, ends, texts = self._cell_edits(block, patch.values[:own])
        if len(patch.after):
            at = block.line_ends[patch.after]
            order = np.argsort(np.concatenate([starts, at]), kind="stable")
            starts, ends = np.concatenate([starts, at])[order], np.concatenate([ends, at])[order]
            added = [
                self.added_lines(
                    block,
                    patch.values[own:][rows],
                    {at: cells[rows] for at, cells in patch.keys.items()},
                )
                for rows in slices(len(patch.after), self._width)
            ]
            texts = pa.concat_arrays([texts, *added]).take(order)
        if not len(starts):
            return block.data
        kept = pieces(block.data, np.append(0, ends), np.append(starts, len(block.data)))
        joined = pc.binary_join_element_wise(kept, pa.concat_arrays([texts, pa.array([""])]), "")
        return joined.buffers()[2][: pc.sum(pc.binary_length(joined)).as_py()]

    def added_lines(self, block: Block, values: np.ndarray, keys: dict[int, pa.Array]) -> pa.Array:
        """The added rows, each after a line end, and quoted like the block's first row."""
        quoted = block.is_quoted(0, slice(None))
        cells = [pa.repeat(mark, len(values)) for mark in self._marks]
        for column, texts in keys.items():
            cells[column] = self._quote(as_text(texts), quoted[column])
            if self._dialect.aligned:
                cells[column] = pc.if_else(pc.equal(cells[column], ""), self._blank, cells[column])
        rows, outputs = np.nonzero(~np.isnan(values))
        filled = np.zeros((len(values), self._width), bool)
        filled[rows, self._patcher.columns[outputs]] = True
        texts = self._numbers(values[rows, outputs], outputs, np.zeros(len(rows), bool))
        flat = pc.replace_with_mask(interleave(cells), filled.ravel(), texts)
        widths = np.diff(self._rights, prepend=-1) - 1
        if self._rights.any():
            flat = _pad(flat, np.tile(widths, len(values)), 0)
        lists = pa.ListArray.from_arrays(np.arange(0, len(flat) + 1, self._width), flat)
        lines = pc.binary_join(lists, self._dialect.delimiter)
        return pc.binary_join_element_wise(self._dialect.line_end, lines, "")

    def _cell_edits(
        self, block: Block, values: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, pa.Array]:
        dialect = self._dialect
        written = ~np.isnan(values)
        written[:, self._patcher.columns >= dialect.width] = True
        rows, outputs = np.divmod(np.flatnonzero(written), written.shape[1])
        columns, numbers = self._patcher.columns[outputs], values[rows, outputs]
        absent = columns >= block.counts[rows]
        own = np.minimum(columns, dialect.width - 1)
        starts = np.where(absent, block.tails[rows], block.starts[rows, own])
        ends = np.where(absent, block.tails[rows], block.ends[rows, own])
        quoted = ~absent & block.is_quoted(rows, own)
        texts = self._numbers(np.nan_to_num(numbers), outputs, quoted)
        if np.isnan(numbers).any():
            texts = pc.if_else(np.isnan(numbers), self._blank, texts)
        if not (dialect.aligned or absent.any()):
            return starts, ends, texts
        # A cell past the end of its line follows the line's last cell, or the edit before it.
        follows = np.where(np.diff(rows, prepend=-1) == 0, np.roll(columns, 1), -1)
        follows = np.maximum(follows, block.counts[rows] - 1)
        if not dialect.aligned:
            delimiters = pc.binary_repeat(dialect.delimiter, (columns - follows) * absent)
            return starts, ends, pc.binary_join_element_wise(delimiters, texts, "")
        line_starts = block.line_starts[rows]
        left = np.where(
            own > 0, block.ends[rows, own - 1] + block.is_quoted(rows, own - 1), line_starts
        )
        starts = np.where(absent | quoted, starts, left)
        reached = np.maximum(self._rights[follows], starts - line_starts)
        widths = np.where(absent, self._rights[columns] - reached, ends - starts)
        return (
            starts,
            ends,
            _pad(texts, widths * ~quoted * self._rights.any(), (columns > 0) & ~quoted),
        )

    def _numbers(self, values: np.ndarray, outputs: np.ndarray, quoted: np.ndarray) -> pa.Array:
        texts = spell_patch(self._patcher, values, outputs, self._decimal)
        if self._decimal == self._dialect.delimiter:
            return pc.if_else(quoted, texts, self._quote(texts, False))
        return texts

    def _quote(self, texts: pa.Array, always: bool) -> pa.Array:
        quoted = pc.binary_join_element_wise('"', texts, '"', "")
        special: Sequence[str] = ['"', "\r", "\n", self._dialect.delimiter]
        needs = pc.match_substring_regex(texts, "[" + "".join(special) + "]")
        if self._dialect.joins_stamps:
            needs = pc.and_not(needs, pc.match_substring_regex(texts, r"\d \d\d?:\d\d"))
        return quoted if always else pc.if_else(needs, quoted, texts)


def _pad(texts: pa.Array, widths: np.ndarray, least: np.ndarray | int) -> pa.Array:
    spaces = np.maximum(widths - pc.utf8_length(texts).to_numpy(), least)
    return pc.binary_join_element_wise(pc.binary_repeat(" ", spaces), texts, "")
