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
from typing import BinaryIO, cast

import numpy as np

from kerasimpute.core.panel import Fills
from kerasimpute.core.rows import slices
from kerasimpute.errors import DataError
from kerasimpute.tables.formats.registry import FORMATS
from kerasimpute.tables.formats.text.file import GZIP_MAGIC
from kerasimpute.tables.inference.time.keys import ROW
from kerasimpute.tables.options import ReadOptions
from kerasimpute.tables.table import Table

_OLD_WORKBOOK = b"\xd0\xcf\x11\xe0"


class FileTable(Table):
    """A table in a file. The file is read again when the filled one is written."""

    def __init__(
        self,
        file: _File,
        options: ReadOptions,
        model_columns: Sequence[str],
        model_step: str | None,
    ) -> None:
        if file.magic == _OLD_WORKBOOK:
            raise DataError("this is an old .xls workbook, or has a password; save it as .xlsx")
        self._file = file
        self._format = next(one for one in FORMATS.values() if file.magic.startswith(one.magic))
        self._source = self._format.open(file.open, options)
        super().__init__(self._source, options, model_columns, model_step)

    def check_output(self, name: str | PathLike[str] | None) -> None:
        """Refuse a name that promises another format than the table's own."""
        suffix, own = Path(name or "").suffix.lower(), self._format.suffixes
        known = suffix == ".xls" or any(suffix in one.suffixes for one in FORMATS.values())
        if known and suffix not in own:
            raise DataError(
                f"the output has the format of the input ({self.description.format}), so its "
                f"name should end in {own[0]}, not {suffix}"
            )
        self._source.check_added_rows(self._parser.grid.added[ROW])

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
            self._source.write(edits, cast(BinaryIO, target))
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
