"""The table of file formats. A new format is one module and one line here."""

from __future__ import annotations

import pkgutil
from dataclasses import dataclass
from typing import Any

from kerasimpute.tables.options import ReadOptions
from kerasimpute.tables.source import Opener


@dataclass(frozen=True)
class Format:
    """A format's first bytes, its usual suffixes, and its `Source`, imported when first used.

    The source reads with `chunks()`, and writes the filled file with `write(edits, out)`.
    """

    magic: bytes | tuple[bytes, ...]
    suffixes: tuple[str, ...]
    source: str

    def open(self, opened: Opener, options: ReadOptions) -> Any:
        return pkgutil.resolve_name(f"{__package__}.{self.source}")(opened, options)


# The first whose magic fits is taken.
FORMATS = {
    "parquet": Format(b"PAR1", (".parquet", ".pq", ".parq"), "parquet:ParquetSource"),
    "excel": Format(b"PK\x03\x04", (".xlsx", ".xlsm"), "excel.reading:WorkbookSource"),
    "netcdf": Format(
        (b"CDF\x01", b"CDF\x02", b"CDF\x05", b"\x89HDF"),
        (".nc", ".nc4"),
        "netcdf.file:NetcdfSource",
    ),
    "text": Format(b"", (".csv", ".tsv", ".txt", ".gz"), "text.file:TextSource"),
}
