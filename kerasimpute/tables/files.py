"""Opening a file of any format that kerasimpute reads, and writing it back filled."""

from __future__ import annotations

import gzip
import shutil
import tempfile
import weakref
from collections.abc import Sequence
from contextlib import nullcontext
from functools import partial
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

from kerasimpute.errors import DataError
from kerasimpute.tables.options import ReadOptions
from kerasimpute.tables.panel import Fills
from kerasimpute.tables.table import Table
from kerasimpute.tables.text import TextSource

if TYPE_CHECKING:
    from kerasimpute.tables.parquet import ParquetSource
    from kerasimpute.tables.workbook import WorkbookSource

_TEXT_SUFFIXES = (".csv", ".tsv", ".txt", ".gz")
_OTHER_SUFFIXES = (".xlsx", ".xlsm", ".xls", ".parquet", ".pq")


class FileTable(Table):
    """A table in a file. The file is read again when the filled one is written."""

    _source: TextSource | WorkbookSource | ParquetSource

    def check_output(self, name: str | PathLike[str] | None) -> None:
        """Refuse a name that promises another format than the table's own."""
        suffix, own = Path(name or "").suffix.lower(), self._source.suffixes
        if suffix not in own and suffix in _OTHER_SUFFIXES + (_TEXT_SUFFIXES if own else ()):
            raise DataError(
                f"the output has the format of the input ({self.description.format}), so its "
                f"name should end in {own[0] if own else '.csv or the like'}, not {suffix}"
            )

    def write(
        self,
        fills: Fills,
        out: BinaryIO,
        flags: bool = False,
        name: str | PathLike[str] | None = None,
    ) -> None:
        """Write the file with its gaps filled; gzipped if the output's `name` ends in `.gz`."""
        self.check_output(name)
        edits = self._edits(fills, flags)
        zipped = str(name).lower().endswith(".gz")
        with gzip.GzipFile("", "wb", 6, out, mtime=0) if zipped else nullcontext(out) as target:
            self._source.write(edits, target)  # type: ignore[arg-type]
        edits.finish()


def read_table(
    source: str | PathLike[str] | BinaryIO,
    options: ReadOptions | None = None,
    model_columns: Sequence[str] = (),
    model_step: str | None = None,
) -> FileTable:
    """Read text, a workbook or Parquet, told apart by their first bytes.

    With a model's columns and step, the panel has just those columns, and another step is refused.
    """
    options = options or ReadOptions()
    try:
        file = _File(source)
        with file.open() as opened:
            magic = opened.read(4)
    except OSError as error:
        raise DataError(f"cannot read {source}: {error.strerror}") from None
    kind: type[TextSource | WorkbookSource | ParquetSource] = TextSource
    if magic == b"PAR1":
        from kerasimpute.tables.parquet import ParquetSource as kind  # noqa: N813
    elif magic == b"PK\x03\x04":
        from kerasimpute.tables.workbook import WorkbookSource as kind  # noqa: N813
    elif magic == b"\xd0\xcf\x11\xe0":
        raise DataError("this is an old .xls workbook, or has a password; save it as plain .xlsx")
    return FileTable(kind(file.open, options), options, model_columns, model_step)


class _File:
    """A file that can be opened again and again; a pipe is first copied into a temporary one."""

    def __init__(self, source: str | PathLike[str] | BinaryIO) -> None:
        named = isinstance(source, str | PathLike)
        if named and Path(source).is_file():  # type: ignore[arg-type]
            self._path = Path(source).absolute()  # type: ignore[arg-type]
            return
        folder = tempfile.mkdtemp(prefix="kerasimpute-")
        weakref.finalize(self, partial(shutil.rmtree, folder, ignore_errors=True))
        self._path = Path(folder, "input")
        with Path(source).open("rb") if named else nullcontext(source) as pipe:  # type: ignore[arg-type]
            with self._path.open("wb") as copy:
                shutil.copyfileobj(pipe, copy)  # type: ignore[misc]

    def open(self) -> BinaryIO:
        return self._path.open("rb")
