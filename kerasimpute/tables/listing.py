"""Which of a folder's files belong to its record."""

from __future__ import annotations

import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from kerasimpute.errors import DataError
from kerasimpute.tables.files import SUFFIXES, File, PathName
from kerasimpute.tables.formats.registry import FORMATS
from kerasimpute.tables.layouts.several import blaming
from kerasimpute.tables.options import ReadOptions
from kerasimpute.tables.source import Source

_ABOUT = r"(?i)readme|licen[cs]e|_"  # how the names of notes, and of Spark's markers, begin
_HIDDEN = (".", "~$")  # the second is Excel's lock file


def read_file(path: Path, options: ReadOptions) -> Source:
    """A torn Parquet file is refused, or it would pass for text with no rows and be copied."""
    file, parquet = File(path), FORMATS["parquet"]
    if path.suffix.lower() in parquet.suffixes and not file.magic.startswith(parquet.magic):
        raise DataError("it is no Parquet file; replace or remove it")
    return file.read(options)


def files_by_name(
    paths: Sequence[PathName], options: ReadOptions
) -> tuple[dict[str, Path], list[str]]:
    """The files to read, by the relative names that they are written under; and those left out."""
    files: dict[str, Path] = {}
    unread = []
    for given in map(Path, paths):
        if not given.is_dir():
            found = {given.name: given}
        else:
            visible = _visible_files(given)
            found = _data_files(given, visible, options)
            unread += [name for name in visible if name not in found]
        for name, path in found.items():
            if files.setdefault(name, path) != path:
                raise DataError(f"two files are called {name}; give the folder that holds both")
    return files, unread


def _visible_files(folder: Path) -> dict[str, Path]:
    return {
        str(path.relative_to(folder)): path
        for path in sorted(folder.rglob("*"), key=_natural_order)
        if path.is_file()
        if not any(step.startswith(_HIDDEN) for step in path.relative_to(folder).parts)
    }


def _data_files(folder: Path, files: dict[str, Path], options: ReadOptions) -> dict[str, Path]:
    """The files with the suffix that most of the data has, and any others of the same record."""
    names = [name for name in files if not any(re.match(_ABOUT, at) for at in Path(name).parts)]
    if not names:
        raise DataError(f"{folder} holds no files; name a file, or a folder of them")
    suffixes = [*map(_suffix, names)]
    tables = [suffix for suffix in suffixes if suffix in {*SUFFIXES, ".dat"}] or suffixes
    usual = max(dict.fromkeys(tables), key=tables.count)
    record = {name for name in names if _suffix(name) == usual}
    if others := [name for name in names if name not in record]:
        sources = (_try_reading(files[name], options) for name in names if name in record)
        model, stems = next(filter(None, sources), None), {*map(_stem, record)}
        for name in others:
            with blaming(name):
                if _belongs(name, _try_reading(files[name], options), model, stems, usual):
                    record.add(name)
    return {name: files[name] for name in names if name in record}


def _belongs(
    name: str, source: Source | None, model: Source | None, stems: set[str], usual: str
) -> bool:
    """Whether a file with an unusual suffix is part of the record that `model` is part of.

    It raises if it seems to be, but cannot be read with the rest: its period would be invented.
    """
    if not model:
        return bool(source)
    shared = set(source.names) & set(model.names) if source else set()
    is_alike = 2 * len(shared) >= len(model.names)
    if is_alike and type(source) is type(model):
        return True
    if _stem(name) in stems:  # a copy in another format, a plot or a checksum
        return False
    is_numbered_alike = _without_digits(_stem(name)) in map(_without_digits, stems)
    is_torn = not source and _suffix(name) in SUFFIXES - {".txt"}
    if is_alike or is_numbered_alike or is_torn:
        raise DataError(
            f"it seems part of the record, but cannot be read with the {usual} files; "
            "save it as they are, or move it out of the folder"
        )
    return False


def _try_reading(path: Path, options: ReadOptions) -> Source | None:
    with suppress(DataError):
        return read_file(path, options)
    return None


def _suffix(name: str) -> str:
    return Path(name.lower().removesuffix(".gz")).suffix


def _stem(name: str) -> str:
    """A name less its suffixes, which begin with a letter: `2024.01` of `2024.01.csv.zip`."""
    return re.sub(r"(\.[A-Za-z]\w*)+$", "", name)


def _without_digits(name: str) -> str:
    return re.sub(r"\d+", "0", name)


def _natural_order(path: Path) -> list[str | int]:
    """Puts `part.2` before `part.10`."""
    return [int(part) if part.isdecimal() else part for part in re.split(r"(\d+)", str(path))]
