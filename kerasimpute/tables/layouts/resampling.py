"""Signals at other times than their own: a regular table of them, or drivers for another table."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import pandas as pd

from kerasimpute.core.panel import Fills
from kerasimpute.core.rows import new_rows, slices, with_width
from kerasimpute.core.steps import DAY, SECOND, WEEK, Step
from kerasimpute.core.wording import listed
from kerasimpute.errors import DataError, Message, Setting
from kerasimpute.tables.inference.time.frequency import Frequency, ticks_in
from kerasimpute.tables.inference.time.grid import MAX_ADDED_ROWS, is_too_long
from kerasimpute.tables.inference.time.keys import INSTANT, OFFSET, PLACE, SERIES
from kerasimpute.tables.layouts.judged_signals import JudgedSignal, judge_signals, suspect_notes
from kerasimpute.tables.layouts.resampled_columns import ResampledColumn, Resampler
from kerasimpute.tables.layouts.sampler import Sampler
from kerasimpute.tables.options import ReadOptions
from kerasimpute.tables.table import Edits, Signal, Table

_MONDAY = 4 * DAY  # times count from a Thursday


def resampled(
    table: Table, judged: list[JudgedSignal], options: ReadOptions
) -> tuple[pd.DataFrame, dict[str, ResampledColumn]]:
    """A frame with a row for each step, which starts at its time, and its readings."""
    reader, about = table.grid.reader, table.description
    if not (time := reader.time):
        raise DataError(Setting("resample"), " needs a time; name it with ", Setting("time"))
    step, signals = Step.parse(str(options.resample)), [one.signal for one in judged]
    length = round(ticks_in(step, time))
    by_wall = Frequency(step, length).follows_wall
    # Shorter steps keep their length through a clock change, and start on the first local hour.
    shift = signals[0].keys[OFFSET, 0]
    axes = [one.keys[INSTANT] + (one.keys[OFFSET] if by_wall else shift) for one in signals]
    _check_holes(table, signals, step, length)
    resamplers = [Resampler(*pair, length) for pair in zip(judged, axes, strict=True)]
    series = np.concatenate([one.keys[SERIES] for one in signals])
    spans = pd.Series(np.concatenate(axes)).groupby(series).agg(["min", "max"])
    ends = spans["max"].to_dict()
    for resampler in resamplers:
        spans["max"] = np.maximum(spans["max"], [*map((ends | resampler.last_times()).get, ends)])
    if (rows := (spans["max"] - spans["min"]).sum() / length) > MAX_ADDED_ROWS + len(series):
        raise DataError(f"a step of {step} would make {rows:,.0f} rows; give a longer one")
    edges = {at: _edges(step, length, first, last) for at, first, last in spans.itertuples()}

    starts = np.concatenate([own[:-1] for own in edges.values()])
    offsets = np.unique(np.concatenate([np.unique(one.keys[OFFSET]) for one in signals]))
    stamps = pd.DatetimeIndex(starts.view("M8[us]"))
    zone = getattr(reader.source.types.get(min(time.parts)), "tz", None) or reader.zone
    if not by_wall and (zone or reader.has_offsets):
        fixed = int(shift) // SECOND if len(offsets) == 1 else "UTC"
        stamps = (stamps - pd.Timedelta(shift, "us")).tz_localize("UTC").tz_convert(zone or fixed)
    elif zone:
        stamps = stamps.tz_localize(zone, np.ones(len(stamps), bool), "shift_forward")
    name = about.time[0] if len(about.time) == 1 else "time"
    frame = {name: starts / time.per_unit if time.per_unit else stamps}
    ids = [table.panel.series[at] for at in edges]
    keys = [reader.source.names[at] for at in reader.series_columns]
    for key, cells in pd.DataFrame(ids, columns=keys).items() if keys else ():
        frame[key] = cells.repeat([len(own) - 1 for own in edges.values()]).array
    columns = {}
    for one, resampler in zip(signals, resamplers, strict=True):
        columns[one.name] = resampler.column(edges, ends)
        values = columns[one.name].values
        if one.labels:
            values = np.array([*one.labels, None])[np.nan_to_num(values, nan=-1).astype(int)]
        frame[one.name] = values
    return pd.DataFrame(frame), columns


def _check_holes(table: Table, signals: list[Signal], step: Step, length: int) -> None:
    """Refuse a hole that would be refused at the table's own step, such as a wrong date makes."""
    keys = np.hstack([*{id(one.keys): one.keys for one in signals}.values()])
    keys = keys[:, np.lexsort((keys[INSTANT], keys[SERIES]))]
    waits = np.where(np.diff(keys[SERIES]), 0, np.diff(keys[INSTANT]))
    if not waits.any():
        return
    worst = waits.argmax()
    earlier, later = keys[:, worst], keys[:, worst + 1]
    lone_first = earlier[INSTANT] == keys[INSTANT].min()
    at_end = lone_first or later[INSTANT] == keys[INSTANT].max()
    # A step that is finer than the table's own makes no hole.
    size = waits[worst] / max(length, np.quantile(waits[waits > 0], 0.5, method="lower"))
    own = len(np.unique(keys[INSTANT, keys[SERIES] == later[SERIES]]))
    if is_too_long(size, own, may_be_stray=at_end):
        reader = table.grid.reader
        assert reader.time
        odd, usual = (earlier, later) if lone_first else (later, earlier)
        spelt = [reader.time.spell(at[INSTANT] + at[OFFSET]) for at in (odd, usual)]
        where = reader.source.where
        raise DataError(
            f"{where(odd[PLACE])}: {spelt[0]} lies {waits[worst] / length:,.0f} steps of {step} "
            f"from the nearest time ({spelt[1]}, {where(usual[PLACE])}); correct it, or split the "
            "table there"
        )


def _edges(step: Step, length: int, first: int, last: int) -> np.ndarray:
    if step.unit == "months":
        size = round(step.size)
        first, last = np.array([first, last], "M8[us]").astype("M8[M]").view(np.int64) // size
        return (np.arange(first, last + 2) * size).view("M8[M]").astype("M8[us]").view(np.int64)
    origin = _MONDAY * (step.unit == "seconds" and length % WEEK == 0)
    return np.arange((first - origin) // length, (last - origin) // length + 2) * length + origin


class JoinedTable(Table):
    """A table, and the readings of `others`, by their prefixes, as columns that are not written."""

    def __init__(self, inner: Table, others: dict[str, Table], options: ReadOptions) -> None:
        self.wraps(inner)
        panel, labels = inner.panel, dict(inner.panel.labels)
        drivers: dict[str, np.ndarray] = {}
        kinds, suspect = dict(panel.kinds), {}
        for prefix, other in others.items():
            for one, joined in self._join(other, judge_signals(other.signals(), options, prefix)):
                name = prefix + one.signal.name
                drivers[name], kinds[name], suspect[name] = joined, one.profile.kind, one.suspect
            labels |= {prefix + name: words for name, words in other.panel.labels.items()}
        width = len(panel.columns) + len(drivers)
        values = new_rows(len(panel.values), width)
        for rows in slices(len(values), width):
            values[rows] = np.column_stack(
                [panel.values[rows], *(of[rows] for of in drivers.values())]
            )
        self.panel = replace(
            panel,
            columns=(*panel.columns, *drivers),
            values=values,
            context=(*panel.context, *drivers),
            labels=labels,
            kinds=kinds,
            kept=None if panel.kept is None else with_width(panel.kept, width),
            blanks=None if panel.blanks is None else with_width(panel.blanks, width),
            due=None
            if panel.due is None
            else np.pad(panel.due, [(0, 0), (0, len(drivers))], constant_values=True),
        )
        note = Message(f"joined on time, as drivers only: {listed([*drivers])}")
        notes = (*inner.description.notes, note, *suspect_notes(suspect, "the drivers"))
        self.description = replace(inner.description, notes=notes)

    def _join(
        self, other: Table, signals: Iterable[JudgedSignal]
    ) -> Iterable[tuple[JudgedSignal, np.ndarray]]:
        ours, theirs, panel = self.grid.reader, other.grid.reader, self.inner.panel
        if not (ours.time and theirs.time and ours.time.is_number == theirs.time.is_number):
            raise DataError(
                Setting("others"), " needs dates in both tables, or step numbers in both"
            )
        keys, frequency = self.grid.panel_keys(), self.grid.frequency
        # Times with no zone are taken to be the other table's local times.
        by_wall = ours.is_naive or theirs.is_naive
        at = keys[INSTANT] + keys[OFFSET] * by_wall
        half = (frequency.length if frequency else np.median(np.abs(np.diff(at)))) / 2
        scale = ours.time.per_unit / theirs.time.per_unit if ours.time.is_number else 1  # type: ignore[operator]
        places = {str(id): place for place, id in enumerate(other.panel.series)}
        series = [places.get(str(id), -1) if theirs.series_columns else 0 for id in panel.series]
        met = False
        for one in signals:
            signal = one.signal
            times = (signal.keys[INSTANT] + signal.keys[OFFSET] * by_wall) * scale
            sampler = Sampler(one, times)
            parts = zip(series, np.split(at, panel.edges[1:-1]), strict=True)
            values = np.concatenate([sampler.within(id, t - half, t + half, t) for id, t in parts])
            met |= not np.isnan(values).all()
            yield one, values
        if not met:
            mine, other_about = self.description, other.description
            raise DataError(
                Setting("others"),
                f": its rows ({other_about.start} to {other_about.end}) meet none of the "
                f"table's ({mine.start} to {mine.end}); give a table of the same times and series",
            )

    def edits(self, fills: Fills, flags: bool, added_rows: bool = True) -> Edits:
        own = fills.first_columns(len(self.inner.panel.columns))
        return self.inner.edits(own, flags, added_rows)
