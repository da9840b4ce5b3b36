"""The interface of every table format: column names, and rows a chunk at a time."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, BinaryIO, Protocol

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kerasimpute.core.panel import Panel
from kerasimpute.core.rows import CHUNK_CELLS
from kerasimpute.errors import DataError, Message

MAX_COLUMNS = 5_000  # a wider table most likely has time running across the page
_MIN_CHUNK_ROWS = 5000  # the first chunk is the sample from which times and roles are inferred
UNNAMED = "column {}"
Opener = Callable[[], BinaryIO]


class Altered(DataError):
    """The output differs from the input in something that should be untouched."""

    @classmethod
    def at(cls, place: str) -> Altered:
        return cls(
            f"the output would differ from the input in {place}, so nothing was written; "
            "export the table as CSV and fill that"
        )


class Chunk(Protocol):
    """Some rows of a table. `places` are their line or row numbers, as the user counts them."""

    places: np.ndarray

    def column(self, index: int) -> pa.Array:
        """One column, in its own type."""
        ...

    def cells(self, columns: Sequence[int]) -> pa.Array:
        """These columns' text, row after row. The columns are given from left to right."""
        ...


@dataclass
class ArrowChunk:
    columns: Sequence[pa.Array]
    places: np.ndarray

    def column(self, index: int) -> pa.Array:
        return self.columns[index]

    def cells(self, columns: Sequence[int]) -> pa.Array:
        return interleave([as_text(self.columns[index]) for index in columns])


@dataclass
class Source:
    """A table's columns and rows, before anything is known of their meaning.

    Attributes:
        format: The kind of table, in words.
        names: The columns' names, all different.
        types: Each column's type, where it has one other than text.
        place: What to call a row in a message.
        decimal: The decimal mark of numbers in text, if any number shows it.
        labels: Columns that may give the time or series but are never readings, such as an index.
        label_role: What to call those columns: a value of `Role`.
        settings: Fields of `ReadOptions` that the source's own shape decides.
        spell_place: Turns one of `Chunk.places` into the number that the user would look for.
        suffixes: Those that the output's name may have, if not all of its format's.
    """

    format: str
    names: list[str]
    types: dict[int, pa.DataType] = field(default_factory=dict)
    place: str = "row"
    decimal: str | None = None
    notes: list[Message | str] = field(default_factory=list)
    labels: set[int] = field(default_factory=set)
    label_role: str = "the index"
    settings: dict[str, Any] = field(default_factory=dict)
    spell_place: Callable[[int], str] = str
    suffixes: tuple[str, ...] = ()
    adds_rows = True
    own_calendar = ""  # its name, if the times drift away from the real dates that they show
    can_highlight = False  # whether `write` takes `highlight`, the cells to list
    is_page = False  # whether it is laid out for people, and so may end in a footer of totals

    def chunks(self) -> Iterator[Chunk]:
        raise NotImplementedError

    def where(self, *places: int) -> str:
        """These rows in a message: `line 3`, or `lines 3 and 9`."""
        noun = self.place if len(places) == 1 else f"{self.place}s"
        return f"{noun} {' and '.join(map(self.spell_place, places))}"

    def amended(self, panel: Panel) -> Panel:
        """The panel that was read from this source, with what only its format knows."""
        return panel

    def form(self) -> dict[str, Any]:
        """The fields of `ReadOptions` that state what was found out about the file's form."""
        return {}

    def check_added_rows(self, after: np.ndarray) -> None:
        """Raise if rows cannot be inserted after these rows. It is called before the slow fill."""

    def verify(self, draft: Path) -> None:
        """Read back what `write` has just written, and raise `Altered` if more than fills changed.

        It is called before the draft replaces a file or reaches a stream.
        """

    def holds_numbers(self, column: int) -> bool:
        kind = self.types.get(column, pa.string())
        return pa.types.is_floating(kind) or pa.types.is_integer(kind) or pa.types.is_decimal(kind)

    def holds_integers(self, column: int) -> bool:
        return pa.types.is_integer(self.types.get(column, pa.string()))


def chunks_of(columns: Sequence[pa.Array]) -> Iterator[ArrowChunk]:
    """Split in-memory columns into chunks. Rows are counted from 0."""
    size, length = (
        max(_MIN_CHUNK_ROWS, 2 * CHUNK_CELLS // max(len(columns), 1)),
        len(columns and columns[0]),
    )
    for start in range(0, length, size):
        places = np.arange(start, min(start + size, length))
        yield ArrowChunk([cells[start : start + size] for cells in columns], places)


def own_types(types: Sequence[pa.DataType]) -> dict[int, pa.DataType]:
    """`Source.types` for columns of these types."""
    text = (pa.string(), pa.large_string(), pa.null())
    return {column: kind for column, kind in enumerate(types) if kind not in text}


def distinct_names(names: Sequence[object]) -> list[str]:
    """Names for the columns: `column 3` where there is none, and `T.1` for a second `T`."""
    if len(names) > MAX_COLUMNS:
        raise DataError(
            f"the table has {len(names):,} columns, and the limit is {MAX_COLUMNS:,}; "
            "if time runs across the page, transpose it, and otherwise split it"
        )
    seen: Counter[str] = Counter()
    distinct = []
    for place, given in enumerate(names, 1):
        name = stem = str(given).strip() or UNNAMED.format(place)
        while seen[name]:
            name = f"{stem}.{seen[stem]}"
            seen[stem] += 1
        seen[name] += 1
        distinct.append(name)
    return distinct


def as_text(column: pa.Array) -> pa.Array:
    return pc.fill_null(column.cast(pa.string()), "")


def interleave(columns: Sequence[pa.Array]) -> pa.Array:
    """Equally long columns as one array, row after row."""
    order = np.arange(len(columns) * len(columns[0])).reshape(len(columns), -1).T
    return pa.concat_arrays(columns).take(order.ravel())


def by_distinct(cells: pa.Array) -> tuple[pa.Array, np.ndarray]:
    """The distinct cells, and each cell's index among them, so that each is parsed only once."""
    encoded = cells.dictionary_encode(null_encoding="encode")
    return encoded.dictionary, encoded.indices.to_numpy()
