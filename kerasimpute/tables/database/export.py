"""Writes a database's rows to a CSV or Parquet file."""

from __future__ import annotations

from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from pyarrow import csv

from kerasimpute.tables.formats.registry import FORMATS


def write_file(rows: pa.RecordBatchReader, draft: Path, name: str) -> None:
    """In the format that the `name` asks for, which by default is CSV."""
    name = name.lower()
    if name.endswith(FORMATS["parquet"].suffixes):
        schema = pa.schema([field.remove_metadata() for field in rows.schema])
        with pq.ParquetWriter(draft, schema) as writer:
            for batch in rows:
                writer.write_batch(batch)
        return
    delimiter = "\t" if name.removesuffix(".gz").endswith(".tsv") else ","
    with pa.output_stream(draft, "gzip" if name.endswith(".gz") else None) as out:
        for at, batch in enumerate(rows):
            plain = pa.record_batch([*map(_printable, batch.columns)], batch.schema.names)
            csv.write_csv(plain, out, csv.WriteOptions(include_header=not at, delimiter=delimiter))


def times_as_text(cells: pa.Array) -> pa.Array:
    """As `2024-03-01 06:00:00+01:00`, which SQLite's date functions also read."""
    text = pc.replace_substring_regex(cells.cast(pa.string()), r"\.0+($|[Z+-])", r"\1")
    text = pc.replace_substring_regex(text, "Z$", "+0000")
    return pc.replace_substring_regex(text, r"([+-]\d\d)(\d\d)$", r"\1:\2")


def _printable(cells: pa.Array) -> pa.Array:
    if pa.types.is_timestamp(cells.type):
        return times_as_text(cells)
    if pa.types.is_boolean(cells.type):  # as flags are in any other text file
        return cells.cast(pa.int8())
    if pa.types.is_binary(cells.type) or pa.types.is_nested(cells.type):
        spell = bytes.hex if pa.types.is_binary(cells.type) else str
        values = cells.to_pylist()
        return pa.array([None if one is None else spell(one) for one in values], pa.string())
    return cells
