"""Opening a file of any format that kerasimpute reads, and writing it back filled."""

from __future__ import annotations

import gzip
import shutil
import tempfile
import weakref
from collections.abc import Sequence
from contextlib import nullcontext
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO, cast

import numpy as np

from kerasimpute.core.panel import Fills
from kerasimpute.core.rows import slices
from kerasimpute.errors import DataError
from kerasimpute.tables.formats.text.file import GZIP_MAGIC, TextSource
from kerasimpute.tables.options import ReadOptions
from kerasimpute.tables.table import Table

if TYPE_CHECKING:
    from kerasimpute.tables.formats.excel import WorkbookSource
    from kerasimpute.tables.formats.parquet import ParquetSource

_TEXT_SUFFIXES = (".csv", ".tsv", ".txt", ".gz")
_OTHER_SUFFIXES = (".xlsx", ".xlsm", ".xls", ".parquet", ".pq")


class FileTable(Table):
    """A table in a file. The file is read again when the filled one is written."""

    def __init__(
        self,
        file: _File,
        options: ReadOptions,
        model_columns: Sequence[str],
        model_step: str | None,
    ) -> None:
        self._file = file
        self._format = _source_in(file, options)
        super().__init__(self._format, options, model_columns, model_step)

    def check_output(self, name: str | PathLike[str] | None) -> None:
        """Refuse a name that promises another format than the table's own."""
        suffix, own = Path(name or "").suffix.lower(), self._format.suffixes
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
        values = self.panel.values
        gaps = (
            np.isnan(values[rows]).any() for rows in slices(len(values), len(self.panel.columns))
        )
        if zipped == self._file.magic.startswith(GZIP_MAGIC) and not (
            edits.patcher.new_names or any(gaps)
        ):
            with self._file.open() as original:  # byte for byte, in packed formats too
                shutil.copyfileobj(original, out)
            return
        with gzip.GzipFile("", "wb", 6, out, mtime=0) if zipped else nullcontext(out) as target:
            self._format.write(edits, cast(BinaryIO, target))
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
    return FileTable(_File(source), options or ReadOptions(), model_columns, model_step)


def _source_in(file: _File, options: ReadOptions) -> TextSource | WorkbookSource | ParquetSource:
    if file.magic == b"PAR1":
        from kerasimpute.tables.formats import parquet

        return parquet.ParquetSource(file.open, options)
    if file.magic == b"PK\x03\x04":
        from kerasimpute.tables.formats import excel as workbook

        return workbook.WorkbookSource(file.open, options)
    if file.magic == b"\xd0\xcf\x11\xe0":
        raise DataError("this is an old .xls workbook, or has a password; save it as plain .xlsx")
    return TextSource(file.open, options)


class _File:
    """A file that can be opened again and again; a pipe is first copied into a temporary one."""

    def __init__(self, source: str | PathLike[str] | BinaryIO) -> None:
        try:
            if not isinstance(source, str | PathLike):
                self._copy(source)
            elif Path(source).is_file():
                self._path = Path(source).absolute()
            else:
                with Path(source).open("rb") as pipe:
                    self._copy(pipe)
            with self.open() as file:
                self.magic = file.read(4)
        except OSError as error:
            raise DataError(
                f"cannot read {error.filename or 'the input'}: {error.strerror}"
            ) from None

    def open(self) -> BinaryIO:
        return self._path.open("rb")

    def _copy(self, pipe: BinaryIO) -> None:
        self._path = Path(tempfile.mkdtemp(prefix="kerasimpute-"), "input")
        weakref.finalize(self, shutil.rmtree, self._path.parent, ignore_errors=True)
        with self._path.open("wb") as copy:
            shutil.copyfileobj(pipe, copy)
