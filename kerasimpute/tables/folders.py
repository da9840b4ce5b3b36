"""Several files, or a folder of them, read as one record and written back into a folder."""

from __future__ import annotations

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import BinaryIO

import pyarrow.parquet as pq

from kerasimpute.core.atomic import replacing
from kerasimpute.core.panel import Fills
from kerasimpute.core.wording import listed
from kerasimpute.errors import DataError, Setting
from kerasimpute.tables.files import SUFFIXES, FileTable, PathName, write_filled
from kerasimpute.tables.formats.arrow import filled_schema
from kerasimpute.tables.inference.header import NoData
from kerasimpute.tables.inference.time.keys import ROW
from kerasimpute.tables.inference.time.series import file_column
from kerasimpute.tables.layouts.choice import table_of
from kerasimpute.tables.layouts.hive import differing_keys, with_keys
from kerasimpute.tables.layouts.several import Several, blaming
from kerasimpute.tables.listing import files_by_name, read_file
from kerasimpute.tables.options import ReadOptions
from kerasimpute.tables.table import Edits


class FolderTable(FileTable):
    """Files of one layout as one record. Each is written back under its own name."""

    def __init__(
        self,
        paths: Sequence[PathName],
        options: ReadOptions,
        model_columns: Sequence[str] = (),
        model_step: str | None = None,
    ) -> None:
        self._paths, unread = files_by_name(paths, options)
        self._folders = [Path(path) for path in paths if Path(path).is_dir()]
        parts = {}
        for name, path in self._paths.items():
            with blaming(name), suppress(NoData):
                parts[name] = with_keys(read_file(path, options), name, options.series)
        self._parquet = {name for name, part in parts.items() if part.format == "Parquet"}
        self.source = source = Several(parts, options)
        if empty := [name for name in self._paths if name not in source.parts]:
            source.notes.append(f"there are no rows in {listed(empty)}")
        if unread:
            source.notes.append(f"these files are not read: {listed(unread)}")
        try:
            self.wraps(table_of(source, options, model_columns, model_step))
        except DataError as error:
            # The rows are of several series, and the subfolders' names already say which.
            keys = differing_keys(source.parts.values())
            cures = {Setting("series", name) for name in [*keys, file_column(source.names)]}
            cures.add(Setting("series", ",".join(keys)))
            if options.series or not keys or not any(map(error.message.settings.count, cures)):
                raise
            options = replace(options, series=",".join(keys))
            self.wraps(table_of(source, options, model_columns, model_step))

    def check_output(self, name: PathName | None) -> None:
        folder = Path(name or "-")
        named_as_file = folder.suffix.lower() in SUFFIXES or str(folder) == "-"
        if not folder.is_dir() and (named_as_file or folder.exists()):
            raise DataError(f"several files are filled into a folder, which {folder} is not")
        if not folder.resolve().parent.is_dir():
            raise DataError(f"cannot write {folder}; name a place in a folder that exists")
        inputs = {path.resolve() for path in self._paths.values()}
        if any(folder.resolve().is_relative_to(own.resolve()) for own in self._folders) or any(
            path.resolve() in inputs for path in self.paths_under(folder)
        ):
            raise DataError(f"{folder} would be among the inputs; choose another folder")
        # Readers take a folder of Parquet files as one table, so an older file would join it.
        if self._folders and self._parquet and any(map(Path.is_file, folder.rglob("*"))):
            raise DataError(f"{folder} is in the way; name a new or empty folder")
        self.source.check_added_rows(self.added[ROW])

    def paths_under(self, folder: PathName) -> list[Path]:
        """The files that `save` would write."""
        return [Path(folder, name) for name in self._paths]

    def write(
        self,
        fills: Fills,
        out: BinaryIO,
        flags: bool = False,
        name: PathName | None = None,
        highlight: object = None,
    ) -> None:
        raise DataError("several files are filled into a folder; name one")

    def save(
        self, fills: Fills, path: PathName, flags: bool = False, highlight: object = None
    ) -> None:
        """No file takes its place, and no new folder appears, before all are written."""
        if highlight is not None:
            self.check_highlight()
        self.check_output(path)
        edits = self.edits(fills, flags)
        self.source.share_out(edits)
        with _creating(Path(path)) as folder, ExitStack() as drafts:
            # The edits are handed out in the order in which the files were read.
            for name in dict.fromkeys([*self.source.parts, *self._paths]):
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                self._write_file(name, edits, drafts.enter_context(replacing(folder / name)))
            edits.finish()

    def _write_file(self, name: str, edits: Edits, draft: Path) -> None:
        if name in self.source.parts:
            with blaming(name):
                write_filled(self.source.parts[name], edits, draft, name)
        elif name in self._parquet:  # it has no rows, but readers may take the schema from it
            schema = filled_schema(pq.read_schema(self._paths[name]), edits)
            pq.write_table(schema.empty_table(), draft)
        else:
            draft.write_bytes(self._paths[name].read_bytes())


@contextmanager
def _creating(folder: Path) -> Iterator[Path]:
    """The folder if it exists, or else a draft that takes its name when the block succeeds."""
    if folder.exists():
        yield folder
        return
    target = folder.resolve()
    try:
        scratch = tempfile.TemporaryDirectory(prefix=".kerasimpute-", dir=target.parent)
    except OSError as error:
        raise DataError(f"cannot write {folder}: {error.strerror}; choose another place") from None
    with scratch:
        draft = Path(scratch.name, target.name)
        yield draft
        draft.replace(target)
