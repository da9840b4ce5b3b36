"""Opening a file of any format that kerasimpute reads, and writing it back filled."""

from __future__ import annotations

import gzip
import shutil
import tempfile
import weakref
from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Any, BinaryIO

import pandas as pd

from kerasimpute.core.atomic import replacing
from kerasimpute.core.panel import Fills
from kerasimpute.core.rows import slices
from kerasimpute.errors import DataError, Setting
from kerasimpute.tables.formats.netcdf.cubes import CubeSource
from kerasimpute.tables.formats.registry import FORMATS
from kerasimpute.tables.formats.text.file import GZIP_MAGIC
from kerasimpute.tables.inference.time.keys import ROW
from kerasimpute.tables.layouts.choice import table_of
from kerasimpute.tables.memory import parsed_frame
from kerasimpute.tables.options import ReadOptions
from kerasimpute.tables.table import Edits, Table

PathName = str | PathLike[str]
SUFFIXES = {".xls", *(suffix for one in FORMATS.values() for suffix in one.suffixes)}
_OLD_WORKBOOK = b"\xd0\xcf\x11\xe0"  # the first bytes of an .xls file
_GZIP_LEVEL = 6  # the gzip command's default; Python's 9 is slower for little gain


class FileTable(Table):
    """A table in a file: text, a workbook, Parquet or NetCDF, told apart by their first bytes.

    The file is read again when the filled one is written.
    """

    _can_highlight = False

    def __init__(
        self,
        source: PathName | BinaryIO,
        options: ReadOptions | None = None,
        model_columns: Sequence[str] = (),
        model_step: str | None = None,
    ) -> None:
        self._file = File(source)
        self.source = self._file.read(options := options or ReadOptions())
        self._can_highlight = self.source.can_highlight
        self.wraps(table_of(self.source, options, model_columns, model_step))

    def check_output(self, name: PathName | None) -> None:
        """Refuse a name that promises another format than the table's own."""
        suffix = Path(name or "").suffix.lower()
        own = self.source.suffixes or self._file.format.suffixes
        if suffix in SUFFIXES and suffix not in own:
            raise DataError(
                f"the output has the format of the input ({self.description.format}), so its "
                f"name should end in {own[0]}, not {suffix}"
            )
        self.source.check_added_rows(self.added[ROW])

    def check_highlight(self) -> None:
        """Refuse to highlight the fills of anything but a workbook."""
        if not self._can_highlight:
            raise DataError(
                "fills are highlighted only in a single Excel workbook that is not resampled; "
                "mark them in columns of their own with ",
                Setting("flags", True),
            )

    def write(
        self,
        fills: Fills,
        out: BinaryIO,
        flags: bool = False,
        name: PathName | None = None,
        highlight: pd.DataFrame | None = None,
    ) -> None:
        """Write the file with its gaps filled; gzipped if the output's `name` ends in `.gz`.

        With `highlight`, a workbook's fills are coloured, and that table is added as a sheet.
        """
        with tempfile.TemporaryDirectory(prefix="kerasimpute-") as folder:
            draft = Path(folder, "output")
            self._draft(fills, draft, flags, name, highlight)
            with draft.open("rb") as written:
                shutil.copyfileobj(written, out)

    def save(
        self,
        fills: Fills,
        path: PathName,
        flags: bool = False,
        highlight: pd.DataFrame | None = None,
    ) -> None:
        """`write` to a path, where the output appears whole or not at all."""
        with replacing(path) as draft:
            self._draft(fills, draft, flags, path, highlight)

    def _draft(
        self,
        fills: Fills,
        draft: Path,
        flags: bool,
        name: PathName | None,
        highlight: pd.DataFrame | None,
    ) -> None:
        if highlight is None:
            self._write_draft(fills, draft, flags, name)
            return
        self.check_highlight()
        self.check_output(name)
        edits = self.edits(fills, flags)
        write_filled(self.source, edits, draft, name, highlight=highlight)
        edits.finish()

    def _write_draft(self, fills: Fills, draft: Path, flags: bool, name: PathName | None) -> None:
        self.check_output(name)
        edits, spans = self.edits(fills, flags), slices(len(fills.values), len(self.panel.columns))
        # A gap is NaN, and so differs even from itself.
        differ = ((fills.values[rows] != self.panel.values[rows]).any() for rows in spans)
        changes = edits.patcher.new_names or edits.added.size or any(differ)
        if changes or _is_zipped(name) != self._file.magic.startswith(GZIP_MAGIC):
            write_filled(self.source, edits, draft, name)
            edits.finish()
        else:  # byte for byte, in packed formats too
            with self._file.open() as original, draft.open("wb") as out:
                shutil.copyfileobj(original, out)

    def to_frame(self, fills: Fills, flags: bool = False, added_rows: bool | None = None) -> Any:
        """The filled rows as a DataFrame, by default with the absent ones; NetCDF as a Dataset."""
        if isinstance(self.source, CubeSource):
            return self.source.patched(self.edits(fills, flags, bool(added_rows)))
        return parsed_frame(self, self.edits(fills, flags, added_rows is not False))


def _is_zipped(name: PathName | None) -> bool:
    return str(name).lower().endswith(".gz")


def write_filled(
    source: Any, edits: Edits, draft: Path, name: PathName | None, **options: Any
) -> None:
    """Write a source with its edits, gzipped if `name` says so, and verify what was written."""
    with draft.open("wb") as out:
        if _is_zipped(name):
            with gzip.GzipFile("", "wb", _GZIP_LEVEL, out, mtime=0) as zipped:
                source.write(edits, zipped, **options)
        else:
            source.write(edits, out, **options)
    source.verify(draft)


class File:
    """A file that can be opened again and again; a pipe is first copied into a temporary one."""

    def __init__(self, source: PathName | BinaryIO) -> None:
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

    def read(self, options: ReadOptions) -> Any:
        if self.magic == _OLD_WORKBOOK:
            raise DataError("this is an old .xls workbook, or has a password; save it as .xlsx")
        self.format = next(one for one in FORMATS.values() if self.magic.startswith(one.magic))
        return self.format.open(self.open, options)

    def open(self) -> BinaryIO:
        return self._path.open("rb")

    def _copy(self, pipe: BinaryIO) -> None:
        self._path = Path(tempfile.mkdtemp(prefix="kerasimpute-"), "input")
        weakref.finalize(self, shutil.rmtree, self._path.parent, ignore_errors=True)
        with self._path.open("wb") as copy:
            shutil.copyfileobj(pipe, copy)
