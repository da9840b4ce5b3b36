"""Opening whatever holds a table, and resampling and joining it as the options say."""

from __future__ import annotations

import gzip
from collections.abc import Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any, BinaryIO

import pandas as pd

from kerasimpute.core.panel import Fills
from kerasimpute.errors import DataError, Message, Setting
from kerasimpute.tables.files import FileTable, FolderTable, PathName
from kerasimpute.tables.formats.arrow import ArrowSource
from kerasimpute.tables.formats.registry import FORMATS
from kerasimpute.tables.layouts.resampling import JoinedTable, resampled
from kerasimpute.tables.layouts.several import blaming
from kerasimpute.tables.memory import FrameTable
from kerasimpute.tables.options import ReadOptions


def read_table(
    data: Any,
    options: ReadOptions | None = None,
    model_columns: Sequence[str] = (),
    model_step: str | None = None,
) -> Any:
    """A `FileTable` for a path, a folder, a list of paths or a pipe, and otherwise a `FrameTable`.

    With a model's columns and step, the panel has just those columns, and another step is refused.
    """
    options = options or ReadOptions()
    prefixes = [f"with{at + 1 if at else ''}." for at in range(len(options.others))]
    own = [name for name in model_columns if not name.startswith(tuple(prefixes))]
    if options.resample:
        if options.step:
            raise DataError(
                Setting("step"), " does not go with ", Setting("resample"), "; leave it out"
            )
        table = _open(data, replace(options, step="none"), own, None)
        table = ResampledTable(table, options, own, model_step)
    else:
        table = _open(data, options, own, model_step)
    others = {}
    for prefix, other in zip(prefixes, options.others, strict=True):
        theirs = [name.removeprefix(prefix) for name in model_columns if name.startswith(prefix)]
        if model_columns and not theirs:
            raise DataError(
                "the model was trained without this table; train it ", Setting("others")
            )
        with blaming(str(other) if isinstance(other, str | PathLike) else "the other table"):
            others[prefix] = _open_drivers(other, options, prefix, theirs, table.description.series)
    if others:
        table.wraps(JoinedTable(table.inner, others, options))
    return table


def paths_in(data: Any) -> list[PathName]:
    """The paths, if `data` is one or a list of them."""
    paths = list(data) if isinstance(data, list | tuple) else [data]
    return paths if all(isinstance(path, str | PathLike) for path in paths) else []


def _open(data: Any, options: ReadOptions, columns: Sequence[str], step: str | None) -> Any:
    paths = paths_in(data)
    if len(paths) > 1 or any(Path(path).is_dir() for path in paths):
        return FolderTable(paths, options, columns, step)
    is_file = paths or hasattr(data, "readinto")
    return (FileTable if is_file else FrameTable)((paths or [data])[0], options, columns, step)


def _open_drivers(
    data: Any, options: ReadOptions, prefix: str, columns: Sequence[str], series: str | None
) -> Any:
    """Of the options, only the zone, and codes that name no column, apply to it."""

    def own(entries: Sequence[str]) -> tuple[str, ...]:
        return tuple(entry for entry in entries if "=" not in entry)

    labels = {
        name: options.labels[prefix + name] for name in columns if prefix + name in options.labels
    }
    reading = ReadOptions(
        missing=own(options.missing), real=own(options.real), timezone=options.timezone, step="none"
    )
    # As for resampling, it matters whether its readings are held.
    reading = replace(reading, resample="any", labels=labels, drivers=tuple(columns))
    if series:
        try:
            return _open(data, replace(reading, series=options.series, pooled=True), columns, None)
        except DataError as error:
            if error.message.parts[0] != Setting("series"):  # or else it serves every series
                raise
    return _open(data, reading, columns, None)


class ResampledTable(FileTable):
    """A new, wide table, which is written in the format that its output's name asks for."""

    def __init__(self, raw: Any, options: ReadOptions, columns: Sequence[str], step: str | None):
        frame, self._decimals = resampled(raw, options)
        self._source = raw.grid.reader.source
        readings = [name for name in frame if name in raw.panel.columns]
        settled = ReadOptions(
            time=(frame.columns[0],),
            series=raw.description.series or "none",
            columns=tuple(name for name in readings if name not in raw.panel.context),
            real=options.real,
            step=options.resample,
            kinds=dict.fromkeys(readings, "state"),  # so that words stay readings
            tag=("none",),
            hold=("none",),
            labels=options.labels,
            drivers=options.drivers,
        )
        self._table = FrameTable(frame, settled, columns, step)
        self.wraps(self._table.inner)
        was = raw.description
        note = Message(f"{was.rows:,} rows are resampled; each new row starts at its time")
        self.inner.description = self.description = replace(
            self.description,
            format=was.format,
            ignored=was.ignored,
            codes=was.codes,
            notes=(*(one for one in was.notes if one.settings), note, *self.description.notes),
        )

    def to_frame(self, fills: Fills, flags: bool = False, added_rows: bool | None = None) -> Any:
        frame = self._table._source.patched(self.edits(fills, flags, False))
        return self._source.like(frame) if isinstance(self._source, ArrowSource) else frame

    def check_output(self, name: PathName | None) -> None:
        if Path(name or "").suffix.lower() in (".xls", ".xlsm", *FORMATS["netcdf"].suffixes):
            raise DataError("a resampled table is written as .csv, .parquet or .xlsx; name it so")

    def write(
        self, fills: Fills, out: BinaryIO, flags: bool = False, name: PathName | None = None
    ) -> None:
        self.check_output(name)
        frame, suffix = self.to_frame(fills, flags), Path(name or "").suffix.lower()
        for end, finer in (("", 0), ("_lower", 2), ("_upper", 2)):
            frame = frame.round({at + end: most + finer for at, most in self._decimals.items()})
        if suffix in FORMATS["parquet"].suffixes:
            return frame.to_parquet(out, index=False)
        frame = frame.astype(dict.fromkeys(frame.select_dtypes(bool), int))
        if suffix == ".xlsx":
            return _write_workbook(frame, out)
        layout = getattr(self._source, "layout", None)
        delimiter = layout.dialect.delimiter if layout and not layout.dialect.aligned else ","
        delimiter = "\t" if suffix == ".tsv" else delimiter
        decimal = "," if self._source.decimal == "," != delimiter else "."
        text = frame.to_csv(
            sep=delimiter, decimal=decimal, index=False, float_format="%.15g"
        ).encode()
        out.write(gzip.compress(text, mtime=0) if suffix == ".gz" else text)


def _write_workbook(frame: pd.DataFrame, out: BinaryIO) -> None:
    frame = frame.astype(
        dict.fromkeys(frame.select_dtypes("datetimetz"), str)
    )  # Excel has no zones
    with pd.ExcelWriter(out, engine="openpyxl") as book:
        frame.to_excel(book, index=False)
        for row in book.book.active:
            for cell in (cell for cell in row if cell.data_type == "f"):
                cell.data_type = "s"  # a tag such as =A1 stays text
