"""Recognises a table that an earlier run filled and flagged."""

from __future__ import annotations

import pyarrow as pa
import pyarrow.compute as pc

from kerasimpute.tables.options import ReadOptions, split_names
from kerasimpute.tables.patches import ADDED_SUFFIXES, FLAG
from kerasimpute.tables.source import Source, as_text

FILLED = ("1", "1.0", "true")
_NOT_FILLED = ("0", "0.0", "false", "")  # rows that were appended since have no flag


def added_columns(source: Source, options: ReadOptions) -> tuple[str, ...]:
    """The columns that a run added, if they stand as it puts them: last, and with flags.

    A user's own `tank_filled` is told apart by its place, by its values, or by being named.
    """
    names, named = source.names, {*options.kinds}
    named.update(split_names([*options.columns, *options.ignore], names))
    flags = {name + FLAG for name in names} & set(names)
    if not flags:
        return ()
    possible = {flag.removesuffix(FLAG) + suffix for flag in flags for suffix in ADDED_SUFFIXES}
    own = [name for at, name in enumerate(names) if at not in source.labels]
    added = [name for name in own if name in possible]
    if own[-len(added) :] != added or named & {*added}:
        return ()
    chunk, allowed = next(source.chunks(), None), pa.array(FILLED + _NOT_FILLED)
    cells = (as_text(chunk.column(names.index(flag))) for flag in flags) if chunk else ()
    are_flags = all(pc.all(pc.is_in(pc.utf8_lower(one), allowed)).as_py() for one in cells)
    return tuple(added) if are_flags else ()
