"""The files that commands read and write. `-` is stdin or stdout."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

import click

from kerasimpute.core.atomic import replacing
from kerasimpute_cli.console import status

if TYPE_CHECKING:
    from kerasimpute.core.predictor import Predictor
    from kerasimpute.tables import FileTable, ReadOptions

STANDARD = Path("-")


class _OnlyTrying(Exception):
    """Leaves `replacing` before it replaces anything."""


def read_data(
    data: Sequence[Path], reading: ReadOptions, predictor: Predictor | None = None
) -> FileTable:
    """Read DATA, finding a model's columns in it if there is a model."""
    from kerasimpute.tables import read_table

    if STANDARD in data and len(data) > 1:
        raise click.UsageError("stdin does not go with other files; leave one out")
    source = sys.stdin.buffer if STANDARD in data else data
    with status("Reading"):
        if predictor is None:
            return read_table(source, reading)
        metadata = predictor.metadata
        reading = replace(reading, **metadata.reading)
        return read_table(source, reading, metadata.columns, metadata.step)


def title_of(data: Sequence[Path]) -> str:
    first = "stdin" if data[0] == STANDARD else data[0].resolve().name
    return first + (f" and {len(data) - 1:,} more" if len(data) > 1 else "")


def draw_paths(output: Path, count: int) -> list[Path]:
    """For `out.csv.gz`: `out_draw01.csv.gz` and so on."""
    suffix = "".join(output.suffixes[-2 if output.suffix.lower() == ".gz" else -1 :])
    return [
        output.parent / f"{output.name.removesuffix(suffix)}_draw{at:0{len(str(count))}}{suffix}"
        for at in range(1, count + 1)
    ]


def check_outputs(outputs: Iterable[Path | None], inputs: Iterable[Path | None]) -> None:
    """Refuse, before the long work, an output that cannot be written or is another of the files."""
    inputs = [*inputs, *click.get_current_context().params.get("others", ())]
    taken = [path for path in inputs if path and path != STANDARD]
    taken += [path for folder in taken if folder.is_dir() for path in folder.rglob("*")]
    for path in (path for path in outputs if path and path != STANDARD):
        if any(_same_file(path, other) for other in taken):
            raise click.UsageError(
                f"{path} is named twice, and would be overwritten; choose another name"
            )
        if path.exists() and not os.access(path, os.W_OK):
            raise click.ClickException(f"cannot write {path}: it is read-only; choose another name")
        with suppress(_OnlyTrying), replacing(path):
            raise _OnlyTrying
        taken.append(path)


@contextmanager
def writing(path: Path) -> Iterator[BinaryIO]:
    """Stdout, or a file that takes the place of `path` once it is whole."""
    if path == STANDARD:
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
    else:
        with replacing(path) as draft, draft.open("wb") as out:
            yield out


def _same_file(one: Path, other: Path) -> bool:
    if one.exists() and other.exists():
        return one.is_file() and one.samefile(other)
    return one.resolve() == other.resolve()
