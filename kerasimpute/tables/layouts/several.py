"""Several sources of one layout, read as one."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from kerasimpute.core.panel import Panel
from kerasimpute.core.rows import CHUNK_CELLS
from kerasimpute.core.wording import listed
from kerasimpute.errors import DataError
from kerasimpute.tables.inference.time.finding import find_times
from kerasimpute.tables.inference.time.keys import INSTANT, OFFSET, ROW
from kerasimpute.tables.inference.time.series import PLACES_PER_FILE
from kerasimpute.tables.layouts.hive import site_of
from kerasimpute.tables.options import ReadOptions
from kerasimpute.tables.source import ArrowChunk, Chunk, Source, own_types
from kerasimpute.tables.table import Edits

_HEAD_ROWS = 200  # of each file: enough to find the time, and few enough for thousands of files
_PERIODS = ("M8[Y]", "M8[M]", "M8[D]", "M8[h]")  # that a file may cover, the longest first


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
    """Files of one layout, end to end.

    Attributes:
        parts: The files that have rows, by name, in the order of their first times.
        edges: The row at which each part starts, and the end. It is known once all are read.
    """

    def __init__(self, parts: dict[str, Source], options: ReadOptions) -> None:
        self.parts, heads, self._starts = {}, [], np.empty(0, "M8[us]")
        for name, part in parts.items():
            with blaming(name):
                if part.own_calendar:
                    raise DataError(
                        f"the calendar {part.own_calendar} is not supported across several files; "
                        "join them into one first"
                    )
                if head := _head(part):
                    self.parts[name] = part
                    heads.append(head)
        if not heads:
            raise DataError("the files have no rows")
        self._check_columns()
        first = next(iter(self.parts.values()))
        super().__init__(
            f"{len(parts):,} files: {first.format}",
            first.names,
            self._types(heads),
            place=first.place,
            decimal=self._decimal_mark(),
            notes=list(dict.fromkeys(note for part in parts.values() for note in part.notes)),
            labels=first.labels,
            label_role=first.label_role,
            settings=first.settings,
            spell_place=self._line_and_file,
        )
        self.adds_rows = first.adds_rows
        self._sort(heads, options)

    def amended(self, panel: Panel) -> Panel:
        return next(iter(self.parts.values())).amended(panel)

    def _line_and_file(self, place: int) -> str:
        file, line = divmod(int(place), PLACES_PER_FILE)
        return f"{line} of {[*self.parts][file]}"

    def _check_columns(self) -> None:
        (title, first), *others = self.parts.items()
        for name, part in others:
            if part.names != first.names:
                odd = sorted(set(part.names) ^ set(first.names)) or ["their order"]
                raise DataError(
                    f"{name} has other columns than {title} ({listed(odd)}); fill it by itself"
                )

    def _decimal_mark(self) -> str | None:
        marks = {part.decimal: name for name, part in self.parts.items() if part.decimal}
        if len(marks) > 1:
            raise DataError(
                f"{' and '.join(marks.values())} differ in their decimal mark; make it one"
            )
        return next(iter(marks), None)

    def _types(self, heads: list[ArrowChunk]) -> dict[int, pa.DataType]:
        """Types that hold every file's cells: floats, say, if one file has integers."""
        if not any(part.types for part in self.parts.values()):
            return {}
        names = next(iter(self.parts.values())).names
        schemas = [pa.table(head.columns, names).schema for head in heads]
        try:
            return own_types(pa.unify_schemas(schemas, promote_options="permissive").types)
        except pa.ArrowException as error:
            raise DataError(f"the files' columns differ in type ({error}); make them one") from None

    def _sort(self, heads: list[ArrowChunk], options: ReadOptions) -> None:
        """Order the files by time, each site's together. Without dates, keep the given order."""
        sample = self._joined([*enumerate(heads)])
        found = find_times(self, sample, options, options.columns)
        if not found or found[0].is_dateless:
            return
        times = found[0].read(sample)
        files, micros = sample.places[times.valid] // PLACES_PER_FILE, times.micros[times.valid]
        _, firsts = np.unique(files, return_index=True)
        if len(firsts) < len(heads):
            return
        steps = np.diff(micros)[np.diff(files) == 0]
        direction = -1 if np.sign(steps).sum() < 0 else 1  # newest first, as the rows are
        parts = [*self.parts.items()]
        by_site: dict[tuple, list[int]] = {}
        for at in np.argsort(direction * micros[firsts], kind="stable"):
            by_site.setdefault(site_of(parts[at][1]), []).append(at)
        order = np.concatenate([*by_site.values()])
        self.parts = dict(parts[at] for at in order)
        self._starts = micros[firsts][order].view("M8[us]")

    def _joined(self, chunks: list[tuple[int, Chunk]]) -> _Chunks:
        places = [at * PLACES_PER_FILE + chunk.places.astype(np.int64) for at, chunk in chunks]
        return _Chunks([chunk for _, chunk in chunks], np.concatenate(places), self.types)

    def chunks(self) -> Iterator[Chunk]:
        """Small files are joined, since the first chunk is the sample for all inference."""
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

    def form(self) -> dict[str, Any]:
        """What all the files have in common."""
        first, *others = (part.form() for part in self.parts.values())
        return {key: one for key, one in first.items() if all(o.get(key) == one for o in others)}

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
        sites = [*map(site_of, self.parts.values())]
        for at in range(1, len(self._starts)):
            if sites[at - 1] != sites[at]:
                continue
            border, earlier, later = self.edges[at], self._starts[at - 1], self._starts[at]
            rows = np.flatnonzero((added[ROW] == border - 1) & ~edits.precedes)
            times = (added[INSTANT, rows] + added[OFFSET, rows]).view("M8[us]")
            for unit in _PERIODS:
                if earlier.astype(unit) != (period := later.astype(unit)):
                    moved = rows[np.maximum.accumulate(times.astype(unit) == period)]
                    added[ROW, moved], edits.precedes[moved] = border, True
                    break


def _head(part: Source) -> ArrowChunk | None:
    """A copy of the first rows, if there are any."""
    if not (chunk := next(part.chunks(), None)):
        return None
    rows = np.arange(min(len(chunk.places), _HEAD_ROWS))
    columns = [chunk.column(at).take(rows) for at in range(len(part.names))]
    return ArrowChunk(columns, chunk.places[rows])


@contextmanager
def blaming(name: str) -> Iterator[None]:
    """Put this name before the message of any `DataError`."""
    try:
        yield
    except DataError as error:
        raise DataError(f"{name}: ", error.message) from None
