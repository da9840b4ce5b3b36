"""Places on the charts as periods of the exclusion log, and back."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import asdict
from datetime import timedelta, timezone
from itertools import pairwise
from typing import Any

import numpy as np

from kerasimpute.app.choices import Exclusion
from kerasimpute.columns.faults import Fault
from kerasimpute.core.panel import Panel
from kerasimpute.core.wording import series_name
from kerasimpute.evaluation.clock_changes import repeated_hours, squeezed
from kerasimpute.evaluation.marks import FAULTS, Marks
from kerasimpute.overrides.exclusion_log import Period, excluded_by
from kerasimpute.tables import Table
from kerasimpute.tables.inference.time.keys import INSTANT, OFFSET


class Periods:
    """Each period has a `start` and an `end` as the log spells them, and a `range` on the axis."""

    def __init__(self, table: Table) -> None:
        self._table, self._edges, self._reader = table, table.panel.edges, table.grid.reader
        self._keys = table.grid.panel_keys() if self._reader.time else None
        self._axis = _chart_axis(table)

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
        """The runs of suspect readings that the report lists.

        A catch-up is not among them: it holds a real amount, which refilling would lose.
        """
        runs = Marks(panel, self._table.panel.values).listed
        for run in runs[runs["code"] != Fault.CATCH_UP].to_dict("records"):
            series, ends = panel.series[run["series"]], sorted({run["low"], run["high"]})
            yield self._period(run["first"], run["last"]) | {
                "column": panel.columns[run["column"]],
                "series": "" if series is None else series_name(series),
                "reason": FAULTS[Fault(run["code"])],
                "values": " to ".join(f"{value:.8g}" for value in ends),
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


def _chart_axis(table: Table) -> np.ndarray:
    """Where the charts draw each of the panel's rows."""
    panel, axis = table.panel, table.time_axis()
    rows = np.arange(panel.edges[-1])
    times = axis.at(rows, panel.edges)
    if times.dtype.kind != "M":
        return times
    series = pairwise(panel.edges) if axis.kind == "date" else ()
    repeats = [one for ends in series for one in repeated_hours(panel, range(*ends))]
    return squeezed(rows, times.astype("int64") / 1000, repeats)
