"""A filled panel cut down to what a page can carry, without losing a spike or a gap."""

from __future__ import annotations

import base64
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from kerasimpute.columns.blanks import DELIBERATE
from kerasimpute.core.limits import FULL_TURN
from kerasimpute.core.outcomes import Outcome, is_fill
from kerasimpute.core.panel import Fills, Panel
from kerasimpute.core.rows import CHUNK_CELLS
from kerasimpute.core.wording import series_name
from kerasimpute.evaluation.clock_changes import Repeat, repeated_hours, squeezed
from kerasimpute.evaluation.gap_cells import gaps_holding
from kerasimpute.evaluation.marks import Marks
from kerasimpute.evaluation.verdict import gap_length
from kerasimpute.tables.axis import TimeAxis

MOST_CELLS = 1_000_000  # about 5 MB of the page, so that it can still be sent by mail
FEWEST_SERIES = 100  # that are charted even if their rows must be pooled
MOST_SERIES = 5_000  # beyond which a browser's list of them is slow
MOST_DECIMALS = 8  # more are taken for a float's noise, and not for the sensor's precision
DIGITS = 5  # significant ones, for a column that is not rounded
# Cells that are meant to be empty, and so are not missing.
BLANKS = (*DELIBERATE, Outcome.UNREAD_HOUR)


@dataclass(frozen=True)
class Timeline:
    """What the charts show.

    Attributes:
        decimals: Those that the table writes each column with, or -1.
        wanted: The series to chart whatever their gaps, by their place in the panel.
        totals: More fields, each `[series, column]`.
    """

    marks: Marks
    fills: Fills
    axis: TimeAxis
    decimals: Sequence[int]
    wanted: Sequence[int] = ()
    totals: Mapping[str, np.ndarray] = field(default_factory=dict)

    @property
    def panel(self) -> Panel:
        return self.marks.panel

    def packed(self) -> dict[str, Any]:
        """The charts' data. Past `MOST_CELLS`, neighbouring rows are pooled into one point.

        A point holds, for each column, the lowest and highest reading, the same for fills, marked
        readings and the interval; the share that was missing; and why any cell was `left` empty.
        It never spans two series.
        """
        panel, width = self.panel, len(self.panel.columns)
        missing, longest, since = self._gaps_by_series()
        lengths = np.diff(panel.edges)
        runs = self.marks.listed
        shown = _choose_series(missing, lengths, self.wanted, runs["series"].to_numpy())
        runs = runs[runs["series"].isin(shown)]
        repeats = {
            index: repeated_hours(panel, range(*panel.edges[index : index + 2]))
            for index in (shown.tolist() if self.axis.kind == "date" else ())
        }
        times_at = partial(self._times, [repeat for own in repeats.values() for repeat in own])
        cells = int(lengths[shown].sum()) * width
        # A pooled point takes twice the room of a row.
        pool = 1 if cells <= MOST_CELLS else -(-2 * cells // MOST_CELLS)
        step = pool * max(1, CHUNK_CELLS // width // pool)
        parts = [
            self._points(slice(start, min(start + step, end)), pool)
            for first, end in zip(panel.edges[shown], panel.edges[shown + 1], strict=True)
            for start in range(first, end, step)
        ]
        fields = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
        times = {name: times_at(fields.pop(name)) for name in ("from", "to") if name in fields}
        decimals = np.array([*map(_shown_decimals, self.decimals, fields["readingLow"].T)])
        for name in fields.keys() - {"missing", "fault", "left"}:
            fields[name] = _in_last_digits(fields[name], decimals, name)
        fields |= {name: values[shown] for name, values in self.totals.items()} | {
            "bySeries": missing[shown] / lengths[shown, None],
            "gapRows": longest[shown],
            "gapFrom": times_at(since[shown]),
            "gapTo": times_at(since[shown] + (longest[shown] - 1).clip(0)),
        }
        return {
            "columns": panel.columns,
            "series": [series_name(panel.series[index]) for index in shown],
            "opening": int(np.searchsorted(shown, self.wanted[0])) if self.wanted else 0,
            "edges": np.cumsum([0, *-(-lengths[shown] // pool)]).tolist(),
            "axis": {"kind": self.axis.kind, "label": self.axis.label},
            "pool": pool,
            "repeats": {
                at: [(repeat.start * 1000, repeat.end * 1000) for repeat in own]
                for at, own in enumerate(repeats.values())
                if own
            },
            "marked": runs.assign(
                series=np.searchsorted(shown, runs["series"]),
                first=times_at(runs["first"].to_numpy()),
                last=times_at(runs["last"].to_numpy()),
            ).to_dict("list"),
            "gapLengths": {
                rows: gap_length(rows, panel.step) for rows in np.unique(longest[shown]).tolist()
            },
            "decimals": decimals.tolist(),
            "fields": {name: _pack(values.T) for name, values in (fields | times).items()},
        }

    def _points(self, rows: slice, pool: int) -> dict[str, np.ndarray]:
        panel, fills = self.panel, self.fills
        assert fills.outcomes is not None
        readings, due = panel.values[rows], True if panel.due is None else panel.due[rows]
        codes, outcomes = self.marks.codes(rows), fills.outcomes[rows]
        missing, marked, shown = self._missing(rows) & due, codes > 0, is_fill(outcomes) & due
        # A line runs across the rows in which its column is not due.
        left = (outcomes < 0) & (outcomes != Outcome.NOT_DUE) & ~marked & due
        filled, lower, upper = (
            np.where(shown, np.nan if part is None else part[rows], np.nan)
            for part in (fills.values, fills.lower, fills.upper)
        )
        turns = np.array([profile.limits.turn for profile in panel.profiles] or 0.0)
        lower, upper = unrolled_band(filled, lower, upper, turns)
        starts = np.arange(0, len(readings), pool)
        sizes = np.diff(starts, append=len(readings))
        points = {
            "from": rows.start + starts,
            "missing": np.add.reduceat(missing, starts, dtype=float) / sizes[:, None],
            "fault": np.fmax.reduceat(np.where(marked, codes, np.nan), starts),
            "left": np.fmax.reduceat(np.where(left, outcomes, np.nan).astype(float), starts),
            "bandLow": np.fmin.reduceat(lower, starts),
            "bandHigh": np.fmax.reduceat(upper, starts),
        }
        for name, values in (
            ("reading", np.where(marked, np.nan, readings)),
            ("suspect", np.where(marked, self.marks.readings[rows], np.nan)),
            ("fill", filled),
        ):
            points[f"{name}Low"] = np.fmin.reduceat(values, starts)
            if pool > 1:
                points[f"{name}High"] = np.fmax.reduceat(values, starts)
        return points | ({"to": points["from"] + sizes - 1} if pool > 1 else {})

    def _times(self, repeats: Sequence[Repeat], rows: np.ndarray) -> np.ndarray:
        """Where these rows of the panel lie on the axis. Dates are in milliseconds."""
        times = self.axis.at(rows.ravel(), self.panel.edges).reshape(rows.shape)
        if times.dtype.kind != "M":
            return times
        return squeezed(rows, times.astype("int64") / 1000, repeats)

    def _missing(self, rows: slice) -> np.ndarray:
        assert self.fills.outcomes is not None
        return np.isnan(self.panel.values[rows]) & ~np.isin(self.fills.outcomes[rows], BLANKS)

    def _gaps_by_series(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """`[series, column]`: the missing cells, and the longest gap's length and first row."""
        panel = self.panel
        missing, longest, since = np.zeros((3, len(panel.series), len(panel.columns)), int)
        for columns, starts, lengths, cells in gaps_holding(panel, self._missing):
            series = np.searchsorted(panel.edges, starts, side="right") - 1
            np.add.at(missing, (series, columns), cells)
            np.maximum.at(longest, (series, columns), lengths)
            best = lengths == longest[series, columns]
            since[series[best], columns[best]] = starts[best]
        return missing, longest, since


def unrolled_band(
    fills: np.ndarray, lower: np.ndarray, upper: np.ndarray, turn: np.ndarray | float = FULL_TURN
) -> tuple[np.ndarray, np.ndarray]:
    """An interval for a straight axis: where an angle's crosses north, it runs past the turn."""
    crossing = lower > upper
    return (
        np.where(crossing & (lower > fills), lower - turn, lower),
        np.where(crossing & (upper < fills), upper + turn, upper),
    )


def _choose_series(
    missing: np.ndarray, lengths: np.ndarray, wanted: Sequence[int], marked: np.ndarray
) -> np.ndarray:
    """The wanted, then those with `marked` readings, then the gappiest.

    Short ones in detail tell more than twice as many pooled.
    """
    need = missing.mean(axis=1) / lengths
    need[marked] += 2
    need[list(wanted)] = np.inf
    order = np.argsort(-need, kind="stable")
    fitting = np.count_nonzero(lengths[order].cumsum() * missing.shape[1] <= MOST_CELLS)
    return np.sort(order[: max(min(max(fitting, FEWEST_SERIES), MOST_SERIES), len(wanted))])


def _shown_decimals(written: int, readings: np.ndarray) -> int:
    """The table's own decimals. Where it has all that a float holds, enough to see it move."""
    if 0 <= written <= MOST_DECIMALS:
        return written
    levels = np.unique(readings[~np.isnan(readings)])
    if not len(levels):
        return DIGITS
    size = np.ptp(np.percentile(levels, [25, 75])) or abs(levels[0]) or 1
    coarsest = int(np.clip(1 - np.floor(np.log10(size)), 0, 300))  # two digits of its spread
    for decimals in range(coarsest, MOST_DECIMALS + 1):
        if np.allclose(levels.round(decimals), levels, rtol=1e-14, atol=1e-12 * size):
            return decimals
    return coarsest + DIGITS - 2


@np.errstate(over="ignore")
def _in_last_digits(values: np.ndarray, decimals: np.ndarray, name: str) -> np.ndarray:
    """Whole numbers, which pack small. An interval's ends are rounded outwards."""
    rounded = {"bandLow": np.floor, "bandHigh": np.ceil}.get(name, np.rint)
    return rounded(np.round(values * 10.0**decimals, 3))


def _pack(values: np.ndarray) -> str:
    return base64.b64encode(zlib.compress(values.astype("<f8").tobytes(), 3)).decode()
