"""A filled panel cut down to what a page can carry, without losing a spike or a gap."""

from __future__ import annotations

import base64
import zlib
from typing import Any

import numpy as np

from kerasimpute.core.limits import FULL_TURN
from kerasimpute.core.panel import Fills, Panel
from kerasimpute.core.rows import CHUNK_CELLS, slices

MOST_CELLS = 1_000_000
FEWEST_SERIES, MOST_SERIES = 100, 5_000


def timeline(panel: Panel, fills: Fills) -> dict[str, Any]:
    """The charts' data. Past `MOST_CELLS`, neighbouring rows are pooled into one point.

    A point holds, for each column, the lowest and highest reading, the same for fills and for the
    interval, and the share of cells that were missing. It never spans two series.
    """
    missing = _missing_by_series(panel)
    lengths = np.diff(panel.edges)
    shown = _choose_series(missing, lengths)
    cells = int(lengths[shown].sum()) * len(panel.columns)
    # A pooled point takes twice the room of a row.
    pool = 1 if cells <= MOST_CELLS else -(-2 * cells // MOST_CELLS)
    step = pool * max(1, CHUNK_CELLS // len(panel.columns) // pool)
    parts = [
        _points(panel, fills, slice(start, min(start + step, end)), first, pool)
        for first, end in zip(panel.edges[shown], panel.edges[shown + 1], strict=True)
        for start in range(first, end, step)
    ]
    fields = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    times, shares = fields.pop("time"), fields.pop("missing")
    # float32 halves the page, and keeps the detail of 101325.123 once the level is taken off.
    levels = np.array([_level(column) for column in fields["readingLow"].T])
    return {
        "columns": panel.columns,
        "series": [str(panel.series[index]) for index in shown],
        "edges": np.cumsum([0, *-(-lengths[shown] // pool)]).tolist(),
        "dated": panel.clock is not None,
        "pool": pool,
        "levels": levels.tolist(),
        "time": _pack(times, "<f8"),
        "fields": {name: _pack((values - levels).T) for name, values in fields.items()}
        | {"missing": _pack(shares.T), "bySeries": _pack(missing[shown].T / lengths[shown])},
    }


def unrolled_band(
    fills: np.ndarray, lower: np.ndarray, upper: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """An interval for a straight axis: where an angle's crosses north, it runs past the turn."""
    crossing = lower > upper
    return (
        np.where(crossing & (lower > fills), lower - FULL_TURN, lower),
        np.where(crossing & (upper < fills), upper + FULL_TURN, upper),
    )


def _missing_by_series(panel: Panel) -> np.ndarray:
    missing = np.zeros((len(panel.series), len(panel.columns)), int)
    for chunk in slices(len(panel.values), len(panel.columns)):
        rows, columns = np.nonzero(np.isnan(panel.values[chunk]))
        series = np.searchsorted(panel.edges, rows + chunk.start, side="right") - 1
        np.add.at(missing, (series, columns), 1)
    return missing


def _choose_series(missing: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """The gappiest series. Short ones in full detail tell more than twice as many pooled."""
    gappiest = np.argsort(-missing.sum(axis=1) / lengths, kind="stable")
    fitting = np.count_nonzero(lengths[gappiest].cumsum() * missing.shape[1] <= MOST_CELLS)
    return np.sort(gappiest[: min(max(fitting, FEWEST_SERIES), MOST_SERIES)])


def _points(
    panel: Panel, fills: Fills, rows: slice, first: int, pool: int
) -> dict[str, np.ndarray]:
    readings = panel.values[rows]
    missing = np.isnan(readings)
    starts = np.arange(0, len(readings), pool)
    filled, lower, upper = (
        np.where(missing, np.nan if part is None else part[rows], np.nan)
        for part in (fills.values, fills.lower, fills.upper)
    )
    lower, upper = unrolled_band(filled, lower, upper)
    sizes = np.diff(starts, append=len(readings))[:, None]
    row_numbers = starts + rows.start - first + 1.0
    points = {
        "time": row_numbers if panel.clock is None else panel.clock[rows][starts] * 1000,
        "missing": np.add.reduceat(missing, starts, dtype=float) / sizes,
        "readingLow": np.fmin.reduceat(readings, starts),
        "fillLow": np.fmin.reduceat(filled, starts),
        "bandLow": np.fmin.reduceat(lower, starts),
        "bandHigh": np.fmax.reduceat(upper, starts),
    }
    if pool > 1:
        points["readingHigh"] = np.fmax.reduceat(readings, starts)
        points["fillHigh"] = np.fmax.reduceat(filled, starts)
    return points


def _level(column: np.ndarray) -> float:
    readings = column[~np.isnan(column)]
    return float(np.median(readings).round()) if len(readings) else 0.0


def _pack(values: np.ndarray, dtype: str = "<f4") -> str:
    return base64.b64encode(zlib.compress(values.astype(dtype).tobytes(), 3)).decode()
