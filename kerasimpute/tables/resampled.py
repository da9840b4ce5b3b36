"""The table that `resample` makes, and how it is written."""

from __future__ import annotations

import gzip
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, BinaryIO

import pandas as pd
import pyarrow as pa

from kerasimpute.core.panel import Fills
from kerasimpute.errors import DataError, Message
from kerasimpute.tables.files import FileTable, PathName
from kerasimpute.tables.formats.registry import FORMATS
from kerasimpute.tables.layouts.judged_signals import judge_signals, suspect_notes
from kerasimpute.tables.layouts.resampling import resampled
from kerasimpute.tables.memory import FrameTable
from kerasimpute.tables.options import ReadOptions


class ResampledTable(FileTable):
    """A new, wide table, which is written in the format that its output's name asks for."""

    def __init__(self, raw: Any, options: ReadOptions, columns: Sequence[str], step: str | None):
        judged = list(judge_signals(raw.signals(), options))
        frame, made = resampled(raw, judged, options)
        self._decimals = {
            name: column.decimals
            for name, column in made.items()
            if column.decimals >= 0 and name not in raw.panel.labels
        }
        self._source = raw.grid.reader.source
        readings = [name for name in frame if name in raw.panel.columns]
        settled = ReadOptions(
            time=(frame.columns[0],),
            series=raw.description.series or "none",
            columns=tuple(name for name in readings if name not in raw.panel.context),
            real=options.real,
            step=options.resample,
            start=options.start,
            end=options.end,
            kinds=dict.fromkeys(readings, "state"),  # so that words stay readings
            tag=("none",),
            hold=("none",),
            labels=options.labels,
            drivers=options.drivers,
        )
        self._table = FrameTable(frame, settled, columns, step)
        self.wraps(self._table.inner)
        kinds = {name: column.kind for name, column in made.items()}
        part_sums = {name: one.part_sums for name, one in made.items() if one.part_sums is not None}
        panel = replace(self.panel, kinds=kinds, part_sums=part_sums)
        self.inner.panel = self.panel = self._source.amended(panel)
        suspect = suspect_notes({one.signal.name: one.suspect for one in judged}, "the steps")
        was = raw.description
        note = Message(f"{was.rows:,} rows are resampled; each new row starts at its time")
        self.inner.description = self.description = replace(
            self.description,
            format=was.format,
            ignored=was.ignored,
            codes=was.codes,
            notes=(
                *(one for one in was.notes if one.settings),
                note,
                *suspect,
                *(note for column in made.values() for note in column.notes),
                *self.description.notes,
            ),
        )

    def to_frame(self, fills: Fills, flags: bool = False, added_rows: bool | None = None) -> Any:
        frame = self._table._source.patched(self.edits(fills, flags))
        return self._source.like(frame) if hasattr(self._source, "like") else frame

    def filled_rows(self, fills: Fills, flags: bool) -> pa.RecordBatchReader:
        return pa.Table.from_pandas(self._rounded(fills, flags), preserve_index=False).to_reader()

    def _rounded(self, fills: Fills, flags: bool) -> pd.DataFrame:
        frame = self.to_frame(fills, flags)
        for end, finer in (("", 0), ("_lower", 2), ("_upper", 2)):
            frame = frame.round({at + end: most + finer for at, most in self._decimals.items()})
        return frame

    def check_output(self, name: PathName | None) -> None:
        if Path(name or "").suffix.lower() in (".xls", ".xlsm", *FORMATS["netcdf"].suffixes):
            raise DataError("a resampled table is written as .csv, .parquet or .xlsx; name it so")

    def _write_draft(self, fills: Fills, draft: Path, flags: bool, name: PathName | None) -> None:
        self.check_output(name)
        frame, suffix = self._rounded(fills, flags), Path(name or "").suffix.lower()
        if suffix in FORMATS["parquet"].suffixes:
            return frame.to_parquet(draft, index=False)
        frame = frame.astype(dict.fromkeys(frame.select_dtypes(bool), int))
        if suffix == ".xlsx":
            with draft.open("wb") as out:
                return _write_workbook(frame, out)
        layout = getattr(self._source, "layout", None)
        delimiter = layout.dialect.delimiter if layout and not layout.dialect.aligned else ","
        delimiter = "\t" if suffix == ".tsv" else delimiter
        decimal = "," if self._source.decimal == "," != delimiter else "."
        text = frame.to_csv(
            sep=delimiter, decimal=decimal, index=False, float_format="%.15g"
        ).encode()
        draft.write_bytes(gzip.compress(text, mtime=0) if suffix == ".gz" else text)


def _write_workbook(frame: pd.DataFrame, out: BinaryIO) -> None:
    frame = frame.astype(
        dict.fromkeys(frame.select_dtypes("datetimetz"), str)
    )  # Excel has no zones
    with pd.ExcelWriter(out, engine="openpyxl") as book:
        frame.to_excel(book, index=False)
        for row in book.book.active:
            for cell in (cell for cell in row if cell.data_type == "f"):
                cell.data_type = "s"  # a tag such as =A1 stays text
