"""Fills a folder of Parquet files as one table, into a folder of the same shape."""

from __future__ import annotations

import tempfile
from pathlib import Path

import dask
import dask.dataframe as dd
import pandas as pd
from dask.utils import natural_sort_key

from kerasimpute.card import Predictor
from kerasimpute.distributed.graph import fill_dask
from kerasimpute.errors import DataError
from kerasimpute.filler import Tally
from kerasimpute.rules import Rules
from kerasimpute.tables import ReadOptions

SUFFIXES = (".parquet", ".parq", ".pq")


def fill_folder(
    source: Path, target: Path, predictor: Predictor, rules: Rules, reading: ReadOptions
) -> tuple[Tally, tuple[str, ...]]:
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
    paths = [source / name for name in names]
    labels = [dict(step.split("=", 1) for step in name.parts[:-1] if "=" in step) for name in names]
    with dask.config.set({"dataframe.convert-string": False}):
        frame = dd.from_map(
            _read, paths, labels, meta=_read(paths[0], labels[0]).iloc[:0], enforce_metadata=False
        )
    lazy = fill_dask(frame, predictor, rules, reading)
    with tempfile.TemporaryDirectory(prefix=".kerasimpute-", dir=target.parent) as scratch:
        draft = Path(scratch, target.name)
        writes = [
            dask.delayed(_write)(part, draft / name, list(label))
            for part, name, label in zip(
                lazy.frame.to_delayed(optimize_graph=False), names, labels, strict=True
            )
        ]
        _, tallies = dask.compute(writes, lazy.tallies)
        draft.replace(target)
    total = Tally()
    for tally in tallies:
        total.add(tally)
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


def _read(path: Path, labels: dict[str, str]) -> pd.DataFrame:
    """A folder named like `site=A` stands for a column."""
    try:
        return pd.read_parquet(path, partitioning=None).assign(**labels)
    except ValueError as error:
        raise DataError(f"cannot read {path} as Parquet ({error}); replace or remove it") from None


def _write(part: pd.DataFrame, path: Path, labels: list[str]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    part.drop(columns=labels).to_parquet(path)
