"""Comparing a filled Parquet file with its input, cell by cell."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from kerasimpute.tables.formats.arrow import readable, taken
from kerasimpute.tables.patches import Patch
from kerasimpute.tables.source import Altered


@dataclass
class GroupChanges:
    """The changes that were asked for in one row group. Rows are those of the input.

    Attributes:
        after: For each added row, the row that it follows.
        filled: By column, the rows that get a fill.
    """

    length: int = 0
    after: list[np.ndarray] = field(default_factory=list)
    filled: dict[int, list[np.ndarray]] = field(default_factory=dict)

    def record(self, patch: Patch, columns: np.ndarray, width: int) -> None:
        """Take in the patch of the next batch. Columns from `width` on are new."""
        length = len(patch.values) - len(patch.after)
        self.after.append(self.length + patch.after)
        for output in np.flatnonzero(columns < width):
            rows = np.flatnonzero(~np.isnan(patch.values[:length, output]))
            self.filled.setdefault(int(columns[output]), []).append(self.length + rows)
        self.length += length


def compare(given: pq.ParquetFile, written: pq.ParquetFile, changes: list[GroupChanges]) -> None:
    """Raise `Altered` unless the files differ only by these changes, and by new columns."""
    _compare_schemas(given, written)
    if written.num_row_groups != len(changes):
        raise Altered.at("its row groups")
    for group, change in enumerate(changes):
        before, after = given.read_row_group(group), written.read_row_group(group)
        added = np.concatenate([np.empty(0, int), *change.after])
        if len(after) != len(before) + len(added):
            raise Altered.at("its number of rows")
        rows = np.arange(len(before))
        moved = rows + np.searchsorted(added, rows)
        for column, name in enumerate(before.column_names):
            old, new = readable(before[column]), readable(after[column])
            kept = np.ones(len(rows), bool)
            for filled in change.filled.get(column, ()):
                kept[filled] = False
            if len(added) or not kept.all():
                old, new = taken(old, rows[kept]), taken(new, moved[kept])
            if not all(map(pa.Array.equals, leaves(old), leaves(new))):
                raise Altered.at(f"the column {name}")


def _compare_schemas(given: pq.ParquetFile, written: pq.ParquetFile) -> None:
    fields = list(written.schema_arrow)
    for column, old in enumerate(given.schema_arrow):
        if not any((new.name, new.type) == (old.name, old.type) for new in fields[column:][:1]):
            raise Altered.at(f"the name or type of the column {old.name}")
    stored = written.metadata.metadata or {}
    for key, value in (given.metadata.metadata or {}).items():
        # These two describe the columns, so they change with new columns and added rows.
        if key not in (b"ARROW:schema", b"pandas") and stored.get(key) != value:
            raise Altered.at(f"the metadata {key.decode(errors='replace')}")


def leaves(cells: pa.Array) -> Iterator[pa.Array]:
    """Flat arrays that hold all of a column, however nested. Floats come as bits, so NaN is NaN."""
    cells = readable(cells)
    kind = cells.type
    if pa.types.is_map(kind):
        yield from leaves(cells.cast(pa.list_(pa.struct([kind.key_field, kind.item_field]))))
    elif pa.types.is_struct(kind):
        yield cells.is_valid()
        for child in cells.flatten():
            yield from leaves(child)
    elif pa.types.is_nested(kind):
        yield pc.list_value_length(cells)
        yield from leaves(cells.flatten())
    elif pa.types.is_floating(kind):
        yield cells.view(pa.int32() if kind == pa.float32() else pa.int64())
    else:
        yield cells
