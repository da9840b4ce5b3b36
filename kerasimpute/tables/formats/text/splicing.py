"""Writing a patch into a block of text, and leaving every other byte as it is."""

from __future__ import annotations

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kerasimpute.core.rows import slices
from kerasimpute.tables.formats.text.blocks import Block, Dialect, pieces
from kerasimpute.tables.patches import Patch, Patcher
from kerasimpute.tables.source import as_text, interleave

_ALIGNED_GAP = "NaN"  # aligned text cannot have an empty cell
_STYLE_ROWS = 100  # of a block, which show how its cells are quoted and padded


class _CellStyle:
    """How each column's cells are quoted and padded in a block's first rows."""

    def __init__(self, block: Block) -> None:
        starts, ends = block.starts[:_STYLE_ROWS], block.ends[:_STYLE_ROWS]
        quoted, left, right = _extents(block, *np.indices(starts.shape))
        # Judge each column by its cells that end in a digit; failing those by any that are not
        # empty, and failing those by all.
        known = (ends > starts) & (block.text[ends - 1] - np.uint8(ord("0")) < 10)
        known |= ~known.any(0) & (ends > starts)
        known |= ~known.any(0)
        self.quoted = 2 * (quoted & known).sum(0) > known.sum(0)
        sizes = np.stack([right - left, starts - quoted - left, right - quoted - ends])
        self._width, self._before, self._after = sizes.min(1, where=known, initial=1 << 30)
        widest, before, after = sizes.max(1, where=known, initial=0)
        self._lined_up = (widest == self._width) & (before + after > 1)
        self._to_left = (before == self._before) & (after > 1)

    def pad(self, texts: pa.Array, columns: np.ndarray) -> pa.Array:
        if not (self._lined_up | (self._before + self._after > 0)).any():
            return texts
        before, after, to_left = self._before[columns], self._after[columns], self._to_left[columns]
        spare = self._width[columns] - pc.binary_length(texts).to_numpy()
        lined_up = self._lined_up[columns]
        before = np.where(lined_up & ~to_left, np.maximum(spare - after, before > 0), before)
        after = np.where(lined_up & to_left, np.maximum(spare - before, 0), after)
        before, after = (pc.binary_repeat(" ", spaces) for spaces in (before, after))
        return pc.binary_join_element_wise(before, texts, after, "")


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
            names = self._quote(pa.array(names), text[-1] == '"')
            names = names.to_pylist()  # type: ignore[attr-defined]
        whole = cells >= self._dialect.width - 1
        return delimiter.join([text, *names]) + line[len(text) :] if whole else line

    def splice(self, block: Block, patch: Patch) -> pa.Buffer | bytes:
        """The block's bytes, with the patch's fills, new columns and added rows."""
        starts, ends, texts = self._cell_edits(block, patch.values[: len(block.places)])
        if len(patch.after):
            # An added row goes at the end of the line before it; -1 stands for the block's start.
            at = np.append(block.line_ends, block.line_starts[0])[patch.after]
            order = np.argsort(np.concatenate([starts, at - (patch.after < 0)]), kind="stable")
            starts, ends = np.concatenate([starts, at])[order], np.concatenate([ends, at])[order]
            texts = pa.concat_arrays([texts, *self._insertions(block, patch)]).take(order)
        if not len(starts):
            return block.data
        kept = pieces(block.data, np.append(0, ends), np.append(starts, len(block.data)))
        joined = pc.binary_join_element_wise(kept, pa.concat_arrays([texts, pa.array([""])]), "")
        return joined.buffers()[2][: pc.sum(pc.binary_length(joined)).as_py()]

    def _insertions(self, block: Block, patch: Patch) -> tuple[pa.Array, pa.Array]:
        """The added lines above the block's first row, which end in a line end, and the others."""
        values, line_end = patch.values[len(block.places) :], self._dialect.line_end
        parts = []
        for rows in slices(len(patch.after), self._width):
            keys = {column: cells[rows] for column, cells in patch.keys.items()}
            parts.append(self.added_lines(block, values[rows], keys))
        lines = pa.concat_arrays(parts)
        above = pc.utf8_slice_codeunits(lines[: np.sum(patch.after < 0)], len(line_end))
        return pc.binary_join_element_wise(above, line_end, ""), lines[len(above) :]

    def added_lines(self, block: Block, values: np.ndarray, keys: dict[int, pa.Array]) -> pa.Array:
        """The added rows, each after a line end, and written like the block's rows."""
        style, width = _CellStyle(block), self._dialect.width
        quoted = np.pad(style.quoted, (0, self._width - width))
        cells = [pa.repeat(mark, len(values)) for mark in self._marks]
        for column, texts in keys.items():
            cells[column] = self._quote(as_text(texts), quoted[column])
            if self._dialect.aligned:
                cells[column] = pc.if_else(pc.equal(cells[column], ""), self._blank, cells[column])
        rows, outputs = np.nonzero(~np.isnan(values))
        filled = np.zeros((len(values), self._width), bool)
        filled[rows, self._patcher.columns[outputs]] = True
        texts = self._spell(values[rows, outputs], outputs, quoted[self._patcher.columns[outputs]])
        flat = pc.replace_with_mask(interleave(cells), filled.ravel(), texts)
        if not self._dialect.aligned:
            columns = np.tile(np.arange(self._width), len(values))
            flat = pc.if_else(columns < width, style.pad(flat, columns.clip(max=width - 1)), flat)
        widths = np.diff(self._rights, prepend=-1) - 1
        if self._rights.any():
            flat = _pad(flat, np.tile(widths, len(values)), 0)
        lists = pa.ListArray.from_arrays(np.arange(0, len(flat) + 1, self._width), flat)
        lines = pc.binary_join(lists, self._dialect.delimiter)
        return pc.binary_join_element_wise(self._dialect.line_end, lines, "")

    def _cell_edits(
        self, block: Block, values: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, pa.Array]:
        """The byte ranges to replace in the block's own rows, and the text for each."""
        dialect = self._dialect
        written = ~np.isnan(values)
        written[:, self._patcher.columns >= dialect.width] = True
        rows, outputs = np.divmod(np.flatnonzero(written), written.shape[1])
        columns, numbers = self._patcher.columns[outputs], values[rows, outputs]
        absent = columns >= block.counts[rows]
        own = np.minimum(columns, dialect.width - 1)
        if not len(rows):
            return rows, rows, pa.array([], pa.string())
        style = _CellStyle(block)
        texts = self._spell(np.nan_to_num(numbers), outputs, style.quoted[own] & ~absent)
        quoted, starts, ends = _extents(block, rows, own)
        if dialect.aligned:
            ends = block.ends[rows, own] + quoted
        else:
            texts = pc.if_else(absent, texts, style.pad(texts, own))
        starts, ends = (np.where(absent, block.tails[rows], edges) for edges in (starts, ends))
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
        # In aligned text, a fill also replaces the spaces before it, and is right-aligned.
        line_starts = block.line_starts[rows]
        left = np.where(
            own > 0, block.ends[rows, own - 1] + block.is_quoted(rows, own - 1), line_starts
        )
        starts = np.where(absent, starts, left)
        reached = np.maximum(self._rights[follows], starts - line_starts)
        widths = np.where(absent, self._rights[columns] - reached, ends - starts)
        return starts, ends, _pad(texts, widths * self._rights.any(), columns > 0)

    def _spell(self, values: np.ndarray, outputs: np.ndarray, quoted: np.ndarray) -> pa.Array:
        texts = self._patcher.spell(values, outputs, self._decimal)
        plain = not self._patcher.is_text.any() and self._decimal != self._dialect.delimiter
        return texts if plain and not quoted.any() else self._quote(texts, quoted)

    def _quote(self, texts: pa.Array, always: np.ndarray | bool) -> pa.Array:
        quoted = pc.binary_join_element_wise('"', pc.replace_substring(texts, '"', '""'), '"', "")
        needs = pc.match_substring_regex(texts, f'["\r\n{self._dialect.delimiter}]')
        if self._dialect.joins_stamps:
            needs = pc.and_not(needs, pc.match_substring_regex(texts, r"\d \d\d?:\d\d"))
        return pc.if_else(needs.to_numpy(zero_copy_only=False) | always, quoted, texts)


def _extents(block: Block, rows: np.ndarray, columns: np.ndarray) -> list[np.ndarray]:
    """Whether these cells are quoted, and where they start and end with their quotes and spaces."""
    quoted = block.is_quoted(rows, columns)
    edges = [block.starts[rows, columns] - quoted, block.ends[rows, columns] + quoted]
    for edge, look, move in zip(edges, (-1, 0), (-1, 1), strict=True):
        flat, cells = edge.reshape(-1), np.arange(edge.size)
        while len(cells := cells[block.text[flat[cells] + look] == ord(" ")]):
            flat[cells] += move
    return [quoted, *edges]


def _pad(texts: pa.Array, widths: np.ndarray, least: np.ndarray | int) -> pa.Array:
    spaces = np.maximum(widths - pc.utf8_length(texts).to_numpy(), least)
    return pc.binary_join_element_wise(pc.binary_repeat(" ", spaces), texts, "")
