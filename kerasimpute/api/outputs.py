"""Guards for the files that a job writes, so that none can replace something that it reads."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from kerasimpute.api.databases import refuse_urls
from kerasimpute.api.settings import PathName
from kerasimpute.core.atomic import replacing
from kerasimpute.errors import DataError, UsageError
from kerasimpute.tables.database.address import TableAddress

Output = PathName | BinaryIO  # a path, or an open stream such as stdout
Target = Output | TableAddress  # where a filled table can go


class _OnlyTrying(Exception):
    """Leaves `replacing` before it replaces anything."""


def path_of(output: Target | None) -> Path | None:
    return Path(output) if isinstance(output, str | os.PathLike) else None


def check_outputs(outputs: Iterable[Target | None], inputs: Iterable[Path]) -> None:
    """Refuse, before the long work, an output that cannot be written or is another of the files."""
    outputs = list(outputs)
    refuse_urls(output=[one for one in outputs if isinstance(one, str)])
    paths = list(filter(None, map(path_of, outputs)))
    check_distinct(paths, inputs)
    for path in paths:
        if path.exists() and not os.access(path, os.W_OK):
            raise DataError(f"cannot write {path}: it is read-only; choose another name")
        with suppress(_OnlyTrying), replacing(path):
            raise _OnlyTrying


def check_distinct(outputs: Iterable[Target | None], inputs: Iterable[Path]) -> None:
    """Refuse an output that is an input, a file in an input folder, or another output."""
    paths = list(inputs)
    paths += [path for folder in paths if folder.is_dir() for path in folder.rglob("*")]
    taken = set(map(_identity, paths)) - {None}
    for path in filter(None, map(path_of, outputs)):
        if (identity := _identity(path)) in taken:
            raise UsageError(
                f"{path} is named twice, and would be overwritten; choose another name"
            )
        taken |= {identity} - {None}


def draw_paths(output: Path, count: int) -> list[Path]:
    """For `out.csv.gz`: `out_draw01.csv.gz` and so on."""
    suffix = "".join(output.suffixes[-2 if output.suffix.lower() == ".gz" else -1 :])
    return [
        output.parent / f"{output.name.removesuffix(suffix)}_draw{at:0{len(str(count))}}{suffix}"
        for at in range(1, count + 1)
    ]


@contextmanager
def writing(output: Output) -> Iterator[BinaryIO]:
    """The stream itself, or a file that takes the place of the path once it is whole."""
    if isinstance(output, str | os.PathLike):
        with replacing(output) as draft, draft.open("wb") as out:
            yield out
    else:
        yield output
        output.flush()


def _identity(path: Path) -> object:
    """Equal for two names of one file, links included. None for a folder, device or pipe."""
    if not path.exists():
        return path.resolve()
    status = path.stat()
    return (status.st_dev, status.st_ino) if path.is_file() else None
