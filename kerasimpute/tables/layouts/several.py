"""Several sources of one layout, read as one."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from kerasimpute.core.rows import CHUNK_CELLS
from kerasimpute.core.wording import listed
from kerasimpute.errors import DataError, Message, Setting
from kerasimpute.tables.inference.time.finding import find_times
from kerasimpute.tables.inference.time.keys import INSTANT, OFFSET, ROW
from kerasimpute.tables.options import ReadOptions
from kerasimpute.tables.source import ArrowChunk, Chunk, Source, own_types
from kerasimpute.tables.table import Edits

# A row's place is one number that holds its part, too, until a message spells it out.
_FIRST_PLACE, _PART = 8 * 10**17, 10**10
_PLACE = re.compile(r"\b8(\d{7})(\d{10})\b")


@dataclass
class _Chunks:
    """Chunks of several parts as one, so that small files are judged together."""

    parts: Sequence[Chunk]
    places: np.ndarray
    types: dict[int, pa.DataType]

    def column(self, index: int) -> pa.Array:
        kind = self.types.get(index, pa.string())
        return pa.concat_arrays([part.column(index).cast(kind) for part in self.parts])

    def cells(self, columns: Sequence[int]) -> pa.Array:
        return pa.concat_arrays([part.cells(columns) for part in self.parts])


class Several(Source):
    """The `parts` that have rows, by their names, and in the order of their first times."""

    def __init__(self, parts: dict[str, Source], options: ReadOptions) -> None:
        self.parts, heads, self._starts = {}, [], np.empty(0, "M8[us]")
        for name, part in parts.items():
            with blaming(name):
                if chunk := next(part.chunks(), None):
                    self.parts[name] = part
                    cells = [
                        chunk.column(at).take(np.arange(min(len(chunk.places), 200)))
                        for at in range(len(part.names))
                    ]
                    heads.append(ArrowChunk(cells, chunk.places[:200].copy()))
        if not heads:
            raise DataError("the files have no rows")
        (title, first), *others = self.parts.items()
        marks = {part.decimal: name for name, part in self.parts.items() if part.decimal}
        for name, part in others:
            if part.names != first.names:
                odd = [*sorted(set(part.names) ^ set(first.names))] or ["their order"]
                raise DataError(
                    f"{name} has other columns than {title} ({listed(odd)}); fill it by itself"
                )
        if len(marks) > 1:
            raise DataError(
                f"{' and '.join(marks.values())} differ in their decimal mark; make it one"
            )
        super().__init__(f"{len(parts):,} files: {first.format}", first.names, self._types(heads))
        self.place, self.decimal = first.place, next(iter(marks), None)
        self.labels, self.label_role, self.settings = first.labels, first.label_role, first.settings
        self.notes = list(dict.fromkeys(note for part in parts.values() for note in part.notes))
        with self.naming():
            self._sort(heads, options)

    def _types(self, heads: list[ArrowChunk]) -> dict[int, pa.DataType]:
        if not any(part.types for part in self.parts.values()):
            return {}
        names = next(iter(self.parts.values())).names
        schemas = [pa.table(head.columns, names).schema for head in heads]
        try:
            return own_types(pa.unify_schemas(schemas, promote_options="permissive").types)
        except pa.ArrowException as error:
            raise DataError(f"the files' columns differ in type ({error}); make them one") from None

    def _sort(self, heads: list[ArrowChunk], options: ReadOptions) -> None:
        sample = self._joined([*enumerate(heads)])
        for time in find_times(self, sample, options, options.columns)[:1]:
            times = time.read(sample)
            part, micros = (of[times.valid] for of in (sample.places // _PART, times.micros))
            rises = np.diff(micros)[np.diff(part) == 0]
            _, firsts = np.unique(part, return_index=True)
            if len(firsts) == len(heads) and not time.is_dateless:
                sign, parts = np.sign(np.sign(rises).sum()) or 1, [*self.parts.items()]
                order = np.argsort(sign * micros[firsts], kind="stable")
                self.parts = dict(parts[at] for at in order)
                self._starts = micros[firsts][order].view("M8[us]")

    def _joined(self, chunks: list[tuple[int, Chunk]]) -> _Chunks:
        places = [_FIRST_PLACE + at * _PART + chunk.places.astype(np.int64) for at, chunk in chunks]
        return _Chunks([chunk for _, chunk in chunks], np.concatenate(places), self.types)

    def chunks(self) -> Iterator[Chunk]:
        waiting: list[tuple[int, Chunk]] = []
        lengths, rows = [0] * len(self.parts), 0
        for at, (name, part) in enumerate(self.parts.items()):
            with blaming(name):
                for chunk in part.chunks():
                    waiting.append((at, chunk))
                    lengths[at] += len(chunk.places)
                    if (rows := rows + len(chunk.places)) * len(self.names) > CHUNK_CELLS // 2:
                        yield self._joined(waiting)
                        waiting, rows = [], 0
        self.edges = np.cumsum([0, *lengths])
        if waiting:
            yield self._joined(waiting)

    def check_added_rows(self, after: np.ndarray) -> None:
        spans = zip(self.parts.items(), self.edges, self.edges[1:], strict=False)
        for (name, part), start, stop in spans:
            with blaming(name):
                part.check_added_rows(after[(after >= start) & (after < stop)] - start)

    def share_out(self, edits: Edits) -> None:
        """Give rows that are absent between two parts to the one whose month or day they are of."""
        if edits.precedes is None:
            edits.precedes = np.zeros(edits.added.shape[1], bool)
        edits.added = added = edits.added.copy()
        starts = self._starts
        for border, earlier, later in zip(self.edges[1:], starts, starts[1:], strict=False):
            rows = np.flatnonzero((added[ROW] == border - 1) & ~edits.precedes)
            times = (added[INSTANT, rows] + added[OFFSET, rows]).view("M8[us]")
            for unit in ("M8[Y]", "M8[M]", "M8[D]", "M8[h]"):
                if earlier.astype(unit) != (its := later.astype(unit)):
                    moved = rows[np.maximum.accumulate(times.astype(unit) == its)]
                    added[ROW, moved], edits.precedes[moved] = border, True
                    break

    def spelt(self, message: Message) -> Message:
        """A message with each place as its line and its file."""
        names = [*self.parts]

        def spell(part: str | Setting) -> str | Setting:
            if isinstance(part, Setting):
                return part
            return _PLACE.sub(lambda at: f"{int(at[2])} of {names[int(at[1])]}", part)

        return Message(*map(spell, message.parts))

    @contextmanager
    def naming(self) -> Iterator[None]:
        try:
            yield
        except DataError as error:
            raise DataError(self.spelt(error.message)) from None


@contextmanager
def blaming(name: str) -> Iterator[None]:
    try:
        yield
    except DataError as error:
        raise DataError(f"{name}: ", error.message) from None
