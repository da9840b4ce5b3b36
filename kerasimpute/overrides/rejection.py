"""Takes out the readings that the owner rejects, so that everything after sees gaps there."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kerasimpute.core.panel import Panel, Rows
from kerasimpute.core.rows import new_rows, put, slices, take, with_width
from kerasimpute.overrides.comparison import Comparison
from kerasimpute.tables import Table
from kerasimpute.tables.inference.cells.numbers import parse_numbers
from kerasimpute.tables.options import find_columns
from kerasimpute.tables.source import as_text


@dataclass(frozen=True)
class Cells:
    """Some `rows` of some `columns` of a panel, and the `reason` for rejecting them."""

    rows: np.ndarray
    columns: list[int]
    reason: str


@dataclass(frozen=True)
class Rejected:
    """int32 `codes[row, column]`: for a rejected reading, 1 plus its place among the `reasons`."""

    codes: Rows
    reasons: tuple[str, ...]


def without(panel: Panel, rejections: Iterable[Cells]) -> tuple[Panel, Rejected | None]:
    """The panel with gaps at these readings. A reading keeps the first reason that names it."""
    width, reasons = len(panel.columns), dict[str, int]()
    codes = new_rows(len(panel.values), width, np.int32)
    for cells in rejections:
        code = reasons.setdefault(cells.reason, len(reasons) + 1)
        for span in slices(len(cells.rows), width):
            rows = cells.rows[span]
            chosen = np.isin(np.arange(width), cells.columns) & ~np.isnan(take(panel.values, rows))
            if panel.kept is not None:  # a censored cell is never overwritten
                chosen &= ~take(panel.kept, rows)
            earlier = take(codes, rows)
            put(codes, rows, np.where(chosen & (earlier == 0), code, earlier))
    if not reasons:
        return panel, None
    values = with_width(panel.values, width)
    for span in slices(len(values), width):
        values[span] = np.where(codes[span], np.nan, values[span])
    return replace(panel, values=values), Rejected(codes, tuple(reasons))


def parse_rule(text: str) -> Comparison:
    return Comparison.parse(text, "reject", "'LE:LE_qc>=2' or 'counts=0 for over 90min'")


def rejected_by(rule: Comparison, table: Table) -> Iterator[Cells]:
    """The cells of the rule's columns in the rows where its comparison holds."""
    panel, source = table.panel, table.grid.reader.source
    named, subject = rule.split([*panel.columns, *source.names])
    if named is None and subject not in panel.columns:
        example = f"{panel.columns[0]}:{rule.setting.value}"
        raise rule.error(f"{subject} is not filled; name the column to refill, as in {example!r}")
    for column in find_columns([named or subject], panel.columns, "reject"):
        if subject in panel.columns:
            known, holds = _compare_readings(rule, panel, panel.columns.index(subject))
        else:
            cells = table.carried(subject, panel.columns[column])
            known, holds = _compare_cells(rule, cells, source.decimal)
        rows = np.flatnonzero(known)
        if rule.run:
            holds[rows] = _in_long_runs(rows, holds[rows], panel, rule.rows(rule.run, panel.step))
        yield Cells(rows[holds[rows]], [column], f"rejected: {rule.setting.value}")


def _compare_readings(rule: Comparison, panel: Panel, column: int) -> tuple[np.ndarray, np.ndarray]:
    """For each row, whether the column has a reading, and whether the rule holds for it."""
    spans = slices(len(panel.values), len(panel.columns))
    readings = np.concatenate([panel.values[span][:, column] for span in spans])
    known = ~np.isnan(readings)
    if words := panel.labels.get(panel.columns[column]):
        codes = pa.array(np.nan_to_num(readings).astype(int), mask=~known)
        return _compare_cells(rule, pa.array(words).take(codes), None)
    return known, rule.holds(readings, rule.number())


def _compare_cells(
    rule: Comparison, cells: pa.Array, decimal: str | None
) -> tuple[np.ndarray, np.ndarray]:
    """The same for a carried column: as numbers if the rule has one, and else as words."""
    texts = pc.utf8_trim_whitespace(as_text(cells))
    word = rule.value.strip("\"'")
    if word == rule.value and not np.isnan(parse_numbers(pa.array([word]), ".")[0][0]):
        numbers = parse_numbers(texts, decimal)[0]
        return ~np.isnan(numbers), rule.holds(numbers, rule.number())
    if rule.operator not in ("=", "==", "!="):
        raise rule.error(f"{word!r} is no number, and words can only be compared by = or !=")
    known, same = (pc.equal(texts, one).to_numpy(zero_copy_only=False) for one in ("", word))
    return ~known, rule.holds(same, True)


def _in_long_runs(rows: np.ndarray, holds: np.ndarray, panel: Panel, most: int) -> np.ndarray:
    """Which readings are in a run of over `most`. A gap neither ends a run nor lengthens it."""
    series = np.searchsorted(panel.edges, rows, "right")
    run = np.cumsum(np.diff([series, holds], prepend=-1).any(axis=0))
    return holds & (np.bincount(run)[run] > most)
