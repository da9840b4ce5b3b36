"""A database's rows as a table to fill."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa

from kerasimpute.core.panel import Fills
from kerasimpute.errors import DataError
from kerasimpute.tables.database.address import TableAddress
from kerasimpute.tables.database.export import write_file
from kerasimpute.tables.database.snapshot import Snapshot
from kerasimpute.tables.files import SUFFIXES, FileTable, PathName
from kerasimpute.tables.formats.arrow import filled_schema, patched_batch, readable
from kerasimpute.tables.formats.registry import FORMATS
from kerasimpute.tables.inference.time.zones import Localizer
from kerasimpute.tables.layouts.choice import table_of
from kerasimpute.tables.options import ReadOptions
from kerasimpute.tables.source import ArrowChunk, Source, distinct_names, own_types

_WRITTEN_SUFFIXES = {*FORMATS["text"].suffixes, *FORMATS["parquet"].suffixes}


class DatabaseSource(Source):
    def __init__(self, snapshot: Snapshot, options: ReadOptions) -> None:
        self._snapshot = snapshot
        names = distinct_names(snapshot.schema.names)
        # Two columns of a query may share a name, which those of a table may not.
        are_distinct = len(set(snapshot.schema.names)) == len(names)
        self.schema = pa.schema(
            _in_zone(field if are_distinct else field.with_name(name), options.timezone)
            for field, name in zip(snapshot.schema, names, strict=True)
        )
        super().__init__(
            snapshot.format, names, own_types(self.schema.types), decimal=options.decimal
        )

    def batches(self) -> Iterator[pa.RecordBatch]:
        for batch in self._snapshot.batches():
            yield batch.rename_columns(self.schema.names).cast(self.schema)

    def chunks(self) -> Iterator[ArrowChunk]:
        first = 1
        for batch in self.batches():
            yield ArrowChunk([*map(readable, batch.columns)], first + np.arange(len(batch)))
            first += len(batch)


class DatabaseTable(FileTable):
    """It is written to another table, or to a file in the format that its name asks for."""

    def __init__(
        self, address: TableAddress, options: ReadOptions, columns: Sequence[str], step: str | None
    ) -> None:
        if not address.snapshot.rows:
            raise DataError(f"{address} has no rows")
        self.source = DatabaseSource(address.snapshot, options)
        self.wraps(table_of(self.source, options, columns, step))

    def filled_rows(self, fills: Fills, flags: bool) -> pa.RecordBatchReader:
        edits = self.edits(fills, flags)
        schema = filled_schema(self.source.schema, edits)
        batches = (
            patched_batch(batch, edits.next(len(batch)), edits, schema)
            for batch in self.source.batches()
        )
        return pa.RecordBatchReader.from_batches(schema, batches)

    def check_output(self, name: PathName | None) -> None:
        if Path(name or "").suffix.lower() in SUFFIXES - _WRITTEN_SUFFIXES:
            raise DataError("a database's rows are written as .csv or .parquet; name the file so")

    def _write_draft(self, fills: Fills, draft: Path, flags: bool, name: PathName | None) -> None:
        self.check_output(name)
        write_file(self.filled_rows(fills, flags), draft, str(name))


def _in_zone(field: pa.Field, zone: str | None) -> pa.Field:
    """A database keeps instants, and shows them in the session's zone unless another is given."""
    if not (zone and getattr(field.type, "tz", None)):
        return field
    Localizer(zone, False)  # it refuses an unknown zone
    return field.with_type(pa.timestamp(field.type.unit, zone))
