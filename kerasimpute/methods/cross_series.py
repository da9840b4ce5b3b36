"""Series that share a clock inform each other, through a driver column made of the others."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from kerasimpute.columns.calendar import rows_a_day
from kerasimpute.core.panel import Panel, Rows
from kerasimpute.core.predictor import Outputs, Predictor
from kerasimpute.core.profile import Kind
from kerasimpute.core.rows import slices, with_width

GROUP = 256  # series that are compared with each other, so that the cost stays linear
FEWEST_ROWS, FEWEST_PAIRS = 48, 12
MEASURED_CELLS, BLOCK_ROWS, LAG = 4_000_000, 12, 4
FEWEST_EXPLAINED = 0.1  # of the variance of a column's changes, on rows that set no weight
FARTHEST = 30.0  # standard deviations; a reading beyond is a fault
NEARNESS = 3
SHARED_ERROR = 0.8


@dataclass(frozen=True)
class _Group:
    """Series on one clock: each one's first row in the panel, and its rows' places on the clock."""

    starts: np.ndarray
    slots: list[np.ndarray]

    @classmethod
    def of(cls, clock: Rows, edges: np.ndarray, series: np.ndarray) -> _Group | None:
        """None if these series are seldom read at the same times."""
        starts, stops = edges[series], edges[series + 1]
        # The hour that is repeated when clocks go back stays where it began.
        clocks = [np.maximum.accumulate(clock[a:b]) for a, b in zip(starts, stops, strict=True)]
        times = np.unique(np.concatenate(clocks))
        if len(times) > 0.9 * np.sum(stops - starts) or len(times) > 10 * np.mean(stops - starts):
            return None
        return cls(starts, [np.searchsorted(times, own).astype("int32") for own in clocks])

    @property
    def length(self) -> int:
        return max(int(slots[-1]) for slots in self.slots) + 1

    def pieces(self, span: slice) -> Iterator[tuple[slice, np.ndarray]]:
        """Each series' rows of the panel within this span of the clock, and their places in it."""
        for start, slots in zip(self.starts, self.slots, strict=True):
            first, stop = np.searchsorted(slots, [span.start, span.stop])
            yield slice(start + first, start + stop), slots[first:stop] - span.start

    def aligned(self, values: Rows, span: slice, columns: Sequence[int]) -> np.ndarray:
        """`[column, time, series]`."""
        table = np.full((len(columns), span.stop - span.start, len(self.starts)), np.nan)
        for at, (rows, slots) in enumerate(self.pieces(span)):
            table[:, slots, at] = values[rows][:, columns].T
        return table


@dataclass(frozen=True)
class _Blend:
    """One column of a group: each series' moments, and `weights[other series, series]`."""

    mean: np.ndarray
    deviation: np.ndarray
    weights: np.ndarray

    @classmethod
    def of(cls, table: np.ndarray, day: int) -> tuple[_Blend, np.ndarray]:
        """For `table[time, series]`, with the sums of products of its changes and the blend's."""
        known = ~np.isnan(table)
        ranked, counts = np.sort(table, axis=0), known.sum(axis=0)
        low, high = (
            np.nan_to_num(
                ranked[(share * (counts - 1)).round().astype(int), np.arange(len(counts))]
            )
            for share in (0.02, 0.98)
        )
        calm = np.where(known, table.clip(2 * low - high, 2 * high - low), 0)
        mean = calm.sum(axis=0) / counts.clip(1)
        calm = (calm - mean) * known
        deviation = np.sqrt(np.sum(calm**2, axis=0) / counts.clip(1))
        deviation[deviation <= 1e-9 * np.abs(mean)] = np.nan
        levels = np.where(known, calm, np.nan) / deviation
        changes = _changes(levels, LAG)
        tried = np.arange(len(table)) // BLOCK_ROWS % 3 == 1
        # A daily cycle that they share is no news: each series shows it alone.
        news = (_changes(changes, day) if 1 < day < len(table) / 2 else changes)[tried]
        guess = _weighted(news, _weights(levels[~tried], changes[~tried]))
        both = np.nan_to_num([news + 0 * guess, guess + 0 * news])
        sums = np.einsum("ats,bts->ab", both, both) * (
            np.count_nonzero(both[0]) >= 4 * FEWEST_PAIRS
        )
        return cls(mean, deviation, _weights(levels, changes)), sums

    def driver(self, table: np.ndarray) -> np.ndarray:
        """What the other series say of each, in its own scale."""
        levels = (table - self.mean) / self.deviation
        levels[np.abs(levels) > FARTHEST] = np.nan
        return self.mean + self.deviation * _weighted(levels, self.weights)


def _changes(table: np.ndarray, lag: int) -> np.ndarray:
    return np.vstack([table[:lag] * np.nan, table[lag:] - table[:-lag]])


def _weighted(table: np.ndarray, weights: np.ndarray) -> np.ndarray:
    total = ~np.isnan(table) @ weights
    return np.nan_to_num(table) @ weights / np.where(total > 0, total, np.nan)


def _weights(*tables: np.ndarray) -> np.ndarray:
    """The more a pair of series differ in these tables, the less each counts for the other."""
    weights = 1 - np.eye(tables[0].shape[1])
    for table in tables:
        known, table = (~np.isnan(table)).astype(float), np.nan_to_num(table)
        squares, pairs = (table**2).T @ known, known.T @ known
        alike = table.T @ table / np.sqrt(squares * squares.T).clip(1e-12) * pairs / (pairs + 1)
        alike = alike.clip(0, 0.9999) * (pairs >= FEWEST_PAIRS)
        weights *= (alike / (1 - alike)) ** (NEARNESS / len(tables))
    return weights


def with_drivers(
    panel: Panel, columns: Sequence[str], always: bool = False
) -> tuple[Panel, dict[str, str]]:
    """The panel with a driver for each of `columns` that other series tell of, and their names."""
    long = np.flatnonzero(np.diff(panel.edges) >= FEWEST_ROWS)
    places, width = [panel.columns.index(name) for name in columns], len(panel.columns)
    groups = []
    if len(long) > 1 and places and panel.clock is not None:
        parts = np.array_split(long, -(-len(long) // GROUP))
        groups = [group for part in parts if (group := _Group.of(panel.clock, panel.edges, part))]
    blends, sums = [], np.zeros((len(places), 2, 2))
    for group in groups:
        size = max(MEASURED_CELLS // len(places) // len(group.starts), 1200) // 4
        starts = np.linspace(0, group.length - size, 4).astype(int)
        spans = [slice(at, at + size) for at in starts]
        spans = spans if group.length > 4 * size else [slice(0, group.length)]
        tables = np.hstack([group.aligned(panel.values, span, places) for span in spans])
        day = rows_a_day(panel.step)
        own, found = zip(*(_Blend.of(table, day) for table in tables), strict=True)
        blends.append(own)
        sums += found
    explained = sums[:, 0, 1] > np.sqrt(FEWEST_EXPLAINED * sums[:, 0, 0] * sums[:, 1, 1])
    if not len(helped := np.flatnonzero(explained | always)):
        return panel, {}

    values = with_width(panel.values, width + len(helped))
    for group, own in zip(groups, blends, strict=True):
        for span in slices(group.length, len(helped) * len(group.starts) // 8):
            tables = group.aligned(panel.values, span, np.take(places, helped).tolist())
            drivers = np.array(
                [own[at].driver(one) for at, one in zip(helped, tables, strict=True)]
            )
            for at, (rows, slots) in enumerate(group.pieces(span)):
                values[rows] = np.hstack([panel.values[rows], drivers[:, slots, at].T])
    names = {columns[at]: f"{columns[at]} in the other series" for at in helped.tolist()}
    added = tuple(names.values())
    profiles = [panel.profiles[places[at]] for at in helped] if panel.profiles else []
    wider = replace(
        panel,
        columns=panel.columns + added,
        values=values,
        context=panel.context + added,
        profiles=(*panel.profiles, *profiles),
        faults=None if panel.faults is None else with_width(panel.faults, width + len(helped)),
    )
    if panel.due is not None:
        wider = replace(wider, due=np.pad(panel.due, [(0, 0), (0, len(added))]))
    return wider, names


def with_other_series(panel: Panel, predictor: Predictor) -> tuple[Panel, Predictor]:
    """A judged panel with drivers from its other series, and a predictor that reads them."""
    names = [
        name
        for name in predictor.metadata.columns_of(Kind.QUANTITY)
        if predictor.learns and name in panel.columns and name not in panel.context
    ]
    wider, drivers = with_drivers(panel, names)
    return (wider, CrossSeries(predictor, drivers)) if drivers else (panel, predictor)


class CrossSeries(Predictor):
    """Corrects a model's fills by its errors in the same gaps of the other series' blend."""

    def __init__(self, inner: Predictor, drivers: dict[str, str]) -> None:
        self.inner, self.informed, own = inner, tuple(drivers), inner.metadata
        self._places = [own.columns.index(name) for name in drivers]

        def extended(by_column: tuple) -> tuple:
            return by_column and by_column + tuple(by_column[at] for at in self._places)

        self.metadata = replace(
            own,
            columns=own.columns + tuple(drivers.values()),
            limits=extended(own.limits),
            profiles=extended(own.profiles),
        )

    def infer(self, readings: np.ndarray, clock: np.ndarray | None = None) -> Outputs:
        own, drivers = np.split(readings, [len(self.inner.metadata.columns)], axis=2)
        outputs, twin = self.inner.infer(own, clock), own.copy()
        twin[..., self._places] = drivers
        errors = twin - self.inner.infer(twin + 0 * own, clock)["filled"]
        filled = outputs["filled"] + SHARED_ERROR * np.nan_to_num(errors)
        return {
            "filled": np.concatenate([filled, np.nan_to_num(drivers)], axis=2),
            "spread": np.concatenate([outputs["spread"], np.zeros_like(drivers)], axis=2),
        }
