"""Places on the charts as periods of the exclusion log, and back."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import asdict
from datetime import timedelta, timezone
from typing import Any

import numpy as np

from kerasimpute.app.choices import Exclusion
from kerasimpute.columns.faults import Fault
from kerasimpute.core.panel import Panel
from kerasimpute.core.rows import take
from kerasimpute.core.wording import series_name
from kerasimpute.evaluation.report import FAULTS
from kerasimpute.overrides.exclusion_log import Period, excluded_by
from kerasimpute.tables import Table
from kerasimpute.tables.inference.time.keys import INSTANT, OFFSET


class Periods:
    """Each period has a `start` and an `end` as the log spells them, and a `range` on the axis."""

    def __init__(self, table: Table) -> None:
        self._table, self._edges, self._reader = table, table.panel.edges, table.grid.reader
        self._keys = table.grid.panel_keys() if self._reader.time else None
        times = table.time_axis().at(np.arange(self._edges[-1]), self._edges)
        self._axis = times.astype("int64") / 1000 if times.dtype.kind == "M" else times

    def within(self, series: int, low: float, high: float) -> dict[str, Any]:
        """The rows of a series that lie in a range of the axis, or else the nearest."""
        first, end = self._edges[series : series + 2]
        times = self._axis[first:end]
        rows = np.flatnonzero((times >= low) & (times <= high))
        rows = rows if len(rows) else np.abs(times - (low + high) / 2).argmin(keepdims=True)
        return self._period(first + rows[0], first + rows[-1])

    def excluded(self, exclusions: Sequence[Exclusion]) -> Iterator[dict[str, Any]]:
        lines = [Period("", **asdict(one)) for one in exclusions]
        for one, cells in zip(exclusions, excluded_by(lines, self._table), strict=True):
            times = self._axis[cells.rows]
            reach = [times.min().item(), times.max().item()] if len(times) else None
            yield asdict(one) | {"rows": len(times), "range": reach}

    def suspect(self, panel: Panel) -> Iterator[dict[str, Any]]:
        """Each run of suspect readings of the table's own columns, by column and then by time.

        A catch-up is not among them: it holds a real amount, which refilling would lose.
        """
        if panel.faults is None:
            return
        faults = panel.faults[:]
        for column, name in enumerate(panel.columns):
            rows = np.flatnonzero(faults[:, column] * (faults[:, column] != Fault.CATCH_UP))
            if name in panel.context or not len(rows):
                continue
            series, codes = np.searchsorted(self._edges, rows, "right") - 1, faults[rows, column]
            starts = 1 + np.flatnonzero(
                (np.diff(rows) > 1) | (np.diff([series, codes]) != 0).any(0)
            )
            values = take(panel.values, rows)[:, column]
            for first, end in zip([0, *starts], [*starts, len(rows)], strict=True):
                own = panel.series[series[first]]
                yield self._period(rows[first], rows[end - 1]) | {
                    "column": name,
                    "series": "" if own is None else series_name(own),
                    "reason": FAULTS[Fault(codes[first])],
                    "values": " to ".join(f"{one:.8g}" for one in _ends(values[first:end])),
                }

    def _period(self, first: int, last: int) -> dict[str, Any]:
        return {
            "start": self._spelt(first),
            "end": self._spelt(last),
            "rows": int(last - first + 1),
            "range": self._axis[[first, last]].tolist(),
        }

    def _spelt(self, row: int) -> str:
        """With its UTC offset only where the clock goes back, and so shows a time twice."""
        if self._keys is None or self._reader.time is None:
            return str(self._axis[row])
        instant, offset = self._keys[[INSTANT, OFFSET], row].tolist()
        text = self._reader.time.spell(instant + offset)
        series = np.searchsorted(self._edges, row, "right") - 1
        own = self._keys[:, slice(*self._edges[series : series + 2])]
        if ((own[INSTANT] + own[OFFSET] == instant + offset) & (own[OFFSET] != offset)).any():
            text += str(timezone(timedelta(microseconds=offset))).removeprefix("UTC") or "Z"
        return text


def _ends(values: np.ndarray) -> np.ndarray:
    return np.unique([values.min(), values.max()])
