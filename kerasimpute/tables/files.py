"""Opening a file of any format that kerasimpute reads, and writing it back filled."""

from __future__ import annotations

import gzip
import re
import shutil
import tempfile
import weakref
from collections.abc import Sequence
from contextlib import ExitStack, nullcontext, suppress
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any, BinaryIO

from kerasimpute.core.atomic import replacing
from kerasimpute.core.panel import Fills
from kerasimpute.core.rows import slices
from kerasimpute.core.wording import listed
from kerasimpute.errors import DataError
from kerasimpute.tables.formats.cubes import CubeSource
from kerasimpute.tables.formats.registry import FORMATS
from kerasimpute.tables.formats.text.file import GZIP_MAGIC
from kerasimpute.tables.inference.header import NoData
from kerasimpute.tables.inference.time.keys import ROW
from kerasimpute.tables.layouts.choice import table_of
from kerasimpute.tables.layouts.several import Several, blaming
from kerasimpute.tables.memory import parsed_frame
from kerasimpute.tables.options import ReadOptions
from kerasimpute.tables.table import Edits, Table

PathName = str | PathLike[str]
SUFFIXES = {".xls", *(suffix for one in FORMATS.values() for suffix in one.suffixes)}
_OLD_WORKBOOK = b"\xd0\xcf\x11\xe0"


class FileTable(Table):
    """A table in a file: text, a workbook, Parquet or NetCDF, told apart by their first bytes.

    The file is read again when the filled one is written.
    """

    def __init__(
        self,
        source: PathName | BinaryIO,
        options: ReadOptions | None = None,
        model_columns: Sequence[str] = (),
        model_step: str | None = None,
    ) -> None:
        self._file = File(source)
        self.source = self._file.read(options := options or ReadOptions())
        self.wraps(table_of(self.source, options, model_columns, model_step))

    def check_output(self, name: PathName | None) -> None:
        """Refuse a name that promises another format than the table's own."""
        suffix, own = Path(name or "").suffix.lower(), self._file.format.suffixes
        if suffix in SUFFIXES and suffix not in own:
            raise DataError(
                f"the output has the format of the input ({self.description.format}), so its "
                f"name should end in {own[0]}, not {suffix}"
            )
        self.source.check_added_rows(self.added[ROW])

    def write(
        self, fills: Fills, out: BinaryIO, flags: bool = False, name: PathName | None = None
    ) -> None:
        """Write the file with its gaps filled; gzipped if the output's `name` ends in `.gz`."""
        self.check_output(name)
        edits, spans = self.edits(fills, flags), slices(len(fills.values), len(self.panel.columns))
        # A gap is NaN, and so differs even from itself.
        differ = ((fills.values[rows] != self.panel.values[rows]).any() for rows in spans)
        changes = edits.patcher.new_names or edits.added.size or any(differ)
        if changes or _is_zipped(name) != self._file.magic.startswith(GZIP_MAGIC):
            _write(self.source, edits, out, name)
            edits.finish()
        else:
            with self._file.open() as original:  # byte for byte, in packed formats too
                shutil.copyfileobj(original, out)

    def save(self, fills: Fills, path: PathName, flags: bool = False) -> None:
        """`write` to a path, where the output appears whole or not at all."""
        with replacing(path) as draft, draft.open("wb") as out:
            self.write(fills, out, flags, path)

    def to_frame(self, fills: Fills, flags: bool = False, added_rows: bool | None = None) -> Any:
        """The filled rows as a DataFrame, by default with the absent ones; NetCDF as a Dataset."""
        if isinstance(self.source, CubeSource):
            return self.source.patched(self.edits(fills, flags, bool(added_rows)))
        return parsed_frame(self, self.edits(fills, flags, added_rows is not False))


class FolderTable(FileTable):
    """Files of one layout as one record. Each is written back under its own name."""

    def __init__(
        self,
        paths: Sequence[PathName],
        options: ReadOptions,
        model_columns: Sequence[str] = (),
        model_step: str | None = None,
    ) -> None:
        self._paths: dict[str, Path] = {}
        self._folders = [Path(path) for path in paths if Path(path).is_dir()]
        for given in map(Path, paths):
            for path in data_files(given) if given.is_dir() else [given]:
                name = str(path.relative_to(given if given.is_dir() else given.parent))
                if self._paths.setdefault(name, path) != path:
                    raise DataError(f"two files are called {name}; give the folder that holds both")
        parts = {}
        for name, path in self._paths.items():
            with blaming(name), suppress(NoData):
                parts[name] = File(path).read(options)
        self.source = source = Several(parts, options)
        if bare := [name for name in self._paths if name not in source.parts]:
            source.notes.append(f"there are no rows in {listed(bare)}")
        with source.naming():
            self.wraps(table_of(source, options, model_columns, model_step))
        notes = tuple(map(source.spelt, self.description.notes))
        self.inner.description = self.description = replace(self.description, notes=notes)

    def check_output(self, name: PathName | None) -> None:
        folder = Path(name or "-")
        named_as_file = folder.suffix.lower() in SUFFIXES or str(folder) == "-"
        if not folder.is_dir() and (named_as_file or folder.exists()):
            raise DataError(f"several files are filled into a folder, which {folder} is not")
        if not folder.resolve().parent.is_dir():
            raise DataError(f"cannot write {folder}; name a place in a folder that exists")
        inputs = {path.resolve() for path in self._paths.values()}
        if any(folder.resolve().is_relative_to(own.resolve()) for own in self._folders) or any(
            (folder / name).resolve() in inputs for name in self._paths
        ):
            raise DataError(f"{folder} would be among the inputs; choose another folder")
        self.source.check_added_rows(self.added[ROW])

    def paths_under(self, folder: PathName) -> list[Path]:
        """The files that `save` would write."""
        return [Path(folder, name) for name in self._paths]

    def write(
        self, fills: Fills, out: BinaryIO, flags: bool = False, name: PathName | None = None
    ) -> None:
        raise DataError("several files are filled into a folder; name one")

    def save(self, fills: Fills, path: PathName, flags: bool = False) -> None:
        """No file takes its place before all are written."""
        self.check_output(path)
        edits, parts = self.edits(fills, flags), self.source.parts
        self.source.share_out(edits)
        with ExitStack() as stack:
            for name in dict.fromkeys([*parts, *self._paths]):
                Path(path, name).parent.mkdir(parents=True, exist_ok=True)
                with stack.enter_context(replacing(Path(path, name))).open("wb") as out:
                    if name in parts:
                        _write(parts[name], edits, out, name)
                    else:
                        out.write(self._paths[name].read_bytes())
            edits.finish()


def data_files(folder: Path) -> list[Path]:
    """The files with the suffix that most of the data has, less notes and hidden files."""
    found = [
        path
        for path in sorted(folder.rglob("*"), key=_natural_order)
        if path.is_file() and not re.match(r"(?i)readme|licen[cs]e", path.name)
        if not any(step.startswith((".", "_", "~$")) for step in path.relative_to(folder).parts)
    ]
    kinds = [Path(path.name.lower().removesuffix(".gz")).suffix for path in found]
    tables = [kind for kind in kinds if kind in {*SUFFIXES, ".dat"}] or kinds
    if not found:
        raise DataError(f"{folder} holds no files; name a file, or a folder of them")
    usual = max(tables, key=tables.count)
    return [path for path, kind in zip(found, kinds, strict=True) if kind == usual]


def _natural_order(path: Path) -> list[str | int]:
    """Puts `part.2` before `part.10`."""
    return [int(part) if part.isdecimal() else part for part in re.split(r"(\d+)", str(path))]


def _is_zipped(name: PathName | None) -> bool:
    return str(name).lower().endswith(".gz")


def _write(source: Any, edits: Edits, out: BinaryIO, name: PathName | None) -> None:
    with gzip.GzipFile("", "wb", 6, out, mtime=0) if _is_zipped(name) else nullcontext(out) as file:
        source.write(edits, file)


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
