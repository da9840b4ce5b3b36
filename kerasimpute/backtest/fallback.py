"""Checks a model against the readings at hand, on a sample of bounded size."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from kerasimpute.backtest.masks import random_runs
from kerasimpute.columns.faults import find_faults
from kerasimpute.columns.profiling import profile_panel
from kerasimpute.columns.scales import in_another_scale
from kerasimpute.columns.tracks import Tracks
from kerasimpute.core.limits import wrap
from kerasimpute.core.metadata import COVERAGE
from kerasimpute.core.panel import Panel, Rows
from kerasimpute.core.parallel import in_pieces
from kerasimpute.core.predictor import Predictor
from kerasimpute.core.profile import Kind, Profile
from kerasimpute.core.rules import Rules
from kerasimpute.pipeline.model_columns import SHORT_GAP, Columns
from kerasimpute.pipeline.transform import Transform, encode
from kerasimpute.pipeline.windows import Window, blocks, gather

REVIEW_CELLS, BLOCK_ROWS, MOST_BLOCKS = 60_000, 384, 16
FEWEST_ROWS, ENOUGH_ROWS, MOST_REPEATS = 32, 16_000, 8
FEWEST_GAPS = 5
FAR_OFF = np.array([[4.0], [10.0]])  # times the line's error, in short and long gaps
MOST_WIDENING = 20.0


def review_rows(edges: np.ndarray, width: int) -> list[range]:
    """Rows to review, each range within one series. They depend on the panel's shape alone."""
    length, rows = int(edges[-1]), max(REVIEW_CELLS // width, BLOCK_ROWS)
    count = 1 if length <= rows else min(rows // BLOCK_ROWS, MOST_BLOCKS)
    size = min(rows // count, length)
    parts: list[range] = []
    for start in ((np.arange(count) + 0.5) * length / count - size / 2).astype(int).tolist():
        inner = edges[slice(*np.searchsorted(edges, [start + 1, start + size]))]
        cuts = np.unique([start, *inner, start + size]).tolist()
        parts += map(range, cuts, cuts[1:])
    return parts


def review_sample(panel: Panel, width: int) -> Panel:
    """The `review_rows` for a model of `width` columns, each range a series of its own."""
    parts = review_rows(panel.edges, width)

    def taken(rows: Rows) -> np.ndarray:
        return np.concatenate([rows[:0], *(rows[part.start : part.stop] for part in parts)])

    clock = None if panel.clock is None else taken(panel.clock)
    return as_sample(parts, panel.edges, taken(panel.values), clock)


def as_sample(
    parts: list[range], edges: np.ndarray, values: np.ndarray, clock: np.ndarray | None
) -> Panel:
    """These ranges of a panel's rows. `Filler.reviewed` names the columns."""
    series = np.searchsorted(edges, [part.start for part in parts], "right").tolist()
    return Panel((), values, np.cumsum([0, *map(len, parts)]), series, clock)


def reviewed(columns: Columns, predictor: Predictor, sample: Panel, rules: Rules) -> Columns:
    """`columns`, corrected by a sample that has the model's columns in the model's order."""
    seen, valid = profile_panel(sample, rules)
    profiles = tuple(map(_updated, columns.profiles, seen, valid.T))
    no_total = [its.differenced and its.kind != Kind.COUNTER for its in profiles]
    columns = replace(columns, profiles=profiles, fallback=columns.fallback | no_total)
    if len(sample.values) < FEWEST_ROWS:
        return columns
    parts = _masked_errors(columns, predictor, sample)
    group, gap, *errors = map(np.concatenate, zip(*parts, strict=True))
    factor = predictor.metadata.interval_factor(COVERAGE)
    return _judged(
        columns,
        group,
        np.cumsum(gap) - 1,
        np.array(errors),
        _line_errors(columns, sample, valid),
        factor,
    )


def _updated(learnt: Profile, seen: Profile, column: np.ndarray) -> Profile:
    readings = column[~np.isnan(column)]
    if not len(readings):
        return learnt
    low, high = learnt.extent or (learnt.limits.low, learnt.limits.high)
    constant = low == high
    if not learnt.extent or constant:  # training showed nothing
        # Any quantity rises for a while, and only a model that learnt an angle can fill one.
        unsure = seen.kind == Kind.COUNTER and len(readings) < 100
        keeps = learnt.stated or unsure or Kind.ANGLE in (learnt.kind, seen.kind)
        limits = seen.limits if constant and not (keeps or learnt.limits.stated) else learnt.limits
        return replace(seen, kind=learnt.kind if keeps else seen.kind, limits=limits, scaled=False)
    if learnt.kind == Kind.STATE:
        foreign = learnt.levels and np.isin(readings, learnt.levels).mean() < 0.9
        if foreign and seen.kind != Kind.STATE and not learnt.stated:
            return replace(learnt, kind=Kind.QUANTITY)
    if learnt.kind == Kind.COUNTER and not learnt.stated:  # it may just have been on the rise
        moves = np.diff(readings)
        if np.sum(moves < 0) > max(FEWEST_GAPS, np.sum(moves > 0) / 2):
            return replace(
                learnt,
                kind=Kind.QUANTITY,
                calendar=seen.calendar,
                limits=learnt.limits if learnt.limits.stated else seen.limits,
            )
    if seen.kind != learnt.kind:
        return learnt
    calendar = seen.calendar
    if not (calendar.idle_periods or calendar.idle_hours):
        calendar = replace(learnt.calendar, unread_hours=calendar.unread_hours)
    if len(readings) < len(column) * 7 / 8 and not calendar.unread_hours:
        calendar = replace(calendar, unread_hours=learnt.calendar.unread_hours)
    scaled = learnt.scaled or seen.scaled or in_another_scale(learnt, seen)
    return replace(learnt, calendar=calendar, scaled=scaled and learnt.deviation > 0)


def _masked_errors(
    columns: Columns, predictor: Predictor, sample: Panel
) -> Iterator[tuple[np.ndarray, ...]]:
    """For each hidden cell: its group (class of gap, and column), whether it opens a gap, and the
    error and spread of the model, then of the line.
    """
    rng, rows, width = np.random.default_rng(0), len(sample.values), len(sample.columns)
    repeats = int(np.clip(min(ENOUGH_ROWS // rows, REVIEW_CELLS // width // rows), 1, MOST_REPEATS))
    lined = replace(columns, fallback=np.ones_like(columns.fallback))
    for batch in blocks(sample):
        tracks = Tracks(np.tile(gather(sample.values, batch), (repeats, 1, 1)))
        clock = None if sample.clock is None else np.tile(gather(sample.clock, batch), (repeats, 1))
        truth = np.where(
            tracks.mask(find_faults(tracks, columns.profiles) > 0), np.nan, tracks.values
        )
        hidden = random_runs(truth.shape, 0.1, min(48, tracks.length // 4), rng)
        shown = np.where(hidden | (rng.random(truth.shape) < 0.05), np.nan, truth)
        transform = Transform(columns, Window.whole(tracks.length, width), shown, clock)
        inputs = [transform.inputs] if clock is None else [transform.inputs, clock]
        inferred, gaps = in_pieces(predictor.infer, *inputs), transform.gaps
        scored = np.isnan(shown[gaps.cells]) & np.isfinite(truth[gaps.cells] + gaps.length)
        results = []
        for transform.columns in (columns, lined if columns.learnt else columns):
            output = transform.postprocess(inferred["filled"], inferred["spread"])
            error = output.fills - truth[gaps.cells]
            error = np.where(columns.circular[gaps.column], wrap(error), error)
            # In the model's scale, so that the largest series does not speak for all.
            results += [
                (part * transform.gain[gaps.track])[scored] for part in (error, output.spread)
            ]
        group = (gaps.length > SHORT_GAP) * width + gaps.column
        yield group[scored], np.diff(gaps.number[scored], prepend=-1) > 0, *results


def _line_errors(columns: Columns, sample: Panel, valid: np.ndarray) -> np.ndarray:
    """`[short or long gaps, column]`: the line's mean squared error over all the readings."""
    squares, counts = np.zeros((2, *columns.fallback.shape))
    for batch in blocks(sample):
        values = gather(valid, batch)
        values *= encode(values, columns.profiles)[1].reshape(len(values), 1, -1)
        for size, reach in enumerate((1, SHORT_GAP)):
            moves = values[:, reach:] - values[:, :-reach]
            moves = np.where(columns.circular, wrap(moves), moves)
            errors = (moves[:, reach:] - moves[:, :-reach]) / 2
            squares[size] += np.nansum(errors**2, axis=(0, 1))
            counts[size] += np.isfinite(errors).sum(axis=(0, 1))
    return squares / counts.clip(1)


def _judged(
    columns: Columns,
    group: np.ndarray,
    gap: np.ndarray,
    results: np.ndarray,
    usual: np.ndarray,
    factor: float,
) -> Columns:
    """Where the model is lost, and where its interval is too narrow. A gap is one observation."""
    shape, of_gap = columns.fallback.shape, group[np.diff(gap, prepend=-1) > 0]

    def total(by_gap: np.ndarray | None) -> np.ndarray:
        return np.bincount(of_gap, by_gap, columns.fallback.size).reshape(shape)

    # Each gap counts by its root error, or one storm would decide.
    model, line = (np.sqrt(np.bincount(gap, errors**2)) for errors in results[::2])
    gaps, excess = total(None), total(model - line)
    noise = np.sqrt(np.maximum(total((model - line) ** 2) - excess**2 / gaps.clip(1), 0))
    # The hidden cells may have missed the rare events, in which the model makes good its losses.
    expected = np.maximum(total(line**2), total(np.bincount(gap)) * usual)
    worse = (gaps >= FEWEST_GAPS) & (excess > 1.5 * noise) & (total(model**2) > 1.15 * expected)
    # Nothing makes up for fills that are far off at all quiet times.
    worse |= (gaps >= FEWEST_GAPS) & (excess > 2 * noise) & (total(model) > FAR_OFF * total(line))
    # The class with too few gaps to tell follows the other, unless the model does better in it.
    far_worse = (worse & (total(model) > 1.5 * total(line))).any(axis=0)
    fallback = columns.fallback | worse | ((far_worse | (columns.states)) & (excess >= 0))
    fallback &= columns.learnt

    errors, spread = np.where(fallback.ravel()[group], results[2:], results[:2])
    unsure = spread > 0
    misses, group = np.abs(errors[unsure]) / (factor * spread[unsure]), group[unsure]
    cells = np.bincount(group, minlength=fallback.size)
    covered = np.bincount(group, misses <= 1, fallback.size) / cells.clip(1)
    chance = np.where(fallback, 0, 1.5 * np.sqrt(COVERAGE * (1 - COVERAGE) / gaps.clip(1))).ravel()
    widening = np.ones(fallback.size)
    for one in np.flatnonzero(
        (covered < COVERAGE - chance) & (gaps.ravel() >= FEWEST_GAPS) & (cells > 0)
    ):
        widening[one] = np.quantile(misses[group == one], COVERAGE, method="higher")
    return replace(
        columns, fallback=fallback, widening=widening.clip(1, MOST_WIDENING).reshape(shape)
    )
