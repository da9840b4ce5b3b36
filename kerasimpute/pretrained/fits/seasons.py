"""Fits a table's daily, weekly and yearly profiles, and finds the period at which it repeats."""

from __future__ import annotations

import numpy as np

from kerasimpute.pretrained.fits.blocks import Blocks
from kerasimpute.pretrained.fits.weights import Seasons

DAY, WEEK, YEAR = 86_400.0, 604_800.0, 31_556_952.0
SHORTEST_PERIOD, LONGEST_PERIOD, USUAL_PERIOD = 4, 400, 24
CYCLES = np.array([*range(-7, 0), *range(1, 8)], "int32")
FEWEST_SERIES, LONGEST_SPAN = 12, 1024
SWEEPS = 4


def fit_seasons(blocks: Blocks, filled: np.ndarray, span: int) -> Seasons:
    """`filled` is the blocks' values with their gaps filled in some way."""
    inside = blocks.inside
    steps = np.diff(blocks.clock, axis=1)[inside[:, 1:]]
    step = float(np.median(steps)) if len(steps) else np.nan
    if span:
        time = np.broadcast_to(np.arange(inside.shape[1], dtype=float), inside.shape)
        frequencies, slow = np.arange(1, min(span // 2, 16) + 2) / (2 * span), 0
    else:
        time = np.nan_to_num(blocks.clock)
        frequencies, slow = _calendar_frequencies(step, np.ptp(time[inside]))
    features = waves(time[inside], frequencies)
    known, values = ~np.isnan(blocks.values[inside]), filled[inside]
    is_slow = np.tile(np.arange(len(frequencies)) >= len(frequencies) - slow, 2)
    coefficients = np.zeros((values.shape[1], features.shape[1]), "float32")
    if slow:
        coefficients[:, is_slow] = _regress(features[:, is_slow], values, known)
    if span or not is_slow.all():
        # Drift is no part of a day or a week, and would only be noise to their fit.
        rows = (
            inside.shape[1] if span else 1 / (step * frequencies[: len(frequencies) - slow].min())
        )
        quick = filled - _moving_average(filled, round(rows))
        coefficients[:, ~is_slow] = _regress(features[:, ~is_slow], quick[inside], known)
    strength = np.abs(coefficients).max(axis=0).reshape(2, -1).max(axis=0)
    kept = np.union1d(np.flatnonzero(strength > 1e-3), 0)
    coefficients = coefficients[:, np.r_[kept, kept + len(frequencies)]]

    calendar = [round(cycle / step) for cycle in (DAY, WEEK, YEAR) if step > 0]
    longest = min(LONGEST_PERIOD, inside.shape[1] // 2)
    fitting = [rows for rows in calendar if SHORTEST_PERIOD <= rows <= longest]
    period = fitting[0] if fitting else _strongest_period(filled, longest)
    weekly = (np.abs(CYCLES) == 7) & (calendar[:1] == [period])
    cycle_weights = (0.85 ** np.abs(CYCLES) * (1 + 3 * weekly)).astype("float32")
    return Seasons(
        np.array(span, "int32"),
        frequencies[kept],
        coefficients,
        np.array(period, "int32"),
        CYCLES,
        cycle_weights,
    )


def place_span(lengths: np.ndarray, has_clock: bool) -> int:
    """The longest series' rows if there are many short ones, such as batches, with no clock."""
    fits = len(lengths) >= FEWEST_SERIES and lengths.max() <= LONGEST_SPAN and not has_clock
    return int(lengths.max()) if fits else 0


def seasonal_waves(blocks: Blocks, seasons: Seasons) -> np.ndarray:
    """`[row, 2 · frequency]` for the blocks' rows, padding and all; 0 with no time."""
    place = np.broadcast_to(np.arange(blocks.clock.shape[1], dtype=float), blocks.clock.shape)
    return np.nan_to_num(
        waves((place if seasons.span else blocks.clock).ravel(), seasons.frequencies)
    )


def waves(time: np.ndarray, frequencies: np.ndarray) -> np.ndarray:
    turns = np.outer(time, frequencies)
    phases = (turns - np.floor(turns)).astype("float32") * np.float32(2 * np.pi)
    return np.hstack([np.cos(phases), np.sin(phases)])


def _calendar_frequencies(step: float, duration: float) -> tuple[np.ndarray, int]:
    """Those that the data can show, and how many of them, at the end, are the year's."""
    day, week, year = (np.arange(1, count + 1) for count in (12, 27, 6))
    sidebands = (day[:3, None] / DAY + np.array([-2, -1, 1, 2]) / YEAR).ravel()
    # A season seen less than about twice cannot be told from drift.
    bands = [
        (day / DAY, 1.9 * DAY),
        (week[week % 7 > 0] / WEEK, 2.5 * WEEK),
        (sidebands, 0.9 * YEAR),
        (year / YEAR, 1.9 * YEAR),
    ]
    *others, slow = (band[(band * step <= 0.51) & (duration > least)] for band, least in bands)
    quick = np.concatenate(others)
    if not len(quick) + len(slow):
        return np.zeros(1), 1
    return np.concatenate([quick, slow]), len(slow)


def _regress(features: np.ndarray, values: np.ndarray, known: np.ndarray) -> np.ndarray:
    """Coefficients, each frequency's shrunk by how far the two halves of the rows disagree."""
    fits = []
    for x, y, mask in zip(*(np.array_split(a, 2) for a in (features, values, known)), strict=True):
        ridge = (0.002 * len(x) + 1) * np.eye(x.shape[1])
        inverse = np.linalg.inv(x.T @ x + ridge).astype("float32")
        fit = np.zeros((x.shape[1], y.shape[1]), "float32")
        # One system serves every column, whatever its gaps, if they take the last sweep's values.
        pace = 1 / np.sqrt(np.maximum(mask.sum(axis=0, dtype="float32") / max(len(x), 1), 0.25))
        for _ in range(SWEEPS):
            fit += inverse @ (x.T @ ((y - x @ fit) * mask)) * pace
        fits.append(fit.reshape(2, -1, y.shape[1]))
    mean = (fits[0] + fits[1]) / 2
    noise = np.square((fits[0] - fits[1]) / 2).sum(axis=0)
    padded = np.pad(noise, [(1, 1), (0, 0)], "edge")
    noise = (padded[:-2] + 2 * noise + padded[2:]) / 4
    kept = np.clip(1 - noise / (np.square(mean).sum(axis=0) + 1e-12), 0, 1)
    return (mean * kept).reshape(features.shape[1], -1).T


def _moving_average(values: np.ndarray, rows: int) -> np.ndarray:
    """Over whole windows of `rows` rows, which stop short at a tile's ends."""
    length = values.shape[1]
    rows = min(max(rows, 1), length)
    totals = np.cumsum(np.pad(values, [(0, 0), (1, 0), (0, 0)]), axis=1, dtype=float)
    starts = np.clip(np.arange(length) - rows // 2, 0, length - rows)
    return ((totals[:, starts + rows] - totals[:, starts]) / rows).astype("float32")


def _strongest_period(values: np.ndarray, longest: int) -> int:
    """The lag at which the autocorrelation has risen furthest from its dip."""
    if longest <= SHORTEST_PERIOD:
        return USUAL_PERIOD
    values = values[:16, :, :: -(-values.shape[2] // 12)]
    values = values - _moving_average(values, longest)
    power = np.square(np.abs(np.fft.rfft(values, 2 * values.shape[1], axis=1))).sum(axis=0)
    correlation = np.fft.irfft(power, axis=0)[: longest + 1]
    correlation /= correlation[0] + 1e-9
    rise = correlation - np.minimum.accumulate(correlation)
    scores = (rise * correlation.clip(0)).mean(axis=1)[SHORTEST_PERIOD:]
    return SHORTEST_PERIOD + int(scores.argmax()) if scores.max() > 0.01 else USUAL_PERIOD
