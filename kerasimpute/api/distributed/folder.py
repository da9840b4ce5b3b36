"""Fills a folder of Parquet files as one table, into a folder of the same shape."""

from __future__ import annotations

import tempfile
from collections.abc import Callable
from pathlib import Path

import dask
import pandas as pd
from dask.utils import natural_sort_key

from kerasimpute.api.distributed.graph import plan_fill, warn
from kerasimpute.core.predictor import Predictor
from kerasimpute.core.rules import Rules
from kerasimpute.core.wording import counted
from kerasimpute.errors import DataError, Message
from kerasimpute.pipeline.counts import FillCounts
from kerasimpute.tables import ReadOptions

SUFFIXES = (".parquet", ".parq", ".pq")


def fill_folder(
    source: Path,
    target: Path,
    predictor: Predictor,
    rules: Rules,
    reading: ReadOptions,
    tell: Callable[[Message], None] = warn,
) -> tuple[FillCounts, tuple[str, ...]]:
    """Return what was filled, and which of the model's columns the files lack.

    `target` appears whole or not at all. Every worker must be able to reach both folders.
    """
    source, target = source.resolve(), target.resolve()
    if target.exists() and (not target.is_dir() or any(target.iterdir())):
        raise DataError(f"{target} is in the way; name a new or empty folder")
    if target.is_relative_to(source) or not target.parent.is_dir():
        raise DataError(
            f"cannot write {target}; name a place in an existing folder outside {source}"
        )
    names = _parquet_files(source)
    lazy = plan_fill(
        [dask.delayed(_read)(source, name) for name in names], predictor, rules, reading, tell
    )
    if lazy.absent_rows:
        rows = counted(lazy.absent_rows, "row")
        tell(Message(f"Dask adds no absent rows, so the output also lacks {rows}"))
    with tempfile.TemporaryDirectory(prefix=".kerasimpute-", dir=target.parent) as scratch:
        draft = Path(scratch, target.name)
        writes = [
            lazy.job.write_file(source / name, draft / name, *pieces)
            for name, pieces in zip(names, lazy.pieces, strict=True)
        ]
        _, counts = dask.compute(writes, lazy.counts)
        draft.replace(target)
    total = FillCounts()
    for count in counts:
        total.add(count)
    return total, lazy.absent


def _parquet_files(folder: Path) -> list[Path]:
    """In the order of their names, with `part.2` before `part.10`. Hidden files are no data."""
    found = (path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    names = [
        name
        for name in found
        if name.suffix in SUFFIXES and not any(step.startswith((".", "_")) for step in name.parts)
    ]
    if not names:
        raise DataError(f"{folder} holds no .parquet files; name a file, or a folder of them")
    return sorted(names, key=lambda name: natural_sort_key(str(name)))


def _read(folder: Path, name: Path) -> pd.DataFrame:
    """A subfolder named like `site=A` stands for a column."""
    path, labels = (
        folder / name,
        dict(step.split("=", 1) for step in name.parts[:-1] if "=" in step),
    )
    try:
        return pd.read_parquet(path, partitioning=None).assign(**labels)
    except ValueError as error:
        raise DataError(f"cannot read {path} as Parquet ({error}); replace or remove it") from None
